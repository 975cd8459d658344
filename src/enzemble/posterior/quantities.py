"""Everything that a kinetic ensemble reports, as the quantities on which its convergence is judged."""

from collections.abc import Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.macroscopic import Macroscopic, constants_of
from enzemble.lanes.program import Program
from enzemble.model.model import Model
from enzemble.posterior.likelihood import Likelihood
from enzemble.posterior.memory import affordable_draws
from enzemble.posterior.posterior import Posterior
from enzemble.runs.results import Progress
from enzemble.sampling.chains import Sampled, converge
from enzemble.sampling.convergence import Block
from enzemble.sampling.population import ISLANDS, Population
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers
from enzemble.simulate.reference_state import ReferenceState

ROUNDING = 1e-9  # coefficients are of order 1, so one that varies by less is fixed by the network's structure
ZERO = 1e-12  # and one that is smaller is a zero of that structure
FEWEST_FOR_CONTROL = 1000  # of `affordable_draws`; a larger network's maps would be unreadable too
BATCH = 1_000_000  # coefficients
_constants: WeakKeyDictionary[Kinetics, tuple[list[Macroscopic], Program]] = WeakKeyDictionary()


def converged(
    posterior: Posterior,
    population: Population,
    draws: int,
    seed: int,
    workers: Workers,
    progress: Progress,
    keep_unfinished: bool = False,
) -> Sampled:
    """The draws of any tempered `population`, and their diagnostics. Every fit is judged by this."""

    def spent(share: float) -> None:
        progress("Sampling until converged", share)

    quantities = Reported(posterior, seed, workers)
    return converge(posterior, population, quantities, draws, seed, workers, spent, keep_unfinished)


def constants_program(kinetics: Kinetics) -> tuple[list[Macroscopic], Program]:
    """Built once for the judging and the table, since that takes longer than to run it."""
    if kinetics not in _constants:
        found = constants_of(kinetics)
        _constants[kinetics] = (
            found,
            Program([constant.value for constant in found], kinetics.parameters.nodes),
        )
    return _constants[kinetics]


def stores_control(model: Model) -> bool:
    return model.steady and not model.runs_its_course and affordable_draws(model) >= FEWEST_FOR_CONTROL


def coefficient_draws(reference: ReferenceState, values: np.ndarray, workers: Workers) -> np.ndarray:
    """`[coefficient, draw]`: for each flux and then each concentration, by each enzyme and held metabolite."""
    model, size = reference.kinetics.model, values.shape[1]
    draws = np.empty((size, len(model.reactions) + len(model.balanced), len(model.enzymes) + len(model.held)))
    step = max(1, min(256, BATCH // max(draws[0].size, 1)))

    def fill(_: None, first: int) -> None:
        parts = reference.sensitivities(np.ascontiguousarray(values[:, first : first + step]))
        found = np.concatenate(parts, axis=1, out=draws[first : first + step])
        found[np.abs(found) < ZERO] = 0.0

    reference.influences  # noqa: B018 (builds the program once, before the threads need it)
    workers.local.map(fill, None, range(0, size, step))
    return draws.reshape(size, -1).T


def parameters_of(posterior: Posterior, position: np.ndarray, seed: int) -> np.ndarray:
    """The values that are judged, and so the ones to store."""
    return posterior.parameters(position, generator(seed, 3))


def reading_names(rows: pd.DataFrame) -> list[str]:
    """A distinct name for each row, such as `flux of v1 in knockout`. Replicates are numbered."""
    when = [f" at time {time:g}" * (not np.isnan(time)) for time in rows["time"]]
    names = rows["kind"] + " of " + rows["name"] + " in " + rows["condition"] + when
    return [
        name + f" ({i + 1})" * bool(i) for name, i in zip(names, names.groupby(names).cumcount(), strict=True)
    ]


class Reported:
    """The `Quantities` of `posterior`, for a run with this `seed`."""

    def __init__(self, posterior: Posterior, seed: int, workers: Workers) -> None:
        self.posterior, self.kinetics, self.seed, self.workers = posterior, posterior.kinetics, seed, workers

    def __call__(self, position: np.ndarray) -> Iterator[Block]:
        values = parameters_of(self.posterior, position, self.seed)
        yield Block([f"the coordinate of {label}" for label in self.posterior.labels], values)
        for term in self.posterior.terms:
            if isinstance(term, Likelihood):
                names = [f"the fitted {name}" for name in reading_names(term.problem.measured)]
                yield Block(names, term.predict(*self.posterior.split(values, term))[0])
        values = values[: len(self.kinetics.parameters.labels)]
        yield Block(self._physical[0], self._physical[1](values))
        constants, program = constants_program(self.kinetics)
        names = [
            f"the {c.constant} of {c.reaction}" + f" for {c.metabolite}" * bool(c.metabolite)
            for c in constants
        ]
        yield Block(names, program(values))
        yield self._elasticities(values)
        if stores_control(self.kinetics.model):
            yield self._control(values)

    @cached_property
    def _physical(self) -> tuple[list[str], Program]:
        kinetics = self.kinetics
        found = {f"the parameter {name}": value for name, value in kinetics.parameters.quantities.items()}
        for kind, part in kinetics.reference.quantities.items():
            found |= {f"the reference {kind} of {name}": value for name, value in part.items()}
        return list(found), Program(list(found.values()), kinetics.parameters.nodes)

    def _elasticities(self, values: np.ndarray) -> Block:
        model, reference = self.kinetics.model, self.posterior.reference
        names = [
            f"the elasticity of {model.reactions[j].id} to {model.metabolites[k].id}"
            for j, k in zip(*reference.influences, strict=True)
        ]
        return Block(names, _exact_where_fixed(reference.elasticities(values)))

    def _control(self, values: np.ndarray) -> Block:
        model = self.kinetics.model
        values = values[:, : affordable_draws(model) // ISLANDS * ISLANDS]
        effects = [f"flux of {name}" for name in model.reaction_index]
        effects += [f"concentration of {name}" for name in model.balanced]
        causes = [*model.enzymes, *model.held]
        found = coefficient_draws(self.posterior.reference, values, self.workers)
        names = [f"the control of the {effect} by {cause}" for effect in effects for cause in causes]
        return Block(names, _exact_where_fixed(found))


def _exact_where_fixed(coefficients: np.ndarray) -> np.ndarray:
    coefficients[np.ptp(coefficients, axis=1) < ROUNDING] = 0.0
    return coefficients
