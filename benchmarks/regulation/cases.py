"""Pathways whose rates are known, and noisy experiments on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import enzemble

EXAMPLES = Path(enzemble.__file__).parent / "examples"
DATA = Path("../shared/data")


@dataclass(frozen=True)
class Case:
    """`truth` maps each condition to every variable and rate on a fine grid, and `before` holds their reference.

    `noise` maps each measured (kind, name) to its additive and proportional sd. `rates` are scored, and those in
    `given` have their reference flux in the table. The truth's column of an active enzyme is `<name>_active`.
    """

    name: str
    model: enzemble.Model
    truth: Mapping[str, pd.DataFrame]
    before: Mapping[str, float]
    times: np.ndarray
    noise: Mapping[tuple[str, str], tuple[float, float]]
    rates: list[str]
    given: list[str] = field(default_factory=list)
    referenced: bool = True

    def experiment(self, seed: int) -> pd.DataFrame:
        """A table of measurements, with no sd, and with the exact reference if `referenced`."""
        rng = np.random.default_rng(seed)
        known = [key for key in self.noise if key[0] != "flux"] + [("flux", name) for name in self.given]
        rows = [
            ("reference", np.nan, *key, self.before[column(*key)], 0.0) for key in known if self.referenced
        ]
        for condition, truth in self.truth.items():
            for key, (additive, proportional) in self.noise.items():
                exact = np.interp(self.times, truth["time"], truth[column(*key)])
                values = exact * np.exp(rng.normal(0, proportional, len(exact))) + rng.normal(
                    0, additive, len(exact)
                )
                rows += [(condition, t, *key, y, np.nan) for t, y in zip(self.times, values, strict=True)]
        return pd.DataFrame(rows, columns=["condition", "time", "kind", "name", "value", "sd"])


def column(kind: str, name: str) -> str:
    return f"{name}_active" if kind == "active_enzyme" else name


def paper_cases(data: Path = DATA) -> list[Case]:
    def case(name: str, times: np.ndarray, noise: dict, rates: list[str], given: list[str]) -> Case:
        folder = data / "regulation" / name
        truth = dict(list(pd.read_csv(folder / "truth.csv").groupby("condition")))
        before = pd.read_csv(folder / "reference.csv").groupby("variable")["value"].first().to_dict()
        model = enzemble.read_model(EXAMPLES / name / "model.toml")
        return Case(
            name, model, truth, before, times, {key: (sd, 0) for key, sd in noise.items()}, rates, given
        )

    chain = {("concentration", name): 0.05 for name in ("x1", "x2", "x3", "mRNA")} | {("enzyme", "e"): 0.05}
    leucine = {("concentration", "I2"): 0.05, ("concentration", "P"): 0.05}
    leucine |= {("enzyme", "E1"): 1.1e-4, ("enzyme", "E2"): 2.8e-5}
    return [
        case("unbranched", np.linspace(0, 20, 41), chain, ["v1", "v2", "v3"], []),
        case("leucine", np.linspace(0, 400, 21), leucine, ["v2", "v3"], ["v2", "v3"]),
    ]


def simulate(
    dynamics: Callable[..., tuple[list[float], dict[str, float]]],
    start: dict[str, float],
    span: float,
    settle: bool = True,
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """The `truth` and `before` of a case. `dynamics(on, **state)` gives the slopes, and the rates by name."""

    def at(on: bool, state: np.ndarray) -> tuple[list[float], dict[str, float]]:
        values = dict(zip(start, state, strict=True))
        slopes, rates = dynamics(on, **values)
        return slopes, values | rates

    def run(on: bool, state: np.ndarray, times: np.ndarray) -> np.ndarray:
        ends = (0, times[-1])
        return solve_ivp(lambda _, x: at(on, x)[0], ends, state, "LSODA", times, rtol=1e-9, atol=1e-12).y.T

    rest = np.array(list(start.values()), float)
    if settle:
        rest = run(False, rest, np.array([200 * span]))[0]
    times = np.linspace(0, span, 401)
    truth = pd.DataFrame([at(True, state)[1] for state in run(True, rest, times)]).assign(time=times)
    return {"step": truth}, at(False, rest)[1]
