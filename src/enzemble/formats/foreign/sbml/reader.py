"""From libSBML's model, of any level, to a `Description`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from math import isnan, nan
from types import MappingProxyType
from typing import NamedTuple, TypeVar

import libsbml

from enzemble.errors import InputError, InputProblem, refuse, shown
from enzemble.formats.foreign.sbml.annotations import identities
from enzemble.formats.foreign.sbml.description import (
    Compartment,
    Description,
    Event,
    Feature,
    Math,
    Parameter,
    Reaction,
    Species,
    Unit,
    Unsupported,
    formula_of,
)
from enzemble.formats.foreign.sbml.events import Firing, Trigger, is_constant
from enzemble.formats.foreign.sbml.mathml import PRODUCT, Expression, Translator, number
from enzemble.formats.foreign.sbml.units import unit_of
from enzemble.model.formula import TIME, name_text

Item = TypeVar("Item", Compartment, Species, Parameter, Reaction)
_CORRECT = "Correct it in the source"
_REMEDIES: dict[Feature, str] = {
    "algebraic rule": "Solve it for one variable, as an assignment rule",
    "delay": "Replace it with a chain of first-order steps",
    "event": "Trigger it at a fixed time, as in time >= 10",
    "fast reaction": 'Give it a rate law with large constants, and fast="false"',
    "formula": _CORRECT,
}


def describe(model: libsbml.Model, path: str) -> Description:
    """All that `model` says of its dynamics. `path` is for messages.

    What cannot be described is listed in `unsupported`. Ids that clash or refer to nothing raise `InputError`.
    """
    return _Reader(model, path).description()


class _Planned(NamedTuple):
    """One of the times at which an event `fires`. It `acts` after any delay."""

    id: str
    item: libsbml.Event
    fires: Firing
    acts: Firing
    priority: str
    assignments: dict[str, str]


class _Reader:
    def __init__(self, model: libsbml.Model, path: str) -> None:
        self.model, self.path, self.translator = model, path, Translator(model)
        self.unsupported: list[Unsupported] = []
        self.parameters: list[Parameter] = []
        self.read: dict[str, str] = {}  # where each id is first used
        self.ids = [
            item.getId()
            for items in (
                model.getListOfCompartments(),
                model.getListOfSpecies(),
                model.getListOfParameters(),
                model.getListOfReactions(),
                self.named_stoichiometries(),
            )
            for item in items
        ]
        self.taken = set(self.ids)
        self.compartments = {item.getId(): item for item in model.getListOfCompartments()}
        self.assignment_rules: dict[str, str] = {}
        self.rate_rules: dict[str, str] = {}
        for rule in model.getListOfRules():
            self.add_rule(rule)
        self.starts = {
            item.getSymbol(): self.text(item.getMath(), f"the initial assignment to {item.getSymbol()}")
            for item in model.getListOfInitialAssignments()
            if item.isSetMath()
        }
        self.reset = {
            item.getVariable()
            for event in model.getListOfEvents()
            for item in event.getListOfEventAssignments()
        }
        self.set_by_math = {*self.starts, *self.assignment_rules, *self.rate_rules, *self.reset}

    def description(self) -> Description:
        model = self.model
        refuse(self.problems())
        for item in model.getListOfParameters():
            self.add_parameter(item.getId(), item.getName(), _value(item))
        for item in self.named_stoichiometries():
            self.add_parameter(item.getId(), item.getName(), item.getStoichiometry())
        species = _by_id(map(self.species, model.getListOfSpecies()))
        reactions = _by_id(map(self.reaction, model.getListOfReactions()))
        events = tuple(self.events([*species.values()], reactions))
        for key, name in self.translator.rates.items():
            self.taken.add(name)
            self.add_parameter(name, "", nan)
            self.assignment_rules[name] = self.rate_of(key, species, reactions.values())
        for name, where in self.read.items():
            if name not in self.taken:
                self.lacks("formula", where, f"{name} is used but has no value")
        return Description(
            self.path,
            model.getName() or model.getId(),
            unit_of(model, "time"),
            _by_id(map(self.compartment, self.compartments.values())),
            species,
            _by_id(self.parameters),
            reactions,
            MappingProxyType(self.assignment_rules),
            MappingProxyType(self.rate_rules),
            events,
            tuple(dict.fromkeys(self.unsupported)),
        )

    def named_stoichiometries(self) -> Iterator[libsbml.SpeciesReference]:
        for reaction in self.model.getListOfReactions() if self.model.getLevel() > 2 else ():
            for side in (reaction.getListOfReactants(), reaction.getListOfProducts()):
                yield from (item for item in side if item.isSetId())

    def problems(self) -> Iterator[InputProblem]:
        model, path = self.model, self.path
        species = {item.getId() for item in model.getListOfSpecies()}
        # Constraint-based files often give a metabolite's id to its exchange reaction; no math reads either.
        for name, count in Counter(self.ids).items():
            if (count > 1 and not (count == 2 and name in species and model.getReaction(name))) or not name:
                yield InputProblem(f"{path}: {shown(name)}", "the id is empty or used twice", "Rename it")
        for name in sorted(self.set_by_math - self.taken):
            yield InputProblem(f"{path}: {shown(name)}", "is assigned a value but is not declared", _CORRECT)
        for name, count in Counter(
            r.getVariable() for r in model.getListOfRules() if r.getVariable()
        ).items():
            if count > 1:
                yield InputProblem(f"{path}: {name}", "has several rules", "Keep one of them")
        for item in model.getListOfSpecies():
            if item.getCompartment() not in self.compartments:
                fault = f"{shown(item.getCompartment())} is not among the compartments"
                self.lacks("formula", f"species {item.getId()}", fault)
        for reaction in model.getListOfReactions():
            for side in (
                reaction.getListOfReactants(),
                reaction.getListOfProducts(),
                reaction.getListOfModifiers(),
            ):
                for name in (item.getSpecies() for item in side if item.getSpecies() not in species):
                    fault = f"{shown(name)} is not among the metabolites"
                    yield InputProblem(f"{path}: reaction {reaction.getId()}", fault, "Add it to the source")

    def lacks(self, feature: Feature, where: str, fault: str) -> None:
        problem = InputProblem(f"{self.path}: {where}", fault, _REMEDIES[feature])
        self.unsupported.append(Unsupported(feature, problem))

    def text(self, tree: libsbml.ASTNode, where: str, scope: Mapping[str, Expression] | None = None) -> str:
        delays = self.translator.delays
        try:
            text = self.translator.translate(tree, scope or {}).text
            names = formula_of(text).names
        except ValueError as error:
            self.lacks(
                "formula", where, error.problems[0].fault if isinstance(error, InputError) else str(error)
            )
            return "nan"
        for name in names:
            self.read.setdefault(name, where)
        if self.translator.delays > delays:
            self.lacks("delay", where, "delays are not supported")
        return text

    def add_rule(self, rule: libsbml.Rule) -> None:
        if not rule.isSetMath():
            return
        if rule.isAlgebraic():
            self.lacks("algebraic rule", f"line {rule.getLine()}", "algebraic rules are not supported")
            return
        rules = self.rate_rules if rule.isRate() else self.assignment_rules
        rules[rule.getVariable()] = self.text(rule.getMath(), f"the rule for {rule.getVariable()}")

    def add_parameter(self, key: str, name: str, value: float) -> None:
        self.parameters.append(Parameter(key, name, self.starts.get(key, value)))

    def fresh(self, key: str) -> str:
        while key in self.taken:
            key += "_"
        self.taken.add(key)
        return key

    def rate_of(self, key: str, species: Mapping[str, Species], reactions: Iterable[Reaction]) -> str:
        item = species.get(key)
        if self.assignment_rules.keys() & {key, item and not item.is_amount and item.compartment}:
            self.lacks("formula", f"rateOf({key})", "it depends on the rate of an assignment rule")
        if key not in self.taken:
            self.lacks("formula", f"rateOf({key})", f"{key} is used but has no value")
        if key in self.rate_rules or not item:
            return self.rate_rules.get(key, "0")
        flows = "".join(
            f" {sign} ({count}) * {name_text(reaction.id)}"
            for reaction in reactions
            for sign, side in (("-", reaction.reactants), ("+", reaction.products))
            for name, count in side
            if name == key and item.balanced
        )
        change = f"{item.conversion_factor} * (0{flows})"
        swelling = f"{name_text(key)} * ({self.rate_rules.get(item.compartment, 0)})"
        return change if item.is_amount else f"({change} - {swelling}) / {name_text(item.compartment)}"

    def compartment(self, item: libsbml.Compartment) -> Compartment:
        size = self.starts.get(item.getId(), item.getSize() if item.isSetSize() else 1.0)
        is_volume = not item.getSpatialDimensionsAsDouble() < 3  # unset, it is NaN
        unit = unit_of(self.model, "volume", item.getUnits()) if is_volume or item.getUnits() else Unit()
        return Compartment(item.getId(), item.getName(), size, unit, item.getSpatialDimensionsAsDouble() == 0)

    def species(self, item: libsbml.Species) -> Species:
        key, home = item.getId(), self.compartments.get(item.getCompartment())
        is_amount = item.getHasOnlySubstanceUnits() or bool(home and home.getSpatialDimensionsAsDouble() == 0)
        initial: Math = nan
        if item.isSetInitialAmount() or item.isSetInitialConcentration():
            initial = item.getInitialAmount() if item.isSetInitialAmount() else item.getInitialConcentration()
            if item.isSetInitialAmount() != is_amount:
                sign = "*" if is_amount else "/"
                initial = (
                    f"{number(float(initial)).within(PRODUCT)} {sign} {name_text(item.getCompartment())}"
                )
        if factor := item.getConversionFactor() or self.model.getConversionFactor():
            self.read.setdefault(factor, f"the conversion factor of {key}")
        has_rule = key in self.assignment_rules or key in self.rate_rules
        return Species(
            key,
            item.getName(),
            item.getCompartment(),
            self.starts.get(key, initial),
            is_amount,
            unit_of(self.model, "substance", item.getSubstanceUnits()),
            not (item.getBoundaryCondition() or item.getConstant() or has_rule),
            name_text(factor) if factor else 1.0,
            identities(item),
        )

    def reaction(self, item: libsbml.Reaction) -> Reaction:
        key, where = item.getId(), f"reaction {item.getId()}"
        if item.isSetFast() and item.getFast():
            self.lacks("fast reaction", where, "fast reactions are not supported")
        reactants, products = (
            tuple((member.getSpecies(), self.stoichiometry(member, where)) for member in side)
            for side in (item.getListOfReactants(), item.getListOfProducts())
        )
        modifiers = tuple((member.getSpecies(), member.getSBOTerm()) for member in item.getListOfModifiers())
        law = self.law(item.getKineticLaw(), key)
        if law is not None and self.model.getSpecies(key):
            raise InputError.at(f"{self.path}: {shown(key)}", "the id is empty or used twice", "Rename it")
        return Reaction(key, item.getName(), reactants, products, modifiers, item.getReversible(), law)

    def law(self, law: libsbml.KineticLaw | None, reaction: str) -> str | None:
        # Before FBC, COBRA kept bounds in rate laws that were never meant to be evaluated.
        if law is None or not law.isSetMath() or law.getParameter("LOWER_BOUND"):
            return None
        scope = {}
        for item in map(law.getParameter, range(law.getNumParameters())):
            key = self.fresh(f"{reaction}_{item.getId()}")
            self.add_parameter(key, item.getName(), _value(item))
            scope[item.getId()] = Expression(name_text(key))
        return self.text(law.getMath(), f"reaction {reaction}", scope)

    def stoichiometry(self, item: libsbml.SpeciesReference, where: str) -> Math:
        if item.isSetStoichiometryMath():
            return self.text(item.getStoichiometryMath().getMath(), where)
        if item.getId() in self.set_by_math:
            return name_text(item.getId())
        if isnan(item.getStoichiometry()):
            return nan if item.isSetId() else 1.0
        return item.getStoichiometry() / item.getDenominator() if item.getDenominator() else nan

    def changing(self, species: Iterable[Species], reactions: Iterable[str]) -> set[str]:
        changing = {*self.rate_rules, *self.reset, *reactions, *self.translator.rates.values()}
        while True:
            more = {key for key, text in self.assignment_rules.items() if not is_constant(text, changing)}
            more |= {item.id for item in species if item.balanced or item.compartment in changing}
            if more <= changing:
                return changing
            changing |= more

    def events(self, species: Iterable[Species], reactions: Iterable[str]) -> Iterator[Event]:
        """A value that is read before it is assigned waits in a parameter of its own."""
        clocks = {TIME, *(name_text(key) for key, text in self.assignment_rules.items() if text == TIME)}
        planned: list[_Planned] = []
        for i, item in enumerate(self.model.getListOfEvents(), 1):
            if item.isSetTrigger() and item.getTrigger().isSetMath():
                key = item.getId() or str(i)
                try:
                    planned += self.planned(item, key, clocks, species, reactions)
                except ValueError as error:
                    self.lacks("event", f"event {key}", str(error))
        changing, acts = self.changing(species, reactions), []
        for own in planned:
            has_rivals = any(own.acts.may_meet(other.acts) for other in planned if other.item is not own.item)
            priority, assignments = formula_of(own.priority), dict(own.assignments)
            if has_rivals and (priority.names or priority.reads_time):
                self.lacks("event", f"event {own.id}", "priorities other than numbers are not supported")
            if own.item.getUseValuesFromTriggerTime() and (has_rivals or own.acts != own.fires):
                early = [key for key, text in assignments.items() if not is_constant(text, changing)]
                names = {key: self.fresh(f"{own.id}_{key}") for key in early}
                self.parameters += [Parameter(name, "", 0.0) for name in names.values()]
                if early:
                    yield _event(
                        self.fresh(f"{own.id}_reads"), own.fires, {names[k]: assignments[k] for k in early}
                    )
                assignments |= {key: name_text(name) for key, name in names.items()}
            rank = 0.0 if priority.names or priority.reads_time else -priority.evaluate({})
            acts.append((rank, _event(own.id, own.acts, assignments)))
        yield from (event for _, event in sorted(acts, key=lambda pair: pair[0]))

    def planned(
        self,
        item: libsbml.Event,
        key: str,
        clocks: set[str],
        species: Iterable[Species],
        reactions: Iterable[str],
    ) -> Iterator[_Planned]:
        def text_of(tree: libsbml.ASTNode) -> str:
            return self.text(tree, f"event {key}")

        def optional(part: libsbml.SBase | None) -> str:
            return text_of(part.getMath()) if part and part.isSetMath() else "0"

        text_of(item.getTrigger().getMath())  # so that any rate in it counts as changing
        delay, priority = optional(item.getDelay()), optional(item.getPriority())
        changing = self.changing(species, reactions)
        trigger = Trigger(item.getTrigger(), text_of, clocks, changing)
        can_lapse = trigger.can_lapse and not item.getTrigger().getPersistent()
        if delay != "0" and (can_lapse or not is_constant(delay, changing)):
            raise ValueError("events whose delay changes, or that can lapse during it, are not supported")
        assignments = {
            part.getVariable(): text_of(part.getMath())
            for part in item.getListOfEventAssignments()
            if part.isSetMath()
        }
        for i, fires in enumerate(trigger.firings()):
            acts = fires if delay == "0" else fires._replace(time=f"{fires.time} + ({delay})")
            yield _Planned(
                self.fresh(f"{key}_{i + 1}") if i else key, item, fires, acts, priority, assignments
            )


def _event(key: str, firing: Firing, assignments: dict[str, str]) -> Event:
    return Event(key, firing.time, firing.condition, MappingProxyType(assignments), firing.is_later)


def _value(item: libsbml.Parameter) -> float:
    return item.getValue() if item.isSetValue() else nan


def _by_id(items: Iterable[Item]) -> Mapping[str, Item]:
    return MappingProxyType({item.id: item for item in items})
