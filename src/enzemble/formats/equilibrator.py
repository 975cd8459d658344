"""Standard Gibbs energies and their covariance from eQuilibrator (Beber et al. 2022)."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from enzemble.errors import InputError, listing
from enzemble.formats.gibbs_table import with_covariance, with_energies
from enzemble.model.constant_checks import MAX_CORRELATED
from enzemble.model.model import Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import solvent_kind, with_unit_activities

WATER = "kegg:C00001"
UNDETERMINED = 1_000  # kJ/mol; eQuilibrator gives an sd of 100,000 to what it cannot estimate


def is_installed() -> bool:
    return find_spec("equilibrator_api") is not None


@cache
def _estimator() -> Any:
    """Loading takes seconds."""
    from equilibrator_api import ComponentContribution

    return ComponentContribution()


def with_equilibrator(model: Model, ph: float, ionic_strength: float, pmg: float) -> Model:
    """`model` with ΔG'° at its temperature, for each reaction whose compounds eQuilibrator knows."""
    if not any(item.compound for item in model.metabolites):
        remedy = 'Give each one an entry such as compound = "kegg:C00002"'
        raise InputError.at(model.place("metabolites"), "no metabolite says which compound it is", remedy)
    try:
        import equilibrator_api as api
    except ImportError:
        remedy = "Install it with: pip install 'enzemble[equilibrator]'"
        raise InputError.at("gibbs", "eQuilibrator is not installed", remedy) from None

    estimator = _estimator()
    estimator.p_h, estimator.p_mg = api.Q_(ph), api.Q_(pmg)
    estimator.ionic_strength, estimator.temperature = (
        api.Q_(ionic_strength, "M"),
        api.Q_(model.temperature, "K"),
    )
    water = estimator.get_compound(WATER)
    compounds = {
        item.id: estimator.get_compound(item.compound) for item in model.metabolites if item.compound
    }
    asked, skipped = {}, {}
    for reaction in model.reactions:
        if reaction.is_reversible:
            try:
                asked[reaction.id] = _chemical(model, reaction, compounds, water, api)
            except ValueError as reason:
                skipped[reaction.id] = str(reason)
    carriers = [name for name, chemical in asked.items() if chemical is None]
    model = with_energies(model, dict.fromkeys(carriers, Quantity.exactly(0.0)), is_standard=True)
    asked = {name: chemical for name, chemical in asked.items() if name not in carriers}
    if asked:
        estimate = estimator.standard_dg_prime_multi(list(asked.values()), uncertainty_representation="cov")
        means, covariance = estimate[0].m_as("kJ/mol"), estimate[1].m_as("kJ**2/mol**2")
        known = np.flatnonzero(covariance.diagonal() < UNDETERMINED**2)
        names = [list(asked)[i] for i in known]
        skipped |= {name: "it has no estimate" for name in asked if name not in names}
        values = {
            name: Quantity.exactly(round(float(means[i]), 8)) for name, i in zip(names, known, strict=True)
        }
        model = with_energies(model, values, is_standard=True)
        covariance = covariance[np.ix_(known, known)]
        if len(names) > MAX_CORRELATED:
            covariance = np.diag(covariance.diagonal())
            notice = f"The errors of more than {MAX_CORRELATED} energies are taken as independent."
            model = replace(model, notices=(*model.notices, notice))
        model = with_covariance(model, names, covariance, "eQuilibrator")

    notices = [
        f"eQuilibrator has no energy for {listing(k for k in skipped if skipped[k] == reason)}: {reason}."
        for reason in dict.fromkeys(skipped.values())
    ]
    return with_unit_activities(replace(model, notices=(*model.notices, *notices)))


def _chemical(model: Model, reaction: Reaction, compounds: dict[str, Any], water: Any, api: Any) -> Any:
    """eQuilibrator's reaction, with any water that was left out, or None for a carrier, which has no chemistry.

    `ValueError` says why there is no energy.
    """
    if reaction.transport:
        raise ValueError("what drives a step with transport = true is not in its equation")
    terms = [(model.metabolites[model.metabolite_index[name]], n) for name, n in reaction.net.items()]
    homes = {model.compartment_of(item.id) for item, _ in terms}
    terms = [(item, n) for item, n in terms if solvent_kind(item.id, item.compound) != "proton"]
    is_charged = len({home.potential for home in homes}) > 1
    if is_charged and any(item.charge is None for item, _ in terms):
        raise ValueError("it crosses a membrane, and a charge is not given")
    moved: dict[str, float] = defaultdict(float)
    for item, count in terms:
        moved[item.compound or item.id] += count
    if len(homes) > 1 and not any(moved.values()):
        if is_charged and abs(sum(count * (item.charge or 0.0) for item, count in terms)) > 1e-9:
            raise ValueError("a compound has another charge on each side of the membrane")
        return None
    sparse: dict[Any, float] = defaultdict(float)
    for item, count in terms:
        if (compound := compounds.get(item.id)) is None:
            raise ValueError("a metabolite has no compound that it knows")
        sparse[compound] += count
    chemical = api.Reaction(dict(sparse)).balance_with_compound(water)
    if chemical is None or chemical.is_empty():
        raise ValueError("the atoms do not balance, or nothing changes")
    if not chemical.can_be_transformed():
        raise ValueError("a compound's dissociation constants are unknown")
    return chemical
