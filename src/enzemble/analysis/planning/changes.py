"""What `optimize` may change: each enzyme that is there, and each new pathway as a whole."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from enzemble.analysis.planning.trials import Bench, Lever, enzyme_levers
from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.names import Names

Change = tuple[Lever, ...]  # that get the same fold


def absent_enzymes(bench: Bench, base: pd.DataFrame) -> frozenset[str]:
    return bench.ensemble.kinetics.reference.absent - set(base["name"][base["kind"] == "enzyme"])


def changes_for(bench: Bench, base: pd.DataFrame, written: Sequence[str]) -> list[Change]:
    """By default every enzyme. A `fixed` flux is changed only if it is named."""
    model = bench.ensemble.kinetics.model
    levers = {lever.name: lever for lever in enzyme_levers(model)}
    names = Names(levers)
    for name in written:
        if not names.find(name):
            remedy = did_you_mean(name, levers, f"Choose from {listing(levers)}")
            raise InputError.at("enzymes", f"{shown(name)} is no enzyme of the model", remedy)
    wanted = {names.find(name) for name in written}
    chosen = [own for name, own in levers.items() if name in wanted or (own.kind == "enzyme" and not wanted)]
    absent = absent_enzymes(bench, base)
    new = [lever for lever in chosen if lever.name in absent]
    return [(lever,) for lever in chosen if lever not in new] + _pathways(bench, new, absent)


def _pathways(bench: Bench, new: list[Lever], absent: frozenset[str]) -> list[Change]:
    """Enzymes that share a metabolite which nothing else makes or uses do nothing without each other."""
    model = bench.ensemble.kinetics.model
    touches, enzymes = model.balances(model.balanced) != 0, np.array([r.enzyme for r in model.reactions])
    own = touches[~touches[:, ~np.isin(enzymes, list(absent))].any(axis=1)]
    links = np.reshape([own[:, enzymes == lever.name].any(axis=1) for lever in new], (len(new), len(own)))
    count, groups = connected_components(links @ links.T) if new else (0, ())
    return [tuple(lever for lever, own in zip(new, groups, strict=True) if own == i) for i in range(count)]
