"""Tracks how a node's attributes change from step to step. It is for display, not for checkers."""

import asyncio
from collections import deque
from enum import Enum
from itertools import islice
from typing import Any

from google.protobuf.message import Message

from partita.node.base import MEMBERS, Node
from partita.node.isolation import PACKAGE
from partita.node.messages import to_data

_ITEMS = 8
_CHARS = 80


class Attributes:
    def __init__(self) -> None:
        self._shown: dict[str, str] = {}

    def changes(self, node: Node) -> dict[str, str]:
        now = {
            name: text if len(text := _show(value, 3)) <= _CHARS else text[: _CHARS - 1] + "…"
            for name, value in vars(node).items()
            if name not in MEMBERS and not name.startswith("_Node__")
        }
        before, self._shown = self._shown, now
        gone = {name: "(deleted)" for name in before if name not in now}
        return {name: text for name, text in now.items() if before.get(name) != text} | gone


def _show(value: Any, depth: int) -> str:
    """Describes a value. Unlike repr, it shows no address and runs none of the solution's code."""
    kind = type(value)
    if kind in (str, bytes):
        return repr(value[:_CHARS])
    if value is None or kind is bool or (kind is int and value.bit_length() < 256):
        return repr(value)
    if kind is float:
        return repr(round(value, 4))
    if isinstance(value, Enum):
        return str(value._name_)
    if isinstance(value, asyncio.Event):
        return "set" if value.is_set() else "clear"
    if asyncio.isfuture(value):
        return "done" if value.done() else "pending"
    if isinstance(value, asyncio.Handle):
        return "cancelled" if value.cancelled() else f"due:{value.when():.3f}s"  # type: ignore[attr-defined]
    if not depth:
        return "…"
    if isinstance(value, Message):
        return kind.__name__ + _show(to_data(value), depth - 1)
    if isinstance(value, dict):
        pairs = islice(dict.items(value), _ITEMS)
        items = [f"{_show(key, depth - 1)}: {_show(item, depth - 1)}" for key, item in pairs]
        return _bracket("{}", items, dict.__len__(value))
    for base, brackets in ((list, "[]"), (deque, "[]"), (tuple, "()"), (set, "{}")):
        if isinstance(value, base):
            whole: Any = base
            items = [_show(item, depth - 1) for item in islice(whole.__iter__(value), _ITEMS)]
            return _bracket(brackets, items, whole.__len__(value))
    if kind.__module__.startswith(PACKAGE) and kind.__dictoffset__:
        return kind.__name__ + _show(object.__getattribute__(value, "__dict__"), depth - 1)
    return kind.__name__


def _bracket(brackets: str, items: list[str], total: int) -> str:
    more = [f"… {total:,} in all"] if total > len(items) else []
    return brackets[0] + ", ".join(items + more) + brackets[1]
