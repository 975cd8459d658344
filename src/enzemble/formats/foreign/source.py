"""A network as another tool describes it, before any part of it is chosen."""

import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from enzemble.errors import InputError, InputProblem, refuse, shown
from enzemble.formats.files import MEGABYTE, decoded, read_bytes
from enzemble.formats.names import Names
from enzemble.model.units import Units

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_BYTES = 50 * MEGABYTE
MAX_ENTRIES = 1_500_000
MAX_DEPTH = 100
# eQuilibrator's name for each database, by the spellings in annotations, best first.
DATABASES = {
    "bigg.metabolite": "bigg.metabolite",
    "kegg.compound": "kegg",
    "chebi": "chebi",
    "metanetx.chemical": "metanetx.chemical",
    "seed.compound": "seed",
    "hmdb": "hmdb",
}

Effect = Literal["activator", "inhibitor", "competitive", "uncompetitive", "mixed", "unknown"]
Terms = Iterable[tuple[str, float]]


@dataclass(frozen=True)
class Species:
    """`id` is the name in the model file; `source_id` and `label` are the source's identifier and name."""

    id: str
    source_id: str
    label: str = ""
    compartment: str = ""
    formula: str = ""
    compound: str | None = None
    concentration: float | None = None
    constant: bool = False
    charge: float | None = None


@dataclass(frozen=True)
class Process:
    """A reaction. Its sides have positive coefficients, in the order written, and may share a metabolite.

    `genes` is a rule such as `pfkA or pfkB`. An `is_ordered` enzyme is known to bind in the order written.
    """

    id: str
    source_id: str
    substrates: Mapping[str, float]
    products: Mapping[str, float]
    label: str = ""
    subsystems: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-inf, inf)
    objective: float = 0.0
    modifiers: Mapping[str, Effect] = field(default_factory=dict)
    is_constant: bool = False
    enzyme: str | None = None
    genes: str | None = None
    is_ordered: bool = False

    @classmethod
    def of(cls, name: str, source_id: str, substrates: Terms, products: Terms) -> "Process":
        """Repeated terms are added up, and a negative one belongs to the other side."""
        sides: tuple[dict[str, float], ...] = ({}, {})
        for i, terms in enumerate((substrates, products)):
            for key, count in terms:
                if count:
                    side = sides[i ^ (count < 0)]
                    side[key] = side.get(key, 0.0) + abs(count)
        return cls(name, source_id, sides[0], sides[1])

    @cached_property
    def terms(self) -> dict[str, float]:
        """Net coefficients, which are negative for what is used up."""
        names = {**self.substrates, **self.products}
        return {n: net for n in names if (net := self.products.get(n, 0.0) - self.substrates.get(n, 0.0))}


@dataclass(frozen=True)
class Source:
    """`steady_fluxes` are known only where the source's own rate laws were followed to a steady state.

    `assumed_units` says what `units` takes for granted. `volumes` are the compartments' litres, where they are
    known; fluxes are per volume of the first. A constraint-based source has no `units`.
    `forces` is the range, in kJ/mol, that drives a one-way reaction of which nothing else is known.
    """

    path: str
    name: str
    species: Mapping[str, Species]
    reactions: Mapping[str, Process]
    units: Units | None = None
    assumed_units: tuple[str, ...] = ()
    volumes: Mapping[str, float] = field(default_factory=dict)
    steady_fluxes: Mapping[str, float] | None = None
    notices: tuple[str, ...] = ()
    forces: tuple[float, float] = (1.0, 50.0)

    @property
    def is_kinetic(self) -> bool:
        return bool(self.volumes)

    @cached_property
    def reaction_names(self) -> "Aliases":
        return Aliases(self.reactions.values())

    @cached_property
    def species_names(self) -> "Aliases":
        return Aliases(self.species.values())


class Aliases(Names):
    """Finds an item by its name in the model file, or else by its identifier in the source."""

    def __init__(self, items: Iterable[Species | Process]) -> None:
        self._ids = {item.source_id: item.id for item in items}
        self._source_ids = Names(self._ids)
        super().__init__(self._ids.values())

    def matches(self, written: str) -> list[str]:
        return super().matches(written) or [self._ids[name] for name in self._source_ids.matches(written)]


def make_source(path: str, name: str, species: Sequence[Species], reactions: Sequence[Process]) -> Source:
    refuse(_problems(path, species, reactions))
    return Source(path, name or Path(path).stem, {s.id: s for s in species}, {r.id: r for r in reactions})


def _problems(path: str, species: Sequence[Species], reactions: Sequence[Process]) -> Iterator[InputProblem]:
    if not reactions:
        yield InputProblem(path, "the model has no reactions", "Give a metabolic model")
    elif not species:
        yield InputProblem(path, "the model has no metabolites", "Give a metabolic model")
    for noun, items in (("metabolite", species), ("reaction", reactions)):
        for name, count in Counter(item.id for item in items).items():
            if count > 1 or not name.strip():
                yield InputProblem(
                    f"{path}: {noun} {shown(name)}", "the id is empty or used twice", "Rename it"
                )
    known = {item.id for item in species}
    for reaction in reactions:
        place = f"{path}: reaction {reaction.source_id}"
        for name in (*reaction.substrates, *reaction.products, *reaction.modifiers):
            if name not in known:
                yield InputProblem(
                    place, f"{shown(name)} is not among the metabolites", "Add it to the source"
                )
        if not all(map(isfinite, (*reaction.terms.values(), reaction.objective))):
            yield InputProblem(place, "a coefficient is missing or not finite", "Give it as a number")
        if any(map(isnan, reaction.bounds)):
            yield InputProblem(place, "a bound is not a number", "Correct it in the source")
        elif reaction.bounds[0] > reaction.bounds[1]:
            yield InputProblem(place, "the bounds leave no flux", "Put the lower bound below the upper")


def balance_matrix(reactions: Sequence[Process], balanced: Iterable[str]) -> "csr_array":
    from scipy.sparse import csr_array

    index = {name: i for i, name in enumerate(balanced)}
    entries = [
        (coefficient, index[name], column)
        for column, reaction in enumerate(reactions)
        for name, coefficient in reaction.terms.items()
        if name in index
    ]
    values, rows, columns = zip(*entries, strict=True) if entries else ((), (), ())
    return csr_array((values, (rows, columns)), shape=(len(index), len(reactions)), dtype=float)


def compound_of(entries: Iterable[tuple[str, str]]) -> str | None:
    """The best of a species' (database, accession) annotations, as eQuilibrator spells it."""
    found = {database.lower(): accession for database, accession in reversed(list(entries))}
    if found.get("chebi", "").isdigit():
        found["chebi"] = f"CHEBI:{found['chebi']}"
    return next((f"{name}:{found[key]}" for key, name in DATABASES.items() if key in found), None)


def source_text(path: Path, marks: str) -> str:
    """A file's text, unpacked if its name ends in .gz. Each of `marks` in it starts an entry."""
    content = read_bytes(path, MAX_BYTES)
    if path.suffix.lower() == ".gz":
        try:
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError.at(str(path), f"cannot be unpacked ({error})", "Download it again") from None
        if len(content) > MAX_BYTES:
            fault = f"unpacks to more than {MAX_BYTES / MEGABYTE:g} MB"
            raise InputError.at(str(path), fault, "Save a part of the network")
    if sum(map(content.count, marks.encode())) > MAX_ENTRIES:
        raise InputError.at(str(path), f"more than {MAX_ENTRIES:,} entries", "Save a part of the network")
    return decoded(content)


def too_deep(path: str) -> InputError:
    return InputError.at(path, f"nested more than {MAX_DEPTH} deep", "Check that it is a metabolic model")
