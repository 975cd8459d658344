"""A model's rate laws, as functions of its parameters."""

from collections import defaultdict
from collections.abc import Mapping
from importlib import import_module

import numpy as np

from enzemble.errors import refuse
from enzemble.kinetics.discrepancy import Discrepancy, deviation
from enzemble.kinetics.parameters import Parameters
from enzemble.kinetics.rate_law import RateLaw
from enzemble.kinetics.reference import Reference
from enzemble.kinetics.variant import PLAIN, Variant, sparse_weights
from enzemble.lanes.graph import Value
from enzemble.lanes.program import Program
from enzemble.model.model import Model, Reaction
from enzemble.model.validation import kinetic_problems
from enzemble.thermo.reference import reference_space


class Kinetics:
    """By default the parameters follow the prior, and the reference is drawn from its feasible `space`.

    `stored` gives the parameters and the reference of a run instead. `flux`, `gibbs` and `concentration` are the
    reference's.
    """

    def __init__(
        self,
        model: Model,
        discrepancy: bool = False,
        variant: Variant = PLAIN,
        stored: tuple[Parameters, Reference] | None = None,
    ) -> None:
        if stored is None:
            refuse(kinetic_problems(model))
            self.space, parameters = reference_space(model), Parameters()
            stored = parameters, Reference.drawn(model, self.space, parameters)
        self.model, (self.parameters, self.reference) = model, stored
        self.graph, reference = self.parameters.graph, self.reference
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
        self.discrepancy = Discrepancy(reference, self.parameters, variant.exact) if discrepancy else None
        self._perturbations: dict[str, dict[str, list[Value]]] = defaultdict(dict)
        for term in variant.perturbations:
            normals: list[Value] = [self.parameters.normal(label) for label in term.labels]
            for member in term.reactions:
                self._perturbations[member][term.metabolite] = (
                    sparse_weights(*normals) if variant.sparse else normals
                )

    def rates(self, relative: Mapping[str, Value]) -> dict[str, Value]:
        """Each rate at reference enzyme levels, given concentrations over the reference's (1 if left out)."""
        x = defaultdict(lambda: 1.0, relative)
        found = {r.id: rate for law in self.laws for r, rate in zip(law.reactions, law.rates(x), strict=True)}
        rates = {name: found[name] for name in self.model.reaction_index}
        for name, weights in self._perturbations.items():
            rates[name] *= deviation(weights, x)
        if self.discrepancy:
            return {name: rate * self.discrepancy.factor(name, x) for name, rate in rates.items()}
        return rates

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
