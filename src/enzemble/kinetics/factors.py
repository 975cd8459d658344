"""Each rate as a product of three factors, with their elasticities (after Noor et al. 2013, FEBS Lett 587:2772).

    rate = saturation · driving force · allostery

The driving force is 1 - exp(ΔG/RT), in the direction of the reference flux, and allostery is the MWC factor.
Saturation is the rest: how the active site is occupied. A rate law that lacks a factor has 1 in its place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import DRAW, STATE
from enzemble.lanes.derivatives import sparse_jacobian
from enzemble.lanes.graph import Value, exp, frontier, log, total
from enzemble.lanes.program import Program

KINDS = ("saturation", "driving force", "allostery")


class Link(NamedTuple):
    """A metabolite acts on a reaction through one kind of factor. All three are indices."""

    reaction: int
    kind: int
    metabolite: int


class Factored(NamedTuple):
    """`rates[reaction]` at reference enzyme levels, `logs[reaction, kind]` of the factors' sizes, and
    `elasticities[link]`. Each ends in the axes `[state, draw]`."""

    rates: np.ndarray
    logs: np.ndarray
    elasticities: np.ndarray


class Factors:
    """As functions of the `metabolites`, with all others at the reference."""

    def __init__(self, kinetics: Kinetics, metabolites: Sequence[str]) -> None:
        model, nodes = kinetics.model, kinetics.graph.inputs(len(metabolites), STATE)
        x = kinetics.state(dict(zip(metabolites, nodes, strict=True)))
        rates = list(x.rates().values())
        self.links: list[Link] = []
        factors: list[Value] = []
        elasticities: list[Value] = []
        for j, (reaction, rate) in enumerate(zip(model.reactions, rates, strict=True)):
            force: Value = 1.0
            if reaction.is_reversible:
                sides = [(name, -order) for name, order in reaction.substrates] + list(reaction.products)
                energy = kinetics.reference.energy(reaction) + total(n * log(x[m]) for m, n in sides)
                force = 1 - exp(-energy if kinetics.reference.direction[reaction.id] < 0 else energy)
            own = [rate, force, kinetics.law_of[reaction.id].activity(x)]
            whole, *others = (
                {i: slope * nodes[i] / factor for i, slope in slopes.items()}
                for factor, slopes in zip(own, sparse_jacobian(own, nodes), strict=True)
            )
            rest = {i: value - total(other.get(i, 0.0) for other in others) for i, value in whole.items()}
            for kind, found in enumerate([rest, *others]):
                self.links += [Link(j, kind, i) for i in found]
                elasticities += found.values()
            factors += own
        constants = frontier([*factors, *elasticities], DRAW)
        self._prepare = Program(constants, kinetics.parameters.nodes)
        self._program = Program([*factors, *elasticities], constants, nodes)
        self._reactions = len(rates)

    def __call__(self, values: np.ndarray, x: np.ndarray) -> Factored:
        """For the parameters' `values`, and concentrations `x[state, metabolite, draw]` over the reference's."""
        found = np.ascontiguousarray(self._program.run(self._prepare(values), x)[0].swapaxes(0, 1))
        factors = found[: 3 * self._reactions].reshape(self._reactions, 3, *found.shape[1:])
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(factors))
            logs[:, 0] -= logs[:, 1] + logs[:, 2]
        return Factored(factors[:, 0], logs, found[3 * self._reactions :])
