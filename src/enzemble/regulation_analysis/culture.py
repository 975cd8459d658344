"""Specific rates and the growth rate, from the balances of the vessel (Nielsen & Villadsen 1994).

    μ = X'/X + D,    N·v = (c' - D·(c_feed - c)) / X,    D = dilution rate + feed rate / V

for the biomass X, each metabolite c of the medium, and the volume V over its first.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.model.declarations import BIOMASS, DILUTION_RATE, FEED, FEED_RATE, MEDIUM
from enzemble.model.measurements import Measurements
from enzemble.model.model import Model
from enzemble.model.units import MOLAR, MOLES_PER_GRAM
from enzemble.regulation_analysis.observations import Key, Values

CELLS, GROWTH = (BIOMASS, BIOMASS), ("growth", "growth")  # keys of the biomass and of its specific rate
FLOW, FEEDING = ("parameter", DILUTION_RATE), ("parameter", FEED_RATE)
VOLUME = ("volume", "volume")


def as_culture(model: Model, data: Measurements) -> Model:
    """The model with a medium and a flux per gDW, where the data have a biomass and the model leaves those open."""
    rows = data.rows
    if not (rows["kind"] == BIOMASS).any() or model.units.concentration not in MOLAR:
        return model
    outside = [] if model.medium else _outside(model, set(rows["name"][rows["kind"] == "concentration"]))
    states_rates = any(r.flux or r.rate for r in model.reactions if r is not model.growth)
    states_rates |= any(item.constants for item in model.reactions) or model.growth is not None
    states_rates |= bool(((rows["kind"] == "flux") & ~rows["relative"]).any())
    per_gram = (
        f"{dict(zip(MOLAR, MOLES_PER_GRAM, strict=True))[model.units.concentration]}/{model.units.time}"
    )
    units, notices = model.units, list(model.notices)
    if outside:
        if states_rates and not units.flux:
            fault = f"with a biomass, {units.rate} could be per litre of medium or of cells"
            remedy = f'Give units.flux = "{per_gram}", and the model\'s rates in that unit'
            raise InputError.at(model.place("units"), fault, remedy)
        notices.append(f"{listing(outside)}: only used or only made, so taken to be in the medium.")
    if not units.flux and (outside or model.medium):
        if states_rates:
            notices.append(
                f'Rates are in {units.rate} of cell volume. For rates per biomass, give units.flux = "{per_gram}".'
            )
        else:
            units = replace(units, flux=per_gram)
    metabolites = (replace(m, compartment=MEDIUM) if m.id in outside else m for m in model.metabolites)
    return replace(model, metabolites=tuple(metabolites), units=units, notices=tuple(notices))


def _outside(model: Model, measured: set[str]) -> list[str]:
    """Of a model that names no medium. What no reaction replaces or removes cannot be steady within a cell."""
    unplaced = [m.id for m in model.metabolites if m.balanced and m.id in measured and not m.compartment]
    balances = model.balances(tuple(unplaced))
    is_end = ~((balances > 0).any(axis=1) & (balances < 0).any(axis=1))
    if is_end.all():
        return unplaced
    if is_end.any() or not (model.growth or model.compartments or model.cell_volume):
        fault = (
            f"the data have a biomass, and nothing says which of {listing(unplaced)} are outside the cells"
        )
        remedy = f'Give those compartment = "{MEDIUM}"; if all are inside, list one under [compartments] and name it'
        raise InputError.at(model.place("metabolites"), fault, remedy)
    return []


def growth_name(model: Model) -> str:
    """That of the growth rate among the rates, which an ordinary reaction may have taken."""
    return (
        "growth rate"
        if any(r.id == "growth" and r is not model.growth for r in model.reactions)
        else "growth"
    )


def volume(starts: np.ndarray, feed_rates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """V at `times`, for a feed that steps to each row of `feed_rates` at its start."""
    durations = np.clip(times[:, None] - starts, 0, np.diff(starts, append=np.inf))
    return (1 + durations @ feed_rates).astype(np.float32)


def dilution(values: Values) -> np.ndarray:
    return np.atleast_2d(values.get(FLOW, 0.0) + values.get(FEEDING, 0.0) / values.get(VOLUME, 1.0))


def growth_rate(values: Values, slopes: Mapping[Key, np.ndarray]) -> np.ndarray:
    return slopes[CELLS] / values[CELLS] + dilution(values)


def specific_rates(model: Model, values: Values, slopes: Mapping[Key, np.ndarray]) -> dict[str, np.ndarray]:
    """The net production by the cells of each metabolite of the medium that has a slope, as a flux."""
    found = {}
    for name in model.medium:
        if (key := ("concentration", name)) in slopes:
            fed = values.get(("parameter", FEED + name), usual_feed(model, name))
            made = slopes[key] - dilution(values) * (fed - values[key])
            found[name] = model.capacity(name) * made / values[CELLS]
    return found


def usual_feed(model: Model, name: str) -> float:
    """The inflow is the model's own medium, unless a condition says otherwise."""
    amount = model.reference_value("concentration", name)
    return amount.centre if amount else 0.0
