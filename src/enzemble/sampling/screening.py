"""Independent draws from the prior, kept if they pass: the start of SMC, and all of rejection sampling."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

import numpy as np

from enzemble.sampling.target import Density, LogLikelihood, Particles, batch_size, draw_prior, generator
from enzemble.sampling.workers import Workers

CODES = 8
# Which of a batch to keep, by its log likelihood.
Rule = Callable[[LogLikelihood], np.ndarray]


@dataclass(frozen=True)
class Screened:
    """`tally[test, code]` counts how the tests ended, and `best` is the likeliest, kept or not."""

    kept: Particles
    tally: np.ndarray
    best: Particles

    @property
    def tried(self) -> int:
        return int(self.tally[0].sum())

    @property
    def in_prior(self) -> int:
        return int(self.tally[0, 1])


def is_possible(log_likelihood: LogLikelihood) -> np.ndarray:
    return np.isfinite(log_likelihood.untempered)


def screen(
    target: Density,
    count: int,
    limit: int,
    seed: int,
    workers: Workers,
    progress: Callable[[float], None],
    rule: Rule = is_possible,
    enough: int | None = None,
) -> Screened:
    """Whole batches until `count` are kept or `limit` are tried, or `enough` are plainly out of reach."""
    size, kept = batch_size(target), 0
    batches: list[Screened] = []
    while True:
        needed = ceil((count - kept) * (len(batches) + 1 / size) / (kept + 1))
        wave = range(
            len(batches),
            len(batches) + min(max(needed, ceil(count / size) * (not batches)), 16 * workers.count),
        )
        for batch in workers.map(_batch, target, [(seed, index, rule) for index in wave]):
            batches.append(batch)
            kept, tried = kept + batch.kept.size, len(batches) * size
            is_hopeless = (kept + 3 + 3 * kept**0.5) * limit < (enough or count) * tried
            if kept >= count or tried >= limit or is_hopeless:
                best = Particles.joined([part.best for part in batches])
                tally = np.sum([part.tally for part in batches], axis=0)
                return Screened(Particles.joined([part.kept for part in batches]), tally, _best(best))
        progress(kept / count)


def _batch(target: Density, job: tuple[int, int, Rule]) -> Screened:
    seed, index, rule = job
    position = draw_prior(target, generator(seed, 0, index), batch_size(target))
    log_likelihood, codes = target.evaluate(position)
    particles = Particles(position, *log_likelihood)
    return Screened(particles.take(rule(log_likelihood)), tally_of(codes), _best(particles))


def tally_of(codes: np.ndarray) -> np.ndarray:
    """`[test, code]`: how often each code occurs in `codes[test, particle]`."""
    return np.count_nonzero(codes[:, None] == np.arange(CODES)[:, None], axis=2)


def _best(particles: Particles) -> Particles:
    return particles.take(np.argmax(particles.log_likelihood.at(1.0), keepdims=True))
