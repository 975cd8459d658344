"""Values from what is typed on a command line. Each function raises `ValueError` at text that it cannot read."""

from math import inf


def items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def all_items(texts: list[str]) -> list[str]:
    return [item for text in texts for item in items(text)]


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, items(text)))


def one_or_all(paths: list[str]) -> str | list[str]:
    return paths[0] if len(paths) == 1 else paths


def named_ranges(texts: list[str]) -> dict[str, tuple[float, float]]:
    """From `NAME=LOW,HIGH`, where an empty end is open."""
    found = {}
    for text in texts:
        name, ends = text.rsplit("=", 1)
        low, high = ends.split(",")
        if not name.strip():
            raise ValueError(text)
        found[name.strip()] = float(low.strip() or -inf), float(high.strip() or inf)
    return found
