"""Units as people spell them. Pint converts them, and is loaded only for a unit that no model can have."""

import re
from functools import cache, lru_cache
from typing import Any

from enzemble.model.declarations import BIOMASS, DILUTION_RATE, FEED_RATE, MEDIUM
from enzemble.model.model import Model
from enzemble.model.units import MOLAR, SECONDS, Units

TIME = r"(?i:m?s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_INVERSE = r"\^?(?:[-−–]1|⁻¹|[({][-−–]1[)}])"
_ARBITRARY = r"(?i:a\.?u\.?|r[fl]u|arbitrary units|od\d*|counts)"
# What looks like the unit of a value, convertible or not. A garbled µ counts, and MM, a medium, does not.
UNIT = (
    r"(?:(?:[munpf?]|[^\x00-\x7f]{1,2})?M|%(?: of \w+)?|m?U(?=/)|AU|(?i:[uµμ]m|a\.u\.?|rfu|ppm|arbitrary units"
    r"|(?:[munpf?]|[^\x00-\x7f]{1,2}|milli|micro|nano|pico)?mol(?:es?|ar)?"
    rf"|kcal|(?:k?j|cal|[munpµμ]?g|copies|molecules|counts)(?=\s*/| per |[\s·*]+\w+{_INVERSE}))"
    rf"|(?:1?/|per ){TIME}|{TIME}{_INVERSE})"
    rf"(?:\s*(?:/|\bper\b|[*·])\s*[^\s,;.()\[\]/*·]++(?: protein)?|[\s.]+[^\W\d]+{_INVERSE})*"
)


def target_unit(kind: str, units: Units) -> str:
    """The unit in which a model holds a `kind` of measurement or constant; empty for a pure number."""
    special = {"flux": units.rate, "vmax": units.rate, "kcat": f"1/{units.time}", "keq": "", "pool": ""}
    return special.get(kind, units.concentration)


def unit_of(kind: str, name: str, model: Model) -> str:
    """That of one quantity of a model. It is empty for a formula or a parameter whose unit nothing states."""
    if kind == "flux":
        return model.flux_unit(name)
    if kind == BIOMASS or (kind, name) == ("initial", BIOMASS) and name not in model.metabolite_index:
        return "gDW/L"
    if kind == "observable":
        terms = {term.strip() for term in model.definitions[name].split("+")}
        if terms <= model.metabolite_index.keys():
            return model.units.concentration
        return model.units.rate if terms <= model.reaction_index.keys() else ""
    if kind == "parameter":
        built_in = (
            f"1/{model.units.time}" if name in (DILUTION_RATE, FEED_RATE) else model.units.concentration
        )
        return next((item.unit or "" for item in model.parameters if item.id == name), built_in)
    return target_unit(kind, model.units)


def factor_for(unit: str, kind: str, name: str, model: Model) -> float | None:
    """`factor` to the `unit_of` a quantity. The cells' volume links amounts per litre and per gDW."""
    if not (target := unit_of(kind, name, model)) and kind != "pool":
        own = (model.units.concentration, model.units.rate)
        is_own = re.fullmatch(_ARBITRARY, unit) or any(factor(unit, other) == 1 for other in own)
        return 1.0 if is_own else None
    if (ratio := factor(unit, target)) or kind in ("pool", "parameter"):
        return ratio
    if target == "gDW/L":
        return factor(unit, "g/L")
    if (
        kind == "flux" and target != model.units.rate
    ):  # tables of fluxes list the growth rate under their unit
        return factor(unit, f"mmol/gDW/{model.units.time}")
    is_per_gram, is_divided = "gDW" in target, sum(item.id != MEDIUM for item in model.compartments) > 1
    # A litre may be the medium's, and a compartment has only a part of the cells' volume.
    is_doubtful = model.medium and is_per_gram if kind == "flux" else name in model.medium or is_divided
    if not model.cell_volume or is_doubtful:
        return None
    ratio = factor(unit, f"{target}*gDW/mL" if is_per_gram else f"{target}*mL/gDW")
    return ratio and ratio * model.cell_volume ** (1 if is_per_gram else -1)


def concentration_unit(text: str) -> str | None:
    """The key of `MOLAR` that `text` spells, if any."""
    letters = re.sub(r"\s", "", text).casefold().replace("μ", "u").replace("mol/l", "m")
    return next((unit for unit in MOLAR if unit.lower() == letters), None)


def time_unit(text: str) -> str | None:
    """The key of `SECONDS` that `text` spells, if any."""
    word = text.strip().lower()
    found = (unit for unit in SECONDS if word.startswith(unit))
    return next(found, None) if re.fullmatch(TIME, word) else None


@lru_cache(1_000)
def factor(unit: str, target: str) -> float | None:
    """What a number in `unit` is multiplied by to be in `target`. None where it cannot be."""
    if re.sub("[µμ]", "u", unit) == re.sub("[µμ]", "u", target):
        return 1.0
    for spelling, sizes in ((concentration_unit, MOLAR), (time_unit, SECONDS)):
        if (given := spelling(unit)) and (wanted := spelling(target)) and unit != "MM":
            return float(f"{sizes[given] / sizes[wanted]:.15g}")
    try:
        return float(f"{_registry().Quantity(1.0, _parsed(unit)).m_as(_parsed(target)):.15g}")
    except Exception:  # Pint's parser lets Python's own errors through, of many types
        return None


def _parsed(unit: str) -> Any:
    text = re.sub(r"[^\W\d]{3,}", lambda word: word[0].lower(), re.sub(r"g ?(C?DW|DCW)", "gdw", unit))
    text = re.sub(rf"(?<=[^\W\d])\s?{_INVERSE}\.?", "⁻¹ ", text).replace("KJ", "kJ")
    text = re.sub(r"^(/|per )", "1/", text)
    # No other number may reach Pint's arithmetic, and no lab means the prefix mega.
    if not text or len(text) > 60 or re.search(r"(?!^1\s*/)\d|[²³⁴-⁹⁰]|\bM[A-Za-z]|[%#]", text):
        raise ValueError(unit)
    return _registry().parse_units(text)


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    registry: Any = UnitRegistry()
    registry.define("gdw = [dry_weight]")
    return registry
