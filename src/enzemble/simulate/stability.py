"""Whether a steady state is stable, without an eigenvalue problem.

For s > 0 the Cayley transform (s - J)⁻¹(s + J) shrinks every decaying mode of the Jacobian J and stretches every
growing one, most strongly where |λ| is near s. A probe vector is passed through it while s sweeps the spectrum,
and then aims at the largest mode that is left, at the cost of one sparse factorisation for each s. The probe
vanishes only if nothing grows. Meerbergen, Spence & Roose (1994, BIT 34:409) find rightmost eigenvalues so.
"""

import numpy as np

from enzemble.kinetics.parameters import DRAW, STATE
from enzemble.lanes.graph import Value, dot, largest, maximum, minimum, where_positive
from enzemble.lanes.program import Program
from enzemble.lanes.sparse import SparseLU
from enzemble.simulate.balances import Balances, Rows
from enzemble.simulate.outcomes import Outcome

SWEEP_RATIO = 10.0
SOLVES_PER_SHIFT = 10
# The sweep ends when what is left of the probe is faster than the shift by the first of these, or by the second
# while its slow part is more than `FAINT`, as when an oscillation hides it.
BELOW, FAR_BELOW, FAINT = 5.0, 300.0, 1e-3
# A growing mode is missed only if it makes up less of the probe than this, even after its own stretching.
VANISHED, EXPLODED = 1e-4, 1e9
MAX_SHIFTS = 150  # a mode that barely grows or decays is left to LAPACK
SLOWEST_GROWTH = 100  # in units of `Balances.stillness`; a knockout can leave modes that are exactly neutral


class Stability:
    """For Jacobians N·d rates/dx with the sparsity of `pattern`, given entry by entry in its order."""

    def __init__(self, balances: Balances, pattern: Rows) -> None:
        self.balances = balances
        self.entries = [(i, k) for i, row in enumerate(pattern) for k in row]
        graph, count = balances.kinetics.graph, len(pattern)
        self.independent = [i for i in range(count) if i not in balances.pool_of]
        jacobian: Rows = [{} for _ in pattern]
        given = graph.inputs(len(self.entries), STATE)
        for (i, k), node in zip(self.entries, given, strict=True):
            jacobian[i][k] = node
        self.constants = [*balances.masses, balances.stillness]
        *masses, stillness = shared = graph.inputs(count + 1, DRAW)
        last_shift, *probe = carried = graph.inputs(1 + len(self.independent), STATE)

        fastest = largest(abs(jacobian[i][i]) / masses[i] for i in range(count)) + stillness
        # The shift is carried as 0 at first, as itself during the sweep, and negated after it.
        shift = where_positive(abs(last_shift), abs(last_shift), fastest)
        factors = SparseLU(balances.shifted(jacobian, shift + SLOWEST_GROWTH * stillness, masses))
        weights = [2 * shift * masses[i] for i in self.independent]
        history: list[list[Value]] = [list(probe)]
        for _ in range(SOLVES_PER_SHIFT):
            vector = history[-1]
            right: list[Value] = [0.0] * count
            for i, weight, value in zip(self.independent, weights, vector, strict=True):
                right[i] = weight * value
            solved = factors.solve(right)
            history.append([solved[i] - value for i, value in zip(self.independent, vector, strict=True)])
        before, vector = history[-2:]
        # For one mode, (after - before) / (after + before) = λ/s.
        sums = largest(abs(solved[i]) for i in self.independent) + 1e-300
        ratio = largest(abs(new - old) for new, old in zip(vector, before, strict=True)) / sums
        vector, size, grows = _without_dominant_pair(*history[-3:])
        outcome = where_positive(
            -factors.sign * balances.orientation,
            float(Outcome.UNSTABLE),
            where_positive(
                VANISHED - size,
                float(Outcome.SOLVED),
                where_positive(maximum(grows, size - EXPLODED), float(Outcome.UNSTABLE), 0.0),
            ),
        )
        aimed = -shift * minimum(maximum(ratio, 1e-3), 1e3)
        is_past = ratio - where_positive(sums - FAINT, FAR_BELOW, BELOW)
        following = where_positive(maximum(-last_shift, is_past), aimed, shift / SWEEP_RATIO)
        self.program = Program([outcome, following, *vector], shared, [*carried, *given])
        self.start = np.r_[
            0.0, np.random.default_rng(0).uniform(0.5, 1.5, len(probe)) * (-1) ** np.arange(len(probe))
        ]

    def test(self, constants: np.ndarray, entries: np.ndarray, outcomes: np.ndarray) -> None:
        """Mark the unstable among the solved `outcomes[case, draw]`, given `entries[case, entry, draw]`."""
        solved = outcomes == Outcome.SOLVED
        pending = np.where(solved, Outcome.UNSETTLED, Outcome.SKIPPED).astype(np.int8)
        start = np.broadcast_to(self.start[:, None], (len(entries), len(self.start), entries.shape[2]))
        self.program.iterate(
            constants, np.concatenate([start, entries], axis=1), len(self.start), MAX_SHIFTS, pending
        )
        for case, draw in zip(*np.nonzero(pending == Outcome.UNSETTLED), strict=True):
            pending[case, draw] = self._by_eigenvalues(constants[:, draw], entries[case, :, draw])
        outcomes[solved] = pending[solved]

    def _by_eigenvalues(self, constants: np.ndarray, entries: np.ndarray) -> Outcome:
        masses, stillness = constants[:-1], constants[-1]
        jacobian = np.zeros((len(masses), len(masses)))
        jacobian[tuple(np.transpose(self.entries))] = entries
        pools, tied = self.balances.pools, list(self.balances.pool_of)
        link = np.eye(len(masses))[:, self.independent]
        link[tied] = -np.linalg.solve(pools[:, tied], pools[:, self.independent])
        with np.errstate(all="ignore"):
            reduced = (jacobian / masses)[self.independent] @ link
        if not np.isfinite(reduced).all():
            return Outcome.NOT_FINITE
        growth = np.linalg.eigvals(reduced).real.max()
        return Outcome.UNSTABLE if growth > SLOWEST_GROWTH * stillness else Outcome.SOLVED


def _without_dominant_pair(
    a: list[Value], b: list[Value], c: list[Value]
) -> tuple[list[Value], Value, Value]:
    """The next probe, its size, and a positive number if an oscillation grows, from three probes in a row.

    A lightly damped pair of modes would outlast hundreds of shifts. Where it dominates, c = p·b - q·a with q near 1.
    If the residual is small enough to settle on which side of 1, the pair grows, or the residual is the next probe.
    """
    aa, ab, bb, ac, bc = (dot(*pair) for pair in ((a, a), (a, b), (b, b), (a, c), (b, c)))
    inverse = 1 / (aa * bb * (1 + 1e-12) - ab * ab + 1e-300)
    p, q = (aa * bc - ab * ac) * inverse, (ab * bc - bb * ac) * inverse
    residual = [z - p * y + q * x for x, y, z in zip(a, b, c, strict=True)]
    left, size = largest(map(abs, residual)), largest(map(abs, c))
    gain = 1 + q - abs(p)  # the residual's, on modes far faster or slower than the shift
    is_light = minimum(gain - 0.5, 0.4 - abs(1 - q))
    decays, grows = (minimum(is_light, margin * size - left) for margin in (0.2 * (1 - q), 0.01 * (q - 1)))
    scale = 1 / gain
    probe = [where_positive(decays, scale * new, old) for new, old in zip(residual, c, strict=True)]
    return probe, where_positive(decays, scale * left, size), grows
