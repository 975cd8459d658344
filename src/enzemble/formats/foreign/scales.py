"""From the units of an SBML model's many parts to the one pair that a model file states."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import inf, isclose, nan
from typing import TypeVar

from enzemble.errors import listing
from enzemble.formats.foreign.sbml.description import Description, Reaction
from enzemble.formats.foreign.sbml.values import value_of
from enzemble.model.units import MOLAR, SECONDS, Units

Item = TypeVar("Item", str, float)


class Scales:
    """Factors at the state `values`. `assumed` names the units that are neither in the file nor `given`.

    SBML itself converts nothing: a unit of extent changes a species by its conversion factor, in that species'
    own unit. So a reaction's extent is measured here by the moles that it moves.
    """

    def __init__(
        self, description: Description, values: Mapping[str, float], given: Units | None = None
    ) -> None:
        self.species, self.values = description.species, values
        self.assumed: list[str] = []
        species = self.species.values()
        homes = {item.compartment: description.compartments.get(item.compartment) for item in species}
        moles = {item.id: item.unit.size for item in species}
        litres = {key: home.unit.size if home else None for key, home in homes.items()}
        usual, self.litres = given or Units(), _completed(litres, 1.0)
        volume = _commonest(self.litres.values(), 1.0) if given else 1.0
        self.moles = _completed(moles, MOLAR[usual.concentration] * volume)
        if given and any(moles.values()) and not any(litres.values()):
            volume = _commonest(self.moles.values(), 1.0) / MOLAR[given.concentration]
            self.litres = dict.fromkeys(litres, volume)
        # Beside species whose units are known, a number in another kind of unit would be read as theirs.
        self.unconvertible = [
            item.id
            for item in species
            if (moles[item.id] is None and any(moles.values()))
            or (litres[item.compartment] is None and any(litres.values()))
        ]
        for sizes, assumption in (
            (moles.values(), "amounts are in mmol"),
            (litres.values(), "volumes are in litres"),
            ([description.time_unit.size], "time is in hours"),
        ):
            self.assumed += [assumption] * (not any(sizes) and not given)
        inside = [item for item in species if item.balanced] or list(species)
        inside = [item for item in inside if item.id not in self.unconvertible] or inside
        self.main = _commonest((item.compartment for item in inside), "")
        self.per_extent = {
            item.id: _rounded(self.moles[item.id] * value_of(item.conversion_factor, values))
            for item in species
        }
        self.usual_extent = _commonest((self.per_extent[item.id] for item in inside), 1e-3)
        molar = _commonest((self.moles[item.id] / self.litres[item.compartment] for item in inside), 1e-3)
        self.seconds = description.time_unit.size or SECONDS[usual.time]
        self.units = Units(_named(molar, MOLAR, "mM"), _named(self.seconds, SECONDS, "h"))

    def volume(self, compartment: str) -> float:
        """In litres."""
        return float(self.values.get(compartment, nan)) * self.litres.get(compartment, nan)

    def concentration(self, key: str) -> float | None:
        item, level = self.species[key], float(self.values[key]) * self.moles[key]
        litres = self.volume(item.compartment) if item.is_amount else self.litres[item.compartment]
        level /= (litres or nan) * MOLAR[self.units.concentration]
        return level if 0 < level < inf and key not in self.unconvertible else None

    def extent(self, reaction: Reaction) -> float:
        """The moles in a unit of the reaction's extent."""
        members = (name for name, _ in reaction.reactants + reaction.products if self.species[name].balanced)
        own = [self.per_extent[name] for name in members if self.per_extent[name]]
        return self.usual_extent if self.usual_extent in own else _commonest(own, self.usual_extent)

    def weight(self, key: str, reaction: Reaction) -> float:
        """What a species' stoichiometry is multiplied by, to count in the reaction's moles."""
        return (
            _rounded(self.per_extent[key] / (self.extent(reaction) or nan))
            if self.species[key].balanced
            else 1.0
        )

    def flux(self, reaction: Reaction) -> float:
        """Per volume of the `main` compartment."""
        molar = float(self.values[reaction.id]) * self.extent(reaction) / (self.volume(self.main) or 1.0)
        return molar / MOLAR[self.units.concentration] * SECONDS[self.units.time] / self.seconds

    def notices(self) -> list[str]:
        found = []
        if self.assumed:
            found.append(
                f"it lacks units, so the draft assumes that {', '.join(self.assumed)}. If that is wrong, "
                "convert it with --units, such as uM,s"
            )
        if self.unconvertible:
            found.append(
                f"no concentration is taken for {listing(self.unconvertible)}, whose units are not molar"
            )
        return found


def _commonest(items: Iterable[Item], default: Item) -> Item:
    return next((item for item, _ in Counter(items).most_common(1)), default)


def _completed(sizes: Mapping[str, float | None], default: float) -> dict[str, float]:
    usual = _commonest(filter(None, sizes.values()), default)
    return {key: size or usual for key, size in sizes.items()}


def _rounded(value: float) -> float:
    return float(f"{value:.12g}")


def _named(size: float, known: Mapping[str, float], default: str) -> str:
    return next((unit for unit, value in known.items() if isclose(size, value)), default)
