"""What the text around a table states about its numbers, and what it leaves in doubt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from enzemble.errors import InputError, shown
from enzemble.formats.headings import COMPARED, KIND_WORDS, SCALE_WORDS, meanings
from enzemble.formats.names import letters
from enzemble.formats.units import TIME, UNIT

# What a statement can be about. `value` is every number that it could apply to.
_SUBJECTS = KIND_WORDS | meanings(
    km="", ki="", ka="", kcat="", vmax="", energy="energies gibbs δg dg dg0 δrg",
    value="values data unit units level levels amount amounts results measurements constants all",
)  # fmt: skip
_KINDS = ("enzyme", "flux", "km", "ki", "ka", "kcat", "vmax", "energy", "concentration", "value")
_AKIN = {"initial": "concentration", "clamp": "concentration", "active_enzyme": "enzyme"}
_REFERENCE = re.compile(r"\breference(?: condition)?\s*=([^;,]+)", re.IGNORECASE)
_PHRASE = re.compile(
    r"log[\W_]?(2|10)(?![\d.])|(?<![a-z])(ln|log)[\W_]*(ratio|fold[\W_]*change|fc|value|transformed|scale)|fold[\W_]*change"
)
_ERRORS = re.compile(
    r"(?i)\b(CI|confidence|variance|CV|RSD|IQR)\b|\b(errors?|sds?|sems?)\W+(\w+ ){0,3}\W*(%|percent)"
)
_MULTIPLIED = re.compile(
    r"(?i)(?<![\w.] )(?<![\w.])[x×*] ?10(0+\b|\^|[-−⁻³⁶])|\bin thousands|\bnormali[sz]ed|\brelative\b"
)


def loose_units(text: str) -> Iterator[re.Match[str]]:
    """The units in `text` that belong to no number, as that in `20 mM glucose` does."""
    for found in re.finditer(rf"(\d[\s-]*)?(?<![^\W\d_])({UNIT})(?![^\W_])", text[:1_000]):
        if not found[1] and (found[2] != "M" or re.search(r"(^|[(\[=]|:|\bin)\s*$", text[: found.start()])):
            yield found


@dataclass
class Titles:
    """`units` and `scales` go by what they are about. A doubt is a place and the text that raises it."""

    units: dict[str, str] = field(default_factory=dict)
    scales: dict[str, str] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    references: set[str] = field(default_factory=set)
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)

    def read(self, place: str, text: str, *, is_file_name: bool = False) -> None:
        self.references |= {found[1].strip() for found in _REFERENCE.finditer(text[:1_000])}
        text, stated, has_kinds = _REFERENCE.sub("", text[:1_000]), [], bool(self.kinds)
        if _ERRORS.search(text) and not is_file_name:
            self.doubts["error"] = place, text
        for clause in re.split(r"[;\n]|\. (?=[A-Z])|(?:,| and) (?=\w+ (?:\w+ )?(?:in |\(|\[))", text):
            clause, compared = COMPARED.sub(" relative ", clause), COMPARED.search(clause)
            words = re.findall(r"[^\W_]+", _PHRASE.sub(lambda m: f" {letters(m[0])} ", clause.lower()))
            about = {_SUBJECTS[word] for word in words if word in _SUBJECTS}
            if not (is_file_name and has_kinds):
                self.kinds |= about & {"flux", "enzyme", "concentration"}
            subject = next((kind for kind in _KINDS if kind in about), "")
            is_mixed = len(about - {"value", "concentration"}) > 1 or {"flux", "concentration"} <= about
            scales = {
                SCALE_WORDS[w]
                for w in words
                if w in SCALE_WORDS and w not in ("fold", "fc", "ratio", "ratios", "rel", "abs")
            }
            if (
                not compared
                and re.search(r"(?i)relative to", clause)
                or not (about or compared or "foldchange" in words or words == ["relative"])
            ):
                scales.discard("relative")
            if scales - {"relative"}:
                scales.discard("relative")
            stated += [(self.scales, subject or "value", scale) for scale in scales]
            if is_file_name:
                continue
            if compared and compared[1]:
                stated.append((self.units, subject or "value", "%"))
            is_time = bool({"time", "times"} & set(words))
            if is_time and (
                time := re.search(rf"(?:[(\[:=,/]|\bin)\s*({TIME})(?![\w-])", re.sub(UNIT, "", clause))
            ):
                stated.append((self.units, "time", time[1]))
            is_doubtful = is_mixed if scales else not is_time and bool(_MULTIPLIED.search(clause))
            for unit in loose_units(clause):
                is_alone = letters(clause) in (letters(unit[2]), f"in{letters(unit[2])}")
                if (
                    (subject or is_alone)
                    and not is_mixed
                    and re.match(r"\s*($|[)\],.])", clause[unit.end() :])
                ):
                    stated.append((self.units, subject or "value", unit[2]))
                else:
                    is_doubtful = True
            if is_doubtful:
                self.doubts["value"] = place, text
        for said, subject, what in stated:
            if said.setdefault(subject, what) != what:
                self.doubts["time" if subject == "time" else "value"] = place, text

    def unit_and_scale(self, kind: str, unit: str, scale: str) -> tuple[str, str]:
        """Those of a number of this `kind`. What its heading or row says comes first."""
        kinds = (kind, _AKIN.get(kind), {"vmax": "flux", "km": "concentration"}.get(kind), "value")
        titled_scale = next((self.scales[key] for key in kinds if key in self.scales), "")
        if unit or scale:
            is_log = titled_scale not in ("", "relative", "absolute")
            return unit, titled_scale if (is_log and scale != "absolute" and scale in ("", "relative")) or (
                unit == "%" and not scale
            ) else scale
        unit = next((self.units[key] for key in kinds if key in self.units), "")
        if (
            kinds[0] in ("enzyme", "active_enzyme", "pool", "keq")
            and unit != "%"
            and "enzyme" not in self.units
        ):
            unit = unit if self.kinds == {"enzyme"} else ""  # levels are multiples unless they are named
        self.refuse_doubt("value", "their unit or scale", "as in 'A (µM)' or 'A (relative)'")
        if set(self.scales.values()) - {"absolute"} and not (titled_scale or unit):
            fault = f"the title gives a scale for the kind {min(self.scales)}, which may hold for {kind} too"
            raise ValueError(fault, "Say 'absolute' or the scale in each heading, or in a column 'scale'")
        return unit, titled_scale

    def refuse_doubt(self, key: str, what: str, example: str) -> None:
        if key in self.doubts:
            place, text = self.doubts[key]
            remedy = f"State that in the headings, {example}, and remove this text"
            raise InputError.at(
                place, f"{shown(text)} may be about the table's numbers, and give {what}", remedy
            )
