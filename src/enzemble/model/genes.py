"""Gene rules, such as `pfkA or (sucA and sucB)`: isoenzymes, each of which needs all its subunits."""

import re
from functools import cache
from typing import TypeAlias

from enzemble.errors import InputError, shown
from enzemble.model.equation import QUOTED, unquoted

MAX_DEPTH = 50
# A gene, or `and` or `or` with their parts.
Rule: TypeAlias = "str | tuple[str, tuple[Rule, ...]]"


@cache
def parse_rule(text: str) -> Rule:
    tokens = ["", *reversed(re.findall(rf"{QUOTED}|[()]|[^\s()]+", text))]
    remedy = "Join genes with and, or and brackets, as in 'pfkA or (sucA and sucB)'"
    error = InputError.at("genes", f"cannot read {shown(text)}", remedy)

    def joined(word: str, depth: int) -> Rule:
        parts = []
        while True:
            parts.append(joined("and", depth) if word == "or" else single(depth))
            if tokens[-1].lower() != word:
                return parts[0] if len(parts) == 1 else (word, tuple(parts))
            tokens.pop()

    def single(depth: int) -> Rule:
        if depth > MAX_DEPTH or tokens[-1].lower() in ("", ")", "and", "or"):
            raise error
        if (token := tokens.pop()) != "(":
            return unquoted(token)
        rule = joined("or", depth + 1)
        if tokens.pop() != ")":
            raise error
        return rule

    rule = joined("or", 0)
    if tokens[-1]:
        raise error
    return rule


def genes_of(rule: Rule) -> list[str]:
    return [rule] if isinstance(rule, str) else [gene for part in rule[1] for gene in genes_of(part)]
