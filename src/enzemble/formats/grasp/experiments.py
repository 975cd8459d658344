"""A workbook's conditions: `measRates`, `protData`, `metsData` and `poolConst` as one long table."""

import re
from collections.abc import Iterator, Mapping
from math import isclose, nan
from typing import Any

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.formats.findings import Findings
from enzemble.formats.grasp.conditions import Columns, flux_columns, level_columns
from enzemble.formats.grasp.general import General
from enzemble.formats.grasp.tabs import Tab, beside, is_entry, keyed_tab
from enzemble.formats.names import Names
from enzemble.formats.numerals import is_numeral
from enzemble.formats.sheets import Sheet
from enzemble.model.measurement_checks import measurement_problems
from enzemble.model.measurements import Measurements, measurement_rows
from enzemble.model.model import Model

# Bounds this far apart are limits for GRASP's solver, not a measurement.
SOLVER_SPAN = 100 * (1 - 1e-9)


def read_experiments(
    sheets: Mapping[str, Sheet], general: General, model: Model, findings: Findings
) -> Measurements | None:
    """The conditions besides the reference, with the names of `model`. None if there are none."""
    if not general.conditions:
        return None
    reader = _Reader(sheets, model)
    reader.fluxes(general)
    if reader.conditions:
        for read in (reader.enzymes, reader.metabolites, reader.pools):
            with reader.findings.collecting():
                read()
    order = {name: i for i, name in enumerate(reader.conditions.values())}
    rows = measurement_rows(sorted(reader.records, key=lambda record: order[record[0]]))
    findings.add([*reader.findings.problems, *measurement_problems(rows, model)])
    if rows.empty:
        findings.notices |= reader.findings.notices
        return None
    return Measurements(rows, sheets["measRates"].source, tuple(reader.findings.notices))


class _Reader:
    def __init__(self, sheets: Mapping[str, Sheet], model: Model) -> None:
        self.sheets, self.model, self.findings = sheets, model, Findings()
        self.reaction_names, self.metabolite_names = (
            Names(model.reaction_index),
            Names(model.metabolite_index),
        )
        self.conditions: dict[str, str] = {}  # the name of each, by its heading in lower case
        self.records: list[tuple[Any, ...]] = []

    def add(self, condition: str, kind: str, name: str, value: float, sd: float, place: str) -> None:
        self.records.append((condition, nan, kind, name, value, sd, kind != "flux", place))

    def fluxes(self, general: General) -> None:
        sheet = self.sheets["measRates"]
        tab = keyed_tab(sheet, self.reaction_names, self.findings)
        tab.refuse_strangers(self.reaction_names, "rxns", self.findings)
        groups = list(flux_columns(tab).items())[1 : general.conditions + 1]
        if len(groups) < general.conditions:
            fault = (
                f"only {len(groups)} of the {general.conditions} conditions in the sheet general have fluxes"
            )
            if general.fits:
                self.findings.problem(
                    sheet.place(tab.header),
                    fault,
                    "Add a mean and a std column for each, or lower that number",
                )
            else:
                self.findings.notice(f"{sheet.place()}: {fault}; the others are left out.")
        for number, (heading, (mean, std)) in enumerate(groups, 1):
            is_name = re.search(r"[^\W\d]", heading) and not re.match(r"v?ref", heading, re.IGNORECASE)
            condition = self.conditions[heading.casefold()] = heading if is_name else f"exp{number}"
            for name, row in tab.rows.items():
                with self.findings.collecting():
                    value, sd = sheet.number(row, mean), sheet.number(row, std)
                    if value is not None:
                        self.add(
                            condition,
                            "flux",
                            name,
                            value,
                            nan if sd is None else abs(sd),
                            sheet.place(row, mean),
                        )

    def per_condition(self, tab: Tab, columns: Columns) -> Iterator[tuple[str, tuple[int, ...]]]:
        """By heading if the sheet has every condition's, and otherwise in order, as in GRASP."""
        by_heading = {heading.casefold(): group for heading, group in columns.items()}
        if self.conditions.keys() <= by_heading.keys() and not any(map(str.isdigit, self.conditions)):
            return ((condition, by_heading[heading]) for heading, condition in self.conditions.items())
        if len(columns) < len(self.conditions):
            fault = f"there are columns for {len(columns)} of the {len(self.conditions)} conditions"
            raise InputError.at(tab.sheet.place(max(tab.header, 0)), fault, "Add the others, as in measRates")
        return zip(self.conditions.values(), columns.values(), strict=False)

    def levels(
        self, sheet_name: str, names: Names, home: str
    ) -> Iterator[tuple[str, str, float, float, float, str]]:
        """Condition, ID, lower bound, mean, upper bound and place."""
        if (sheet := self.sheets.get(sheet_name)) is None:
            fault = f"there are conditions but no sheet {sheet_name}"
            raise InputError.at(
                self.sheets["general"].source,
                fault,
                "Add it, with a lower bound, mean and upper bound for each",
            )
        tab = keyed_tab(sheet, names, self.findings)
        tab.refuse_strangers(names, home, self.findings)
        if not any(cell != "" for row in tab.rows.values() for cell in beside(sheet, row, tab.id_column)):
            return
        for condition, columns in self.per_condition(tab, level_columns(tab)):
            for name, row in tab.rows.items():
                with self.findings.collecting():
                    low, mean, high = (sheet.number(row, column) for column in columns)
                    place = sheet.place(row, columns[1])
                    if mean is None:
                        if low is not None or high is not None:
                            self.findings.problem(place, f"{name} has bounds but no mean", "Give the mean")
                        continue
                    low, high = mean if low is None else low, mean if high is None else high
                    if not low <= mean <= high:
                        self.findings.problem(
                            place,
                            f"the mean {mean:g} is outside {low:g} to {high:g}",
                            "Give lower bound, mean and upper bound",
                        )
                    yield condition, name, low, mean, high, place

    def enzymes(self) -> None:
        inputs = {(record[0], record[3]) for record in self.records}
        seen: dict[tuple[str, str], float] = {}
        unknown = []
        for condition, name, low, mean, high, place in self.levels("protData", self.reaction_names, "rxns"):
            reaction = self.model.reactions[self.model.reaction_index[name]]
            if reaction.is_fixed and (condition, name) in inputs:
                continue
            if (condition, reaction.enzyme) in seen:
                if not isclose(seen[condition, reaction.enzyme], mean, rel_tol=1e-3):
                    self.findings.problem(
                        place,
                        f"the reactions of {reaction.enzyme} have different levels",
                        "Give one protein one level",
                    )
                continue
            seen[condition, reaction.enzyme] = mean
            sd = (high - low) / 4
            unknown += [name] * (sd > mean > 0)
            self.add(condition, "enzyme", reaction.enzyme, mean, min(sd, abs(mean)), place)
        if unknown:
            fact = f"the bounds of {listing(unknown)} are so wide that the sd is set to the mean"
            self.findings.notice(f"{self.sheets['protData'].place()}: {fact}.")

    def metabolites(self) -> None:
        held = []
        for condition, name, low, mean, high, place in self.levels("metsData", self.metabolite_names, "mets"):
            is_balanced = self.model.metabolites[self.model.metabolite_index[name]].balanced
            # GRASP reads a zero as no information, and puts 0.1, 1 and 10 in its place.
            if mean == 0 or (mean > 0 and high >= SOLVER_SPAN * (low if low > 0 else 0.1 * mean)):
                held += [name] * (not is_balanced)
            elif is_balanced or (low, high) != (1, 1):
                self.add(condition, "concentration", name, mean, (high - low) / 4, place)
        if held:
            fact = f"held at the reference, as unbalanced and unmeasured: {listing(held)}"
            self.findings.notice(f"{self.sheets['metsData'].place()}: {fact}.")

    def pools(self) -> None:
        sheet = self.sheets.get("poolConst")
        if sheet is None or not any(is_entry(cell) for row in sheet.filled[1:] for cell in sheet.rows[row]):
            return
        tab = keyed_tab(sheet, self.metabolite_names, self.findings)
        others = dict(tab.strangers)
        totals = [text for text in others if not self.reaction_names.find(text)]
        if not totals:
            raise InputError.at(
                sheet.place(),
                "no row gives the pool's total",
                "Add a last row 'rhs' with the total relative to the reference's",
            )
        total_row = others.pop(
            next((text for text in totals if text.lower() in ("rhs", "total")), totals[-1])
        )
        columns: Columns = {
            text or str(column): (column,)
            for column, text in tab.headings().items()
            if column > tab.id_column or any(is_numeral(sheet.cell(row, column)) for row in tab.rows.values())
        }
        for condition, (column,) in self.per_condition(tab, columns):
            members = [name for name, row in tab.rows.items() if sheet.number(row, column)]
            for text, row in others.items():
                if sheet.number(row, column):
                    self.findings.problem(
                        sheet.place(row, column),
                        f"{text} is not a metabolite, so it cannot be in a pool",
                        "Write 0; enzyme levels go in protData",
                    )
            total, place = sheet.number(total_row, column), sheet.place(total_row, column)
            if members and np.linalg.matrix_rank(self.model.balances(tuple(members))) == len(members):
                self.findings.problem(
                    place,
                    f"the reactions do not conserve a total of {listing(members)}",
                    "Mark the members of one conserved pool",
                )
            elif members and not total:
                self.findings.problem(
                    place, "the pool has no total", "Give it as a multiple of the reference's"
                )
            elif members and total:
                self.add(condition, "pool", members[0], total, 0.0, place)
