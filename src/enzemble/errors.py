"""What is wrong with a user's input, where, and how to mend it."""

from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

MAX_PROBLEMS = 200
MAX_COMPARED = 300


@dataclass(frozen=True)
class InputProblem:
    """`place` starts with the file, as in `model.toml: reactions.vCBS.flux` or `data.csv: row 7`."""

    place: str
    fault: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.place}: {self.fault}. {self.remedy}."


class InputError(ValueError):
    """Input that cannot be used. The command line prints its problems and exits with status 2."""

    def __init__(self, *problems: InputProblem) -> None:
        super().__init__(*problems)
        self.problems = problems

    @classmethod
    def at(cls, place: str, fault: str, remedy: str) -> "InputError":
        return cls(InputProblem(place, fault, remedy))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def refuse(problems: Iterable[InputProblem]) -> None:
    """Raise all of `problems` at once, if there are any."""
    if found := tuple(dict.fromkeys(problems)):
        raise InputError(*found)


def shown(value: object) -> str:
    """A user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= 70 else f"{text[:60]}...{text[-1]}"


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A remedy that offers the choice nearest to `word`, where one is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded, near = word.casefold()[:100], sorted(by_folded)
    if len(near) > MAX_COMPARED:  # comparing is slow, so keep to its neighbours in the alphabet
        near = near[max(bisect(near, folded) - 10, 0) :][:20]
    nearest = get_close_matches(folded, near, n=1, cutoff=0.7)
    return f"Write {by_folded[nearest[0]]!r} if that is meant" if nearest else otherwise


def listing(names: Iterable[str], limit: int = 8) -> str:
    """Names for a message, cut short where there are many."""
    unique = [name[:60] for name in dict.fromkeys(names)]
    separator = "; " if any(", " in name for name in unique) else ", "
    return separator.join(unique[:limit]) + (
        f" and {len(unique) - limit} more" if len(unique) > limit else ""
    )
