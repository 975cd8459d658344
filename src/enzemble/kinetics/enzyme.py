"""An active site, with the reactions that compete for it and its allosteric (MWC) regulation.

    rate = v_R(x) · (1 + αQ) / (1 + Q),    Q = L · [e_free(x) · (1 + Σ x/K_inhibitor) / (1 + Σ x/K_activator)]ⁿ

scaled to the reference flux. α is the activity that the T state keeps.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import log

from enzemble.kinetics.catalysis import START, Catalysis, Turnover
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.separated import constant
from enzemble.lanes.graph import Value, exp, maximum, total
from enzemble.model.model import GAS_CONSTANT, Reaction

# GRASP's priors: the T state is up to 25 kJ/mol more stable, and K is 0.1 to 50 reference concentrations.
TENSE_ENERGY = 25 / (GAS_CONSTANT * 298.15)
TIGHTEST, LOOSEST = 0.1, 50.0


class Allostery:
    """`activators` and `inhibitors` map each effector to its reference concentration over its K."""

    def __init__(
        self, name: str, reactions: Sequence[Reaction], tense_activity: bool, parameters: Parameters
    ) -> None:
        def affinities(role: str) -> dict[str, Value]:
            effectors = [effector for reaction in reactions for effector in getattr(reaction, f"{role}s")]
            return {
                effector: exp(parameters.logistic(f"{role} {name} {effector}") * log(TIGHTEST / LOOSEST))
                / TIGHTEST
                for effector in effectors
            }

        self.subunits = max(reaction.subunits for reaction in reactions)
        self.tension = exp(TENSE_ENERGY * (1 - parameters.logistic(f"tension {name}")))
        self.activators, self.inhibitors = affinities("activator"), affinities("inhibitor")
        self.tense_activity: Value = 0.0
        if tense_activity:  # none in 6% of the draws, under 1% in half of them, and over a fifth in 15%
            odds = exp(3 * parameters.normal(f"tense_activity {name}") - 4.5)
            self.tense_activity = maximum(odds / (1 + odds) - 1e-4, 0.0)

    def activity(self, x: Mapping[str, Value], free: Value) -> Value:
        def bound(effectors: dict[str, Value]) -> Value:
            return 1 + total(affinity * x[name] for name, affinity in effectors.items())

        tense = self.tension * (free * bound(self.inhibitors) / bound(self.activators)) ** self.subunits
        return self.tense_activity + (1 - self.tense_activity) / (1 + tense)


class Enzyme:
    """`energies` are ΔG/RT, and `conductances` -v over that, for each of `reactions`.

    A `cooperative` enzyme follows MWC even with one subunit and no effector.
    """

    def __init__(
        self,
        reactions: Sequence[Reaction],
        energies: Sequence[Value],
        conductances: Sequence[Value],
        tense_activity: bool,
        parameters: Parameters,
        cooperative: bool = False,
    ) -> None:
        self.reactions = reactions
        name = reactions[0].id
        self.mechanisms = [Catalysis(*pair, parameters) for pair in zip(reactions, energies, strict=True)]
        states = list(dict.fromkeys([START, *(state for part in self.mechanisms for state in part.states)]))
        labels = [f"abundance {name} {state.replace(START, 'free')}" for state in states]
        self.abundance = dict(zip(states, parameters.shares(labels), strict=True))
        self.allostery, self.scales = None, list(conductances)
        if cooperative or any(r.activators or r.inhibitors or r.subunits > 1 for r in reactions):
            self.allostery = Allostery(name, reactions, tense_activity, parameters)
            activity = self.allostery.activity(defaultdict(lambda: 1.0), self.abundance[START])
            self.scales = [conductance / activity for conductance in conductances]

    def rates(self, x: Mapping[str, Value]) -> list[Value]:
        """The rate of each reaction at the reference level of enzyme."""
        turnovers, free = self._turnovers(x)
        free = free * self._activity(x, free)
        return [
            ((forward * scale).value - (backward * scale).value) * free
            for (forward, backward, _), scale in zip(turnovers, map(constant, self.scales), strict=True)
        ]

    def activity(self, x: Mapping[str, Value]) -> Value:
        """The MWC factor of those rates."""
        return self._activity(x, self._turnovers(x)[1])

    def _activity(self, x: Mapping[str, Value], free: Value) -> Value:
        return self.allostery.activity(x, self.abundance[START] * free) if self.allostery else 1.0

    def _turnovers(self, x: Mapping[str, Value]) -> tuple[list[Turnover], Value]:
        """With the free enzyme over its reference abundance."""
        uncounted = dict(self.abundance)
        turnovers = []
        for mechanism in self.mechanisms:
            own = {state: uncounted.pop(state) for state in (START, *mechanism.states) if state in uncounted}
            turnovers.append(mechanism.turnover(x, own))
        return turnovers, 1 / total(turnover.occupancy.value for turnover in turnovers)
