"""A model's rate laws, as functions of its parameters."""

from collections import defaultdict
from collections.abc import Mapping
from importlib import import_module

import numpy as np

from enzemble.errors import refuse
from enzemble.kinetics.adaptation import Adaptation, adapts
from enzemble.kinetics.discrepancy import Discrepancy, deviation, ligands_of
from enzemble.kinetics.gene_levels import gene_level
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.prior import BY_NAME
from enzemble.kinetics.rate_law import RateLaw
from enzemble.kinetics.reference import Reference
from enzemble.kinetics.starting_point import starting_point
from enzemble.kinetics.state import ACTIVITY, Slot, State
from enzemble.kinetics.variant import PLAIN, Variant, sparse_weights
from enzemble.lanes.graph import Value
from enzemble.lanes.program import Program
from enzemble.model.genes import parse_rule
from enzemble.model.model import Model, Reaction
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import reference_space


class Kinetics:
    """By default the parameters follow the prior, and the reference is drawn from its feasible `space`.

    `stored` gives the parameters and the draws of a run instead. `flux`, `gibbs` and `concentration` are the
    reference's.
    """

    def __init__(
        self,
        model: Model,
        discrepancy: bool = False,
        variant: Variant = PLAIN,
        stored: tuple[Parameters, Mapping[str, np.ndarray]] | None = None,
        adaptation: bool = False,
    ) -> None:
        self.model, (self.parameters, draws) = model, stored or (Parameters(BY_NAME[model.prior]), None)
        refuse(kinetic_problems(model) if draws is None else ())
        if not model.has_reference:
            reference = starting_point(model, self.parameters, draws)
        elif draws is None:
            self.space = reference_space(model)
            reference = Reference.drawn(model, self.space, self.parameters)
        else:
            reference = Reference.stored(model, draws, self.parameters)
        self.graph, self.reference = self.parameters.graph, reference
        self.flux, self.gibbs, self.concentration = reference.flux, reference.gibbs, reference.concentration
        self.laws: list[RateLaw] = [
            import_module(f"enzemble.kinetics.rate_laws.{site[0].law.module}").Law(
                site, reference, self.parameters, site[0].id in variant.cooperative
            )
            for site in _sites(model)
        ]
        self.law_of = {reaction.id: law for law in self.laws for reaction in law.reactions}
        self.enzyme_concentration = {
            r.id: self.parameters.amount(f"enzyme_concentration {r.enzyme}", r.enzyme_concentration)
            for r in model.reactions
            if r.enzyme_concentration
        }
        is_approximate = discrepancy and any(reaction.law.is_approximate for reaction in model.reactions)
        self.discrepancy = Discrepancy(reference, self.parameters, variant.exact) if is_approximate else None
        can_adapt = adaptation and any(adapts(model, reaction) for reaction in model.reactions)
        self.adaptation = Adaptation(reference, self.parameters) if can_adapt else None
        self._perturbations: dict[str, dict[str, list[Value]]] = defaultdict(dict)
        for term in variant.perturbations:
            normals: list[Value] = [self.parameters.normal(label) for label in term.labels]
            for member in term.reactions:
                self._perturbations[member][term.metabolite] = sparse_weights(*normals)
        self._genes = {
            r.id: gene_level(parse_rule(r.genes), f"gene {r.id}", self.parameters)
            for r in model.reactions
            if r.genes
        }

    def state(
        self, x: Mapping[str, Value], inputs: Mapping[Slot, Value] | None = None, has_settled: bool = False
    ) -> State:
        """Where `x` gives no level, or `inputs` set nothing, it is as at the reference."""
        return State(self.reference, self._rate, x, inputs or {}, has_settled)

    def rates(self, x: Mapping[str, Value]) -> dict[str, Value]:
        """Each rate at the reference's levels of enzyme."""
        return self.state(x).rates()

    def anchoring(self, reaction: Reaction) -> Value:
        """The factor by which a law gives its reference flux although one of its ligands is absent there."""
        if not self._lacks_ligand(reaction):
            return 1.0
        law = self.law_of[reaction.id]
        return self.flux[reaction.id] / law.rates(self.state({}))[law.reactions.index(reaction)]

    def _lacks_ligand(self, reaction: Reaction) -> bool:
        ligands = (name for member in self.law_of[reaction.id].reactions for name in ligands_of(member))
        is_anchored = reaction.rate is None and bool(self.reference.direction[reaction.id])
        return (
            is_anchored
            and bool(self.reference.level)
            and any(name in self.reference.level for name in ligands)
        )

    def _rate(self, state: State, reaction: Reaction) -> Value:
        law, name = self.law_of[reaction.id], reaction.id
        rate = (
            law.rates(state)[law.reactions.index(reaction)]
            * self.anchoring(reaction)
            * self._deviation(name, state)
            * state.inputs.get(Slot(ACTIVITY, name, True), 1.0)
        )
        if self._lacks_ligand(reaction):
            rate *= 1 / self._deviation(name, self.state({}))

        def level(gene: str) -> Value:
            return 1.0 if gene == reaction.enzyme else state.inputs.get(Slot("enzyme", gene, True), 1.0)

        is_present = reaction.enzyme not in self.reference.absent
        rate *= (amount := state.inputs.get(Slot("enzyme", reaction.enzyme, True), float(is_present)))
        if self.adaptation:
            rate = self.adaptation.adapted(state, reaction, rate, amount)
        return rate * self._genes[name](level) if name in self._genes else rate

    def _deviation(self, name: str, x: Mapping[str, Value]) -> Value:
        return deviation(self._perturbations.get(name, {}), x) * (
            self.discrepancy.factor(name, x) if self.discrepancy else 1.0
        )

    def evaluate(self, results: list[Value], values: np.ndarray) -> np.ndarray:
        """`[result, draw]` for results that depend only on the parameters, whose `values` are given."""
        return Program(results, self.parameters.nodes)(values)


def active_sites(model: Model) -> list[list[Reaction]]:
    """The reactions that can have effectors, with those of a promiscuous enzyme together."""
    return [site for site in _sites(model) if site[0].is_saturable]


def _sites(model: Model) -> list[list[Reaction]]:
    sites = defaultdict(list)
    for reaction in model.reactions:
        is_shared = reaction.has_states and reaction.enzyme in model.promiscuous
        sites[(reaction.enzyme,) if is_shared else reaction.id].append(reaction)
    return list(sites.values())
