"""The mass balances of a model under a condition's inputs:  c_ref · dx/dt = N · rates(x)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.lanes.graph import Value, dot, minimum, total
from enzemble.thermo.pools import conserved_pools, dependent

Rows = list[dict[int, Value]]

# Anything slower than this share of the slowest turnover counts as standing still.
STILL = 1e-9
ABSENT = 1e-30  # stands for a concentration of zero, whose logarithm some rate laws take


class Slot(NamedTuple):
    """An input or an output: a kind of measurement, and whether it is a multiple of the reference's.

    An input is the sum of its relative and its absolute slot, so a condition sets the one that it does not use
    to zero. A clamp is the kind `concentration`.
    """

    kind: str
    name: str
    relative: bool


class Balances:
    """The state x is that of the `free` metabolites: balanced and not `clamped`. `inputs` are symbols."""

    def __init__(self, kinetics: Kinetics, clamped: frozenset[str] = frozenset()) -> None:
        self.kinetics = kinetics
        self.free = tuple(name for name in kinetics.model.balanced if name not in clamped)
        self.stoichiometry = kinetics.model.balances(self.free)
        self.masses = [kinetics.concentration[name] for name in self.free]
        self.pools = conserved_pools(self.stoichiometry) if self.free else np.zeros((0, 0))
        # The balance of one member of each pool gives way to the pool's total.
        self.pool_of = dict(zip(dependent(self.pools), self.pools, strict=True)) if len(self.pools) else {}

    def rates(self, x: Sequence[Value], inputs: Mapping[Slot, Value]) -> list[Value]:
        rates = self.kinetics.rates(self.concentrations(x, inputs))
        for reaction in self.kinetics.model.reactions:
            rates[reaction.id] *= inputs.get(Slot("enzyme", reaction.enzyme, True), 1.0) * inputs.get(
                Slot("flux", reaction.id, True), 1.0
            )
            rates[reaction.id] += inputs.get(Slot("flux", reaction.id, False), 0.0)
        return list(rates.values())

    def concentrations(self, x: Sequence[Value], inputs: Mapping[Slot, Value]) -> dict[str, Value]:
        """Every metabolite's concentration over the reference's."""
        held = {name: self.level("concentration", name, inputs) for name in self.kinetics.concentration}
        return held | dict(zip(self.free, x, strict=True))

    def changes(self, rates: Sequence[Value]) -> list[Value]:
        """N · rates."""
        return [_sparse_dot(row, rates) for row in self.stoichiometry]

    def jacobian(self, elasticities: Rows) -> Rows:
        """N · d rates / dx, with every diagonal entry present."""
        rows: Rows = [{i: 0.0} for i in range(len(self.free))]
        for i, j in zip(*np.nonzero(self.stoichiometry), strict=True):
            weight = float(self.stoichiometry[i, j])
            for k, slope in elasticities[j].items():
                rows[i][k] = dot((1.0, weight), (rows[i].get(k, 0.0), slope))
        return rows

    def shifted(self, jacobian: Rows, shift: Value, masses: Sequence[Value]) -> Rows:
        """shift·c_ref - jacobian, with each pool's weights in the row of its dependent member."""
        return [
            {k: float(self.pool_of[i][k]) * masses[k] for k in _members(self.pool_of[i])}
            if i in self.pool_of
            else {k: shift * masses[i] - slope if k == i else -slope for k, slope in row.items()}
            for i, row in enumerate(jacobian)
        ]

    @property
    def orientation(self) -> float:
        """The sign of the determinant of `shifted`, unless an odd number of eigenvalues exceed the shift."""
        return float(np.sign(np.linalg.det(self.pools[:, list(self.pool_of)])))

    def residuals(
        self, x: Sequence[Value], rates: Sequence[Value], inputs: Mapping[Slot, Value]
    ) -> list[Value]:
        """Zero at a steady state. Their derivative by x is minus `shifted` with no shift."""
        residuals = self.changes(rates)
        for i, whole in self._totals(inputs).items():
            residuals[i] = whole - self._amount(self.pool_of[i], x)
        return residuals

    def start(self, inputs: Mapping[Slot, Value]) -> list[Value]:
        """The state at time 0, with the members of each pool scaled alike to meet its total."""
        x = self._initial(inputs)
        if any(slot.kind == "pool" for slot in inputs):
            overlap = np.count_nonzero(self.pools, axis=0).max(initial=0) > 1
            for _ in range(30 if overlap else 1):
                for i, whole in self._totals(inputs).items():
                    if (pool := self.pool_of[i]).min() >= 0:
                        factor = whole / self._amount(pool, x)
                        x = [
                            value * factor if weight else value for value, weight in zip(x, pool, strict=True)
                        ]
        return x

    def output(self, slot: Slot, concentrations: Mapping[str, Value], rates: Sequence[Value]) -> Value:
        kinetics = self.kinetics
        if slot.kind == "flux":
            rate = rates[kinetics.model.reaction_index[slot.name]]
            return rate * (1 / kinetics.flux[slot.name]) if slot.relative else rate
        return concentrations[slot.name] * (1.0 if slot.relative else kinetics.concentration[slot.name])

    @property
    def stillness(self) -> Value:
        """A rate of change, per time, too slow to matter."""
        sizes = [abs(flux) for flux in self.kinetics.flux.values()]
        slowest: Value = np.inf
        for row, mass in zip(np.abs(self.stoichiometry), self.masses, strict=True):
            slowest = minimum(
                slowest, (_sparse_dot(row, sizes) + 1e-3 * self.kinetics.reference.typical_flux) / mass
            )
        return STILL * slowest if self.free else 1.0

    def _initial(self, inputs: Mapping[Slot, Value]) -> list[Value]:
        return [self.level("initial", name, inputs) for name in self.free]

    def level(self, kind: str, name: str, inputs: Mapping[Slot, Value]) -> Value:
        level = inputs.get(Slot(kind, name, True), 1.0)
        if (absolute := Slot(kind, name, False)) in inputs:
            level = level + inputs[absolute] * (1 / self.kinetics.concentration[name])
        return level

    def _totals(self, inputs: Mapping[Slot, Value]) -> dict[int, Value]:
        totals, initial = {}, self._initial(inputs)
        for i, pool in self.pool_of.items():
            named = [Slot("pool", self.free[k], True) for k in _members(pool)]
            extra = total(inputs[slot] - 1 for slot in named if slot in inputs)
            totals[i] = self._amount(pool, initial) + extra * self._amount(pool, [1.0] * len(pool))
        return totals

    def _amount(self, pool: np.ndarray, x: Sequence[Value]) -> Value:
        return total(float(pool[k]) * self.masses[k] * x[k] for k in _members(pool))


def _sparse_dot(row: np.ndarray, values: Sequence[Value]) -> Value:
    used = _members(row)
    return dot((float(row[i]) for i in used), (values[i] for i in used))


def _members(weights: np.ndarray) -> list[int]:
    return np.flatnonzero(weights).tolist()
