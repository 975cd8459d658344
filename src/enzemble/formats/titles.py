"""What the text around a table states about its numbers, and what it leaves in doubt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from enzemble.errors import InputError, shown
from enzemble.formats.headings import COMPARED, KIND_WORDS, SCALE_WORDS, meanings
from enzemble.formats.names import letters
from enzemble.formats.units import TIME, UNIT

# What a statement can be about, the narrowest first. `value` is every number that it could apply to.
_KINDS = ("enzyme", "flux", "km", "ki", "ka", "kcat", "vmax", "energy", "concentration", "value")
_SUBJECTS = {word: kind for word, kind in KIND_WORDS.items() if kind not in ("observable", "parameter")}
_SUBJECTS |= meanings(
    **dict.fromkeys(_KINDS[2:7], ""),
    energy="energies gibbs δg dg dg0 δrg",
    value="values data unit units level levels amount amounts abundance abundances results measurements constants all",
)
_AKIN = {
    "active_enzyme": "enzyme",
    "vmax": "flux",
    **dict.fromkeys(("initial", "clamp", "km"), "concentration"),
}
_REFERENCE = re.compile(r"\breference(?: condition)?\s*=([^;,]+)", re.IGNORECASE)
_CLAUSE = re.compile(r"[;\n]|\. (?=[A-Z])|(?:[,:]| and) (?=\w+ (?:\w+ )?(?:in |\(|\[))")
_PHRASE = re.compile(
    r"log[\W_]?(2|10)(?![\d.])|\b(ln|log)[\W_]*(ratio|fold.?change|fc|value|transformed|scale)|fold.?change"
)
_TIME_UNIT = re.compile(
    rf"(?i:\btimes?\b).*?(?:[(\[:=,/]|\bin)\s*(?![SHD]\b)({TIME})(?=\s*(?:$|[)\],.]|after|since|from|post|and))"
    rf"|^({TIME}) (?:after|since|post)"
)
_COUNTS = {"two": 2, "duplicate": 2, "three": 3, "triplicate": 3, "four": 4, "five": 5, "six": 6}
_MEAN_OF = re.compile(
    rf"(?i)\b(?:mean|average).{{0,40}}?\b(?:of|from) ({'|'.join(_COUNTS)}|[2-9])"
    r"(?:(?<=cate)| (?:\w+ )?(?:replicates|cultures|experiments))"
)
_SHARE = r"\b(errors?|sds?|sems?)\W+(\w+ ){0,3}\W*(%|percent)"
_DOUBTS = {
    "share": re.compile(_SHARE, re.IGNORECASE),
    "error": re.compile(rf"{_SHARE}|\b(CI|confidence|variance|CV|RSD|IQR)\b", re.IGNORECASE),
    "bounds": re.compile(
        r"(?i)\b(?!95)\d\d ?% ?(CI|conf|cred|interval)|variability|\bFVA\b|quartile|\bIQR\b"
    ),
    "factor": re.compile(
        r"(?i)\b(sample|extract|supernatant)s?\W+(\w+ ){0,2}diluted|^dilution( factor)?\W+(?!1(\.0+)?$)\d"
        r"|\b(multiplied|divided|scaled) by|\bm[mM] standard|\bin (units|multiples) of (RT|k)"
        r"|(?<!fold.)\b(difference|change|increase|decrease)s? from"
    ),
    "time": re.compile(r"(?i)(?<![\d.] )(?<![\d.-])\b(seconds|minutes|hours|days|weeks)\b"),
    "value": re.compile(
        r"(?i)(?<![\d.] )(?<![\w.])[x×*] ?10(0+\b|\^|[-−⁻³⁶])|\b(10\^?|1e)[-−⁻]\S+ ?\S?m(ol)?\b"
        r"|\bper (m?g|gram|cell|od|10)|\b(concentrations?|units?|values)\W+(in )?(?-i:(?![mnp]M))[mnp]m(?! ?\w)"
        r"|\bin thousands|\bnormali[sz]ed|\brelative\b|\b(logarithm|z.?scor|peak (area|height)|ln\b|log ?\()"
        r"|(?<!: )(?<!by )\b(absorbance|fluorescence|luminescence)s?\b(?! ?:| assay)|\bintensit|(?<!\d )\bpercent"
    ),
}


def loose_units(text: str) -> Iterator[re.Match[str]]:
    """The units in `text` that belong to no number, as those in `20 mM` and `glucose (mM): 20` do."""
    for found in re.finditer(
        rf"((?:[\d.]\d|\d(?!/)|[02-9])[\s-]*)?(?<![^\W\d_])({UNIT})(?![^\W_])([)\]]?\s*[:=]\s*\d)?",
        text[:1_000],
    ):
        is_initial = found[2] == "M" and not (
            re.search(r"(?i)(\bin|\b(units?|conc\w*|values?|k[mia]) ?[=:])\s*$", text[: found.start()])
            or re.fullmatch(r"[(\[]M[)\],;]", text[found.start() - 1 : found.end() + 1])
        )
        if not (found[1] or found[3] or is_initial):
            yield found


@dataclass
class Titles:
    """`units` and `scales` go by what they are about. A doubt is a place and the text that raises it."""

    units: dict[str, str] = field(default_factory=dict)
    scales: dict[str, str] = field(default_factory=dict)
    kinds: set[str] = field(default_factory=set)
    references: set[str] = field(default_factory=set)
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)
    count: int = 1  # from `n = 3`
    spread: str = "±"  # sd, from `mean ± SD`

    def read(self, place: str, text: str, *, is_file_name: bool = False) -> bool:
        """Whether `text` states a unit or a scale. A file's name can only hint at the kind."""
        self.references |= {found[1].strip() for found in _REFERENCE.finditer(text[:1_000])}
        text, stated, doubts, kinds = _REFERENCE.sub("", text[:1_000]), [], set(), set()
        if not is_file_name and (
            count := re.search(r"\b[nN] ?= ?([1-9]\d{0,5})(?!\d| ?[-–] ?\d| to )", text)
        ):
            self.count = int(count[1])
        elif count := _MEAN_OF.search(text):
            self.count = _COUNTS.get(count[1].lower()) or int(count[1])
        if re.search(r"(?i)(±|\+/-) ?(s\.? ?d\b|st(andar)?d\.? ?dev)", text):
            self.spread = "sd"
        for clause in _CLAUSE.split(text):
            clause, compared = COMPARED.sub(" relative ", clause), COMPARED.search(clause)
            words = re.findall(
                r"[^\W_]+", _PHRASE.sub(lambda m: f" {letters(m[0])} ", clause.lower().replace("_", " "))
            )
            about = {_SUBJECTS[word] for word in words if word in _SUBJECTS}
            kinds |= about & {"flux", "enzyme", "concentration"}
            subject = next((kind for kind in _KINDS if kind in about), "value")
            is_mixed = len(about - {"value", "concentration"}) > 1 or {"flux", "concentration"} <= about
            scales = {
                SCALE_WORDS[w]
                for w in set(words) & SCALE_WORDS.keys() - {"fold", "fc", "ratio", "rel", "abs"}
            }
            is_plain = compared or "foldchange" in words or ((about or len(words) == 1) and "to" not in words)
            scales -= set() if is_plain and len(scales) == 1 else {"relative"}
            if is_file_name:
                doubts |= {"value"} if scales - {"absolute"} and not self.scales else set()
                continue
            stated += [(self.scales, subject, scale) for scale in scales]
            stated += [(self.units, subject, "%")] if compared and compared[1] else []
            time = _TIME_UNIT.search(re.sub(UNIT, "", clause).strip())
            stated += [(self.units, "time", time[1] or time[2])] if time else []
            settled = {"time"} if time else set()
            settled |= {"value"} if scales or "time" in words and "relative" in words and not about else set()
            doubts |= {key for key, form in _DOUBTS.items() if key not in settled and form.search(clause)}
            doubts |= {"value"} if is_mixed and scales else set()
            for unit in loose_units(_DOUBTS["share"].sub("", clause)):
                is_alone = letters(clause) in (letters(unit[2]), f"in{letters(unit[2])}")
                if (about or is_alone) and not is_mixed and re.match(r"\s*($|[)\],.])", clause[unit.end() :]):
                    stated.append((self.units, subject, unit[2]))
                else:
                    doubts.add("value")
        self.kinds |= set() if is_file_name and self.kinds else kinds
        for said, subject, what in stated:
            if said.setdefault(subject, what) != what:
                doubts.add("time" if subject == "time" else "value")
        self.doubts |= dict.fromkeys(doubts, (place, text))
        return bool(stated)

    def unit_and_scale(self, kind: str, unit: str, scale: str) -> tuple[str, str]:
        """Those of a number of this `kind`. What its heading or row says comes first."""
        self.refuse_doubt("factor", "a factor or an offset", "Work it into the values")
        keys = (kind, _AKIN.get(kind), "value")
        titled = next((self.scales[key] for key in keys if key in self.scales), "")
        if unit or scale:
            is_log = titled not in ("", "relative", "absolute") and scale in ("", "relative")
            return unit, titled if is_log or (unit == "%" and not scale) else scale
        unit = next((self.units[key] for key in keys if key in self.units), "")
        is_multiple = kind in ("enzyme", "active_enzyme", "pool", "keq") and "enzyme" not in self.units
        unit = "" if is_multiple and unit != "%" and self.kinds != {"enzyme"} else unit
        self.refuse_doubt("value", "their unit or scale", "Say 'A (µM)' or 'A (relative)' in the headings")
        if set(self.scales.values()) - {"absolute"} and not (titled or unit):
            fault = f"the title gives a scale for the kind {min(self.scales)}, which may hold for {kind} too"
            raise ValueError(fault, "Say 'absolute' or the scale in each heading, or in a column 'scale'")
        return unit, titled

    def refuse_doubt(self, key: str, what: str, remedy: str) -> None:
        if key in self.doubts:
            place, text = self.doubts[key]
            fault = f"{shown(text)} may be about the table's numbers, and give {what}"
            raise InputError.at(place, fault, f"{remedy}, and remove this text")
