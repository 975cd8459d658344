"""Six pathways on which the defaults were tried out, and then changed: they are not an independent test."""

import numpy as np
from benchmarks.regulation.cases import Case, simulate

import enzemble


def hill(x: float, half: float, n: float = 1) -> float:
    return x**n / (half**n + x**n)


def model(**reactions: tuple[str, ...]) -> enzemble.Model:
    """Each reaction is its equation, then its enzyme or `=` and its known law."""
    tables = {
        name: {"equation": equation}
        | {"rate" if x[0] == "=" else "enzyme": x.removeprefix("=") for x in rest}
        for name, (equation, *rest) in reactions.items()
    }
    return enzemble.build_model(reactions=tables)


def noise(additive: float, proportional: float, metabolites: str, enzymes: str) -> dict:
    keys = [("concentration", name) for name in metabolites.split()] + [
        ("enzyme", name) for name in enzymes.split()
    ]
    return dict.fromkeys(keys, (additive, proportional))


def branch() -> Case:
    """The supply doubles. A side branch of unknown rate leaves only a net rate upstream."""

    def dynamics(on, A, B, C, E1, E2):
        v1 = E1 * (6 if on else 3) / (1 + (C / 2) ** 2)
        v2, v3, v4, side = E2 * 7 * hill(A, 2), 5 * hill(B, 1.5), 6 * hill(C, 2.5), 1.2 * hill(A, 3, 2)
        genes = [0.2 * (1.6 / (1 + C / 1.5) - E1), 0.12 * (0.4 + 1.8 * hill(A, 1.5, 2) - E2)]
        return [v1 - v2 - side, v2 - v3, v3 - v4, *genes], {"v1": v1, "v2": v2, "v3": v3, "side": side}

    truth, before = simulate(dynamics, dict.fromkeys(["A", "B", "C", "E1", "E2"], 1.0), 25)
    network = model(
        v1=("-> A", "E1"),
        v2=("A -> B", "E2"),
        v3=("B -> C",),
        v4=("C ->", "=6 * C / (2.5 + C)"),
        side=("A ->",),
    )
    return Case(
        "branch",
        network,
        truth,
        before,
        np.linspace(0, 25, 26),
        noise(0.03, 0, "A B C", "E1 E2"),
        ["v1 - side", "v2", "v3"],
    )


def loop() -> Case:
    """The supply falls to 45%. A step of unknown rate leads back from the third metabolite to the first."""

    def dynamics(on, A, B, C, E):
        v1, v2, v3 = (0.45 if on else 1.0) * 2 / (1 + A / 6), E * 5 * hill(A, 3), 6 * hill(B, 2)
        back, out = 0.8 * hill(C, 1), 0.7 * C
        slopes = [v1 + back - v2, v2 - v3, v3 - back - out, 0.08 * (2 * hill(B, 1.2) - E)]
        return slopes, {"v1": v1, "v2": v2, "v3": v3, "back": back}

    truth, before = simulate(dynamics, dict.fromkeys("ABCE", 1.0), 40)
    network = model(
        v1=("-> A",), v2=("A -> B", "E"), v3=("B -> C",), back=("C -> A",), out=("C ->", "=0.7 * C")
    )
    return Case(
        "loop",
        network,
        truth,
        before,
        np.linspace(0, 40, 21),
        noise(0, 0.04, "A B C", "E"),
        ["v1", "v2 - back", "v3 - back"],
    )


def oscillation() -> Case:
    """More substrate takes a chain with steep feedback on its first enzyme's gene into lasting oscillation."""

    def dynamics(on, A, B, m, E):
        v1, v2, v3 = E * (3.0 if on else 0.5), 0.9 * A, 0.8 * B
        return [v1 - v2, v2 - v3, 0.7 * (0.1 + 2 / (1 + B**8) - m), 0.7 * (m - E)], {"v1": v1, "v2": v2}

    truth, before = simulate(dynamics, {"A": 0.8, "B": 0.9, "m": 1.4, "E": 1.4}, 36)
    network = model(v1=("-> A", "E"), v2=("A -> B",), v3=("B ->", "=0.8 * B"))
    return Case(
        "oscillation",
        network,
        truth,
        before,
        np.linspace(0, 36, 49),
        noise(0, 0.05, "A B", "E"),
        ["v1", "v2"],
    )


def lagged_induction() -> Case:
    """An inducer switches on the uptake enzyme, which appears only after five stages of expression."""

    def dynamics(on, A, B, E, **stages):
        chain = np.array([4.0 if on else 1.0, *stages.values()])
        v1, v2, v3 = 0.5 * E / (1 + A / 4), 4 * hill(A, 2), 3 * hill(B, 1.5)
        return [v1 - v2, v2 - v3, 0.12 * (chain[-1] - E), *(-0.25 * np.diff(chain))], {"v1": v1, "v2": v2}

    truth, before = simulate(dynamics, dict.fromkeys(["A", "B", "E", "s1", "s2", "s3", "s4", "s5"], 1.0), 80)
    network = model(v1=("-> A", "E"), v2=("A -> B",), v3=("B ->", "=3 * B / (1.5 + B)"))
    return Case(
        "lagged induction",
        network,
        truth,
        before,
        np.linspace(0, 80, 21),
        noise(0.02, 0.03, "A B", "E"),
        ["v1", "v2"],
    )


def covalent_modification() -> Case:
    """A surge of substrate makes the product inactivate the enzyme within minutes, and repress it slowly."""

    def dynamics(on, A, B, E, E_active):
        v1, v2, v3 = E_active * (5 if on else 1.5), 9 * hill(A, 4), 1.1 * B
        growth = 0.06 * (1.5 / (1 + B / 2) - E)
        switching = 0.5 * (E - E_active) - 0.9 * hill(B, 2.2, 3) * E_active
        return [v1 - v2, v2 - v3, growth, switching + growth * E_active / E], {"v1": v1, "v2": v2}

    truth, before = simulate(dynamics, dict.fromkeys(["A", "B", "E", "E_active"], 1.0), 30)
    network = model(v1=("-> A", "E"), v2=("A -> B",), v3=("B ->", "=1.1 * B"))
    times = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30])
    errors = noise(0, 0.03, "A B", "E") | {("active_enzyme", "E"): (0, 0.03)}
    return Case("covalent modification", network, truth, before, times, errors, ["v1", "v2"])


def sparse_replicates() -> Case:
    """Three replicates at seven times, with 8% noise, after the supply rises 2.5-fold."""

    def dynamics(on, A, B, E):
        v1, v2, v3 = (0.5 if on else 0.2) / (1 + B / 5), E * 0.6 * hill(A, 2), 0.15 * B
        return [v1 - v2, v2 - v3, 0.05 * (0.5 + 1.5 * hill(A, 2, 2) - E)], {"v1": v1, "v2": v2}

    truth, before = simulate(dynamics, dict.fromkeys("ABE", 1.0), 90)
    network = model(v1=("-> A",), v2=("A -> B", "E"), v3=("B ->", "=0.15 * B"))
    times = np.repeat([0, 5, 10, 20, 40, 60, 90], 3).astype(float)
    return Case("sparse replicates", network, truth, before, times, noise(0, 0.08, "A B", "E"), ["v1", "v2"])


def trial_cases() -> list[Case]:
    return [
        make()
        for make in (branch, loop, oscillation, lagged_induction, covalent_modification, sparse_replicates)
    ]
