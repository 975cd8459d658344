"""Regulation across many steady states: the slope of ln(enzyme) on ln(rate) (He & Stumpf 2019, Eq. 3)."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from enzemble.regulation_analysis.coefficients import Ratio
from enzemble.regulation_analysis.tables import TAIL

FEWEST_STATES = 3


class Slopes:
    """Collects each steady state's log changes from the reference, which is itself the point (0, 0)."""

    def __init__(self) -> None:
        self.points: dict[tuple[str, str, str], list[np.ndarray]] = defaultdict(list)

    def add(self, ratio: Ratio) -> None:
        """A state in which the rate or the enzyme is not positive has no logarithm, and is not counted."""
        for name in ratio.coefficients:
            points = self.points[ratio.reaction, ratio.enzyme, name]
            if ratio.cause.positive[0] and ratio.effect.positive[0]:
                points.append(np.array([ratio.effect.draws[0], ratio.cause.draws[0]]))

    def rows(self) -> Iterator[tuple[str, str, str, int, np.ndarray]]:
        """The reaction, enzyme, coefficient, number of states, and the median with the ends of its interval."""
        for (reaction, enzyme, name), points in self.points.items():
            summary = np.full(3, np.nan)
            if len(points) + 1 >= FEWEST_STATES:
                summary = slope(*np.stack([np.zeros_like(points[0]), *points], axis=1).astype(float))
            yield (
                reaction,
                enzyme,
                name,
                len(points) + 1,
                1 - summary[[0, 2, 1]] if name == "metabolic" else summary,
            )


def slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From draws (states by draws) of ln rate and ln enzyme; NaN unless the rates differ beyond their errors.

    Errors in x flatten a least-squares line, so their share of the spread is taken out. The interval is the wider
    of those that the scatter about the line and the errors of measurement give.
    """
    from scipy.special import chdtri, ndtri, stdtrit

    count = len(x)
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    (x_low, x_mid, x_high), y_mid = np.quantile(x, [0.1587, 0.5, 0.8413], axis=1), np.median(y, axis=1)
    x_mid, y_mid = x_mid - x_mid.mean(), y_mid - y_mid.mean()
    spread, noise = x_mid @ x_mid, (((x_high - x_low) / 2) ** 2).sum()
    if spread <= max(noise * chdtri(count - 1, 2 * TAIL) / (count - 1), 1e-9):
        return np.full(3, np.nan)
    estimate = x_mid @ y_mid / (spread - noise)
    residuals = y_mid - estimate * x_mid
    by_scatter = stdtrit(count - 2, 1 - TAIL) * np.sqrt(residuals @ residuals / (count - 2) * spread)
    by_errors = ndtri(1 - TAIL) * np.ptp(np.quantile(x_mid @ (y - estimate * x), [0.1587, 0.8413])) / 2
    return estimate + np.array([0, -1, 1]) * max(by_scatter, by_errors) / (spread - noise)
