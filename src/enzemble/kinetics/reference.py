"""The reference state of a draw, on which every rate law is anchored."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from enzemble.kinetics.parameters import Parameters, stack
from enzemble.lanes.graph import Value, exp, sqrt, total
from enzemble.model.declarations import BIOMASS
from enzemble.model.model import Model, Reaction
from enzemble.thermo.absence import lacks_enzyme
from enzemble.thermo.reference import ReferenceSpace

BIOMASS_SCALE = 0.1  # gDW/L


@dataclass(frozen=True, eq=False)
class Reference:
    """Each mapping is by name. Energies are in kJ/mol, and 0 for a reaction that has none.

    `concentration` is the scale of each metabolite: its concentration, or 1 if that is not `known`. Where it is
    zero, the rate laws are anchored at another, and its `level` over that scale is 0 in place of 1. `direction` is
    the sign of each flux, which is the same in every draw. A draw belongs to the prior only where `margin` is
    positive. `named` holds the model's own parameters.
    """

    model: Model
    flux: dict[str, Value]
    concentration: dict[str, Value]
    gibbs: dict[str, Value]
    known: frozenset[str]
    direction: dict[str, int]
    typical_flux: float
    typical_gibbs: dict[str, float]
    margin: Value = 1.0
    named: dict[str, Value] = field(default_factory=dict)
    level: dict[str, Value] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.model.medium:
            self.level[BIOMASS] = (self.model.biomass or 0.0) / BIOMASS_SCALE

    @classmethod
    def drawn(cls, model: Model, space: ReferenceSpace, parameters: Parameters) -> "Reference":
        """As a function of a point in the feasible `space`."""
        reactions, metabolites = list(model.reaction_index), list(model.metabolite_index)
        groups = {"flux": reactions, "gibbs": reactions, "log_concentration": metabolites}
        labels = [f"{kind} {name}" for kind, names in groups.items() for name in names]
        maps = stack([space.flux, space.gibbs, space.log_concentration])
        values = iter(parameters.within(space.polytope, maps, labels))
        fluxes, energies, levels = ([next(values) for _ in names] for names in groups.values())
        named = named_parameters(model, parameters, space.determined)
        settled = space.settled(fluxes, energies, levels, parameters.normal, named)
        for name, value in settled.parameters.items():
            named[name] = parameters.physical(f"parameter {name}", value)
        flux, gibbs, logs = (
            dict(zip(*pair, strict=True)) for pair in zip(groups.values(), settled[:3], strict=True)
        )
        direction, centre = (
            dict(zip(reactions, map(int, space.direction), strict=True)),
            space.polytope.centre,
        )
        zeros: dict[str, Value] = {item.id: 0.0 for item in model.metabolites if item.is_zero}
        return cls(
            model,
            flux | _isoenzyme_fluxes(model, flux, direction, parameters),
            {
                name: parameters.physical(f"anchor {name}", exp(value)) if name in zeros else exp(value)
                for name, value in logs.items()
            },
            gibbs,
            frozenset(name for name, has in zip(metabolites, space.has_concentration, strict=True) if has),
            direction,
            typical_size(space.flux(centre)),
            dict(zip(reactions, space.gibbs(centre).tolist(), strict=True)),
            settled.margin,
            {item.id: named[item.id] for item in model.parameters},
            zeros,
            space.notices,
        )

    @classmethod
    def stored(cls, model: Model, draws: Mapping[str, np.ndarray], parameters: Parameters) -> "Reference":
        """As inputs for the `draws` of a run, which are labelled as in `quantities`."""

        def value(label: str, otherwise: float) -> Value:
            return parameters.given(label, draws[label]) if label in draws else otherwise

        zeros: dict[str, Value] = {name: 0.0 for name in model.metabolite_index if f"anchor {name}" in draws}
        flux, gibbs = (
            {name: float(np.median(draws.get(f"{kind} {name}", 0.0))) for name in model.reaction_index}
            for kind in ("flux", "gibbs")
        )
        return cls(
            model,
            {name: value(f"flux {name}", 0.0) for name in flux},
            {
                name: value(f"{'anchor' if name in zeros else 'concentration'} {name}", 1.0)
                for name in model.metabolite_index
            },
            {name: value(f"gibbs {name}", 0.0) for name in gibbs},
            frozenset(name for name in model.metabolite_index if f"concentration {name}" in draws),
            {name: int(np.sign(median)) for name, median in flux.items()},
            typical_size(np.array(list(flux.values()))),
            gibbs,
            named=named_parameters(model, parameters),
            level=zeros,
        )

    @property
    def quantities(self) -> dict[str, dict[str, Value]]:
        """The fluxes, concentrations and energies that are known. A run labels them `flux NAME` and so on."""
        return {
            "flux": self.flux,
            "concentration": {
                name: value * self.level.get(name, 1.0)
                for name, value in self.concentration.items()
                if name in self.known
            },
            "gibbs": {r.id: self.gibbs[r.id] for r in self.model.reactions if r.is_reversible},
        }

    def energy(self, reaction: Reaction) -> Value:
        """ΔG/RT."""
        return self.gibbs[reaction.id] / self.model.rt

    def scale(self, name: str) -> Value:
        """The concentration, or the biomass, at which x is 1."""
        return self.concentration.get(name, BIOMASS_SCALE if name == BIOMASS else 1.0)

    def lacks_enzyme(self, reaction: Reaction) -> bool:
        """Whether a reaction without flux would run at the reference if its enzyme were there."""
        return lacks_enzyme(
            reaction, not self.direction[reaction.id], self.level, self.gibbs[reaction.id] == 0
        )

    @cached_property
    def absent(self) -> frozenset[str]:
        """The enzymes whose level at the reference is 0."""
        present = {reaction.enzyme for reaction in self.model.reactions if not self.lacks_enzyme(reaction)}
        return frozenset(self.model.enzymes) - present

    def capacity(self, reaction: Reaction, parameters: Parameters) -> Value:
        """The flux that an idle reaction could carry: about half its Vmax if that is given, else a typical one."""
        if self.lacks_enzyme(reaction) and reaction.enzyme not in self.absent:
            return 0.0  # the enzyme is there for its other reactions, and cannot do this one
        given = {constant.kind: constant.value.centre for constant in reaction.constants}
        if "kcat" in given and reaction.enzyme_concentration:
            given["vmax"] = given["kcat"] * reaction.enzyme_concentration.centre
        label, usual = f"capacity {reaction.id}", given["vmax"] / 2 if "vmax" in given else self.typical_flux
        return parameters.physical(
            label, usual * exp(parameters.prior.exchange_spread * parameters.normal(label))
        )

    def conductance(self, reaction: Reaction, parameters: Parameters) -> Value:
        """-v/(ΔG/RT) at the reference, where the enzyme has the level 1. At equilibrium it is the exchange flux."""
        if self.direction[reaction.id]:
            return -self.model.rt * self.flux[reaction.id] / self.gibbs[reaction.id]
        if self.lacks_enzyme(reaction) or any(name in self.level for name, _ in reaction.substrates):
            return self.capacity(reaction, parameters) / sqrt(1 + self.energy(reaction) ** 2)
        label = f"exchange {reaction.id}"
        spread = parameters.prior.exchange_spread
        return parameters.physical(label, self.typical_flux * exp(spread * parameters.normal(label)))


def named_parameters(model: Model, parameters: Parameters, without: Collection[str] = ()) -> dict[str, Value]:
    free = [item for item in model.parameters if item.id not in without]
    return {item.id: parameters.named(f"parameter {item.id}", item) for item in free}


def typical_size(fluxes: np.ndarray) -> float:
    return float(np.median(np.abs(fluxes[fluxes != 0]))) if fluxes.any() else 1.0


def _isoenzyme_fluxes(
    model: Model, flux: Mapping[str, Value], direction: Mapping[str, int], parameters: Parameters
) -> dict[str, Value]:
    groups = defaultdict(list)
    split: dict[str, Value] = {}
    for reaction in model.reactions:
        if reaction.isoenzymes and reaction.rate is None and direction[reaction.id]:
            groups[reaction.isoenzymes, direction[reaction.id]].append(reaction.id)
    for members in groups.values():
        whole = total(flux[name] for name in members)
        shares = parameters.shares([f"isoenzyme {name}" for name in members])
        split |= {name: whole * share for name, share in zip(members, shares, strict=True)}
    return split
