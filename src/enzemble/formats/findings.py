"""Collecting what is wrong with a file, and what was assumed, so that all is said at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from enzemble.errors import MAX_PROBLEMS, InputError, InputProblem, refuse


class Findings:
    def __init__(self) -> None:
        self.problems: dict[InputProblem, None] = {}
        self.notices: dict[str, None] = {}

    def problem(self, place: str, fault: str, remedy: str) -> None:
        self.add([InputProblem(place, fault, remedy)])

    def add(self, problems: Iterable[InputProblem]) -> None:
        """Past `MAX_PROBLEMS` the file is not what it was taken for, and reading on would only take time."""
        for problem in problems:
            if len(self.problems) >= MAX_PROBLEMS:
                more = InputProblem(
                    problem.place.partition(": ")[0], "there are more problems", "Mend these first"
                )
                raise InputError(*self.problems, more)
            self.problems[problem] = None

    def notice(self, text: str) -> None:
        self.notices[text] = None

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.add(error.problems)

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """For a step that the rest cannot do without: its failure is raised with all found before."""
        try:
            yield
        except InputError as error:
            refuse([*self.problems, *error.problems])

    def refuse(self) -> None:
        refuse(self.problems)
