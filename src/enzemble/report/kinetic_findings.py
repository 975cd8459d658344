"""What a kinetic ensemble says, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from enzemble.posterior.error_sizes import share_name
from enzemble.report.adaptation import adaptation_findings
from enzemble.report.blocks import Finding
from enzemble.report.constants import constant_findings
from enzemble.report.markup import counted, listed, number, percent, quantity
from enzemble.report.modes import mode_findings
from enzemble.report.parameters import parameter_findings
from enzemble.runs.results import FEWEST_DRAWS, Results
from enzemble.sampling.convergence import LEAST_ESS, MAX_R_HAT, MAX_RESCUES, USUAL_ESS

FEW_DRAWS = 90  # what 100 sound draws are worth, which leave under three beyond each end of a 95% interval
POOR_FIT = 2.0  # RMS of residual over error
FEW_OUTLIERS = 0.1  # of the readings; more are a misfit
NEGLIGIBLE = 0.005  # a control coefficient that no experiment would notice
MINOR_FLUX = 0.01  # of the largest; a trickle between two large fluxes has huge coefficients
LARGE_SHARED = 1.0  # a shared error, over the rest
LARGE_ERROR = 0.3  # relative; few assays are this poor
LARGE_DISCREPANCY = 2.0  # beyond 99% of its prior


def findings(results: Results) -> list[Finding]:
    if results.unfinished:
        return [Finding(results.unfinished, warning=True)]
    return [
        *parameter_findings(results),
        *_ensemble(results),
        *mode_findings(results),
        *_agreement(results),
        *_errors(results),
        *adaptation_findings(results),
        *_control(results),
        *constant_findings(results),
        *_failures(results),
    ]


def residuals(fit: pd.DataFrame) -> pd.Series:
    """Model minus measurement, in units of the measurement's error. Beyond a censored reading's limit it is 0."""
    whole = np.hypot(fit["error"], fit.get("shared_error", 0.0))
    gaps = (fit["median"] - fit["measured"]) / whole.where(whole > 0)
    return gaps.mask(gaps * fit.get("censored", 0) > 0, 0.0)


def reference_values(results: Results) -> pd.Series:
    """The medians of the reference state, by kind and name."""
    return results.tables["reference"].set_index(["kind", "name"])["median"]


def levers(results: Results) -> pd.DataFrame:
    """What real enzymes surely do to concentrations and main fluxes, with each flux's `weight`.

    A sure effect comes before a larger, wilder one.
    """
    control, fluxes = results.tables["control"], reference_values(results)["flux"].abs()
    fixed = {r.enzyme for r in results.model.reactions if r.is_fixed or r is results.model.growth}
    weight = control["name"].map(fluxes / fluxes.max()).where(control["kind"] == "flux", 1.0)
    control = control.assign(weight=weight, sure=_least_size(control).round(6))
    kept = (control["sure"] > NEGLIGIBLE) & (weight >= MINOR_FLUX) & ~control["enzyme"].isin(fixed)
    return control[kept].sort_values(["kind", "sure"], ascending=False, kind="stable")


def _least_size(rows: pd.DataFrame) -> pd.Series:
    return np.maximum(rows["lower"], -rows["upper"]).clip(lower=0)


def _ensemble(results: Results) -> Iterator[Finding]:
    facts = results.diagnostics
    if results.kind == "sample":
        kept = ": kinetic models that reproduce the reference state and obey thermodynamics"
        yield Finding(
            f"This is the prior ensemble{kept * results.model.has_reference}. No experiment has narrowed it."
        )
    if facts.get("converged") is False:
        reasons = "; ".join(_shortfalls(facts))
        advice = (
            "Resume it"
            if facts.get("interrupted")
            else "Run again with more draws or another seed, and compare"
        )
        yield Finding(
            f"The sampler did not converge{': ' * bool(reasons)}{reasons}. The intervals may be too narrow and the "
            f"evidence wrong. {advice}.",
            warning=True,
        )
    if (draws := facts.get("effective_draws") or results.settings.get("draws", FEW_DRAWS)) < FEW_DRAWS:
        yield Finding(f"The intervals rest on only {counted(round(draws), 'effective draw')}.", warning=True)
    if (stable := facts.get("stable_share", 1)) < 0.1:
        advice = "Check the mechanisms and effectors, since a real pathway is seldom so close to instability"
        yield Finding(f"Only {percent(stable)} of the prior's draws are stable. {advice}.", warning=True)


def _shortfalls(facts: Mapping[str, Any]) -> Iterator[str]:
    if count := facts.get("disputed_values"):
        names = listed(facts["disputed_names"][:3]) + ", among others" * (count > 3)
        yield f"its independent runs disagree on {counted(count, 'value')} ({names})"
    elif facts.get("disagreement", 1) > MAX_R_HAT:
        yield "its independent runs disagree"
    elif facts.get("budget_spent"):
        yield (
            f"its intervals are not stable, least of all for {facts['least_effective']} (each quantity needs "
            f"{LEAST_ESS} effective draws, and nine in ten need {USUAL_ESS})"
        )
    if facts.get("rescued_islands", 0) > MAX_RESCUES:
        yield "several of its independent runs missed the best fit, so there may be a better one"
    if capped := facts.get("capped_stages"):
        yield f"{counted(capped, 'stage')} reached the cap on moves"
    if facts.get("interrupted"):
        yield "it was stopped early"


def _agreement(results: Results) -> Iterator[Finding]:
    fit = results.tables.get("fit")
    if fit is None or residuals(fit).isna().all():
        return
    misses = residuals(fit).to_numpy()
    # Errors that were estimated are those of the readings without the outliers.
    is_estimated = "outlier" in fit and results.data and not (results.data.rows["sd"] > 0).any()
    is_odd = (fit["outlier"] > 0.5).to_numpy() if is_estimated else np.zeros(len(fit), bool)
    is_odd = is_odd & (is_odd.mean() <= FEW_OUTLIERS)
    rms, worst = float(np.sqrt(np.nanmean(misses[~is_odd] ** 2))), fit.iloc[np.nanargmax(np.abs(misses))]
    aside = f", without {counted(int(is_odd.sum()), 'likely outlier')}" * bool(is_odd.any())
    yield Finding(
        f"The ensemble {'misses' if rms > POOR_FIT else 'matches'} the {counted(len(fit), 'measurement')} in "
        f"{counted(fit['condition'].nunique(), 'condition')}: the typical (RMS) gap is {number(rms, 2)} "
        f"times the measurement's error{aside}. The worst is {quantity(worst['kind'], worst['name'])} in "
        f"{worst['condition']}, measured as {number(worst['measured'])} ± {number(worst['error'], 2)} and "
        f"fitted as {number(worst['median'])}.",
        warning=rms > POOR_FIT,
    )


def _errors(results: Results) -> Iterator[Finding]:
    """An estimated error grows until the model matches, so its size is the real verdict."""
    for row in results.tables.get("discrepancy", pd.DataFrame()).itertuples():
        if row.kind == "discrepancy" and row.median > LARGE_DISCREPANCY:
            yield Finding(
                f"The rate laws had to bend far from their mechanisms to fit (discrepancy {number(row.median, 2)}, "
                "where under 1 is usual). An effector or a reaction may be missing: try `discover`.",
                warning=True,
            )
        if row.kind == "shared" and row.lower > LARGE_SHARED:
            yield Finding(
                f"The {row.name}, is {number(row.median, 2)} ({number(row.lower, 2)} to {number(row.upper, 2)}). "
                "If your samples vary less than that, the model misses them."
            )
        if row.name == share_name(row.kind):
            large = row.median > LARGE_ERROR
            yield Finding(
                f"Where no sd was given, the relative error of a {row.kind} was estimated as {percent(row.median)} "
                f"({percent(row.lower)} to {percent(row.upper)})."
                + " If your measurements are better than that, the model misses them."
                * large,
                warning=large,
            )


def _control(results: Results) -> Iterator[Finding]:
    control = results.tables.get("control")
    if control is None or results.settings.get("draws", FEW_DRAWS) < FEWEST_DRAWS:
        return
    control = control[np.maximum(control["lower"].abs(), control["upper"].abs()) > NEGLIGIBLE]
    sure = levers(results)
    if len(on_fluxes := sure[sure["kind"] == "flux"]):
        reach = (on_fluxes["median"].abs() * on_fluxes["weight"]).groupby(on_fluxes["enzyme"]).sum()
        leaders = reach[reach >= reach.max() / 4].nlargest(3).index.tolist()
        yield Finding(f"Among the enzymes, control over the main fluxes lies most with {listed(leaders)}.")
    for top in sure.drop_duplicates("kind").itertuples():
        low, high = sorted((abs(top.lower), abs(top.upper)))
        yield Finding(
            f"The surest lever on a {top.kind.replace('flux', 'main flux')}: 1% more {top.enzyme} "
            f"{'raises' if top.median > 0 else 'lowers'} the {top.kind} of {top.name} by "
            f"{number(abs(top.median), 2)}% (95% interval {number(low, 2)} to {number(high, 2)})."
        )
    if len(fluxes := control[control["kind"] == "flux"]):
        yield Finding(
            f"The sign is settled for {(_least_size(fluxes) > 0).sum():,} of the "
            f"{counted(len(fluxes), 'flux control coefficient')} that may differ from zero."
        )


def _failures(results: Results) -> Iterator[Finding]:
    failures = results.tables.get("failures")
    if failures is None or failures.empty:
        return
    shares = failures.groupby("condition")["share"].sum()
    condition = shares.idxmax()
    if shares[condition] >= 0.05:
        causes = failures[failures["condition"] == condition]
        yield Finding(
            f"{percent(shares[condition])} of the prior's draws were ruled out by {condition}, for which "
            f"they give no prediction. The main cause: {causes['cause'].iloc[causes['count'].argmax()]}."
        )
