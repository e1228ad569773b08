"""Parsers for the text of scenario files, for a lab's own types of setting."""

from partita.engine.settings import parse_node, parse_whole
from partita.model.errors import InputError, resolve
from partita.model.units import parse_offset

__all__ = ["InputError", "parse_node", "parse_offset", "parse_whole", "resolve"]
