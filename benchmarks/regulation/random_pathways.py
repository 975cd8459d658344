"""The random pathways on which the defaults were chosen, with the paper's two cases.

Each is a chain of reversible, saturable steps with feedback on its first step and on its genes. The perturbation
raises or lowers the substrate, or acts on a step within the chain. Sampling and noise vary too. From seed
160 on the feedback is steep enough to ring or oscillate, and from 200 on the perturbation is a delayed induction.
"""

from dataclasses import replace

import numpy as np
from benchmarks.regulation.cases import Case, simulate

from enzemble.formats.sources import load_inputs

CYCLE = 240  # later seeds repeat the kinds of pathway, and played no part in any choice


def random_pathway(seed: int, share: float = 1.0) -> Case:
    """The course stops after `share` of the time in which it would settle."""
    rng = np.random.default_rng([7, seed])

    def spread(low: float, high: float, size: int | None = None) -> np.ndarray:
        return np.exp(rng.uniform(np.log(low), np.log(high), size))

    count = rng.integers(2, 5)
    pools, affinity, reverse = spread(0.1, 3, count), spread(0.3, 5, count), rng.uniform(0, 0.6, count)
    allostery, hill, turnover = rng.choice([0, 1, 2, 4]), rng.choice([-2, -1, 1, 2, 4]), spread(0.05, 1, 2)
    genes, sensed = rng.integers(0, 2, count), rng.integers(count)
    fold = spread(1.4, 3) ** rng.choice([1, 1, -1])
    hit = rng.integers(1, count) if rng.random() < 0.25 else 0
    ringing, stages = 160 <= seed % CYCLE < 200, rng.integers(2, 9) if seed % CYCLE >= 200 else 0
    if ringing:
        allostery, hill, genes[0], hit = 0, rng.choice([5, 8, 12]), 0, 0
        turnover[0], affinity = spread(1, 3) / pools.sum(), 3 * affinity
    delay = pools.sum() * spread(1, 6) if stages else 0
    names = [f"x{i + 1}" for i in range(count)]

    def dynamics(on: bool, m: float, e0: float, e1: float, **others: float) -> tuple[list[float], dict]:
        x = np.maximum([others[name] for name in names], 1e-9) / pools
        signal = np.array([fold if on else 1, *(others[f"s{i}"] for i in range(stages))])
        saturation = (affinity + 1) / (affinity + x)
        inner = saturation[:-1] * (x[:-1] - reverse[:-1] * x[1:]) / (1 - reverse[:-1])
        v = np.array([2 / (1 + x[-1] ** allostery) * 3 / (2 + x[0]), *inner, x[-1] * saturation[-1]])
        v[:-1] *= np.array([e0, e1])[genes]
        v[hit] *= signal[-1]
        expression = [
            2 / (1 + x[-1] ** abs(hill)) - m,
            m - e0,
            2 / (1 + x[sensed] ** -np.clip(-hill, -1, 2)) - e1,
        ]
        slopes = [
            *(turnover[[0, 0, 1]] * expression),
            *(v[:-1] - v[1:]),
            *(-np.diff(signal) * stages / (delay or 1)),
        ]
        return slopes, {f"v{i + 1}": rate for i, rate in enumerate(v)}

    start = {"m": 1.0, "e0": 1.0, "e1": 1.0} | dict(zip(names, pools, strict=True))
    start |= {f"s{i}": 1.0 for i in range(stages)}
    span = (pools.sum() + delay + 1 / turnover.mean()) * spread(1.5, 6)
    span = pools.sum() * spread(8, 20) if ringing else span
    span *= share
    truth, before = simulate(dynamics, start, span, settle=False)
    reactions = {
        f"v{i + 1}": {"equation": f"{names[i - 1] if i else ''} -> {name}", "enzyme": f"e{genes[i]}"}
        for i, name in enumerate(names)
    }
    law = f"{affinity[-1] + 1} * {names[-1]} / ({affinity[-1] * pools[-1]} + {names[-1]})"
    model, _ = load_inputs({"reactions": reactions | {"out": {"equation": f"{names[-1]} ->", "rate": law}}})
    times = np.linspace(0, 1, rng.choice([9, 13, 21, 31, 41])) ** rng.choice([1, 1, 2]) * span
    times = np.linspace(0, span, rng.integers(25, 70)) if ringing else times
    level, proportional = spread(0.01, 0.06), rng.random() < 0.5
    keys = [("concentration", name) for name in names] + [("enzyme", f"e{gene}") for gene in np.unique(genes)]
    sizes = {key: level * spread(0.6, 1.6) for key in keys}
    noise = {
        key: (0, sd) if proportional else (sd * truth["step"][key[1]].mean(), 0) for key, sd in sizes.items()
    }
    case = Case(f"random {seed}", model, truth, before, times, noise, list(reactions))
    return replace(case, times=np.repeat(times, 3)) if len(times) < 10 else case
