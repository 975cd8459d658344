"""The misfit of steady concentrations, ln(measured / fitted), which is alike in cells with a like proteome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from enzemble.analysis.misfit.kriging import Kriging
from enzemble.simulate.conditions import Condition


class SteadyMisfit:
    """Of the rows of a table `fit`, in the `conditions` that have kin."""

    def __init__(self, fit: pd.DataFrame, conditions: Mapping[str, Condition]) -> None:
        fit = fit[_can_inherit(fit, conditions) & (fit["measured"] > 0) & (fit["median"] > 0)]
        misfits = np.log(fit["measured"] / fit["median"]).groupby([fit["name"], fit["condition"]]).mean()
        self._kin = pd.DataFrame(
            {name: dict(conditions[name].kin) for name in fit["condition"].unique()}
        ).fillna(0.0)
        kinship = pd.DataFrame(self._kin.to_numpy().T @ self._kin.to_numpy(), self._kin.columns)
        self._kriging = Kriging(misfits, kinship)
        self.names, self.share = list(fit["name"].unique()), self._kriging.share

    def inherited(self, condition: Condition) -> dict[str, tuple[float, float]]:
        """The mean and the sd of each metabolite's."""
        if not condition.kin:
            return {}
        kinship = (
            pd.Series(dict(condition.kin)).reindex(self._kin.index, fill_value=0.0).to_numpy()
            @ self._kin.to_numpy()
        )
        held = {own.slot.name for own in condition.settings if own.slot.kind == "concentration"}
        return {name: self._kriging.predicted(name, kinship) for name in self.names if name not in held}

    def corrects(self, rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
        return _can_inherit(rows, conditions) & rows["name"].isin(self.names).to_numpy()


def _can_inherit(rows: pd.DataFrame, conditions: Mapping[str, Condition]) -> np.ndarray:
    has_kin = rows["condition"].isin([name for name, own in conditions.items() if own.kin])
    is_steady = rows["time"].isna() if "time" in rows else True
    return ((rows["kind"] == "concentration") & has_kin & is_steady).to_numpy()
