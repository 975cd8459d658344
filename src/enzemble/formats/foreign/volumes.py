"""What a draft loses by having one volume."""

from math import isclose

import numpy as np

from enzemble.errors import listing
from enzemble.formats.foreign.boundary import Part
from enzemble.formats.foreign.source import Source, balance_matrix


def volume_caveat(source: Source, part: Part) -> str | None:
    """What differs from the source, if the part's balanced metabolites are not all in the main volume."""
    if not source.volumes:
        return None
    main = next(iter(source.volumes))
    sizes = np.array([source.volumes[source.species[name].compartment] for name in part.balanced])
    if all(isclose(size, source.volumes[main]) for size in sizes):
        return None
    from scipy.linalg import null_space

    # Two metabolites share a conserved total where the projection onto all such totals links them.
    totals = null_space(balance_matrix(part.reactions, part.balanced).toarray().T)
    is_linked = (np.abs(totals @ totals.T) > 1e-9) & ~np.isclose(sizes[:, None], sizes, atol=0)
    start = f"The draft has one volume, that of {main}, so"
    if pooled := [name for name, row in zip(part.balanced, is_linked, strict=True) if row.any()]:
        return (
            f"{start} it conserves the sum of the concentrations of {listing(pooled)}, where the source conserves "
            "their amounts. Every steady state but the reference, and every time course, differs from the "
            "source's. Hold those of one compartment with --constant, or model one compartment."
        )
    return (
        f"{start} metabolites in compartments of another size change at another pace than in the source. "
        "Steady states are unaffected, since no conserved total spans them."
    )
