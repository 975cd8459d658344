"""Measured kinetic constants, as a factor of the prior. It only reweighs draws, so all stay feasible."""

from collections.abc import Iterator
from math import inf, isfinite, log, log1p, sqrt

import numpy as np

from enzemble.errors import InputError, InputProblem, listing, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.macroscopic import RELATIVE, Macroscopic, constants_of
from enzemble.lanes import graph
from enzemble.lanes.derivatives import pull_back
from enzemble.lanes.graph import Value, maximum, total
from enzemble.lanes.program import Program
from enzemble.model.model import Constant, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.posterior.posterior import Evaluation

UNSTATED_ERROR = 0.27  # in log10, for a constant that is given as one number: how far laboratories disagree
# The sampler needs a slope, so a range's ends are normal tails: of this share of its log width, or if it
# is open of this width. They start so far inside that about 0.1% of the draws lie outside.
EDGE_SHARE, OPEN_EDGE, EDGES_INSIDE = 0.025, 0.05, 2.5
# A measurement that the draws miss by so many errors earns a notice, or if they are the prior's a refusal.
STRAIN, CONFLICT = 3.0, 5.0


class MeasuredConstants:
    """A `Term`. A mean with an sd is a log-normal error, and a range is flat in the logarithm."""

    state_size = 0

    def __init__(self, kinetics: Kinetics) -> None:
        self.model = model = kinetics.model
        self.labels: list[str] = []
        self.tests: list[str] = []
        self.given = [(reaction, constant) for reaction in model.reactions for constant in reaction.constants]
        known = {found[:3]: found for found in constants_of(kinetics, {r.id for r, _ in self.given})}
        matches = [known.get((r.id, constant.kind, constant.metabolite or "")) for r, constant in self.given]
        refuse(_problems(model, self.given, matches))
        self.constants = [match for match in matches if match]
        squares = [
            _squared_miss(graph.log(found.value), constant.value)
            for found, (_, constant) in zip(self.constants, self.given, strict=True)
        ]
        nodes, score = kinetics.parameters.nodes, -0.5 * total(squares)
        self._density = Program([score, *squares, *(found.value for found in self.constants)], nodes)
        self._gradient = Program([score, *pull_back([(score, 1.0)], nodes)], nodes)
        self.uses, self.cost = self._density.uses, float(len(self._gradient.tape))

    def evaluate(self, values: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> Evaluation:
        return self._evaluation(self._density(values)[0])

    def evaluate_with_gradient(
        self, values: np.ndarray, own: np.ndarray, near: np.ndarray, wanted: np.ndarray
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        results = self._gradient(values)
        return self._evaluation(results[0]), results[1:], own

    def predict(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each constant, and the errors by which it misses its measurement, `[constant, draw]`."""
        squares, constants = np.split(self._density(values)[1:], 2)
        return constants, np.sqrt(squares)

    def misses(self, values: np.ndarray, beyond: float) -> Iterator[tuple[str, str]]:
        """The place of each constant that most draws miss by more errors than `beyond`, and that in words."""
        medians, misses = (np.median(part, axis=1) for part in self.predict(values))
        for i in np.argsort(-misses)[: np.count_nonzero(misses > beyond)]:
            (reaction, constant), unit = self.given[i], self.constants[i].unit
            given = constant.value
            stated = (
                f"{given.centre:.3g}"
                if given.sd or given.is_exact
                else f"{given.low:.3g} to {given.high:.3g}"
            )
            fitted = f"{medians[i]:.3g} {unit}".strip()
            words = f"{constant.key} of {reaction.id} is given as {stated}, but the draws have about {fitted}"
            yield _place(self.model, reaction, constant), words

    def refuse_conflicts(self, values: np.ndarray) -> None:
        remedy = (
            "Check its unit and error. Vmax must exceed the reference flux, and the Gibbs energy ties Keq "
            "to the concentrations, and through Haldane's relation to the other constants"
        )
        if problems := [InputProblem(place, words, remedy) for place, words in self.misses(values, CONFLICT)]:
            raise InputError(*problems)

    def notices(self, values: np.ndarray) -> list[str]:
        exact = [f"{constant.key} of {r.id}" for r, constant in self.given if constant.value.is_exact]
        assumed = [
            f"No error is given for {listing(exact)}, so a factor of {10**UNSTATED_ERROR:.1f} is assumed as the sd."
        ] * bool(exact)
        return assumed + [f"{place}: {words}." for place, words in self.misses(values, STRAIN)]

    @staticmethod
    def _evaluation(score: np.ndarray) -> Evaluation:
        nothing = np.empty((0, len(score)))
        return Evaluation(score, nothing, nothing.astype(np.int8), nothing)


def measured_constants(kinetics: Kinetics) -> list[MeasuredConstants]:
    """The term, if the model has any."""
    return [MeasuredConstants(kinetics)] if any(r.constants for r in kinetics.model.reactions) else []


def _squared_miss(logarithm: Value, given: Quantity) -> Value:
    if given.is_exact:
        miss = (logarithm - log(given.centre)) / (UNSTATED_ERROR * log(10))
        return miss * miss
    misses = []
    if given.sd:
        misses.append((logarithm - log(given.centre)) / sqrt(log1p((given.sd / given.centre) ** 2)))
    low, high = log(given.low) if given.low > 0 else -inf, log(given.high)
    edge = EDGE_SHARE * (high - low) if isfinite(high - low) else OPEN_EDGE
    for end, sign in ((low, -1), (high, 1)):
        if isfinite(end):
            misses.append(maximum((logarithm - end) * (sign / edge) + EDGES_INSIDE, 0.0))
    return total(miss * miss for miss in misses)


def _place(model: Model, reaction: Reaction, constant: Constant) -> str:
    return model.place(f"reactions.{reaction.id}.constants.{constant.key}")


def _problems(
    model: Model, given: list[tuple[Reaction, Constant]], matches: list[Macroscopic | None]
) -> Iterator[InputProblem]:
    for (reaction, constant), match in zip(given, matches, strict=True):
        place = _place(model, reaction, constant)
        if constant.kind == "keq" and not match:
            fault = f"a reactant of {reaction.id} has no reference concentration to relate Keq to"
            yield InputProblem(place, fault, "Give each a concentration, if only a wide range")
        elif constant.kind == "kcat" and reaction.enzyme_concentration is None:
            fault = f"the kcat of {reaction.id} says nothing without the amount of enzyme"
            yield InputProblem(place, fault, "Give its enzyme_concentration too, or vmax instead")
        elif not match:
            fault = f"the rate law of {reaction.id} has no {constant.key}"
            yield InputProblem(
                place, fault, "Remove it, or give the reaction a flux and a step for this ligand"
            )
        elif match.unit == RELATIVE:
            fault = (
                f"{constant.metabolite} has no reference concentration to compare its {constant.kind} with"
            )
            yield InputProblem(place, fault, "Give its concentration, if only a wide range")
