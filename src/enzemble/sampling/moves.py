"""Moving a whole population by a given number of leapfrog steps, in batches.

Half of each island moves by a metric learned from the other halves. So no particle sets its own metric, which
would bias the draws, and yet the metric suits an island that has found a region of its own.
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from enzemble.sampling.hmc import Hamiltonian
from enzemble.sampling.metric import Metric
from enzemble.sampling.population import ISLANDS, Population, Stage
from enzemble.sampling.target import Particles, Target, batch_size, generator
from enzemble.sampling.tuning import Tuning
from enzemble.sampling.workers import Workers

FEWEST_TRAJECTORIES = 3
SAMPLES = 1536  # points along the trajectories of half the particles, which teach the next metric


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
    temperature: float
    metric: Metric
    tuning: Tuning
    steps: int
    samples: int
    rng: np.random.Generator


class _Moved(NamedTuple):
    """`gradients` and `positions` are samples for the next metric."""

    particles: Particles
    diverged: np.ndarray
    tuning: Tuning
    moves: Moves
    gradients: np.ndarray
    positions: np.ndarray


def move(
    target: Target, population: Population, steps: int, purpose: tuple[int, ...], workers: Workers
) -> tuple[Population, Moves]:
    """`purpose` is the seed, followed by numbers that no other call shares."""
    particles, batches = population.particles, _batches(target, population.particles.size)
    metrics, half = population.metrics or (Metric.plain(target.dimension),) * 2, len(batches) // 2
    jobs = [
        _Job(
            particles.take(batch),
            population.temperature,
            metrics[i // half],
            population.tuning,
            steps,
            ceil(2 * SAMPLES / particles.size),
            generator(*purpose, i),
        )
        for i, batch in enumerate(batches)
    ]
    moved, order = workers.map(_move, target, jobs), np.argsort(np.hstack(batches))
    population = replace(
        population,
        particles=Particles.joined([part.particles for part in moved]).take(order),
        diverged=np.hstack([part.diverged for part in moved])[order],
        tuning=Tuning.mean([part.tuning for part in moved]),
        metrics=tuple(workers.local.map(_learn, None, [moved[half:], moved[:half]])),
    )
    _, trajectories, accepted, _ = np.mean([part.moves for part in moved], axis=0).tolist()
    return population, Moves(steps, trajectories, accepted, sum(part.moves.divergences for part in moved))


def _batches(target: Target, size: int) -> list[np.ndarray]:
    """The particles of each: those from the first half of every island, and then those from the second."""
    halves = np.arange(size).reshape(ISLANDS, 2, -1).swapaxes(0, 1).reshape(2, -1)
    width = 32 * ceil(size / 2 / ceil(size / 2 / batch_size(target)) / 32)
    return [half[first : first + width] for half in halves for first in range(0, len(half), width)]


@np.errstate(all="ignore")  # a trajectory that overflows is rejected
def _move(target: Target, job: _Job) -> _Moved:
    kernel = Hamiltonian(target, job.particles, job.temperature, job.metric, job.rng)
    kernel.thinning, fewest = max(job.steps // job.samples, 1), min(FEWEST_TRAJECTORIES, ceil(job.steps / 2))
    tuning, moves, uncorrected, kept = job.tuning, Moves(), 0, 1.0
    while left := job.steps - moves.leapfrog_steps:
        steps = left // max(round(left / tuning.steps), fewest - int(moves.trajectories), 1)
        outcome = kernel.transition(tuning.step_sizes(job.rng, job.particles.size), steps)
        uncorrected += steps
        if steps == left or min(uncorrected, 2 * (left - steps)) >= tuning.correction_interval:
            kept = kernel.correct()
            tuning, uncorrected = tuning.after_correction(uncorrected, kept), 0
        accepted = (outcome.accepted & outcome.smooth).mean()
        tuning = tuning.after_trajectory(steps, kept * outcome.solved.mean(), accepted)
        moves = moves.plus(Moves(steps, 1, kept * outcome.accepted.mean(), int(outcome.diverged.sum())))
    gradients, positions = (np.hstack(column) for column in zip(*kernel.samples[-job.samples :], strict=True))
    return _Moved(
        kernel.now.particles, outcome.diverged, tuning, moves, job.metric.clipped(gradients), positions
    )


def _learn(_: None, moved: list[_Moved]) -> Metric:
    return Metric.of(
        np.hstack([part.gradients for part in moved]), np.hstack([part.positions for part in moved])
    )
