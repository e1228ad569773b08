"""Defines the errors that end a command. A solution's mistakes are verdicts, not errors."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The user's command or file is wrong. Exit status 2."""


class MachineError(Exception):
    """The testbed could not do its part. Exit status 3."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that names the closest of `known`, or all of them."""
    by_lower = {name.lower(): name for name in known}
    begun = [name for name in by_lower if word and name.startswith(word.lower())]
    if close := get_close_matches(word.lower()[:100], by_lower, n=1) or begun:
        return f"Did you mean {by_lower[close[0]]}?"
    return f"Choose from: {', '.join(by_lower.values())}." if by_lower else "There are none."


def resolve(word: str, known: Iterable[str], what: str) -> str:
    """Returns the one of `known` that `word` spells, whatever its case and separators.

    Raises InputError if there is none.
    """
    names = list(known)
    for name in names:
        if _plain(name) == _plain(word):
            return name
    raise InputError(f"unknown {what} {word[:100]!r}. {suggest(word, names)}")


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
