"""The evidence for rival structures, and the posterior ensemble of the best."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter

import numpy as np
import pandas as pd
from scipy.special import softmax

from enzemble.analysis.inner_fits import inner_fits
from enzemble.analysis.structure.evidence import FittedStructure, Sampler
from enzemble.errors import InputError, InputProblem
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.posterior import Posterior
from enzemble.posterior.problem import Problem
from enzemble.runs.results import Results
from enzemble.sampling.population import population_size
from enzemble.sampling.stopping import OutOfTime

Structures = Mapping[str, tuple[Model, Measurements]]
USUAL_ERROR = 0.2
FEWEST_REPEATED, MOST_RUNS = 4, 16  # for one structure
QUICK = 3e10  # operations in one fit: about 15 s of one core
COMPARED = ["condition", "time", "kind", "name", "relative", "value", "sd"]


def compare(structures: Structures, sampler: Sampler, error: float | None) -> Results:
    """Each structure is run again until the standard error of its log evidence is under `error`.

    Without one the aim is `USUAL_ERROR`, and only quick fits are repeated.
    """
    began = perf_counter()
    targets = {
        name: posterior_of(Problem(*inputs), sampler.discrepancy, adaptation=sampler.adaptation)
        for name, inputs in structures.items()
    }
    _refuse_unequal_data({name: likelihood.problem.measured for name, (_, likelihood) in targets.items()})
    fits: dict[str, Results] = {}
    evidence: dict[str, FittedStructure] = {}
    failures: dict[str, InputError] = {}
    interrupted = False
    try:
        for name, (model, data) in structures.items():
            try:
                fits[name], evidence[name] = sampler.fit(model, data, f"Fitting {name}")
            except InputError as failure:
                failures[name] = failure
        repeated = [name for name in fits if error or _is_quick(targets[name][0], fits[name])]
        while rough := [name for name in repeated if _is_rough(evidence[name], error or USUAL_ERROR)]:
            for name in rough:
                sampler.add_run(evidence[name], f"Refining the evidence for {name}")
    except (KeyboardInterrupt, OutOfTime):
        if not evidence:
            raise
        interrupted = True
    if not evidence:
        raise InputError(*(problem for failure in failures.values() for problem in failure.problems))

    models = _table(structures, fits, evidence, failures)
    name = models["model"].iloc[0]
    facts: dict[str, object] = {
        "log_evidence": evidence[name].log_evidence,
        "log_evidence_error": evidence[name].error,
    }
    facts |= {"interrupted": interrupted, "seconds": perf_counter() - began}
    facts |= inner_fits([own.runs[0]["converged"] for own in evidence.values()])
    return replace(
        best := fits[name],
        kind="compare",
        settings={**best.settings, "error": error},
        tables={"models": models, **best.tables},
        diagnostics={**best.diagnostics, **facts},
        notices=tuple(dict.fromkeys(notice for results in fits.values() for notice in results.notices)),
    )


def _is_rough(evidence: FittedStructure, error: float) -> bool:
    """Two or three runs that agree by luck would understate the error."""
    return 1 < len(evidence.runs) < FEWEST_REPEATED or (
        evidence.error > error and len(evidence.runs) < MOST_RUNS
    )


def _is_quick(target: Posterior, fit: Results) -> bool:
    """Work is counted, not timed, so that a seed gives the same result on any machine."""
    return (
        target.cost * population_size(target, fit.settings["draws"]) * fit.tables["stages"]["leaps"].sum()
        < QUICK
    )


def _table(
    structures: Structures,
    fits: Mapping[str, Results],
    evidence: Mapping[str, FittedStructure],
    failures: Mapping[str, InputError],
) -> pd.DataFrame:
    rows = []
    for name in structures:
        if found := evidence.get(name):
            fit = fits[name].tables["fit"]
            misfit = np.sqrt((((fit["median"] - fit["measured"]) / fit["error"]) ** 2).mean())
            rows.append((name, found.log_evidence, found.error, misfit, len(found.runs), "", found.converged))
        else:
            note = failures[name].problems[0].fault if name in failures else "not finished"
            rows.append((name, np.nan, np.nan, np.nan, 0, note, False))
    table = pd.DataFrame(
        rows, columns=["model", "log_evidence", "error", "misfit", "runs", "note", "converged"]
    )
    known = table["log_evidence"].dropna()
    table.insert(3, "probability", pd.Series(softmax(known.to_numpy()), known.index))
    return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)


def _refuse_unequal_data(measured: Mapping[str, pd.DataFrame]) -> None:
    """Evidence is the probability of the measured results, so all structures must explain the same ones."""
    explained = {}
    for name, rows in measured.items():
        numbers = {column: rows[column].map("{:.8g}".format) for column in ("time", "value", "sd")}
        keys = rows[COMPARED].assign(**numbers)
        explained[name] = keys.assign(
            replicate=keys.groupby(COMPARED).cumcount().to_numpy(), place=rows["place"]
        )
    first = next(iter(explained))
    for name, rows in explained.items():
        both = explained[first].merge(rows, "outer", [*COMPARED, "replicate"], indicator="side")
        for row in both[both["side"] != "both"].head(1).itertuples():
            has, lacks, place = (
                (first, name, row.place_x) if row.side == "left_only" else (name, first, row.place_y)
            )
            fault = (
                f"{has} must explain the {row.kind} of {row.name} in {row.condition} ({row.value}), "
                f"but {lacks} need not, so their evidence cannot be compared"
            )
            remedy = (
                "Give all one table with --data. They must agree on units, on what is fixed or unbalanced, "
                "and on the reference values that they state"
            )
            raise InputError(InputProblem(place, fault, remedy))
