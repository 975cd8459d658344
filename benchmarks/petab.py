"""Effective draws per CPU second on PEtab problems: enzemble, and pyPESTO's samplers with AMICI.

    python -m benchmarks.petab enzemble PROBLEM.yaml
    python -m benchmarks.petab pypesto PROBLEM.yaml [SECONDS]

The second needs pypesto, amici, fides, emcee and arviz, and can run in an environment of its own. Both count ArviZ's
least bulk ESS over the estimated parameters. Enzemble's time is that of the whole process. pyPESTO's is that of its
multi-start optimisation and one sampler, which runs for about SECONDS; its imports and AMICI's compiling are left out.
"""

import os
import sys
import tempfile
from pathlib import Path
from time import process_time

STARTS, TEMPERATURES, WARM_UP = 20, 4, 0.3


def report(path: Path, sampler: str, draws, seconds: float) -> None:
    """`draws[chain, draw, parameter]`."""
    import arviz

    effective = float(arviz.ess(arviz.convert_to_dataset(draws))["x"].min())
    rate = f"{effective:7.0f} draws {seconds:6.1f} s {effective / seconds:8.2f} /s"
    print(f"{path.stem:26}{sampler:22}{rate}", flush=True)


def ours(path: Path) -> None:
    import numpy as np

    import enzemble
    from enzemble.runs.draws import physical_draws
    from enzemble.sampling.population import ISLANDS, chain_order

    run = enzemble.fit(path, threads=1)
    seconds, named = process_time(), physical_draws(run)
    draws = np.transpose([own for label, own in named.items() if label.startswith("parameter ")])
    chains = draws[chain_order(len(draws))].reshape(ISLANDS, -1, draws.shape[1])
    report(path, "enzemble" + ", unconverged" * (not run.diagnostics["converged"]), chains, seconds)


def theirs(path: Path, seconds: float = 40.0) -> None:
    import numpy as np
    import pypesto.petab
    from pypesto import optimize, sample

    np.random.seed(0)  # noqa: NPY002
    with tempfile.TemporaryDirectory() as folder:
        problem = pypesto.petab.PetabImporter.from_yaml(str(path), output_folder=folder).create_problem()
        began = process_time()
        found = optimize.minimize(problem, optimize.FidesOptimizer(verbose=0), STARTS, progress_bar=False)
        searching, best = process_time() - began, found.optimize_result.list[0]
        print(
            f"{path.stem}: the best of {STARTS} starts has {best.fval:.2f}, after {searching:.1f} s",
            flush=True,
        )
        start, began = problem.get_reduced_vector(best.x), process_time()
        for _ in range(100):
            problem.objective(start)
        calls, walkers, quiet = (
            100 * seconds / (process_time() - began),
            4 * problem.dim,
            {"show_progress": False},
        )
        metropolis = sample.AdaptiveMetropolisSampler
        samplers = {
            "adaptive Metropolis": (metropolis(quiet), 1),
            "parallel tempering": (
                sample.AdaptiveParallelTemperingSampler(metropolis(), n_chains=TEMPERATURES, options=quiet),
                TEMPERATURES,
            ),
            "emcee": (sample.EmceeSampler(walkers), walkers),
        }
        for name, (sampler, width) in samplers.items():
            began = process_time()
            trace = sample.sample(problem, int(calls / width), sampler, x0=start).sample_result.trace_x
            spent = process_time() - began
            chains = sampler.sampler.get_chain().swapaxes(0, 1) if name == "emcee" else trace[:1]
            report(path, name, chains[:, int(WARM_UP * chains.shape[1]) :], searching + spent)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    tool, problem_file, *rest = sys.argv[1:]
    {"enzemble": ours, "pypesto": theirs}[tool](Path(problem_file), *map(float, rest))
