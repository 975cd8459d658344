"""What an intervention must keep to: life, ranges of fluxes and concentrations, and a total amount of enzyme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pandas as pd

from enzemble.analysis.planning.changes import Change, absent_enzymes
from enzemble.analysis.planning.trials import Bench, enzyme_levers, find_output
from enzemble.errors import InputError
from enzemble.formats.names import Names
from enzemble.kinetics.state import THROUGHPUT, Slot

# Unless told otherwise, no steady concentration may rise further than this fold. Where an ensemble settles
# higher still, the true pathway often does not settle at all.
CEILING = 100.0
# Nor may growth, or in a pathway without it the largest flux, fall below this share of what it was.
ALIVE = 0.1


@dataclass(frozen=True, eq=False)
class Limits:
    """Where `is_default`, the ends are multiples of the level before any change.

    A culture stops when its medium runs out, so what `is_peak` counts by its greatest value over the times.
    """

    outputs: list[Slot]
    low: np.ndarray
    high: np.ndarray
    is_default: np.ndarray
    is_peak: np.ndarray

    @property
    def notices(self) -> list[str]:
        kinds = {
            slot.kind for slot, is_default in zip(self.outputs, self.is_default, strict=True) if is_default
        }
        texts = {
            "concentration": f"Concentrations without a limit were kept below {CEILING:g}-fold; --within changes that.",
            "flux": f"Growth was kept above {ALIVE:.0%} of its rate; --limit growth=LOW, changes that.",
        }
        return [text for kind, text in texts.items() if kind in kinds]

    def above(self, before: np.ndarray) -> "Limits":
        """For a base condition with the values `before[time, output, draw]`."""
        last = np.where(self.is_peak[:, None], before.max(axis=0), before[-1])
        levels = np.where(self.is_default, pd.DataFrame(last).median(axis=1).to_numpy(float), 1.0)
        return replace(self, low=self.low * np.fmin(levels, 1.0), high=self.high * np.fmax(levels, 1.0))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far `values[plan, time, output, draw]` are outside at worst, as a log fold: `[plan, draw]`."""
        values = np.where(self.is_peak[:, None], values.max(axis=1, keepdims=True), values)
        nearest = np.clip(values, self.low[:, None], self.high[:, None])
        least = np.minimum(np.abs(values), np.abs(nearest))
        return np.log1p((np.abs(values - nearest) / (least + 1e-30)).max(axis=(1, 2), initial=0.0))


def limits_for(
    bench: Bench, ranges: Mapping[str, tuple[float, float]], within: float | None, is_culture: bool
) -> Limits:
    """`ranges` are in the model's units. `within` is a fold of the reference, for every balanced metabolite."""
    kinetics = bench.ensemble.kinetics
    model = kinetics.model
    present = [name for name in model.balanced if kinetics.state({}).resting(name) != 0]
    limits = {Slot("concentration", name, True): (1 / within, within) for name in present if within}
    for written, ends in ranges.items():
        slot = find_output(
            model, "limits", f"[{written}]" if Names(model.balanced).find(written) else written
        )
        if slot.kind == "concentration" and slot.name not in kinetics.reference.known:
            fault = f"{slot.name} has no reference concentration to compare with"
            raise InputError.at("limits", fault, "Give it one in the model, or limit the fold with `within`")
        limits[slot] = ends
    defaults = {Slot("concentration", name, True): (-inf, CEILING) for name in present if not bench.times}
    life = THROUGHPUT
    if model.growth and kinetics.reference.direction[model.growth.id]:
        life = Slot("flux", model.growth.id, True)
    if any(kinetics.reference.direction.values()) and (model.steady or not bench.times):
        defaults[life] = ALIVE, inf
    # A ceiling on growth does not lift its floor.
    named = {slot[:2] for slot, (low, _) in limits.items() if slot[:2] != life[:2] or low > -inf}
    limits |= (defaults := {slot: ends for slot, ends in defaults.items() if slot[:2] not in named})
    low, high = np.reshape(list(limits.values()), (-1, 2)).T
    is_default = np.arange(len(limits)) >= len(limits) - len(defaults)
    return Limits(list(limits), low, high, is_default, is_default & is_culture)


def enzyme_shares(bench: Bench, base: pd.DataFrame, levers: Sequence[Change]) -> tuple[np.ndarray, str]:
    """The share of all the enzyme in the `base` condition that each change has at a fold of 1, and what was assumed."""
    model, levels = bench.ensemble.kinetics.model, bench.enzyme_levels()
    enzymes = [lever.name for lever in enzyme_levers(model) if lever.kind == "enzyme"]
    sites = {r.enzyme: r.enzyme_concentration for r in model.reactions if r.enzyme_concentration}
    measured = {name: level for (kind, name), level in levels.items() if kind == "enzyme"}
    stated = {name: amount.centre for name, amount in sites.items()}
    known = next((source for source in (measured, stated) if source.keys() >= set(enzymes)), None)
    amounts = {name: known[name] if known else 1.0 for name in enzymes}
    for row in base[base["kind"] == "enzyme"].drop_duplicates("name").itertuples():
        if row.name in amounts:
            amounts[row.name] *= row.value
    shares = np.array([sum(amounts[name] for kind, name in own if kind == "enzyme") for own in levers], float)
    whole = sum(amount for name, amount in amounts.items() if name not in absent_enzymes(bench, base))
    assumed = "Not every enzyme has a known amount, so all count alike at the reference towards the total."
    return shares / (whole or 1.0), "" if known else assumed
