"""Figures 3 to 9 of He & Stumpf 2019, as SVG files, at default settings. Dashed lines are the truth.

python -m benchmarks.regulation.paper_figures OUTPUT [DATA]
"""

import sys
from pathlib import Path

import pandas as pd
from benchmarks.regulation.cases import DATA, EXAMPLES, paper_cases
from benchmarks.regulation.real_data import nitrogen_at_5_percent

import enzemble
from enzemble.report.charts import Panel, chart
from enzemble.report.svg import COLOURS, INK

MINUTES = "Time (min)"


def band(panel: Panel, rows: pd.DataFrame, colour: str) -> None:
    panel.band(rows["time"], rows["lower"], rows["upper"], colour)
    panel.line(rows["time"], rows["median"], colour)


class Figures:
    """Panels of one run, with a colour for each condition."""

    def __init__(self, run: enzemble.Run, truth: dict[str, pd.DataFrame]) -> None:
        self.tables, self.truth = run.tables, truth
        self.key = dict(zip(run.tables["rates"]["condition"].unique(), COLOURS, strict=False))

    def rows(self, table: str, **labels: str) -> pd.DataFrame:
        rows = self.tables[table]
        return rows[(rows[list(labels)] == pd.Series(labels)).all(axis=1)]

    def panel(self, panel: Panel, table: str, true: str, **labels: str) -> Panel:
        for condition, colour in self.key.items():
            band(panel, self.rows(table, condition=condition, **labels), colour)
            if table == "fits":
                points = self.rows("readings", condition=condition, **labels)
                panel.points(points["time"], points["value"], colour, 1.8)
            if condition in self.truth:
                truth = self.truth[condition]
                panel.line(truth["time"], truth.eval(true), INK, dashed=True)
        return panel

    def fit(self, name: str, kind: str = "concentration") -> Panel:
        title = name + " (active)" * (kind == "active_enzyme")
        return self.panel(Panel(title, MINUTES, "mM"), "fits", name, kind=kind, name=name)

    def rate(self, name: str) -> Panel:
        return self.panel(Panel(name, MINUTES, "mM/min"), "rates", name, reaction=name)

    def coefficient(self, name: str, enzyme: str, rate: str, limits: tuple[float, float]) -> Panel:
        end = self.tables["rates"]["time"].max()
        panel = Panel(f"{enzyme} on {rate}", MINUTES, name, (0, end), limits)
        true = "1 - " * (name == "metabolic") + f"rho_h_{rate}"
        return self.panel(panel, "regulation", true, reaction=rate, enzyme=enzyme, coefficient=name)


def main(output: Path, data: Path) -> None:
    chain, leucine = (
        Figures(enzemble.regulation(case.model, EXAMPLES / case.name / "data.csv"), case.truth)
        for case in paper_cases(data)
    )
    ecoli = Figures(nitrogen_at_5_percent(data), {})
    steps, pairs, shares = ("v1", "v2", "v3"), (("E1", "v2"), ("E2", "v3")), ("hierarchical", "metabolic")
    glutamate, glutamine = "GDH + GOGAT", "GS - GOGAT"
    nets = (("GDH", glutamate), ("GOGAT", glutamate), ("GS", glutamine), ("GOGAT", glutamine))
    figures = {
        3: (chain, 3, [*map(chain.fit, ("x1", "x2", "x3", "mRNA")), chain.fit("e", "enzyme")]),
        4: (
            chain,
            3,
            [
                *map(chain.rate, steps),
                *(chain.coefficient(c, "e", v, (-5, 6)) for c in shares for v in steps),
            ],
        ),
        5: (
            leucine,
            2,
            [
                *map(leucine.fit, ("I2", "P")),
                *map(leucine.rate, steps[1:]),
                *(leucine.fit(e, "enzyme") for e, _ in pairs),
            ],
        ),
        6: (leucine, 2, [leucine.coefficient(c, *pair, (0, 1)) for c in shares for pair in pairs]),
        7: (
            ecoli,
            3,
            [
                *map(ecoli.fit, ("aKG", "GLU", "GLN")),
                *(ecoli.fit(e, "enzyme") for e in ("GDH", "GOGAT", "GS")),
                *map(ecoli.rate, ("v1", glutamate, glutamine)),
                ecoli.fit("GS", "active_enzyme"),
            ],
        ),
        8: (ecoli, 2, [ecoli.coefficient("expression", *pair, (-1, 1)) for pair in nets]),
        9: (
            ecoli,
            3,
            [
                ecoli.coefficient(c, "GS", glutamine, (-1, 1))
                for c in ("hierarchical", "expression", "signalling")
            ],
        ),
    }
    output.mkdir(parents=True, exist_ok=True)
    for number, (source, columns, panels) in figures.items():
        (output / f"figure-{number}.svg").write_text(chart(panels, source.key, columns), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else DATA)
