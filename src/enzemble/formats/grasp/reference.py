"""The network and its reference state: `mets`, `rxns`, `stoic`, the `thermo` sheets and `measRates`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from enzemble.errors import InputError, did_you_mean, listing, shown
from enzemble.formats.findings import Findings
from enzemble.formats.grasp.conditions import flux_columns
from enzemble.formats.grasp.general import General
from enzemble.formats.grasp.tabs import Tab, defining_tab, flag, is_entry, keyed_tab, match_labels
from enzemble.formats.names import Names
from enzemble.formats.numerals import is_missing
from enzemble.formats.sheets import Sheet
from enzemble.model.equation import Side
from enzemble.model.model import Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.units import MOLAR, Units
from enzemble.model.validation import MAX_METABOLITES, MAX_REACTIONS

_BOUNDS = {"min": r"min|lower|lb$", "max": r"max|upper|ub$"}


def read_network(sheets: Mapping[str, Sheet], general: General, findings: Findings) -> tuple[Model, set[str]]:
    """The model without its mechanisms, and the inactive metabolites, which take no part in them."""
    reader = _Reader(sheets, findings)
    return reader.network(general), reader.inactive()


class _Reader:
    def __init__(self, sheets: Mapping[str, Sheet], findings: Findings) -> None:
        self.sheets, self.findings = sheets, findings
        self.mets = defining_tab(sheets["mets"], "balanced", findings)
        self.rxns = defining_tab(sheets["rxns"], "transport", findings)
        if len(self.rxns.rows) > MAX_REACTIONS or len(self.mets.rows) > MAX_METABOLITES:
            fault = f"more than {MAX_REACTIONS:,} reactions or {MAX_METABOLITES:,} metabolites"
            raise InputError.at(sheets["rxns"].place(), fault, "Model a part of the network")
        self.metabolites, self.reactions = Names(self.mets.rows), Names(self.rxns.rows)
        self.places: dict[str, str] = {"reactions": sheets["rxns"].position()}

    def network(self, general: General) -> Model:
        equations = self.equations()
        concentrations, fluxes, energies = self.concentrations(), self.fluxes(general.robust), self.energies()
        reacting = {name for sides in equations.values() for side in sides for name, _ in side}
        balanced = self.balanced(reacting)
        columns = self.rxns.columns(name="name", transport="transport", isoenzymes="isoenzym|isozym")
        groups = self.isoenzymes(columns["isoenzymes"])
        reactions = []
        for name, row in self.rxns.rows.items():
            reaction = Reaction(
                name, *equations.get(name, ((), ())), name, fluxes.get(name), isoenzymes=groups.get(name)
            )
            with self.findings.collecting():
                reaction = replace(reaction, transport=flag(self.rxns.sheet, row, columns["transport"]))
            if general.standard and not reaction.transport:
                reactions.append(replace(reaction, standard_gibbs=energies.get(name)))
            else:
                reactions.append(replace(reaction, gibbs=energies.get(name)))
            self.places[f"reactions.{name}"] = self.rxns.sheet.position(row, self.rxns.id_column)
        metabolites = tuple(
            Metabolite(name, concentrations.get(name), name in balanced) for name in self.mets.rows
        )
        self.refuse_entries(
            "thermo_ineq_constraints",
            "inequalities between concentrations",
            "narrow the bounds in thermoMets instead",
        )
        self.refuse_entries("splitRatios", "split ratios", "give the fluxes in measRates instead")
        return Model(
            general.name,
            metabolites,
            tuple(reactions),
            tense_activity=False,
            source=self.mets.sheet.source,
            places=self.places,
        )

    def balanced(self, reacting: set[str]) -> set[str]:
        sheet, (_, column), constant = (
            self.mets.sheet,
            self.mets.required(name="name|^$", balanced="balanced"),
            self.mets.labelled("^constant"),
        )
        names = set()
        for name, row in self.mets.rows.items():
            self.places[f"metabolites.{name}"] = self.places[f"metabolites.{name}.balanced"] = sheet.position(
                row, column
            )
            with self.findings.collecting():
                if not flag(sheet, row, column, default=None):
                    continue
                if name in reacting and not flag(sheet, row, constant):
                    names.add(name)
                else:
                    self.findings.notice(
                        f"{sheet.place(row, column)}: nothing changes {name}, so it is unbalanced."
                    )
        return names

    def inactive(self) -> set[str]:
        sheet, column, names = self.mets.sheet, self.mets.labelled("^active"), set()
        for name, row in self.mets.rows.items():
            with self.findings.collecting():
                if not flag(sheet, row, column, default=True):
                    names.add(name)
        if len(names) < len(self.mets.rows):
            return names
        self.findings.notice(
            f"{sheet.place(self.mets.header, column)}: no metabolite is active, so all count as such."
        )
        return set()

    def isoenzymes(self, column: int | None) -> dict[str, str]:
        labels = {
            name: self.rxns.sheet.text(row, column)
            for name, row in self.rxns.rows.items()
            if column is not None
        }
        sizes = Counter(labels.values())
        return {
            name: label
            for name, label in labels.items()
            if label != "0" and not is_missing(label) and sizes[label] > 1
        }

    def equations(self) -> dict[str, tuple[Side, Side]]:
        sheet = self.sheets["stoic"]
        tab = keyed_tab(sheet, self.reactions, self.findings, by_position=True)
        tab.refuse_strangers(self.reactions, "rxns", self.findings)
        headings = {
            c: text
            for c, text in tab.headings().items()
            if any(isinstance(sheet.cell(row, c), float) or text for row in tab.rows.values())
        }
        matched = match_labels(
            list(headings.values()), self.metabolites, sheet.place(), self.findings, by_position=True
        )
        columns: dict[str, int] = {}
        for (column, text), name in zip(headings.items(), matched, strict=True):
            if name is not None and columns.setdefault(name, column) != column:
                self.findings.problem(
                    sheet.place(tab.header, column), f"{name} has a second column", "Keep one"
                )
            elif (
                name is None
                and column > tab.id_column
                and any(isinstance(sheet.cell(row, column), float) for row in tab.rows.values())
            ):
                remedy = did_you_mean(text, self.mets.rows, "Add it there, or remove this column")
                self.findings.problem(
                    sheet.place(tab.header, column), f"{shown(text)} is not in the sheet mets", remedy
                )
        if absent := [name for name in self.rxns.rows if name not in tab.rows]:
            self.findings.problem(
                sheet.place(),
                f"there is no row for {listing(absent)}",
                "Add one, or remove the reaction from rxns",
            )
        ordered = [(name, columns[name]) for name in self.mets.rows if name in columns]
        equations = {}
        for reaction, row in tab.rows.items():
            self.places[f"reactions.{reaction}.equation"] = sheet.position(row, tab.id_column)
            with self.findings.collecting():
                terms = [
                    (name, sheet.number(row, c) or 0.0)
                    for name, c in ordered
                    if sheet.cell(row, c) not in (0, "")
                ]
                equations[reaction] = (
                    tuple((name, -n) for name, n in terms if n < 0),
                    tuple((name, n) for name, n in terms if n > 0),
                )
        return equations

    def ranges(self, tab: Tab, keys: list[str], factor: float) -> dict[str, Quantity]:
        """The ranges in `thermoMets` or `thermoRxns`. `keys` are patterns for their keys in a model file."""
        columns, found = tab.required(**_BOUNDS), {}
        for name, row in tab.rows.items():
            self.places |= {key.replace("*", name): tab.sheet.position(row, columns[0]) for key in keys}
            with self.findings.collecting():
                low, high = (tab.sheet.number(row, column) for column in columns)
                if low is not None and high is not None:
                    # Rounding keeps a converted model file free of digits such as 0.17049999999999998.
                    found[name] = Quantity(*(float(f"{end * factor:.15g}") for end in (low, high)))
                elif low is not None or high is not None:
                    self.findings.problem(
                        tab.sheet.place(row, columns[high is None]), f"{name} has only one bound", "Give both"
                    )
        if tab.rows and not any(
            tab.sheet.text(row, column) for row in tab.rows.values() for column in columns
        ):
            self.findings.problem(
                tab.span(list(tab.rows), columns[0]),
                "all bounds are blank",
                "Give a minimum and a maximum in each row",
            )
        return found

    def concentrations(self) -> dict[str, Quantity]:
        tab = keyed_tab(self.sheets["thermoMets"], self.metabolites, self.findings, by_position=True)
        tab.mention_strangers("mets", self.findings)
        found = self.ranges(tab, ["metabolites.*.concentration"], 1 / MOLAR[Units().concentration])
        if absent := [name for name in self.mets.rows if name not in found]:
            self.findings.notice(
                f"{tab.sheet.place()}: no bounds are given for {listing(absent)}, so the default ones apply."
            )
        return found

    def energies(self) -> dict[str, Quantity]:
        tab = keyed_tab(self.sheets["thermoRxns"], self.reactions, self.findings, by_position=True)
        tab.mention_strangers("rxns", self.findings)
        keys = ["reactions.*.gibbs", "reactions.*.standard_gibbs"]
        self.places |= {
            key.replace("*", name): tab.sheet.position() for key in keys for name in self.rxns.rows
        }
        return self.ranges(tab, keys, 1.0)

    def fluxes(self, robust: bool) -> dict[str, Quantity]:
        sheet = self.sheets["measRates"]
        tab = keyed_tab(sheet, self.reactions, self.findings)
        tab.refuse_strangers(self.reactions, "rxns", self.findings)
        columns, found = next(iter(flux_columns(tab).values())), {}
        self.places |= {f"reactions.{name}.flux": sheet.position() for name in self.rxns.rows}
        for name, row in tab.rows.items():
            self.places[f"reactions.{name}.flux"] = sheet.position(row, columns[0])
            with self.findings.collecting():
                mean, sd = sheet.number(row, columns[0]), abs(sheet.number(row, columns[1]) or 0.0)
                if mean is not None and not (robust and mean == 0):
                    found[name] = (
                        Quantity(mean - 2 * sd, mean + 2 * sd, mean, sd) if sd else Quantity.exactly(mean)
                    )
        if not any(flux.centre for flux in found.values()):
            place = tab.span(list(tab.rows), columns[0]) if tab.rows else sheet.place()
            self.findings.problem(
                place,
                "no reference flux is given",
                "Give the mean and std of enough fluxes to determine the rest",
            )
        return found

    def refuse_entries(self, name: str, what: str, instead: str) -> None:
        """Sheets that known workbooks leave empty. Ignoring one that is filled in would change the model."""
        if sheet := self.sheets.get(name):
            cells = (
                (row, c)
                for row in sheet.filled[1:]
                for c, cell in enumerate(sheet.rows[row])
                if c and is_entry(cell)
            )
            if cell := next(cells, None):
                self.findings.problem(
                    sheet.place(*cell), f"{what} are not supported", f"Clear the sheet, and {instead}"
                )
