"""What an intervention must keep to: ranges of concentrations, and a total amount of enzyme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from enzemble.analysis.planning.trials import Bench, Lever, enzyme_levers, find_output
from enzemble.errors import InputError
from enzemble.kinetics.state import Slot

# Unless told otherwise, no steady concentration may rise further than this fold. Where an ensemble settles
# higher still, the true pathway often does not settle at all.
CEILING = 100.0


@dataclass(frozen=True, eq=False)
class Limits:
    """Where `is_ceiling`, `high` is a multiple of the level before any change."""

    outputs: list[Slot]
    low: np.ndarray
    high: np.ndarray
    is_ceiling: np.ndarray

    def above(self, before: np.ndarray) -> "Limits":
        """For a base condition with the values `before[output, draw]`."""
        levels = np.fmax(pd.DataFrame(before).median(axis=1).to_numpy(float), 1.0)
        return replace(self, high=np.where(self.is_ceiling, self.high * levels, self.high))

    def excess(self, values: np.ndarray) -> np.ndarray:
        """The log of the worst fold by which `values[plan, time, output, draw]` are outside: `[plan, draw]`."""
        values = np.maximum(values, 1e-30)
        folds = np.maximum(self.low[:, None] / values, values / self.high[:, None])
        return np.log(folds.max(axis=(1, 2), initial=1.0))


def limits_for(bench: Bench, ranges: Mapping[str, tuple[float, float]], within: float | None) -> Limits:
    """`ranges` are in the model's units. `within` is a fold of the reference, for every balanced metabolite."""
    kinetics = bench.ensemble.kinetics
    model = kinetics.model
    limits = {Slot("concentration", name, True): (1 / within, within) for name in model.balanced if within}
    for written, (low, high) in ranges.items():
        slot = find_output(model, "limits", f"[{written.strip('[]')}]")
        if slot.name not in kinetics.reference.known:
            fault = f"{slot.name} has no reference concentration to compare with"
            raise InputError.at("limits", fault, "Give it one in the model, or limit the fold with `within`")
        limits[slot] = low, high
    named = {slot.name for slot in limits}
    capped = [
        Slot("concentration", name, True) for name in model.balanced if name not in named and not bench.times
    ]
    limits |= dict.fromkeys(capped, (0.0, CEILING))
    low, high = np.reshape(list(limits.values()), (-1, 2)).T
    return Limits(list(limits), low, high, np.arange(len(limits)) >= len(limits) - len(capped))


def enzyme_shares(bench: Bench, base: pd.DataFrame, levers: Sequence[Lever]) -> tuple[np.ndarray, str]:
    """Each lever's share of all the enzyme in the `base` condition, and what had to be assumed."""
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
    shares = np.array([amounts[name] if kind == "enzyme" else 0.0 for kind, name in levers])
    assumed = "Not every enzyme has a known amount, so all count alike at the reference towards the total."
    return shares / (sum(amounts.values()) or 1.0), "" if known else assumed
