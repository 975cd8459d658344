"""The unknowns of a kinetic model: labelled inputs of a graph, and the prior that they follow."""

from collections.abc import Sequence
from math import inf, isfinite, log, log1p, sqrt

import numpy as np

from enzemble.kinetics.prior import MEASURED, Normal, Prior
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import Graph, Node, Value, exp, normal_to_exponential, total, where_positive
from enzemble.lanes.program import Program
from enzemble.model.declarations import Parameter
from enzemble.model.quantity import Quantity
from enzemble.polytope.polytope import Affine, Polytope, join

# What a node of the graph depends on.
DRAW, CONDITION, STATE = 1, 2, 4


class Parameters:
    """Each parameter is a standard normal, or `bounded`: a linear function of a point in a polytope.

    Samplers move a *position* (the point, then the normals). Programs take *values* (the bounded parameters, then
    the normals). The `prior` takes those to the physical `quantities`, which are what a run stores.
    """

    def __init__(self, prior: Prior = MEASURED) -> None:
        self.graph, self.prior = Graph(), prior
        self.bounded: dict[str, Node] = {}
        self.normals: dict[str, Node] = {}
        self.quantities: dict[str, Value] = {}
        self.margins: list[Value] = []  # a draw belongs to the prior only where all are positive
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

    def given(self, label: str, draws: np.ndarray) -> Value:
        """An input for `draws`, unless they are all alike."""
        return self.input(label) if np.ptp(draws) else float(draws[0])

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

    def named(self, label: str, parameter: Parameter) -> Value:
        """A quantity with a prior of the modeller's own."""
        given, is_log = parameter.value, parameter.is_logarithmic
        if given.is_exact or not (given.sd or isfinite(given.high - given.low)):
            return given.centre
        normal = self.normal(label)
        low, high = ((log(end) if end > 0 else -inf) if is_log else end for end in (given.low, given.high))
        if given.sd:
            sd = sqrt(log1p((given.sd / given.centre) ** 2)) if is_log else given.sd
            variate = _laplace(normal) if parameter.distribution == "laplace" else normal
            value = (log(given.centre) - sd**2 / 2 if is_log else given.centre) + sd * variate
            self.margins += [sign * (value - end) for sign, end in ((1, low), (-1, high)) if isfinite(end)]
        else:
            value = high - (high - low) * exp(-normal_to_exponential(normal))
        return self.physical(label, exp(value) if is_log else value)

    def saturation(self, label: str, law: Normal) -> Value:
        """A metabolite's reference concentration over its K, whose log10 has the normal `law`."""
        return self.physical(label, exp(log(10) * (law[0] + law[1] * self.normal(label))))

    def shares(self, labels: Sequence[str], spread: float | None = None) -> list[Value]:
        """A flat Dirichlet draw, or a logistic normal one with the `spread`."""
        if len(labels) == 1:
            return [1.0]
        normals = map(self.normal, labels)
        sizes = [exp(spread * own) if spread else normal_to_exponential(own) for own in normals]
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
        if not self._regions:
            return Polytope(np.zeros((0, 0)), np.zeros(0), np.zeros(0)), Affine(np.zeros(0), np.zeros((0, 0)))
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


def _laplace(normal: Value) -> Value:
    """The quantile of Laplace's law with an sd of 1, at that of a standard normal."""
    size = (normal_to_exponential(abs(normal)) - log(2)) / sqrt(2)
    return where_positive(normal, size, -size)


def stack(maps: Sequence[Affine]) -> Affine:
    return Affine(np.concatenate([part.offset for part in maps]), np.vstack([part.matrix for part in maps]))
