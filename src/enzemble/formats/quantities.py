"""A table's entries as a model's quantities: constants, energies and reference fluxes."""

from collections.abc import Iterable
from math import inf

from enzemble.errors import InputError, InputProblem, listing, refuse, shown
from enzemble.formats.entries import Entry, Reader
from enzemble.formats.headings import Labels, meanings
from enzemble.formats.names import Names, letters
from enzemble.formats.units import factor
from enzemble.model.constant_checks import quantity_faults
from enzemble.model.quantity import Quantity

ROLES = meanings(name="reaction reactions rxn id reactionid rxnid", unit="units", scale="")


def range_word(text: str) -> Labels | None:
    end = {"min": "low", "minimum": "low", "max": "high", "maximum": "high"}.get(letters(text))
    return {"statistic": end} if end else None


def quantity(reader: Reader, entry: Entry, kind: str, target: str) -> Quantity | None:
    """A number, a mean with its sd, or a range, in the unit `target`.

    Bounds cut off a mean with an sd. None where the value is missing.
    """
    if entry.value is None and entry.low is None and entry.high is None:
        return None
    unit, scale = reader.titles.unit_and_scale(
        kind, entry.labels.get("unit", ""), entry.labels.get("scale", "")
    )
    if reader.layout.heading(entry.column).startswith(("-", "−", "–")):
        scale = "negated"
    if scale not in ("", "absolute"):
        raise ValueError(f"the values are said to be {scale}", "Give the values themselves")
    if not (ratio := factor(unit or target, target)):
        remedy = f"Give it in {target}" if target else "Give no unit, and the value in the model's units"
        raise ValueError(f"{shown(unit)} is not a unit for {kind}", remedy)
    value, sd, low, high = (
        None if number is None else float(f"{number * ratio:.14g}") for number in entry[3:]
    )
    if value is not None and sd:
        amount = Quantity(-inf if low is None else low, inf if high is None else high, value, sd)
    elif low is not None and high is not None:
        amount = Quantity(low, high)
    elif value is not None and low is None and high is None:
        amount = Quantity.exactly(value)
    else:
        raise ValueError("only one bound is given", "Give both, or a value with its sd")
    refuse(InputProblem(*fault) for fault in quantity_faults(reader.place(entry.row, entry.column), amount))
    return amount


def scaled(value: Quantity, factor: float) -> Quantity:
    def times(number: float) -> float:
        return float(f"{number * factor:.12g}") + 0.0

    low, high = sorted((times(value.low), times(value.high)))
    mean = None if value.mean is None else times(value.mean)
    return Quantity(low, high, mean, value.sd and abs(times(value.sd)))


def by_reaction(
    tables: Iterable[Reader], names: Names, kind: str, target: str
) -> dict[str, tuple[Quantity, Labels]]:
    """Each reaction's quantity, and its labels. The tables may be for a larger network."""
    values: dict[str, tuple[Quantity, Labels]] = {}

    def add(entry: Entry) -> None:
        amount, name = quantity(reader, entry, kind, target), names.find(entry.labels["name"])
        if amount and name and values.setdefault(name, (amount, entry.labels))[0] != amount:
            raise ValueError(f"{name} has two different values", "Keep one row, and one column of values")

    for reader in tables:
        before = len(values), len(reader.findings.problems)
        reader.read(add)
        if before == (0, len(reader.findings.problems)) and not values and not reader.is_one_of_many:
            remedy = f"Use its names, such as {listing(names.names, 3)}"
            raise InputError.at(reader.sheet.place(), "gives no value for any reaction of the model", remedy)
    return values
