"""Draws from a normal or flat density on a polytope whose coordinates depend on each other.

A move slices each normal factor at a random height (Neal 2003), which leaves a box around the origin, and then takes
a step of the billiard walk (Gryazina & Polyak 2014) inside both box and polytope. It keeps the density exactly, and
crosses a rounded body in about one reflection per constraint, where hit-and-run takes steps in proportion to the
dimension squared.
"""

import numpy as np

from enzemble.polytope.billiard import Billiard

STARTS = 32  # warmed-up points from which all draws set out
AUTOCORRELATION = 0.02  # the correlation that a draw may keep with its starting point
LONGEST_TRAJECTORY = 3.0
BATCH = 256  # draws moved together, which bounds the memory


class Walk:
    """Warms up once, with a generator of its own, so that draws depend only on the caller's generator."""

    def __init__(
        self, constraints: np.ndarray, limits: np.ndarray, precision: np.ndarray, centre: np.ndarray
    ) -> None:
        self.limits, self.normal = limits, np.flatnonzero(precision)
        self.precision = precision[self.normal]
        sides = np.eye(len(centre))[self.normal]
        rows = np.vstack([constraints, sides, -sides])
        self.billiard = Billiard(rows, rows)
        self.starts, self.moves = self._warm_up(centre, constraints)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        points = self.starts[rng.integers(STARTS, size=count)]
        for first in range(0, count, BATCH):
            for _ in range(self.moves):
                points[first : first + BATCH] = self._move(rng, points[first : first + BATCH])
        return points

    def _move(self, rng: np.random.Generator, points: np.ndarray) -> np.ndarray:
        count = len(points)
        height = rng.standard_exponential((count, len(self.normal)))
        box = np.sqrt(points[:, self.normal] ** 2 + 2 * height / self.precision)
        limits = np.hstack([np.broadcast_to(self.limits, (count, len(self.limits))), box, box])
        duration = LONGEST_TRAJECTORY * rng.uniform(0.3, 1.0, count)
        position, velocity, limits = (
            own.T.copy() for own in (points, rng.standard_normal(points.shape), limits)
        )
        moved, _, ok = self.billiard.glide(position, velocity, duration, limits)
        return np.where(ok[:, None], moved.T, points)

    def _warm_up(self, centre: np.ndarray, constraints: np.ndarray) -> tuple[np.ndarray, int]:
        """Starting points, and the number of moves in which the slowest coordinate or constraint forgets them."""
        rng = np.random.default_rng(0)
        path = [np.tile(centre, (STARTS, 1))]
        while True:
            for _ in range(max(32, len(path))):
                path.append(self._move(rng, path[-1]))
            warm = np.array(path[len(path) // 3 :])
            watched = np.concatenate([warm, warm @ constraints.T], axis=2)
            watched -= watched.mean(axis=(0, 1))
            sizes = np.abs(watched) - np.abs(watched).mean(axis=(0, 1))
            slowest = max(_lagged_correlation(watched), _lagged_correlation(sizes), AUTOCORRELATION**0.25)
            moves = int(np.ceil(np.log(AUTOCORRELATION) / np.log(min(slowest, 0.99))))
            if len(path) > moves:
                return path[-1], moves


def _lagged_correlation(centred: np.ndarray) -> float:
    """The largest correlation between one move and the next in `centred[move, chain, quantity]`."""
    return np.max(np.mean(centred[1:] * centred[:-1], axis=(0, 1)) / np.mean(centred**2, axis=(0, 1)))
