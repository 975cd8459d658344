"""A draw's rate laws as an SBML model, printed from the graph that the solvers run.

Each law is a function of the concentrations over the reference's. What depends only on the draw is a numbered
constant `k…`, and what is used twice a numbered term `t…` with an assignment rule.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator

import libsbml
import numpy as np

from enzemble.formats.foreign.sbml.annotations import annotate
from enzemble.formats.foreign.sbml.identifiers import ENZYME_LEVEL, RESERVED, escaped
from enzemble.kinetics.laws import Kinetics
from enzemble.kinetics.parameters import DRAW, STATE
from enzemble.lanes.graph import Node, Value, ancestors, frontier
from enzemble.lanes.operations import Op
from enzemble.model.model import Reaction
from enzemble.model.units import MOLAR, SECONDS

MAX_DEPTH = 12  # of a formula; deeper parts become terms
_FUNCTIONS = {
    Op.ADD: libsbml.AST_PLUS,
    Op.SUB: libsbml.AST_MINUS,
    Op.MUL: libsbml.AST_TIMES,
    Op.DIV: libsbml.AST_DIVIDE,
    Op.MAX: libsbml.AST_FUNCTION_MAX,
    Op.MIN: libsbml.AST_FUNCTION_MIN,
    Op.ABS: libsbml.AST_FUNCTION_ABS,
    Op.SQRT: libsbml.AST_FUNCTION_ROOT,
    Op.EXP: libsbml.AST_FUNCTION_EXP,
    Op.LOG: libsbml.AST_FUNCTION_LN,
}


class SbmlWriter:
    """`species`, `reactions` and `enzymes` map the model's names to identifiers, and `constants` those to nodes."""

    def __init__(self, kinetics: Kinetics) -> None:
        self.kinetics, model = kinetics, kinetics.model
        self._document = libsbml.SBMLDocument(3, 2)
        self._sbml = self._document.createModel()
        self._taken = set(RESERVED)
        # What each draw fills in.
        self._blanks: list[tuple[Callable[[float], int], Value]] = []
        self.enzymes = {name: self._identifier(f"enzyme_{name}") for name in model.enzymes}
        self.species = {name: self._identifier(name) for name in model.metabolite_index}
        self.reactions = {name: self._identifier(name) for name in model.reaction_index}
        self._cell = self._identifier("cell")
        self._add_units()
        _label(self._sbml, self._identifier("model"), model.name)
        for name, identifier in self.enzymes.items():
            self._add_parameter(identifier, ENZYME_LEVEL + name).setValue(1.0)

        x = dict(zip(self.species, kinetics.graph.inputs(len(self.species), STATE), strict=True))
        self._symbols = {node: self._add_species(name) for name, node in x.items()}
        rates = kinetics.rates(x)
        nodes = frontier(rates.values(), DRAW)
        self.constants = {self._identifier(f"k{i}"): node for i, node in enumerate(nodes, 1)}
        for identifier, node in self.constants.items():
            self._symbols[node] = identifier
            self._blanks.append((self._add_parameter(identifier).setValue, node))
        self._add_terms(list(rates.values()))
        names = {node: name for name, node in x.items()}
        for reaction in model.reactions:
            ligands = [names[node] for node in ancestors([rates[reaction.id]], kinds=STATE) if node in names]
            self._add_reaction(reaction, rates[reaction.id], ligands)

    def texts(self, values: np.ndarray) -> Iterator[str]:
        """A document for each draw of `values[parameter, draw]`."""
        for numbers in self.kinetics.evaluate([value for _, value in self._blanks], values).T.tolist():
            for (fill, _), number in zip(self._blanks, numbers, strict=True):
                fill(number)
            yield libsbml.writeSBMLToString(self._document)

    def _identifier(self, name: str) -> str:
        """`name` as an identifier, numbered if it is taken."""
        first = identifier = escaped(name)
        count = 1
        while identifier in self._taken:
            identifier = f"{first}_{(count := count + 1)}"
        self._taken.add(identifier)
        return identifier

    def _add_units(self) -> None:
        sbml, units = self._sbml, self.kinetics.model.units
        amount = libsbml.UNIT_KIND_MOLE, 1, round(np.log10(MOLAR[units.concentration])), 1.0
        per_litre = libsbml.UNIT_KIND_LITRE, -1, 0, 1.0
        time, per_time = ((libsbml.UNIT_KIND_SECOND, power, 0, SECONDS[units.time]) for power in (1, -1))
        definitions = {
            "amount": [amount],
            "duration": [time],
            "concentration": [amount, per_litre],
            "flux": [amount, per_litre, per_time],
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
        sbml.setVolumeUnits("litre")
        cell = sbml.createCompartment()
        cell.initDefaults()
        cell.setId(self._cell)
        cell.setSize(1.0)
        cell.setUnits("litre")

    def _add_parameter(
        self, identifier: str, name: str = "", units: str = "dimensionless", rule: libsbml.ASTNode = None
    ) -> libsbml.Parameter:
        parameter = self._sbml.createParameter()
        _label(parameter, identifier, name)
        parameter.setUnits(units)
        parameter.setConstant(rule is None)
        if rule is not None:
            assignment = self._sbml.createAssignmentRule()
            assignment.setVariable(identifier)
            assignment.setMath(rule)
        return parameter

    def _add_species(self, name: str) -> str:
        """Returns the identifier of its concentration over the reference's."""
        model, identifier = self.kinetics.model, self.species[name]
        species = self._sbml.createSpecies()
        _label(species, identifier, name)
        species.setCompartment(self._cell)
        species.setHasOnlySubstanceUnits(False)
        metabolite = model.metabolites[model.metabolite_index[name]]
        species.setBoundaryCondition(not metabolite.balanced)
        if metabolite.compound:
            annotate(species, metabolite.compound)
        species.setConstant(False)
        reference, relative = (self._identifier(f"{role}_{name}") for role in ("reference", "relative"))
        parameter = self._add_parameter(reference, f"{name} at the reference", "concentration")
        for fill in (species.setInitialConcentration, parameter.setValue):
            self._blanks.append((fill, self.kinetics.concentration[name]))
        self._add_parameter(
            relative, rule=_apply(libsbml.AST_DIVIDE, _symbol(identifier), _symbol(reference))
        )
        return relative

    def _add_terms(self, rates: list[Value]) -> None:
        nodes = ancestors(rates, self._symbols)
        uses = Counter([*rates, *(operand for node in nodes for operand in node.operands)])
        depths: dict[Value, int] = {}
        for node in nodes:
            depth = 1 + max(depths.get(operand, 0) for operand in node.operands)
            if uses[node] > 1 or depth == MAX_DEPTH:
                identifier = self._identifier(f"t{self._sbml.getNumRules() - len(self.species) + 1}")
                self._add_parameter(identifier, rule=self._formula(node))
                self._symbols[node] = identifier
            else:
                depths[node] = depth

    def _add_reaction(self, reaction: Reaction, rate: Value, ligands: list[str]) -> None:
        item = self._sbml.createReaction()
        _label(item, self.reactions[reaction.id], reaction.id)
        item.setReversible(reaction.is_reversible or reaction.rate is not None)
        sides = (reaction.substrates, item.createReactant), (reaction.products, item.createProduct)
        for side, create in sides:
            for name, coefficient in side:
                member = create()
                member.setSpecies(self.species[name])
                member.setStoichiometry(coefficient)
                member.setConstant(True)
        members = dict(reaction.substrates + reaction.products)
        for name in ligands:
            if name not in members:
                item.createModifier().setSpecies(self.species[name])
        scales = _symbol(self._cell), _symbol(self.enzymes[reaction.enzyme]), _number(1.0, "flux")
        item.createKineticLaw().setMath(_apply(libsbml.AST_TIMES, *scales, self._formula(rate)))

    def _formula(self, value: Value) -> libsbml.ASTNode:
        if not isinstance(value, Node):
            return _number(value)
        if value in self._symbols:
            return _symbol(self._symbols[value])
        degree = [2.0] * (value.op == Op.SQRT)
        return _apply(_FUNCTIONS[value.op], *map(self._formula, (*degree, *value.operands)))


def _label(item: libsbml.SBase, identifier: str, name: str) -> None:
    item.setId(identifier)
    if name:
        # XML has no control characters, and libsbml leaves what looks like an entity unescaped.
        item.setName(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", name).replace("&", "&amp;"))


def _symbol(identifier: str) -> libsbml.ASTNode:
    node = libsbml.ASTNode(libsbml.AST_NAME)
    node.setName(identifier)
    return node


def _number(value: float, units: str = "dimensionless") -> libsbml.ASTNode:
    node = libsbml.ASTNode(libsbml.AST_REAL)
    node.setValue(float(value))
    node.setUnits(units)
    return node


def _apply(function: int, *operands: libsbml.ASTNode) -> libsbml.ASTNode:
    node = libsbml.ASTNode(function)
    for operand in operands:
        node.addChild(operand)
    return node
