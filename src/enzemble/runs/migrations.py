"""Runs of earlier formats, brought to the present one. No other code knows those formats."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from enzemble.errors import InputError
from enzemble.model.declarations import Parameter
from enzemble.model.formula import name_text
from enzemble.model.model import Model
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import resembles_solvent
from enzemble.runs.results import COORDINATES, GROUPS, SUMMARY, Results


def migrated(results: Results, version: int) -> Results:
    if results.kind not in GROUPS:
        return results
    if version < 3:
        return _physical(results, version)
    return _with_exact_starts(results) if version == 3 and results.settings.get("adaptation") else results


def migrated_model(document: dict[str, Any], version: int) -> dict[str, Any]:
    """A stored model file's keys, changed in place so that they mean what they did.

    Before format 3, water and protons were ordinary metabolites, a transport's standard energy was its actual one,
    and the energy of a law that takes none constrained the reference alone. The prior was GRASP's.
    """
    if version >= 3:
        return document
    document["prior"] = "grasp"
    for name, keys in document.get("metabolites", {}).items():
        if resembles_solvent(name, keys.get("compound")):
            keys["unit_activity"] = False
    reactions = document["reactions"]
    for keys in reactions.values():
        if keys.get("transport") and "standard_gibbs" in keys:
            keys.setdefault("gibbs", keys.pop("standard_gibbs"))
        if "rate" in keys or keys.get("mechanism") in ("fixed", "diffusion"):
            if keys.get("transport"):
                keys.pop("gibbs", None)
            keys["gibbs_at_reference_only"] = "gibbs" in keys or "standard_gibbs" in keys
    document["gibbs_correlations"] = {
        first: {second: value for second, value in others.items() if "standard_gibbs" in reactions[second]}
        for first, others in document.get("gibbs_correlations", {}).items()
        if "standard_gibbs" in reactions[first]
    }
    return document


def _with_exact_starts(results: Results) -> Results:
    """Before format 4, adaptation left the starting amounts as they were given."""
    import numpy as np

    own = results.groups[group := GROUPS[results.kind]]
    parameters = replace(own["parameters"], values=np.pad(own["parameters"].values, ((0, 0), (0, 1))))
    return replace(
        results,
        groups={**results.groups, group: {**own, "parameters": parameters}},
        coords={
            **results.coords,
            "parameter": [*results.coords["parameter"], "adaptation of starting amounts"],
        },
    )


def _physical(results: Results, version: int) -> Results:
    """Formats 1 and 2 stored the sampler's coordinates alone, which meant something only under their prior."""
    import numpy as np

    from enzemble.kinetics.discrepancy import REACH
    from enzemble.kinetics.laws import Kinetics
    from enzemble.kinetics.parameters import Parameters
    from enzemble.kinetics.prior import Prior
    from enzemble.kinetics.reference import Reference, typical_size
    from enzemble.model.reference_rows import with_reference
    from enzemble.runs.draws import physical_draws, stacked, stored_draws
    from enzemble.thermo.reference import reference_space

    prior = Prior(
        abundance_spread=None,
        tense_energy=25.0,
        effector_constant=(0.1, 50.0),
        tense_activity=(-4.5, 3.0),
        exchange_spread=1.5,
        discrepancy_size=0.4,
        discrepancy_spread=0.7,
        discrepancy_knee=2.9,
        discrepancy_curb=30.0,
        discrepancy_reach=1.0,
    )
    draws, labels, group = physical_draws(results), results.coords["parameter"], GROUPS[results.kind]
    coordinates = results.groups[group]["parameters"]
    first_prior = replace(prior, discrepancy_curb=1.0, discrepancy_reach=0.0)
    # Format 2 marked the runs of format 1 that it saved again, in its own coordinates.
    drawn_from = first_prior if version == 1 or results.diagnostics.get("earlier_prior") else prior
    if version == 1:
        prior = first_prior
        draws[REACH] = np.zeros(len(coordinates.values))
    parameters, model = Parameters(prior), results.model
    if exchanges := [label for label in labels if label.startswith("exchange ")]:
        # They were in units of the prior's typical flux. That of the draws is near it, and must do where today's
        # checks refuse the model.
        with suppress(InputError):
            space = reference_space(with_reference(model, results.data.rows)[0] if results.data else model)
            ratio = (
                typical_size(space.flux(space.polytope.centre))
                / Reference.stored(model, draws, Parameters()).typical_flux
            )
            draws |= {label: draws[label] + np.log(ratio) / prior.exchange_spread for label in exchanges}
    model = _with_rescaled_rates(model, draws)
    kinetics = Kinetics(model, results.settings.get("discrepancy", False), stored=(parameters, draws))
    # An enzyme that was absent at the reference could not be brought in.
    draws = {label: np.full(len(coordinates.values), -1e3) for label in parameters.labels} | draws
    groups, coords = stored_draws(results.kind, kinetics, labels, stacked(draws, parameters.labels))
    own = {**results.groups[group], "parameters": groups[group]["parameters"]}
    tables = dict(results.tables)
    if (sizes := tables.get("discrepancy")) is not None:  # which had no column `kind`
        kinds = [name.partition("relative error of a ")[2] or "discrepancy" for name in sizes["name"]]
        tables["discrepancy"] = sizes.assign(kind=kinds)[["name", "kind", *SUMMARY]]
    position = replace(coordinates, dims=("draw", "coordinate"))
    return replace(
        results,
        tables=tables,
        model=model,
        groups={**results.groups, group: own, COORDINATES: {"position": position}},
        coords={**results.coords, "parameter": coords["parameter"], "coordinate": labels},
        settings={**results.settings, "prior": drawn_from.settings},
        diagnostics={key: value for key, value in results.diagnostics.items() if key != "earlier_prior"},
    )


def _with_rescaled_rates(model: Model, draws: dict[str, Any]) -> Model:
    """A known rate was rescaled to each draw's reference flux. That factor becomes a parameter, added to `draws`."""
    import numpy as np

    reactions, parameters = list(model.reactions), []
    levels = {name: draws.get(f"concentration {name}", 1.0) for name in model.metabolite_index}
    for j, reaction in enumerate(reactions):
        if reaction.rate is None or not (flux := draws[f"flux {reaction.id}"]).any():
            continue
        if not np.allclose(factor := flux / model.evaluate(reaction.rate, levels), 1.0, 1e-9, 0.0):
            name = f"factor of {reaction.id}"
            # With a normal prior of sd 1 about 0, the sampler's coordinate is the factor itself.
            parameters.append(Parameter(name, Quantity(mean=0.0, sd=1.0), "linear"))
            draws[f"parameter {name}"] = factor
            reactions[j] = replace(reaction, rate=f"{name_text(name)} * ({reaction.rate})")
    return replace(model, reactions=tuple(reactions), parameters=tuple(parameters))
