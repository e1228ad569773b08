"""Holds the part of a node's state that survives a crash."""

import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NoReturn

from google.protobuf.message import Message

from partita.model.limits import MAX_MESSAGE_BYTES
from partita.node.messages import message_class

_WRITE_IT_BACK = (
    "a value from self.disk was changed in place, which would not survive a crash. "
    "Change a copy and write it back, as in self.disk[key] = [*self.disk[key], item]"
)


class Disk(MutableMapping[str, Any]):
    """A mapping that survives a crash, from strings to JSON data, bytes or messages.

    A write is durable before any later send, and one `update()` is atomic.
    """

    def __init__(
        self, stored: Mapping[str, bytes], persist: Callable[[dict[str, bytes]], None]
    ) -> None:
        self._stored = dict(stored)
        self._persist = persist
        self.lent: dict[str, Message] = {}
        """Messages cannot be frozen, so those handed out are checked before the next output."""

    def __getitem__(self, key: str) -> Any:
        if key in self.lent:
            return self.lent[key]
        kind, _, body = self._stored[key].partition(b" ")
        if kind == b"bytes":
            return body
        if kind == b"json":
            return _freeze(json.loads(body))
        return self.lent.setdefault(key, message_class(kind.decode()).FromString(body))

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def __delitem__(self, key: str) -> None:
        del self._stored[key]
        self.lent.pop(key, None)
        self._persist({key: b""})

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._stored))

    def __len__(self) -> int:
        return len(self._stored)

    def __repr__(self) -> str:
        return f"Disk({dict(self)})"

    def update(self, values: Any = (), /, **more: Any) -> None:
        changes = {key: _encode(value) for key, value in dict(values, **more).items()}
        _require_text_keys(changes)
        if sum(map(len, changes.values())) > MAX_MESSAGE_BYTES:
            raise ValueError(f"one write to self.disk holds at most {MAX_MESSAGE_BYTES >> 20} MiB")
        for key in changes:
            self.lent.pop(key, None)
        self._stored.update(changes)
        self._persist(changes)

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self._stored:
            self[key] = default
        return self[key]

    def check_lent(self) -> None:
        lent, self.lent = self.lent, {}
        if any(_encode(message) != self._stored[key] for key, message in lent.items()):
            _refuse()


def _encode(value: Any) -> bytes:
    if isinstance(value, bytes):
        return b"bytes " + value
    if isinstance(value, Message):
        name: str = value.DESCRIPTOR.full_name
        return name.encode() + b" " + value.SerializeToString(deterministic=True)
    try:
        text = json.dumps(value)
    except TypeError as error:
        raise TypeError(f"self.disk holds JSON data, bytes or a message. {error}") from None
    _require_text_keys(value)
    return b"json " + text.encode()


def _require_text_keys(value: Any) -> None:
    """Raises TypeError for a key that is no string, since JSON would turn 1 into "1" silently."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"keys in self.disk are strings, so write str({key!r})")
            _require_text_keys(item)
    elif isinstance(value, list | tuple):
        for item in value:
            _require_text_keys(item)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(_WRITE_IT_BACK)


def _frozen(base: type, changers: str) -> type:
    """Returns a subclass of `base` that refuses the methods in `changers`. Copies are plain."""
    members: dict[str, Any] = dict.fromkeys(f"{changers} __setitem__ __delitem__".split(), _refuse)
    members["__reduce_ex__"] = lambda self, _: (base, (base(self),))
    return type(base.__name__, (base,), members)


_FrozenList = _frozen(list, "append clear extend insert pop remove reverse sort __iadd__ __imul__")
_FrozenDict = _frozen(dict, "clear pop popitem setdefault update __ior__")


def _freeze(value: Any) -> Any:
    if isinstance(value, list):
        return _FrozenList(map(_freeze, value))
    if isinstance(value, dict):
        return _FrozenDict({key: _freeze(item) for key, item in value.items()})
    return value
