"""Helpers for the sentences of findings and figures."""

from collections.abc import Iterable
from string import ascii_lowercase

from partita.engine.history import tally
from partita.model.units import format_duration, format_offset, name_nodes, plural

__all__ = [
    "braced",
    "brief",
    "format_duration",
    "format_offset",
    "letters",
    "name_nodes",
    "plural",
    "quoted",
    "tally",
]

_QUOTED_CHARS = 40
_BRIEF_CHARS = 48
_BRACED_ITEMS = 12


def quoted(text: str) -> str:
    """Returns the start of a text in quotes. Use it for any text that a solution made."""
    return repr(text[:_QUOTED_CHARS])


def brief(value: object) -> str:
    """Returns the `repr` of any value, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= _BRIEF_CHARS else text[: _BRIEF_CHARS - 1] + "…"


def braced(items: Iterable[object]) -> str:
    """Returns the items as `{1, 2, 3}`, in the order given. A long list ends in an ellipsis."""
    texts = [str(item) for item in items]
    if len(texts) > _BRACED_ITEMS:
        texts = [*texts[:_BRACED_ITEMS], "…"]
    return "{" + ", ".join(texts) + "}"


def letters(number: int) -> str:
    """Returns a name for a number from 0: a, b and so on to z, then aa, ab and so on."""
    rest, last = divmod(number, len(ascii_lowercase))
    return (letters(rest - 1) if rest else "") + ascii_lowercase[last]
