"""The three beta-carotene workbooks, unmodified, and our response coefficients beside their authors'.

    python -m benchmarks.structure.beta_carotene [--run RUN]

The comparison holds the ensemble of its best structure. `--run` takes one that `enzemble compare` saved.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
import pandas as pd
from benchmarks.truths.pathways import DATA

import enzemble
from enzemble.posterior.likelihood import posterior_of
from enzemble.posterior.problem import Problem
from enzemble.posterior.residuals import predictions
from enzemble.sampling.target import draw_prior

STRUCTURES = ("simple", "regulated", "detailed")
FLUXES = ("EX_b_car", "EX_lyc", "ERG9b")
SHARED_ENZYMES = {
    "ERG20a_ERG20b": "ERG20",
    "ERG9a_ERG9b": "ERG9",
    "CrtIa_CrtIb": "CrtI",
    "CrtYa_CrtYb_CrtBb_CrtBa": "CrtYB",
}
VALID, KEPT = 10_000, 100  # the authors' filter


def published(folder, structure):
    sheet = pd.read_excel(folder / "crFluxes.xlsx", f"{structure}_4D010", index_col=0, engine="calamine")
    return sheet[sheet.index.notna()].stack().rename_axis(["name", "enzyme"])


def by_their_filter(model, data):
    """Median coefficients of the prior's draws and of the best by relative error, and the errors of those."""
    posterior, likelihood = posterior_of(Problem(model, data), discrepancy=False)
    rng, batches = np.random.default_rng(0), []
    while sum(batch.shape[1] for batch in batches) < VALID:
        position = draw_prior(posterior, rng, 2048)
        batches.append(posterior.values(position[:, np.isfinite(posterior.evaluate(position)[0].untempered)]))
    values = np.hstack(batches)[:, :VALID]
    rows, predicted, _ = predictions(posterior, likelihood, values)
    squares = pd.DataFrame((predicted / rows[["value"]].to_numpy() - 1) ** 2)
    scores = np.sqrt(squares.groupby(rows["condition"]).mean()).mean().to_numpy()
    best = np.argsort(scores)[:KEPT]
    medians = {}
    for column, chosen in (("prior", np.arange(2000)), ("filtered", best)):
        draws = posterior.reference.sensitivities(
            values[: len(posterior.kinetics.parameters.labels), chosen]
        ).flux
        matrix = np.median(draws, axis=0)[:, : len(model.enzymes)]
        medians[column] = (
            pd.DataFrame(matrix, list(model.reaction_index), model.enzymes)
            .rename(columns=SHARED_ENZYMES)
            .stack()
        )
    return pd.DataFrame(medians).rename_axis(["name", "enzyme"]), scores[best]


def agreement(ours, theirs):
    ours = ours.reindex(theirs.index)
    return f"r = {ours.corr(theirs):.2f}, RMS difference {np.sqrt(((ours - theirs) ** 2).mean()):.2f}"


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data")
    options = parser.parse_args()
    folder = options.data / "field/beta-carotene"
    workbooks = {name: folder / f"b_car_rejection_model_{name}_D010.xlsx" for name in STRUCTURES}
    run = enzemble.load(options.run) if options.run else enzemble.compare(list(workbooks.values()))
    print(run.tables["models"].round(2).to_string(), f"\n{run.diagnostics['seconds']:.0f} s")
    theirs = published(folder, next(name for name in STRUCTURES if name in run.model.name))
    control = run.tables["control"].query("kind == 'flux'").replace({"enzyme": SHARED_ENZYMES})
    medians, scores = by_their_filter(run.model, run.data)
    posterior = control.set_index(["name", "enzyme"])[["mean", "median", "lower", "upper"]]
    table = medians.assign(theirs=theirs).join(posterior).round(2)
    print(table.loc[list(FLUXES)].query("abs(theirs) > 0.1 or abs(median) > 0.25").to_string())
    for column in ("prior", "filtered", "median", "mean"):
        print(f"{column} against theirs: {agreement(table[column], theirs)}")
    print(f"The filter's draws miss the fluxes by {scores.min():.0%} to {scores.max():.0%}.")
    large = table.query("abs(theirs) > 0.1")
    inside, alike = (
        large["theirs"].between(large["lower"], large["upper"]),
        large["theirs"] * large["median"] > 0,
    )
    print(
        f"Of their {len(large)} over 0.1, {inside.sum()} are in our interval and {alike.sum()} have our sign."
    )
