"""Reaction equations, such as `ATP + 2 Met -> AdoMet`, to and from text."""

import re
from math import isfinite

from enzemble.errors import InputError, shown

MAX_CHARACTERS = 20_000
Side = tuple[tuple[str, float], ...]

# Any name can be written between backticks; a backtick in it is doubled.
QUOTED = r"`(?:[^`]|``)++`"
NUMBER = r"(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?"
_ARROW = r"<?[-=]{1,2}>|[=→⇌↔⇄⟶]"
# A plus that ends a word is a charge, as in `NAD+ + H+`, unless a name follows it.
_CHARGE = r"\+(?=\d?[)\]]|_|[(\[][a-z]\w*[)\]](?![^\s+]))"  # within one: NAD(+), H+_in, H+[c]
_WORD = rf"(?:(?!{_ARROW})[^\s+`*<>]|(?<=\S){_CHARGE})++(?:\++(?=\s*+(?:\+|{_ARROW}|\Z)))?"
_TERM = re.compile(rf"\s*+(?:({NUMBER})(?:\s*+\*\s*+|\s++))?({QUOTED}|{_WORD})\s*+")
_PARTS = re.compile(rf"{QUOTED}|({_ARROW})")


def unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def quoted(name: str) -> str:
    """`name` as it is written in an equation."""
    return name if re.fullmatch(r"\w[\w.,()\[\]'-]*(?<!-)", name) else "`" + name.replace("`", "``") + "`"


def parse_equation(text: str, place: str = "equation") -> tuple[Side, Side]:
    """The substrates and the products, in the order written."""
    if len(text) > MAX_CHARACTERS:
        raise InputError.at(place, f"longer than {MAX_CHARACTERS:,} characters", "Split the reaction")
    arrows = [part for part in _PARTS.finditer(text) if part[1]]
    if len(arrows) != 1:
        fault = f"{shown(text)} has {len(arrows) or 'no'} arrows"
        raise InputError.at(place, fault, "Write one, as in 'A + B -> 2 C'")
    return _side(text[: arrows[0].start()], place), _side(text[arrows[0].end() :], place)


def _side(text: str, place: str) -> Side:
    terms: list[tuple[str, float]] = []
    position = 0
    while text.strip():
        term = _TERM.match(text, position)
        if not term or text[term.end() : term.end() + 1] not in ("", "+"):
            remedy = "Join terms with +, as in 'A + 2 B', and put a name with spaces or signs in `backticks`"
            raise InputError.at(place, f"cannot read {shown(text.strip())}", remedy)
        coefficient = float(term[1] or 1)
        if not (coefficient > 0 and isfinite(coefficient)):
            fault = f"{shown(term[0].strip())} has no usable coefficient"
            raise InputError.at(place, fault, "Give a positive number")
        terms.append((unquoted(term[2]), coefficient))
        if term.end() == len(text):
            break
        position = term.end() + 1
    return tuple(terms)


def equation_text(substrates: Side, products: Side) -> str:
    def term(name: str, coefficient: float) -> str:
        factor = repr(float(coefficient)).removesuffix(".0")
        return quoted(name) if coefficient == 1 else f"{factor} {quoted(name)}"

    return " -> ".join(" + ".join(term(*pair) for pair in side) for side in (substrates, products)).strip()
