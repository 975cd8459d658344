"""Names as SBML ids, which hold only letters, digits and underscores, and back."""

import re
from collections.abc import Collection

RESERVED = ("time",)  # by simulators
ENZYME_LEVEL = "relative level of "  # starts the name of the parameter that `export` gives each enzyme


def escaped(name: str) -> str:
    """`name`, with each character that an id cannot hold written as its code, as COBRA does."""
    return re.sub(r"^\d|\W", lambda found: f"__{ord(found[0])}__", name, flags=re.ASCII)


def is_exported(key: str, name: str, ids: Collection[str]) -> bool:
    """Whether the id `key` spells `name` as `export` does, which numbers it only if `ids` has that spelling."""
    first = escaped(name)
    is_numbered = re.fullmatch(rf"{re.escape(first)}_\d+", key) and (first in ids or first in RESERVED)
    return bool(name.strip()) and (key == first or bool(is_numbered))


def cobra_names(ids: Collection[str], prefix: str) -> dict[str, str]:
    """Undo what COBRA does to fit a name into an id, if all `ids` have its `prefix`."""

    def character(escape: re.Match[str]) -> str:
        return chr(code) if 32 <= (code := int(escape[1])) < 0xD800 else escape[0]

    names = {key: re.sub(r"__([0-9]{1,5})__", character, key.removeprefix(prefix)) for key in ids}
    is_cobra = all(key.startswith(prefix) and names[key].strip() for key in ids)
    return names if is_cobra else {key: key for key in ids}
