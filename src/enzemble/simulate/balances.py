"""The mass balances of a model under a condition's inputs:  mass · dx/dt = N · rates(x).

A metabolite's mass is its scale times the capacity of its compartment.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from enzemble.kinetics.adaptation import GROWTH_SIGNAL
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.state import Slot, State
from enzemble.lanes.graph import Value, dot, minimum, total
from enzemble.model.declarations import BIOMASS
from enzemble.simulate.culture import VOLUME, source
from enzemble.thermo.pools import conserved_pools, dependent

Rows = list[dict[int, Value]]

# Anything slower than this share of the slowest turnover counts as standing still.
STILL = 1e-9
STILL_WITHOUT_REFERENCE = 1e-10  # per time
# Stands for a concentration of zero, whose logarithm some rate laws take. Its square root must be nothing too.
ABSENT = 1e-60


class Balances:
    """The state x is that of the `free` metabolites: the balanced ones and those of a `culture`, unless `clamped`.

    Where the cells grow or are in a culture, each balance has one more rate of its own, after the reactions'.
    `inputs` are symbols. A cell that `has_settled` has adapted.
    """

    def __init__(
        self,
        kinetics: Kinetics,
        clamped: frozenset[str] = frozenset(),
        culture: Sequence[str] = (),
        has_settled: bool = False,
    ) -> None:
        self.kinetics, self._has_settled, model = kinetics, has_settled, kinetics.model
        if has_settled and kinetics.adaptation and kinetics.adaptation.follows_growth:
            culture = [*culture, GROWTH_SIGNAL]
        inside = tuple(name for name in model.balanced if name not in clamped)
        self.free = (*inside, *(name for name in culture if name not in clamped))
        self.masses = [
            kinetics.reference.scale(name)
            * (1.0 if name in (BIOMASS, VOLUME, GROWTH_SIGNAL) else model.capacity(name))
            for name in self.free
        ]
        signed = {item.id for item in model.metabolites if item.signed}
        self.signed, outside = [name in signed for name in self.free], len(self.free) - len(inside)
        self.stoichiometry = np.pad(model.balances(inside), ((0, outside), (0, 0)))
        self._has_sources = bool(model.growth or outside)
        if self._has_sources:
            self.stoichiometry = np.hstack([self.stoichiometry, np.eye(len(self.free))])
        self.pools = np.pad(
            conserved_pools(model.balances(inside)) if inside else np.zeros((0, 0)), ((0, 0), (0, outside))
        )
        # The balance of one member of each pool gives way to the pool's total.
        self.pool_of = dict(zip(dependent(self.pools), self.pools, strict=True)) if len(self.pools) else {}

    def state(self, x: Sequence[Value], inputs: Mapping[Slot, Value]) -> State:
        return self.kinetics.state(dict(zip(self.free, x, strict=True)), inputs, self._has_settled)

    def rates(self, x: Sequence[Value], inputs: Mapping[Slot, Value]) -> list[Value]:
        state = self.state(x, inputs)
        sources = [
            source(state, *pair) for pair in zip(self.free, self.masses, strict=True) if self._has_sources
        ]
        return [*state.rates().values(), *sources]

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
        x = self.levels("initial", inputs)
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

    @property
    def stillness(self) -> Value:
        """A rate of change, per time, too slow to matter."""
        if not self.kinetics.model.has_reference:
            return STILL_WITHOUT_REFERENCE
        sizes, typical = (
            [abs(flux) for flux in self.kinetics.flux.values()],
            self.kinetics.reference.typical_flux,
        )
        slowest: Value = np.inf
        for row, mass in zip(np.abs(self.stoichiometry[:, : len(sizes)]), self.masses, strict=True):
            slowest = minimum(slowest, (_sparse_dot(row, sizes) + 1e-3 * typical) / mass)
        return STILL * slowest if self.free else 1.0

    def levels(self, kind: str, inputs: Mapping[Slot, Value]) -> list[Value]:
        """The x that the `inputs` of this kind give each free metabolite."""
        state, adaptation = self.kinetics.state({}, inputs), kind == "initial" and self.kinetics.adaptation
        return [
            state.level(kind, name) * (adaptation.start_factor(name, inputs) if adaptation else 1.0)
            for name in self.free
        ]

    def _totals(self, inputs: Mapping[Slot, Value]) -> dict[int, Value]:
        totals, resting = {}, self.levels("initial", {})
        # Growth washes out whatever a start adds to a pool.
        initial = resting if self.kinetics.model.growth else self.levels("initial", inputs)
        for i, pool in self.pool_of.items():
            named = [Slot("pool", self.free[k], True) for k in _members(pool)]
            extra = total(inputs[slot] - 1 for slot in named if slot in inputs)
            totals[i] = self._amount(pool, initial) + extra * self._amount(pool, resting)
        return totals

    def _amount(self, pool: np.ndarray, x: Sequence[Value]) -> Value:
        return total(float(pool[k]) * self.masses[k] * x[k] for k in _members(pool))


def _sparse_dot(row: np.ndarray, values: Sequence[Value]) -> Value:
    used = _members(row)
    return dot((float(row[i]) for i in used), (values[i] for i in used))


def _members(weights: np.ndarray) -> list[int]:
    return np.flatnonzero(weights).tolist()
