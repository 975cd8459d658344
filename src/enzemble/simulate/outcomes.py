"""How a solve can end."""

from enum import IntEnum


class Outcome(IntEnum):
    UNSETTLED = 0  # also marks a job that is still to be done
    SOLVED = 1
    PILES_UP = 2
    RUNS_DRY = 3
    UNSTABLE = 4
    NOT_FINITE = 5
    SKIPPED = 6
    DIES = 7

    @property
    def cause(self) -> str:
        return _CAUSES[self]


_CAUSES = {
    Outcome.UNSETTLED: "does not settle",
    Outcome.SOLVED: "solved",
    Outcome.PILES_UP: "a metabolite piles up",
    Outcome.RUNS_DRY: "a metabolite runs dry",
    Outcome.UNSTABLE: "unstable",
    Outcome.NOT_FINITE: "a rate is not finite",
    Outcome.SKIPPED: "not tried",
    Outcome.DIES: "dies",
}
