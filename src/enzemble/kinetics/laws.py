"""A model's rate laws, as functions of its parameters."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from enzemble.errors import refuse
from enzemble.kinetics.discrepancy import Discrepancy, bent
from enzemble.kinetics.enzyme import Enzyme
from enzemble.kinetics.parameters import Parameters, stack
from enzemble.kinetics.variant import PLAIN, Variant, bend_labels, sparse_weights
from enzemble.lanes.graph import Value, exp, exprel, product, total
from enzemble.lanes.program import Program
from enzemble.model.formula import parse_formula
from enzemble.model.model import Model, Reaction
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import ReferenceSpace, reference_space

# A reaction that rests at equilibrium exchanges a typical flux of the network, within a factor of 20 (95%).
EXCHANGE_SPREAD = 1.5


class Kinetics:
    """`flux`, `gibbs` (kJ/mol) and `concentration` give the reference state by name.

    A metabolite whose concentration nothing needs has 1 in its place.
    """

    def __init__(
        self,
        model: Model,
        discrepancy: bool = False,
        space: ReferenceSpace | None = None,
        variant: Variant = PLAIN,
    ) -> None:
        refuse(kinetic_problems(model))
        self.model, self.space = model, space or reference_space(model)
        self.parameters = Parameters()
        self.graph = self.parameters.graph
        self.flux, self.gibbs, self.concentration = self._reference()
        self._split_isoenzymes()
        centre = np.abs(self.space.flux(self.space.polytope.centre))
        self.typical_flux = float(np.median(centre[centre > 0])) if centre.any() else 1.0
        self._conductance = {r.id: self._conductance_of(r) for r in model.reactions if r.is_reversible}
        self.enzymes = [
            Enzyme(
                members,
                [self.gibbs[member.id] / model.rt for member in members],
                [self._conductance[member.id] for member in members],
                model.tense_activity,
                self.parameters,
                members[0].id in variant.cooperative,
            )
            for members in active_sites(model)
        ]
        self.enzyme_concentration = {
            r.id: self.parameters.amount(f"enzyme_concentration {r.enzyme}", r.enzyme_concentration)
            for r in model.reactions
            if r.enzyme_concentration
        }
        directions = self.space.direction.astype(int).tolist()
        self.discrepancy = (
            Discrepancy(model, directions, self.parameters, variant.exact) if discrepancy else None
        )
        self._probes: dict[str, dict[str, list[Value]]] = defaultdict(dict)
        for site, name in variant.probes:
            normals: list[Value] = [
                self.parameters.normal(label) for label in bend_labels("probe", site[0], name)
            ]
            for member in site:
                self._probes[member][name] = sparse_weights(*normals) if variant.sparse else normals

    def rates(self, relative: Mapping[str, Value]) -> dict[str, Value]:
        """Each rate at reference enzyme levels, given concentrations over the reference's (1 if left out)."""
        x = defaultdict(lambda: 1.0, relative)
        found = {
            reaction.id: rate
            for enzyme in self.enzymes
            for reaction, rate in zip(enzyme.reactions, enzyme.rates(x), strict=True)
        }
        rates = {r.id: found[r.id] if r.has_states else self._plain_rate(r, x) for r in self.model.reactions}
        for name, weights in self._probes.items():
            rates[name] *= bent(weights, x)
        if self.discrepancy:
            return {name: rate * self.discrepancy.factor(name, x) for name, rate in rates.items()}
        return rates

    def evaluate(self, results: list[Value], values: np.ndarray) -> np.ndarray:
        """`[result, draw]` for results that depend only on the parameters, whose `values` are given."""
        return Program(results, self.parameters.nodes)(values)

    def _reference(self) -> tuple[dict[str, Value], dict[str, Value], dict[str, Value]]:
        space, reactions = self.space, list(self.model.reaction_index)
        groups = {
            "flux": reactions,
            "gibbs": reactions,
            "log_concentration": list(self.model.metabolite_index),
        }
        labels = [f"{kind} {name}" for kind, names in groups.items() for name in names]
        maps = stack([space.flux, space.gibbs, space.log_concentration])
        values = iter(self.parameters.within(space.polytope, maps, labels))
        flux, gibbs, logs = ({name: next(values) for name in names} for names in groups.values())
        return flux, gibbs, {name: exp(value) for name, value in logs.items()}

    def _split_isoenzymes(self) -> None:
        groups = defaultdict(list)
        for reaction, direction in zip(self.model.reactions, self.space.direction, strict=True):
            if reaction.isoenzymes and direction:
                groups[reaction.isoenzymes, direction].append(reaction.id)
        for members in groups.values():
            whole = total(self.flux[name] for name in members)
            shares = self.parameters.shares([f"isoenzyme {name}" for name in members])
            self.flux |= {name: whole * share for name, share in zip(members, shares, strict=True)}

    def _conductance_of(self, reaction: Reaction) -> Value:
        if self.space.direction[self.model.reaction_index[reaction.id]]:
            return -self.model.rt * self.flux[reaction.id] / self.gibbs[reaction.id]
        if self.gibbs[reaction.id] == 0:
            return self.typical_flux * exp(
                EXCHANGE_SPREAD * self.parameters.normal(f"exchange {reaction.id}")
            )
        return 0.0

    def _plain_rate(self, reaction: Reaction, x: Mapping[str, Value]) -> Value:
        flux = self.flux[reaction.id]
        if reaction.rate is not None:
            law = parse_formula(reaction.rate)
            rate = law.evaluate({name: self.concentration[name] * x[name] for name in law.names})
            # The factor is 1 unless the reference concentrations are uncertain.
            return rate if flux == 0 else rate * (flux / law.evaluate(self.concentration))
        if reaction.is_fixed:
            return flux
        if reaction.mechanism == "diffusion":
            return flux * x[(reaction.substrates or reaction.products)[0][0]]
        energy = self.gibbs[reaction.id] / self.model.rt
        forward, backward = (
            product(x[name] ** order for name, order in side)
            for side in (reaction.substrates, reaction.products)
        )
        constant = self._conductance[reaction.id] / exprel(energy)
        return constant * forward - constant * exp(energy) * backward


def active_sites(model: Model) -> list[list[Reaction]]:
    """The reactions that have enzyme states, with those of a promiscuous enzyme together."""
    sites = defaultdict(list)
    for reaction in model.reactions:
        if reaction.has_states:
            sites[(reaction.enzyme,) if reaction.enzyme in model.promiscuous else reaction.id].append(
                reaction
            )
    return list(sites.values())
