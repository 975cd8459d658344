"""Runs with made-up numbers, and inputs for a quick real one, for testing what stores and shows runs."""

from itertools import product

import numpy as np
import pandas as pd

from enzemble.model.measurements import COLUMNS, Measurements
from enzemble.model.model import Metabolite, Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.report.run import Run
from enzemble.runs.results import Variable, summarise

AWKWARD = ["<script>alert(1)</script>", "=1+1", "a/b", "../x", '"><img src=x>', "'-α, β", "@NA"]


def chain(names):
    """A linear pathway whose reactions have `names`."""
    pools = [f"{name}·m" for name in names[:-1]]
    sides = [(), *(((pool, 1.0),) for pool in pools), ()]
    reactions = [
        Reaction(name, sides[i], sides[i + 1], name, Quantity.exactly(1.0), Quantity(-20.0, -1.0))
        for i, name in enumerate(names)
    ]
    return Model(f"Chain of {names[0]}", tuple(map(Metabolite, pools)), tuple(reactions))


def made_run(model=None, seed=0, draws=40):
    model = model or chain(["v1", "v2", "v3"])
    random = np.random.default_rng(seed)
    reactions, pools = list(model.reaction_index), list(model.balanced)
    outputs = [("flux", name) for name in reactions] + [("concentration", name) for name in pools]

    def summary(keys, columns, centre=0.0):
        values = centre + random.normal(0, 0.3, (len(keys), 1)) + random.normal(0, 0.05, (len(keys), draws))
        return pd.concat([pd.DataFrame(keys, columns=columns), summarise(values)], axis=1)

    fit = summary([(f"c{i}", *key) for i in range(4) for key in outputs], ["condition", "kind", "name"], 2)
    fit.insert(3, "measured", fit["mean"] + random.normal(0, 0.05, len(fit)))
    fit.insert(4, "error", 0.05)
    rows = fit.assign(time=np.nan, value=fit.measured, sd=fit.error, relative=False, place="data.csv: row 2")
    tables = {
        "reference": summary(outputs + [("gibbs", name) for name in reactions], ["kind", "name"], 2),
        "control": summary(
            [(*key, e) for key, e in product(outputs, model.enzymes)], ["kind", "name", "enzyme"]
        ),
        "elasticities": summary(list(zip(reactions, pools, strict=False)), ["reaction", "metabolite"]),
        "responses": summary([(*key, "outside") for key in outputs], ["kind", "name", "metabolite"]),
        "failures": pd.DataFrame(
            {"condition": ["c1"], "cause": ["unstable"], "count": [3], "share": [0.075]}
        ),
        "fit": fit,
        "stages": pd.DataFrame(
            {"stage": [1, 2], "temperature": [0.1, 1], "effective_draws": 20.0, "acceptance": 0.3, "moves": 5}
        ),
        "discrepancy": summary([("size of the discrepancy in log rate", "discrepancy")], ["name", "kind"], 1),
    }
    posterior = {
        "flux": Variable(("draw", "reaction"), random.normal(size=(draws, len(reactions)))),
        "normals": Variable(("draw", "parameter"), random.normal(size=(draws, 10 * len(reactions)))),
    }
    return Run(
        kind="fit",
        model=model,
        data=Measurements(rows[list(COLUMNS)], "data.csv", ("A row was empty.",)),
        settings={"draws": draws, "seed": seed, "method": "smc", "tolerance": None},
        tables=tables,
        groups={
            "posterior": posterior,
            "sample_stats": {"stable": Variable(("draw",), np.arange(draws) > 2)},
        },
        coords={"reaction": reactions},
        diagnostics={
            "log_evidence": -12.5,
            "log_evidence_error": 0.2,
            "converged": True,
            "stable_share": 0.9,
        },
        notices=(f"{reactions[0]} was assumed to be reversible.",),
    )


def write_branch(folder):
    """`model.toml`, `data.csv` and `conditions.csv` of a branch that is small enough to fit at once.

    The data are exact for first-order branches: v = 0.6·e·A and 0.4·e·A.
    """
    (folder / "model.toml").write_text(
        """name = "Branch"
        metabolites = { A = { concentration = 2 }, P = { balanced = false }, Q = { balanced = false } }
        reactions.supply = { equation = "-> A", mechanism = "fixed", flux = 1 }
        reactions.left = { equation = "A -> P", flux = 0.6, gibbs = [-20, -5] }
        reactions.right = { equation = "A -> Q", gibbs = [-20, -5] }"""
    )
    rows = []
    for name, left, right in (("less left", 0.7, 1), ("more right", 1, 2)):
        level = 1 / (0.6 * left + 0.4 * right)
        rows += [(name, "enzyme", "left", left, None), (name, "enzyme", "right", right, None)]
        rows += [
            (name, "flux", "left", 0.6 * left * level, 0.02),
            (name, "concentration", "A", 2 * level, 0.1),
        ]
    pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"]).to_csv(
        folder / "data.csv", index=False
    )
    (folder / "conditions.csv").write_text("condition,kind,name,value\nmore left,enzyme,left,2\n")
    return folder
