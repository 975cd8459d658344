"""The table of measurements, sorted by condition and variable, with the reference that each is set against."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from enzemble.errors import InputError
from enzemble.model.covariance import estimates
from enzemble.model.declarations import BIOMASS
from enzemble.model.estimates import as_one_estimate
from enzemble.model.measurements import REFERENCE, Measurements
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.roles import CELL, completed, outlying
from enzemble.posterior.redundancy import weighting

Key = tuple[str, str]  # the kind and the name
Values = dict[Key, np.ndarray]  # times (or one row for all times) by draws
ENZYME_KINDS = ("enzyme", "active_enzyme")
ASSUMED_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class Readings:
    """Values of one variable. `sd` is 0 where a value is exact, and NaN where its error is to be estimated.

    `censored` is as in `Series`. `samples` numbers each reading's sample, and is -1 where none is named.
    """

    times: np.ndarray
    values: np.ndarray
    sd: np.ndarray
    relative: np.ndarray
    censored: np.ndarray
    samples: np.ndarray

    @classmethod
    def single(cls, value: float, sd: float = 0.0) -> "Readings":
        numbers = np.array([[0], [value], [sd]], float)
        return cls(numbers[0], numbers[1], numbers[2], np.zeros(1, bool), np.zeros(1, int), np.full(1, -1))

    def subset(self, kept: np.ndarray | list[int]) -> "Readings":
        return Readings(*(column[kept] for column in vars(self).values()))

    def by_sample(self) -> "Readings":
        """Repeated readings of a sample at one time share its error, so their mean counts once."""
        if self.samples.max() < 0:
            return self
        labels = np.where(self.samples < 0, -1 - np.arange(len(self.samples)), self.samples)
        keys = np.column_stack([np.nan_to_num(self.times), labels, self.relative, self.censored])
        _, first, group, counts = np.unique(
            keys, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        values, sd = (np.bincount(group.ravel(), column) / counts for column in (self.values, self.sd))
        return replace(self.subset(first), values=values, sd=sd)


class Observations:
    """`before`, `during` and `steady` map a condition to its rows with negative time, other time and none.

    Relative values are made absolute where the reference's value is known; `unscaled` lists the other variables.
    """

    def __init__(self, model: Model, data: Measurements) -> None:
        self.model, self.source = model, data.source
        is_formula = data.rows["kind"] == "observable"
        self.unused = data.rows["name"][is_formula].unique().tolist()
        rows = data.rows[~is_formula] if self.unused else data.rows
        rows = completed(rows).reset_index(drop=True)
        times, values, relative, censored = (
            rows[column].to_numpy() for column in ("time", "value", "relative", "censored")
        )
        weights = _weights(model, rows)
        self.repeated = rows["condition"][weights < 1].unique().tolist()
        self.outliers: list[tuple[str, str]] = []  # the place and the name
        self.estimates = list(estimates(rows))
        samples = rows["sample"].where(rows["sample"] != "").factorize()[0]
        table = Readings(times, values, rows["sd"].to_numpy() / np.sqrt(weights), relative, censored, samples)
        conditions, kinds, names = (rows[column].tolist() for column in ("condition", "kind", "name"))
        phases = np.where(np.isnan(table.times), 2, table.times >= 0).tolist()
        members = defaultdict(list)
        for i, (condition, phase, kind, name) in enumerate(
            zip(conditions, phases, kinds, names, strict=True)
        ):
            members[condition, 2 if condition == REFERENCE else phase, (kind, name)].append(i)

        parts: list[dict[str, dict[Key, Readings]]] = [{}, {}, {}]
        for (condition, phase, key), indices in members.items():
            readings = table.subset(indices)
            sd = self._errors(
                readings.sd, key, is_reference=condition == REFERENCE or phase == 0, timed=phase < 2
            )
            readings = replace(readings, sd=sd)
            is_plain = phase != 1 and len(set(readings.relative)) == 1
            if is_plain and (is_out := outlying(readings.values, np.where(readings.censored, 0, sd))).any():
                self.outliers += [(rows["place"][i], key[1]) for i in np.array(indices)[is_out]]
                readings = readings.subset(~is_out)
            parts[phase].setdefault(condition, {})[key] = readings.by_sample()
        self.before, self.during, self.steady = parts
        self.shared = self.steady.pop(REFERENCE, {})
        self.unscaled: set[Key] = set()
        self.bases = self._bases(rows) if rows["per"].any() else {}
        self._scale()

    @staticmethod
    def _bases(rows: pd.DataFrame) -> dict[tuple[str, Key], tuple[str, str]]:
        """For each condition's flux that is given as a share of another: that other, and the place."""
        found = {}
        for (condition, name), part in rows[rows["kind"] == "flux"].groupby(["condition", "name"]):
            if len(shares := part[part["per"] != ""]):
                row = shares.iloc[0]
                if part["per"].nunique() > 1 or part["time"].notna().any():
                    fault = f"{name} is a share of {row['per']}, which must hold for all its rows, and without a time"
                    raise InputError.at(row["place"], fault, "Give the flux itself")
                found[condition, ("flux", name)] = row["per"], row["place"]
        return found

    def whole_fluxes(self, condition: str, values: Values) -> Values:
        """Each share among `values` times the draws of its base, whose error they then have in common."""
        found = {}
        for key in values:
            if (condition, key) in self.bases:
                name, place = self.bases[condition, key]
                if (base := ("flux", name)) not in values or (condition, base) in self.bases:
                    fault = f"{key[1]} is a share of {name}, whose own flux is not given"
                    raise InputError.at(place, fault, f"Give it in the condition {condition}")
                found[key] = values[key] * values[base]
        return found

    def is_input(self, key: Key) -> bool:
        kind, name = key
        if kind == "flux":
            return self.model.reactions[self.model.reaction_index[name]].is_fixed
        if kind == "concentration":
            return not self.model.metabolites[self.model.metabolite_index[name]].balanced
        return kind != BIOMASS

    def is_in_vessel(self, key: Key) -> bool:
        return key[0] == BIOMASS or (key[0] == "concentration" and key[1] in self.model.medium)

    def _errors(self, sd: np.ndarray, key: Key, is_reference: bool, timed: bool) -> np.ndarray:
        if self.is_input(key):
            return np.nan_to_num(sd) if key[0] == "parameter" or (not timed and len(sd) == 1) else sd
        return sd if is_reference else np.where(sd == 0, np.nan, sd)

    @cached_property
    def steady_states(self) -> list[str]:
        """The conditions with an untimed result."""
        return [name for name, variables in self.steady.items() if not all(map(self.is_input, variables))]

    @cached_property
    def manipulated(self) -> list[Key]:
        """Enzymes that were set, not measured: exact, and named in at most half of the steady states.

        Where such an enzyme is left out it is at the reference. Any other is then a missing value.
        """
        states = [self.steady[name] for name in self.steady_states]
        counts = Counter(key for variables in states for key in variables if key[0] in ENZYME_KINDS)
        noisy = {key for variables in states for key, readings in variables.items() if readings.sd.any()}
        return [key for key, count in counts.items() if 2 * count <= len(states) and key not in noisy]

    @cached_property
    def declared(self) -> dict[Key, Quantity]:
        """The reference values in the model file."""
        amounts = {("concentration", m.id): m.concentration for m in self.model.metabolites}
        model, fluxes = self.model, [reaction.flux for reaction in self.model.reactions]
        fluxes = as_one_estimate(fluxes, model.balances(model.balanced)) if model.steady else fluxes
        amounts |= {("flux", name): flux for name, flux in zip(model.reaction_index, fluxes, strict=True)}
        return {key: amount for key, amount in amounts.items() if amount is not None}

    def reference(self, condition: str, key: Key) -> Readings | None:
        """The condition's own rows before time 0, else those of the reference condition, else the model's.

        A range in the model file is a bound, which says too little to serve as a measurement.
        """
        if found := self.before.get(condition, {}).get(key) or self.shared.get(key):
            return found
        if (amount := self.declared.get(key)) and (amount.is_exact or amount.sd):
            return Readings.single(amount.centre, amount.sd or 0.0)
        return None

    def references(self, condition: str) -> dict[Key, Readings]:
        keys = {**self.declared, **self.shared, **self.before.get(condition, {})}
        return {key: found for key in keys if (found := self.reference(condition, key))}

    def _scale(self) -> None:
        for part in ({REFERENCE: self.shared}, self.before, self.during, self.steady):
            for condition, variables in part.items():
                for key, readings in variables.items():
                    if not readings.relative.any() or key[0] == "pool":
                        continue
                    subject = ("concentration", key[1]) if key[0] in ("initial", "clamp") else key
                    base = self._base(condition, subject)
                    if base is None:
                        self.unscaled |= set() if key[0] == "parameter" else {subject}
                        continue
                    factor = np.where(readings.relative, base, 1.0)
                    variables[key] = replace(
                        readings,
                        values=readings.values * factor,
                        sd=readings.sd * abs(factor),
                        relative=factor < -np.inf,
                    )

    def _base(self, condition: str, key: Key) -> float | None:
        for readings in (self.before.get(condition, {}).get(key), self.shared.get(key)):
            if readings and not readings.relative.all() and (REFERENCE, key) not in self.bases:
                return float(readings.values[~readings.relative].mean())
        amount = self.declared.get(key)
        return amount.centre if amount and (amount.is_exact or amount.sd) else None


def _weights(model: Model, rows: pd.DataFrame) -> np.ndarray:
    """Under 1 for the steady fluxes of one estimate, as in a fit. `by_sample` sees to the replicates of a sample."""
    is_judged = (rows["kind"] == "flux") & rows["time"].isna() & (rows["sd"] > 0) & (rows["censored"] == 0)
    is_judged &= (rows["correlations"] == "") & ((rows["condition"] != REFERENCE) | model.steady)
    if is_judged.sum() < 2:
        return np.ones(len(rows))
    is_judged &= (rows["sample"] == "") | ~rows.duplicated([*CELL, "sample"], keep=False)
    return weighting(model, rows, rows["sd"].to_numpy(), is_judged.to_numpy()).weights
