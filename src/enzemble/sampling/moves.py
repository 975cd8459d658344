"""Moving a whole population by a given number of leapfrog steps, in batches.

Half of each island moves by a metric learned from the other halves. So no particle sets its own metric, which
would bias the draws, and yet the metric suits an island that has found a region of its own.
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple, TypeVar

import numpy as np

from enzemble.sampling.dynamics import Dynamics
from enzemble.sampling.hmc import Hamiltonian
from enzemble.sampling.langevin import Langevin
from enzemble.sampling.metric import Metric
from enzemble.sampling.population import ISLANDS, Population, Stage
from enzemble.sampling.target import Particles, Target, batch_size, generator
from enzemble.sampling.tuning import Tuning
from enzemble.sampling.workers import Workers

FEWEST_TRAJECTORIES = 3
# Points along the trajectories of half the particles, which teach the next metric; and the numbers in them.
SAMPLES, MOST_NUMBERS = 4096, 12_000_000
STRETCH = 64  # Langevin steps between checks. More frequent turns would make the slowest directions diffuse
K = TypeVar("K", bound=Dynamics)


class Moves(NamedTuple):
    """What was done, for one particle on average. `divergences` are of all the particles."""

    leapfrog_steps: int = 0
    trajectories: float = 0.0
    accepted: float = 0.0
    divergences: int = 0

    def plus(self, other: "Moves") -> "Moves":
        return Moves._make(a + b for a, b in zip(self, other, strict=True))

    def noted(self, stage: Stage, tuning: Tuning) -> Stage:
        return stage._replace(
            acceptance=self.accepted / self.trajectories,
            trajectories=round(self.trajectories),
            leapfrog_steps=self.leapfrog_steps,
            step_size=tuning.step_size,
            divergences=self.divergences,
        )


class _Job(NamedTuple):
    particles: Particles
    step_sizes: np.ndarray
    temperature: float
    metric: Metric
    tuning: Tuning
    steps: int
    draws: int
    samples: int
    rng: np.random.Generator


class _Draw(NamedTuple):
    particles: Particles
    diverged: np.ndarray
    step_sizes: np.ndarray


class _Moved(NamedTuple):
    """`gradients` and `positions` are samples for the next metric."""

    draws: list[_Draw]
    tuning: Tuning
    moves: Moves
    gradients: np.ndarray
    positions: np.ndarray


def move(
    target: Target,
    population: Population,
    steps: int,
    purpose: tuple[int, ...],
    workers: Workers,
    draws: int = 1,
) -> tuple[Population, Moves]:
    """Each particle gives way to the `draws` of its chain, which are `steps` apart.

    `purpose` is the seed, followed by numbers that no other call shares.
    """
    particles, batches = population.particles, _batches(target, population.particles.size)
    metrics, half = population.metrics or (Metric.plain(target.dimension),) * 2, len(batches) // 2
    own = population.step_sizes
    jobs = [
        _Job(
            particles.take(batch),
            np.full(len(batch), population.tuning.step_size) if own is None else own[batch],
            population.temperature,
            metrics[i // half],
            population.tuning,
            steps,
            draws,
            ceil(2 * min(SAMPLES, MOST_NUMBERS / max(target.dimension, 1)) / particles.size),
            generator(*purpose, i),
        )
        for i, batch in enumerate(batches)
    ]
    moved = workers.map(_hamiltonian if own is None else _langevin, target, jobs)
    drawn = [draw for part in moved for draw in part.draws]
    order = np.argsort(np.hstack([draws * batch + i for batch in batches for i in range(draws)]))
    halves = [(moved[half:], metrics[0]), (moved[:half], metrics[1])]
    population = replace(
        population,
        particles=Particles.joined([draw.particles for draw in drawn]).take(order),
        diverged=np.hstack([draw.diverged for draw in drawn])[order],
        step_sizes=None if own is None else np.hstack([draw.step_sizes for draw in drawn])[order],
        tuning=Tuning.mean([part.tuning for part in moved]),
        metrics=tuple(workers.local.map(_learn, None, halves)),
    )
    _, trajectories, accepted, _ = np.mean([part.moves for part in moved], axis=0).tolist()
    divergences = sum(part.moves.divergences for part in moved)
    return population, Moves(steps * draws, trajectories, accepted, divergences)


def _batches(target: Target, size: int) -> list[np.ndarray]:
    """The particles of each: those from the first half of every island, and then those from the second."""
    halves = np.arange(size).reshape(ISLANDS, 2, -1).swapaxes(0, 1).reshape(2, -1)
    width = 32 * ceil(size / 2 / ceil(size / 2 / batch_size(target)) / 32)
    return [half[first : first + width] for half in halves for first in range(0, len(half), width)]


@np.errstate(all="ignore")  # a trajectory that overflows is rejected
def _hamiltonian(target: Target, job: _Job) -> _Moved:
    kernel, draws = _started(Hamiltonian, target, job), []
    tuning, moves, uncorrected, kept = job.tuning, Moves(), 0, 1.0
    fewest = min(FEWEST_TRAJECTORIES, ceil(job.steps / 2))
    for _ in range(job.draws):
        left, done = job.steps, 0
        while left:
            steps = left // max(round(left / tuning.steps), fewest - done, 1)
            outcome = kernel.transition(tuning.step_sizes(job.rng, job.particles.size), steps)
            left, done, uncorrected = left - steps, done + 1, uncorrected + steps
            if not left or min(uncorrected, 2 * left) >= tuning.correction_interval:
                kept = kernel.correct()
                tuning, uncorrected = tuning.after_correction(uncorrected, kept), 0
            accepted = (outcome.accepted & outcome.smooth).mean()
            tuning = tuning.after_trajectory(steps, kept * outcome.solved.mean(), accepted)
            moves = moves.plus(Moves(steps, 1, kept * outcome.accepted.mean(), int(outcome.diverged.sum())))
        draws.append(_Draw(kernel.now.particles, outcome.diverged, job.step_sizes))
    return _Moved(draws, tuning, moves, *_samples(kernel, job))


@np.errstate(all="ignore")  # a step that overflows is refused
def _langevin(target: Target, job: _Job) -> _Moved:
    kernel, draws, moves = _started(Langevin, target, job), [], Moves()
    kernel.start(job.step_sizes)
    kernel.thinning = max(kernel.thinning, min(job.steps, 2))  # the very next step says little that is new
    for _ in range(job.draws):
        for steps in map(len, np.array_split(range(job.steps), max(round(job.steps / STRETCH), 1))):
            outcome = kernel.stretch(steps)
            moves = moves.plus(Moves(steps, 1, outcome.accepted.mean(), int(outcome.diverged.sum())))
        particles = kernel.draw() if job.temperature == 1 else kernel.now.particles  # annealing is not exact
        draws.append(_Draw(particles, outcome.diverged, kernel.paces))
    return _Moved(draws, job.tuning._replace(step_size=kernel.paces.mean()), moves, *_samples(kernel, job))


def _started(kind: type[K], target: Target, job: _Job) -> K:
    kernel = kind(target, job.particles, job.temperature, job.metric, job.rng)
    kernel.thinning = max(job.steps * job.draws // job.samples, 1)
    return kernel


def _samples(kernel: Dynamics, job: _Job) -> tuple[np.ndarray, np.ndarray]:
    gradients, positions = (np.hstack(column) for column in zip(*kernel.samples[-job.samples :], strict=True))
    return job.metric.clipped(gradients), positions


def _learn(_: None, job: tuple[list[_Moved], Metric]) -> Metric:
    moved, last = job
    gradients, positions = np.hstack([m.gradients for m in moved]), np.hstack([m.positions for m in moved])
    return Metric.of(gradients, positions, last)
