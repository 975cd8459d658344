"""A kinetic model's prior and its likelihood terms, as a target for the samplers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array

from enzemble.kinetics.laws import Kinetics
from enzemble.lanes.graph import Node
from enzemble.lanes.products import Sparse
from enzemble.sampling.probit import ProbitTransform
from enzemble.sampling.target import LogLikelihood
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.reference_state import ReferenceState


class Evaluation(NamedTuple):
    """One term's log likelihood (-inf where a solve failed), state, `outcomes[test, draw]`, predictions."""

    log_likelihood: np.ndarray
    state: np.ndarray
    outcomes: np.ndarray
    predicted: np.ndarray


class Term(Protocol):
    """A factor of the likelihood. Besides the model's parameters it has standard normals of its `own`.

    `labels` names those, `tests` the solves that can fail, and `uses` holds the model's parameters that matter
    to it. `state_size` is the number of rows of its state, and `cost` its share of `Target.cost`.
    """

    labels: list[str]
    tests: list[str]
    uses: set[Node]
    state_size: int
    cost: float

    def evaluate(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Evaluation:
        """The likelihood by its definition."""

    def evaluate_with_gradient(
        self, values: np.ndarray, own: np.ndarray, near: np.ndarray, wanted: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        """The same, warm-started from a state that is `near`, with its gradients by `values` and by `own`."""


class Posterior:
    """The prior's stable draws, times the `untempered` terms, times the `tempered` terms to the temperature.

    Terms share a normal of their own if they give it the same label. A normal that no term uses keeps its
    prior, so it is left out of the position and drawn only by `parameters`. `freedom` counts those too.
    """

    def __init__(
        self, kinetics: Kinetics, tempered: Sequence[Term] = (), untempered: Sequence[Term] = ()
    ) -> None:
        self.kinetics, self.reference = kinetics, ReferenceState(kinetics)
        self.terms, self._is_tempered = (
            [*untempered, *tempered],
            [False] * len(untempered) + [True] * len(tempered),
        )
        region, self._bounded = kinetics.parameters.region()
        self._probit = ProbitTransform(region)
        self.polytope = self._probit.polytope
        uses = self.reference.uses.union(*(term.uses for term in self.terms))
        normals = kinetics.parameters.normals
        live = [label for label, node in normals.items() if node in uses]
        own = dict.fromkeys(label for term in self.terms for label in term.labels)
        self.labels = [*kinetics.parameters.labels, *own]
        row = {label: i for i, label in enumerate(self.labels)}
        self.normals = [*live, *own]  # what a position holds after its point
        self._moved = np.array([row[label] for label in self.normals], dtype=int)
        self._own = [np.array([row[label] for label in term.labels], dtype=int) for term in self.terms]
        self._shared = len(kinetics.parameters.labels)
        self._states = np.cumsum([0, *(term.state_size for term in self.terms)])
        self.dimension = self.polytope.dimension + len(self._moved)
        self.freedom = self.dimension + len(normals) - len(live)
        # From a position whose point has been through the probit transform, and back from each term's gradients.
        normal_rows = eye_array(len(self.labels), format="csc")[len(self._bounded.offset) :, self._moved]
        placing = csr_array(block_diag([csr_array(self._bounded.matrix), normal_rows]))
        self._to_values, self._from_values = Sparse(placing), Sparse(placing[: self._shared].T)
        self._from_own = [Sparse(placing[rows].T) for rows in self._own]
        self.tests = ["reference", *(test for term in self.terms for test in term.tests)]
        self.cost = sum(term.cost for term in self.terms) + 100.0 * self.dimension

    def values(self, position: np.ndarray) -> np.ndarray:
        """`[label, draw]`, with zero for the normals that nothing uses."""
        values = self._to_values @ self._probit.point(position)
        values[: len(self._bounded.offset)] += self._bounded.offset[:, None]
        return values

    def parameters(self, position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """`values`, with the unused normals drawn from their prior."""
        values = self.values(position)
        unused = np.setdiff1d(np.arange(len(self._bounded.offset), len(values)), self._moved)
        values[unused] = rng.standard_normal((len(unused), position.shape[1]))
        return values

    def position(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`."""
        offsets = values[: len(self._bounded.offset)] - self._bounded.offset[:, None]
        scale = 1 / np.linalg.norm(self._bounded.matrix, axis=1, keepdims=True)
        return np.concatenate(
            [
                self._probit.coordinates(np.linalg.lstsq(self._bounded.matrix * scale, offsets * scale)[0]),
                values[self._moved],
            ]
        )

    def split(self, values: np.ndarray, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """The arguments `values` and `own` of one of the terms."""
        return values[: self._shared], values[self._own[self.terms.index(term)]]

    def stability(self, values: np.ndarray, wanted: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Which of the `wanted` draws belong to the prior, and the same as the first row of codes."""
        stable = self.reference.is_stable(values[: self._shared], wanted)
        return stable, np.where(stable, Outcome.SOLVED, Outcome.UNSTABLE).astype(np.int8)[None]

    def evaluate(
        self, position: np.ndarray, wanted: np.ndarray | None = None
    ) -> tuple[LogLikelihood, np.ndarray]:
        values = self.values(position)
        stable, first = self.stability(values, wanted)
        parts = [term.evaluate(*self.split(values, term), stable) for term in self.terms]
        return self._summed(parts, stable), np.vstack([first, *(part.outcomes for part in parts)])

    def evaluate_with_gradient(
        self, position: np.ndarray, state: np.ndarray, wanted: np.ndarray, temperature: float
    ) -> tuple[LogLikelihood, np.ndarray]:
        values = self.values(position)
        gradient, parts = np.zeros(position.shape), []
        for i, term in enumerate(self.terms):
            guess = state[self._states[i] : self._states[i + 1]]
            part, by_values, by_own = term.evaluate_with_gradient(*self.split(values, term), guess, wanted)
            weight = temperature if self._is_tempered[i] else 1.0
            self._from_values.add_to(gradient, by_values, weight)
            self._from_own[i].add_to(gradient, by_own, weight)
            parts.append(part)
        return self._summed(parts, wanted), self._probit.by_coordinates(position, gradient)

    def _summed(self, parts: list[Evaluation], possible: np.ndarray) -> LogLikelihood:
        sums = np.zeros((2, len(possible)))
        for part, is_tempered in zip(parts, self._is_tempered, strict=True):
            sums[int(is_tempered)] += part.log_likelihood
        possible = possible & np.isfinite(sums).all(axis=0)
        state = np.vstack([np.empty((0, len(possible))), *(part.state for part in parts)])
        return LogLikelihood(np.where(possible, sums[0], -np.inf), np.where(possible, sums[1], 0.0), state)
