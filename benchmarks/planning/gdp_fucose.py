"""The enzyme loading that makes the most GDP-fucose, with no more enzyme in all than the best fitted batch had.

python -m benchmarks.planning.gdp_fucose RUN     (from `python -m benchmarks.courses.gdp_fucose -o RUN`)
"""

import argparse

import numpy as np
from benchmarks.courses.gdp_fucose import LOADINGS

import enzemble

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--at", type=float, default=6.0, help="hours")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    run = enzemble.load(options.run)
    made = run.tables["fit"].query("name == 'GDP_Fucose'").groupby("condition")[["time", "measured"]]
    made = made.apply(lambda rows: np.interp(options.at, rows["time"], rows["measured"]))
    limits = {"changes": 4, "fold": (0.1, 10), "total": 1, "top": 1, "threads": options.threads}
    plan = enzemble.optimize(
        run, "GDP_Fucose", at=options.at, base=made.idxmax(), enzymes=list(LOADINGS), **limits
    )
    print(f"Measured at {options.at:g} h:", made.round(1), *plan.attrs["findings"], sep="\n")
    print(plan.query("kind == 'enzyme'")[["name", "amount"]])
