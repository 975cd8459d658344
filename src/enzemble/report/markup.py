"""HTML and SVG elements in which every plain string stays text."""

import math
import re

from markupsafe import Markup, escape

# XML has no way to write these, and one of them would spoil a saved figure.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tag(element: str, /, *children: object, **attributes: object) -> Markup:
    """An element. Children are escaped unless they are `Markup`, and attributes that are None are left out.

    Write `class_` for `class` and `font_size` for `font-size`. Floats are rounded to two decimals.
    """
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{element}{written}>{''.join(map(text, children))}</{element}>")


def _attribute(value: object) -> object:
    return round(value, 2) if isinstance(value, float) else value if isinstance(value, int) else text(value)


def text(value: object) -> Markup:
    return value if isinstance(value, Markup) else escape(_FORBIDDEN.sub("\ufffd", str(value)))


def number(value: float, digits: int = 3) -> str:
    """A number as a reader wants it: a few significant digits, and nothing where it is undefined."""
    if math.isnan(value):
        return ""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Two digits, or as many more as keep a share that is not whole from reading 100%."""
    digits = next((digits for digits in (2, 3, 4) if round(share, digits) != 1), 2 if share == 1 else 7)
    return f"{number(100 * share, digits)}%"


def quantity(kind: str, name: str) -> str:
    """As in `the flux of v1`, `the observable total` or `the biomass`."""
    return f"the {kind}" + {"biomass": "", "observable": f" {name}"}.get(kind, f" of {name}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = 5) -> str:
    """`a, b and c`, with a count in place of names beyond the first `most`."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))
