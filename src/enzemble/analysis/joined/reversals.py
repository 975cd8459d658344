"""Metabolites that act against their role, such as an activator that slows its reaction.

The discrepancy lets a fit turn one metabolite's effect round, to stand in for a missing regulator that moves with
it. The rates then agree with the data, and this is the trace that is left.
"""

import numpy as np
import pandas as pd

from enzemble.analysis.joined.parts import Splitter
from enzemble.analysis.joined.paths import Path
from enzemble.model.model import Reaction
from enzemble.runs.results import labelled

SIGNS = {"substrate": 1, "activator": 1, "product": -1, "inhibitor": -1}
SURE = 0.99  # the share of draws that must agree
LEAST = 0.1  # the elasticity, and the metabolite's change in ln, that is worth naming


class Reversals:
    """`pairs` are the contributors whose role has a sign, in reactions that run as they are written."""

    def __init__(self, splitter: Splitter, metabolites: list[str]) -> None:
        model, self.factors = splitter.kinetics.model, splitter.factors
        roles = {
            (item.reaction, item.metabolite): item.role
            for item in splitter.contributors
            if item.role in SIGNS
        }
        links: dict[tuple[str, str, str], list[int]] = {}
        for i, link in enumerate(self.factors.links):
            reaction, name = model.reactions[link.reaction], metabolites[link.metabolite]
            role = roles.get((reaction.id, name))
            if (
                role
                and _has_sign(reaction, name, role)
                and splitter.kinetics.reference.direction[reaction.id] > 0
            ):
                links.setdefault((reaction.id, name, role), []).append(i)
        self.pairs = pd.DataFrame(list(links), columns=["reaction", "metabolite", "role"], dtype=str)
        self._links, self._metabolites = (
            list(links.values()),
            [metabolites.index(name) for _, name, _ in links],
        )

    def elasticities(self, values: np.ndarray, path: Path, knots: np.ndarray) -> np.ndarray:
        """`[pair, knot, draw]`; NaN where the rate runs backwards, and 0 where the metabolite has hardly moved."""
        found = self.factors(values, path.x[knots])
        moved = np.abs(np.log(path.x[knots] / path.before)).swapaxes(0, 1) > LEAST
        result = np.empty((len(self.pairs), len(knots), values.shape[1]))
        for row, links, i in zip(result, self._links, self._metabolites, strict=True):
            runs = found.rates[self.factors.links[links[0]].reaction] > 0
            row[:] = np.where(runs, found.elasticities[links].sum(axis=0) * moved[i], np.nan)
        return result

    def table(self, condition: str, times: np.ndarray, elasticities: np.ndarray) -> pd.DataFrame:
        """The first and last time of each reversal, and the elasticity where that is most wrong."""
        against = -self.pairs["role"].map(SIGNS).to_numpy(float)[:, None, None] * elasticities
        is_reversed = ((against > 0).mean(axis=2) > SURE) & ((against > LEAST).mean(axis=2) > 0.5)
        rows = np.flatnonzero(is_reversed.any(axis=1))
        worst = np.where(is_reversed, np.median(np.nan_to_num(against), axis=2), 0)[rows].argmax(axis=1)
        first, last = is_reversed[rows].argmax(axis=1), is_reversed[rows, ::-1].argmax(axis=1)
        keys = self.pairs.iloc[rows].assign(condition=condition, start=times[first], end=times[::-1][last])
        return labelled(keys, elasticities[rows, worst])


def _has_sign(reaction: Reaction, name: str, role: str) -> bool:
    """A known law may be anything, and whatever binds the active site of an MWC enzyme may activate it."""
    effectors = reaction.activators + reaction.inhibitors
    is_cooperative = reaction.subunits > 1 or bool(effectors)
    return reaction.rate is None and (not is_cooperative or role == "substrate" or name in effectors)
