"""Writes commands for people to paste into sh, PowerShell or cmd.exe."""

import os
import re
import shlex
from collections.abc import Iterable

_PLAIN = re.compile(r"[\w%+=:,./-]+")
_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'["$`\\!]')


def quote(word: str) -> str:
    """Quotes one word. It prefers double quotes, because cmd.exe has no single ones."""
    if _PLAIN.fullmatch(word):
        return word
    if os.name == "nt":
        return _quote_for_windows(word)
    if _SPECIAL_IN_DOUBLE_QUOTES.search(word):
        return shlex.quote(word)
    return f'"{word}"'


def join(words: Iterable[str]) -> str:
    return " ".join(map(quote, words))


def _quote_for_windows(word: str) -> str:
    """Quotes a word for Windows.

    A backslash is special only before a double quote, the closing one included.
    """
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', r"\"")
    return f'"{escaped}"'
