"""One reaction's mechanism under the GRASP prior, and its rate law by elimination of enzyme states.

The parameters are those of Saa & Nielsen (2016).
Write y for a state's abundance over its reference abundance e, and x for relative concentrations. A step a → b
that carries the share w of the flux v and the share r of g = ΔG/RT has the net flux

    (-v/g) · w / (r·exprel(r·g)) · (x_bound·y_a - exp(r·g)·x_released·y_b)

so the reference state, the Haldane relation and the Wegscheider relations hold by construction. With y = 1 for
the free enzyme, each other state is eliminated in turn. That takes no subtraction, and its cost grows with the
number of states where King-Altman's grows with the number of spanning trees.
"""

from collections.abc import Mapping
from functools import cache, reduce
from operator import add
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.separated import ZERO, Separated, constant
from enzemble.lanes.graph import Value, exp, exprel, total
from enzemble.model.mechanisms import forward_cycles, steps_of
from enzemble.model.model import Reaction
from enzemble.model.quantity import Quantity
from enzemble.polytope.constraints import constrain
from enzemble.polytope.polytope import Affine, Polytope

# The free enzyme as the start and as the end of a turnover. No state of the user's has such a name.
START, END = "<start>", "<end>"


class Turnover(NamedTuple):
    """Per unit of y of the free enzyme: one-way fluxes over the conductance -v/g, and Σ e·y of the states."""

    forward: Separated
    backward: Separated
    occupancy: Separated


class Catalysis:
    """`states` are those besides the free enzyme, under labels that are unique among an enzyme's reactions."""

    def __init__(self, reaction: Reaction, energy: Value, parameters: Parameters) -> None:
        self.steps = steps = steps_of(reaction)
        cycles = tuple(forward_cycles(steps))
        on_cycle = sorted({step for cycle in cycles for step in cycle})
        free = steps[0].source
        names = {step.target: f"{reaction.id}:{step.target}" for step in steps if step.target != free}
        for i, step in enumerate(steps):
            if step.source == free and step.binds and i not in on_cycle:
                # Reactions of one enzyme that list the same competitive inhibitor mean the same complex.
                names[step.target] = f"+{step.binds}"
        self.ends = [(names.get(step.source, START), names.get(step.target, END)) for step in steps]
        self.states = list(dict.fromkeys(names.values()))

        labels = [f"reversibility {reaction.id} {step + 1}" for step in on_cycle]
        if len(cycles) == 1:
            shares = parameters.shares(labels)
        else:
            polytope, affine = _reversibilities(cycles)
            shares = list(map(parameters.physical, labels, parameters.within(polytope, affine, labels)))
        routes = parameters.shares([f"route {reaction.id} {i + 1}" for i in range(len(cycles))])
        # A dead end is at equilibrium, however fast it is.
        self.one_way: list[tuple[Value, Value]] = [(1.0, 1.0)] * len(steps)
        for index, share in zip(on_cycle, shares, strict=True):
            weight = total(route for route, cycle in zip(routes, cycles, strict=True) if index in cycle)
            forward = weight / (share * exprel(share * energy))
            self.one_way[index] = forward, forward * exp(share * energy)

    def turnover(
        self, bound: Mapping[str, Value], released: Mapping[str, Value], abundance: Mapping[str, Value]
    ) -> Turnover:
        """At the levels of what the steps bind, and of what they release."""
        flow: dict[str, dict[str, Separated]] = {state: {} for state in (START, END, *self.states)}
        for step, (source, target), (forward, backward) in zip(
            self.steps, self.ends, self.one_way, strict=True
        ):
            for a, b, x, ligand, flux in (
                (source, target, bound, step.binds, forward),
                (target, source, released, step.releases, backward),
            ):
                flow[a][b] = flow[a].get(b, ZERO) + Separated({x[ligand] if ligand else 1.0: flux})
        held = {state: constant(abundance[state]) if state in abundance else ZERO for state in flow}

        def cost(state: str) -> tuple[bool, int]:
            return not all(out.is_constant for out in flow[state].values()), len(flow[state])

        left = list(self.states)
        while left:
            left.remove(state := min(left, key=cost))
            outs = flow.pop(state)
            stay = reduce(add, outs.values()).reciprocal()
            for source in outs:
                entering = flow[source].pop(state) * stay
                held[source] += entering * held[state]
                for target, out in outs.items():
                    if target != source:
                        flow[source][target] = flow[source].get(target, ZERO) + entering * out
        return Turnover(flow[START][END], flow[END][START], held[START] + held[END])


@cache
def _reversibilities(cycles: tuple[tuple[int, ...], ...]) -> tuple[Polytope, Affine]:
    """Uniform on the shares of ΔG that are positive and sum to one along every route."""
    steps = sorted({step for cycle in cycles for step in cycle})
    routes = np.array([[step in cycle for step in steps] for cycle in cycles], dtype=float)
    return constrain([Quantity(0.0, 1.0)] * len(steps), routes, [Quantity.exactly(1.0)] * len(cycles))
