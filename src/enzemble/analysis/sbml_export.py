"""A draw's balances as an SBML model, printed from the graph that the solvers run.

Each law is a function of the concentrations over the reference's, and of all that a condition can set. What depends
only on the draw is a numbered constant `k…`, and what is used twice a numbered term `t…` with an assignment rule.
The cells are as much as a flux refers to, a litre or a gram, so that each reaction's value is its flux.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

import libsbml
import numpy as np

from enzemble.analysis.sbml_math import apply, expanded, formula, number, symbol, times
from enzemble.formats.foreign.sbml.annotations import annotate
from enzemble.formats.foreign.sbml.identifiers import ENZYME_LEVEL, RESERVED, escaped
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import CONDITION, DRAW, STATE
from enzemble.kinetics.state import TIME, Slot
from enzemble.lanes.graph import Node, Value, ancestors, frontier, under_roots
from enzemble.model.declarations import BIOMASS, Event
from enzemble.model.equation import Side
from enzemble.model.units import MOLAR, MOLES_PER_GRAM, SECONDS
from enzemble.simulate.balances import ABSENT, Balances
from enzemble.simulate.culture import VOLUME, source

MAX_DEPTH = 12  # of a formula; deeper parts become terms


class SbmlWriter:
    """`species`, `reactions` and `enzymes` map the model's names to identifiers, and `constants` those to nodes."""

    def __init__(self, kinetics: Kinetics) -> None:
        self.kinetics, model = kinetics, kinetics.model
        self._document = libsbml.SBMLDocument(3, 2)
        self._sbml = self._document.createModel()
        self._taken = set(RESERVED)
        # What each draw fills in.
        self._blanks: list[tuple[Callable[[float], int], Value]] = []
        self._symbols: dict[Node, str] = {}
        self._at_rest = kinetics.state({})

        self.enzymes = {
            name: self._identifier(f"enzyme_{name}") for name in dict.fromkeys((*model.enzymes, *model.genes))
        }
        self.species = {name: self._identifier(name) for name in model.metabolite_index}
        defined = [*dict(model.formulas), *(item.id for item in model.observables)]
        defined = [name for name in defined if name not in self.species]
        own = (*model.parameter_names, *model.culture_names[:1], *defined)
        self._named = {name: self._identifier(name) for name in own}
        self.reactions = {name: self._identifier(name) for name in model.reaction_index}
        _label(self._sbml, self._identifier("model"), model.name)
        self._add_units()
        self._compartments: dict[str, str] = {}

        culture = [*model.medium, BIOMASS, VOLUME] * bool(model.medium)
        self._x = {name: kinetics.graph.input(STATE) for name in (*self.species, *culture[-2:])}
        scale = kinetics.reference.scale
        x = {name: node * (1 / scale(name)) if name == BIOMASS else node for name, node in self._x.items()}
        self._state = state = kinetics.state(x, self._add_inputs())
        balances = Balances(kinetics, culture=culture)
        masses = dict(zip(balances.free, balances.masses, strict=True))
        rates = state.rates()
        dilution = {name: source(state, name, masses[name]) for name in model.balanced if model.growth}
        changes = {name: source(state, name, masses[name]) * (scale(name) / masses[name]) for name in culture}
        ruled = {name: state.value(name) for name in model.definitions if name in (*defined, *self.species)}
        starts = {
            item.id: state.evaluate(item.start)
            for item in model.metabolites
            if item.start and item.id not in ruled
        }
        texts = [text for event in model.events for text in (event.time, *dict(event.set).values())]
        parts = (rates, dilution, changes, ruled, starts)
        results = [*(value for part in parts for value in part.values()), *map(state.evaluate, texts)]

        delicate = under_roots(results)
        for name in self.species:
            self._add_species(name, self._x[name] in delicate)
        self._add_constants(results)
        self._add_terms(results, {name: ruled[name] for name in defined})
        for reaction in model.reactions:
            self._add_reaction(
                self.reactions[reaction.id],
                reaction.id,
                reaction.substrates,
                reaction.products,
                rates[reaction.id],
            ).setReversible(reaction.is_reversible or reaction.rate is not None)
        for name, rate in dilution.items():
            title = f"dilution_{name}"
            self._add_reaction(self._identifier(title), title, (), ((name, 1.0),), rate).setReversible(True)
        self._add_culture(changes)
        self._add_amounts(ruled, starts)
        for rank, event in enumerate(model.events):
            self._add_event(event, rank)

    def texts(self, values: np.ndarray) -> Iterator[str]:
        """A document for each draw of `values[parameter, draw]`."""
        for numbers in self.kinetics.evaluate([value for _, value in self._blanks], values).T.tolist():
            for (fill, _), value in zip(self._blanks, numbers, strict=True):
                fill(value)
            yield libsbml.writeSBMLToString(self._document)

    def _identifier(self, name: str) -> str:
        """`name` as an identifier, numbered if it is taken."""
        first = identifier = escaped(name)
        numbers = count(2)
        while identifier in self._taken:
            identifier = f"{first}_{next(numbers)}"
        self._taken.add(identifier)
        return identifier

    def _formula(self, value: Value, units: str | None = None) -> libsbml.ASTNode:
        plain = formula(value, self._symbols)
        return times(number(1.0, units), plain) if units else plain

    def _add_units(self) -> None:
        """The unit of volume is that in which a unit of amount makes a unit of concentration."""
        sbml, model = self._sbml, self.kinetics.model
        moles = (MOLAR | MOLES_PER_GRAM)[model.units.extent]
        amount = libsbml.UNIT_KIND_MOLE, 1, round(np.log10(moles)), 1.0
        size, per_size = ((libsbml.UNIT_KIND_LITRE, power, 0, moles / model.molar) for power in (1, -1))
        time, per_time = (
            (libsbml.UNIT_KIND_SECOND, power, 0, SECONDS[model.units.time]) for power in (1, -1)
        )
        definitions = {
            "amount": [amount],
            "size": [size],
            "duration": [time],
            "frequency": [per_time],
            "concentration": [amount, per_size],
            "flux": [amount, per_size, per_time],
        }
        for identifier, factors in definitions.items():
            definition = sbml.createUnitDefinition()
            definition.setId(identifier)
            for kind, power, scale, multiplier in factors:
                unit = definition.createUnit()
                unit.setKind(kind)
                unit.setExponent(power)
                unit.setScale(scale)
                unit.setMultiplier(multiplier)
        sbml.setSubstanceUnits("amount")
        sbml.setExtentUnits("amount")
        sbml.setTimeUnits("duration")
        sbml.setVolumeUnits("size")

    def _compartment(self, metabolite: str) -> str:
        model = self.kinetics.model
        name = model.compartment_of(metabolite).id
        if name not in self._compartments:
            self._compartments[name] = self._identifier(name)
            compartment = self._sbml.createCompartment()
            compartment.initDefaults()
            _label(compartment, self._compartments[name], name)
            compartment.setSize(model.capacity(metabolite))
            compartment.setUnits("size")
        return self._compartments[name]

    def _add_parameter(
        self, identifier: str, name: str = "", units: str = "dimensionless", rule: libsbml.ASTNode = None
    ) -> libsbml.Parameter:
        parameter = self._sbml.createParameter()
        _label(parameter, identifier, name)
        parameter.setUnits(units)
        parameter.setConstant(rule is None)
        if rule is not None:
            _assign(self._sbml.createAssignmentRule(), identifier, rule)
        return parameter

    def _add_inputs(self) -> dict[Slot, Value]:
        """A parameter for all that a condition can set, and one for the time."""
        kinetics, inputs = self.kinetics, dict[Slot, Value]()

        def add(slot: Slot, identifier: str, name: str, rule: libsbml.ASTNode = None) -> libsbml.Parameter:
            inputs[slot] = node = kinetics.graph.input(CONDITION)
            self._symbols[node] = identifier
            return self._add_parameter(identifier, name, rule=rule)

        for name, identifier in self.enzymes.items():
            level = add(Slot("enzyme", name, True), identifier, ENZYME_LEVEL + name)
            level.setValue(float(name not in kinetics.reference.absent))
        for name in kinetics.model.parameter_names:
            inputs[Slot("parameter", name, True)] = 0.0
            parameter = add(Slot("parameter", name, False), self._named[name], name)
            self._blanks.append((parameter.setValue, self._at_rest.value(name)))
        if kinetics.model.reads_time:
            elapsed = apply(libsbml.AST_DIVIDE, _time(), number(1.0, "duration"))
            add(TIME, self._identifier("elapsed"), "the time, as a number", elapsed)
        return inputs

    def _add_species(self, name: str, is_delicate: bool) -> None:
        """With its concentration over the reference's, which stays positive where a root or logarithm needs that."""
        model, identifier = self.kinetics.model, self.species[name]
        species = self._sbml.createSpecies()
        _label(species, identifier, name)
        species.setCompartment(self._compartment(name))
        species.setHasOnlySubstanceUnits(False)
        metabolite = model.metabolites[model.metabolite_index[name]]
        species.setBoundaryCondition(name not in model.balanced)
        if metabolite.compound:
            annotate(species, metabolite.compound)
        species.setConstant(False)
        reference, relative = (self._identifier(f"{role}_{name}") for role in ("reference", "relative"))
        title = f"a scale for {name}" if name in self.kinetics.reference.level else f"{name} at the reference"
        self._blanks += [
            (species.setInitialConcentration, self._at_rest.value(name)),
            (
                self._add_parameter(reference, title, "concentration").setValue,
                self.kinetics.concentration[name],
            ),
        ]
        ratio = apply(libsbml.AST_DIVIDE, symbol(identifier), symbol(reference))
        if is_delicate and not metabolite.signed:
            ratio = apply(libsbml.AST_FUNCTION_MAX, ratio, number(ABSENT))
        self._add_parameter(relative, rule=ratio)
        self._symbols[self._x[name]] = relative

    def _add_constants(self, results: Sequence[Value]) -> None:
        if self.kinetics.model.medium:
            self._symbols[self._x[BIOMASS]] = self._named[BIOMASS]
            self._symbols[self._x[VOLUME]] = self._identifier("culture_volume")
        self.constants = {
            self._identifier(f"k{i}"): node for i, node in enumerate(frontier(results, DRAW), 1)
        }
        for identifier, node in self.constants.items():
            self._symbols[node] = identifier
            self._blanks.append((self._add_parameter(identifier).setValue, node))

    def _add_terms(self, results: Sequence[Value], defined: Mapping[str, Value]) -> None:
        """The model's own formulas keep their names."""
        nodes, numbers = ancestors(results, self._symbols), count(1)
        uses = Counter([*results, *(operand for node in nodes for operand in node.operands)])
        names = {value: name for name, value in defined.items()}
        depths: dict[Value, int] = {}
        for node in nodes:
            depth = 1 + max(depths.get(operand, 0) for operand in node.operands)
            if node in names or uses[node] > 1 or depth == MAX_DEPTH:
                name = names.get(node, "")
                identifier = self._named[name] if name else self._identifier(f"t{next(numbers)}")
                self._add_parameter(identifier, name, rule=self._formula(node))
                self._symbols[node] = identifier
            else:
                depths[node] = depth
        for name, value in defined.items():
            if self._sbml.getParameter(self._named[name]) is None:
                self._add_parameter(self._named[name], name, rule=self._formula(value))

    def _add_reaction(
        self, identifier: str, name: str, substrates: Side, products: Side, rate: Value
    ) -> libsbml.Reaction:
        item = self._sbml.createReaction()
        _label(item, identifier, name)
        for side, create in (substrates, item.createReactant), (products, item.createProduct):
            for metabolite, coefficient in side:
                member = create()
                member.setSpecies(self.species[metabolite])
                member.setStoichiometry(coefficient)
                member.setConstant(True)
        members, read = dict(substrates + products), set(ancestors([rate], kinds=STATE))
        for metabolite, species in self.species.items():
            if self._x[metabolite] in read and metabolite not in members:
                item.createModifier().setSpecies(species)
        # The law shows its enzyme's level, and is in proportion to the size of a compartment.
        law = (
            expanded(rate, self._symbols)
            if isinstance(rate, Node) and rate.kinds != DRAW
            else self._formula(rate)
        )
        first = next(iter(members))
        unit = number(1 / self.kinetics.model.capacity(first), "flux")
        item.createKineticLaw().setMath(times(symbol(self._compartment(first)), unit, law))
        return item

    def _add_culture(self, changes: Mapping[str, Value]) -> None:
        """The medium changes with the biomass, so by rules and not as its reactions' coefficients say."""
        starts = {BIOMASS: self.kinetics.model.biomass or 0.0, VOLUME: 1.0}
        titles = {BIOMASS: "biomass in gDW/L", VOLUME: "the culture's volume over its first"}
        for name, change in changes.items():
            if name in starts:
                identifier, units = self._symbols[self._x[name]], "frequency"
                parameter = self._add_parameter(identifier, titles[name])
                parameter.setConstant(False)
                parameter.setValue(starts[name])
            else:
                identifier, units = self.species[name], "flux"
            _assign(self._sbml.createRateRule(), identifier, self._formula(change, units))

    def _add_amounts(self, ruled: Mapping[str, Value], starts: Mapping[str, Value]) -> None:
        """The concentrations that follow formulas, throughout or at first."""
        for name in filter(self.species.__contains__, ruled):
            _assign(
                self._sbml.createAssignmentRule(),
                self.species[name],
                self._formula(ruled[name], "concentration"),
            )
        for name, value in starts.items():
            assignment = self._sbml.createInitialAssignment()
            assignment.setSymbol(self.species[name])
            assignment.setMath(self._formula(value, "concentration"))

    def _add_event(self, event: Event, rank: int) -> None:
        """Events of one time happen in the model's order, and each sees what the earlier ones did."""
        item, evaluate = self._sbml.createEvent(), self._state.evaluate
        _label(item, self._identifier(event.id), event.id)
        item.setUseValuesFromTriggerTime(False)
        item.createPriority().setMath(number(-rank))
        trigger = item.createTrigger()
        trigger.setInitialValue(False)
        trigger.setPersistent(True)
        trigger.setMath(
            apply(libsbml.AST_RELATIONAL_GEQ, _time(), self._formula(evaluate(event.time), "duration"))
        )
        for name, text in event.set:
            _assign(
                item.createEventAssignment(),
                self.species[name],
                self._formula(evaluate(text), "concentration"),
            )


def _label(item: libsbml.SBase, identifier: str, name: str) -> None:
    item.setId(identifier)
    if name:
        # XML has no control characters, and libsbml leaves what looks like an entity unescaped.
        item.setName(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", name).replace("&", "&amp;"))


def _assign(item: libsbml.SBase, identifier: str, math: libsbml.ASTNode) -> None:
    item.setVariable(identifier)
    item.setMath(math)


def _time() -> libsbml.ASTNode:
    return symbol("time", libsbml.AST_NAME_TIME)
