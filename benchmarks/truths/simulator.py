"""A published SBML model on libroadrunner, with a level for every enzyme."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import libsbml
import numpy as np
import roadrunner

TOLERANCE = 1e-11
SETTLED = 1e-6  # the largest relative change between `horizon` and twice that time


@dataclass(frozen=True)
class Variable:
    """One of our quantities is `scale` times the SBML's `symbol`."""

    symbol: str
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Simulator:
    """`horizon` is a time by which the model has settled. The `held` species stay as they are set."""

    sbml: str
    horizon: float
    held: frozenset[str] = frozenset()
    _clamped: dict[frozenset[str], "Simulator"] = field(default_factory=dict, repr=False)

    @cached_property
    def runner(self) -> roadrunner.RoadRunner:
        def hold(model: libsbml.Model) -> None:
            for name in self.held:
                model.getSpecies(name).setBoundaryCondition(True)

        roadrunner.Logger.setLevel(roadrunner.Logger.LOG_FATAL)  # a failed run is a result here
        runner = roadrunner.RoadRunner(edited(self.sbml, hold))
        runner.integrator.relative_tolerance = TOLERANCE
        runner.integrator.absolute_tolerance = TOLERANCE * 1e-3
        runner.integrator.maximum_num_steps = 100_000
        return runner

    def holding(self, species: frozenset[str]) -> "Simulator":
        if species not in self._clamped:
            self._clamped[species] = Simulator(self.sbml, self.horizon, species) if species else self
        return self._clamped[species]

    @cached_property
    def reference(self) -> dict[str, float]:
        """The species at the steady state that the published initial values lead to."""
        self.runner.resetAll()
        self.advance(2 * self.horizon)
        return {f"[{name}]": self.runner[f"[{name}]"] for name in self._unruled}

    @cached_property
    def _unruled(self) -> list[str]:
        document = libsbml.readSBMLFromString(self.sbml)
        model = document.getModel()
        return [item.getId() for item in model.getListOfSpecies() if not model.getRule(item.getId())]

    def at_reference(self, variables: Mapping[str, Variable]) -> dict[str, float]:
        self.start(self.reference)
        return dict(zip(variables, self.read(variables.values()).tolist(), strict=True))

    def start(self, values: Mapping[str, float]) -> None:
        self.runner.resetAll()
        self.change(values)

    def change(self, values: Mapping[str, float]) -> None:
        for symbol, value in values.items():
            self.runner[symbol] = value

    def advance(self, duration: float) -> None:
        self.runner.simulate(0, duration, 2, ["time"])

    def read(self, variables: Iterable[Variable]) -> np.ndarray:
        return np.array([self.runner[variable.symbol] * variable.scale for variable in variables])

    def settle(self) -> bool:
        """Runs on, and says whether the state reached is steady and stable."""
        try:
            self.advance(self.horizon)
            before = self.runner.model.getFloatingSpeciesConcentrations()
            self.advance(self.horizon)
        except RuntimeError:
            return False
        if not np.allclose(
            self.runner.model.getFloatingSpeciesConcentrations(), before, rtol=SETTLED, atol=1e-12
        ):
            return False
        # An implicit integrator with long steps also comes to rest on an unstable state.
        growth = np.linalg.eigvals(self._jacobian()).real
        return bool(growth.max() < 1 / self.horizon)

    def _jacobian(self) -> np.ndarray:
        """By central differences: libroadrunner's own fails where rules assign species. Volumes are all 1."""
        names, columns = (
            [name for name in self.runner.model.getFloatingSpeciesIds() if name in self._unruled],
            [],
        )
        for name in names:
            amount, rates = self.runner[name], []
            nudge = 1e-5 * amount + 1e-15
            for moved in (amount + nudge, amount - nudge):
                self.runner[name] = moved
                rates.append(np.array([self.runner[f"{other}'"] for other in names]))
            self.runner[name] = amount
            columns.append((rates[0] - rates[1]) / (2 * nudge))
        return np.transpose(columns)

    def disequilibrium(self, reaction: str, product: str, coefficient: float) -> float | None:
        """ln(mass-action ratio / Keq) at the reference, from the amount of a product that stops the law.

        None where no amount does, so the law is irreversible.
        """
        from scipy.optimize import brentq

        reference = self.reference

        def rate(log_fold: float) -> float:
            self.start({**reference, product: reference[product] * np.exp(log_fold)})
            return self.runner[reaction]

        return -coefficient * brentq(rate, -40, 40) if rate(40) < 0 else None


def edited(sbml: str, *edits: Callable[[libsbml.Model], None]) -> str:
    document = libsbml.readSBMLFromString(sbml)
    for edit in edits:
        edit(document.getModel())
    return libsbml.writeSBMLToString(document)


def add_levels(model: libsbml.Model) -> None:
    """Multiplies each rate by a parameter `e_<reaction>`."""
    for reaction in model.getListOfReactions():
        level, law = model.createParameter(), reaction.getKineticLaw()
        level.setId(f"e_{reaction.getId()}")
        level.setValue(1.0)
        # As a tree: in a formula's text, a species named Pi would be read back as π.
        product = libsbml.parseL3Formula(f"{level.getId()} * rate")
        product.replaceArgument("rate", law.getMath())
        law.setMath(product)


def freeze(names: Sequence[str], values: Sequence[float]) -> Callable[[libsbml.Model], None]:
    """An edit that replaces the rules of parameters by values."""

    def edit(model: libsbml.Model) -> None:
        for name, value in zip(names, values, strict=True):
            model.removeRule(name)
            model.getParameter(name).setValue(value)

    return edit
