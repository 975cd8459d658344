"""Vmax, Km and the like for each draw, and how much narrower they are than under the prior."""

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.errors import InputError
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.macroscopic import RELATIVE, Macroscopic
from enzemble.lanes.program import Program
from enzemble.posterior.quantities import constants_program
from enzemble.runs.results import FEWEST_DRAWS, Results, summarise

KEYS = list(Macroscopic._fields[:-1])
# The data determine a constant if they halve its 95% interval, in logarithms, and leave under tenfold.
NARROWING, FOLD = 0.5, 10.0
MAX_ROWS = 20_000_000


def constants(results: Results, *, per_draw: bool = False, draws: int | None = None) -> pd.DataFrame:
    if results.tables["constants"].empty and "parameters" in results.tables:
        remedy = "See parameters.csv in the run's folder for those of your own laws"
        raise InputError.at("run", "no reaction has a mechanism with kinetic constants", remedy)
    if not per_draw:
        rows = results.tables["constants"].copy()
    else:
        from enzemble.analysis.predict import draw_table

        ensemble = Ensemble.of(results, False, draws)
        keys, program = _program(ensemble.kinetics)
        if len(keys) * ensemble.size > MAX_ROWS:
            remedy = f"Ask for at most {MAX_ROWS // len(keys):,}"
            raise InputError.at("draws", f"the table would have over {MAX_ROWS:,} rows", remedy)
        rows = draw_table(keys, program(ensemble.values), per_draw)
    notice = f"A constant in '{RELATIVE}' belongs to a metabolite that has no reference concentration."
    rows.attrs["notices"] = (notice,) * bool((rows["unit"] == RELATIVE).any())
    return rows


def constants_table(kinetics: Kinetics, values: np.ndarray, prior: np.ndarray | None = None) -> pd.DataFrame:
    """The summary of the draws `values`, beside that of the `prior` if they are a posterior's."""
    table, program = _program(kinetics)
    count = len(kinetics.parameters.labels)
    after = _summary(program(values[:count]))
    if prior is not None:
        before = _summary(program(prior[:count]))
        table[["prior_median", "prior_lower", "prior_upper"]] = before[["median", "lower", "upper"]]
        with np.errstate(all="ignore"):
            width, earlier = (np.log(part["upper"] / part["lower"]) for part in (after, before))
        table["narrowing"] = 1 - width / earlier.where((earlier > 1e-6) & (values.shape[1] >= FEWEST_DRAWS))
        table["determined"] = (table["narrowing"] >= NARROWING) & (width < np.log(FOLD))
    return pd.concat([table, after], axis=1)


def _summary(draws: np.ndarray) -> pd.DataFrame:
    """Constants are ratios of abundances, and so have no mean. The square of a large Keq overflows."""
    with np.errstate(over="ignore"):
        return summarise(draws).assign(mean=np.nan, sd=np.nan)


def _program(kinetics: Kinetics) -> tuple[pd.DataFrame, Program]:
    found, program = constants_program(kinetics)
    keys = pd.DataFrame([constant[:-1] for constant in found], columns=KEYS)
    return keys, program
