"""Helpers for the sentences of findings and figures."""

from partita.engine.history import tally
from partita.model.units import format_duration, format_offset, name_nodes, plural

__all__ = ["brief", "format_duration", "format_offset", "name_nodes", "plural", "quoted", "tally"]

_QUOTED_CHARS = 40
_BRIEF_CHARS = 48


def quoted(text: str) -> str:
    """Returns the start of a text in quotes. Use it for any text that a solution made."""
    return repr(text[:_QUOTED_CHARS])


def brief(value: object) -> str:
    """Returns the `repr` of any value, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= _BRIEF_CHARS else text[: _BRIEF_CHARS - 1] + "…"
