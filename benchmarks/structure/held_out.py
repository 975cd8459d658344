"""`discover` on networks that played no part in any of its settings, beside one `fit`.

    python -m benchmarks.structure.held_out aspartate|purines|REACTIONS [--complete] [--seed N] [--no-fit]

Two effectors are taken out of the model, or none if it is `--complete`. Of a published pathway, those are the two that
change their enzyme's true rate most in the experiments, and are not its reactants. A number stands for a generated
network of that size.

The pathways are BIOMD0000000212 (aspartate) and BIOMD0000000015 (purines) of BioModels, https://www.biomodels.org.
Save each one's SBML as `field/sbml/ID.xml` in the folder of published data.
"""

from argparse import ArgumentParser, RawTextHelpFormatter
from pathlib import Path
from time import process_time

import libsbml
from benchmarks.structure.cases import Case, generated, noisy_data, without
from benchmarks.truths.description import describe, reaction
from benchmarks.truths.pathways import DATA
from benchmarks.truths.simulator import Simulator, Variable, add_levels, edited
from benchmarks.truths.truth import Truth

import enzemble

ASPARTATE = {
    "Vak1": reaction("-> AspP", subunits=2, inhibitors=["Lys", "AdoMet"]),
    "Vak2": reaction("-> AspP", subunits=2, inhibitors=["Lys"]),
    "VakI": reaction("-> AspP", subunits=2, inhibitors=["Thr"]),
    "VakII": reaction("-> AspP", subunits=2, inhibitors=["Thr"]),
    "Vasadh": reaction("AspP -> ASA"),
    "Vdhdps1": reaction("ASA -> Lys", subunits=2, inhibitors=["Lys"]),
    "Vdhdps2": reaction("ASA -> Lys", subunits=2, inhibitors=["Lys"]),
    "Vhsdh1": reaction("ASA -> Hser", subunits=2, inhibitors=["Thr"]),
    "Vhsdh2": reaction("ASA -> Hser", subunits=2, inhibitors=["Thr"]),
    "Vhsk": reaction("Hser -> PHser"),
    "Vts1": reaction("PHser -> Thr", subunits=2, activators=["AdoMet"]),
    "Vcgs": reaction("PHser ->"),
    "Vtd": reaction("Thr -> Ile", subunits=4, inhibitors=["Ile"], activators=["Val"]),
    "VlysTRNA": reaction("Lys ->"),
    "VthrTRNA": reaction("Thr ->"),
    "VileTRNA": reaction("Ile ->"),
}


def aspartate(data):
    """The amino acids that Arabidopsis makes from aspartate, after Curien et al. 2009 (BIOMD0000000212)."""
    simulator = Simulator(edited(_sbml(data, 212), add_levels), horizon=1e7)
    names = ["AspP", "ASA", "Lys", "Hser", "PHser", "Thr", "Ile", "AdoMet", "Val"]
    return _truth("aspartate", "s", simulator, ASPARTATE, names, ("AdoMet", "Val"), ("AdoMet",))


# The SBML splits each polymerase and nuclease in two, by base, with one law up to its constant. As two enzymes, their
# fitted laws would have to cancel almost exactly, as RNA turns over a thousand times faster than purines are made.
SPLIT = {
    "rnap": ("arna", "grna"),
    "rnan": ("rnaa", "rnag"),
    "dnap": ("adna", "gdna"),
    "dnan": ("dnaa", "dnag"),
}


def _rejoin(model):
    """Makes one reaction of each pair that is `SPLIT`, with the same rates of change."""
    for name, halves in SPLIT.items():
        first, second = pair = [model.getReaction(own) for own in halves]
        constants = [own.getKineticLaw().getParameter(f"a{own.getId()}") for own in pair]
        whole = sum(own.getValue() for own in constants)
        for kept, other in ((first.reactants, second.reactants), (first.products, second.products)):
            if kept[0].getSpecies() != other[0].getSpecies():
                kept.append(other[0])
                for own, constant in zip(kept, constants, strict=True):
                    own.setStoichiometry(constant.getValue() / whole)
        constants[0].setValue(whole)
        first.setId(name)
        model.removeReaction(second.getId())


def purines(data):
    """Human purine metabolism, after Curto et al. 1998 (BIOMD0000000015).

    Its laws are powers. Whatever else has an exponent is an effector, with two subunits. Its steps leave out the
    cofactors that drive its cycles, so their energies are not tied to one another.
    """
    simulator = Simulator(edited(_sbml(data, 15), _rejoin, add_levels), horizon=1e9)
    document = libsbml.readSBMLFromString(simulator.sbml)
    names, reactions = [item.getId() for item in document.getModel().getListOfSpecies()], {}
    for item in document.getModel().getListOfReactions():
        sides = [
            {own.getSpecies(): own.getStoichiometry() for own in side}
            for side in (item.reactants, item.products)
        ]
        equation = " -> ".join(" + ".join(f"{n} {name}" for name, n in side.items()) for side in sides)
        keys = reactions[item.getId()] = reaction(equation, transport=True)
        if item.getId() in SPLIT:
            keys["mechanism"] = "modular"
        for name in (own for own in names if own not in sides[0] | sides[1]):
            symbol, rates = f"[{name}]", []
            for fold in (1, 2):
                simulator.start({**simulator.reference, symbol: fold * simulator.reference[symbol]})
                rates.append(simulator.runner[item.getId()])
            if rates[1] != rates[0]:
                keys.setdefault("activators" if rates[1] > rates[0] else "inhibitors", []).append(name)
                keys["subunits"] = 2
    return _truth("purines", "min", simulator, reactions, names, ("R5P", "Pi"), ("R5P", "Pi"))


PATHWAYS = {
    "aspartate": (aspartate, [("VakII", "Thr", "inhibitor"), ("VakI", "Thr", "inhibitor")]),
    "purines": (purines, [("gmpr", "XMP", "inhibitor"), ("prpps", "Pi", "activator")]),
}


def case_of(name, is_complete, seed, data):
    if name not in PATHWAYS:
        return generated(int(name), seed, 0 if is_complete else 2)
    truth, missing = PATHWAYS[name][0](data), () if is_complete else PATHWAYS[name][1]
    return Case(without(truth.model, *missing), noisy_data(truth, seed), missing)


def _sbml(data, number):
    path = data / f"field/sbml/BIOMD{number:010}.xml"
    if not path.is_file():
        raise SystemExit(
            f"{path} is missing. Download {path.stem} from BioModels and save it there, or give --data."
        )
    return path.read_text(encoding="utf-8")


def _truth(name, time, simulator, reactions, names, unbalanced, boundary):
    top = {"name": name, "temperature": 303.15, "units": {"concentration": "uM", "time": time}}
    fluxes, concentrations = {own: Variable(own) for own in reactions}, {n: Variable(f"[{n}]") for n in names}
    reference = simulator.at_reference(fluxes | concentrations)
    text = describe(simulator, top, reactions, concentrations, unbalanced, reference)
    return Truth(name, text, simulator, fluxes, concentrations, reference, boundary)


def timed(command, case):
    began, run = process_time(), command(case.model, case.data, threads=1)
    print(
        f"{command.__name__}: {process_time() - began:.0f} s of CPU, converged: {run.diagnostics['converged']}"
    )
    return run


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__, formatter_class=RawTextHelpFormatter)
    parser.add_argument("network")
    parser.add_argument("--complete", action="store_true")
    parser.add_argument("--seed", type=int, default=0, help="of the noise, and of a generated network")
    parser.add_argument("--no-fit", action="store_true")
    parser.add_argument("--data", type=Path, default=DATA, help="the folder of published data")
    options = parser.parse_args()
    chosen = case_of(options.network, options.complete, options.seed, options.data)
    trials = timed(enzemble.discover, chosen).tables["trials"]
    print(trials.round(1).to_string())
    accepted = {row[:3] for row in trials.query("accepted").itertuples(index=False, name=None)}
    print(f"Missing: {list(map(tuple, chosen.missing))}.")
    print(f"Found {len(accepted & set(chosen.missing))}, and {len(accepted - set(chosen.missing))} false.")
    if not options.no_fit:
        timed(enzemble.fit, chosen)
