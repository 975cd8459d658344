"""The likelihood of a problem's readings, as a term of the posterior."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import vstack

from enzemble.errors import InputError, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.variant import PLAIN, Variant
from enzemble.lanes.products import Sparse
from enzemble.model.quantity import Quantity
from enzemble.posterior.error_sizes import Sizes
from enzemble.posterior.informed import measured_constants
from enzemble.posterior.noise import Noise
from enzemble.posterior.posterior import Evaluation, Posterior
from enzemble.posterior.problem import Problem
from enzemble.simulate.conditions import scale_problems
from enzemble.simulate.outcomes import Outcome
from enzemble.simulate.rosenbrock import PRECISE, QUICK, Method, quick_for
from enzemble.simulate.simulator import Simulator, Solution

HARMLESS = 0.05  # an error of the integrator in the log likelihood
SCALE_SPREAD = 1.0  # of the logarithm of a relative course's scale, about what its first readings suggest


class Likelihood:
    """A `Term`. A draw that fails in any experiment has likelihood zero.

    Its own normals are those of the inputs, then of the scales of relative courses, then of the errors.
    """

    def __init__(self, kinetics: Kinetics, problem: Problem, method: Method | None = None) -> None:
        self.problem, self.readings = problem, (readings := problem.readings)
        refuse(scale_problems(kinetics, zip(readings.slots, readings.place, strict=True)))
        # Enzymes that adapt can meet any estimate, so that a close fit says little of its sds.
        self.noise = Noise(problem.model, problem.measured, narrows=not kinetics.adaptation)
        modest = self.noise.sizes(np.full((len(self.noise.labels), 1), -0.7))  # an estimated error of 4%
        errors = self.noise.errors(modest) * self.noise.scales.unit
        self.method = method or quick_for(
            float(np.linalg.norm(self.noise.measured / errors)),
            kinetics.model.has_reference,
        )
        self.simulator = simulator = Simulator(kinetics, readings.experiments, readings.outputs, self.method)
        self._transposed = Sparse(vstack([readings.design, readings.error_design, readings.per_design]).T)
        self._design = Sparse(readings.design)
        self._scaled = [rows for rows, _ in readings.scaled.values()]
        self._centres = np.reshape([centre for _, centre in readings.scaled.values()], (-1, 1))
        self.labels = [*simulator.labels, *(f"scale {name}" for name in readings.scaled), *self.noise.labels]
        first, second = len(simulator.labels), len(self.labels) - len(self.noise.labels)
        self._inputs, self._scales, self._errors = slice(first), slice(first, second), slice(second, None)
        self.tests, self.state_size = simulator.names, simulator.state_size
        self.uses, self.cost = simulator.uses, simulator.cost

    def scales(self, own: np.ndarray) -> np.ndarray:
        """`[scaled, draw]`: the reading of each metabolite at its reference concentration."""
        return self._centres * np.exp(SCALE_SPREAD * own[self._scales])

    def error_sizes(self, own: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """The `name` and `kind` of everything that is learned of the errors, and its draws."""
        return self.noise.sizes.named(own[self._errors])

    def predict(self, values: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction and the sd of each reading, `[reading, draw]`."""
        outputs = self.simulator.solve(values, own[self._inputs]).outputs
        predicted = self.read(outputs, own)
        errors = self.noise.errors(self.noise.sizes(own[self._errors]), self._stated(outputs))
        return predicted, np.broadcast_to(errors * self.noise.scales.units(predicted), predicted.shape)

    def log_likelihoods(self, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`[reading, draw]`, given what `predict` gave."""
        return self.noise.pointwise(*self._for_noise(predicted, errors, own))

    def outliers(self, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The probability that each reading is an outlier, given what `predict` gave."""
        return self.noise.outliers(*self._for_noise(predicted, errors, own))

    def shared_errors(self, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray) -> np.ndarray:
        """What sharing adds, in quadrature, to each sd that was given."""
        return errors * np.sqrt(self.noise.inflation(self._for_noise(predicted, errors, own)[1]) ** 2 - 1)

    def replicates(
        self, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """`[reading, draw]`: what new measurements might be, given what `predict` gave."""
        return self.noise.replicates(*self._for_noise(predicted, errors, own), rng)

    def _for_noise(
        self, predicted: np.ndarray, errors: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, Sizes, np.ndarray]:
        return predicted, self.noise.sizes(own[self._errors]), errors / self.noise.scales.units(predicted)

    def evaluate(
        self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray, near: np.ndarray | None = None
    ) -> Evaluation:
        return self._evaluated(self.simulator.solve(values, own[self._inputs], wanted, near), own)[0]

    def evaluate_with_gradient(
        self, values: np.ndarray, own: np.ndarray, near: np.ndarray, wanted: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        solution = self.simulator.solve(values, own[self._inputs], wanted, near)
        found, by_readings, by_errors, by_stated = self._evaluated(solution, own)
        by_scales = self.scales(own)
        for scale, rows in zip(by_scales, self._scaled, strict=True):
            by_scale = SCALE_SPREAD * np.einsum("rn,rn->n", by_readings[rows], found.predicted[rows])
            by_readings[rows] *= scale
            scale[:] = by_scale
        others = [by_stated] * bool(len(by_stated))
        if len(shares := self.readings.shares):
            with np.errstate(all="ignore"):
                by_readings[shares] /= self.readings.per_design @ solution.outputs.reshape(-1, own.shape[1])
                others.append(-by_readings[shares] * found.predicted[shares])
        by_all = np.vstack([by_readings, *others]) if others else by_readings
        weights = (self._transposed @ by_all).reshape(solution.outputs.shape)
        by_values, by_inputs = self.simulator.gradient(values, own[self._inputs], solution, weights)
        return found, by_values, np.concatenate([by_inputs, by_scales, by_errors])

    def read(self, outputs: np.ndarray, own: np.ndarray) -> np.ndarray:
        """`[reading, draw]` from the outputs of a simulator."""
        predicted = self._design @ (flat := outputs.reshape(-1, own.shape[1]))
        if len(shares := self.readings.shares):
            wholes = self.readings.per_design @ flat
            predicted[shares] /= np.where(wholes == 0, np.nan, wholes)
        for scale, rows in zip(self.scales(own), self._scaled, strict=True):
            predicted[rows] *= scale
        return predicted

    def _stated(self, outputs: np.ndarray) -> np.ndarray:
        flat, design = outputs.reshape(-1, outputs.shape[2]), self.readings.error_design
        return design @ flat if design.shape[0] else flat[:0]

    def _evaluated(
        self, solution: Solution, own: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray, np.ndarray]:
        predicted = self.read(solution.outputs, own)
        with np.errstate(
            all="ignore"
        ):  # an error or a logged prediction that is not positive has likelihood zero
            log_likelihood, *gradients = self.noise.evaluate(
                predicted, own[self._errors], self._stated(solution.outputs)
            )
        log_likelihood[(solution.outcomes != Outcome.SOLVED).any(axis=0) | np.isnan(log_likelihood)] = -np.inf
        return (
            Evaluation(log_likelihood, solution.state, solution.outcomes, predicted),
            gradients[0],
            gradients[1],
            gradients[2],
        )


def posterior_of(
    problem: Problem, discrepancy: bool, variant: Variant = PLAIN, adaptation: bool = False
) -> tuple[Posterior, Likelihood]:
    if problem.measured.empty:
        remedy = "Add measured fluxes or concentrations, or use `sample` for the prior alone"
        raise InputError.at(problem.source, "every row is an input, so there is nothing to fit", remedy)
    kinetics = Kinetics(problem.model, discrepancy, variant, adaptation=adaptation)
    likelihood = Likelihood(kinetics, problem)
    if any(item.nominal is not None for item in problem.model.parameters):
        # Published values show whether the cheaper method would do.
        cheaper = QUICK._replace(
            **{key: getattr(likelihood.method, key) for key in ("tolerance", "floor", "limit")}
        )
        exact, rough = (nominal_log_likelihood(problem, method) for method in (PRECISE, cheaper))
        if exact is not None and rough is not None and abs(exact - rough) < HARMLESS:
            likelihood = Likelihood(kinetics, problem, cheaper)
    return Posterior(kinetics, [likelihood], measured_constants(kinetics)), likelihood


def nominal_log_likelihood(problem: Problem, method: Method = PRECISE) -> float | None:
    """At the parameters' nominal values, if those leave nothing uncertain."""
    if problem.model.has_reference or problem.measured.empty:
        return None
    parameters = tuple(
        item if item.nominal is None else replace(item, value=Quantity.exactly(item.nominal))
        for item in problem.model.parameters
    )
    kinetics = Kinetics(replace(problem.model, parameters=parameters))
    if kinetics.parameters.labels or (likelihood := Likelihood(kinetics, problem, method)).labels:
        return None
    return float(likelihood.evaluate(np.zeros((0, 1)), np.zeros((0, 1)), np.ones(1, bool)).log_likelihood[0])
