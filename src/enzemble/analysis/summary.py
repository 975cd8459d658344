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
    ensemble = Ensemble(kinetics, values[: len(kinetics.parameters.labels)])
    groups, coords = stored_draws(kind, kinetics, posterior.labels, values)
    parts = [
        labelled({"kind": kind, "name": own.index}, own.to_numpy())
        for kind, own in ensemble.reference().items()
    ]
    reference = pd.concat([part for part in parts if len(part)], ignore_index=True)
    tables = {"reference": reference, **tables}
    if not model.runs_its_course:
        tables["elasticities"] = elasticities(ensemble, posterior.reference)
    notices = [*model.notices, *(data.notices if data else ()), *kinetics.reference.notices, *notices]
    if named := kinetics.reference.named:
        tables["parameters"] = labelled(
            {"name": list(named)}, kinetics.evaluate(list(named.values()), ensemble.values)
        )
    notices += fitted_input_notices(kinetics.model, data.rows) if data else ()
    for term in posterior.terms:
        notices += term.notices(ensemble.values) if isinstance(term, MeasuredConstants) else []
    most = affordable_draws(model)
    if stores_control(model):
        tables |= sensitivities(Ensemble(kinetics, ensemble.values[:, :most]), posterior.reference, workers)
    elif model.steady and not model.runs_its_course:
        notices.append(f"The network is too large to store its control: use `control` with {most:,} draws.")
    diagnostics = {"parameters": posterior.dimension, "chains": gcd(values.shape[1], ISLANDS), **diagnostics}
    settings = {**settings, "prior": kinetics.parameters.prior.settings}
    return Results(
        kind, model, data, settings, tables, groups, coords, diagnostics, tuple(dict.fromkeys(notices))
    )
