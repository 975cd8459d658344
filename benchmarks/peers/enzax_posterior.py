"""The posterior that `enzax_side` describes, as a model and a table for enzemble."""

from math import exp, expm1, sqrt

import pandas as pd

import enzemble


def log_normal(centre, sd):
    """The mean and sd of a quantity whose logarithm is normal."""
    mean = exp(centre + sd**2 / 2)
    return {"mean": mean, "sd": mean * sqrt(expm1(sd**2))}


def sides(reaction):
    return [{s: sign * n for s, n in reaction["stoichiometry"].items() if sign * n > 0} for sign in (-1, 1)]


def equation(reaction):
    return " -> ".join(" + ".join(f"{n:g} `{s}`" for s, n in side.items()) for side in sides(reaction))


def law(name, reaction, posterior):
    """Random-order binding, times 1 - Q/K if reversible, and Popova and Sel'kov's (1975) share of the R state."""
    if name in posterior["truth"]["log_drain"]:
        return f"`drain {name}`"

    def bound(kind, species):
        return [f"`{s}` / `saturation_constant {kind}|{name}|{s}`" for s in species or ()]

    def sites(species):
        return " * ".join(f"(1 + {own})" for own in bound("km", species))

    substrates, products = sides(reaction)
    factors = [f"`kcat {name}` * `enzyme {name}`", *bound("km", substrates)]
    states = [sites(substrates), *bound("ki", reaction["competitive_inhibitors"])]
    if reaction["reversible"]:
        states.append(f"{sites(products)} - 1")
        numbers = reaction["stoichiometry"].items()
        energy = " + ".join(f"({n}) * `dgf {s}`" for s, n in numbers)
        energy += f" + ({reaction['water_stoichiometry'] * posterior['water_dgf']})"
        quotient = " * ".join(f"`{s}` ^ ({n})" for s, n in numbers)
        factors.append(f"(1 - {quotient} * exp(({energy}) / ({posterior['gas_constant']} * temperature)))")
    binding = f"({' + '.join(states)})"
    rate = f"{' * '.join(factors)} / {binding}"
    if name in posterior["truth"]["log_tc"]:
        tense, relaxed = (
            " + ".join(["1", *bound("dc", reaction[f"allosteric_{role}"])])
            for role in ("inhibitors", "activators")
        )
        rate += f" / (1 + `tc {name}` * (({tense}) / ({relaxed}) / {binding}) ^ {reaction['subunits']})"
    return rate


def model(posterior):
    truth, sd = dict(posterior["truth"]), posterior["sd"]
    held = truth.pop("log_conc_unbalanced")
    metabolites = {
        s: {"concentration": log_normal(x, sd["prior"]), "balanced": False} for s, x in held.items()
    }
    parameters = {
        f"{kind.removeprefix('log_')} {label}".strip(): log_normal(x, sd["prior"])
        if kind.startswith("log_")
        else {"mean": x, "sd": sd["prior"], "scale": "linear"}
        for kind, values in truth.items()
        for label, x in values.items()
    }
    reactions = {
        name: {"equation": equation(reaction), "rate": law(name, reaction, posterior)}
        for name, reaction in posterior["reactions"].items()
    }
    # Only an observable's error is exactly as stated: other readings may be outliers, or share an error.
    observables = {f"read {s}": {"formula": f"`{s}`", "transform": "log"} for s in posterior["levels"][0]}
    observables |= {f"read {name}": f"`{name}`" for name in reactions}
    return enzemble.build_model(
        metabolites=metabolites | posterior["start"],
        parameters=parameters,
        reactions=reactions,
        observables=observables,
    )


def table(posterior):
    rows, sd = [], posterior["sd"]
    for i, (enzymes, levels, fluxes) in enumerate(
        zip(posterior["enzymes"], posterior["levels"], posterior["fluxes"], strict=True)
    ):
        condition = f"change {i}"
        rows += [(condition, "enzyme", name, fold, 0) for name, fold in enzymes.items() if fold != 1]
        rows += [(condition, "observable", f"read {s}", x, sd["level"]) for s, x in levels.items()]
        rows += [(condition, "observable", f"read {r}", v, sd["flux"] * abs(v)) for r, v in fluxes.items()]
    return pd.DataFrame(rows, columns=["condition", "kind", "name", "value", "sd"])
