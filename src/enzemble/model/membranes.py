"""The work of moving charges and protons between compartments (Jol et al. 2010; Haraldsdóttir et al. 2012).

A reaction's `standard_gibbs` is that of its chemistry in its home compartment. Each reactant from elsewhere is
brought there as its predominant form, of charge z, and

    ΔG = ΔG'° + RT Σ s ln c + F Σ s z (φ - φ_home)

where the first sum includes the protons that cross. The papers also count the hydrogens bound in a reactant, but
that term cancels the change of its transformed energy of formation with pH, and so both are left out.
"""

from collections import Counter
from collections.abc import Iterator
from math import isclose, log, log10

import numpy as np

from enzemble.errors import listing
from enzemble.model.constant_checks import Fault
from enzemble.model.declarations import Compartment
from enzemble.model.model import Model, Reaction
from enzemble.model.quantity import Quantity
from enzemble.model.solvent import crossing_protons, home_of, solvent_kinds

FARADAY = 0.0964853  # kJ/mol/mV
PH_ROUNDING = 0.05


def membrane_work(model: Model, reaction: Reaction) -> float:
    """What a reaction's energy has beside its standard energy and its concentrations, in kJ/mol."""
    home = home_of(model, reaction)
    work = sum(
        FARADAY * count * (_charge(model, name) or 0.0) * (there.potential - home.potential)
        for name, count, there in _visitors(model, reaction)
    )
    if home.ph is not None:
        work += model.rt * log(10) * home.ph * _unmatched_protons(model, reaction)
    return work


def proton_levels(model: Model) -> dict[str, float]:
    """The molar concentration of each proton whose compartment has a pH."""
    protons = [name for name, kind in solvent_kinds(model).items() if kind == "proton"]
    return {name: 10**-ph for name in protons if (ph := model.compartment_of(name).ph) is not None}


def moved_charges(model: Model) -> np.ndarray:
    """Rows over the reactions that must also sum to zero before a cycle is a loop of energies.

    Equations omit the protons of their chemistry. A cycle that moves net charge therefore makes protons on one side
    of a membrane and uses them on the other, which takes work. A charge that is not given has a row of its own.
    """
    rows: dict[object, np.ndarray] = {}
    for j, reaction in enumerate(model.reactions):
        home = home_of(model, reaction)
        for name, count, there in _visitors(model, reaction):
            if (there.ph, there.potential) != (home.ph, home.potential):
                charge = _charge(model, name)
                for place, sign in (there, 1), (home, -1):
                    key = place.ph, place.potential, name if charge is None else None
                    row = rows.setdefault(key, np.zeros(len(model.reactions)))
                    row[j] += sign * count * (1.0 if charge is None else charge)
    return np.reshape(list(rows.values()), (-1, len(model.reactions)))


def gradient_notices(model: Model) -> Iterator[str]:
    protons = {name for reaction in model.reactions for name in crossing_protons(model, reaction)}
    if protons and protons.isdisjoint(model.balanced):
        yield (
            f"{listing(sorted(protons))} are held, so the proton-motive force lasts whatever pumps or uses it. "
            "To couple those reactions, let the proton on one side be balanced."
        )


def membrane_faults(model: Model) -> Iterator[Fault]:
    """What the energy of a transport needs and is not given."""
    faults: dict[str, Fault] = {}
    for reaction in model.reactions:
        if reaction.standard_gibbs is not None:
            for fault in (*_charge_faults(model, reaction), *_proton_faults(model, reaction)):
                faults.setdefault(fault[0], fault)
    yield from faults.values()


def _charge_faults(model: Model, reaction: Reaction) -> Iterator[Fault]:
    home = home_of(model, reaction)
    climbing = [name for name, _, there in _visitors(model, reaction) if there.potential != home.potential]
    for name in climbing:
        if _charge(model, name) is None:
            yield (
                f"metabolites.{name}.charge",
                f"{reaction.id} moves {name} across a membrane potential, but its charge is not given",
                "Give that of its predominant form, such as charge = -4 for ATP or 0 for a sugar",
            )
    charges = [(count, _charge(model, name)) for name, count in reaction.net.items()]
    if (
        climbing
        and reaction.standard_gibbs == Quantity.exactly(0.0)
        and all(z is not None for _, z in charges)
    ):
        change = sum(count * (charge or 0.0) for count, charge in charges) - _unmatched_protons(
            model, reaction
        )
        if abs(change) > 1e-9:
            yield (
                f"reactions.{reaction.id}.equation",
                f"a standard energy of 0 makes {reaction.id} a plain transport, but the charge changes by {change:g}",
                "Give a compound the same charge on both sides, and write out any proton that it takes along",
            )


def _proton_faults(model: Model, reaction: Reaction) -> Iterator[Fault]:
    protons = crossing_protons(model, reaction)
    places = {name: model.compartment_of(name) for name in protons}
    crowded = Counter(places.values())
    for name, place in places.items():
        given = model.reference_value("concentration", name)
        if given is None and (place.ph is None or crowded[place] > 1):
            yield (
                f"metabolites.{name}",
                f"{reaction.id} moves protons, but the pH on the side of {name} is not given",
                "Give each proton its own compartment, and that a ph under [compartments]",
            )
        elif given is not None and place.ph is not None:
            ph = -log10(max(given.centre * model.molar, 1e-300))
            if not isclose(ph, place.ph, abs_tol=PH_ROUNDING):
                yield (
                    f"metabolites.{name}.concentration",
                    f"this is pH {ph:.2f}, but its compartment {place.id} has pH {place.ph:g}",
                    "Leave the concentration out, or correct the compartment",
                )
    home = home_of(model, reaction)
    if len(crowded) == 1 and home not in crowded and home.ph is None:
        yield (
            f"compartments.{home.id}.ph",
            f"{reaction.id} moves protons to or from {home.id}, whose pH is not given",
            "Give its ph under [compartments]",
        )


def _visitors(model: Model, reaction: Reaction) -> list[tuple[str, float, Compartment]]:
    """The reactants outside the home, with their net coefficients and compartments."""
    home = home_of(model, reaction)
    terms = [(name, count, model.compartment_of(name)) for name, count in reaction.net.items()]
    return [term for term in terms if term[2] != home]


def _unmatched_protons(model: Model, reaction: Reaction) -> float:
    """The net protons that an equation gives elsewhere, where the model has none for the home to give up."""
    return sum(crossing_protons(model, reaction).values())


def _charge(model: Model, name: str) -> float | None:
    own = model.metabolites[model.metabolite_index[name]].charge
    return {"proton": 1.0, "water": 0.0}.get(solvent_kinds(model).get(name, ""), own)
