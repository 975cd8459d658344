"""GRASP's pattern files: mechanisms whose ligands are letters."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from enzemble.errors import InputError, did_you_mean, shown
from enzemble.formats.files import read_text
from enzemble.formats.names import letters
from enzemble.model.mechanisms import generate_steps
from enzemble.model.model import Step
from enzemble.model.step_checks import MAX_STEPS, shape_fault

MAX_BYTES = 100_000
FREE = "1"
CLASSES = {"substrates": "ABCDEFGHJ", "products": "PQRSTUVWX", "inhibitors": "I", "activators": "Z"}

_SIZES = {"uni": 1, "bi": 2, "ter": 3, "quad": 4}
_REGULAR = re.compile(rf"(ordered|random|pingpong)?({'|'.join(_SIZES)})({'|'.join(_SIZES)})")
_LINE = re.compile(
    r"([0-9]{1,6})[\s,;]+([0-9]{1,6})[\s,;]+k[0-9]+(?:\s*\.?\*\s*([A-JP-XZ][0-9]*))?[\s,;]*", re.I | re.A
)

Pattern = tuple[Step, ...]


class Patterns:
    """Finds a mechanism by name: in the given folder, beside the workbook, one level up, or built in."""

    def __init__(self, workbook: Path, folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise InputError.at(str(folder), "not a folder", "Give the folder that holds the pattern files")
        home = workbook.absolute().parent
        folders = [*([folder] if folder else []), home / "patterns", home.resolve().parent / "patterns"]
        self.files = [sorted(path.glob("*.[tT][xX][tT]")) for path in folders]

    def find(self, written: str, place: str) -> Pattern:
        name = written.removesuffix(".txt")
        for files in self.files:
            near = [path for path in files if path.stem.casefold() == name.casefold()]
            if path := next((path for path in near if path.stem == name), near[0] if near else None):
                return parse_pattern(read_text(path, MAX_BYTES), str(path))
        if pattern := regular_pattern(name):
            return pattern
        remedy = f"Put {name[:60]}.txt in a folder 'patterns' beside the workbook, or use --patterns"
        near_name = did_you_mean(name, (path.stem for files in self.files for path in files), "")
        raise InputError.at(
            place, f"no pattern file is found for {shown(name)}", ". ".join(filter(None, (remedy, near_name)))
        )


def regular_pattern(name: str) -> Pattern | None:
    """The likes of `orderedBiBi`, with states numbered as in GRASP's own files."""
    parts = _REGULAR.fullmatch("pingpongbibi" if letters(name) == "pingpong" else letters(name))
    if not parts or (not parts[1] and parts[0] != "uniuni"):
        return None
    kind = (parts[1] or "ordered").replace("pingpong", "ping-pong")
    steps = generate_steps(
        kind, CLASSES["substrates"][: _SIZES[parts[2]]], CLASSES["products"][: _SIZES[parts[3]]]
    )
    states = dict.fromkeys(state for step in steps for state in (step.source, step.target))
    numbers = {state: str(number) for number, state in enumerate(states, 1)}
    return tuple(replace(step, source=numbers[step.source], target=numbers[step.target]) for step in steps)


def parse_pattern(text: str, source: str) -> Pattern:
    """Lines are `from to kNN` or `from to kNN.*X`, and pair into steps with the forward line first."""
    lines = [
        (number, line.strip())
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip()[:1] not in "%#"
    ]
    if len(lines) > 2 * MAX_STEPS:
        raise InputError.at(source, f"more than {MAX_STEPS} steps", "Simplify the mechanism")
    arrows = []
    for number, line in lines:
        if not (parts := _LINE.fullmatch(line)):
            remedy = "Write two states and a constant, as in '1 2 k01.*A'; ligands are A-H, J, P-X, I or Z"
            raise InputError.at(f"{source}: line {number}", f"cannot read {shown(line)}", remedy)
        arrows.append((number, str(int(parts[1])), str(int(parts[2])), parts[3] and parts[3].upper()))
    steps = []
    for index in range(0, len(arrows), 2):
        number, start, end, binds = arrows[index]
        if index + 1 == len(arrows) or arrows[index + 1][1:3] != (end, start):
            fault = f"the step from {start} to {end} is not followed by its reverse"
            raise InputError.at(
                f"{source}: line {number}", fault, f"Put '{end} {start} k..' on the next line"
            )
        steps.append(Step(start, end, binds, arrows[index + 1][3]))
    if not any(step.source == FREE for step in steps):
        raise InputError.at(source, "no step starts at state 1", "Number the free enzyme 1")
    pattern = _free_first(steps)
    if misshapen := shape_fault(pattern):
        raise InputError.at(source, *misshapen)
    return pattern


def _free_first(steps: Sequence[Step]) -> Pattern:
    first = next(i for i, step in enumerate(steps) if step.source == FREE)
    return (steps[first], *steps[:first], *steps[first + 1 :])


def letters_of(pattern: Pattern, kind: str) -> list[str]:
    """The letters of one of `CLASSES`, in the order in which they take a cell's entries."""
    return sorted(
        {
            letter
            for step in pattern
            for letter in (step.binds, step.releases)
            if letter and letter[0] in CLASSES[kind]
        }
    )


def split_cycles(pattern: Pattern) -> list[Pattern]:
    """The parts that share only the free enzyme, in the order of their products P1, P2 and so on.

    A dead end on the free enzyme goes to the first part.
    """
    groups: list[set[str]] = []
    for step in pattern:
        states = {step.source, step.target} - {FREE}
        groups = [group for group in groups if not group & states] + [
            states.union(*(g for g in groups if g & states))
        ]

    def steps_in(states: set[str]) -> list[Step]:
        return [step for step in pattern if {step.source, step.target} & states]

    cycles = [group for group in groups if any(step.target == FREE for step in steps_in(group))]
    cycles.sort(key=lambda group: letters_of(tuple(steps_in(group)), "products")[:1])
    cycles[0] = cycles[0].union(*(group for group in groups if group not in cycles))
    return [_free_first(steps_in(group)) for group in cycles]
