"""One error-controlled step of a stiffly accurate Rosenbrock method, for  M·dx/dt = f(t, x).

    (M/(γh) - J)·u_i = f(t + α_i·h, x + Σ a_ij·u_j) + M/h·Σ c_ij·u_j + h·d_i·∂f/∂t

The new state is the last stage's plus its u, which is also the estimate of the error (Hairer & Wanner 1996,
section VI.4). Each step costs one sparse factorisation, and keeps every conserved total to rounding.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from enzemble.lanes.graph import Value, dot, exp, largest, log, maximum, minimum, total, where_positive
from enzemble.lanes.sparse import SparseLU
from enzemble.simulate.balances import ABSENT, Rows
from enzemble.simulate.outcomes import Outcome

SAFETY, MOST_GROWTH, MOST_SHRINKAGE = 0.9, 8.0, 0.1


class Method(NamedTuple):
    """`stages` after the first hold (α, d, a, c). A concentration's error is judged against its size plus
    `floor` times the reference's, and a course is given up after `limit` tries besides one for each knot."""

    order: int
    gamma: float
    stages: tuple[tuple[float, float, tuple[float, ...], tuple[float, ...]], ...]
    tolerance: float
    floor: float
    limit: int


_A4 = 3.314825187068521, 2.896124015972201, 0.9986419139977817
_A5 = 1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950
_C5 = 7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160
_C6 = 8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054
_RODAS4 = (
    (0.386, -0.1043, (1.544,), (-5.6688,)),
    (0.21, 0.1035, (0.9466785280815826, 0.2557011698983284), (-2.430093356833875, -0.2063599157091915)),
    (0.63, -0.0362, _A4, (-0.1073529058151375, -9.594562251023355, -20.47028614809616)),
    (1.0, 0.0, _A5, _C5),
    (1.0, 0.0, (*_A5, 1.0), _C6),
)
# Sandu et al. 1997. It evaluates the rates three times a step, against six.
_RODAS3 = (
    (0.0, 1.5, (0.0,), (4.0,)),
    (1.0, 0.0, (2.0, 0.0), (1.0, -1.0)),
    (1.0, 0.0, (2.0, 0.0, 1.0), (1.0, -1.0, -8 / 3)),
)
PRECISE = Method(4, 0.25, _RODAS4, tolerance=1e-6, floor=1e-4, limit=50_000)
QUICK = Method(3, 0.5, _RODAS3, tolerance=3e-3, floor=0.02, limit=1000)


def quick_for(signal: float) -> Method:
    """For data whose values over their errors have the norm `signal`.

    The log likelihood was then within about 0.1 of `PRECISE`'s, on the methionine cycle and a closed cascade.
    """
    tolerance = min(max(2 / (signal + 1), 1e-5), 1e-2)
    return QUICK._replace(
        tolerance=tolerance, limit=round(QUICK.limit * (QUICK.tolerance / tolerance) ** (1 / 3))
    )


class System(NamedTuple):
    """`changes(t, x)` is f. At one point, `jacobian` is J with its whole diagonal, and `time_derivatives` is ∂f/∂t."""

    masses: Sequence[Value]
    changes: Callable[[Value, Sequence[Value]], list[Value]]
    jacobian: Rows
    time_derivatives: Sequence[Value]

    def factors(self, shift: Value) -> SparseLU:
        """Of shift·M - J."""
        return SparseLU(
            [
                {k: self.masses[i] * shift - slope if k == i else -slope for k, slope in row.items()}
                for i, row in enumerate(self.jacobian)
            ]
        )


def step(
    method: Method, system: System, x: Sequence[Value], elapsed: Value, proposed: Value, duration: Value
) -> list[Value]:
    """A try at moving x on from `elapsed` towards `duration`.

    Gives the outcome; the next x, elapsed time and proposal; and the length taken, 0 if it was refused.
    A `proposed` length that is not positive asks for a guess. On arrival, the next proposal is negated.
    """
    rates = system.changes(elapsed, x)
    speeds = [
        rate * (1 / mass) / (value + method.floor)
        for rate, mass, value in zip(rates, system.masses, x, strict=True)
    ]
    guess = method.tolerance ** (1 / method.order) / (largest(map(abs, speeds)) + 1e-200)
    proposed, left = where_positive(proposed, proposed, guess), duration - elapsed
    is_short = left - 1.1 * proposed
    length = where_positive(is_short, minimum(proposed, 0.5 * left), left)
    moved, errors = _stages(method, system, x, elapsed, length)

    # Falling below zero is an error too.
    shares = [
        maximum(abs(error), -new) / (maximum(old, new) + method.floor)
        for error, old, new in zip(errors, x, moved, strict=True)
    ]
    is_finite = 1e200 - abs(total(moved))
    excess = where_positive(is_finite, largest(shares) * (1 / method.tolerance), 1e200)
    is_good, ending = 1 - excess, [maximum(value, ABSENT) for value in moved]
    factor = SAFETY * exp(log(excess + 1e-200) * (-1 / method.order))
    following = minimum(
        length * maximum(factor, MOST_SHRINKAGE), maximum(MOST_GROWTH * length, minimum(proposed, duration))
    )
    has_arrived = where_positive(is_short, 0.0, is_good)
    drain = largest(where_positive(2 * ABSENT - v, -speed, 0.0) for v, speed in zip(x, speeds, strict=True))
    outcome = where_positive(has_arrived, float(Outcome.SOLVED), 0.0)
    outcome = where_positive(drain * duration - 100 * method.tolerance, float(Outcome.RUNS_DRY), outcome)
    outcome = where_positive(1e200 - abs(total(rates)), outcome, float(Outcome.NOT_FINITE))
    taken = where_positive(is_good, length, 0.0)
    kept = [where_positive(is_good, new, old) for new, old in zip(ending, x, strict=True)]
    clock = [where_positive(has_arrived, *pair) for pair in ((0.0, elapsed + taken), (-following, following))]
    return [outcome, *kept, *clock, taken]


def _stages(
    method: Method, system: System, x: Sequence[Value], time: Value, length: Value
) -> tuple[list[Value], list[Value]]:
    inverse = 1 / length
    inertia = [mass * inverse for mass in system.masses]
    factors = system.factors(inverse * (1 / method.gamma))
    increments: list[list[Value]] = [[] for _ in x]
    for alpha, d, a, c in ((0.0, method.gamma, (), ()), *method.stages):
        point = [dot((1.0, *a), (value, *own)) for value, own in zip(x, increments, strict=True)]
        # Some laws take logarithms, and the others have poles below zero.
        positive = [new if new is old else maximum(new, ABSENT) for new, old in zip(point, x, strict=True)]
        rates = system.changes(time + alpha * length, positive)
        last = factors.solve(
            [
                rate + weight * dot(c, own) + d * length * derivative
                for rate, weight, own, derivative in zip(
                    rates, inertia, increments, system.time_derivatives, strict=True
                )
            ]
        )
        for own, increment in zip(increments, last, strict=True):
            own.append(increment)
    return [value + increment for value, increment in zip(point, last, strict=True)], last
