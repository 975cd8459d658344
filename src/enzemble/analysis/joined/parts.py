"""The change in each log rate, split among its enzyme and its metabolites:

    ln v(t) - ln v(before) = Δ ln e + Σ_m ∫ ε_m d ln x_m

A sudden change is crossed on a straight line in ln x. Between knots, ε is the logarithmic mean of its ends, which
is exact where it is a power of x. What that leaves of each factor's change is shared among its metabolites by the
size of their steps, so the parts add up to rounding.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from enzemble.analysis.joined.paths import Path
from enzemble.kinetics import factors
from enzemble.kinetics.discrepancy import ligands_of
from enzemble.kinetics.laws import Kinetics
from enzemble.model.model import Model, Reaction
from enzemble.model.validation import DEAD_ENDS

ENZYME = "enzyme"
KINDS = (ENZYME, *factors.KINDS)
JUMP_STEPS = 32
STOPPED = 1e-9  # a rate below this share of the reference's has reached zero
AT_REST = 1e-3
ROUNDING = 1e-9


class Contributor(NamedTuple):
    reaction: str
    metabolite: str
    role: str


class Split(NamedTuple):
    """`parts[contributor]` and `kinds[reaction·kind]` each add up to `whole[reaction]`; all end in `[time, draw]`.

    They are NaN from the moment that the rate reaches zero.
    """

    parts: np.ndarray
    kinds: np.ndarray
    whole: np.ndarray


class Splitter:
    """`contributors` lists each reaction's enzyme and then its metabolites, and `owners` their reactions."""

    def __init__(self, kinetics: Kinetics, metabolites: Sequence[str]) -> None:
        self.kinetics, self.factors, model = kinetics, factors.Factors(kinetics, metabolites), kinetics.model
        links, count = self.factors.links, len(model.reactions)
        acting = [[] if r.is_fixed else ligands_of(r) for r in model.reactions]
        for link in links:
            acting[link.reaction].append(metabolites[link.metabolite])
        self.contributors = []
        for reaction, names in zip(model.reactions, acting, strict=True):
            self.contributors.append(Contributor(reaction.id, reaction.enzyme, ENZYME))
            self.contributors += [
                Contributor(reaction.id, name, _role(model, reaction, name)) for name in dict.fromkeys(names)
            ]
        self.owners = np.array([model.reaction_index[item.reaction] for item in self.contributors])
        row = {(r, name, role == ENZYME): i for i, (r, name, role) in enumerate(self.contributors)}
        parts = [row[r.id, r.enzyme, True] for r in model.reactions]
        kinds = [len(KINDS) * j for j in range(count)]
        for j, kind, i in links:
            reaction, name = model.reactions[j], metabolites[i]
            parts.append(row[reaction.id, name, False])
            kinds.append(
                len(KINDS) * j + (1 + kind if _binds(model, reaction, name) else KINDS.index("allostery"))
            )
        self._to_parts, self._to_kinds = _sums(parts, len(row)), _sums(kinds, count * len(KINDS))
        self._factor = np.array([3 * link.reaction + link.kind for link in links], int)
        self._to_factors = _sums(self._factor.tolist(), 3 * count)
        self._metabolite = np.array([link.metabolite for link in links], int)

    def split(self, values: np.ndarray, path: Path, wanted: np.ndarray) -> Split:
        """At the `wanted` knots of the `path` that the parameters' `values` take."""
        log_x, knots = _with_jumps(path)
        found = self.factors(values, np.exp(log_x))
        flux = self.kinetics.evaluate(list(self.kinetics.flux.values()), values)[:, None]
        with np.errstate(all="ignore"):
            steps = _mean(found.elasticities) * np.diff(log_x, axis=0).swapaxes(0, 1)[self._metabolite]
            sizes = np.abs(steps) + 1e-300
            left = np.diff(found.logs, axis=2).reshape(-1, *steps.shape[1:]) - _add(self._to_factors, steps)
            steps += (left / _add(self._to_factors, sizes))[self._factor] * sizes
            by_link = np.cumsum(steps, axis=1)[:, knots[wanted] - 1]

            levels = path.rates / found.rates[:, knots]
            before = np.where(np.isnan(path.levels)[:, None], levels[:, 0], path.levels[:, None])[:, None]
            by_enzyme = np.log(levels[:, wanted] / before)
            by_enzyme[np.abs(by_enzyme) < ROUNDING] = 0.0

            first = found.rates[:, :1]
            # A rate that rests at the reference is there only as small as rounding leaves it.
            floor = np.where(
                flux != 0, STOPPED * np.abs(flux), AT_REST * self.kinetics.reference.typical_flux
            )
            runs = found.rates * np.sign(first) > floor
            runs[:, knots] &= (levels > STOPPED) & (before > STOPPED)
            runs = np.logical_and.accumulate(runs, axis=1)[:, knots[wanted]]
            whole = np.where(runs, np.log(path.rates[:, wanted] / (first * before)), np.nan)
            terms = np.concatenate([by_enzyme, by_link])
            parts, kinds = _add(self._to_parts, terms), _add(self._to_kinds, terms)
        parts[~runs[self.owners]] = kinds[~np.repeat(runs, len(KINDS), axis=0)] = np.nan
        return Split(parts, kinds, whole)


def _with_jumps(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """ln x from the state before, with steps across each jump; and where the path's knots are in it."""
    ends = np.log(np.concatenate([path.before[None], path.x]))
    counts = np.where(path.jumps, JUMP_STEPS, 1)
    knots, segment = np.cumsum(counts), np.repeat(np.arange(len(counts)), counts)
    to_go = (knots[segment] - 1 - np.arange(len(segment))) / counts[segment]
    between = ends[1:][segment] - to_go[:, None, None] * np.diff(ends, axis=0)[segment]
    return np.concatenate([ends[:1], between]), knots


def _mean(elasticities: np.ndarray) -> np.ndarray:
    """The logarithmic mean of neighbours, or the arithmetic one where they are alike or differ in sign."""
    a, b = elasticities[:, :-1], elasticities[:, 1:]
    mean = 0.5 * (a + b)
    ratio = b / a
    apart = (ratio > 1.05) | ((ratio > 0) & (ratio < 0.95))
    mean[apart] = (b[apart] - a[apart]) / np.log(ratio[apart])
    return mean


def _sums(groups: list[int], count: int) -> csr_array:
    """Sparse, so that a NaN stays in its own group."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), (count, len(groups)))


def _add(sums: csr_array, terms: np.ndarray) -> np.ndarray:
    return (sums @ terms.reshape(len(terms), prod(terms.shape[1:]))).reshape(-1, *terms.shape[1:])


def _role(model: Model, reaction: Reaction, name: str) -> str:
    """Such as `substrate`, or `product and activator`."""
    inhibitors = [item for key in ("inhibitors", *DEAD_ENDS) for item in getattr(reaction, key)]
    holders = {
        "substrate": dict(reaction.substrates),
        "product": dict(reaction.products),
        "activator": reaction.activators,
        "inhibitor": inhibitors,
    }
    roles = " and ".join(role for role, names in holders.items() if name in names)
    return roles or (
        "competitor" if _binds(model, reaction, name) and reaction.enzyme in model.promiscuous else "effector"
    )


def _binds(model: Model, reaction: Reaction, name: str) -> bool:
    """Whether a metabolite acts at the active site. All that another one does counts as allostery."""
    is_shared = reaction.enzyme in model.promiscuous
    site = [r for r in model.reactions if r.enzyme == reaction.enzyme] if is_shared else [reaction]
    return any(name in ligands_of(replace(r, activators=(), inhibitors=())) for r in site)
