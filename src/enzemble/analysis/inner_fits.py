"""What a run records of the fits that it rests on."""

from collections.abc import Mapping, Sequence
from typing import Any

from enzemble.runs.results import Doubt


def inner_fits(diagnostics: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Entries for the run's diagnostics, from the `diagnostics` of each fit."""
    failed = sum(not own["converged"] for own in diagnostics)
    text = (
        f"{failed} of the {len(diagnostics)} fits that this run rests on did not converge. "
        "The column `converged` shows which results they affect."
    )
    doubts = [list(Doubt("an inner fit did not converge", text, False))] * bool(failed)
    return {"inner_fits": len(diagnostics), "unconverged_fits": failed, "inherited_doubts": doubts}
