"""Units as people spell them."""

import re

from enzemble.model.model import MOLAR

_TIMES = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "min"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "h"),
}


def concentration_unit(text: str) -> str | None:
    """The key of `MOLAR` that `text` spells, if any."""
    letters = re.sub(r"\s", "", text).casefold().replace("μ", "u").replace("mol/l", "m")
    return next((unit for unit in MOLAR if unit.lower() == letters), None)


def time_unit(text: str) -> str | None:
    """The key of `SECONDS` that `text` spells, if any."""
    return _TIMES.get(text.strip().lower())


def rate_unit(text: str) -> tuple[str, str] | None:
    """The units of concentration and time in a spelling such as `mM/h`, `mmol/L/h` or `uM min-1`."""
    parts = re.fullmatch(r"(.+)/(\w+)|(.+?)[\s*·](\w+)\^?(?:-1|⁻¹)", text.strip()[:40])
    if not parts:
        return None
    concentration, time = concentration_unit(parts[1] or parts[3]), time_unit(parts[2] or parts[4])
    return (concentration, time) if concentration and time else None


def per_time_unit(text: str) -> str | None:
    """The unit of time in a spelling such as `1/s`, `/min` or `s-1`."""
    parts = re.fullmatch(r"(?:1?\s*/|per )\s*(\w+)|([a-zA-Z]+)\^?(?:-1|⁻¹)", text.strip()[:40])
    return time_unit(parts[1] or parts[2]) if parts else None
