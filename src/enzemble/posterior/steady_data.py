"""Measurements at steady states, as a term of the likelihood."""

import numpy as np
import pandas as pd

from enzemble.kinetics.laws import Kinetics
from enzemble.posterior.noise import Noise
from enzemble.posterior.posterior import Weighed
from enzemble.simulate.balances import Slot
from enzemble.simulate.conditions import Conditions, is_input
from enzemble.simulate.experiments import Experiments
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.steady import Solution


class SteadyData:
    """`rows` are the results among those given. Every condition must reach a stable steady state."""

    def __init__(self, kinetics: Kinetics, rows: pd.DataFrame, scales: pd.DataFrame | None = None) -> None:
        self.conditions = conditions = Conditions.of(kinetics, rows, scales)
        self.rows = rows[~is_input(rows, kinetics.model)].reset_index(drop=True)
        slots = [Slot(*key) for key in self.rows[["kind", "name", "relative"]].itertuples(index=False)]
        outputs = {slot: i for i, slot in enumerate(dict.fromkeys(slots))}
        self.experiments, self.noise = Experiments(kinetics, conditions, list(outputs)), Noise(self.rows)
        self._case = pd.Index(conditions.names).get_indexer(self.rows["condition"])
        self._output = np.array([outputs[slot] for slot in slots], dtype=int)
        # Replicates share a cell of the solver's outputs, so their gradients are added in turns.
        turn = self.rows.groupby([self._case, self._output]).cumcount().to_numpy()
        self._turns = [np.flatnonzero(turn == i) for i in np.unique(turn)]
        self.labels, self.tests = [*conditions.labels, *self.noise.labels], list(conditions.names)
        self._inputs = len(conditions.labels)
        self.state_size = len(conditions.names) * len(kinetics.model.balanced)
        self.uses, self.cost = self.experiments.uses, self.experiments.cost

    def predict(self, values: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the sd of each row, `[row, draw]`."""
        outputs = self.experiments.predict(values, own[: self._inputs])[0]
        predicted = outputs[self._case, self._output]
        return predicted, np.broadcast_to(self.noise.errors(own[self._inputs :]), predicted.shape)

    def score(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Weighed:
        cases = self.conditions.cases(own[: self._inputs])
        return self._weigh(self.experiments.solve(self.experiments.prepare(values), cases, wanted), own)[0]

    def follow(
        self, values: np.ndarray, own: np.ndarray, state: np.ndarray, wanted: np.ndarray
    ) -> tuple[Weighed, np.ndarray, np.ndarray]:
        cases, constants = self.conditions.cases(own[: self._inputs]), self.experiments.prepare(values)
        guess = state.reshape(len(cases), self.state_size // len(cases), len(wanted))
        found = self.experiments.solve(constants, cases, wanted, guess)
        weighed, by_rows, by_noise = self._weigh(found, own)
        weights = np.zeros(found.outputs.shape)
        for rows in self._turns:
            weights[self._case[rows], self._output[rows]] += by_rows[rows]
        by_values, by_cases = self.experiments.gradient(values, constants, cases, found.x, weights)
        return weighed, by_values, np.concatenate([self.conditions.by_normals(cases, by_cases), by_noise])

    def _weigh(self, found: Solution, own: np.ndarray) -> tuple[Weighed, np.ndarray, np.ndarray]:
        predicted = found.outputs[self._case, self._output]
        log_likelihood, by_rows, by_noise = self.noise.weigh(predicted, own[self._inputs :])
        log_likelihood[(found.outcomes != Outcome.SOLVED).any(axis=0)] = -np.inf
        state = found.x.reshape(self.state_size, own.shape[1])
        return Weighed(log_likelihood, state, found.outcomes, predicted), by_rows, by_noise
