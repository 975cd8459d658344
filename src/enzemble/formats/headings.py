"""What the words in a table's headings say about the numbers below them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

from enzemble.errors import shown
from enzemble.formats.names import letters
from enzemble.formats.numerals import is_numeral
from enzemble.formats.units import TIME, UNIT, factor
from enzemble.model.measurements import REFERENCE, UNPERTURBED

# Text by key: condition, time, time_unit, kind, name, unit, scale, statistic, spread (after ±) or replicate.
Labels = dict[str, str]


def meanings(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, text in words.items() for word in (letters(meaning), *text.split())}


KIND_WORDS = meanings(
    flux="fluxes rate rates netflux",
    concentration="concentrations conc concn metabolite metabolites metabolomics",
    enzyme="enzymes protein proteins enzymelevel proteomics",
    active_enzyme="activeenzymes active",
    pool="pools",
    initial="initialconcentration",
    clamp="clamped",
    observable="observables",
    parameter="parameters",
)
SCALE_WORDS = meanings(
    absolute="abs",
    relative="rel fold foldchange foldchanges fc ratio ratios",
    log2="log2fc log2fold log2foldchange log2ratio l2fc",
    log10="log10fc log10foldchange log10ratio",
    # Alone, LN and log may be conditions: low nitrogen, log phase.
    ln_ratio="lnratios lnfc lnfoldchange lnvalue lnvalues lntransformed",
    log_ratio="logratios logfc lfc logfoldchange logvalue logvalues logtransformed logscale",
)
STATISTIC_WORDS = meanings(
    value="values measured measurement level levels abundance estimate bestfit",
    mean="means average avg ave",
    sd="std stdev stddev sdev stdv stdevs standarddeviation stddeviation sigma noiseparameters"
    " σ écarttype stabw standardabweichung",
    se="sem stderr stderror standarderror lfcse error errors err uncertainty",
    cv="rsd",
    low="lower lwr lb lowerbound lowerlimit lcl",
    high="upper upr ub upperbound upperlimit ucl",
)
_SUMMARIES = {
    w: text for w, text in STATISTIC_WORDS.items() if text in ("mean", "sd", "se", "cv") and w[:3] != "err"
}
_TOTALS = meanings(total="sum", n="", other="median min max count var")
ROLE_WORDS = meanings(
    condition="conditions experiment strain treatment genotype perturbation cond group mutant conditionid"
    " simulationconditionid",
    time="t times timepoint timepoints",
    time_unit="timeunits",
    kind="type",
    name="id names variable metabolite metabolites compound species analyte observableid"
    " reaction reactions reactionid rxn rxnid enzyme enzymes protein",
    unit="units",
    scale="",
    replicate="rep replicates replicateid repeat biologicalreplicate technicalreplicate",
    statistic="stat",
)
COMPARED = re.compile(
    r"(?:(%|percent(?:age)?) ?(?:of )?|(?:fold(?: change)?|rel\.?|relative|ratio|normali[sz]ed) (?:of |to |over )?"
    rf"|vs\.?[ _]|/ ?)(?:the )?(?:{UNPERTURBED}|{REFERENCE})\b",
    re.IGNORECASE,
)
_SIGNS = {"2.5%": "low", "97.5%": "high", "±": "se", "+/-": "se"}
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)")
_BRACKETS = re.compile(r"(.*?)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])", re.DOTALL)
_TIME = re.compile(rf"(?:(?:time|t)[\s_=]*)?([-+−]?[\d.,]+(?:e[-+]?\d+)?)[\s_]*({TIME}?)", re.IGNORECASE)
_TIME_HEADING = re.compile(
    r"(?:(?:(?:elapsed|sampling)[\s_])?(?:time|zeit|temps)(?:[\s_]*points?| (?:after|since) \w+)?(?:[\s_]+in\b)?"
    rf"|t(?=[\s_]*[(\[/_]))[\s_,/.]*(?:({TIME})\.?|[(\[](.+)[)\]]|)",
    re.IGNORECASE,
)
COUNT = re.compile(
    r"(?i:(?:n|no|number|#)[\W_]*(?:of[\W_]*)?(?:reps?|replicates|samples|cultures|obs)|sample.size)|n"
)
_GAP = re.compile(r"[\s_:,;/-]+|\.(?!\d)")
_FORMS = (
    (r"\[(.+)\]", "concentration"),
    (r"E_(.+)_0", "enzyme"),
    (r"E_(.+)", "enzyme"),
    (r"(.+)_0", "initial"),
)


def split_time(text: str) -> tuple[str, str] | None:
    """The number and the unit, which may be empty, of a time such as `5`, `5 min`, `t=5` or `0:05:00`."""
    parts = _TIME.fullmatch(text)
    if parts and is_numeral(parts[1]):
        return parts[1], parts[2]
    return (text, "") if CLOCK.fullmatch(text) else None


def kind_word(text: str) -> Labels | None:
    return {"kind": KIND_WORDS[letters(text)]} if letters(text) in KIND_WORDS else None


@dataclass(eq=False)
class Vocabulary:
    """What one sort of table may say. `own_word` gives the meaning of its own headings, such as `Km`.

    Only measurements have conditions and times, and so can be wide. A survey may name what the model lacks.
    """

    is_name: Callable[[str], bool]
    roles: Mapping[str, str]
    own_word: Callable[[str], Labels | None]
    is_survey: bool = False

    def __post_init__(self) -> None:
        self.has_samples = "time" in self.roles
        self.role, self.read = cache(self._role), cache(self._read)

    def _role(self, heading: str) -> tuple[str, Labels] | None:
        """The role of a column that labels rows, with what its heading adds: `Time (min)` gives a unit."""
        word = letters(heading)
        if word not in ("time", "condition", "name") and heading != "t" and self.is_name(heading):
            return None
        if word in self.roles and heading[0] != "#" and (word != "times" or heading.isalpha()):
            role = self.roles[word]
            return role, {"kind_hint": KIND_WORDS[word]} if role == "name" and word in KIND_WORDS else {}
        if not self.has_samples:
            return None
        if time := _TIME_HEADING.fullmatch(heading[:99]):
            return "time", {"time_unit": unit} if (unit := time[1] or time[2]) else {}
        return ("time", {"time_unit": word}) if len(word) > 3 and re.fullmatch(TIME, word) else None

    def qualifier(self, text: str) -> Labels | None:
        """The meaning of a word such as `sd`, `log2`, `flux`, `rep 2` or `µM`."""
        word, percent = letters(text), {"unit": "%"} if "%" in text else {}
        if re.search(r"[(\[]", text) or not text:
            return None
        if sign := _SIGNS.get(text.replace(" ", "")):
            return {"statistic": sign}
        if (bound := STATISTIC_WORDS.get(re.sub("95|ci|conf", "", word))) in ("low", "high"):
            return {"statistic": bound}
        if (own := self.own_word(text)) is not None:
            return own | percent
        if both := re.fullmatch(r"(?:mean|average)s? ?(?:±|\+/-) ?(.+)", text, re.IGNORECASE):
            spread = STATISTIC_WORDS.get(letters(both[1]))
            return {"spread": spread} if spread in ("sd", "se") else None
        if word in STATISTIC_WORDS or COUNT.fullmatch(text):
            return {"statistic": STATISTIC_WORDS.get(word, "n")} | percent
        if word in SCALE_WORDS:
            return {"scale": SCALE_WORDS[word]} | percent
        if re.fullmatch(r"(rep|replicate|value)\d+", word):
            return {"replicate": word}
        if compared := COMPARED.fullmatch(text):
            return {"scale": "relative"} | ({"unit": "%"} if compared[1] else {})
        return {"unit": text} if re.fullmatch(UNIT, text) else None

    def variable(self, text: str) -> Labels | None:
        if self.is_name(text):
            return {"name": text}
        forms = ((re.fullmatch(form, text), kind) for form, kind in _FORMS if self.has_samples)
        return next(({"name": m[1], "kind": kind} for m, kind in forms if m and self.is_name(m[1])), None)

    def _read(self, heading: str, core: str = "") -> tuple[str, Labels]:
        """The text that is left when qualifiers are taken off both ends of a heading, and their labels.

        `core` says what the heading may name besides: a `variable`, or a `sample` such as `WT` or `5 min`.
        """

        def is_core(text: str) -> bool:
            return bool(self.variable(text) if core == "variable" else core and split_time(text))

        labels: Labels = {}
        once = {"unit"} if self.has_samples else {"unit", "kind"}  # kcat/Km is neither constant
        for _ in range(6):
            if not heading or len(heading) > 200 or is_core(heading):
                break
            options = [("", heading, self.qualifier(heading))]
            if bracket := _BRACKETS.fullmatch(heading):
                outer, inner = bracket[1], bracket[2] or bracket[3] or ""
                rest, said = self.read(inner)
                around = self.qualifier(outer) or {}
                if rest and (is_core(inner) or "scale" in around) and not re.fullmatch(UNIT, inner):
                    options += [(inner, heading, around)]  # log2(A)
                elif rest and outer and (not self.read(outer, "variable")[0] or re.fullmatch(TIME, inner)):
                    options += [(outer, heading, {"unit": inner})]  # understood later, or refused
                elif not rest:
                    options += [(outer, heading, said)]
            for gap in () if options[1:] and options[1][2] else _GAP.finditer(heading):
                before, after = heading[: gap.start()], heading[gap.end() :]
                last = self.qualifier(after) or (
                    self.qualifier(f"/{after}") if gap[0].strip() == "/" else None
                )
                options += [(before, after, last), (after, before, self.qualifier(before))]
            found = [
                o
                for o in options
                if o[2] and (core != "sample" or _qualifies_sample(heading, o[0], o[1], o[2]))
                if not once & o[2].keys() & labels.keys()
            ]
            if not found:
                break
            rest, _, meaning = max(found, key=lambda option: (is_core(option[0]), len(option[1])))
            heading, labels = re.sub(r"^of |\s+in$|[\s,]+$", "", rest), combined(meaning or {}, labels)
        if core == "variable" and (named := self.variable(heading)):
            return "", labels | named
        return heading, labels


def _qualifies_sample(heading: str, rest: str, word: str, said: Labels) -> bool:
    """The words in `20 mM`, `2-fold`, `high protein`, `low N` or `strain M` belong to a condition's name."""
    if not rest or heading.endswith((")", "]")):
        return True
    if rest[-1].isdigit() and heading.startswith(rest) and ("unit" in said or word.lower() == "fold"):
        return False
    return not (
        "kind" in said or word == "M" or (word.lower() in ("low", "high") and heading.startswith(word))
    )


def combined(first: Labels, second: Labels) -> Labels:
    """`log2` says more than `ratio`, and `sd` more than `mean`. Two units make one that is refused."""
    both = first | second
    for key in first.keys() & second.keys():
        if key in ("unit", "condition") and first[key] != second[key]:
            both[key] = f"{first[key]} {second[key]}"
        elif second[key] in ("relative", "value", "mean"):
            both[key] = first[key]
    return both


def agreed(column: Labels, row: Labels) -> Labels:
    """What a column and a row say together. `ValueError` holds a fault and its remedy."""
    if not (shared := column.keys() & row.keys()):
        return column | row
    for key in shared & {"unit", "time", "kind"}:
        if factor(column[key], row[key]) != 1 and (
            key != "kind" or kind_word(column[key]) != kind_word(row[key])
        ):
            raise ValueError(
                f"the {key} is given as both {shown(column[key])} and {shown(row[key])}", "Keep one"
            )
    return combined(column, row | {key: column[key] for key in shared & {"unit"}})


@lru_cache(1_000)
def summary(text: str) -> tuple[str, str] | None:
    """What a row's label such as `Mean`, `WT sd` or `mean of WT` summarises, and by which statistic."""
    if statistic := (_SUMMARIES | _TOTALS).get(letters(text)):
        return "", statistic
    for gap in re.finditer(r"(?:\s+of)?[\s_]+", text[:100]):
        for rest, word in (
            (text[: gap.start()], text[gap.end() :]),
            (text[gap.end() :], text[: gap.start()]),
        ):
            if statistic := _SUMMARIES.get(letters(word)):
                return rest, statistic
    return None


def sample_labels(text: str) -> Labels:
    """The condition, the time or both in `WT`, `5 min` or `WT_5min`."""
    if split_time(text):
        return {"time": text}
    for gap in re.finditer(r"[\s_]+", text[:200]):
        if (time := split_time(text[gap.end() :])) and (time[1] or text[gap.end()] in "tT"):
            return {"condition": text[: gap.start()], "time": text[gap.end() :]}
    return {"condition": text} if text else {}


def words_of(text: str) -> set[str]:
    """In lower case, with `medMz` and `LB90` taken apart."""
    return {
        word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text[:500].replace("m/z", "mz"))
    }
