"""A pathway as its modeller describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from enzemble.model.quantity import Quantity

GAS_CONSTANT = 8.314e-3  # kJ/mol/K, to the digits that GRASP uses
MOLAR = {"M": 1.0, "mM": 1e-3, "uM": 1e-6, "nM": 1e-9}
SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0}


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
    "fixed": Mechanism("fixed", False, False, False),
}
ConstantKind = Literal["kcat", "vmax", "keq", "km", "ki", "ka"]
CONSTANT_KINDS: tuple[ConstantKind, ...] = get_args(ConstantKind)
Side = tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class Units:
    """Keys of `MOLAR` and `SECONDS`. Fluxes are concentration per time; energies are kJ/mol."""

    concentration: str = "mM"
    time: str = "h"


@dataclass(frozen=True)
class Metabolite:
    """`compound` is its entry in a database, such as `kegg:C00002`, by which eQuilibrator finds it.

    `unit_activity` says whether it is water or the proton; None leaves that to its name and `compound`.
    """

    id: str
    concentration: Quantity | None = None
    balanced: bool = True
    compound: str | None = None
    unit_activity: bool | None = None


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

    def __post_init__(self) -> None:
        # One order, so that a reaction equals itself however its constants were listed.
        object.__setattr__(self, "constants", tuple(sorted(self.constants, key=lambda item: item.key)))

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
    `gibbs_correlations` holds (reaction, reaction, correlation) for the errors of their `standard_gibbs`.
    `source` and `places` say where things were written, for messages; `notices` are what the reader assumed.
    `table_places` are the rows of a table from which reference values were taken.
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
        return tuple(metabolite.id for metabolite in self.metabolites if metabolite.balanced)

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
