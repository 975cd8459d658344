"""The page of a regulation analysis, with what an ensemble adds if there was one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.model.units import Units
from enzemble.report import regulation
from enzemble.report.blocks import Finding, Section, figure, paragraph, table
from enzemble.report.charts import Limits, Panel
from enzemble.report.markup import counted, listed, number, percent
from enzemble.report.regulation import banded, bulk, grid
from enzemble.report.regulation_map import KEYS, KIND_COLOURS, leaders, regulation_map
from enzemble.report.svg import BLACK, BLUE, COLOURS, GREY, INK, ORANGE, PINK, YELLOW
from enzemble.runs.results import Results

PARTS = ("contributions", "contributions_in_ln", "kinds", "kinds_in_ln", "whole_in_ln")
TABLES = (*regulation.TABLES, *PARTS, "ensemble_rates", "disagreements", "misfits", "reversals")
MOST_TOLD, MOST_SHARE = 3, 10
EFFECTORS = ("activator", "inhibitor", "effector")
SOURCES = {"Gaussian processes": BLUE, "ensemble": ORANGE, "its laws at the measured concentrations": PINK}


def findings(results: Results) -> list[Finding]:
    if "contributions" not in results.tables:
        return regulation.findings(results)
    return [*_verdict(results), *_causes(results), *regulation.findings(results), *_open_rates(results)]


def sections(results: Results) -> list[Section]:
    if "contributions" not in results.tables:
        return regulation.sections(results)
    return [
        Section("Map", [regulation_map(results)]),
        Section("What regulates", list(_parts(results))),
        Section("Check of the ensemble", list(_check(results))),
        *regulation.sections(results),
    ]


def _verdict(results: Results) -> Iterator[Finding]:
    faults, diagnostics = results.tables["disagreements"], results.diagnostics
    reversals = results.tables["reversals"]
    if len(faults):
        yield Finding(_fault(faults, results.model.units), warning=True)
    elif len(reversals):
        yield Finding(_reversal(reversals), warning=True)
    if not diagnostics["checked_conditions"]:
        yield Finding("The ensemble could not be checked against these data.", warning=True)
    elif faults.empty and reversals.empty:
        where = counted(diagnostics["checked_conditions"], "condition")
        words, misfits = (
            f"The check finds no rate law that clearly disagrees with the data, in {where}.",
            results.tables["misfits"],
        )
        if (score := misfits["score"].max()) > 0:
            worst = misfits["reaction"][misfits["score"] > 0.99 * score].tolist()
            words += f" The worst misfit is that of {listed(worst)}: {score:.1f} sd in its worst window."
        yield Finding(words)
    if count := diagnostics["failed_draws"]:
        words = f"{count:,} of the ensemble's {diagnostics['ensemble_draws']:,} draws could not be integrated"
        yield Finding(
            f"{words} to the end, and are left out from there on.",
            count > 0.05 * diagnostics["ensemble_draws"],
        )


def _fault(faults: pd.DataFrame, units: Units) -> str:
    """A fit spreads one fault over other reactions, so only the first is told in full."""
    rows = faults[faults["fault"] == 1]
    row = rows.loc[(rows["gap"] / rows["sd"]).abs().idxmax()]
    words = f"The rate law of {row['reaction']} disagrees with the data"
    words += f" ({row['alternatives']} would explain it as well)" * bool(row["alternatives"])
    words += f" in {row['condition']}, from {number(row['start'])} to {number(row['end'])} {units.time}"
    words += f", and in {counted(len(rows) - 1, 'other period')}" * (len(rows) > 1)
    words += f". Where that is clearest, it gives {number(row['modelled'])} {units.rate}"
    words += f" and they need {number(row['modelled'] + row['gap'])}. "
    words += "Its enzyme may have changed unmeasured, or it may lack a regulator: try `discover`."
    if lesser := faults["reaction"][faults["fault"] > 1].unique().tolist():
        words += f" Lesser disagreements, which may follow from this one: {listed(lesser)}."
    return words


def _reversal(reversals: pd.DataFrame) -> str:
    rows = reversals.sort_values("median", key=abs, ascending=False).drop_duplicates("reaction")
    row, lesser = rows.iloc[0], rows["reaction"].tolist()[1:]
    median, lower, upper = (number(row[end], 2) for end in ("median", "lower", "upper"))
    words = f"The rate law of {row['reaction']} follows the data only by reversing its {row['role']} "
    words += (
        f"{row['metabolite']}: in {row['condition']} the elasticity reaches {median} ({lower} to {upper}). "
    )
    words += "That role is wrong, or a regulator is missing: try `discover`."
    return words + (f" Lesser reversals, which may follow from this one: {listed(lesser)}." if lesser else "")


def _causes(results: Results) -> Iterator[Finding]:
    """The strongest clear effectors, and then what leads the largest changes."""
    unit, rows = results.model.units.time, leaders(results)
    rows = rows[~rows["reaction"].isin([r.id for r in results.model.reactions if r.is_fixed])]
    if rows.empty:
        yield Finding(
            "By the ensemble, no rate has clearly changed while staying away from zero.", warning=True
        )
        return
    rows = rows.sort_values("change", key=abs, ascending=False).drop_duplicates(["condition", "reaction"])
    tally = "; ".join(f"{kind} in {count:,}" for kind, count in rows["kind"].value_counts().items())
    yield Finding(f"Where each rate has changed most in each condition, the largest part is: {tally}.")

    effects = results.tables["contributions_in_ln"].query("lower * upper > 0")
    effects = effects[effects["role"].isin(EFFECTORS)]
    effects = (
        effects.sort_values("median", key=abs, ascending=False).drop_duplicates("reaction").head(MOST_TOLD)
    )
    for row in effects.itertuples():
        median, lower, upper = (number(np.exp(end), 2) for end in (row.median, row.lower, row.upper))
        yield Finding(
            f"{row.condition} at {number(row.time)} {unit}: the {row.role} {row.metabolite} has changed the rate of "
            f"{row.reaction} by a factor of {median} ({lower} to {upper})."
        )
    # Near equilibrium, huge parts cancel, and their shares say little.
    for row in rows[rows["upper"] < MOST_SHARE].drop_duplicates("reaction").head(MOST_TOLD).itertuples():
        cause = "enzyme" if row.role == "enzyme" else f"{row.role} {row.metabolite}"
        ends = f" ({percent(row.lower)} to {percent(row.upper)})" * (row.upper - row.lower > 1e-3)
        yield Finding(
            f"{row.condition} at {number(row.time)} {unit}: {row.reaction} runs at {number(np.exp(row.change), 2)} "
            f"times its earlier rate. Its {cause} makes {percent(round(row.median, 3))} of that change{ends}."
        )


def _open_rates(results: Results) -> Iterator[Finding]:
    if names := results.tables["rates"].query("source == 'ensemble'")["reaction"].unique().tolist():
        yield Finding(f"Where the data leave a rate open, it comes from the ensemble: {listed(names)}.")


def _parts(results: Results) -> Iterator[Markup]:
    yield paragraph(
        "Each change in log rate is the sum of a part for the enzyme and one for each metabolite: the integral of "
        "its elasticity times d ln x. Parts of opposite sign work against each other, so a share can exceed 100%. "
        "Nothing is defined once a rate has reached zero."
    )
    rows = results.tables["contributions_in_ln"]
    rows = rows.assign(
        title=rows["reaction"], name=rows["metabolite"].where(rows["role"] != "enzyme", "enzyme")
    )
    size = rows["median"].abs().groupby([rows["reaction"], rows["name"]]).transform("max")
    if (rows := rows[size > 1e-4]).empty:
        return
    # Colours go to the metabolites that matter most.
    ranked = size[rows.index].groupby(rows["name"]).max().sort_values(ascending=False).index
    palette = [colour for colour in COLOURS if colour not in (BLUE, YELLOW, BLACK)] + [BLACK]
    colours = {"enzyme": BLUE} | dict(zip(ranked.drop("enzyme", errors="ignore"), palette, strict=False))
    key = {name: colour for name, colour in colours.items() if name in ranked}
    key |= {"others": GREY} if len(ranked) > len(key) else {}

    def lines(panel: Panel, subject: pd.DataFrame) -> None:
        panel.rule(0)
        for name, part in subject.groupby("name", sort=False):
            banded(panel, part, colours.get(str(name), GREY))

    svg, rest = grid(results, rows, lines, "Change in ln rate", bulk, key)
    yield figure(
        svg, f"The part of the enzyme and of each metabolite, with 95% bands.{rest}", "contributions"
    )

    kinds = results.tables["kinds_in_ln"]
    kinds = kinds[kinds["reaction"].isin(rows["reaction"])].assign(title=kinds["reaction"])
    svg, rest = grid(results, kinds, _stack, "Change in ln rate", _stack_limits, KIND_COLOURS)
    caption = "The same by kind of regulation: means, stacked. The dark line is the whole change."
    yield figure(svg, caption + rest, "kinds")
    latest = (
        results.tables["contributions"]
        .query("defined and median != 0")
        .drop(columns=["defined", "mean", "sd"])
    )
    latest = latest.drop_duplicates(["condition", "reaction", "metabolite", "role"], keep="last")
    yield table(latest, "Shares at the last time at which they are defined", "contributions.csv")


def _stack(panel: Panel, rows: pd.DataFrame) -> None:
    parts = rows.pivot(index="time", columns="kind", values="mean")
    above = below = np.zeros(len(parts))
    for kind, colour in KIND_COLOURS.items():
        part = parts[kind].to_numpy()
        panel.band(parts.index, above, above := above + np.maximum(part, 0), colour, 0.85)
        panel.band(parts.index, below, below := below + np.minimum(part, 0), colour, 0.85)
    panel.rule(0)
    panel.line(parts.index, above + below, INK)


def _stack_limits(rows: pd.DataFrame) -> Limits | None:
    groups = [rows[key] for key in KEYS]
    low, high = (
        rows["mean"].clip(upper=0).groupby(groups).sum().min(),
        rows["mean"].clip(lower=0).groupby(groups).sum().max(),
    )
    return (1.05 * low, 1.05 * high) if high > low else None


def _check(results: Results) -> Iterator[Markup]:
    yield paragraph(
        "The Gaussian processes know no rate law. The check puts their concentrations into the ensemble's laws, and "
        "names a reaction where the result misses their slopes by more than both can be in error. A regulator whose "
        "effect the fit could give to other metabolites leaves no such trace."
    )
    faults, units = results.tables["disagreements"], results.model.units
    if len(faults):
        title = f"Disagreements: the data need modelled + gap ({units.rate})"
        yield table(faults, title, "disagreements.csv", folded=False)
    if len(reversals := results.tables["reversals"]):
        yield table(
            reversals, "Elasticities that go against the metabolite's role", "reversals.csv", folded=False
        )
    if len(misfits := results.tables["misfits"]):
        yield table(
            misfits,
            "The worst misfit of each reaction, and all of them pooled, in standard deviations",
            "misfits.csv",
        )
    if (ours := results.tables["ensemble_rates"]).empty:
        return
    data, own, measured = SOURCES
    theirs = results.tables["rates"].query("source == 'data'").dropna(subset="time").assign(source=data)
    ours = ours.assign(source=ours["concentrations"].map({"own": own, "measured": measured}))
    rows = pd.concat([theirs, ours], ignore_index=True)

    def paint(panel: Panel, subject: pd.DataFrame) -> None:
        for source, colour in reversed(SOURCES.items()):
            if len(part := subject[subject["source"] == source]):
                banded(panel, part, colour)

    def limits(subject: pd.DataFrame) -> Limits | None:
        """Near equilibrium, noise in the concentrations makes a law's rate wild."""
        span, wide = bulk(subject[subject["source"] != measured]), bulk(subject)
        if span is None or wide is None:
            return wide
        return max(wide[0], 2 * span[0] - span[1]), min(wide[1], 2 * span[1] - span[0])

    unit = units.rate
    svg, rest = grid(results, rows.assign(title=rows["reaction"]), paint, unit, limits, SOURCES)
    yield figure(
        svg, f"The rates that the data determine, by both methods, with 95% bands.{rest}", "both-rates"
    )
