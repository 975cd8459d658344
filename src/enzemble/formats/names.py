"""Finding which of a model's names a user meant."""

import re
from collections.abc import Iterable
from unicodedata import normalize


def letters(text: str) -> str:
    """`text` without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", text.casefold())


def bare(name: str) -> str:
    """`name` without case, spaces, hyphens or underscores."""
    return re.sub(r"[\s_-]+", "", normalize("NFKC", name).casefold())


class Names:
    """Looks a name up as written, then in any letter case, then with other spaces, hyphens or underscores."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = dict.fromkeys(names)
        self._spellings: dict[str, list[str]] = {}
        for name in self.names:
            self._spellings.setdefault(bare(name), []).append(name)

    def matches(self, written: str) -> list[str]:
        if written in self.names:
            return [written]
        near = self._spellings.get(bare(written), [])
        return [name for name in near if name.casefold() == written.casefold()] or near

    def find(self, written: str) -> str | None:
        """The one name that `written` can mean."""
        found = self.matches(written)
        return found[0] if len(found) == 1 else None
