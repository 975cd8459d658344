"""Which quantity of a model a table's name and kind mean."""

import re
from calendar import month_abbr
from functools import cache

from enzemble.errors import did_you_mean, shown
from enzemble.formats.headings import KIND_WORDS, STATISTIC_WORDS
from enzemble.formats.names import Names, letters
from enzemble.model.declarations import BIOMASS, DILUTION_RATE, FEED, FEED_RATE
from enzemble.model.measurements import KINDS
from enzemble.model.model import Model, Reaction

_ADD = "Add it to the model, or remove it here"
_MONTHS = [month.lower() for month in month_abbr]
_DATE = re.compile(r"(\d\d?)[-. ]+([a-z]{3})\w?(?:-\d+)?|([a-z]{3})-(\d\d)|\d{4}-(0[1-9]|1[0-2])-(\d\d).*")
_NOUNS = {"flux": "reaction", "enzyme": "enzyme", "active_enzyme": "enzyme"}
_NOUNS |= {kind: kind for kind in ("observable", "parameter", BIOMASS)}


class Variables:
    def __init__(self, model: Model) -> None:
        self.model = model
        own = {
            "metabolite": list(model.metabolite_index),
            "reaction": list(model.reaction_index),
            "enzyme": [*model.enzymes, *model.genes],
            "observable": [item.id for item in model.observables],
            "parameter": [item.id for item in model.parameters],
        }
        self.own = Names(name for names in own.values() for name in names)
        self.synonyms = {word: to for word, to in _synonyms(model).items() if not self.own.matches(word)}
        own[BIOMASS] = [BIOMASS] * bool(model.medium)
        self.names = {
            noun: Names([*names, *(word for word, to in self.synonyms.items() if to[0] == noun)])
            for noun, names in own.items()
        }
        self.knows = cache(self._knows)
        self.resolve = cache(self._resolve)

    def _knows(self, written: str) -> bool:
        return any(names.matches(written) for names in self.names.values())

    def all_names(self) -> list[str]:
        return list(self.own.names)

    def is_input(self, kind: str, name: str, time: str) -> bool:
        """Whether a missing value would leave the model at the reference."""
        if kind == "flux":
            return not time and self._reaction(name).is_fixed
        if kind in ("concentration", BIOMASS):
            return not (time or name in self.model.balanced)
        return kind != "observable"

    def before_date(self, written: str) -> str | None:
        """The name, such as SEPT2, that a spreadsheet turned into this date."""
        if not (date := _DATE.fullmatch(written.lower())):
            return None
        month, day = date[2] or date[3] or _MONTHS[int(date[5])], int(date[1] or date[4] or date[6])
        return next(
            (name for name in self.all_names() if re.fullmatch(rf"(?i){month}[a-z]*-?0?{day}", name)), None
        )

    @staticmethod
    def date_fault(written: str, name: str) -> tuple[str, str]:
        return (
            f"{shown(written)} is a date, as a spreadsheet makes of {name}",
            f"Write {name!r} in a cell formatted as text",
        )

    def _resolve(self, written: str, kind: str | None, hint: str | None) -> tuple[str, str]:
        """The kind and the model's spelling. `ValueError` holds a fault and its remedy."""
        if not written:
            raise ValueError("the name is empty", "Name a reaction, metabolite or enzyme")
        if not self.knows(written) and (name := self.before_date(written)):
            raise ValueError(*self.date_fault(written, name))
        if kind is not None and letters(kind) not in (*KIND_WORDS, BIOMASS):
            raise ValueError(
                f"{shown(kind)} is not a kind", did_you_mean(kind, KINDS, f"Use {', '.join(KINDS)}")
            )
        kind = KIND_WORDS.get(letters(kind), BIOMASS) if kind else self._implied_kind(written, hint)
        found = self._matches(written, noun := _NOUNS.get(kind, "metabolite"))
        if not found and noun == "enzyme":
            found = [self._reaction(name).enzyme for name in self._matches(written, "reaction")]
        is_cells = written == BIOMASS or self._matches(written, BIOMASS)
        if not found and is_cells and kind in ("concentration", "initial", BIOMASS):
            return kind.replace("concentration", BIOMASS), BIOMASS
        if len(found) == 1:
            return kind, found[0]
        if found:
            raise ValueError(f"{shown(written)} could be {' or '.join(found)}", "Spell it as the model does")
        kinds = self._possible_kinds(written)
        remedy = did_you_mean(written, self.names[noun].names, _ADD)
        fault = f"the model has no {noun} {shown(written)}"
        raise ValueError(fault, f"Change the kind to {' or '.join(kinds)}" if kinds else remedy)

    def _matches(self, written: str, noun: str) -> list[str]:
        return [self.synonyms.get(name, (noun, name))[1] for name in self.names[noun].matches(written)]

    def _reaction(self, name: str) -> Reaction:
        return self.model.reactions[self.model.reaction_index[name]]

    def _implied_kind(self, written: str, hint: str | None) -> str:
        kinds = self._possible_kinds(written)
        if not kinds:
            raise ValueError(
                f"{shown(written)} is not in the model", did_you_mean(written, self.all_names(), _ADD)
            )
        if kinds == ["parameter"] and letters(written) in (*STATISTIC_WORDS, "n"):
            remedy = f"Write 'parameter {written}' for the one, and rename the parameter for the other"
            raise ValueError(f"{shown(written)} could be the parameter, or a statistic", remedy)
        kinds += ["flux"] * (kinds == [BIOMASS] and hint == "flux")
        if hint == "enzyme" and "flux" in kinds:
            return hint  # a reaction stands for its enzyme
        if len(kinds) > 1 and hint not in kinds:
            remedy = f"Say which in a column 'kind', or in its heading, as in '{kinds[0]} {written}'"
            raise ValueError(f"{shown(written)} could be {' or '.join(kinds)}", remedy)
        return kinds[0] if len(kinds) == 1 else str(hint)

    def _possible_kinds(self, written: str) -> list[str]:
        found = {
            kind: self._matches(written, _NOUNS.get(kind, "metabolite"))
            for kind in ("flux", "concentration", "enzyme", "observable", "parameter", BIOMASS)
        }
        reactions = [self._reaction(name) for name in found["flux"]]
        # A reaction without a protein is an enzyme in name only.
        if reactions and all(r.is_fixed or r.rate is not None or r is self.model.growth for r in reactions):
            found["enzyme"] = []
        exact = [kind for kind, names in found.items() if written in names]
        return exact or [kind for kind, names in found.items() if names]


def _synonyms(model: Model) -> dict[str, tuple[str, str]]:
    """What tables may name without the model's doing so, with its noun and its name in the model."""
    feeds = [FEED + item.id for item in model.metabolites if item.id in (model.medium or model.balanced)]
    words = {name: ("parameter", name) for name in (DILUTION_RATE, FEED_RATE, *feeds)}
    is_culture = model.medium or model.growth or "gDW" in model.units.rate
    # `regulation` makes a culture of a model that is only equations.
    if is_culture or not any(reaction.flux or reaction.rate for reaction in model.reactions):
        words |= dict.fromkeys((BIOMASS, "CDW", "DCW", *["X"] * bool(is_culture)), (BIOMASS, BIOMASS))
    if model.growth:
        words |= dict.fromkeys(("growth", "mu", "µ"), ("reaction", model.growth.id))
    if len(model.reactions) == 1 and not (model.has_reference and model.steady):
        words |= dict.fromkeys(
            ("v", "v0", "velocity", "rate", "initial rate"), ("reaction", model.reactions[0].id)
        )
    return words
