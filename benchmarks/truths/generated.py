"""Sparse, feasible networks of any size, for measuring how time and memory grow.

The network grows downstream from its feeds. Each new reaction takes flux that an earlier one left open and
runs down a chemical potential, so the balances and the loop law hold by construction.
"""

from math import log

import numpy as np

from enzemble.model.model import GAS_CONSTANT, Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity

COFACTORS = (("ATP", "ADP"), ("NADH", "NAD"), ("NADPH", "NADP"))
SHAPES = {"extend": 0.56, "branch": 0.2, "cleave": 0.05, "condense": 0.05, "merge": 0.14}
REACTIONS_PER_FEED = 40
MOST_OPEN = 5  # ends that wait for a consumer; older ones are exported
COFACTOR_SHARE, EFFECTOR_SHARE = 0.3, 0.1
RT = GAS_CONSTANT * Model.temperature


def generated_network(reactions: int, seed: int = 0, uncertain: bool = False) -> Model:
    """A model with that many `reactions`, at least 8.

    Fluxes and concentrations are exact and energies are ranges, unless `uncertain`: then every flux has a 5%
    sd, and concentrations and standard energies are ranges, which couples the whole reference state.
    """
    growth = _Growth(np.random.default_rng(seed), uncertain)
    while (room := reactions - len(growth.reactions) - len(growth.open) - len(COFACTORS)) > 0:
        growth.step(room)
    while growth.open:
        growth.export()
    for pair in COFACTORS:
        growth.regenerate(pair)
    return Model(f"generated-{reactions}", tuple(growth.metabolites), tuple(growth.reactions))


class _Growth:
    def __init__(self, rng: np.random.Generator, uncertain: bool) -> None:
        self.rng, self.uncertain = rng, uncertain
        self.metabolites: list[Metabolite] = []
        self.reactions: list[Reaction] = []
        self.potential: dict[str, float] = {}
        self.level: dict[str, float] = {}
        self.open: dict[str, float] = {}  # flux that is made and not yet used
        self.spent: dict[tuple[str, str], float] = {}  # net flux from a pair's first member to its second
        self.fed = -REACTIONS_PER_FEED

    def step(self, room: int) -> None:
        """Adds at most `room` to the count of reactions and open ends."""
        shape = self.rng.choice(list(SHAPES), p=list(SHAPES.values())) if room > 2 else "extend"
        if room > 2 and (not self.open or len(self.reactions) >= self.fed + REACTIONS_PER_FEED):
            self.fed = len(self.reactions)
            self.convert([self.metabolite(0.0, balanced=False)], 1, self.rng.uniform(5, 10))
        elif len(self.open) > MOST_OPEN:
            self.export()
        elif shape in ("condense", "merge") and len(self.open) > 1:
            high, low = sorted(self.rng.choice(list(self.open), 2, False).tolist(), key=self.potential.get)[
                ::-1
            ]
            if shape == "condense":
                self.convert([high, low], 1, min(self.open[high], self.open[low]))
            elif self.potential[high] > self.potential[low] + 0.5:
                self.react([high], [low], self.open[high])
        else:
            source = str(self.rng.choice(list(self.open)))
            share = self.rng.uniform(0.2, 0.5) if shape == "branch" else 1.0
            self.convert([source], 2 if shape == "cleave" else 1, share * self.open[source])

    def metabolite(self, potential: float, balanced: bool = True, name: str | None = None) -> str:
        name = name or f"{'m' if balanced else 'x'}{len(self.metabolites)}"
        level = self.level[name] = self.rng.lognormal(-1, 1.2)
        amount = Quantity(level / 3, level * 3) if self.uncertain else Quantity.exactly(level)
        self.metabolites.append(Metabolite(name, amount, balanced))
        self.potential[name] = potential
        return name

    def convert(self, substrates: list[str], count: int, flux: float) -> None:
        """A reaction to `count` new metabolites; the first ones bring in the cofactors."""
        products, unused = [], [pair for pair in COFACTORS if pair not in self.spent]
        if len(substrates) == count == 1 and (unused or self.rng.random() < COFACTOR_SHARE):
            pair = unused[0] if unused else COFACTORS[self.rng.integers(len(COFACTORS))]
            if unused:
                self.metabolite(30.0, name=pair[0])
                self.metabolite(0.0, name=pair[1])
            way = 1 if self.rng.random() < 0.65 else -1
            self.spent[pair] = self.spent.get(pair, 0.0) + way * flux
            substrates, products = [pair[::way][0], *substrates], [pair[::way][1]]
        left = -self.gibbs(substrates, products) - self.drop()
        made = [self.metabolite(left / count) for _ in range(count)]
        self.open |= dict.fromkeys(made, 0.0)
        self.react(substrates, made + products, flux)

    def export(self) -> None:
        name, flux = next(iter(self.open.items()))
        self.react([name], [self.metabolite(self.potential[name] - 10 - self.drop(), balanced=False)], flux)

    def regenerate(self, pair: tuple[str, str]) -> None:
        made, used = pair if self.spent[pair] > 0 else pair[::-1]
        fuel = self.metabolite(self.gibbs([used], [made]) + self.drop(), balanced=False)
        self.react([used, fuel], [self.metabolite(0.0, balanced=False), made], abs(self.spent[pair]))

    def drop(self) -> float:
        return float(np.exp(self.rng.uniform(log(1), log(30))))

    def gibbs(self, substrates: list[str], products: list[str]) -> float:
        return sum(map(self.potential.__getitem__, products)) - sum(
            map(self.potential.__getitem__, substrates)
        )

    def react(self, substrates: list[str], products: list[str], flux: float) -> None:
        for sign, side in ((-1, substrates), (1, products)):
            for name in self.open.keys() & side:
                self.open[name] += sign * flux
        self.open = {name: left for name, left in self.open.items() if left > 1e-12}
        gibbs = self.gibbs(substrates, products)
        keys: dict = {"flux": Quantity.exactly(flux), "gibbs": Quantity(1.5 * gibbs, 0.5 * gibbs)}
        if self.uncertain:
            logs = [sum(log(self.level[name] * 1e-3) for name in side) for side in (substrates, products)]
            standard = gibbs - RT * (logs[1] - logs[0])
            keys = {"flux": Quantity(mean=flux, sd=0.05 * flux)}
            keys["standard_gibbs"] = Quantity(standard - 3, standard + 3)
        if len(substrates) == len(products) == 2:
            keys["mechanism"] = str(self.rng.choice(["ordered", "random", "ping-pong"], p=[0.6, 0.2, 0.2]))
        nearby = [m.id for m in self.metabolites[-12:] if m.balanced and m.id not in substrates + products]
        if nearby and self.rng.random() < EFFECTOR_SHARE:
            effect = "inhibitors" if self.rng.random() < 0.7 else "activators"
            keys |= {effect: (str(self.rng.choice(nearby)),), "subunits": int(self.rng.choice([2, 4]))}
        name = f"v{len(self.reactions) + 1}"
        sides = [tuple((member, 1.0) for member in side) for side in (substrates, products)]
        self.reactions.append(Reaction(name, sides[0], sides[1], name, **keys))
