"""Shrinks settings and renames their nodes, by what the types of their fields declare."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from annotated_types import Ge, Gt
from pydantic import BaseModel
from pydantic.fields import FieldInfo


@dataclass(frozen=True)
class Marker:
    """Says, inside `Annotated`, what a type means to the shrinker."""

    name: str


NODE = Marker("a node's id")
COUNTS = Marker("a range of counts")
RATE = Marker("a share")
Fixed = Marker("fixed")
"""Marks a field that the shrinker must leave as it is."""
_GONE: Any = object()
"""Stands for a value that cannot do without a node that has left."""


@dataclass(frozen=True)
class FieldType:
    """The type of one value, with `Annotated` and unions resolved."""

    hint: Any
    marks: tuple[Any, ...]

    @classmethod
    def of_field(cls, field: FieldInfo, value: Any) -> "FieldType":
        return cls.of(field.annotation, value, tuple(field.metadata))

    @classmethod
    def of(cls, hint: Any, value: Any, marks: tuple[Any, ...] = ()) -> "FieldType":
        """Resolves `hint`. Of a union it takes the first member that `value` is an instance of."""
        origin, args = get_origin(hint), get_args(hint)
        if origin is Annotated:
            for mark in args[1:]:
                marks += tuple(mark.metadata) if isinstance(mark, FieldInfo) else (mark,)
            return cls.of(args[0], value, marks)
        if origin in (Union, UnionType):
            for member in args:
                resolved = cls.of(member, value, marks)
                kind = get_origin(resolved.hint) or resolved.hint
                if isinstance(kind, type) and isinstance(value, kind):
                    return resolved
        return cls(hint, marks)

    @property
    def is_list(self) -> bool:
        """Whether it is a tuple of any length."""
        return get_origin(self.hint) is tuple and get_args(self.hint)[-1] is ...

    def of_items(self, values: tuple[Any, ...]) -> Iterator[tuple["FieldType", Any]]:
        """Yields each item of a tuple with its type."""
        hints = get_args(self.hint)[:1] * len(values) if self.is_list else get_args(self.hint)
        for hint, value in zip(hints, values, strict=True):
            yield FieldType.of(hint, value), value


def _fields(model: BaseModel) -> Iterator[tuple[str, FieldType, Any]]:
    for name, field in type(model).model_fields.items():
        value = getattr(model, name)
        yield name, FieldType.of_field(field, value), value


def marks_within(
    hint: Any, containers: tuple[Any, ...] = ()
) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Yields each mark at any depth of a type, with the containers that it lies in.

    A mapping's values count as lying in a `list`, and its keys in a `dict`.
    """
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        yield from ((mark, containers) for mark in args[1:])
        yield from marks_within(args[0], containers)
        return
    for index, arg in enumerate(args):
        container = list if origin is dict and index == 1 else origin
        yield from marks_within(arg, (*containers, container))


def nodes_by_key(model: BaseModel) -> dict[str, list[int]]:
    """Returns the ids that each field names, at any depth."""
    fields = type(model).model_fields
    return {
        fields[name].alias or name: nodes
        for name, kind, value in _fields(model)
        if (nodes := list(_nodes_in(kind, value)))
    }


def _nodes_in(kind: FieldType, value: Any) -> Iterator[int]:
    if NODE in kind.marks and isinstance(value, int):
        yield value
    elif isinstance(value, BaseModel):
        for nodes in nodes_by_key(value).values():
            yield from nodes
    elif get_origin(kind.hint) is dict:
        for key in value:
            yield from _nodes_in(FieldType.of(get_args(kind.hint)[0], key), key)
    elif get_origin(kind.hint) is tuple:
        for item_kind, item in kind.of_items(value):
            yield from _nodes_in(item_kind, item)


def renamed_fields(model: BaseModel, ids: Mapping[int, int]) -> dict[str, Any]:
    """Returns the model's fields with new ids. What named a node that `ids` lacks is removed.

    A list or mapping loses those items. A field that is then left with nothing takes its default.
    """
    fields = type(model).model_fields
    return {
        name: fields[name].get_default(call_default_factory=True) if value is _GONE else value
        for name, value in _renamed_or_gone(model, ids).items()
    }


def _renamed_or_gone(model: BaseModel, ids: Mapping[int, int]) -> dict[str, Any]:
    return {name: _renamed(kind, value, ids) for name, kind, value in _fields(model)}


def _renamed(kind: FieldType, value: Any, ids: Mapping[int, int]) -> Any:
    if NODE in kind.marks and isinstance(value, int):
        return ids.get(value, _GONE)
    if isinstance(value, BaseModel):
        fields = _renamed_or_gone(value, ids)
        return _GONE if _GONE in fields.values() else value.model_copy(update=fields)
    if get_origin(kind.hint) is dict:
        key_hint = get_args(kind.hint)[0]
        keys = {key: _renamed(FieldType.of(key_hint, key), key, ids) for key in value}
        return {keys[key]: item for key, item in value.items() if keys[key] is not _GONE}
    if get_origin(kind.hint) is not tuple:
        return value
    items = tuple(_renamed(item_kind, item, ids) for item_kind, item in kind.of_items(value))
    if not kind.is_list:
        return _GONE if _GONE in items else items
    left = tuple(item for item in items if item is not _GONE)
    needs_items = any(getattr(mark, "min_length", 0) for mark in kind.marks)
    return _GONE if value and not left and needs_items else left


def simpler_fields(model: BaseModel) -> Iterator[tuple[str, Any]]:
    """Yields a field's name with a value that asks for less, the boldest of each field first."""
    for name, kind, value in _fields(model):
        if Fixed not in kind.marks and NODE not in kind.marks:
            tried = [value]
            for simpler in _simpler(kind, value):
                if simpler not in tried:
                    tried.append(simpler)
                    yield name, simpler


def _simpler(kind: FieldType, value: Any) -> Iterator[Any]:
    if value is None:
        return
    if COUNTS in kind.marks:
        least, most = value
        for fewer in (1, most // 2, most - 1):
            if fewer > 0:
                yield min(least, fewer), fewer
        yield 0, most
    elif RATE in kind.marks:
        yield 0.0
    elif kind.hint is bool:
        yield False
    elif kind.hint is int and (least := _lower_bound(kind)) is not None:
        yield from (max(least, fewer) for fewer in (least, value // 2, value - 1))
    elif kind.is_list:
        yield from (value[:index] + value[index + 1 :] for index in reversed(range(len(value))))


def _lower_bound(kind: FieldType) -> int | None:
    for mark in kind.marks:
        if isinstance(mark, Ge) and isinstance(mark.ge, int):
            return mark.ge
        if isinstance(mark, Gt) and isinstance(mark.gt, int):
            return mark.gt + 1
    return None
