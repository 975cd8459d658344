"""How often `discover` is right, on data whose interactions are known.

    python -m benchmarks.structure.searches published|complete|removed|planted [PATHWAY] [--sets N]

published  the whole search, on the published model's data, with two interactions removed from the model file
complete   noisy data sets from which nothing is missing
removed    noisy data sets, with one of the model's own interactions influential and removed
planted    the same with any candidate, such as one of two metabolites that move together

The last three play the first round, which decides both whether anything is accepted and what comes first.
"""

from argparse import ArgumentParser, RawTextHelpFormatter
from pathlib import Path
from time import process_time

from benchmarks.structure.cases import Cases, exact_data, without
from benchmarks.truths.pathways import DATA, load_truth

import enzemble
from enzemble.analysis.structure.discover import interaction_table
from enzemble.analysis.structure.evidence import Sampler
from enzemble.analysis.structure.interactions import Interaction, candidates_for
from enzemble.analysis.structure.search import StepwiseSelection
from enzemble.analysis.structure.weighing import Fits
from enzemble.formats.candidates import Selection
from enzemble.runs.results import silent
from enzemble.sampling.workers import workers_for

REMOVED = {
    "methionine": [("vMATIII", "AdoMet", "activator"), ("vGNMT", "MTHF", "inhibitor")],
    "teusink": [("vPFK", "AMP", "activator"), ("vPFK", "ATP", "inhibitor")],
    "chassagnole": [("vPFK", "pep", "inhibitor"), ("vpepCxylase", "fdp", "activator")],
}
DRAWS = 512  # as many particles as the default tempers; more only lengthen the last stage
CONFIRM = 5


def published(truth, threads=None):
    """The search of Saa & Nielsen's Fig. 6, for methionine."""
    return enzemble.discover(without(truth.model, *REMOVED[truth.name]), exact_data(truth), threads=threads)


def first_round(case, sampler):
    candidates = candidates_for(case.model, case.data, [Selection("")])
    search = StepwiseSelection(case.model, case.data, candidates, Fits(sampler), CONFIRM)
    search.carry_out(1)
    return interaction_table(search.trials)


def tally(truth, kind, sets, threads):
    accepted = first = flagged = 0
    with workers_for(threads) as workers:
        cases = Cases(
            truth, Sampler(DRAWS, 0, workers, True, silent).fit(truth.model, exact_data(truth), "")[0]
        )
        for number in range(sets):
            case = getattr(cases, kind)(number)
            rows = first_round(case, Sampler(DRAWS, number, workers, True, silent))
            order = [Interaction(*row[:3]) for row in rows.itertuples(index=False)]
            words = f"{number}: {order[0]} leads at {rows['log_bayes_factor'][0]:.1f}"
            accepted += rows["accepted"].any()
            for missing in case.missing:
                place = order.index(missing)
                first, flagged = first + (place == 0), flagged + bool(rows["rival_of"][place])
                words += f"; {missing} is number {place + 1}, at {rows['log_bayes_factor'][place]:.1f}"
            print(words, "(accepted)" * int(rows["accepted"].any()), flush=True)
    print(f"Of {sets} data sets, something was accepted in {accepted}.")
    if kind != "complete":
        print(f"The missing interaction came first in {first}, and was named as a rival in {flagged} more.")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("kind", choices=["published", "complete", "removed", "planted"])
    parser.add_argument("pathway", nargs="?", default="methionine", choices=list(REMOVED))
    parser.add_argument("--sets", type=int, default=20)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data")
    options = parser.parse_args()
    pathway = load_truth(options.pathway, options.data)
    if options.kind == "published":
        print(published(pathway, options.threads).tables["trials"].round(1).to_string())
    else:
        tally(pathway, options.kind, options.sets, options.threads)
    print(f"{process_time():.0f} s of CPU")
