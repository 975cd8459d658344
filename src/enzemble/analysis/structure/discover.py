"""The search for missing allosteric interactions, and the posterior ensemble of the improved model."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import pandas as pd

from enzemble.analysis.inner_fits import inner_fits
from enzemble.analysis.structure.evidence import Sampler
from enzemble.analysis.structure.interactions import Interaction, candidates_for
from enzemble.analysis.structure.search import StepwiseSelection, Trial
from enzemble.analysis.structure.weighing import Fits
from enzemble.formats.candidates import Selection
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.runs.results import Results
from enzemble.sampling.stopping import OutOfTime


def discover(
    model: Model,
    data: Measurements,
    selections: Sequence[Selection],
    sampler: Sampler,
    *,
    most: int,
    confirm: int,
) -> Results:
    began, interrupted = perf_counter(), False
    fits = Fits(sampler)
    search = StepwiseSelection(model, data, candidates_for(model, data, selections), fits, confirm)
    try:
        best = search.carry_out(most)
        if search.hopeless and not search.accepted and confirm:
            raise search.hopeless
        run = sampler.ensemble(best, search.fitting)
    except (KeyboardInterrupt, OutOfTime):
        if not (search.best and search.trials):
            raise
        run, interrupted = sampler.ensemble(search.best, "", as_it_stands=True), True
    facts: dict[str, object] = {"candidates": len(search.candidates), "threshold": search.threshold}
    facts |= {"errors_widened": search.hopeless.misfit if search.hopeless else None}
    facts |= {"interrupted": interrupted, "seconds": perf_counter() - began}
    fitted = [trial for trial in search.trials if trial.is_tried]
    facts |= inner_fits([run.diagnostics["converged"], *(own.converged for own in fitted if own.weighed)])
    return replace(
        run,
        kind="discover",
        settings={**run.settings, "most": most, "confirm": confirm},
        tables={"interactions": interaction_table(search.trials), "trials": _table(fitted), **run.tables},
        diagnostics={**run.diagnostics, **facts},
    )


def interaction_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Each candidate in the round that accepted it or its rival, or else in its last. Those come first."""
    standing = {trial.interaction for trial in trials if trial.accepted}
    deciding: dict[Interaction, Trial] = {}
    leading: set[Interaction] = set()
    for trial in trials:
        if trial.accepted or (trial.rival_of in standing and trial.interaction not in leading):
            deciding[trial.interaction] = trial
            leading.add(trial.interaction)
        elif trial.interaction not in leading:
            deciding[trial.interaction] = replace(trial, rival_of=None)
    # Among rivals, an estimate comes after every evidence.
    leads = [
        (item in leading) * (1 + bool(trial.weighed) + trial.accepted) for item, trial in deciding.items()
    ]
    table = _table(list(deciding.values())).assign(leads=leads)
    table = table.sort_values(
        ["leads", "log_bayes_factor"], ascending=False, kind="stable", ignore_index=True
    )
    return table.drop(columns="leads")


def _table(trials: Sequence[Trial]) -> pd.DataFrame:
    types = {"reaction": str, "metabolite": str, "effect": str, "log_bayes_factor": float, "accepted": bool}
    types |= {"error": float, "basis": str, "round": int, "screening": float, "survey": float, "gain": float}
    types |= {"rival_of": str, "note": str, "converged": bool}
    rows = [
        (
            *trial.interaction,
            trial.bayes_factor.value,
            trial.accepted,
            trial.bayes_factor.error,
            "evidence" if trial.weighed else "screening",
            trial.round,
            trial.screening.against_null,
            trial.inclusion,
            trial.gain.value,
            str(trial.rival_of or ""),
            trial.note,
            trial.converged,
        )
        for trial in trials
    ]
    return pd.DataFrame(rows, columns=list(types)).astype(types)
