"""A constraint-based model's gene rules, under the names by which biologists know the genes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from enzemble.errors import InputError, listing
from enzemble.formats.foreign.source import Source
from enzemble.model.equation import quoted
from enzemble.model.genes import Rule, parse_rule


def with_gene_names(
    source: Source, names: Mapping[str, str], plain_ids: Mapping[str, str] | None = None
) -> Source:
    """`names` are by id. A gene keeps its id, or `plain_ids` of it, unless its name can mean nothing else."""
    ids = plain_ids or {key: key for key in names}
    uses = Counter([*names.values(), *ids.values(), *source.reactions])
    spelt = {
        key: name if name.strip() and name != key and uses[name] == 1 else ids[key]
        for key, name in names.items()
    }

    def text(rule: Rule, is_inner: bool = False) -> str:
        if isinstance(rule, str):
            name = spelt.get(rule, rule)
            is_word = name == quoted(name) and "(" not in name and ")" not in name
            is_plain = is_word and name.lower() not in ("and", "or")
            return name if is_plain else "`" + name.replace("`", "``") + "`"
        joined = f" {rule[0]} ".join(text(part, True) for part in rule[1])
        return f"({joined})" if is_inner else joined

    reactions, unread = {}, []
    for key, reaction in source.reactions.items():
        try:
            genes = reaction.genes and text(parse_rule(reaction.genes))
        except InputError:
            genes = None
            unread.append(key)
        reactions[key] = replace(reaction, genes=genes)
    notices = [f"{source.path}: gene rules that cannot be read are left out: {listing(unread)}."] * bool(
        unread
    )
    return replace(source, reactions=reactions, notices=(*source.notices, *notices))
