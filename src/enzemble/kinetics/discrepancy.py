"""How far each true rate law may be from its mechanism's: a smooth positive factor, 1 at the reference
(a model discrepancy in the sense of Kennedy & O'Hagan 2001, J R Stat Soc B 63:425).

    factor = exp(size · Σ_m (a_m + b_m·u(x_m)) · g(x_m)),    u(x) = (x - 1) / (x + 1)

over the reaction's own ligands m, where g(x) ∝ u(x) + reach · (u(x/FAR) + u(x·FAR)). Acting on rates, it keeps
balances, positive concentrations, knockouts and equilibria. It has no term for a metabolite that
the reaction does not bind, but may imitate a missing effector that is a ligand too, or that moves with one.

A ligand's slope is drawn apart for a rise and for a fall, and mostly has the sign that the mechanism gives it.
With either sign alike, a saturated enzyme would slow down with more substrate in half of the draws, and four in five
draws of a plain 22-step pathway would be unstable.
"""

from collections.abc import Mapping

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.reference import Reference
from enzemble.kinetics.variant import coefficient_labels
from enzemble.lanes.graph import Value, exp, minimum, normal_to_exponential, total
from enzemble.model.model import Reaction

# A slope is an exponential draw less this. With none, intervals miss a truth that is wholly saturated. A heavier
# tail would let a ligand take a kinetic order of 20, and so stand in for a missing effector.
AGAINST = 1 / 3
# With a reach of 1, g is near ln(x)/2 up to this fold either way. With none it levels off at about fivefold.
FAR = 20.0
SIZE, REACH = "discrepancy size", "discrepancy reach"


class Discrepancy:
    """The `exact` pairs (reaction, ligand) get no term."""

    def __init__(
        self, reference: Reference, parameters: Parameters, exact: frozenset[tuple[str, str]]
    ) -> None:
        prior, normal = parameters.prior, parameters.normal(SIZE)
        knee, curb = prior.discrepancy_knee, prior.discrepancy_curb
        size = prior.discrepancy_size * exp(
            prior.discrepancy_spread * minimum(normal, knee + (normal - knee) / curb)
        )
        self.size = parameters.physical(SIZE, size)
        self.reach = parameters.physical(REACH, prior.discrepancy_reach * exp(parameters.normal(REACH)))
        self.weights = {
            r.id: {
                name: self._weights(coefficient_labels("discrepancy", r.id, name), sign, parameters)
                for name, sign in signs_of(r, reference.direction[r.id]).items()
                if (r.id, name) not in exact
            }
            for r in reference.model.reactions
            if r.law.is_approximate
        }

    def factor(self, reaction: str, x: Mapping[str, Value]) -> Value:
        return deviation(self.weights.get(reaction, {}), x, self.reach)

    def _weights(self, labels: list[str], sign: int, parameters: Parameters) -> list[Value]:
        normals = [parameters.normal(label) for label in labels]
        weights = [self.size * normal for normal in normals]
        if sign:
            rising, falling = (normal_to_exponential(normal) - AGAINST for normal in normals)
            weights = [
                self.size * (sign / 2) * (rising + falling),
                self.size * (sign / 4) * (rising - falling),
            ]
        return list(map(parameters.physical, labels, weights))


def signs_of(reaction: Reaction, direction: int) -> dict[str, int]:
    """Whether each ligand speeds the reaction up or slows it down, or 0 where it may do either."""
    used, made = (reaction.substrates, reaction.products)[::direction] if direction else ((), ())
    faster = {name for name, _ in used}.union(reaction.activators)
    slower = {name for name, _ in made}.union(
        reaction.inhibitors,
        reaction.competitive_inhibitors,
        reaction.uncompetitive_inhibitors,
        reaction.mixed_inhibitors,
    )
    return {name: (name in faster) - (name in slower) for name in ligands_of(reaction)}


def deviation(weights: Mapping[str, list[Value]], x: Mapping[str, Value], reach: Value = 0.0) -> Value:
    """exp(Σ_m (a_m + b_m·u_m)·g_m), for `weights` a and b by metabolite. At the reference g has the slope of u."""
    near = 1 / (1 + 8 * FAR / (1 + FAR) ** 2 * reach)
    terms = []
    for name, (slope, curvature) in weights.items():
        change = 1 - 2 / (x[name] + 1)
        # u(x/FAR) + u(x·FAR), in terms of u(x)
        outer = change / ((1 + FAR) ** 2 / (8 * FAR) - (1 - FAR) ** 2 / (8 * FAR) * change * change)
        terms.append((slope + curvature * change) * (near * change + near * reach * outer))
    return exp(total(terms))


def ligands_of(reaction: Reaction) -> list[str]:
    """Every metabolite that the reaction's mechanism responds to."""
    names = [name for name, _ in reaction.substrates + reaction.products]
    names += reaction.activators + reaction.inhibitors
    names += reaction.competitive_inhibitors + reaction.uncompetitive_inhibitors + reaction.mixed_inhibitors
    if not isinstance(reaction.mechanism, str):
        names += [name for step in reaction.mechanism for name in (step.binds, step.releases) if name]
    return list(dict.fromkeys(names))
