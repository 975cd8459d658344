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


# Steinebach 2023, BIT Numer Math 63:27.
_A6 = -7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946
_RODAS5P = (
    (0.6358126895828704, -0.42387512638858027, (3.0,), (-14.155112264123755,)),
    (0.4095798393397535, -0.3384627126235924,
     (2.849394379747939, 0.45842242204463923), (-17.97296035885952, -2.859693295451294)),
    (0.9769306725060716, 1.8046452872882734,
     (-6.954028509809101, 2.489845061869568, -10.358996098473584),
     (147.12150275711716, -1.41221402718213, 71.68940251302358)),
    (0.4288403609558664, 2.325825639765069,
     (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
     (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306)),
    (1.0, 0.0, _A6,
     (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471)),
    (1.0, 0.0, (*_A6, 1.0),
     (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
      -28.087943162872662)),
    (1.0, 0.0, (*_A6, 1.0, 1.0),
     (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
      -54.66780262877968, -9.48861652309627)),
)  # fmt: skip
# Sandu et al. 1997. It evaluates the rates three times a step, against eight.
_RODAS3 = (
    (0.0, 1.5, (0.0,), (4.0,)),
    (1.0, 0.0, (2.0, 0.0), (1.0, -1.0)),
    (1.0, 0.0, (2.0, 0.0, 1.0), (1.0, -1.0, -8 / 3)),
)
PRECISE = Method(5, 0.21193756319429014, _RODAS5P, tolerance=5e-8, floor=1e-4, limit=50_000)
QUICK = Method(3, 0.5, _RODAS3, tolerance=3e-3, floor=0.02, limit=1000)


def quick_for(signal: float, has_reference: bool) -> Method:
    """For data whose values over their errors have the norm `signal`.

    The log likelihood was then within about 0.1 of `PRECISE`'s, on the methionine cycle and a closed cascade.
    Without a reference, a start says less of the size that matters, and errors grow along a course. The third order
    was then off by 2.3 on Fujita et al. 2010, and the fifth by at most 0.01 on four PEtab problems.
    """
    tolerance = min(max(2 / (signal + 1), 1e-5), 1e-2)
    return (QUICK if has_reference else PRECISE)._replace(
        floor=QUICK.floor if has_reference else 1e-3,
        tolerance=tolerance,
        limit=round(QUICK.limit * (QUICK.tolerance / tolerance) ** (1 / 3)),
    )


class System(NamedTuple):
    """`changes(t, x)` is f. At one point, `jacobian` is J with its whole diagonal, and `time_derivatives` is ∂f/∂t."""

    masses: Sequence[Value]
    changes: Callable[[Value, Sequence[Value]], list[Value]]
    jacobian: Rows
    time_derivatives: Sequence[Value]
    signed: Sequence[bool]

    def floored(self, x: Sequence[Value]) -> list[Value]:
        return [
            value if signed else maximum(value, ABSENT) for value, signed in zip(x, self.signed, strict=True)
        ]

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
    sizes = [abs(value) if signed else value for value, signed in zip(x, system.signed, strict=True)]
    speeds = [
        rate * (1 / mass) / (size + method.floor)
        for rate, mass, size in zip(rates, system.masses, sizes, strict=True)
    ]
    guess = method.tolerance ** (1 / method.order) / (largest(map(abs, speeds)) + 1e-200)
    proposed, left = where_positive(proposed, proposed, guess), duration - elapsed
    is_short = left - 1.1 * proposed
    length = where_positive(is_short, minimum(proposed, 0.5 * left), left)
    moved, errors = stages(method, system, x, elapsed, length)

    # Falling below zero is an error too.
    shares = [
        (abs(error) if signed else maximum(abs(error), -new))
        / (maximum(old, abs(new) if signed else new) + method.floor)
        for error, old, new, signed in zip(errors, sizes, moved, system.signed, strict=True)
    ]
    is_finite = 1e200 - abs(total(moved))
    excess = where_positive(is_finite, largest(shares) * (1 / method.tolerance), 1e200)
    is_good, ending = 1 - excess, system.floored(moved)
    factor = SAFETY * exp(log(excess + 1e-200) * (-1 / method.order))
    following = minimum(
        length * maximum(factor, MOST_SHRINKAGE), maximum(MOST_GROWTH * length, minimum(proposed, duration))
    )
    has_arrived = where_positive(is_short, 0.0, is_good)
    drain = largest(
        where_positive(2 * ABSENT - v, -speed, 0.0)
        for v, speed, signed in zip(x, speeds, system.signed, strict=True)
        if not signed
    )
    outcome = where_positive(has_arrived, float(Outcome.SOLVED), 0.0)
    outcome = where_positive(drain * duration - 100 * method.tolerance, float(Outcome.RUNS_DRY), outcome)
    outcome = where_positive(1e200 - abs(total(rates)), outcome, float(Outcome.NOT_FINITE))
    taken = where_positive(is_good, length, 0.0)
    kept = [where_positive(is_good, new, old) for new, old in zip(ending, x, strict=True)]
    clock = [where_positive(has_arrived, *pair) for pair in ((0.0, elapsed + taken), (-following, following))]
    return [outcome, *kept, *clock, taken]


def stages(
    method: Method, system: System, x: Sequence[Value], time: Value, length: Value
) -> tuple[list[Value], list[Value]]:
    """The state after a step of this `length`, and the estimate of its error."""
    inverse = 1 / length
    inertia = [mass * inverse for mass in system.masses]
    factors = system.factors(inverse * (1 / method.gamma))
    increments: list[list[Value]] = [[] for _ in x]
    for alpha, d, a, c in ((0.0, method.gamma, (), ()), *method.stages):
        point = [dot((1.0, *a), (value, *own)) for value, own in zip(x, increments, strict=True)]
        # Some laws take logarithms, and the others have poles below zero.
        positive = [
            old if new is old else kept
            for new, old, kept in zip(point, x, system.floored(point), strict=True)
        ]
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
