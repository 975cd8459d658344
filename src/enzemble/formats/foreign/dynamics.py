"""The steady state that a kinetic SBML model reaches from its initial values, and what regulates it there."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from math import isfinite, nan

import libsbml
import numpy as np

from enzemble.errors import InputError, listing
from enzemble.formats.foreign.mathml import Compiler, Formula

MAX_VARIABLES = 1_000
MAX_WORK = 40_000_000  # terms evaluated, some ten seconds' worth
MAX_STEPS = 20_000
SETTLED = 1e-10  # net over gross rate of change of each variable
NUDGE = 1e-4
REMEDY = "Give the reference fluxes in a file with --fluxes, or use --fluxes none"


class Dynamics:
    """`values` holds every SBML symbol: species, parameters, compartments and the rates of reactions."""

    def __init__(self, model: libsbml.Model, terms: dict[str, dict[str, float]], path: str) -> None:
        self.model, self.path, self.compiler, self.evaluations = model, path, Compiler(model), 0
        with self._failing():
            self._read(terms)

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except KeyError as error:
            raise self._failure(f"{error.args[0]} is used but has no value") from None
        except CycleError as error:
            raise self._failure(f"the rules for {listing(error.args[1])} are circular") from None
        except (ArithmeticError, ValueError, TypeError, IndexError) as error:
            raise self._failure(str(error)) from None

    def _failure(self, cause: str) -> InputError:
        return InputError.at(self.path, f"its steady state cannot be found: {cause}", REMEDY)

    def _read(self, terms: dict[str, dict[str, float]]) -> None:
        model, compile = self.model, self.compiler.compile
        if any(rule.isAlgebraic() for rule in model.getListOfRules()):
            raise self._failure("it has algebraic rules")
        rules = [(rule, compile(rule.getMath(), {})) for rule in model.getListOfRules()]
        self.formulas = {rule.getVariable(): formula for rule, formula in rules if rule.isAssignment()}
        self.rate_rules = {rule.getVariable(): formula[0] for rule, formula in rules if rule.isRate()}
        for reaction in model.getListOfReactions():
            law = reaction.getKineticLaw()
            local = {
                (item := law.getParameter(i)).getId(): item.getValue() for i in range(law.getNumParameters())
            }
            self.formulas[reaction.getId()] = compile(law.getMath(), local)
        self.order = _in_order(self.formulas)
        self.values = self._initial_values()

        read = set().union(*(symbols for _, (_, symbols) in rules), *(s for _, s in self.formulas.values()))
        free = [
            item.getId()
            for item in model.getListOfSpecies()
            if not (item.getBoundaryCondition() or item.getConstant() or model.getRule(item.getId()))
        ]
        # An end product that no law reads would pile up for ever without changing anything.
        made = {name for name in free if all(own.get(name, 0) >= 0 for own in terms.values())}
        self.balanced = [name for name in free if name in read or name not in made]
        self.variables, self.reactions = [*self.balanced, *self.rate_rules], list(terms)
        if len(self.variables) > MAX_VARIABLES:
            raise self._failure(f"it has more than {MAX_VARIABLES:,} variables")
        rows = [[own.get(name, 0) / self.volume(name) for own in terms.values()] for name in self.balanced]
        self.matrix = np.array(rows).reshape(len(self.balanced), len(terms))

    def _initial_values(self) -> dict[str, float]:
        model = self.model
        values = {item.getId(): item.getValue() for item in model.getListOfParameters()}
        values |= {c.getId(): c.getSize() if c.isSetSize() else 1.0 for c in model.getListOfCompartments()}
        starts: dict[str, tuple[Formula, set[str]]] = {}
        for item in model.getListOfSpecies():
            is_amount, home = item.isSetInitialAmount(), item.getCompartment()
            given = item.getInitialAmount() if is_amount else item.getInitialConcentration()
            power = item.getHasOnlySubstanceUnits() - is_amount
            starts[item.getId()] = _scaled(given, home, power), {home}
        for item in model.getListOfInitialAssignments():
            starts[item.getSymbol()] = self.compiler.compile(item.getMath(), {})
        for name, formula in _in_order(starts | self.formulas):
            values[name] = formula(values)
        return values

    def volume(self, species: str) -> float:
        """What a species' symbol is multiplied by to give its amount."""
        item = self.model.getSpecies(species)
        return 1.0 if item.getHasOnlySubstanceUnits() else self.values[item.getCompartment()]

    def _change(self, _: float, state: np.ndarray) -> np.ndarray:
        self.evaluations += 1
        values, count = self.values, len(self.balanced)
        # The integrator may overshoot zero, where a power of a concentration is undefined.
        values.update(zip(self.variables, np.r_[state[:count].clip(0), state[count:]].tolist(), strict=True))
        for name, formula in self.order:
            values[name] = formula(values)
        change = np.r_[self.matrix @ self.rates(), [formula(values) for formula in self.rate_rules.values()]]
        if not np.isfinite(change).all():
            raise self._failure("a rate is infinite or undefined, so a value may be missing")
        return change

    def rates(self) -> np.ndarray:
        return np.array([self.values[name] for name in self.reactions], dtype=float)

    def settle(self) -> None:
        """Follow the model until each species is made as fast as it is used, and leave `values` there."""
        from scipy.integrate import LSODA

        state = np.array([self.values[name] for name in self.variables], dtype=float)
        if not np.isfinite(state).all():
            unknown = (name for name in self.variables if not isfinite(self.values[name]))
            raise self._failure(f"{listing(unknown)} has no initial value")
        with self._failing(), warnings.catch_warnings(action="ignore"):
            size = np.abs(state).max(initial=0) or 1.0
            solver = LSODA(self._change, 0, state, 1e15, first_step=1e-9, rtol=1e-8, atol=1e-14 * size)
            fastest, moving = 0.0, self.variables
            for _ in range(MAX_STEPS):
                change = np.abs(self._change(solver.t, solver.y))
                gross = np.r_[np.abs(self.matrix) @ np.abs(self.rates()), np.zeros(len(self.rate_rules))]
                fastest = max(fastest, gross.max(initial=0), change.max(initial=0))
                unsettled = change > SETTLED * gross + 1e-15 * fastest
                moving = [self.variables[i] for i in np.flatnonzero(unsettled)]
                if (
                    not moving
                    or solver.status != "running"
                    or self.evaluations * self.compiler.terms > MAX_WORK
                ):
                    break
                solver.step()
        if moving:
            raise self._failure(f"{listing(moving)} keep changing, as in an oscillation or a pile-up")
        if not np.abs(self.rates()).max() > 1e-9 * fastest:
            raise self._failure("it runs down to an equilibrium without flux")

    def elasticities(self, reaction: str) -> dict[str, float]:
        """d ln|rate| / d ln(species), for the species that the law reads itself or through parameters."""
        formula, pending = self.formulas[reaction][0], set(self.formulas[reaction][1])
        symbols: set[str] = set()
        while pending:
            symbols.add(name := pending.pop())
            if name in self.formulas and not self.model.getSpecies(name):
                pending |= self.formulas[name][1] - symbols
        between = [(n, f) for n, f in self.order if n in symbols and not self.model.getSpecies(n)]
        found = {}
        for name in sorted(filter(self.model.getSpecies, symbols)):
            values = self.values | {name: self.values[name] * (1 + NUDGE)}
            with self._failing():
                for symbol, rule in between:
                    values[symbol] = rule(values)
                found[name] = (formula(values) / rate - 1) / NUDGE if (rate := self.values[reaction]) else nan
        return found


def _scaled(value: float, compartment: str, power: int) -> Formula:
    return lambda values: value * values[compartment] ** power


def _in_order(formulas: dict[str, tuple[Formula, set[str]]]) -> list[tuple[str, Formula]]:
    order = TopologicalSorter({name: sorted(symbols) for name, (_, symbols) in formulas.items()})
    return [(name, formulas[name][0]) for name in order.static_order() if name in formulas]
