"""Which of a model's variables must be free to reach zero and pass it, as any may in SBML.

The solvers keep the others just above zero, which suits logarithms, fractional powers and the search for a steady
state. The formulas are tried at random states; should that miss a way down, the solve fails and says so.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from enzemble.model.model import Model

TRIALS, DECADES = 256, 4
TRACE = 1e-60  # where the solvers hold a metabolite that is absent


def with_signs(model: Model) -> Model:
    """A sound `model`, in which the metabolites that need it are `signed`."""
    rng = np.random.default_rng(0)

    def spread() -> np.ndarray:
        return 10 ** rng.uniform(-DECADES, DECADES, TRIALS)

    def either_sign() -> np.ndarray:
        return rng.choice([-1.0, 1.0], TRIALS)

    # Half of the trials have the parameters as they are; in the others, conditions or data have changed them.
    constants, is_changed, times = {}, np.arange(TRIALS) % 2 == 1, spread()
    for item in model.parameters:
        signs = either_sign() if item.value.low < 0 and not item.is_logarithmic else 1.0
        constants[item.id] = np.where(is_changed & (item.typical != 1), signs * spread(), item.typical)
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
    reads = {reaction.id: set(model.reads(reaction.rate or "0")) for reaction in model.reactions}

    def needs_sign(name: str, levels: dict[str, Any], usual: dict[str, Any]) -> bool:
        empty, trace = (constants | levels | {name: np.full(TRIALS, level)} for level in (0.0, TRACE))
        net: Any = 0.0
        for reaction, count in zip(model.reactions, model.balances((name,))[0], strict=True):
            if count or name in reads[reaction.id]:
                rate, near, size = (
                    model.evaluate(reaction.rate or "0", known, times) for known in (empty, trace, usual)
                )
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
