"""The invented cell behind the example `strains`, simulated with SciPy.

    python -m benchmarks.truths.strains FOLDER         writes the example's files
    python -m benchmarks.truths.strains STRAINS.csv    gives the true results of the plans of `optimize`

Its rate laws are not Enzemble's, and nor is its adaptation: a few transcription factors read one metabolite each,
and every strain's enzymes scatter besides. Concentrations and enzymes are over the wild type's.
"""

import json
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.linalg import null_space


class Step(NamedTuple):
    """`genes` have their shares of the activity. `back` is the backward flux over the forward, in the wild type."""

    name: str
    terms: dict[str, float]
    genes: dict[str, float]
    back: float = 0.0


PRECURSORS = {
    "g6p": 0.4,
    "r5p": 1.2,
    "pep": 2.2,
    "pyr": 2.8,
    "accoa": 3.7,
    "oaa": 1.8,
    "akg": 1.1,
}  # mmol/gDW
STEPS = {
    "GLCt": Step("glucose uptake", {"glc_e": -1, "g6p": 1}, {"ptsG": 1}),
    "PFK": Step("glycolysis to PEP", {"g6p": -1, "pep": 2}, {"pfkA": 0.8, "pfkB": 0.2}),
    "ZWF": Step("oxidative pentose phosphate pathway", {"g6p": -1, "r5p": 1}, {"zwf": 1}),
    "TKT": Step("transketolase and transaldolase", {"r5p": -3, "g6p": 2, "pep": 1}, {"tktA": 1}, 0.6),
    "PYK": Step("pyruvate kinase", {"pep": -1, "pyr": 1}, {"pykA": 0.3, "pykF": 0.7}),
    "PPC": Step("PEP carboxylase", {"pep": -1, "oaa": 1}, {"ppc": 1}),
    "PDH": Step("pyruvate dehydrogenase", {"pyr": -1, "accoa": 1}, {"aceE": 1}),
    "LDH": Step("overflow to lactate", {"pyr": -1, "lac_e": 1}, {"ldhA": 1}),
    "PTA": Step("overflow to acetate", {"accoa": -1, "ac_e": 1}, {"pta": 1}),
    "CS": Step("citrate synthase to 2-oxoglutarate", {"accoa": -1, "oaa": -1, "akg": 1}, {"gltA": 1}),
    "AKGDH": Step("2-oxoglutarate to succinate", {"akg": -1, "succ": 1}, {"sucA": 1}),
    "SDH": Step("succinate to oxaloacetate", {"succ": -1, "oaa": 1}, {"sdhA": 0.75, "frdA": 0.25}),
    "ME": Step("malic enzyme", {"oaa": -1, "pyr": 1}, {"maeB": 1}),
    "SUCCt": Step("succinate export", {"succ": -1, "succ_e": 1}, {"dcuC": 1}),
    "growth": Step("biomass", {name: -count for name, count in PRECURSORS.items()}, {}),
}
INSIDE = [*PRECURSORS, "succ"]
BALANCES = np.array([[step.terms.get(name, 0.0) for step in STEPS.values()] for name in INSIDE])
FREE_FLUXES = {"GLCt": 10, "ZWF": 2.7, "LDH": 1, "PTA": 5, "ME": 0.8, "SUCCt": 0.6, "growth": 0.65}
ALLOSTERY = {"GLCt": ("g6p", -1.0), "PFK": ("pep", -1.0), "PPC": ("accoa", 0.6), "CS": ("akg", -0.7)}
# A level is the power of its factor's metabolite.
INDUCTION = {"PFK": ("g6p", 0.35), "PYK": ("pep", 0.3), "PDH": ("pyr", 0.25), "LDH": ("pyr", 0.4)}
USUAL_KM = {"growth": 0.15, "LDH": 4.0, "PTA": 3.0, "ME": 3.0, "SUCCt": 4.0}  # else 1
SCATTER = 0.1  # of each strain's log enzyme levels
KNOCKOUTS = ("zwf", "pfkA", "pykF", "pta", "ldhA", "maeB", "sdhA")
NEW_STRAINS = ("pykA", "ldhA pta", "pykF zwf", "maeB sdhA")
RELATIVE_SD, LEAST_SD = 0.04, 0.04  # of a flux; the second in mmol/gDW/h, and a tenth of it for growth


def wild_type() -> np.ndarray:
    chosen = np.array([[key == name for key in STEPS] for name in FREE_FLUXES])
    return np.linalg.solve(np.vstack([BALANCES, chosen]), [*[0] * len(INSIDE), *FREE_FLUXES.values()])


def steady_fluxes(levels: Mapping[str, float], scatter: np.ndarray | float = 1.0) -> pd.Series:
    """For the `levels` of genes or of whole steps. The transcription factors have no hold on the latter."""
    constants = np.random.default_rng(1)
    km = {
        (key, name): USUAL_KM.get(key, 1.0) * constants.lognormal(0, 0.7)
        for key, step in STEPS.items()
        for name in step.terms
    }
    sizes = scatter * wild_type()

    def rate(key: str, step: Step, x: Mapping[str, float]) -> float:
        bound = {
            name: x[name] * (1 + km[key, name]) / (x[name] + km[key, name]) for name in x.keys() & step.terms
        }
        if key == "growth":
            return len(bound) / sum(1 / bound[name] for name in sorted(bound))
        used, made = ([name for name in sorted(bound) if sign * step.terms[name] > 0] for sign in (-1, 1))
        if step.back:
            forward, backward = (np.prod([x[n] ** abs(step.terms[n]) for n in side]) for side in (used, made))
            value = (forward - step.back * backward) / (1 - step.back)
        else:
            value = np.prod([*(bound[name] for name in used), *(4 / (3 + x[name]) for name in made)])
        if effect := ALLOSTERY.get(key):
            value *= 2 / (1 + x[effect[0]] ** -effect[1])
        if (factor := INDUCTION.get(key)) and key not in levels:
            value *= x[factor[0]] ** factor[1]
        return value * levels.get(key, sum(share * levels.get(gene, 1) for gene, share in step.genes.items()))

    def rates(logs: np.ndarray) -> np.ndarray:
        x = dict(zip(INSIDE, np.exp(logs), strict=True))
        return sizes * [rate(key, step, x) for key, step in STEPS.items()]

    def changes(_: float, logs: np.ndarray) -> np.ndarray:
        return BALANCES @ rates(logs) / np.exp(logs)

    end = solve_ivp(changes, (0, 1e4), np.zeros(len(INSIDE)), "BDF", rtol=1e-6, atol=1e-8).y[:, -1]
    is_steady = np.abs(BALANCES @ rates(end)).max() < 1e-6
    return pd.Series(rates(end) if is_steady else np.nan, list(STEPS))


def estimate(fluxes: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """As 13C work gives it: the balanced fluxes nearest to noisy readings, with their 95% intervals."""
    running = fluxes[fluxes != 0]
    sd = RELATIVE_SD * running.abs() + LEAST_SD * np.where(running.index == "growth", 0.1, 1)
    basis = null_space(BALANCES[:, fluxes != 0])
    weighted = basis / sd.to_numpy()[:, None]
    spread = basis @ np.linalg.pinv(weighted)
    values, errors = running + spread @ rng.standard_normal(len(sd)), np.linalg.norm(spread, axis=1)
    return pd.DataFrame({"value": values, "low": values - 1.96 * errors, "high": values + 1.96 * errors})


def measured(strains: Sequence[str], rng: np.random.Generator) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    for genes in map(str.split, strains):
        name, scatter = " ".join(f"Δ{gene}" for gene in genes), rng.lognormal(0, SCATTER, len(STEPS))
        found = estimate(steady_fluxes(dict.fromkeys(genes, 0), scatter), rng)
        rows += [(name, "enzyme", gene, 0) for gene in genes]
        rows += [(name, "flux", *row) for row in found.itertuples()]
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "low", "high"])


def cobra_model() -> dict[str, object]:
    def reaction(
        key: str, name: str, terms: dict[str, float], low: float, rule: str = ""
    ) -> dict[str, object]:
        limits = {"lower_bound": low, "upper_bound": 1000, "objective_coefficient": int(key == "growth")}
        return {"id": key, "name": name, "metabolites": terms, "gene_reaction_rule": rule, **limits}

    outside = [name for step in STEPS.values() for name in step.terms if name not in INSIDE]
    return {
        "id": "strains",
        "name": "A cell that makes succinate",
        "compartments": {"c": "cytosol", "e": "medium"},
        "metabolites": [{"id": name, "compartment": "ec"[name in INSIDE]} for name in INSIDE + outside],
        "genes": [{"id": gene, "name": gene} for step in STEPS.values() for gene in step.genes],
        "reactions": [
            *(
                reaction(k, s.name, s.terms, -1000 * bool(s.back), " or ".join(s.genes))
                for k, s in STEPS.items()
            ),
            *(reaction(f"EX_{name}", "", {name: -1}, -12 * (name == "glc_e")) for name in outside),
        ],
    }


def files() -> dict[str, str]:
    rng = np.random.default_rng(0)
    reference = estimate(steady_fluxes({}), rng)
    reference = reference.assign(sd=(reference["high"] - reference["value"]) / 1.96)
    options = {"float_format": "%.4g", "lineterminator": "\n"}
    entries = re.sub(r'(\{"id"|"genes"|"reactions"|"metabolites": \[)', r"\n\1", json.dumps(cobra_model()))
    return {
        "cobra.json": entries.replace(" \n", "\n").lstrip() + "\n",
        "wild_type.csv": reference[["value", "sd"]].to_csv(
            header=["flux", "sd"], index_label="reaction", **options
        ),
        "knockouts.csv": measured(KNOCKOUTS, rng).to_csv(index=False, **options),
        "new_strains.csv": measured(NEW_STRAINS, rng).to_csv(index=False, **options),
    }


def true_results(plans: pd.DataFrame) -> pd.DataFrame:
    levels = {
        name: dict(zip(own["name"], own["value"], strict=True))
        for name, own in plans.groupby("condition", sort=False)
    }
    found = pd.DataFrame({name: steady_fluxes(own) for name, own in ({"wild type": {}} | levels).items()}).T
    return found[["growth", "GLCt", "SUCCt"]].assign(SUCCt_per_GLCt=found["SUCCt"] / found["GLCt"])


if __name__ == "__main__":
    if (path := Path(sys.argv[1])).is_file():
        print(true_results(pd.read_csv(path)).round(3).to_string())
    else:
        path.mkdir(parents=True, exist_ok=True)
        for name, text in files().items():
            (path / name).write_text(text, encoding="utf-8")
