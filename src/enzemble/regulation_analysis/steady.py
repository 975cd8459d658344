"""Classical regulation analysis: one steady state against the reference."""

import numpy as np

from enzemble.regulation_analysis.coefficients import ratios
from enzemble.regulation_analysis.culture import GROWTH
from enzemble.regulation_analysis.observations import ENZYME_KINDS
from enzemble.regulation_analysis.rates import State
from enzemble.regulation_analysis.slopes import Slopes
from enzemble.regulation_analysis.study import Study


def analyse_steady_state(study: Study, condition: str, slopes: Slopes) -> None:
    given, options = study.seen.steady[condition], study.options
    values = {key: study.levels(key, readings) for key, readings in given.items()}
    clamped = [name for kind, name in given if kind == "clamp"]
    values |= {("concentration", name): values["clamp", name] for name in clamped}

    multiples = [
        *(key for key, readings in given.items() if readings.relative.all()),
        *study.seen.manipulated,
    ]
    before = {key: np.ones((1, options.draws), np.float32) for key in multiples}
    before |= study.levels.reference(condition)
    values = {key: before[key] for key in study.seen.manipulated} | values
    lacking = [key[1] for key in values if key[0] in ENZYME_KINDS and key not in before]
    study.notice(condition, lacking, "no level at the reference, so without coefficients. Give one")

    sides = study.solver.at_rest(values, before, clamped)
    known = {key: value for key, value in before.items() if study.seen.is_input(key)} | values
    targets = study.targets(condition, sides, known)
    # At a steady state, a sum that the cell's balances give without any known rate is merely zero.
    equations = study.solver.equations(sides)
    supports = equations.weights(targets)[:, [kind != "balance" for kind, _ in equations.rows]]
    targets = [
        terms for terms, support in zip(targets, supports, strict=True) if len(terms) == 1 or support.any()
    ]
    if (
        growth := study.solver.growth(values, study.solver.steady_vessel(values, before), before)
    ) is not None:
        values[GROWTH] = growth
    reference = study.reference(condition, targets, before, {})
    now = State(values, study.solver.solve(targets, 1, sides))
    found = list(ratios(study.seen, reference, now, options.form))
    study.record(condition, np.full(1, np.nan), now, found)
    study.record_changes(condition, np.full(1, np.nan), before, values)
    for ratio in found:
        slopes.add(ratio)
    if options.density_at is not None:
        study.record_densities(condition, np.nan, found)
