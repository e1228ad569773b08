"""Compares names as people spell them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize


def plain(text: str) -> str:
    """Returns the letters and digits of the text, in lower case and without accents."""
    return "".join(filter(str.isalnum, normalize("NFKD", text.casefold())))


def words(text: str) -> list[str]:
    """Splits the text into plain words. A number is a word of its own."""
    found = re.findall(r"\d+|[^\W\d_]+", normalize("NFKC", text))
    return list(filter(None, map(plain, found)))


def _sorted_words(name: str) -> str:
    return " ".join(sorted(filter(None, map(plain, re.split(r"[\s,._-]+", name)))))


def _number(name: str) -> str:
    """Returns an id without the zeros at its start, which a spreadsheet drops."""
    return name.lstrip("0") if name.isdecimal() else ""


class Index:
    """Finds things by any of their names. An exact spelling goes before a looser one."""

    _SPELLINGS = (lambda name: normalize("NFC", name), plain, _sorted_words, _number)

    def __init__(self, names: Iterable[Iterable[str]]) -> None:
        self._found: dict[tuple[int, str], list[int]] = defaultdict(list)
        for position, own in enumerate(map(list, names)):
            for level, spell in enumerate(self._SPELLINGS):
                for spelling in set(map(spell, own)) - {""}:
                    self._found[level, spelling].append(position)

    def find(self, name: str) -> list[int]:
        """Returns the positions of all that have this name."""
        found = (
            self._found.get((level, spell(name))) for level, spell in enumerate(self._SPELLINGS)
        )
        return next(filter(None, found), [])
