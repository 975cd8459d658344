"""Units as people spell them. Pint converts them, and is loaded only for a unit that no model can have."""

import re
from functools import cache, lru_cache
from typing import Any

from enzemble.model.units import MOLAR, SECONDS, Units

TIME = r"(?i:m?s|secs?|seconds?|mins?|minutes?|h|hrs?|hours?|d|days?)"
_INVERSE = r"\^?(?:[-−–]1|⁻¹)"
# What looks like the unit of a value, convertible or not. A garbled µ counts, and MM, a medium, does not.
UNIT = (
    r"(?:(?:[munpf?]|[^\x00-\x7f]{1,2})?M|%|m?U(?=/)|AU|(?i:[uµμ]m|a\.u\.?|rfu|ppm|arbitrary units"
    r"|(?:[munpf?]|[^\x00-\x7f]{1,2}|milli|micro|nano|pico)?mol(?:es?|ar)?"
    rf"|kcal|(?:k?j|cal|[munpµμ]?g|copies|molecules|counts)(?=\s*/| per |[\s·*]+\w+{_INVERSE}))"
    rf"|(?:1?/|per ){TIME}|{TIME}{_INVERSE})"
    rf"(?:\s*(?:/|\bper\b|[*·])\s*[^\s,;.()\[\]/*·]++|[\s.]+[^\W\d]+{_INVERSE})*"
)


def target_unit(kind: str, units: Units) -> str:
    """The unit in which a model holds a `kind` of measurement or constant; empty for a pure number."""
    rate = f"{units.concentration}/{units.time}"
    special = {"flux": rate, "vmax": rate, "kcat": f"1/{units.time}", "keq": "", "pool": ""}
    return special.get(kind, units.concentration)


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
