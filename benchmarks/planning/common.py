"""Simulated measurements, and the error of an ensemble on conditions that it has not seen."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import DATA, MEASURED
from benchmarks.truths.truth import Truth

import enzemble

DRAWS = 512
KEYS = ["condition", "kind", "name"]

warnings.simplefilter("ignore", enzemble.Notice)


def arguments(description: str | None, pathway: bool = True, **counts: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if pathway:
        parser.add_argument("pathway", choices=["methionine", "teusink"])
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--threads", type=int)
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    return parser.parse_args()


def measured(truth: Truth, conditions: pd.DataFrame) -> pd.DataFrame:
    """Noise-free data for those of `conditions` that have a steady state. The others are wasted."""
    table = truth.measured(conditions[[*KEYS, "value"]], MEASURED[truth.name])
    return table[~table["condition"].isin(table["condition"][table["value"].isna()])]


def with_noise(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(value=table["value"] + table["sd"].fillna(0.0) * rng.standard_normal(len(table)))


def random_conditions(truth: Truth, count: int, length: float, rng: np.random.Generator) -> pd.DataFrame:
    """Noise-free data in `count` random directions of log enzyme space, each of that `length`."""
    names, parts = [name for name in truth.fluxes if truth.reference[name]], []
    while len(parts) < count:
        logs = rng.standard_normal(len(names))
        folds = list(zip(names, np.exp(length * logs / np.linalg.norm(logs)), strict=True))
        if len(table := measured(truth, truth.conditions({f"length {length:g}, {len(parts)}": folds}))):
            parts.append(table)
    return pd.concat(parts, ignore_index=True)


def against(run: enzemble.Run, unseen: pd.DataFrame, threads: int | None) -> pd.DataFrame:
    """The results in `unseen`, beside the summary of their predictions."""
    predicted = enzemble.predict(run, unseen[unseen["sd"].isna()].drop(columns="sd"), threads=threads)
    return unseen.dropna(subset="sd").merge(predicted.drop(columns="sd"), on=KEYS)


def rms(values: pd.Series, by: pd.Series | list[pd.Series]) -> pd.Series:
    return (values**2).groupby(by, sort=False).mean() ** 0.5


def draw_errors(run: enzemble.Run, unseen: pd.DataFrame, threads: int | None) -> pd.Series:
    """The RMS error of each condition and draw, which is infinite where the draw gives no prediction."""
    inputs = unseen[unseen["sd"].isna()].drop(columns="sd")
    rows = enzemble.predict(run, inputs, per_draw=True, threads=threads)
    rows = rows.merge(unseen.dropna(subset="sd"), on=KEYS, suffixes=("", "_true"))
    return rms(rows["value"] - rows["value_true"], [rows["condition"], rows["draw"]]).fillna(np.inf)


def first_conditions(table: pd.DataFrame, count: int) -> pd.DataFrame:
    return table[table["condition"].isin(table["condition"].unique()[:count])]
