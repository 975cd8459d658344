"""A draft's compartments and metabolites."""

import re
from collections.abc import Collection
from math import inf

from enzemble.formats.foreign.boundary import CURRENCY, is_called, solvent, unused_name
from enzemble.formats.foreign.cell import Cell
from enzemble.formats.foreign.source import Source, Species
from enzemble.formats.quantities import scaled
from enzemble.model.declarations import MEDIUM, Compartment
from enzemble.model.model import Metabolite
from enzemble.model.quantity import Quantity

MEDIUM_PH = 7.0
POTENTIAL, MATRIX = -120.0, -150.0  # mV inside the cell, and in a mitochondrion beside that
ORGANELLE = 0.1  # of the main compartment's volume
# At 1 µF/cm², a cell of 1 fL stores 15 µM of charge for each RT/F: as many protons as 100 volumes hold at pH 7.
CAPACITANCE = 100.0


def places(
    source: Source, cell: Cell | None, names: Collection[str], balanced: Collection[str], ph: float
) -> tuple[tuple[Compartment, ...], tuple[Metabolite, ...]]:
    """The compartments, if there are several, and the metabolites `names`. The main compartment has the `ph`."""
    species = [source.species[name] for name in names]
    homes = {
        item.id: _in_cell(item, cell, item.id in balanced, ph) if cell else _in_source(item, source)
        for item in species
    }
    main = _in_cell(Species("", "", compartment=cell.main), cell, False, ph) if cell else None
    first = main or _in_source(Species("", "", compartment=next(iter(source.volumes), "")), source)
    compartments = tuple({item.id: item for item in (first, *homes.values())}.values())
    metabolites = []
    for item in species:
        home, is_proton = homes[item.id], solvent(item) == "proton"
        level = 10 ** (3 - home.ph) if is_proton and home.ph is not None else item.concentration
        # Aeration and the salts of a medium keep gases and ions where they are.
        is_consumed = home.id == MEDIUM and not (item.constant or is_proton or is_called(item, CURRENCY))
        metabolites.append(
            Metabolite(
                item.id,
                scaled(Quantity.exactly(level), 1.0) if level else None,
                item.id in balanced or is_consumed,
                item.compound,
                unit_activity=True if is_proton else None,
                compartment=None if home.id == first.id else home.id,
                charge=1.0 if is_proton else item.charge,
            )
        )
    return compartments if len(compartments) > 1 else (), tuple(metabolites)


def _name(compartment: str) -> str:
    return unused_name(compartment or "cell", [MEDIUM])


def _in_source(species: Species, source: Source) -> Compartment:
    """With its size over that of the main compartment, where the source gives both."""
    main, own = next(iter(source.volumes.values()), 1.0), source.volumes.get(species.compartment, 1.0)
    ratio = own / main if 0 < own < inf and 0 < main < inf else 1.0
    return Compartment(_name(species.compartment), float(f"{ratio:.12g}"))


def _in_cell(species: Species, cell: Cell, is_balanced: bool, ph: float) -> Compartment:
    """Usual values, since a constraint-based model has none."""
    key = species.compartment
    if key == cell.main:
        return Compartment(_name(key), ph=ph, potential=POTENTIAL)
    if re.fullmatch(r"(?i)(C_)?(m0?|mit\w*)", key):
        home = Compartment(_name(key), ORGANELLE, ph + 0.3, POTENTIAL + MATRIX)
    elif key == cell.outside or re.fullmatch(r"(?i)(C_)?(p0?|peri\w*)", key):
        home = Compartment(MEDIUM if species.id in cell.medium else _name(key), ORGANELLE, MEDIUM_PH)
    else:
        home = Compartment(_name(key), ORGANELLE, ph, POTENTIAL)
    if is_balanced and solvent(species):
        assert home.ph is not None
        return Compartment(
            f"{key}_membrane", round(CAPACITANCE * 10 ** (home.ph - 7)), home.ph, home.potential
        )
    return Compartment(MEDIUM, ph=MEDIUM_PH) if home.id == MEDIUM else home
