"""The `Results` that a prior or posterior ensemble becomes."""

from collections.abc import Mapping, Sequence
from math import gcd
from typing import Any

import numpy as np
import pandas as pd

from enzemble.analysis.control import elasticities, sensitivities
from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.input_notices import fitted_input_notices
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.informed import MeasuredConstants
from enzemble.posterior.memory import affordable_draws
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.quantities import stores_control
from enzemble.runs.draws import stored_draws
from enzemble.runs.results import Results, labelled
from enzemble.sampling.population import ISLANDS
from enzemble.sampling.workers import Workers


def ensemble_results(
    kind: str,
    model: Model,
    data: Measurements | None,
    posterior: Posterior,
    values: np.ndarray,
    workers: Workers,
    *,
    settings: Mapping[str, Any],
    tables: Mapping[str, pd.DataFrame],
    diagnostics: Mapping[str, Any],
    notices: Sequence[str] = (),
) -> Results:
    """`values` come from `Posterior.parameters`."""
    kinetics = posterior.kinetics
    groups, coords = stored_draws(kind, kinetics, posterior.labels, values)
    described = ensemble_tables(model, posterior, values, workers)
    tables = {"reference": described["reference"], **tables, **described}
    notices = [*model.notices, *(data.notices if data else ()), *kinetics.reference.notices, *notices]
    notices += fitted_input_notices(kinetics.model, data.rows) if data else ()
    for term in posterior.terms:
        if isinstance(term, MeasuredConstants):
            notices += term.notices(values[: len(kinetics.parameters.labels)])
    if "control" not in tables and model.steady and not model.runs_its_course:
        notices.append("The network is too large to store its control: use `control`.")
    diagnostics = {"parameters": posterior.freedom, "chains": gcd(values.shape[1], ISLANDS), **diagnostics}
    settings = {**settings, "prior": kinetics.parameters.prior.settings}
    return Results(
        kind, model, data, settings, tables, groups, coords, diagnostics, tuple(dict.fromkeys(notices))
    )


def ensemble_tables(
    model: Model, posterior: Posterior, values: np.ndarray, workers: Workers
) -> dict[str, pd.DataFrame]:
    """The reference state, the named parameters and the coefficients."""
    kinetics = posterior.kinetics
    ensemble = Ensemble(kinetics, values[: len(kinetics.parameters.labels)])
    parts = [
        labelled({"kind": kind, "name": own.index}, own.to_numpy())
        for kind, own in ensemble.reference().items()
    ]
    tables = {"reference": pd.concat([part for part in parts if len(part)], ignore_index=True)}
    if not model.runs_its_course:
        tables["elasticities"] = elasticities(ensemble, posterior.reference)
    if named := kinetics.reference.named:
        tables["parameters"] = labelled(
            {"name": list(named)}, kinetics.evaluate(list(named.values()), ensemble.values)
        )
    if stores_control(model):
        affordable = Ensemble(kinetics, ensemble.values[:, : affordable_draws(model)])
        tables |= sensitivities(affordable, posterior.reference, workers)
    return tables
