"""The model file that a careful modeller would write for a true pathway, knowing no kinetic constant."""

from collections.abc import Mapping
from typing import Any

from enzemble.formats.model_file import model_from_mapping
from enzemble.formats.model_writer import model_text
from enzemble.model.equation import parse_equation
from enzemble.model.model import GAS_CONSTANT

from .simulator import Simulator, Variable

IRREVERSIBLE = [-60.0, -15.0]  # kJ/mol


def reaction(equation: str, **keys: Any) -> dict[str, Any]:
    return {"equation": equation, **keys}


def describe(
    simulator: Simulator,
    top: Mapping[str, Any],
    reactions: Mapping[str, Mapping[str, Any]],
    concentrations: Mapping[str, Variable],
    unbalanced: tuple[str, ...],
    reference: Mapping[str, float],
) -> str:
    """Adds the true reference fluxes, concentrations and Gibbs energies to `reactions`."""
    metabolites = {name: {"concentration": _rounded(reference[name])} for name in concentrations}
    for name in unbalanced:
        metabolites[name] = {**metabolites.get(name, {}), "balanced": False}
    written = {}
    for name, keys in reactions.items():
        written[name] = {"flux": _rounded(reference.get(name, 0.0)), **keys}
        if "rate" in keys or keys.get("mechanism") in ("fixed", "diffusion"):
            continue
        products = parse_equation(keys["equation"], name)[1]
        logs = (
            simulator.disequilibrium(name, concentrations[product].symbol, coefficient)
            for product, coefficient in products
            if product in concentrations and concentrations[product].symbol in simulator.reference
        )
        ratio, rt = next(logs, None), GAS_CONSTANT * top["temperature"]
        written[name]["gibbs"] = IRREVERSIBLE if ratio is None else _rounded(rt * ratio)
    return model_text(model_from_mapping({**top, "metabolites": metabolites, "reactions": written}))


def _rounded(value: float) -> float:
    return float(f"{value:.9g}")
