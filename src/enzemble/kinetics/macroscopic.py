"""The constants that assays of a model's enzymes would give, named and in its units."""

from collections.abc import Iterator
from typing import NamedTuple

from enzemble.kinetics.laws import Kinetics
from enzemble.lanes.graph import Value, exp, product
from enzemble.model.model import Reaction
from enzemble.model.units import USUAL_CELL_VOLUME, molar_size

LARGEST_ENERGY = 1000.0  # kJ/mol. Far beyond it, Keq overflows
RELATIVE = "× reference"


class Macroscopic(NamedTuple):
    """`metabolite` is empty for a constant of the whole reaction."""

    reaction: str
    constant: str
    metabolite: str
    unit: str
    value: Value


def constants_of(kinetics: Kinetics, reactions: set[str] | None = None) -> list[Macroscopic]:
    """Those of `reactions`, or of all, in the model's order and units."""
    chosen = [r for r in kinetics.model.reactions if reactions is None or r.id in reactions]
    return [found for r in chosen for found in (*_of_law(kinetics, r), *_equilibrium(kinetics, r))]


def _of_law(kinetics: Kinetics, reaction: Reaction) -> Iterator[Macroscopic]:
    units, taken = kinetics.model.units, set[tuple[str, str]]()
    volume = kinetics.model.cell_volume or USUAL_CELL_VOLUME
    for constant, name, value, site in kinetics.law_of[reaction.id].constants(reaction):
        if constant.startswith("vmax"):
            value *= kinetics.anchoring(reaction)
            yield Macroscopic(reaction.id, constant, "", kinetics.model.flux_unit(reaction.id), value)
            if sites := kinetics.enzyme_concentration.get(reaction.id):
                capacity = molar_size(units.concentration, volume) / molar_size(units.extent, volume)
                kcat = constant.replace("vmax", "kcat")
                yield Macroscopic(reaction.id, kcat, "", f"1/{units.time}", value / (sites * capacity))
        elif not name:
            yield Macroscopic(reaction.id, constant, "", "", value)
        else:
            keys = constant, f"{constant}_{site or 'reverse'}", f"{constant}_{len(taken)}"
            taken.add((key := next(key for key in keys if (key, name) not in taken), name))
            unit = units.concentration if name in kinetics.reference.known else RELATIVE
            yield Macroscopic(reaction.id, key, name, unit, value * kinetics.concentration[name])


def _equilibrium(kinetics: Kinetics, reaction: Reaction) -> Iterator[Macroscopic]:
    model = kinetics.model
    if not reaction.is_reversible or abs(kinetics.reference.typical_gibbs[reaction.id]) >= LARGEST_ENERGY:
        return
    orders = [*((name, -count) for name, count in reaction.substrates), *reaction.products]
    if all(name in kinetics.reference.known for name, _ in orders):
        ratio = product(kinetics.concentration[name] ** order for name, order in orders)
        power, unit = round(sum(order for _, order in orders), 9), model.units.concentration
        unit = {0: "", 1: unit, -1: f"1/{unit}"}.get(power, f"{unit}^{power:g}")  # type: ignore[call-overload]
        yield Macroscopic(reaction.id, "keq", "", unit, ratio * exp(-kinetics.gibbs[reaction.id] / model.rt))
