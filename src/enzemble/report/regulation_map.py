"""The pathway with each reaction coloured by what makes its rate change, and a slider for the time."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.model.model import Model
from enzemble.report.blocks import figure
from enzemble.report.markup import number, percent, tag
from enzemble.report.network_map import TOO_LARGE, draw_map
from enzemble.report.svg import BLUE, FAINT, INK, PINK, SKY, YELLOW, drawing, label, legend, short
from enzemble.runs.results import Results

KIND_COLOURS = {"enzyme": BLUE, "saturation": YELLOW, "driving force": SKY, "allostery": PINK}
MOST_TIMES, MOST_CONDITIONS, MOST_BOXES = 26, 12, 3000
WHERE = ["reaction", "condition", "start", "end"]
KEYS = ["condition", "time", "reaction"]


def leaders(results: Results) -> pd.DataFrame:
    """For each `change` in ln whose direction is clear: the `metabolite` and the `kind` with the largest share."""

    def largest(table: str) -> pd.DataFrame:
        rows = results.tables[table].query("defined")
        return rows.loc[rows.groupby(KEYS, sort=False)["median"].idxmax()]

    changes = results.tables["whole_in_ln"].query("lower * upper > 0").rename(columns={"median": "change"})
    kinds = largest("kinds")[[*KEYS, "kind", "median"]].rename(columns={"median": "kind_share"})
    return largest("contributions").merge(kinds, on=KEYS).merge(changes[[*KEYS, "change"]], on=KEYS)


def regulation_map(results: Results) -> Markup:
    drawn = draw_map(_with_effectors(results), {})
    if drawn is None:
        return TOO_LARGE
    times = _frame_times(results.tables["kinds"], len(drawn.boxes))
    leading = leaders(results)
    leading = leading[leading["time"].isin(np.concatenate(list(times.values())))]
    rows = {(row.condition, row.time, row.reaction): row for row in leading.itertuples()}
    faults = pd.concat([results.tables[name][WHERE] for name in ("disagreements", "reversals")])
    frames, width = [], max(drawn.width, 680)
    first = next(iter(times))
    for i, (condition, own) in enumerate(times.items()):
        for time in own:
            when = f"{number(time)} {results.model.units.time}"
            flagged = set(faults.query("condition == @condition and start <= @time <= end")["reaction"])
            boxes = (
                _box(name, box, rows.get((condition, time, name)), name in flagged)
                for name, box in drawn.boxes.items()
            )
            title = label(width - 10, 10, f"{short(condition)}, at {when}", "end", font_weight="bold")
            shown = "inline" if condition == first and time == own[-1] else "none"
            frames.append(tag("g", title, *boxes, data_condition=i, data_time=when, display=shown))
    colours = {f"{kind[0].upper()} {kind}": colour for kind, colour in KIND_COLOURS.items()}
    key = tag("g", *legend(colours | {"no clear change, or undefined": FAINT}, 20, np.inf)[0])
    svg = drawing(width, drawn.height + 30, key, tag("g", *drawn.parts, *frames, transform="translate(0 20)"))
    caption = (
        "Each reaction has the colour and letter of the kind of regulation with the largest share of its change. "
        "Below it stand the direction of that change and its largest contributor. A dashed frame marks a "
        "disagreement with the data."
    )
    last = len(times[first]) - 1
    options = (tag("option", short(condition, 60), value=i) for i, condition in enumerate(times))
    controls = tag(
        "div",
        tag("select", *options, aria_label="Condition", autocomplete="off"),
        Markup(f'<input type="range" max="{last}" value="{last}" aria-label="Time" autocomplete="off">'),
        tag("output", f"{number(times[first][-1])} {results.model.units.time}"),
        class_="frames",
    )
    return tag("div", controls, figure(svg, caption, "regulation-map"))


def _with_effectors(results: Results) -> Model:
    """The ensemble's model may have effectors that the one given lacks."""
    rows = results.tables["contributions"].drop_duplicates(["reaction", "metabolite", "role"])
    activators, inhibitors = (
        rows[rows["role"].str.contains(role)].groupby("reaction")["metabolite"].agg(tuple).to_dict()
        for role in ("activator", "inhibitor")
    )
    reactions = (
        replace(r, activators=activators.get(r.id, ()), inhibitors=inhibitors.get(r.id, ()))
        for r in results.model.reactions
    )
    return replace(results.model, reactions=tuple(reactions))


def _frame_times(rows: pd.DataFrame, reactions: int) -> dict[str, np.ndarray]:
    times = rows.groupby("condition", sort=False)["time"].unique().head(MOST_CONDITIONS)
    count = int(np.clip(MOST_BOXES // (reactions * len(times)), 5, MOST_TIMES))
    return {
        name: own[np.unique(np.linspace(0, len(own) - 1, count).round().astype(int))]
        for name, own in times.items()
    }


def _box(name: str, box: list[float], row: Any, is_flagged: bool) -> Markup:
    x, y, width, height = box
    tip, fill, notes = f"{name}: no clear change, or the rate has reached zero", FAINT, []
    if row is not None:
        fill = KIND_COLOURS[row.kind]
        tip = f"{name}: {number(np.exp(row.change))} times its rate before\n{row.kind}: {percent(row.kind_share)}"
        tip += f"\n{row.metabolite} ({row.role}): {percent(row.median)}"
        cause = "enzyme" if row.role == "enzyme" else short(row.metabolite, 14)
        words = f"{'▲' if row.change > 0 else '▼'} by {cause}"
        halo = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke"}
        notes = [
            tag("circle", cx=x + width + 1, cy=y - 2, r=6.5, fill="white", stroke=INK, stroke_width=0.7),
            label(x + width + 1, y - 2.6, row.kind[0].upper(), font_size=9),
            label(x + width / 2, y + height + 8, words, "middle", 0, font_size=10, **halo),
        ]
    frame = {"stroke": INK, "stroke_width": 2.5, "stroke_dasharray": "4 2"} if is_flagged else {}
    return tag(
        "g",
        tag("title", tip),
        tag("rect", x=x, y=y, width=width, height=height, rx=4, fill=fill, **frame),
        label(x + width / 2, y + height / 2, short(name, 22), fill="white" if fill == BLUE else None),
        *notes,
    )
