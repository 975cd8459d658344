"""Which compound a species is, by its MIRIAM annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote, unquote

import libsbml

from enzemble.formats.foreign.source import DATABASES

_RESOURCE = re.compile(r"(?:identifiers\.org/|urn:miriam:)([\w.]+)[/:](.+)")


def identities(item: libsbml.Species) -> tuple[tuple[str, str], ...]:
    """What it `is`, and then what it `isVersionOf`, unless that is several compounds, as for a lumped pool."""
    versions = list(dict.fromkeys(_entries(item, libsbml.BQB_IS_VERSION_OF)))
    counts = Counter(database for database, _ in versions)
    return (*_entries(item, libsbml.BQB_IS), *(versions if set(counts.values()) == {1} else ()))


def annotate(item: libsbml.Species, compound: str) -> None:
    """Say that `item` is the `compound` of a model file, if that is an entry of a known database."""
    prefix, _, accession = compound.partition(":")
    if database := next((key for key, name in DATABASES.items() if name == prefix.lower()), None):
        term = libsbml.CVTerm(libsbml.BIOLOGICAL_QUALIFIER)
        term.setBiologicalQualifierType(libsbml.BQB_IS)
        term.addResource(f"https://identifiers.org/{database}/{quote(accession, safe=':')}")
        item.setMetaId(f"meta_{item.getId()}")
        item.addCVTerm(term)


def _entries(item: libsbml.Species, qualifier: int) -> Iterator[tuple[str, str]]:
    for term in map(item.getCVTerm, range(item.getNumCVTerms())):
        if term.getBiologicalQualifierType() == qualifier:
            for address in map(term.getResourceURI, range(term.getNumResources())):
                if parts := _RESOURCE.search(unquote(address)):
                    yield parts[1].lower().removeprefix("obo."), parts[2]
