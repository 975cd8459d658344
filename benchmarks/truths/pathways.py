"""The true pathways by name."""

from functools import cache
from pathlib import Path

from .chassagnole import chassagnole
from .methionine import methionine
from .teusink import teusink
from .truth import Truth

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PATHWAYS = {"methionine": methionine, "teusink": teusink, "chassagnole": chassagnole}
# What searches and plans are given of each.
MEASURED = {
    "methionine": ("flux",),
    "teusink": ("flux", "concentration"),
    "chassagnole": ("flux", "concentration"),
}


@cache
def load_truth(name: str, data: Path = DATA) -> Truth:
    return PATHWAYS[name](data)
