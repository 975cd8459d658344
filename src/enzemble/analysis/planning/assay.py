"""What a planned experiment would measure, and how precisely."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.planning.trials import find_output
from enzemble.kinetics.state import Slot
from enzemble.model.roles import is_input
from enzemble.posterior.new_readings import error_law
from enzemble.posterior.readings import LEAST_SIZE
from enzemble.runs.results import Results

USUAL_ERROR = 0.1  # of a quantity that the run's data do not hold
KIND_WORDS = {"fluxes": "flux", "concentrations": "concentration"}


@dataclass(frozen=True, eq=False)
class Assay:
    """A reading y of each of `outputs` has the sd `share`·|y| + `floor`."""

    outputs: list[Slot]
    share: np.ndarray
    floor: np.ndarray

    def in_errors(self, values: np.ndarray) -> np.ndarray:
        """`values[..., output, draw]` on the scale where every reading's sd is 1: the integral of dy / sd."""
        share, floor = self.share[:, None], self.floor[:, None]
        return np.copysign(np.log1p(np.abs(values) * (share / floor)), values) / share


def assay_for(results: Results, ensemble: Ensemble, measure: Sequence[str], error: float | None) -> Assay:
    """By default, what the run's data measured with the errors that they had, or else every flux."""
    model, past = results.model, _past_readings(results)
    kinds = {
        "flux": [reaction.id for reaction in model.reactions if not reaction.is_fixed],
        "concentration": model.balanced,
    }
    wanted: list[tuple[str, str]] = [] if measure else list(past)
    for word in measure or ["fluxes"] * (not past):
        kind = KIND_WORDS.get(word)
        wanted += (
            [(kind, name) for name in kinds[kind]] if kind else [find_output(model, "measure", word)[:2]]
        )
    present = [item.id for item in model.metabolites if model.has_reference and not item.is_zero]
    sizes = {key: own["measured"].abs().mean() for key, own in past.items() if not own["relative"].iloc[0]}
    fluxes = ensemble.reference()["flux"].median(axis=1).abs()
    sizes |= {("flux", name): size for name, size in fluxes.items() if size or model.has_reference}
    outputs = []
    laws: list[tuple[float, float]] = []
    for kind, name in dict.fromkeys(wanted):
        if error is None and (readings := past.get((kind, name))) is not None:
            outputs.append(Slot(kind, name, bool(readings["relative"].iloc[0])))
            laws.append(error_law(readings["measured"].abs().to_numpy(), readings["error"].to_numpy()))
        else:
            size = 1.0 if name in present and kind == "concentration" else sizes.get((kind, name))
            size = size or ensemble.kinetics.reference.typical_flux
            outputs.append(Slot(kind, name, name in present and kind == "concentration"))
            laws.append((error or USUAL_ERROR, (error or USUAL_ERROR) * LEAST_SIZE * size))
    return Assay(outputs, *np.array(laws).T)


def _past_readings(results: Results) -> dict[tuple[str, str], pd.DataFrame]:
    """The fitted rows of each quantity, all on one scale."""
    if not results.data or "fit" not in results.tables:
        return {}
    rows, keys = results.data.rows, ["condition", "kind", "name"]
    scales = rows[~is_input(rows, results.model)].drop_duplicates(keys)[[*keys, "relative"]]
    fitted = results.tables["fit"].merge(scales, on=keys).groupby(["kind", "name"], sort=False)
    return {key: own[own["relative"] == own["relative"].iloc[0]] for key, own in fitted}
