"""Named estimates with their 95% intervals, one to a line."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from markupsafe import Markup

from enzemble.report.charts import Axis, stroke
from enzemble.report.markup import number, tag
from enzemble.report.svg import BLUE, FAINT, GREY, drawing, label, legend, short, text_width

WIDTH, LONGEST_NAME = 420, 56


def interval_chart(
    names: Sequence[str],
    series: Mapping[str, pd.DataFrame],
    title: str,
    colours: Sequence[str] = (BLUE, GREY),
    log: bool = False,
    guide: float | None = 0.0,
) -> Markup:
    """Each of `series`, such as a posterior and its prior, has `median, lower, upper` for all of `names`."""
    names = [short(name, LONGEST_NAME) for name in names]
    left, step = 16 + max(map(text_width, names)), 10 + 8 * len(series)
    key = dict(zip(series, colours, strict=False))
    parts, top = legend(key if len(key) > 1 else {}, left, left + WIDTH)
    bottom = top + 6 + step * len(names)
    values = [rows[["median", "lower", "upper"]].to_numpy(float) for rows in series.values()]
    guides = [] if guide is None else [guide]
    across = Axis(np.append(values, guides), None, log, left, left + WIDTH)
    ticks = list(across.ticks())
    middles = top + 6 + step * (np.arange(len(names)) + 0.5)
    parts += [
        stroke("".join(f"M{x:.1f},{top}V{bottom}" for x, _ in ticks), FAINT, 0.7),
        stroke("".join(f"M{x:.1f},{top}V{bottom}" for x in across(guides) if x == x), GREY, 0.8),
        stroke(f"M{left:.1f},{bottom}h{WIDTH}" + "".join(f"M{x:.1f},{bottom}v4" for x, _ in ticks), GREY, 1),
        *(label(x, bottom + 12, words, font_size=10) for x, words in ticks),
        label(left + WIDTH / 2, bottom + 28, title),
        *(label(left - 8, y, name, "end") for y, name in zip(middles.tolist(), names, strict=True)),
    ]
    for i, (rows, colour) in enumerate(zip(values, key.values(), strict=True)):
        heights = middles + 7 * (i - (len(values) - 1) / 2)
        parts += [_interval(row, across, y, colour) for row, y in zip(rows, heights.tolist(), strict=True)]
    return drawing(left + WIDTH + 24, bottom + 40, *parts)


def _interval(values: np.ndarray, across: Axis, y: float, colour: str) -> Markup:
    middle, low, high = across(values).tolist()
    if not np.isfinite(middle):
        return Markup()
    words = "{} ({} to {})" if np.isfinite(values).all() else "{}"
    tip = tag("title", words.format(*map(number, values.tolist())))
    bar = stroke(f"M{low:.1f},{y:.1f}H{high:.1f}", colour, 1.6) if np.isfinite(low + high) else ""
    return tag("g", tip, bar, tag("circle", cx=middle, cy=y, r=3, fill=colour))
