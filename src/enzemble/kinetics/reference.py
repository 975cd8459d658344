"""The reference state of a draw, on which every rate law is anchored."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from enzemble.kinetics.parameters import Parameters, stack
from enzemble.lanes.graph import Value, exp, total
from enzemble.model.model import Model, Reaction
from enzemble.thermo.reference import ReferenceSpace

KINDS = ("flux", "concentration", "gibbs")


@dataclass(frozen=True, eq=False)
class Reference:
    """Each mapping is by name. Energies are in kJ/mol, and 0 for a reaction that has none.

    A metabolite whose concentration is not `known` has 1 in its place. `direction` is the sign of each flux,
    which is the same in every draw. A draw belongs to the prior only where `margin` is positive.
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

    @classmethod
    def drawn(cls, model: Model, space: ReferenceSpace, parameters: Parameters) -> "Reference":
        """As a function of a point in the feasible `space`."""
        reactions, metabolites = list(model.reaction_index), list(model.metabolite_index)
        groups = {"flux": reactions, "gibbs": reactions, "log_concentration": metabolites}
        labels = [f"{kind} {name}" for kind, names in groups.items() for name in names]
        maps = stack([space.flux, space.gibbs, space.log_concentration])
        values = iter(parameters.within(space.polytope, maps, labels))
        fluxes, energies, levels = ([next(values) for _ in names] for names in groups.values())
        *state, margin = space.settled(fluxes, energies, levels, parameters.normal)
        flux, gibbs, logs = (
            dict(zip(*pair, strict=True)) for pair in zip(groups.values(), state, strict=True)
        )
        direction, centre = (
            dict(zip(reactions, map(int, space.direction), strict=True)),
            space.polytope.centre,
        )
        return cls(
            model,
            flux | _isoenzyme_fluxes(model, flux, direction, parameters),
            {name: exp(value) for name, value in logs.items()},
            gibbs,
            frozenset(name for name, has in zip(metabolites, space.has_concentration, strict=True) if has),
            direction,
            typical_size(space.flux(centre)),
            dict(zip(reactions, space.gibbs(centre).tolist(), strict=True)),
            margin,
        )

    @classmethod
    def stored(cls, model: Model, draws: Mapping[str, np.ndarray], parameters: Parameters) -> "Reference":
        """As inputs for the `draws` of a run, which are labelled as in `quantities`."""

        def value(label: str, otherwise: float) -> Value:
            if label not in draws:
                return otherwise
            return parameters.input(label) if np.ptp(draws[label]) else float(draws[label][0])

        flux, gibbs = (
            {name: float(np.median(draws.get(f"{kind} {name}", 0.0))) for name in model.reaction_index}
            for kind in ("flux", "gibbs")
        )
        return cls(
            model,
            {name: value(f"flux {name}", 0.0) for name in flux},
            {name: value(f"concentration {name}", 1.0) for name in model.metabolite_index},
            {name: value(f"gibbs {name}", 0.0) for name in gibbs},
            frozenset(name for name in model.metabolite_index if f"concentration {name}" in draws),
            {name: int(np.sign(median)) for name, median in flux.items()},
            typical_size(np.array(list(flux.values()))),
            gibbs,
        )

    @property
    def quantities(self) -> dict[str, dict[str, Value]]:
        """What is known of each of `KINDS`. A run labels them `flux NAME` and so on."""
        return {
            "flux": self.flux,
            "concentration": {
                name: value for name, value in self.concentration.items() if name in self.known
            },
            "gibbs": {r.id: self.gibbs[r.id] for r in self.model.reactions if r.is_reversible},
        }

    def energy(self, reaction: Reaction) -> Value:
        """ΔG/RT."""
        return self.gibbs[reaction.id] / self.model.rt

    def conductance(self, reaction: Reaction, parameters: Parameters) -> Value:
        """-v/(ΔG/RT): at equilibrium the exchange flux, and 0 where the enzyme is absent."""
        if self.direction[reaction.id]:
            return -self.model.rt * self.flux[reaction.id] / self.gibbs[reaction.id]
        if self.gibbs[reaction.id] != 0:
            return 0.0
        label = f"exchange {reaction.id}"
        spread = parameters.prior.exchange_spread
        return parameters.physical(label, self.typical_flux * exp(spread * parameters.normal(label)))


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
