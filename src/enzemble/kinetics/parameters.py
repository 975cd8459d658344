"""The unknowns of a kinetic model: labelled inputs of a graph, and the prior that they follow."""

from collections.abc import Sequence
from math import isfinite, log1p, sqrt

import numpy as np

from enzemble.kinetics.prior import PRIOR, Prior
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import Graph, Node, Value, exp, normal_to_exponential, total
from enzemble.lanes.program import Program
from enzemble.model.quantity import Quantity
from enzemble.polytope.polytope import Affine, Polytope, join

# What a node of the graph depends on.
DRAW, CONDITION, STATE = 1, 2, 4


class Parameters:
    """Each parameter is a standard normal, or `bounded`: a linear function of a point in a polytope.

    Samplers move a *position* (the point, then the normals). Programs take *values* (the bounded parameters, then
    the normals). The `prior` takes those to the physical `quantities`, which are what a run stores.
    """

    def __init__(self, prior: Prior = PRIOR) -> None:
        self.graph, self.prior = Graph(), prior
        self.bounded: dict[str, Node] = {}
        self.normals: dict[str, Node] = {}
        self.quantities: dict[str, Value] = {}
        self._regions: list[tuple[Polytope, Affine]] = []

    @property
    def labels(self) -> list[str]:
        return [*self.bounded, *self.normals]

    @property
    def nodes(self) -> list[Node]:
        return [*self.bounded.values(), *self.normals.values()]

    def normal(self, label: str) -> Node:
        if label not in self.normals:
            self.normals[label] = self.graph.input(DRAW)
        return self.normals[label]

    def input(self, label: str) -> Node:
        """A parameter whose values are given as they are."""
        if label not in self.bounded:
            self.bounded[label] = self.graph.input(DRAW)
        return self.bounded[label]

    def physical(self, label: str, value: Value) -> Value:
        """Mark a quantity that means the same under any prior. Rate laws may depend on nothing else."""
        return self.quantities.setdefault(label, value)

    def logistic(self, label: str) -> Value:
        return 1 / (1 + exp(-self.normal(label)))

    def amount(self, label: str, given: Quantity) -> Value:
        """A positive quantity: log-normal with the given mean and sd, or else flat on its range."""
        if given.sd:
            spread = sqrt(log1p((given.sd / given.centre) ** 2))
            return self.physical(label, given.centre * exp(spread * (self.normal(label) - spread / 2)))
        if given.is_exact or not isfinite(given.high - given.low):
            return given.centre
        uniform = exp(-normal_to_exponential(self.normal(label)))
        return self.physical(label, given.high - (given.high - given.low) * uniform)

    def shares(self, labels: Sequence[str]) -> list[Value]:
        """A flat Dirichlet draw."""
        if len(labels) == 1:
            return [1.0]
        sizes = [normal_to_exponential(self.normal(label)) for label in labels]
        scale = 1 / total(sizes)
        return [self.physical(label, size * scale) for label, size in zip(labels, sizes, strict=True)]

    def within(self, polytope: Polytope, affine: Affine, labels: Sequence[str]) -> list[Value]:
        """The rows of `affine` on `polytope`. Those that cannot vary are plain numbers."""
        self._regions.append((polytope, affine[affine.varies]))
        return [
            self.input(label) if varies else float(offset)
            for label, offset, varies in zip(labels, affine.offset, affine.varies, strict=True)
        ]

    def backwards(self, constants: Sequence[Node]) -> Program:
        """From the values, followed by a gradient by `constants`, to the gradient by the values."""
        nodes, slopes = self.nodes, self.graph.inputs(len(constants), STATE)
        return Program(pull_back(zip(constants, slopes, strict=True), nodes), [*nodes, *slopes])

    def region(self) -> tuple[Polytope, Affine]:
        """The polytope, and the map from it to the bounded parameters."""
        polytope, first, maps = join([part for part, _ in self._regions]), 0, []
        for part, affine in self._regions:
            maps.append(affine.padded(first, polytope.dimension - first - part.dimension))
            first += part.dimension
        return polytope, stack(maps)


class StoredParameters(Parameters):
    """The physical quantities themselves are the parameters, so no prior plays a part."""

    def normal(self, label: str) -> Node:
        return self.graph.input(DRAW)

    def physical(self, label: str, value: Value) -> Value:
        return self.quantities.setdefault(label, self.input(label))


def stack(maps: Sequence[Affine]) -> Affine:
    return Affine(np.concatenate([part.offset for part in maps]), np.vstack([part.matrix for part in maps]))
