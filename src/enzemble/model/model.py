"""A pathway as its modeller describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from enzemble.model.declarations import (
    BIOMASS,
    DILUTION_RATE,
    FEED,
    FEED_RATE,
    MEDIUM,
    Compartment,
    Event,
    Observable,
    Parameter,
)
from enzemble.model.equation import Side
from enzemble.model.formula import EVERYTHING, Formula, Watch, parse_formula
from enzemble.model.genes import genes_of, parse_rule
from enzemble.model.quantity import Quantity
from enzemble.model.units import USUAL_CELL_VOLUME, Units, molar_size

GAS_CONSTANT = 8.314e-3  # kJ/mol/K, to the digits that GRASP uses
PRIORS = ("measured", "grasp")  # as wide as measured constants, or that of Saa & Nielsen 2015


class Mechanism(NamedTuple):
    """A kind of rate law, whose code is `module` in `kinetics.rate_laws`.

    One that `is_reversible` is built from the Gibbs energy, one that `is_saturable` has constants and can have
    effectors, and one that `is_approximate` gets a discrepancy.
    """

    module: str
    is_reversible: bool = True
    is_saturable: bool = True
    is_approximate: bool = True


ELEMENTARY, KNOWN = Mechanism("elementary"), Mechanism("known", False, False, False)
MECHANISMS = {
    **dict.fromkeys(("ordered", "random", "ping-pong"), ELEMENTARY),
    "modular": Mechanism("modular"),
    "mass-action": Mechanism("mass_action", is_saturable=False),
    "diffusion": Mechanism("diffusion", is_reversible=False, is_saturable=False),
    "growth": Mechanism("growth", is_reversible=False, is_approximate=False),
    "fixed": Mechanism("fixed", False, False, False),
}
ConstantKind = Literal["kcat", "vmax", "keq", "km", "ki", "ka"]
CONSTANT_KINDS: tuple[ConstantKind, ...] = get_args(ConstantKind)


@dataclass(frozen=True)
class Metabolite:
    """`compound` is its entry in a database, such as `kegg:C00002`, by which eQuilibrator finds it.

    `unit_activity` says whether it is water or the proton; None leaves that to its name and `compound`.
    `charge` is that of its predominant form, which matters where it crosses a membrane. In a model without a reference,
    `concentration` or the formula `start` is where it begins, and one that is `signed` may be negative. One that is
    not balanced may follow the formula `rule` at all times.
    """

    id: str
    concentration: Quantity | None = None
    balanced: bool = True
    compound: str | None = None
    unit_activity: bool | None = None
    compartment: str | None = None
    charge: float | None = None
    start: str | None = None
    signed: bool = False
    rule: str | None = None

    @property
    def is_zero(self) -> bool:
        return self.concentration == Quantity.exactly(0.0)


@dataclass(frozen=True)
class Step:
    """A reversible elementary step between two enzyme states, written in the direction of the reaction."""

    source: str
    target: str
    binds: str | None = None
    releases: str | None = None


@dataclass(frozen=True)
class Constant:
    """A measured kinetic constant, in the model's units. Only `km`, `ki` and `ka` have a `metabolite`.

    `kcat` (per time) and `vmax` (a flux, at the reference's enzyme level) are for the equation as written.
    """

    kind: ConstantKind
    value: Quantity
    metabolite: str | None = None

    @property
    def key(self) -> str:
        """As in the model file: `kcat` or `km.Hcy`."""
        return self.kind if self.metabolite is None else f"{self.kind}.{self.metabolite}"


@dataclass(frozen=True)
class Reaction:
    """Each side lists (metabolite, positive coefficient) in the order of binding or release.

    `mechanism` is a name or the modeller's own steps, of which the first starts at the free enzyme. A known
    `rate` law replaces it. Reactions with one `isoenzymes` label have their summed reference flux split anew
    in every draw. A `transport` reaction is in no loop of energies. With `gibbs_at_reference_only`, a law that is
    not built from an energy has one all the same, which constrains the reference.
    `enzyme_concentration` is that of active sites at the reference, which links `kcat` to `vmax`.
    `genes` is a rule such as `pfkA or pfkB`. An enzyme that is not `native` is absent until a condition brings it in.
    """

    id: str
    substrates: Side
    products: Side
    enzyme: str
    flux: Quantity | None = None
    gibbs: Quantity | None = None
    standard_gibbs: Quantity | None = None
    mechanism: str | tuple[Step, ...] = "ordered"
    rate: str | None = None
    subunits: int = 1
    activators: tuple[str, ...] = ()
    inhibitors: tuple[str, ...] = ()
    competitive_inhibitors: tuple[str, ...] = ()
    uncompetitive_inhibitors: tuple[str, ...] = ()
    mixed_inhibitors: tuple[str, ...] = ()
    isoenzymes: str | None = None
    transport: bool = False
    enzyme_concentration: Quantity | None = None
    constants: tuple[Constant, ...] = ()
    gibbs_at_reference_only: bool = False
    genes: str | None = None
    native: bool = True

    def __post_init__(self) -> None:
        # One order, so that a reaction equals itself however its constants were listed.
        object.__setattr__(self, "constants", tuple(sorted(self.constants, key=lambda item: item.key)))

    @property
    def net(self) -> dict[str, float]:
        """The net coefficients that are not zero."""
        net = dict(self.products)
        for name, count in self.substrates:
            net[name] = net.get(name, 0.0) - count
        return {name: count for name, count in net.items() if count}

    @property
    def law(self) -> Mechanism:
        if self.rate is not None:
            return KNOWN
        return MECHANISMS.get(self.mechanism, ELEMENTARY) if isinstance(self.mechanism, str) else ELEMENTARY

    @property
    def is_fixed(self) -> bool:
        return self.law is MECHANISMS["fixed"]

    @property
    def is_reversible(self) -> bool:
        return self.law.is_reversible

    @property
    def is_saturable(self) -> bool:
        return self.law.is_saturable

    @property
    def has_states(self) -> bool:
        return self.law is ELEMENTARY


@dataclass(frozen=True)
class Model:
    """`promiscuous` names the enzymes whose reactions compete for one active site.

    `tense_activity` is false where the T state of allosteric enzymes is wholly inactive, as in GRASP.
    `prior` is one of `PRIORS`.
    `gibbs_correlations` holds (reaction, reaction, correlation) for the errors of their `standard_gibbs`.
    `cell_volume` is in mL/gDW, and `biomass` is a culture's start in gDW/L. `formulas` are (name, formula) for
    use in others, as `observables` may be too.
    `source` and `places` say where things were written, for messages; `notices` are what the reader assumed.
    `table_places` are the rows of a table from which reference values were taken, and `flux_correlations`
    are the reactions and the correlation matrix of those of its fluxes that state one.
    """

    name: str
    metabolites: tuple[Metabolite, ...]
    reactions: tuple[Reaction, ...]
    promiscuous: tuple[str, ...] = ()
    temperature: float = 298.15
    units: Units = Units()
    steady: bool = True
    tense_activity: bool = True
    gibbs_correlations: tuple[tuple[str, str, float], ...] = ()
    source: str = field(default="model", compare=False)
    places: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    notices: tuple[str, ...] = field(default=(), compare=False)
    table_places: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    flux_correlations: tuple[tuple[str, ...], tuple[tuple[float, ...], ...]] = ((), ())
    compartments: tuple[Compartment, ...] = ()
    prior: str = PRIORS[0]
    cell_volume: float | None = None
    biomass: float | None = None
    parameters: tuple[Parameter, ...] = ()
    formulas: tuple[tuple[str, str], ...] = ()
    observables: tuple[Observable, ...] = ()
    events: tuple[Event, ...] = ()

    def place(self, key: str) -> str:
        """Where a key of the model file, such as `reactions.vCBS.flux`, stands in the user's files."""
        return self.table_places.get(key) or f"{self.source}: {self.places.get(key, key)}"

    def reference_value(self, kind: str, name: str) -> Quantity | None:
        """A reaction's `flux`, or a metabolite's `concentration`."""
        if kind == "flux":
            return self.reactions[self.reaction_index[name]].flux
        return self.metabolites[self.metabolite_index[name]].concentration

    @property
    def rt(self) -> float:
        return GAS_CONSTANT * self.temperature

    @cached_property
    def metabolite_index(self) -> dict[str, int]:
        return {metabolite.id: i for i, metabolite in enumerate(self.metabolites)}

    @cached_property
    def reaction_index(self) -> dict[str, int]:
        return {reaction.id: i for i, reaction in enumerate(self.reactions)}

    @cached_property
    def balanced(self) -> tuple[str, ...]:
        """Those that are at a steady state at the reference, which the medium is not."""
        return tuple(item.id for item in self.metabolites if item.balanced and item.compartment != MEDIUM)

    @cached_property
    def medium(self) -> tuple[str, ...]:
        """Those outside the cells that change in a culture."""
        return tuple(item.id for item in self.metabolites if item.balanced and item.compartment == MEDIUM)

    @cached_property
    def held(self) -> tuple[str, ...]:
        """Those that are not `balanced`."""
        return tuple(item.id for item in self.metabolites if not item.balanced or item.compartment == MEDIUM)

    @cached_property
    def has_reference(self) -> bool:
        """Where every reaction has a `rate`, nothing needs anchoring: concentrations are only a start."""
        return any(reaction.rate is None for reaction in self.reactions)

    @cached_property
    def runs_its_course(self) -> bool:
        """Whether it has no reference, and its balances allow no steady flux, as in an assay."""
        if self.has_reference or not (self.reactions and self.balanced):
            return not self.reactions
        return not self.growth and np.linalg.matrix_rank(self.balances(self.balanced)) == len(self.reactions)

    @cached_property
    def growth(self) -> Reaction | None:
        return next((reaction for reaction in self.reactions if reaction.mechanism == "growth"), None)

    def compartment_of(self, name: str) -> Compartment:
        """A metabolite's. One that names none is in the first."""
        own = self.metabolites[self.metabolite_index[name]].compartment
        return next(
            (item for item in self.compartments if own in (None, item.id)), Compartment(own or "cell")
        )

    @property
    def molar(self) -> float:
        """The unit of concentration, in mol/L."""
        return molar_size(self.units.concentration, self.cell_volume or USUAL_CELL_VOLUME)

    def capacity(self, name: str) -> float:
        """The flux that changes a metabolite's concentration by 1 per time; for the medium, at 1 gDW/L."""
        cell_volume, compartment = self.cell_volume or USUAL_CELL_VOLUME, self.compartment_of(name)
        first = self.compartments[0].volume if self.compartments else 1.0
        volume = 1e3 / cell_volume if compartment.id == MEDIUM else compartment.volume / first
        return volume * self.molar / molar_size(self.units.extent, cell_volume)

    def flux_unit(self, name: str) -> str:
        return f"1/{self.units.time}" if self.growth and self.growth.id == name else self.units.rate

    @cached_property
    def culture_names(self) -> tuple[str, ...]:
        """`biomass`, and then the parameters that a model has by having a medium."""
        return (BIOMASS, DILUTION_RATE, FEED_RATE, *(FEED + name for name in self.medium)) * bool(self.medium)

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        return (*(item.id for item in self.parameters), *self.culture_names[1:])

    @cached_property
    def definitions(self) -> dict[str, str]:
        """The formula of each name that has one. Unless it is taken, a reaction's id stands for its rate, and a
        compartment's for its volume."""
        taken = {*self.metabolite_index, *self.parameter_names, *self.culture_names}
        rates = {r.id: r.rate for r in self.reactions if r.rate is not None and r.id not in taken}
        volumes = {item.id: repr(item.volume) for item in self.compartments if item.id not in taken}
        rules = {item.id: item.rule for item in self.metabolites if item.rule}
        observed = {item.id: item.formula for item in self.observables}
        return volumes | rates | rules | dict(self.formulas) | observed

    def formula(self, text: str) -> Formula:
        """`text`, in which a word such as `pi` or `time` is special unless the model has it as a name."""
        if text not in self._parsed:
            # With `inf` among the words, 1/0 is no error.
            unused = {"inf", "nan"} - set(re.findall(r"\w+", text))
            names = {name for name in self._special_names if not re.search(rf"\b{name}\s*\(", text)}
            self._parsed[text] = parse_formula(text, "formula", EVERYTHING - unused - names)
        return self._parsed[text]

    def reads(self, text: str) -> list[str]:
        """The names without a formula that `text` rests on, through any that have one."""
        found, pending = dict[str, None](), [text]
        while pending:
            new = [name for name in self.formula(pending.pop()).names if name not in found]
            found |= dict.fromkeys(new)
            pending += [self.definitions[name] for name in new if name in self.definitions]
        return [name for name in found if name not in self.definitions]

    def evaluate(self, text: str, known: dict[str, Any], time: Any = 0.0, watch: Watch | None = None) -> Any:
        """A formula on numbers or arrays. `known` gains the names that it needs; one without a formula is NaN."""
        formula = self.formula(text)
        for name in formula.names:
            if name not in known:
                own = self.definitions.get(name)
                known[name] = self.evaluate(own, known, time, watch) if own else np.float64(np.nan)
        with np.errstate(all="ignore"):
            return formula.evaluate(known, time, watch)

    @cached_property
    def reads_time(self) -> bool:
        others = [text for event in self.events for _, text in event.set]
        others += [item.error for item in self.observables if item.error]
        texts = [*(r.rate for r in self.reactions if r.rate), *self.definitions.values(), *others]
        return any(self.formula(text).reads_time for text in texts)

    @cached_property
    def derived(self) -> dict[str, Any]:
        """A cache for what other modules work out from the model alone."""
        return {}

    @cached_property
    def _parsed(self) -> dict[str, Formula]:
        return {}

    @cached_property
    def _special_names(self) -> frozenset[str]:
        return EVERYTHING & {*self.metabolite_index, *self.parameter_names, *self.definitions}

    @cached_property
    def genes(self) -> tuple[str, ...]:
        rules = [parse_rule(reaction.genes) for reaction in self.reactions if reaction.genes]
        return tuple(dict.fromkeys(gene for rule in rules for gene in genes_of(rule)))

    @cached_property
    def enzymes(self) -> tuple[str, ...]:
        """Every enzyme once, in the order of the reactions. A `fixed` reaction counts as one."""
        return tuple(dict.fromkeys(reaction.enzyme for reaction in self.reactions))

    @cached_property
    def stoichiometry(self) -> np.ndarray:
        """Net coefficients of all metabolites (rows) in all reactions (columns)."""
        matrix = np.zeros((len(self.metabolites), len(self.reactions)))
        for column, reaction in enumerate(self.reactions):
            for sign, side in ((-1, reaction.substrates), (1, reaction.products)):
                for metabolite, coefficient in side:
                    matrix[self.metabolite_index[metabolite], column] += sign * coefficient
        matrix.flags.writeable = False
        return matrix

    @cached_property
    def correlated_gibbs(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The reactions whose `standard_gibbs` errors are correlated, and their correlation matrix.

        The matrix is singular where the energies obey a loop law, as eQuilibrator's do.
        """
        named = {name for first, second, _ in self.gibbs_correlations for name in (first, second)}
        index = {name: i for i, name in enumerate(name for name in self.reaction_index if name in named)}
        matrix = np.eye(len(index))
        for first, second, correlation in self.gibbs_correlations:
            matrix[index[first], index[second]] = matrix[index[second], index[first]] = correlation
        matrix.flags.writeable = False
        return tuple(index), matrix

    def balances(self, metabolites: tuple[str, ...]) -> np.ndarray:
        """The rows of the stoichiometry for `metabolites`."""
        return self.stoichiometry[[self.metabolite_index[name] for name in metabolites]]
