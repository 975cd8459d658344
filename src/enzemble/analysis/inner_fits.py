"""What a run records of the fits that it rests on."""

from collections.abc import Sequence


def inner_fits(converged: Sequence[bool]) -> dict[str, object]:
    """Entries for the run's diagnostics, given whether each fit has `converged`."""
    failed = sum(not own for own in converged)
    return {"inner_fits": len(converged), "unconverged_fits": failed, "converged": not failed}
