"""From a table's rows to what each condition sets, as arrays for the solvers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isclose, isnan, sqrt

import numpy as np
import pandas as pd

from enzemble.errors import InputProblem, listing, refuse
from enzemble.kinetics.laws import Kinetics
from enzemble.model.measurements import REFERENCE
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.simulate.balances import Slot
from enzemble.simulate.course_reference import with_course_concentrations
from enzemble.thermo.pools import conserved_pools

ENZYME_KINDS = ("enzyme", "active_enzyme")
ABSENT = 1e-30  # stands for a concentration of zero, whose logarithm some rate laws take


def is_input(rows: pd.DataFrame, model: Model) -> pd.Series:
    """Whether each row sets something, and is not a result."""
    fixed = [reaction.id for reaction in model.reactions if reaction.is_fixed]
    is_flux, is_level = rows["kind"] == "flux", rows["kind"] == "concentration"
    return ~((is_flux & ~rows["name"].isin(fixed)) | (is_level & rows["name"].isin(model.balanced)))


def pooled(rows: pd.DataFrame) -> tuple[float, float]:
    """The mean of replicates and its standard error, which is NaN for a single row without an sd."""
    values, sds = rows["value"].to_numpy(), rows["sd"].to_numpy()
    if (sds > 0).all():
        weights = sds**-2.0
        return float(values @ weights / weights.sum()), float(weights.sum() ** -0.5)
    if len(values) == 1:
        return float(values[0]), float(sds[0])
    return float(values.mean()), float(values.std(ddof=1) / sqrt(len(values)))


def with_reference(model: Model, rows: pd.DataFrame) -> tuple[Model, pd.DataFrame]:
    """The model with the table's reference fluxes and concentrations, and the rows that it did not absorb.

    A value that is exact, or an input, or that the model leaves open or bounds, narrows the prior. Any other is
    fitted like the rest.
    """
    metabolites, reactions = list(model.metabolites), list(model.reactions)
    given = rows[(rows["condition"] == REFERENCE) & rows["time"].isna() & ~rows["relative"]]
    absorbed: list[int] = []
    places = {}
    for (kind, name), group in given[given["kind"].isin(("flux", "concentration"))].groupby(["kind", "name"]):
        index = (model.reaction_index if kind == "flux" else model.metabolite_index)[name]
        known, (mean, sd) = model.reference_value(kind, name), pooled(group)
        is_set = is_input(group, model).all()
        sd = 0.0 if is_set and isnan(sd) else sd
        if known is not None and known.is_exact and sd == 0 and isclose(mean, known.low, rel_tol=1e-3):
            absorbed += list(group.index)  # it repeats the model, and is no measurement
        if known is not None and (known.is_exact or isnan(sd) or not known.low <= mean <= known.high):
            continue
        if known is not None and known.sd and sd > 0:
            if not is_set:
                continue
            mean, sd = pooled(pd.DataFrame({"value": [mean, known.centre], "sd": [sd, known.sd]}))
        if isnan(sd):
            quantity = Quantity(mean=mean, sd=abs(mean) / 10) if mean else Quantity.exactly(0.0)
        elif sd == 0:
            quantity = Quantity.exactly(mean)
        else:
            quantity = Quantity(known.low if known else -inf, known.high if known else inf, mean, sd)
        if kind == "flux":
            reactions[index] = replace(reactions[index], flux=quantity)
        elif mean > 0:
            metabolites[index] = replace(metabolites[index], concentration=quantity)
        else:
            continue
        absorbed += list(group.index)
        places[f"{'reactions' if kind == 'flux' else 'metabolites'}.{name}.{kind}"] = group["place"].iloc[0]
    model = replace(model, metabolites=tuple(metabolites), reactions=tuple(reactions), table_places=places)
    return with_course_concentrations(model, rows), rows.drop(absorbed)


@dataclass(frozen=True, eq=False)
class Conditions:
    """`mean` and `sd` are `[condition, slot]`. An input with an sd is log-normal, or normal if a flux."""

    names: Sequence[str]
    slots: Sequence[Slot]
    mean: np.ndarray
    sd: np.ndarray
    clamped: Sequence[frozenset[str]]

    @classmethod
    def of(cls, kinetics: Kinetics, rows: pd.DataFrame, scales: pd.DataFrame | None = None) -> "Conditions":
        """The inputs among `rows`. The reference's enzyme levels are taken from `rows`, or else `scales`."""
        model = kinetics.model
        names = list(dict.fromkeys(rows["condition"]))
        inputs = rows[is_input(rows, model)]
        refuse(scale_problems(kinetics, rows))
        refuse(_input_problems(inputs, model))
        baseline = enzyme_references(rows if scales is None else pd.concat([scales, rows]))
        settings: dict[tuple[str, Slot], tuple[float, float]] = {}
        keys = ["condition", "kind", "name", "relative"]
        # The active form of an enzyme comes last, and so overrides its total.
        inputs = inputs[inputs["condition"] != REFERENCE].sort_values(
            "kind", key=lambda kind: kind == "active_enzyme", kind="stable"
        )
        repeated = inputs.duplicated(keys, keep=False)
        means = {key: pooled(group) for key, group in inputs[repeated].groupby(keys, sort=False)}
        for *key, value, error in inputs[[*keys, "value", "sd"]].itertuples(index=False):
            condition, kind, name, relative = key
            mean, sd = means.get(tuple(key), (value, error))
            sd = 0.0 if isnan(sd) else sd
            if kind in ENZYME_KINDS and not relative and (kind, name) in baseline:
                level, spread = baseline[kind, name]
                mean, sd = mean / level, float(np.hypot(sd, mean * spread / level)) / level
            slot = input_slot(kind, name, relative)
            if not slot.relative:
                settings[condition, slot._replace(relative=True)] = 0.0, 0.0
            settings[condition, slot] = (max(mean, ABSENT) if slot.kind == "concentration" else mean), sd
        slots = {slot: i for i, slot in enumerate(dict.fromkeys(slot for _, slot in settings))}
        order = {name: i for i, name in enumerate(names)}
        table = np.zeros((2, len(names), len(slots)))
        table[0] = [slot.relative for slot in slots]
        clamped: list[set[str]] = [set() for _ in names]
        for (condition, slot), setting in settings.items():
            table[:, order[condition], slots[slot]] = setting
            if slot.kind == "concentration" and slot.name in model.balanced:
                clamped[order[condition]].add(slot.name)
        return cls(names, list(slots), table[0], table[1], [frozenset(held) for held in clamped])

    @cached_property
    def drawn(self) -> tuple[np.ndarray, ...]:
        """The conditions and slots of the inputs that are uncertain."""
        return np.nonzero((self.sd > 0) & ((self.mean > 0) | self._is_flux))

    @property
    def labels(self) -> list[str]:
        """One for the standard normal of each uncertain input."""
        pairs = zip(*self.drawn, strict=True)
        return [f"input {self.names[i]} {self.slots[j].kind} {self.slots[j].name}" for i, j in pairs]

    def cases(self, normals: np.ndarray) -> np.ndarray:
        """`[condition, slot, draw]` for `normals[label, draw]`."""
        cases = np.repeat(self.mean[:, :, None], normals.shape[1], axis=2)
        if len(normals):
            mean, sd, spread, is_flux = self._laws
            cases[self.drawn] = np.where(
                is_flux, mean + sd * normals, mean * np.exp(spread * (normals - spread / 2))
            )
        return cases

    def by_normals(self, cases: np.ndarray, by_cases: np.ndarray) -> np.ndarray:
        """A gradient by `cases` as one by their normals."""
        _, sd, spread, is_flux = self._laws
        return by_cases[self.drawn] * np.where(is_flux, sd, spread * cases[self.drawn])

    @cached_property
    def _is_flux(self) -> np.ndarray:
        return np.array([slot.kind == "flux" for slot in self.slots], dtype=bool)

    @cached_property
    def _laws(self) -> tuple[np.ndarray, ...]:
        mean, sd, is_flux = self.mean[self.drawn], self.sd[self.drawn], self._is_flux[self.drawn[1]]
        spread = np.sqrt(np.log1p((sd / np.where(is_flux, np.inf, mean)) ** 2))
        return tuple(column[:, None] for column in (mean, sd, spread, is_flux))


def input_slot(kind: str, name: str, relative: bool) -> Slot:
    if kind in ENZYME_KINDS:
        return Slot("enzyme", name, True)
    return Slot("concentration" if kind == "clamp" else kind, name, bool(relative) or kind == "pool")


def enzyme_references(rows: pd.DataFrame) -> dict[tuple[str, str], tuple[float, float]]:
    """The reference level and its error for each kind and enzyme that has one. A later row's source wins."""
    given = rows[(rows["condition"] == REFERENCE) & rows["kind"].isin(ENZYME_KINDS) & ~rows["relative"]]
    refuse(
        InputProblem(
            row.place,
            f"{row.name} is absent at the reference, so it has no multiples",
            "Give a positive level",
        )
        for row in given[given["value"] <= 0].itertuples()
    )
    levels = {key: pooled(group) for key, group in given.groupby(["kind", "name"])}
    return {key: (mean, 0.0 if isnan(sd) else sd) for key, (mean, sd) in levels.items()}


def scale_problems(kinetics: Kinetics, rows: pd.DataFrame) -> Iterator[InputProblem]:
    """Rows that need a reference value which the model lacks."""
    model = kinetics.model
    for row in rows.drop_duplicates(["kind", "name", "relative"]).itertuples():
        if row.kind == "flux" and row.relative and kinetics.flux[row.name] == 0:
            fault = f"{row.name} carries no flux at the reference, so a multiple of it says nothing"
            yield InputProblem(row.place, fault, "Give the flux in the model's units")
        is_level = row.kind in ("concentration", "clamp", "initial") and not row.relative
        if is_level and not kinetics.space.has_concentration[model.metabolite_index[row.name]]:
            remedy = f"Give its concentration in the model or in a row for the condition '{REFERENCE}'"
            yield InputProblem(
                row.place, f"{row.name} has no reference concentration to compare with", remedy
            )


def _input_problems(inputs: pd.DataFrame, model: Model) -> Iterator[InputProblem]:
    for row in inputs[inputs["kind"] == "pool"].itertuples():
        held = inputs[(inputs["condition"] == row.condition) & (inputs["kind"] == "clamp")]["name"]
        free = tuple(name for name in model.balanced if name not in set(held))
        pools = conserved_pools(model.balances(free))
        own = [pool for pool in pools if row.name in free and pool[free.index(row.name)]]
        named = inputs[(inputs["condition"] == row.condition) & (inputs["kind"] == "pool")]["name"]
        if not own:
            fault = f"{row.name} is in no conserved pool" + f" while {listing(held)} is clamped" * (
                len(held) > 0
            )
            yield InputProblem(row.place, fault, "Use the kind clamp or initial")
        elif len(own) > 1:
            alone = (np.count_nonzero(pools, axis=0) == 1) & np.any(own, axis=0)
            remedy = f"Name a member of just one, such as {listing(np.array(free)[alone])}"
            yield InputProblem(row.place, f"{row.name} is in {len(own)} conserved pools", remedy)
        elif (first := next(n for n in named if n in free and own[0][free.index(n)])) != row.name:
            yield InputProblem(
                row.place, f"{row.name} is in the same pool as {first}", "Set its total in one row"
            )
        if row.value <= 0:
            yield InputProblem(
                row.place, "a pool cannot be empty", "Give a positive multiple of the reference's"
            )
