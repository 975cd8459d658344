"""Six pathways that were written after the defaults were fixed, and played no part in choosing them."""

import numpy as np
from benchmarks.regulation.cases import Case, simulate
from benchmarks.regulation.trial_pathways import hill, model, noise


def branch() -> Case:
    """Two amino acids share a precursor. Demand for the first is cut, so the precursor spills to the second."""

    def dynamics(on, S, P, Q, E0, EP):
        v0, vP, vQ = (
            E0 * 1.8 / (1 + (S / 1.5) ** 2),
            EP * 2.4 * hill(S, 0.8) / (1 + P / 2),
            1.5 * hill(S, 2, 1.5),
        )
        useP, useQ = (0.25 if on else 0.7) * P, 1.6 * hill(Q, 1.2)
        genes = [0.03 * (1.4 / (1 + 0.2 * (P + Q)) - E0), 0.05 * (1.5 / (1 + (P / 1.6) ** 2) - EP)]
        return [v0 - vP - vQ, vP - useP, vQ - useQ, *genes], {"v0": v0, "vP": vP, "vQ": vQ, "useP": useP}

    truth, before = simulate(dynamics, dict.fromkeys(["S", "P", "Q", "E0", "EP"], 1.0), 60)
    network = model(
        v0=("-> S", "E0"),
        vP=("S -> P", "EP"),
        vQ=("S -> Q",),
        useP=("P ->",),
        useQ=("Q ->", "=1.6 * Q / (1.2 + Q)"),
    )
    errors = noise(0, 0.025, "S P Q", "E0 EP") | {("flux", "useP"): (0.015, 0)}
    times = np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 30, 35, 40, 50, 60.0])
    return Case("branch", network, truth, before, times, errors, ["v0", "vP", "vQ"], ["useP"])


def loop() -> Case:
    """A kinase and a phosphatase make a substrate cycle, and the input triples."""

    def dynamics(on, F, B, T, K):
        supply, kinase = (1.5 if on else 0.5) / (1 + F / 4), K * 3 * hill(F, 1.2, 2)
        phosphatase, split, out = 0.5 * hill(B, 0.6), 2.5 * (B - T / 3) / (2 + B), 4 * hill(T, 2.5)
        slopes = [supply - kinase + phosphatase, kinase - phosphatase - split, 2 * split - out]
        rates = {"supply": supply, "kinase": kinase, "phosphatase": phosphatase, "split": split}
        return [*slopes, 0.1 * (0.5 + 1.5 * hill(B, 2) - K)], rates

    truth, before = simulate(dynamics, dict.fromkeys("FBTK", 1.0), 48)
    network = model(
        supply=("-> F",),
        kinase=("F -> B", "K"),
        phosphatase=("B -> F",),
        split=("B -> 2 T",),
        out=("T ->", "=4 * T / (2.5 + T)"),
    )
    return Case(
        "loop",
        network,
        truth,
        before,
        np.linspace(0, 48, 25),
        noise(0.06, 0, "F B T", "K"),
        ["supply", "kinase - phosphatase", "split"],
    )


def oscillation() -> Case:
    """Selkov's glycolytic oscillator, pushed by its input from rest on to a limit cycle."""

    def dynamics(on, S, P, E):
        v1, v2 = 0.55 if on else 0.3, E * S * (0.1 + P**2)
        return [v1 - v2 - 0.02 * S, v2 - P, 0.05 * (0.8 + 0.5 * P - E)], {
            "v1": v1,
            "v2": v2,
            "leak": 0.02 * S,
        }

    truth, before = simulate(dynamics, {"S": 1.5, "P": 0.3, "E": 1.0}, 40)
    network = model(v1=("-> S",), v2=("S -> P", "E"), leak=("S ->",), v3=("P ->", "=P"))
    return Case(
        "oscillation",
        network,
        truth,
        before,
        np.linspace(0, 40, 41),
        noise(0.04, 0, "S P", "E"),
        ["v1 - leak", "v2"],
    )


def lagged_induction() -> Case:
    """A new sugar leaks in and builds up until it induces its own permease and the enzyme that consumes it."""

    def dynamics(on, L, G, m, Y, Z):
        uptake, cleave = Y * (1.0 if on else 0.25), Z * 3 * hill(L, 1.5)
        genes = [0.3 * (0.1 + 1.2 * hill(L, 0.9, 3) - m), 0.06 * (0.2 + m - Y), 0.04 * (m - Z)]
        return [uptake - cleave - 0.1 * L, cleave - 0.5 * G, *genes], {"uptake": uptake, "cleave": cleave}

    truth, before = simulate(dynamics, {"L": 0.2, "G": 0.1, "m": 0.1, "Y": 0.3, "Z": 0.1}, 120)
    network = model(
        uptake=("-> L", "Y"), cleave=("L -> G", "Z"), efflux=("L ->", "=0.1 * L"), use=("G ->", "=0.5 * G")
    )
    return Case(
        "lagged induction",
        network,
        truth,
        before,
        np.linspace(0, 120, 31),
        noise(0, 0.05, "L G", "Y Z"),
        ["uptake", "cleave"],
    )


def covalent_modification() -> Case:
    """A hormone activates a phosphorylase through a kinase, and the product slowly represses it."""

    def dynamics(on, A, B, K, E, E_active):
        v1, v2, v3 = 4 * E_active / (1 + A / 3), 5 * (A - B / 4) / (2 + A), 4 * hill(B, 3)
        growth = 0.03 * (1.3 / (1 + B / 3) - E)
        switching = K * hill(E - E_active, 0.3) - 0.5 * hill(E_active, 0.3)
        kinase = 0.4 * ((0.55 if on else 0.2) - K)
        return [v1 - v2, v2 - v3, kinase, growth, switching + growth * E_active / E], {"v1": v1, "v2": v2}

    truth, before = simulate(dynamics, {"A": 1, "B": 1, "K": 0.2, "E": 1, "E_active": 0.2}, 50)
    network = model(v1=("-> A", "E"), v2=("A -> B",), v3=("B ->", "=4 * B / (3 + B)"))
    errors = noise(0.05, 0, "A B", "") | {("enzyme", "E"): (0, 0.05), ("active_enzyme", "E"): (0, 0.05)}
    return Case("covalent modification", network, truth, before, np.linspace(0, 50, 21), errors, ["v1", "v2"])


def sparse_replicates() -> Case:
    """Four replicates at six times, with 10% noise, after the supply falls to a third."""

    def dynamics(on, A, B, C, E):
        v1, v2, v3 = (0.6 if on else 1.8) / (1 + C / 2), 3 * E * hill(A, 3), 0.4 * B
        return [v1 - v2, v2 - v3, v3 - 2 * hill(C, 1), 0.04 * (0.3 + C - E)], {"v1": v1, "v2": v2, "v3": v3}

    truth, before = simulate(dynamics, dict.fromkeys("ABCE", 1.0), 64)
    network = model(v1=("-> A",), v2=("A -> B", "E"), v3=("B -> C",), v4=("C ->", "=2 * C / (1 + C)"))
    times = np.repeat([0, 2, 6, 16, 32, 64.0], 4)
    return Case(
        "sparse replicates", network, truth, before, times, noise(0, 0.1, "A B C", "E"), ["v1", "v2", "v3"]
    )


def further_cases() -> list[Case]:
    return [
        make()
        for make in (branch, loop, oscillation, lagged_induction, covalent_modification, sparse_replicates)
    ]
