"""What the words in a table's headings say about the numbers below them."""

import re
from collections.abc import Callable

from enzemble.formats.names import letters
from enzemble.formats.numerals import is_numeral
from enzemble.formats.units import concentration_unit, rate_unit, time_unit
from enzemble.model.measurements import REFERENCE, UNPERTURBED

# Text by key: condition, time, time_unit, kind, name, unit, scale, statistic or replicate.
Labels = dict[str, str]


def _meanings(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, text in words.items() for word in (letters(meaning), *text.split())}


KIND_WORDS = _meanings(
    flux="fluxes rate rates",
    concentration="concentrations conc metabolite metabolites metabolomics",
    enzyme="enzymes protein proteins enzymelevel proteomics",
    active_enzyme="activeenzymes active",
    pool="pools",
    initial="initialconcentration",
    clamp="clamped",
)
SCALE_WORDS = _meanings(
    absolute="abs",
    relative="rel fold foldchange fc ratio relativevalue",
    log2="log2fc log2fold log2foldchange log2ratio log2relative log2value lfc logfc",
    log10="log10fc log10foldchange log10ratio",
    # Alone, LN and log may be conditions: low nitrogen, log phase.
    ln_ratio="lnratios lnfc lnfoldchange lnvalue lnvalues lntransformed",
    log_ratio="logratios logfoldchange logvalue logvalues logtransformed",
)
STATISTIC_WORDS = _meanings(
    value="values mean means average avg measured measurement",
    sd="std stdev stddev sdev standarddeviation sigma",
    se="sem stderr standarderror error errors err uncertainty",
)
ROLE_WORDS = _meanings(
    condition="conditions experiment strain treatment genotype perturbation cond",
    time="t times timepoint timepoints",
    time_unit="timeunits",
    kind="type",
    name="id names variable metabolite metabolites compound species analyte"
    " reaction reactions rxn enzyme enzymes protein",
    unit="units",
    scale="",
    replicate="rep replicates n",
)
_WORDS = {"statistic": STATISTIC_WORDS, "scale": SCALE_WORDS, "kind": KIND_WORDS}
_BRACKETS = re.compile(r"(.*?)\s*(?:\(([^()]*)\)|\[([^\[\]]*)\])")
_TIME = re.compile(r"(?:(?:time|t)[\s_=]*)?([-+−]?[\d.,]+(?:e[-+]?\d+)?)[\s_]*([a-z]*)", re.IGNORECASE)
_PHRASE = re.compile(
    r"fold[\W_]*change|log[\W_]*(2|10)|(?<![a-z])(ln|log)[\W_]*(ratio|fold[\W_]*change|value|transformed)"
)
_COMPARED = re.compile(
    rf"(?:(%|percent)|fold|fold change|rel\.?|relative|ratio) ?(?:of|to|over|vs\.?)? (?:{UNPERTURBED}|{REFERENCE})",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"[\s_:,/-]+|\.(?!\d)")


def split_time(text: str) -> tuple[str, str] | None:
    """The number and the unit, which may be empty, of a time such as `5`, `5 min` or `t=5`."""
    parts = _TIME.fullmatch(text)
    if parts and is_numeral(parts[1]) and (not parts[2] or time_unit(parts[2])):
        return parts[1], parts[2]
    return None


def qualifier(text: str) -> Labels | None:
    """The meaning of a word such as `sd`, `log2`, `flux`, `rep 2` or `µM`."""
    word = letters(text)
    for key, words in _WORDS.items():
        if word in words:
            return {key: words[word]} | ({"unit": "%"} if "%" in text else {})
    if re.fullmatch(r"(rep|replicate|value)\d+", word):
        return {"replicate": word}
    if compared := _COMPARED.fullmatch(text):
        return {"unit": "%"} if compared[1] else {"scale": "relative"}
    if text == "%" or concentration_unit(text) or rate_unit(text) or time_unit(text):
        return {"unit": text}
    return None


def peel(heading: str, is_core: Callable[[str], bool], keys: tuple[str, ...]) -> tuple[str, Labels]:
    """Take qualifiers of the given `keys` off both ends of a heading, until what is left `is_core`."""
    labels: Labels = {}
    for _ in range(6):
        if not heading or len(heading) > 200 or is_core(heading):
            break
        options = [("", heading)]
        if bracket := _BRACKETS.fullmatch(heading):
            options.append((bracket[1], bracket[2] or bracket[3] or ""))
        for gap in _SPLIT.finditer(heading):
            before, after = heading[: gap.start()], heading[gap.end() :]
            options += [(before, after), (after, before)]
        found = [
            (rest, meaning)
            for rest, word in options
            if (meaning := qualifier(word)) and meaning.keys() <= set(keys)
        ]
        if found:
            heading, meaning = next((pair for pair in found if is_core(pair[0])), found[0])
        elif bracket and "unit" in keys and re.search(r"mol|/|-1|^a\.?u\.?$", options[1][1], re.IGNORECASE):
            heading, meaning = bracket[1], {"unit": options[1][1]}
        else:
            break
        labels = meaning | labels
    return heading, labels


def role_of(heading: str) -> tuple[str, Labels] | None:
    """The role of a column that labels rows, with what its heading adds: `Time (min)` gives a unit."""
    word = letters(heading)
    if word in ROLE_WORDS and (word != "times" or heading.isalpha()):  # `Time (s)` is no plural
        role = ROLE_WORDS[word]
        return role, {"kind_hint": KIND_WORDS[word]} if role == "name" and word in KIND_WORDS else {}
    if time := re.fullmatch(
        r"time(?:[\s_]*points?)?(?:[\s_]+in\b)?[\s_,/]*[(\[]?([^\W\d_]+)[)\]]?|t[\s_]*[(\[/](\w+)[)\]]?",
        heading,
        re.I,
    ):
        unit = time[1] or time[2]
        if time_unit(unit) or heading.endswith((")", "]")) or unit.lower() in ("ms", "d", "day", "days"):
            return "time", {"time_unit": unit}
    return ("time", {"time_unit": word}) if len(word) > 2 and time_unit(word) and word != "min" else None


def variable_heading(heading: str, is_name: Callable[[str], bool]) -> Labels | None:
    """The labels in a heading that names a variable, like `Met sd (µM)`, `[Met]` or `E_FKP_0`."""
    forms: list[tuple[str, Labels]] = [
        (r"(.+)", {}),
        (r"\[(.+)\]", {"kind": "concentration"}),
        (r"E_(.+)_0", {"kind": "enzyme"}),
        (r"E_(.+)", {"kind": "enzyme"}),
        (r"(.+)_0", {"kind": "initial"}),
        (r"(.+)\.\d", {"replicate": heading}),  # how pandas renames a repeated heading
    ]

    def core(text: str) -> Labels | None:
        for pattern, labels in forms:
            if (form := re.fullmatch(pattern, text)) and is_name(form[1]):
                return {"name": form[1], **labels}
        return None

    rest, labels = peel(
        heading, lambda text: bool(core(text)), ("statistic", "scale", "kind", "replicate", "unit")
    )
    return labels | found if (found := core(rest)) else None


def value_heading(heading: str) -> Labels | None:
    """The labels in a heading that is all qualifiers, like `sd`, `Mean flux (mM/h)` or `log2 fold change`."""
    rest, labels = peel(heading, lambda text: False, ("statistic", "scale", "kind", "replicate", "unit"))
    return labels if labels and not rest else None


def sample_heading(heading: str) -> Labels:
    """The labels in a heading that names a condition, a time or both, like `WT sd`, `5 min` or `WT_5min`."""
    if (labels := value_heading(heading)) is not None:
        return labels
    rest, labels = peel(heading, lambda text: bool(split_time(text)), ("statistic", "replicate"))
    if (bracket := _BRACKETS.fullmatch(rest)) and (added := value_heading(bracket[2] or bracket[3] or "")):
        rest, labels = bracket[1], labels | added
    if split_time(rest):
        return labels | {"time": rest}
    for gap in re.finditer(r"[\s_]+", rest[:200]):
        if (time := split_time(rest[gap.end() :])) and (time[1] or rest[gap.end()] in "tT"):
            return labels | {"condition": rest[: gap.start()], "time": rest[gap.end() :]}
    return labels | {"condition": rest} if rest else labels


def hints(title: str) -> Labels:
    """What free text, such as a title or a file's name, says without contradicting itself."""
    words = re.findall(r"[^\W_]+", _PHRASE.sub(lambda phrase: letters(phrase[0]), title.lower()))
    kinds = {KIND_WORDS[word] for word in words if word in KIND_WORDS} & {"flux", "enzyme", "concentration"}
    scales = {
        SCALE_WORDS[word]
        for word in words
        if word in SCALE_WORDS and word not in ("fold", "fc", "ratio", "rel", "abs")
    }
    if scales - {"absolute", "relative"}:
        scales.discard("relative")
    units = re.findall(r"(?:[(\[]|\bin )([\wµ/]+)", title)
    times = re.findall(r"\btimes?\s+(?:is |are )?(?:[(\[]|in )(\w+)", title, re.IGNORECASE)
    found = {
        "kind_hint": kinds,
        "scale": scales,
        "concentration_unit": {text for text in units if concentration_unit(text) and text != "m"},
        "flux_unit": set(filter(rate_unit, units)),
        "time_unit": set(filter(time_unit, times)),
    }
    return {key: values.pop() for key, values in found.items() if len(values) == 1}
