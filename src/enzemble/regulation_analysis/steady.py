"""Classical regulation analysis: one steady state against the reference."""

import numpy as np

from enzemble.regulation_analysis.coefficients import ratios
from enzemble.regulation_analysis.culture import GROWTH
from enzemble.regulation_analysis.observations import ENZYME_KINDS, Key, Readings, Values
from enzemble.regulation_analysis.rates import Sides, State
from enzemble.regulation_analysis.slopes import Slopes
from enzemble.regulation_analysis.study import Study


def analyse_steady_state(study: Study, condition: str, slopes: Slopes) -> None:
    given, options = study.seen.steady[condition], study.options
    values = {key: study.levels(key, readings, condition) for key, readings in given.items()}
    shares = study.seen.whole_fluxes(condition, values)
    values |= shares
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
    conflicts = dict(study.solver.conflicts)
    if guessed := _errors_by_prediction(
        study, {key: given[key] for key in given if key not in shares}, values, sides
    ):
        values |= guessed
        study.solver.conflicts = conflicts
        sides = study.solver.at_rest(values, before, clamped)
    now = State(values, study.solver.solve(targets, 1, sides))
    found = list(ratios(study.seen, reference, now, options.form))
    study.record(condition, np.full(1, np.nan), now, found)
    study.record_changes(condition, np.full(1, np.nan), before, values)
    for ratio in found:
        slopes.add(ratio)
    if options.density_at is not None:
        study.record_densities(condition, np.nan, found)


def _errors_by_prediction(study: Study, given: dict[Key, Readings], values: Values, sides: Sides) -> Values:
    """Fluxes whose estimated errors are in proportion to the reconciled value, where the balances give one.

    In proportion to the reading, a low one would look precise, and pull the others down.
    """
    keys = [key for key in sides if key[0] == "flux" and key in given and np.isnan(given[key].sd).all()]
    keys = [key for key in keys if given[key].values.any() and not given[key].censored.any()]
    if not keys or not len(study.solver.equations(sides).checks):
        return {}
    means = np.array([given[key].values.mean() for key in keys], np.float32)[:, None, None]
    sizes = np.array([np.abs(given[key].values).mean() for key in keys], np.float32)[:, None, None]
    errors, found = (np.array([values[key] for key in keys]) - means) / sizes, Values()
    for _ in range(2):  # iteratively reweighted least squares
        predicted = study.solver.solve([{name: 1.0} for _, name in keys], 1, sides | found).draws
        # A flux that is predicted to be near zero keeps some error.
        scales = np.maximum(np.abs(predicted.mean(axis=2, keepdims=True)), sizes / 3)
        found = dict(zip(keys, means + scales * errors, strict=True))
    return found
