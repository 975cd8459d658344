"""The commonest real design: 3 to 6 times, with 2 to 4 replicates of each."""

from dataclasses import replace

import numpy as np
from benchmarks.regulation.cases import Case, simulate
from benchmarks.regulation.random_pathways import CYCLE, random_pathway
from benchmarks.regulation.trial_pathways import model


def random_batch(seed: int) -> Case:
    """A closed vessel, in which enzymes that are stable, decay or multiply turn a substrate into a product."""
    rng = np.random.default_rng([8, seed])
    first, second, affinity = np.exp(rng.uniform(np.log([0.5, 0.5, 0.05]), np.log([3, 4, 2])))
    change = rng.choice([0, -1.5, 2.5]) * rng.uniform(0.5, 1.2)

    def dynamics(on: bool, S: float, M: float, P: float, E: float) -> tuple[list[float], dict]:
        v1, v2 = E * first * S / (affinity + S), E * second * M / (0.4 + M)
        return [-v1, v1 - v2, v2, change * E], {"v1": v1, "v2": v2}

    start = {"S": 1.0, "M": 0.05, "P": 0.05, "E": 0.3 if change > 0 else 1.0}
    truth, before = simulate(dynamics, start, 1.0, settle=False)
    network = replace(model(v1=("S -> M",), v2=("M -> P",)), steady=False)
    noise = dict.fromkeys((("concentration", name) for name in "SP"), (0.0, 1.0))
    return Case(f"batch {seed}", network, truth, before, np.zeros(1), noise, ["v1", "v2"])


def sparsely(case: Case, seed: int) -> Case:
    """Times that are even or spread out, 3% to 15% of noise, and in half of the designs no reference."""
    rng = np.random.default_rng([9, seed])
    span = next(iter(case.truth.values()))["time"].max()
    times = np.linspace(0, 1, rng.integers(3, 7)) ** rng.choice([1, 1.5, 2.5]) * span
    level, truth = np.exp(rng.uniform(np.log(0.03), np.log(0.15))), next(iter(case.truth.values()))
    proportional = rng.random() < 0.7
    noise = {key: (0, level) if proportional else (level * truth[key[1]].mean(), 0) for key in case.noise}
    return replace(
        case, times=np.repeat(times, rng.integers(2, 5)), noise=noise, referenced=rng.random() < 0.5
    )


def sparse_cases(cycle: int) -> list[Case]:
    """The defaults were chosen on cycle 0. Oscillations are left out, since no method can follow them so."""
    seeds = cycle * CYCLE + np.r_[0:80, 200:230]
    cases = [*map(random_pathway, seeds), *map(random_batch, seeds[:40])]
    cases += [replace(random_pathway(seed, 0.2), name=f"unsettled {seed}") for seed in seeds[50:]]
    return [sparsely(case, cycle * CYCLE + i) for i, case in enumerate(cases)]
