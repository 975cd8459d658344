"""A table written in any layout, unit and encoding reads back as itself, or is refused."""

import csv
import io
import random
from itertools import product

import pytest

import enzemble

# How many of each make one mM, or one minute. None: it cannot be converted.
UNITS = {"": 1, "mM": 1, "µM": 1e3, "nmol/mL": 1e3, "µmol L-1": 1e3, "M": 1e-3, "pM": 1e9, "µmol/gDW": None}
TIMES = {"min": 1, "s": 60, "hours": 1 / 60, "clock": None}
CONDITIONS = ["WT2", "ΔpfkA", "high salt", "LB", "SD", "20 mM glc", "pulse µ", "N0.05", "mutant"]
TITLES = ["", "Cells grown in MM at 30 °C", "# exported on Monday", "Pulse of 20 mM glucose"]


def written(rng):
    """The rows of a table, and the (condition, minute, name, mM, sd) that they mean."""
    unit, clock, mark = rng.choice(list(UNITS)), rng.choice(list(TIMES)), rng.choice("..,")
    samples = list(product(rng.sample(CONDITIONS, rng.randint(1, 3)), (0, 30, 90)))
    truth = {
        (*s, name): (rng.randint(1, 2999) / 1000, rng.randint(1, 9) / 100) for s in samples for name in "AB"
    }
    place, error = rng.choice(["heading", "title", "cell"]), rng.choice(["sd", "sem", "±", "%", "bounds"])
    suffixes = {"±": [""], "bounds": ["", " lower", " upper"], "%": ["", " sd"]}.get(error, ["", f" {error}"])
    bracket = f" ({unit})" if unit and place == "heading" else ""

    def number(x, scale=UNITS[unit] or 1, after=f" {unit}" if place == "cell" else ""):
        return f"{x * scale:.10g}".replace(".", mark) + after

    def time(minute, after=""):
        return (
            f"{minute // 60}:{minute % 60:02}:00" if clock == "clock" else number(minute, TIMES[clock], after)
        )

    def cells(*key):
        value, sd = truth[key]
        return {
            "±": [f"{number(value)} ± {number(sd)}"],
            "%": [number(value), number(100 * sd / value, 1, "%")],
            "bounds": [number(value + sign * 1.959964 * sd) for sign in (0, -1, 1)],
        }.get(error, [number(value), number(sd)])

    def headings(stem):
        return [stem + bracket, *(rng.choice([stem + end, end.strip()]) for end in suffixes[1:])]

    timed = "time" if clock == "clock" else f"Time ({clock})"
    layouts = {
        "long": lambda: (
            [["condition", timed, "name", "value" + bracket, *suffixes[1:]]]
            + [[c, time(t), name, *cells(c, t, name)] for c, t, name in truth]
        ),
        "columns": lambda: (
            [["strain", timed, *headings("A"), *headings("B")]]
            + [[c, time(t), *cells(c, t, "A"), *cells(c, t, "B")] for c, t in samples]
        ),
        "rows": lambda: [
            ["", *(text for c, _ in samples for text in [c, *[""] * len(suffixes[1:])])],
            [
                "metabolite",
                *(text for _, t in samples for text in [time(t, f" {clock}") + bracket, *suffixes[1:]]),
            ],
            *([name, *(text for s in samples for text in cells(*s, name))] for name in "AB"),
        ],
    }
    titles = [rng.choice(TITLES), rng.choice([f"Concentrations ({unit})", f"All values in {unit}"])]
    rows = [[text] for text in titles[: 1 + (place == "title" and unit != "")]] + layouts[
        rng.choice(list(layouts))
    ]()
    return rows, mark, UNITS[unit] and sorted((*key, *numbers) for key, numbers in truth.items())


def test_a_table_reads_back_as_itself_or_is_refused(chain, saved, spreadsheet):
    read = convertible = 0
    for seed in range(200):
        rows, mark, truth = written(rng := random.Random(seed))
        csv.writer(text := io.StringIO(), delimiter=rng.choice(";\t" if mark == "," else ",;\t")).writerows(
            rows
        )
        encoding = rng.choice(
            ["utf-8", "utf-8-sig", "utf-16", "cp1252" if "Δ" not in text.getvalue() else "utf-8"]
        )
        path = spreadsheet({"data": rows}) if seed % 10 == 0 else saved(text.getvalue().encode(encoding))
        convertible += bool(truth)
        try:
            found = enzemble.read_table(path, chain).rows
        except enzemble.InputError:
            continue
        assert truth, (seed, text.getvalue())
        found = sorted(map(tuple, found[["condition", "time", "name", "value", "sd"]].to_numpy()))
        assert found == [
            (c, pytest.approx(t), n, pytest.approx(x), pytest.approx(sd)) for c, t, n, x, sd in truth
        ], seed
        read += 1
    assert read > 0.8 * convertible  # refusing is no way to pass
