"""Variables under linear equations, bounds and normal factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from enzemble.polytope.elimination import null_space, product


class Marginal(Protocol):
    """What is known of one variable: its bounds, and a normal factor if it has an `sd`."""

    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def mean(self) -> float | None: ...
    @property
    def sd(self) -> float | None: ...


class Correlated(NamedTuple):
    """Measured `variables` whose errors, in sds, become independent when multiplied by `whitener`."""

    variables: np.ndarray = np.zeros(0, dtype=int)
    whitener: np.ndarray = np.zeros((0, 0))


@dataclass(frozen=True, eq=False)
class System:
    """`equations @ x = 0` and `low <= x <= high`, with a normal factor wherever `sd` is finite."""

    equations: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    correlated: Correlated = Correlated()

    @classmethod
    def of(cls, equations: np.ndarray, variables: Sequence[Marginal]) -> "System":
        columns = [(q.low, q.high, q.mean or 0.0, q.sd or np.inf) for q in variables]
        low, high, mean, sd = np.array(columns, dtype=float).reshape(-1, 4).T
        return cls(equations, low, high, mean, sd)

    @property
    def width(self) -> np.ndarray:
        return np.minimum(self.high - self.low, 4 * self.sd)

    def whitened(self, errors: np.ndarray) -> np.ndarray:
        """Errors of the variables, along the first axis, as independent standard normals."""
        scaled, (variables, whitener) = (errors.T / self.sd).T, self.correlated
        scaled[variables] = product(whitener, scaled[variables])
        return scaled

    def null_space(self) -> tuple[np.ndarray, np.ndarray]:
        """The variables in terms of the best known among them."""
        return null_space(self.equations, np.argsort(-self.width, kind="stable"))
