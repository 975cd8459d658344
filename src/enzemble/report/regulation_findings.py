"""What a regulation analysis found, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from enzemble.regulation_analysis.culture import growth_name
from enzemble.report.blocks import Finding
from enzemble.report.markup import counted, listed, number
from enzemble.runs.results import Results

MOST_TOLD = 6
FEW_POINTS = 8


def findings(results: Results) -> list[Finding]:
    return [
        *_cautions(results),
        *_mean_rates(results),
        *_rates(results),
        *_coefficients(results),
        *_slopes(results),
        *_changes(results),
    ]


def _cautions(results: Results) -> Iterator[Finding]:
    if count := results.diagnostics["conflicting_conditions"]:
        words = f"In {counted(count, 'condition')} the measurements contradict the network's balances."
        yield Finding(f"{words} The intervals allow for it, but a reaction may be missing.", warning=True)
    if count := results.diagnostics["assumed_errors"]:
        words = f"No error is known for {counted(count, 'variable')}"
        yield Finding(f"{words}; intervals assume {100 * results.settings['error']:g}%.", warning=True)
    series = results.tables.get("series")
    if series is not None and len(few := series["name"][series["points"] < FEW_POINTS].unique()):
        words = f"There are fewer than {FEW_POINTS} points for {listed(list(few))}"
        yield Finding(f"{words}: too few to show a curve's shape or its noise.", warning=True)


def rate_unit(results: Results, name: str) -> str:
    model = results.model
    return f"1/{model.units.time}" if name == growth_name(model) else model.flux_unit(name)


def _mean_rates(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("mean_rates")) is None:
        return
    for condition, part in list(rows.groupby("condition", sort=False))[:MOST_TOLD]:
        part = pd.concat([part.head(MOST_TOLD - 1), part[part["reaction"] == growth_name(results.model)]])
        rates = (
            f"{row['reaction']} {_estimate(row)} {rate_unit(results, row['reaction'])}"
            for _, row in part.drop_duplicates("reaction").iterrows()
        )
        yield Finding(f"{condition}, averaged over time: {'; '.join(rates)}.")


def _rates(results: Results) -> Iterator[Finding]:
    rates = results.tables["rates"]
    measured = rates[rates["source"] == "data"] if "source" in rates else rates
    names = measured["reaction"].unique().tolist()
    single = [name for name in names if name in results.model.reaction_index]
    nets = [name for name in names if name not in (*single, growth_name(results.model))]
    varies = measured.groupby("condition")["reaction"].nunique().min() < len(names)
    words = "In one condition or another, the" if varies else "The"
    words += f" data determine {len(single)} of {counted(len(results.model.reactions), 'rate')}"
    words += f" ({listed(single)})" if single else ""
    words += f", and {counted(len(nets), 'net rate')} ({listed(nets, 3)})." if nets else "."
    if (advice := results.tables.get("next_measurements")) is not None:
        best = advice.iloc[0]
        subject = " of ".join(dict.fromkeys([best["kind"], best["name"]]))
        words += f" Measuring the {subject} would determine {best['resolves']} more."
    yield Finding(words, warning=not single and "source" not in rates)


def _estimate(row: pd.Series) -> str:
    return f"{number(row['median'], 2)} ({number(row['lower'], 2)} to {number(row['upper'], 2)})"


def verdict(row: pd.Series) -> str:
    """What the interval of a single reaction's hierarchical coefficient shows."""
    lower, upper = row["lower"], row["upper"]
    if upper < -0.05:
        return "the enzyme opposes the change"
    if lower > 1.05:
        return "metabolites oppose the change"
    if lower > 0.5:
        return "mostly the enzyme"
    if upper < 0.5:
        return "mostly metabolites"
    return "shared" if lower > 0 and upper < 1 else "unclear"


def _coefficients(results: Results) -> Iterator[Finding]:
    rows = results.tables["regulation"]
    if rows.empty:
        yield Finding(
            "There are no coefficients: they need an enzyme's level beside the rate of its reaction."
        )
        return
    rows = rows[rows["coefficient"] == "hierarchical"]
    words = f"Coefficients are defined in {rows['defined'].sum():,} of {counted(len(rows), 'case')}."
    if not rows["defined"].all():
        words += " They need a rate that is clearly positive and has clearly changed."
    yield Finding(words, warning=not (rows["defined"].any() or "contributions" in results.tables))

    pairs = ["condition", "reaction", "enzyme"]
    latest = rows[rows["defined"]].drop_duplicates(pairs, keep="last")
    if len(latest) > MOST_TOLD:
        single = latest[latest["reaction"].isin(results.model.reaction_index)]
        if len(single):
            when = " at the last time at which it is defined" * bool(single["time"].notna().any())
            yield Finding(f"What makes each rate change{when}: {_tally(single)}.")
        return
    for _, row in latest.iterrows():
        when = "" if pd.isna(row["time"]) else f" at {row['time']:.4g} {results.model.units.time}"
        meaning = f": {verdict(row)}" if row["reaction"] in results.model.reaction_index else ""
        when += f", against {against}" if (against := results.settings.get("against")) and when else ""
        subject = f"{row['condition']}{when}: the hierarchical coefficient of {row['enzyme']}"
        yield Finding(f"{subject} for {row['reaction']} is {_estimate(row)}{meaning}.")


def _tally(rows: pd.DataFrame) -> str:
    return "; ".join(
        f"{words} in {count:,}" for words, count in rows.apply(verdict, axis=1).value_counts().items()
    )


def _slopes(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("slopes")) is None:
        return
    rows = rows[rows["defined"] & (rows["coefficient"] == "hierarchical")]
    if len(rows := rows[rows["reaction"].isin(results.model.reaction_index)]):
        words = f"Across conditions, the median hierarchical coefficient of {counted(len(rows), 'reaction')}"
        yield Finding(f"{words} is {number(rows['median'].median(), 2)}: {_tally(rows)}.")


def _changes(results: Results) -> Iterator[Finding]:
    if (rows := results.tables.get("changes")) is None:
        return
    clear = rows[(rows["part"] == "signalling") & (rows["lower"] * rows["upper"] > 0)]
    largest = clear.sort_values("median", key=abs, ascending=False).drop_duplicates(["condition", "enzyme"])
    for _, row in largest.head(MOST_TOLD).iterrows():
        when = "" if pd.isna(row["time"]) else f" at {row['time']:.3g} {results.model.units.time}"
        fold = _estimate(np.exp(row[["median", "lower", "upper"]].astype(float)))
        other = (when and results.settings.get("against")) or "the reference"
        yield Finding(
            f"{row['condition']}{when}: the active fraction of {row['enzyme']} is {fold} times {other}'s."
        )
