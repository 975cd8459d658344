"""The page of a prior or posterior ensemble."""

from collections.abc import Iterator

import pandas as pd
from markupsafe import Markup

from enzemble.report.adaptation import adaptation_blocks
from enzemble.report.blocks import Section, figure, paragraph, table
from enzemble.report.charts import Panel, chart
from enzemble.report.constants import constant_blocks
from enzemble.report.course_figures import course_blocks, initial_rate_blocks
from enzemble.report.fit_figures import fit_blocks
from enzemble.report.heat_map import colour_limit, heat_map
from enzemble.report.intervals import interval_chart
from enzemble.report.kinetic_findings import MINOR_FLUX, levers, reference_values
from enzemble.report.kinetic_findings import findings as findings
from enzemble.report.markup import counted, number, percent
from enzemble.report.modes import mode_blocks
from enzemble.report.network_map import network_map
from enzemble.report.parameters import parameter_blocks
from enzemble.runs.results import Results

TABLES = (
    "parameters",
    "constants",
    "reference",
    "control",
    "elasticities",
    "responses",
    "failures",
    "fit",
    "courses",
    "scales",
    "stages",
    "discrepancy",
    "adaptation",
    "modes",
)
LEVERS = 10  # of each kind


def sections(results: Results) -> list[Section]:
    makers = {
        "Separate modes": mode_blocks,
        "Parameters": parameter_blocks,
        "Initial rates": initial_rate_blocks,
        "Time courses": course_blocks,
        "Fit to the data": fit_blocks,
        "Adaptation": adaptation_blocks,
        "Control": _control,
        "Sensitivity to metabolites": _metabolites,
        "Kinetic constants": constant_blocks,
        "Network": _network,
        "Diagnostics": _diagnostics,
    }
    return [Section(title, blocks) for title, make in makers.items() if (blocks := list(make(results)))]


def _rows(results: Results, name: str) -> pd.DataFrame:
    """Nothing, where nothing is defined, as for the control of a model that never settles."""
    rows = results.tables.get(name, pd.DataFrame())
    return rows.head(0) if "median" in rows and rows["median"].isna().all() else rows


def _control(results: Results) -> Iterator[Markup]:
    if (control := _rows(results, "control")).empty:
        return
    yield paragraph(
        "A control coefficient is the percentage by which a steady flux or concentration changes for 1% more "
        "of an enzyme. Maps show medians. Where the 95% interval includes zero, the number is in "
        "brackets or the square is small. Grey is undefined, as for a flux of zero."
    )
    yield from _maps(control, "enzyme", "control")
    yield from _levers(results)
    yield table(_largest_first(control, "median"), "Control coefficients, largest first", "control.csv")


def _levers(results: Results) -> Iterator[Markup]:
    if (rows := levers(results)).empty:
        return
    # Fluxes in series have the same coefficients, and would fill the list.
    rows = rows.drop_duplicates(["enzyme", "sure"]).groupby(["kind", "name"]).head(2)
    for kind, part in rows.groupby("kind", sort=False).head(LEVERS).groupby("kind", sort=False):
        names = (part["enzyme"] + " on " + part["name"]).tolist()
        caption = (
            f"The coefficients that are surest to be large, at most two for a {kind}, with 95% intervals."
        )
        caption += f" Fluxes under {percent(MINOR_FLUX)} of the largest are left out." * (kind == "flux")
        drawn = interval_chart(names, {"control": part}, f"{str(kind).capitalize()} control coefficient")
        yield figure(drawn, caption, f"{kind}-levers")


def _metabolites(results: Results) -> Iterator[Markup]:
    if not (elasticities := _rows(results, "elasticities")).empty:
        titles = ("Rate", "Metabolite", "elasticity")
        yield figure(
            heat_map(elasticities, "reaction", "metabolite", titles, min(colour_limit(elasticities), 2)),
            "Elasticities: the percentage change in a rate for 1% more of a metabolite, with all else held.",
            "elasticities",
        )
        yield table(_largest_first(elasticities, "median"), "Elasticities, largest first", "elasticities.csv")
    if not (responses := _rows(results, "responses")).empty:
        yield from _maps(responses, "metabolite", "response")
        yield table(_largest_first(responses, "median"), "Responses, largest first", "responses.csv")


def _maps(coefficients: pd.DataFrame, cause: str, noun: str) -> Iterator[Markup]:
    for kind, cells in coefficients.groupby("kind", sort=False):
        titles = (str(kind).capitalize(), cause.capitalize(), f"{noun} coefficient")
        caption = f"{titles[0]} {noun} coefficients: d ln({kind}) / d ln({cause}) at the reference state."
        yield figure(heat_map(cells, "name", cause, titles, colour_limit(cells)), caption, f"{kind}-{noun}")


def _largest_first(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.sort_values(column, key=abs, ascending=False, kind="stable")


def _network(results: Results) -> Iterator[Markup]:
    model, units = results.model, results.model.units
    if model.has_reference:
        yield network_map(model, reference_values(results)["flux"].dropna().to_dict())
        title = f"Reference state ({units.concentration}, {units.rate}, kJ/mol)"
        yield table(results.tables["reference"], title, "reference.csv")
    elif len(model.reactions) > 1:
        yield network_map(model, {})


def _diagnostics(results: Results) -> Iterator[Markup]:
    facts, sentences = results.diagnostics, []
    if (evidence := facts.get("log_evidence")) is not None:
        error = f" ± {number(error, 2)}" if (error := facts.get("log_evidence_error")) else ""
        sentences.append(
            f"The log evidence is {evidence:.1f}{error}; on the same data and options, a higher one is better."
        )
    if "effective_draws" in facts:
        sentences.append(f"The least effective sample size is {facts['effective_draws']:,.0f}.")
    if facts.get("quantities"):
        sentences.append(
            f"It is that of {facts['least_effective']}; nine in ten of the {facts['quantities']:,} quantities have "
            f"{facts['usual_effective_draws']:,.0f} or more."
        )
    if "disagreement" in facts:
        ratio = f"{facts['disagreement']:.3f}, where 1 is perfect agreement"
        sentences.append(f"Between the sampler's independent runs, the worst R-hat is {ratio}.")
    if "divergences" in facts:
        sentences.append(
            f"The last trajectory diverged, and was rejected, for {counted(facts['divergences'], 'draw')}."
        )
    if capped := facts.get("capped_stages"):
        sentences.append(f"{counted(capped, 'stage')} reached the cap on moves.")
    if "acceptance" in facts:
        sentences.append(f"{percent(facts['acceptance'])} of the draws tried met the tolerance.")
    if "stable_share" in facts and results.model.has_reference:
        sentences.append(f"{percent(facts['stable_share'])} of the prior's draws are stable.")
    if sentences:
        yield paragraph(" ".join(sentences))
    if not (stages := _rows(results, "stages")).empty:
        caption = "The sampler raises the weight of the data (the temperature) from 0 to 1 in stages, and then draws."
        yield figure(chart(list(_stage_panels(stages))), caption, "stages")
        yield table(stages, "Stages", "stages.csv")
    if not (sizes := _rows(results, "discrepancy")).empty:
        if results.settings.get("discrepancy") and results.model.has_reference:
            yield paragraph(
                "No mechanism is exactly right, so away from the reference each rate may stray from its "
                "mechanism's. The data decide how far, and the predictions allow for it."
            )
        yield table(sizes, "Learned discrepancy and errors", "discrepancy.csv", folded=False)
    if not (failures := _rows(results, "failures")).empty:
        yield table(failures, "Failed solves, by cause", "failures.csv", folded=len(failures) > 12)


def _stage_panels(stages: pd.DataFrame) -> Iterator[Panel]:
    titles = {"temperature": "Temperature", "moves": "Moves made", "acceptance": "Share of moves accepted"}
    for column, title in titles.items():
        log = column == "temperature"
        limits = None if log else (0, max(1.1 * stages[column].fillna(0).max(), 1))
        panel = Panel(title, "Stage", y_limits=limits, log_y=log, whole_x=True)
        known = stages.dropna(subset=column)  # the stage that reaches temperature 1 makes no moves
        panel.line(known["stage"], known[column])
        panel.points(known["stage"], known[column])
        yield panel
