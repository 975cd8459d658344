"""Predictions given some of a condition's results, by sampling importance resampling (Rubin 1988).

Each condition is weighed by its own results alone. Each draw is tried with several adaptations, since those are what
a result such as the uptake says most about.
"""

from collections.abc import Mapping

import numpy as np

from enzemble.analysis.ensemble import Ensemble
from enzemble.analysis.forecast import Forecast
from enzemble.errors import InputProblem, refuse
from enzemble.posterior.new_readings import log_likelihood_of
from enzemble.runs.results import FEWEST_DRAWS, Results
from enzemble.sampling.target import generator
from enzemble.sampling.workers import Workers
from enzemble.simulate.simulator import Simulator

MOST_ROUNDS = 32
ENOUGH = 0.4  # effective draws, as a share of the ensemble


def simulate_given(
    results: Results,
    ensemble: Ensemble,
    simulator: Simulator,
    forecast: Forecast,
    fitted: Mapping[str, np.ndarray],
    seed: int,
    workers: Workers,
) -> tuple[np.ndarray, np.ndarray]:
    """As `Ensemble.simulate`, with the draws of each condition that `forecast` reads resampled by their likelihood."""
    parts = {simulator.names.index(name): own for name, own in forecast.rows.groupby("condition")}
    labels, size = list(dict.fromkeys([*forecast.labels, *simulator.labels])), ensemble.size
    shared = [labels.index(label) for label in simulator.labels]
    ends, rng = [*simulator.firsts[1:], simulator.size], generator(seed, 10)
    sums, effective = np.full((len(simulator.names), 2), -np.inf), np.zeros(len(simulator.names))
    for number in range(MOST_ROUNDS if simulator.labels else 1):
        normals = ensemble.normals(labels, int(rng.integers(2**63)), fitted)
        outputs, outcomes = ensemble.simulate(simulator, normals[shared], workers)
        if not number:
            kept = outputs.copy(), outcomes.copy()
        predicted = forecast(ensemble, normals[: len(forecast.labels)], workers)
        for i, rows in parts.items():
            logs = log_likelihood_of(results, rows, predicted[rows.index])
            if not np.isfinite(whole := np.logaddexp.reduce(logs)):
                continue
            sums[i] = np.logaddexp(sums[i], [whole, np.logaddexp.reduce(2 * logs)])
            effective[i] = np.exp(2 * sums[i, 0] - sums[i, 1])
            # A reservoir: each place takes a draw of this round with the round's share of all the weight so far.
            places = np.flatnonzero(rng.random(size) < np.exp(whole - sums[i, 0]))
            chosen, moments = (
                rng.choice(size, len(places), p=np.exp(logs - whole)),
                slice(simulator.firsts[i], ends[i]),
            )
            kept[0][moments, :, places], kept[1][i, places] = outputs[moments, :, chosen], outcomes[i, chosen]
        if effective[list(parts)].min() >= ENOUGH * size:
            break
    refuse(
        InputProblem(
            rows["place"].iloc[0],
            f"the results given for {simulator.names[i]} leave the weight of only {effective[i]:.0f} draws",
            "Check them, give fewer, or fit them with `update` and predict from that",
        )
        for i, rows in parts.items()
        if effective[i] < FEWEST_DRAWS
    )
    return kept
