"""From noisy series to joint draws of their curves."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from enzemble.gp import averaged
from enzemble.gp.basis import Basis
from enzemble.gp.curve import Curve
from enzemble.gp.design import Family
from enzemble.gp.series import Constraints, Series

LARGEST_GROUP = {"auto": 8, "single": 8, "multi": 3}
MOST_EXACT_POINTS = 1_500  # for `single` and `multi`, whose time grows with the cube of it


class Smoother:
    """`auto` averages over models; `single` and `multi` are the paper's single-output and convolution processes.

    Experiments that are sampled at the same times, one after another, share the work that depends only on those.
    """

    def __init__(
        self,
        rng: np.random.Generator,
        draws: int = 1000,
        method: str = "auto",
        constraints: Constraints | None = None,
    ) -> None:
        self.rng, self.draws, self.method, self.constraints = rng, draws, method, constraints or Constraints()
        self._family: Family | None = None

    def __call__(self, groups: Sequence[Sequence[Series]]) -> dict[str, Curve]:
        """A curve for each series, from time 0 to the last time of any. Series inform each other within a group.

        Every series needs `FEWEST_TIMES` distinct times.
        """
        times = np.unique(np.concatenate([series.times for group in groups for series in group]))
        if self.method == "auto":
            if self._family is None or not np.array_equal(self._family.times, times):
                self._family = Family(times)
            basis, fit = self._family.basis, partial(averaged.fit_group, self._family)
        else:
            from enzemble.gp import convolution

            groups = [[series.with_stand_ins() for series in group] for group in groups]
            basis = Basis.covering(times, int(np.clip(4 * len(times), 64, 200)))
            fit = partial(convolution.fit_group, basis, coupled=self.method == "multi")

        curves: dict[str, Curve] = {}
        for group in groups:
            curves |= {
                series.name: self._constant(basis, series.with_stand_ins())
                for series in group
                if series.is_constant
            }
            if varying := [series for series in group if series.name not in curves]:
                curves |= fit(varying, self.constraints, self.draws, self.rng)
        return curves

    def _constant(self, basis: Basis, series: Series) -> Curve:
        noise = float(np.nan_to_num(series.sd).min())
        coefficients = np.zeros((basis.size, self.draws))
        coefficients[0] = self.rng.normal(series.values[0], noise / np.sqrt(len(series.sd)), self.draws)
        return Curve(basis, coefficients, noise, "constant")
