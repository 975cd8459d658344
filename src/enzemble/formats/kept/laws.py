"""From the description of an SBML model to a `Model` whose every reaction has a `rate`.

A rate is the source's law per volume of the first compartment. Whatever a rate rule or an event changes is a
balanced metabolite, and a rate rule, or a coefficient that is a formula, is a reaction of its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import isclose, isfinite
from pathlib import Path

from enzemble.errors import InputError, InputProblem, refuse
from enzemble.formats.foreign.sbml import description as sbml
from enzemble.formats.foreign.sbml.description import Description, Math, formula_of
from enzemble.formats.foreign.sbml.document import open_sbml
from enzemble.formats.foreign.sbml.reader import describe
from enzemble.formats.foreign.scales import Scales
from enzemble.formats.foreign.source import compound_of
from enzemble.formats.kept.signs import with_signs
from enzemble.formats.kept.symbols import Symbols, is_missing, over, text_of, times
from enzemble.model.declarations import Compartment, Event, Observable, Parameter
from enzemble.model.formula import name_text
from enzemble.model.model import Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.units import MOLAR, SECONDS, Units
from enzemble.model.validation import structural_problems

INSTANT = 1e-12  # of a time, between it and an event that comes just after it


def read_laws(path: Path) -> Model:
    """The model in an SBML file. The parameters and sizes that follow rules are its observables."""
    document = open_sbml(path)  # owns the model, so it must outlive it
    laws = KeptLaws(describe(document.getModel(), str(path)))
    description, symbols = laws.description, laws.symbols
    formulas = {
        key: symbols.at_start(item.initial)
        for key, item in description.compartments.items()
        if isinstance(item.initial, str) and key not in symbols.driven
    }
    formulas |= {key: symbols.now(text) for key, text in description.assignment_rules.items()}
    return laws.model(
        [
            Observable(symbols.name(key), text)
            for key, text in formulas.items()
            if key not in description.species and isfinite(symbols.values[key])
        ]
    )


class KeptLaws:
    """`priors` are parameters that may differ from the source's, or that it lacks."""

    def __init__(self, description: Description, priors: Mapping[str, Parameter] | None = None) -> None:
        refuse([*(item.problem for item in description.unsupported), *_problems(description)])
        self.description, self.priors = description, priors or {}
        self.symbols = Symbols(description, self.priors)
        laws = description.reactions.values()
        self._formulas: dict[str, str] = {}
        self._reactions = [*(r for item in laws for r in self._reaction(item)), *self._rate_rules()]

    def model(self, observables: list[Observable], settings: Sequence[Mapping[str, float]] = ()) -> Model:
        """The whole, with `observables` in its own terms, or else `InputError`.

        `settings` are the values that some conditions will give to parameters.
        """
        description, symbols = self.description, self.symbols
        metabolites = [*(m for item in description.species.values() for m in self._species(item))]
        parameters, formulas = dict(self.priors), dict(self._formulas)
        for key, initial in description.initial.items():
            if key in description.species or key in description.reactions:
                continue
            name, rule = symbols.name(key), description.assignment_rules.get(key)
            if key in symbols.driven:
                metabolites.append(self._started(Metabolite(name), initial))
            elif rule or isinstance(initial, str) or abs(initial) == float("inf"):
                formulas[name] = symbols.now(rule) if rule else symbols.at_start(initial)
            elif key not in symbols.volumes and key not in parameters and not is_missing(initial):
                parameters[name] = Parameter(name, Quantity.exactly(initial))
        events, (units, notices) = tuple(self._events()), self._units()
        changed = {name for r in self._reactions for name, _ in r.substrates + r.products}
        changed |= {name for event in events for name, _ in event.set}
        named = {item.id for item in observables}
        model = Model(
            description.name or Path(description.path).stem,
            tuple(replace(item, balanced=item.balanced and item.id in changed) for item in metabolites),
            tuple(self._reactions),
            units=units,
            source=description.path,
            notices=notices,
            compartments=tuple(Compartment(symbols.name(k), size) for k, size in symbols.volumes.items()),
            parameters=tuple(parameters.values()),
            formulas=tuple(pair for pair in (symbols.starts | formulas).items() if pair[0] not in named),
            observables=tuple(observables),
            events=events,
        )
        unsure = tuple(replace(item, signed=True) for item in model.metabolites)
        refuse(structural_problems(replace(model, metabolites=unsure)))
        return with_signs(model, settings)

    def _species(self, item: sbml.Species) -> Iterator[Metabolite]:
        symbols, key, size = self.symbols, item.id, self.symbols.size(item)
        home = symbols.name(item.compartment) if item.compartment in symbols.volumes else None
        own = Metabolite(
            symbols.name(key),
            balanced=item.balanced or key in symbols.driven,
            compound=compound_of(item.identities),
            compartment=None if item.compartment == symbols.first else home,
        )
        if rule := self.description.assignment_rules.get(key):
            yield replace(own, balanced=False, rule=symbols.now(self._as_variable(key, rule)))
            return
        initial = item.initial if is_missing(item.initial) else self._as_variable(key, text_of(item.initial))
        if amount := symbols.amounts.get(key):
            yield replace(own, balanced=False, rule=f"{name_text(amount)} / {symbols.now(size)}")
            own = Metabolite(amount, balanced=own.balanced)
        yield self._started(own, initial)

    def _as_variable(self, key: str, math: str) -> str:
        """SBML's `math` for the value of an id, as math for the metabolite that holds it."""
        if not (species := self.description.species.get(key)):
            return math
        size, has_amount = self.symbols.size(species), key in self.symbols.amounts
        if species.is_amount == has_amount:
            return math
        return times(math, size) if has_amount else over(math, size)

    def _started(self, metabolite: Metabolite, initial: Math) -> Metabolite:
        if is_missing(initial):
            return metabolite
        formula = formula_of(text := self.symbols.at_start(initial))
        volumes = {self.symbols.name(key): size for key, size in self.symbols.volumes.items()}
        if volumes.keys() >= set(formula.names):
            return replace(metabolite, concentration=Quantity.exactly(formula.evaluate(volumes)))
        return replace(metabolite, start=text)

    def _reaction(self, item: sbml.Reaction) -> Iterator[Reaction]:
        symbols, name, others = self.symbols, self.symbols.name(item.id), []
        sides: tuple[list[tuple[str, float]], ...] = [], []
        for is_made, terms in enumerate((item.reactants, item.products)):
            for key, count in terms:
                species = self.description.species[key]
                factor = species.conversion_factor if species.balanced else 1.0
                if not species.balanced and (key in symbols.driven or key in symbols.amounts):
                    continue
                if not (isinstance(count, str) or isinstance(factor, str)):
                    sides[is_made != (count < 0)].extend([(symbols.variable(key), abs(count))] * bool(count))
                elif species.balanced:
                    weight = symbols.now(times(text_of(count), text_of(factor)))
                    others.append(self._flow(f"{name}_{key}", key, times(weight, name_text(name)), is_made))
        rate = symbols.per_volume(item.law or "")
        if any(sides):
            yield Reaction(name, tuple(sides[0]), tuple(sides[1]), name, rate=rate)
        else:
            self._formulas[name] = rate
        yield from others

    def _rate_rules(self) -> Iterator[Reaction]:
        symbols = self.symbols
        for key, math in self.description.rate_rules.items():
            species = self.description.species.get(key)
            if species and species.compartment in symbols.volumes and not species.is_amount:
                math = times(name_text(species.compartment), math)
            rate = symbols.per_volume(math) if species else symbols.now(math)
            yield self._flow(f"{key}_change", key, rate, True)

    def _flow(self, name: str, key: str, rate: str, is_made: int) -> Reaction:
        name, side = self.symbols.fresh(name), ((self.symbols.variable(key), 1.0),)
        return Reaction(name, () if is_made else side, side if is_made else (), name, rate=rate)

    def _events(self) -> Iterator[Event]:
        symbols = self.symbols
        for item in self.description.events:
            time = f"max({INSTANT}, ({item.time}) * {1 + INSTANT})" if item.is_later else item.time
            time = time if item.condition == "1" else f"piecewise({time}, {item.condition}, -1)"
            formula = formula_of(time := symbols.at_start(time))
            time = time if formula.names else text_of(formula.evaluate({}))
            targets = {
                symbols.variable(key): symbols.now(self._as_variable(key, math))
                for key, math in item.assignments.items()
            }
            if targets:
                yield Event(item.id, time, tuple(targets.items()))

    def _units(self) -> tuple[Units, tuple[str, ...]]:
        """SBML converts nothing, and so the units are only labels."""
        scales = Scales(self.description, self.symbols.values)
        units, seconds = Units(scales.units.concentration, scales.units.time), self.description.time_unit.size
        homes = self.description.compartments
        molar = [
            (item.unit.size or 0.0) / (homes[item.compartment].unit.size or float("inf"))
            for item in self.description.species.values()
        ]
        labels = [units.concentration] * any(not isclose(own, MOLAR[units.concentration]) for own in molar)
        labels += [units.time] * (not isclose(seconds or 0.0, SECONDS[units.time]))
        notice = f"numbers are in the file's own units, though they are labelled {' and '.join(labels)}"
        return units, (f"{self.description.path}: {notice}.",) * bool(labels)


def _problems(description: Description) -> Iterator[InputProblem]:
    path, species = description.path, description.species
    if not (
        description.reactions or description.rate_rules or description.assignment_rules or description.events
    ):
        raise InputError.at(path, "the model has no reactions or rules", "Add one in the source")
    for key, item in description.reactions.items():
        if item.law is None:
            remedy = "Add one, or run `convert` without --keep-laws to have laws made for the network"
            yield InputProblem(f"{path}: reaction {key}", "it has no rate law", remedy)
        if any(is_missing(count) for _, count in item.reactants + item.products):
            yield InputProblem(
                f"{path}: reaction {key}", "a stoichiometry has no value", "Give it in the source"
            )
    for event in description.events:
        for key in {*event.assignments, *description.rate_rules} & species.keys():
            if species[key].compartment in event.assignments and not species[key].is_amount:
                fault = f"events that resize the compartment of {key} while its concentration is set are not supported"
                yield InputProblem(f"{path}: event {event.id}", fault, "Make the species an amount")
