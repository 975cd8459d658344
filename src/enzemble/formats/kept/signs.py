"""Which of a model's variables must be free to reach zero and pass it, as any may in SBML.

The solvers keep the others just above zero, which suits logarithms, fractional powers and the search for a steady
state. The formulas are tried at random states; should that miss a way down, the solve fails and says so.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from enzemble.model.model import Model

TRIALS, DECADES = 512, 4
TRACE = 1e-60  # where the solvers hold a metabolite that is absent


def with_signs(model: Model, settings: Sequence[Mapping[str, float]] = ()) -> Model:
    """A sound `model`, in which the metabolites that need it are `signed`, also under `settings` of parameters."""
    rng = np.random.default_rng(0)

    def spread() -> np.ndarray:
        return 10 ** rng.uniform(-DECADES, DECADES, TRIALS)

    def either_sign() -> np.ndarray:
        return rng.choice([-1.0, 1.0], TRIALS)

    # Half of the trials have the parameters as stated; in the others, conditions or data have changed them.
    constants, is_changed = {}, np.arange(TRIALS) % 2 == 1
    chosen = [settings[i] for i in rng.integers(len(settings), size=TRIALS)] if settings else []
    for item in model.parameters:
        signs = either_sign() if item.value.low < 0 and not item.is_logarithmic else 1.0
        stated = [own.get(item.id, item.typical) for own in chosen] or item.typical
        is_free = (item.typical != 1 or not item.value.is_exact) and not (settings and item.value.is_exact)
        constants[item.id] = np.where(is_changed & is_free, signs * spread(), stated)
    # An input may be brief, so half of the times lie just after a number that could be its start.
    formulas = [model.formula(text) for text in model.definitions.values()]
    numbers = [part for formula in formulas for part in formula.program if isinstance(part, float)]
    numbers = [x for x in (*numbers, *(item.typical for item in model.parameters)) if 0 < x < np.inf]
    times = np.where(rng.random(TRIALS) < 0.5, spread(), (1 + 1e-9) * rng.choice([0.0, *numbers], TRIALS))
    variables = [item for item in model.metabolites if not item.rule]
    starts = {
        item.id: model.evaluate(item.start, dict(constants))
        if item.start
        else item.concentration.centre
        if item.concentration
        else 0.0
        for item in variables
    }
    signed = {name for name, start in starts.items() if np.any(start < 0)}
    texts = [reaction.rate or "0" for reaction in model.reactions]
    outputs = [
        *(item.rule for item in model.metabolites if item.rule),
        *(o.formula for o in model.observables),
    ]
    reads = {text: set(model.reads(text)) for text in texts + outputs}

    def needs_sign(name: str, levels: dict[str, Any], usual: dict[str, Any]) -> bool:
        empty, trace = (constants | levels | {name: np.full(TRIALS, level)} for level in (0.0, TRACE))
        net: Any = 0.0
        counts = [*model.balances((name,))[0], *[0.0] * len(outputs)]
        for text, count in zip(texts + outputs, counts, strict=True):
            if count or name in reads[text]:
                rate, near, size = (model.evaluate(text, known, times) for known in (empty, trace, usual))
                if np.any(np.abs(rate - near) > 0.1 * (np.abs(size) + np.abs(rate) + 1e-3)):
                    return True  # as where a formula tests it against 0
                net = net + count * rate
        resets = (text for event in model.events for target, text in event.set if target == name)
        return bool(np.any(net < 0)) or any(np.any(model.evaluate(t, usual, times) < 0) for t in resets)

    while True:
        levels = {item.id: spread() * (either_sign() if item.id in signed else 1.0) for item in variables}
        known = constants | levels
        with np.errstate(all="ignore"):
            more = {name for name in model.balanced if name not in signed and needs_sign(name, levels, known)}
        if not more:
            return replace(
                model, metabolites=tuple(replace(m, signed=m.id in signed) for m in model.metabolites)
            )
        signed |= more
