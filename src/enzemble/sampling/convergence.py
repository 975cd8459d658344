"""The one test by which every fit is judged, after Vehtari et al. (2021)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from enzemble.sampling.diagnostics import mixing
from enzemble.sampling.population import ISLANDS, Population
from enzemble.sampling.workers import Workers

MAX_R_HAT = 1.05
# Effective draws, in the bulk, both tails and the median: of every quantity, and of nine in ten.
LEAST_ESS, USUAL_ESS = 100, 400
MAX_RESCUES = 1  # if more islands than this missed the best mode, all may have missed a better one
FEWEST_JUDGED = 1000  # draws, of which a run that asks for fewer keeps a part
CHUNK = 64_000  # numbers that are ranked together, so that they stay in the cache
MOST_NAMED = 20
LOG_LIKELIHOOD = "the log likelihood"


class Block(NamedTuple):
    """Quantities, with their `values[quantity, draw]`. Very many may have only the first draws, in whole fours."""

    names: Sequence[str]
    values: np.ndarray


# From `position[dimension, draw]`: everything that a run reports, the cheapest first.
Quantities = Callable[[np.ndarray], Iterable[Block]]


@dataclass(frozen=True)
class Verdict:
    """R-hat and the least kind of ESS, for each quantity that varies among `size` draws."""

    names: np.ndarray
    r_hat: np.ndarray
    ess: np.ndarray
    size: int

    @property
    def islands_agree(self) -> bool:
        return bool((self.r_hat <= MAX_R_HAT).all() and (self.ess >= LEAST_ESS).all())

    @property
    def has_mixed(self) -> bool:
        return self.islands_agree and 10 * int((self.ess < USUAL_ESS).sum()) <= len(self.ess)

    @property
    def shortfall(self) -> float:
        """The factor by which the effective draws are too few."""
        return max(LEAST_ESS / float(self.ess.min()), self.usual_shortfall)

    @property
    def usual_shortfall(self) -> float:
        """The same of most quantities. A hasty verdict may be on the log likelihood alone, which need not be usual."""
        return (USUAL_ESS if len(self.ess) > 1 else LEAST_ESS) / float(np.quantile(self.ess, 0.1))

    def worse(self, other: "Verdict") -> "Verdict":
        """For each quantity, the worse of two verdicts on it."""
        names, row = np.unique(np.r_[self.names, other.names], return_inverse=True)
        r_hat, ess = np.zeros(len(names)), np.full(len(names), np.inf)
        np.maximum.at(r_hat, row, np.r_[self.r_hat, other.r_hat])
        np.minimum.at(ess, row, np.r_[self.ess, other.ess])
        return Verdict(names, r_hat, ess, self.size)

    def diagnostics(self, draws: int) -> dict[str, Any]:
        """For a run that keeps `draws`. Keeping a part adds the variance of sampling without replacement."""
        ess = np.minimum(self.ess if len(self.ess) else [self.size], self.size)
        ess = 1 / (1 / ess + max(1 / draws - 1 / self.size, 0.0))
        disputed = np.argsort(-self.r_hat, kind="stable")[: np.count_nonzero(self.r_hat > MAX_R_HAT)]
        return {
            "disagreement": float(self.r_hat.max(initial=1.0)),
            "effective_draws": float(ess.min()),
            "usual_effective_draws": float(np.quantile(ess, 0.1, method="higher")),
            "least_effective": str(self.names[self.ess.argmin()]) if len(self.names) else "",
            "quantities": len(self.names),
            "disputed_values": len(disputed),
            "disputed_names": self.names[disputed[:MOST_NAMED]].tolist(),
        }


def judge(
    population: Population, quantities: Quantities, draws: int, workers: Workers, hasty: bool = False
) -> Verdict:
    """The islands are the chains, with each one's draws in the order of their descent.

    If `hasty`, the first block on which the islands disagree is the last that is computed.
    """
    chosen = population.draws(ISLANDS * ceil(max(draws, FEWEST_JUDGED) / ISLANDS))
    rows = max(CHUNK // len(chosen), 1)
    verdict = Verdict(np.empty(0, object), np.empty(0), np.empty(0), len(chosen))
    particles = population.particles.take(chosen)
    first = Block([LOG_LIKELIHOOD], particles.log_likelihood.at(1.0)[None])
    for names, values in chain([first], quantities(particles.position)):
        by_chain = np.argsort(chosen[: values.shape[1]]).reshape(ISLANDS, -1)
        chunks = [values[i : i + rows] for i in range(0, max(len(values), 1), rows)]
        r_hat, *sizes = np.hstack(workers.local.map(_mixing, by_chain, chunks))
        varies = ~np.isnan(r_hat)
        verdict = Verdict(
            np.r_[verdict.names, np.array(names, object)[varies]],
            np.r_[verdict.r_hat, r_hat[varies]],
            np.r_[verdict.ess, np.min(sizes, axis=0)[varies]],
            len(chosen),
        )
        if hasty and not verdict.islands_agree:
            break
    return verdict


def _mixing(by_chain: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array(mixing(values.take(by_chain, axis=1)))


def diagnostics(population: Population, verdict: Verdict | None, draws: int) -> dict[str, Any]:
    """What a run records of its convergence. There is no `verdict` on one that stopped short of temperature 1."""
    facts = {"rescued_islands": population.rescues, "capped_stages": sum(s.capped for s in population.stages)}
    if verdict is None:
        return facts | {"temperature": population.temperature, "converged": False}
    evidence, error = population.evidence
    diverged = [] if population.diverged is None else population.diverged[population.draws(draws)]
    return {
        **({"log_evidence": evidence, "log_evidence_error": error} if error < inf else {}),
        **verdict.diagnostics(draws),
        "divergences": int(np.sum(diverged)),
        **facts,
        "converged": verdict.has_mixed and population.rescues <= MAX_RESCUES,
    }
