"""What the solvers of steady states and of time courses have in common."""

from typing import NamedTuple, Protocol

import numpy as np

from enzemble.lanes.graph import Node
from enzemble.lanes.stepping import Tape
from enzemble.simulate.balances import Balances
from enzemble.simulate.schedule import Schedule


class Forward(NamedTuple):
    """A forward pass. `outputs[knot, output, draw]` mean nothing unless `outcomes[knot, draw]` is `SOLVED`.

    `x[knot, free, draw]` is the state on reaching a knot, and outputs are those just after what it sets.
    """

    outputs: np.ndarray
    outcomes: np.ndarray
    x: np.ndarray
    constants: np.ndarray
    inputs: np.ndarray
    tape: Tape | None = None


class Solver(Protocol):
    """Methods take the parameters' `values`, and `normals` for the labels of the `schedule`.

    `uses` holds the parameters that matter, and `cost` is the rough number of operations of a gradient.
    The first `warm_size` numbers of a draw's `x` let a nearby draw be solved quickly.
    """

    balances: Balances
    schedule: Schedule
    uses: set[Node]
    cost: float
    warm_size: int

    def solve(
        self, values: np.ndarray, normals: np.ndarray, wanted: np.ndarray | None, near: np.ndarray | None
    ) -> Forward:
        """See `Simulator.solve`."""

    def gradient(
        self, values: np.ndarray, normals: np.ndarray, forward: Forward, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of Σ weights·outputs by `values` and by `normals`."""
