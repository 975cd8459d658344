"""Sequential Monte Carlo by tempering, with nothing to tune.

Each stage raises the temperature as far as the weights allow, resamples, and moves the particles until they have
forgotten where they were. Four islands run apart unless one is lost, so their agreement tests convergence.
Half of each island moves by a metric learned from the other halves. So no particle sets its own metric, which
would bias the draws, and yet the metric suits an island that has found a region of its own.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, log
from typing import NamedTuple

import numpy as np

from enzemble.sampling.metric import Metric
from enzemble.sampling.moves import FEWEST_MOVES, Job, Moved, Pace, move
from enzemble.sampling.screening import Particles
from enzemble.sampling.target import Target, batch_size, generator
from enzemble.sampling.workers import Workers

ISLANDS = 4
FEWEST_PARTICLES = 512  # fewer cannot learn a metric
SURVIVING = 0.6  # effective share of the particles after reweighting
# The correlation with the start of a stage that the particles may keep.
MEMORY, FINAL_MEMORY = 0.6, 0.25
# A stage gets at most this many leaps, and fewer of a costly target, down to a third.
MAX_LEAPS, MAX_WORK = 270, 8e7
# Slow directions show as islands that drift apart. Past this mean of `island_ratios`, a stage moves for longer.
APART, MOST_CARE = 0.022, 2.5
OTHER_MODE = 0.25  # a ratio counts up to this: longer moves do not join modes
MAX_STAGES = 500
LOST = 7.0  # an island this far behind in log evidence has a thousandth of the weight


class Stage(NamedTuple):
    stage: int
    temperature: float
    effective_draws: float
    acceptance: float
    moves: int
    leaps: int
    step: float
    memory: float


@dataclass(frozen=True)
class Population:
    """All that is needed to go on. Islands are equal blocks of the particles, each with its `log_evidence`.

    `effort` is the number of leaps that the next stage is expected to need.
    """

    particles: Particles
    log_evidence: np.ndarray
    variance: float = 0.0  # of the log evidence, if the moves were perfect
    temperature: float = 0.0
    pace: Pace = Pace()
    effort: float = 9.0
    metrics: tuple[Metric, ...] = ()
    stages: tuple[Stage, ...] = ()
    rescues: int = 0

    @classmethod
    def of(
        cls, particles: Particles, size: int, log_evidence: float = 0.0, variance: float = 0.0
    ) -> "Population":
        """Each island gets its own share of `particles`, repeated if they are fewer than `size`."""
        shares = np.array_split(np.arange(min(particles.size, size)), ISLANDS)
        chosen = np.concatenate([np.resize(share, size // ISLANDS) for share in shares])
        return cls(particles.take(chosen), np.full(ISLANDS, log_evidence), variance)

    @property
    def evidence(self) -> tuple[float, float]:
        """The log evidence and its standard error."""
        mean = float(np.logaddexp.reduce(self.log_evidence) - log(ISLANDS))
        return mean, max(self.variance, float(np.var(self.log_evidence, ddof=1)) / ISLANDS) ** 0.5

    def draws(self, count: int) -> np.ndarray:
        """The indices of `count` particles, from the islands in turn. Relatives are far apart in the list."""
        within = np.random.default_rng(0).permutation(self.particles.size // ISLANDS)
        return np.arange(self.particles.size).reshape(ISLANDS, -1)[:, within].T.ravel()[:count]


def population_size(draws: int) -> int:
    """The particles that are tempered on the way to `draws`. The last stage may double them."""
    return _whole_blocks(max(draws // 2, FEWEST_PARTICLES))


def temper(
    target: Target,
    population: Population,
    seed: int,
    workers: Workers,
    watch: Callable[[Population], None],
    draws: int | None = 0,
) -> Population:
    """Take `population` to temperature 1, and to at least `draws` particles.

    `watch` sees every finished stage, and may raise to stop. Without `draws` only the evidence is wanted, so
    the last stage makes no moves.
    """
    while population.temperature < 1 and len(population.stages) < MAX_STAGES:
        population = advance(target, _rescued(population), seed, workers, draws)
        watch(population)
    return population


def advance(
    target: Target, population: Population, seed: int, workers: Workers, draws: int | None = 0
) -> Population:
    """One stage."""
    number, before, size = len(population.stages) + 1, population.temperature, population.particles.size
    tempered = population.particles.tempered.reshape(ISLANDS, -1)
    temperature = next_temperature(tempered, before)
    logs = (temperature - before) * tempered
    weights, share = np.exp(logs - logs.max(axis=1, keepdims=True)), _effective_share(logs)
    is_last = temperature == 1 or number == MAX_STAGES
    wanted = max(size, _whole_blocks(draws or 0)) if is_last else size
    care = _care(population.particles) ** (0.5 if is_last else 1.0)
    start = population.particles.take(_resample(weights, wanted // ISLANDS, generator(seed, 1, number)))
    stiffer = (temperature / before) ** 0.5 if before else 1.0
    population = replace(
        population,
        particles=start,
        temperature=temperature,
        log_evidence=population.log_evidence + logs.max(axis=1) + np.log(weights.mean(axis=1)),
        variance=population.variance + (1 / share - 1) / size * (1 + MEMORY) / (1 - MEMORY) / 2,
        metrics=tuple(Metric(axes, stiffness * stiffer) for axes, stiffness in population.metrics),
    )
    if is_last and draws is None:
        stage = Stage(number, temperature, share * size, 0.0, 0, 0, population.pace.step, 1.0)
        return replace(population, stages=(*population.stages, stage))
    goal = FINAL_MEMORY if is_last else MEMORY
    scale, limit = log(goal) / log(MEMORY), min(max(MAX_WORK / target.cost, MAX_LEAPS / 3), MAX_LEAPS)
    leaps, effort, tally = 0, population.effort * scale, np.zeros(2)
    while True:
        count = ceil(effort)
        population, made = _round(target, population, count, (seed, 2, number, leaps), workers)
        leaps, tally = leaps + count, tally + made
        memory = _memory(start, population.particles)
        needed = min(care * leaps * log(MEMORY) / log(min(max(memory, 0.01), 0.99)), limit)
        effort = min(needed * scale - leaps, 2 * leaps)
        if effort < 0.35 * leaps:
            break
    moves, accepted = tally.tolist()
    stage = Stage(
        number, temperature, share * size, accepted / moves, round(moves), leaps, population.pace.step, memory
    )
    effort = max((needed * leaps / scale) ** 0.5, 2 * FEWEST_MOVES)
    return replace(population, effort=effort, stages=(*population.stages, stage))


def island_ratios(values: np.ndarray) -> np.ndarray:
    """For each of `values[quantity, particle]`: the variance of the islands' means over that within them."""
    islands = values.reshape(len(values), ISLANDS, values.shape[1] // ISLANDS)
    return islands.mean(axis=2).var(axis=1, ddof=1) / (islands.var(axis=2).mean(axis=1) + 1e-300)


def _care(particles: Particles) -> float:
    """How many times the usual number of leaps to make."""
    ratios = np.minimum(island_ratios(particles.position), OTHER_MODE)
    apart = float(ratios.sum()) / max(len(ratios), 1) / APART
    return min(max(apart, 1.0), MOST_CARE**0.5) ** 2


def _rescued(population: Population) -> Population:
    """An island that has missed the main mode starts again as a copy of the best.

    It would otherwise give a quarter of the draws with no weight. The mean evidence stays as it is, but
    islands that could part so far may all have missed something, so its error is at least 1 from then on.
    """
    logs = population.log_evidence
    best, lost = int(logs.argmax()), logs < logs.max() - LOST
    if not lost.any():
        return population
    rows = np.arange(population.particles.size).reshape(ISLANDS, -1)
    rows[lost], sharing = rows[best], lost | (np.arange(ISLANDS) == best)
    return replace(
        population,
        particles=population.particles.take(rows.ravel()),
        log_evidence=np.where(sharing, np.logaddexp.reduce(logs[sharing]) - log(sharing.sum()), logs),
        variance=population.variance + 1.0,
        rescues=population.rescues + int(lost.sum()),
    )


def _whole_blocks(count: int) -> int:
    return ceil(count / (32 * ISLANDS)) * 32 * ISLANDS


def _batches(target: Target, size: int) -> list[np.ndarray]:
    """The particles of each: those from the first half of every island, and then those from the second."""
    halves = np.arange(size).reshape(ISLANDS, 2, -1).swapaxes(0, 1).reshape(2, -1)
    width = 32 * ceil(size / 2 / ceil(size / 2 / batch_size(target)) / 32)
    return [half[first : first + width] for half in halves for first in range(0, len(half), width)]


def _round(
    target: Target, population: Population, effort: int, purpose: tuple[int, ...], workers: Workers
) -> tuple[Population, np.ndarray]:
    """With the number of trajectories that a particle made, and of those accepted."""
    particles, batches = population.particles, _batches(target, population.particles.size)
    metrics, half = population.metrics or (Metric.plain(target.dimension),) * 2, len(batches) // 2
    jobs = [
        Job(
            particles.take(batch),
            population.temperature,
            metrics[i // half],
            population.pace,
            effort,
            generator(*purpose, i),
        )
        for i, batch in enumerate(batches)
    ]
    moved = workers.map(move, target, jobs)
    population = replace(
        population,
        particles=Particles.joined([part.particles for part in moved]).take(np.argsort(np.hstack(batches))),
        pace=Pace(*np.exp(np.log([part.pace for part in moved]).mean(axis=0)).tolist()),
        metrics=tuple(workers.local.map(_learn, None, [moved[half:], moved[:half]])),
    )
    return population, np.mean([(len(part.acceptances), sum(part.acceptances)) for part in moved], axis=0)


def _learn(_: None, moved: list[Moved]) -> Metric:
    return Metric.of(
        np.hstack([part.gradients for part in moved]), np.hstack([part.positions for part in moved])
    )


def _effective_share(logs: np.ndarray) -> float:
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    return float(np.mean(weights.mean(axis=1) ** 2 / (weights**2).mean(axis=1)))


def next_temperature(tempered: np.ndarray, now: float) -> float:
    if _effective_share((1 - now) * tempered) >= SURVIVING:
        return 1.0
    low, high = -300.0, log(1 - now)
    for _ in range(16):
        middle = (low + high) / 2
        is_gentle = _effective_share(np.exp(middle) * tempered) >= SURVIVING
        low, high = (middle, high) if is_gentle else (low, middle)
    return now + float(np.exp(low))


def _resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Systematic resampling of `count` particles within each island."""
    size, chosen = weights.shape[1], []
    for island, own in enumerate(weights):
        marks = (np.arange(count) + rng.random()) * (own.sum() / count)
        chosen.append(island * size + np.minimum(np.searchsorted(own.cumsum(), marks, "right"), size - 1))
    return np.concatenate(chosen)


def _memory(start: Particles, now: Particles) -> float:
    """The correlation between then and now: of the likelihood's ranks, or the coordinates' mean if larger."""
    ranks = [np.argsort(np.argsort(part.tempered, kind="stable"))[None] for part in (start, now)]
    of_position = _correlations(start.position, now.position).mean() if len(now.position) else 0.0
    return float(max(of_position, _correlations(*ranks)[0] if np.ptp(now.tempered) else 0.0))


def _correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1e-300)
