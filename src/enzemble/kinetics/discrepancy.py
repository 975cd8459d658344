"""How far each true rate law may be from its mechanism's: a smooth positive factor, 1 at the reference.

    factor = exp(size · Σ_m (a_m + b_m·u(x_m)) · g(x_m)),    u(x) = (x - 1) / (x + 1)

over the reaction's own ligands m, where g(x) ∝ u(x) + reach · (u(x/FAR) + u(x·FAR)). Acting on rates, it keeps
balances, positive concentrations, knockouts and equilibria. It cannot imitate an effector that the model lacks.

A ligand's slope is drawn apart for a rise and for a fall, and mostly has the sign that the mechanism gives it.
With either sign alike, a saturated enzyme would slow down with more substrate in half of the draws, and four in five
draws of a plain 22-step pathway would be unstable.
"""

from collections.abc import Mapping, Sequence

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.variant import bend_labels
from enzemble.lanes.graph import Value, exp, minimum, normal_to_exponential, total
from enzemble.model.model import Model, Reaction

# The size is log-normal, and between 0.1 and 1.6 (95%): at 0.4, a doubled ligand bends a rate by about 10%.
TYPICAL_SIZE, SIZE_SPREAD = 0.4, 0.7
# Past this normal (a size of 3) it grows that much more slowly. A fit that lacks an effector would otherwise raise
# the size to 17, in order to turn one ligand's effect round, and bend every other law with it.
KNEE, CURB = 2.9, 30.0
# A slope is an exponential draw less this. With none, intervals miss a truth that is wholly saturated. A heavier
# tail would let a ligand take a kinetic order of 20, and so stand in for a missing effector.
AGAINST = 1 / 3
# With a reach of 1, g is near ln(x)/2 up to this fold either way. With none it levels off at about fivefold.
FAR = 20.0
SIZE, REACH = "discrepancy size", "discrepancy reach"


class Discrepancy:
    """`directions` are the signs of the reference fluxes. The `exact` pairs (reaction, ligand) get no term."""

    def __init__(
        self,
        model: Model,
        directions: Sequence[int],
        parameters: Parameters,
        exact: frozenset[tuple[str, str]],
    ) -> None:
        normal = parameters.normal(SIZE)
        self.size = TYPICAL_SIZE * exp(SIZE_SPREAD * minimum(normal, KNEE + (normal - KNEE) / CURB))
        self.reach = exp(parameters.normal(REACH))
        self.weights: dict[str, dict[str, list[Value]]] = {}
        for reaction, direction in zip(model.reactions, directions, strict=True):
            if reaction.rate is None and not reaction.is_fixed:
                self.weights[reaction.id] = {
                    name: self._weights(bend_labels("discrepancy", reaction.id, name), sign, parameters)
                    for name, sign in _signs(reaction, direction).items()
                    if (reaction.id, name) not in exact
                }

    def factor(self, reaction: str, x: Mapping[str, Value]) -> Value:
        return bent(self.weights.get(reaction, {}), x, self.reach)

    def _weights(self, labels: list[str], sign: int, parameters: Parameters) -> list[Value]:
        normals = [parameters.normal(label) for label in labels]
        if not sign:
            return [self.size * normal for normal in normals]
        rising, falling = (normal_to_exponential(normal) - AGAINST for normal in normals)
        return [self.size * (sign / 2) * (rising + falling), self.size * (sign / 4) * (rising - falling)]


def _signs(reaction: Reaction, direction: int) -> dict[str, int]:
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


def bent(weights: Mapping[str, list[Value]], x: Mapping[str, Value], reach: Value = 0.0) -> Value:
    """exp(Σ_m (a_m + b_m·u_m)·g_m), for `weights` a and b by metabolite. At the reference g has the slope of u."""
    near = 1 / (1 + 8 * FAR / (1 + FAR) ** 2 * reach)
    terms = []
    for name, (slope, bend) in weights.items():
        change = 1 - 2 / (x[name] + 1)
        # u(x/FAR) + u(x·FAR), in terms of u(x)
        outer = change / ((1 + FAR) ** 2 / (8 * FAR) - (1 - FAR) ** 2 / (8 * FAR) * change * change)
        terms.append((slope + bend * change) * (near * change + near * reach * outer))
    return exp(total(terms))


def ligands_of(reaction: Reaction) -> list[str]:
    """Every metabolite that the reaction's mechanism responds to."""
    names = [name for name, _ in reaction.substrates + reaction.products]
    names += reaction.activators + reaction.inhibitors
    names += reaction.competitive_inhibitors + reaction.uncompetitive_inhibitors + reaction.mixed_inhibitors
    if not isinstance(reaction.mechanism, str):
        names += [name for step in reaction.mechanism for name in (step.binds, step.releases) if name]
    return list(dict.fromkeys(names))
