"""The page of a comparison of structures."""

from collections.abc import Iterator
from math import hypot

import pandas as pd
from markupsafe import Markup

from enzemble.analysis.score_test import STRONG
from enzemble.report import kinetic
from enzemble.report.blocks import Finding, Section, figure, paragraph, table
from enzemble.report.intervals import interval_chart
from enzemble.report.markup import listed, number, percent
from enzemble.runs.results import Results

TABLES = ("models", *kinetic.TABLES)
ROUGH = 0.5  # error of a log evidence


def findings(results: Results) -> list[Finding]:
    return [
        *_verdict(results.tables["models"].dropna(subset="log_evidence")),
        *_cautions(results),
        *unconverged_fits(results),
        *kinetic.findings(results),
    ]


def _verdict(models: pd.DataFrame) -> Iterator[Finding]:
    best = models.iloc[0]
    if len(models) > 1:
        second, gaps = models.iloc[1], best["log_evidence"] - models["log_evidence"]
        chance = "over 99.9%" if best["probability"] > 0.999 else percent(best["probability"])
        yield Finding(
            f"{best['model']} is the most probable structure ({chance}). Its log evidence is "
            f"{gaps.iloc[1]:.1f} ± {hypot(best['error'], second['error']):.1f} above that of "
            f"{second['model']}."
        )
        if close := models["model"][gaps < STRONG].tolist()[1:]:
            yield Finding(f"The data do not rule out {listed(close)}: the odds against are under 20 to 1.")
    yield Finding(f"This run holds the ensemble of {best['model']}, which the other findings describe.")


def unconverged_fits(results: Results) -> Iterator[Finding]:
    if count := results.diagnostics.get("unconverged_fits"):
        words = f"{count} of this run's {results.diagnostics['inner_fits']} fits did not converge."
        yield Finding(f"{words} The column `converged` marks the rows that rest on one.", warning=True)


def _cautions(results: Results) -> Iterator[Finding]:
    models = results.tables["models"]
    if results.diagnostics["interrupted"]:
        yield Finding("The comparison was interrupted. It holds the fits that were finished.", warning=True)
    elif len(rough := models[models["error"] > max(results.settings["error"] or 0, ROUGH)]):
        yield Finding(
            f"The log evidence of {listed(rough['model'].tolist())} is still uncertain by up to "
            f"{number(rough['error'].max(), 2)}, and may be too low. "
            "More draws, or a smaller --error, will sharpen it.",
            warning=True,
        )
    for row in models[models["log_evidence"].isna()].itertuples():
        yield Finding(
            f"{row.model} has no evidence, and is left out of the probabilities: {row.note}.", warning=True
        )


def sections(results: Results) -> list[Section]:
    return [Section("Structures", list(_blocks(results.tables["models"]))), *kinetic.sections(results)]


def _blocks(models: pd.DataFrame) -> Iterator[Markup]:
    yield paragraph(
        "The evidence is the probability of the data under a structure, averaged over its prior, so needless "
        "parameters count against it. A gap of 3 in its logarithm is odds of 20 to 1. The probabilities "
        "assume that one of these structures is right, and that all were equally likely. The misfit is the "
        "RMS of residual over error."
    )
    known = models.dropna(subset="log_evidence")
    gaps = known["log_evidence"] - known["log_evidence"].max()
    caption = "Log evidence relative to the best, with two Monte Carlo errors on each side."
    yield figure(
        estimates(known["model"], gaps, known["error"], "Log evidence, less the best's", 0.0),
        caption,
        "evidence",
    )
    yield table(models, "Evidence", "models.csv", folded=False)


def estimates(names: pd.Series, values: pd.Series, errors: pd.Series, title: str, guide: float) -> Markup:
    rows = pd.DataFrame({"median": values, "lower": values - 2 * errors, "upper": values + 2 * errors})
    return interval_chart(names.tolist(), {title: rows}, title, guide=guide)
