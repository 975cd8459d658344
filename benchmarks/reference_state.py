"""Time and mixing of the reference-state sampler: `python -m benchmarks.reference_state`.

Mixing is judged against draws that take five times as many moves. If both are independent draws of one law,
their means differ by 1 standard error (RMS over all fluxes, energies and concentrations).
"""

from argparse import ArgumentParser
from pathlib import Path
from time import process_time

import numpy as np

from enzemble.formats.sources import load_inputs
from enzemble.model.model import Model
from enzemble.thermo.reference import ReferenceSpace, reference_space

from .truths.generated import generated_network
from .truths.pathways import DATA

DRAWS = 1000


def quantities(space: ReferenceSpace, points: np.ndarray) -> np.ndarray:
    return np.hstack(
        [part[part.varies](points) for part in (space.flux, space.gibbs, space.log_concentration)]
    )


def measure(name: str, model: Model) -> None:
    rng, start = np.random.default_rng(0), process_time()
    space = reference_space(model)
    space.polytope.draw(rng, 1)
    ready = process_time()
    points = space.polytope.draw(rng, DRAWS)
    each = (process_time() - ready) / DRAWS
    for _, walk in space.polytope._walks:
        walk.moves *= 5
    usual, longer = quantities(space, points), quantities(space, space.polytope.draw(rng, DRAWS))
    error = (usual.mean(axis=0) - longer.mean(axis=0)) / longer.std(axis=0) / np.sqrt(2 / DRAWS)
    print(
        f"{name}: {space.polytope.dimension} dimensions, set-up {ready - start:.2f} s, "
        f"{each * 1e3:.3f} ms a draw; means differ by {np.sqrt(np.mean(error**2)):.2f} standard errors "
        f"(worst of {len(error)}: {np.abs(error).max():.1f}); "
        f"sd ratio {np.mean(usual.std(axis=0) / longer.std(axis=0)):.3f}",
        flush=True,
    )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data")
    workbook = parser.parse_args().data / "grasp/workbooks/tutorial_05_large_scale.xlsx"
    reference_space(generated_network(80, uncertain=True)).polytope.draw(
        np.random.default_rng(0), 1
    )  # compiles
    measure(workbook.stem, load_inputs(workbook)[0])
    for size in (80, 800):
        measure(f"{size} reactions, energies uncertain", generated_network(size))
        measure(f"{size} reactions, everything uncertain", generated_network(size, uncertain=True))
