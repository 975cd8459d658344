"""The default: an average over priors, scales, couplings and noise levels, each weighed by its evidence.

The series of a group are fitted from the least noisy to the noisiest. Each may follow the curves of those before
it, at once or with a lag, as far as the evidence bears that out (an autoregressive multi-output process, after
Kennedy & O'Hagan 2000).
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from enzemble.gp.curve import Curve
from enzemble.gp.design import Family
from enzemble.gp.evidence import SHARING, Hypothesis, Regressor, draw
from enzemble.gp.limits import within_limits
from enzemble.gp.outliers import Pilot, fit_alone
from enzemble.gp.series import Constraints, Series
from enzemble.gp.transforms import LINEAR

MOST_REGRESSORS = 3
SHARED = 0.8  # the prior probability that a series has the time scale of another in its group
DRAWS_OF_A_CELL = 8  # so that the products of matrices are not tiny


def fit_group(
    family: Family, group: Sequence[Series], constraints: Constraints, draws: int, rng: np.random.Generator
) -> dict[str, Curve]:
    pilots = _constrain_noise(family, group, constraints)
    lengths = np.array([prior.length for prior in family.priors])
    support = {name: np.logaddexp.reduce(pilot.by_prior, axis=0) for name, pilot in pilots.items()}
    sharing = {name: pilot.sharing for name, pilot in pilots.items() if pilot.sharing}
    curves: dict[str, Curve] = {}
    leaders: list[tuple[Regressor, Regressor]] = []
    for series in sorted(group, key=lambda series: (not series.grows, pilots[series.name].relative_noise)):
        pilot = pilots[series.name]
        beyond = np.abs(np.clip(lengths, *constraints.range(series, "length")) - lengths)
        log_prior = np.where(beyond > beyond.min(), -np.inf, 0.0)
        others = [log_evidence for name, log_evidence in support.items() if name != series.name]
        if others and "length" in constraints.tie:
            log_prior += (np.array(others) - np.log(family.weights)).sum(axis=0)
        elif others:
            log_prior += _shared_scale_factor(family, np.array(others))
        log_odds = _sharing_factor(np.array([p for name, p in sharing.items() if name != series.name]))
        sampler = _average(family, pilot, _regressor_sets(pilot, leaders), log_prior, log_odds, draws, rng)
        curve = within_limits(series, pilot.noise_at, sampler, rng)
        outliers = np.setdiff1d(np.arange(len(series.values)), pilot.kept, assume_unique=True)
        curves[series.name] = replace(curve, outliers=tuple(outliers.tolist()))
        if len(curves) < len(group):
            leaders.append(_regressors(family, series.name, curve))
    return curves


def _shared_scale_factor(family: Family, others: np.ndarray) -> np.ndarray:
    """A system's series tend to share their time scales: the log factor by which `others` raise each prior."""
    posteriors = np.exp(others - np.logaddexp.reduce(others, axis=1, keepdims=True))
    return np.log(1 - SHARED + SHARED * (family.similarity @ posteriors.mean(axis=0)) / family.weights)


def _sharing_factor(others: np.ndarray) -> float:
    """Replicates tend to be of one kind throughout: the log factor by which `others` raise the odds of sharing."""
    shared, independent = (
        np.log(1 - SHARED + SHARED * posterior / prior).sum()
        for posterior, prior in ((others, SHARING), (1 - others, 1 - SHARING))
    )
    return float(np.clip(shared - independent, -6, 6))


def _constrain_noise(family: Family, group: Sequence[Series], constraints: Constraints) -> dict[str, Pilot]:
    """Each series' own fit; unknown noise that is tied, or beyond its bounds, is then taken as given."""
    pilots = {series.name: fit_alone(family, series) for series in group}
    unknown = [series for series in group if np.isnan(series.sd).any()]
    noises = np.array([pilots[series.name].noise for series in unknown])
    if "noise" in constraints.tie and unknown:
        noises[:] = np.sqrt(np.average(noises**2, weights=[len(series.sd) for series in unknown]))
    for series, noise in zip(unknown, noises, strict=True):
        allowed = np.clip(noise, *constraints.range(series, "noise"))
        if allowed != pilots[series.name].noise:
            pilots[series.name] = fit_alone(
                family, replace(series, sd=np.nan_to_num(series.sd, nan=allowed), binding=True)
            )
    return pilots


def _regressors(family: Family, name: str, curve: Curve) -> tuple[Regressor, Regressor]:
    """A curve as it is, and lagged."""
    values = curve.at(family.basis.nodes)
    mean = values.mean(axis=1)
    now, lagged = ((values - mean.mean()).T @ (matrix / (mean.std() or 1)) for matrix in family.from_nodes)
    return Regressor(name, now, now.mean(axis=0, dtype=float)), Regressor(
        f"{name} with a lag", lagged, lagged.mean(axis=0, dtype=float)
    )


def _regressor_sets(pilot: Pilot, leaders: list[tuple[Regressor, Regressor]]) -> list[tuple[Regressor, ...]]:
    """The curves most like the series, together; and each of them lagged."""
    design = pilot.best.design
    z = pilot.best.z - pilot.best.z.mean()

    def likeness(regressor: Regressor) -> float:
        values = design.polynomials @ regressor.mean
        return abs(z @ values) / (values.std() or 1.0)

    most = int(np.clip((len(z) - 3) // 3, 0, MOST_REGRESSORS))  # a few points would follow anything
    chosen = sorted(leaders, key=lambda pair: -max(map(likeness, pair)))[:most]
    return [tuple(now for now, _ in chosen), *((lagged,) for _, lagged in chosen)] if chosen else []


def _average(
    family: Family,
    pilot: Pilot,
    sets: list[tuple[Regressor, ...]],
    log_prior: np.ndarray,
    log_odds: float,
    draws: int,
    rng: np.random.Generator,
) -> Callable[[], Curve]:
    """A sampler of the posterior. `log_prior` is added for each prior, and `log_odds` where errors are shared."""
    hypotheses: list[Hypothesis] = []
    shares: list[float] = []
    odds = np.array([log_odds * (scale.repeats > 1) for scale in pilot.scales])
    by_scale = np.logaddexp.reduce(pilot.by_prior, axis=1) + odds
    for scale, log_evidence, share in zip(pilot.scales, by_scale, np.exp(odds), strict=True):
        if log_evidence >= by_scale.max() - (6 if scale.repeats == 1 else 4):
            hypotheses += [scale.alone, *(scale.coupled(sets) if sets else ())]
            # a third each: no coupling, coupling at once, coupling with a lag
            shares += [share, *(share if i == 0 else share / (len(sets) - 1) for i in range(len(sets)))]
    log_posterior = np.array([h.log_evidence for h in hypotheses]) + log_prior[:, None]
    posterior = np.exp(log_posterior - log_posterior.max()) * np.array(shares)[:, None, None]
    cumulative, summary = posterior.cumsum(), _describe(family, hypotheses, posterior)
    count = -(-draws // DRAWS_OF_A_CELL)

    def sample() -> Curve:
        picks = np.searchsorted(cumulative, (np.arange(count) + rng.random()) * cumulative[-1] / count)
        chosen, cells = np.divmod(np.minimum(picks, len(cumulative) - 1), posterior[0].size)
        order = np.resize(rng.permutation(draws), (count, DRAWS_OF_A_CELL))
        coefficients = np.empty((draws, family.basis.size), np.float32)
        transformed = np.zeros(draws, bool)
        for i in np.unique(chosen):
            which = order[chosen == i]
            coefficients[which] = draw(hypotheses[i], cells[chosen == i], which, rng)
            transformed[which] = hypotheses[i].scale.transform != LINEAR
        return Curve(
            family.basis, coefficients.T, pilot.noise, summary, pilot.compressed, np.flatnonzero(transformed)
        )

    return sample


def _describe(family: Family, hypotheses: list[Hypothesis], posterior: np.ndarray) -> str:
    shapes: Counter[str] = Counter()
    for prior, weight in zip(family.priors, posterior.sum(axis=(0, 2)), strict=True):
        shapes[prior.shape] += weight
    best = hypotheses[posterior.sum(axis=(1, 2)).argmax()]
    follows = f"; follows {', '.join(r.name for r in best.regressors)}" if best.regressors else ""
    follows += "; replicates share an error" * (best.scale.repeats > 1)
    return f"{shapes.most_common(1)[0][0]}; {best.scale.transform.shape} scale{follows}"
