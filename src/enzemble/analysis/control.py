"""Control, response and elasticity coefficients at the reference state."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from enzemble.analysis.ensemble import Ensemble
from enzemble.errors import InputError, listing
from enzemble.posterior.memory import affordable_draws
from enzemble.posterior.quantities import BATCH, coefficient_draws
from enzemble.runs.results import FEWEST_DRAWS, Results, labelled, summarise
from enzemble.sampling.workers import Workers, workers_for
from enzemble.simulate.reference_state import ReferenceState


def control(
    results: Results,
    *,
    of: str = "enzymes",
    discrepancy: bool = True,
    draws: int | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    ensemble = Ensemble.of(results, discrepancy, draws)
    reference, model = ReferenceState(ensemble.kinetics), ensemble.kinetics.model
    if model.runs_its_course:
        remedy = "Give it a source and a sink, or use `predict` with --times"
        raise InputError.at("run", "the model has no steady state with a flux", remedy)
    notices = []
    if of == "elasticities":
        rows = elasticities(ensemble, reference)
    else:
        if not model.steady:
            remedy = "Ask for elasticities, or predict time courses"
            raise InputError.at("run", "a closed batch has no steady state to control", remedy)
        if (most := affordable_draws(model)) < ensemble.size:
            if draws is not None or most < FEWEST_DRAWS:
                fault = f"{ensemble.size:,} draws of so many coefficients need too much memory"
                raise InputError.at("draws", fault, f"Ask for at most {most:,}")
            notices.append(f"So many coefficients leave room for only {most:,} of the draws.")
            ensemble = Ensemble(ensemble.kinetics, ensemble.values[:, :most])
        with workers_for(threads) as workers:
            name = "control" if of == "enzymes" else "responses"
            rows = sensitivities(ensemble, reference, workers, [name])[name]
    idle = [name for name, flux in ensemble.kinetics.flux.items() if flux == 0 and model.has_reference]
    notice = f"{listing(idle)}: no flux at the reference, so its coefficients are undefined and left empty."
    rows.attrs["notices"] = (*notices, *[notice] * bool(idle))
    return rows


def elasticities(ensemble: Ensemble, reference: ReferenceState) -> pd.DataFrame:
    model, (reactions, metabolites) = ensemble.kinetics.model, reference.influences
    keys = {
        "reaction": np.array(list(model.reaction_index), dtype=object)[reactions],
        "metabolite": np.array(list(model.metabolite_index), dtype=object)[metabolites],
    }
    return labelled(keys, reference.elasticities(ensemble.values))


def sensitivities(
    ensemble: Ensemble,
    reference: ReferenceState,
    workers: Workers,
    wanted: Sequence[str] = ("control", "responses"),
) -> dict[str, pd.DataFrame]:
    model = ensemble.kinetics.model
    effects = [("flux", name) for name in model.reaction_index] + [
        ("concentration", n) for n in model.balanced
    ]
    causes = {"control": ("enzyme", model.enzymes), "responses": ("metabolite", model.held)}
    draws = coefficient_draws(reference, ensemble.values, workers)
    parts = np.array_split(draws, 1 + draws.size // BATCH)
    summary = pd.concat(workers.local.map(lambda _, part: summarise(part), None, parts))
    is_enzyme = np.tile([True] * len(model.enzymes) + [False] * len(model.held), len(effects))
    tables = {}
    for table in wanted:
        column, names = causes[table]
        keys = pd.DataFrame(
            [(*effect, cause) for effect in effects for cause in names], columns=["kind", "name", column]
        )
        own = summary[is_enzyme == (table == "control")].reset_index(drop=True)
        tables[table] = pd.concat([keys, own], axis=1)
    return tables
