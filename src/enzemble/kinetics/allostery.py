"""Allosteric regulation after Monod, Wyman and Changeux (1965), as a factor on any saturable rate law.

    activity = (1 + αQ) / (1 + Q),    Q = L · [e_free(x) · (1 + Σ x/K_inhibitor) / (1 + Σ x/K_activator)]ⁿ

α is the activity that the T state keeps, and e_free the share of the R state that has no reactant bound.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import log

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import Assayed
from enzemble.lanes.graph import Value, exp, maximum, total
from enzemble.model.model import GAS_CONSTANT, Reaction


def is_allosteric(reactions: Sequence[Reaction]) -> bool:
    return any(r.activators or r.inhibitors or r.subunits > 1 for r in reactions)


class Allostery:
    """`tension` is L. `activators` and `inhibitors` map each effector to its reference concentration over its K."""

    def __init__(self, reactions: Sequence[Reaction], tense_activity: bool, parameters: Parameters) -> None:
        name, prior = reactions[0].id, parameters.prior

        def saturation(label: str) -> Value:
            if prior.effector_constant is None:
                return parameters.saturation(label, prior.inhibitor_saturation)
            tightest, loosest = prior.effector_constant
            return parameters.physical(
                label, exp(parameters.logistic(label) * log(tightest / loosest)) / tightest
            )

        def saturations(role: str) -> dict[str, Value]:
            return {
                item: saturation(f"{role} {name} {item}")
                for r in reactions
                for item in getattr(r, f"{role}s")
            }

        self.subunits = max(reaction.subunits for reaction in reactions)
        label, energy = f"tension {name}", prior.tense_energy / (GAS_CONSTANT * 298.15)
        self.tension = parameters.physical(label, exp(energy * (1 - parameters.logistic(label))))
        self.activators, self.inhibitors = saturations("activator"), saturations("inhibitor")
        self.tense_activity: Value = 0.0
        if tense_activity:
            label, (mean, sd) = f"tense_activity {name}", prior.tense_activity
            odds = exp(sd * parameters.normal(label) + mean)
            self.tense_activity = parameters.physical(label, maximum(odds / (1 + odds) - 1e-4, 0.0))

    def activity(self, x: Mapping[str, Value], free: Value) -> Value:
        def bound(effectors: dict[str, Value]) -> Value:
            return 1 + total(saturation * x[name] for name, saturation in effectors.items())

        tense = self.tension * (free * bound(self.inhibitors) / bound(self.activators)) ** self.subunits
        return self.tense_activity + (1 - self.tense_activity) / (1 + tense)

    def constants(self, reaction: Reaction) -> Iterator[Assayed]:
        yield from (
            Assayed("ki", name, 1 / self.inhibitors[name], "allosteric") for name in reaction.inhibitors
        )
        yield from (Assayed("ka", name, 1 / self.activators[name]) for name in reaction.activators)
        yield Assayed("L", "", self.tension)
