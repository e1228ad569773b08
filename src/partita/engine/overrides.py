"""Sets a command line's keys in place of a scenario file's own."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from partita.engine.yaml_file import KeyPath
from partita.model.errors import InputError, resolve

Place = Callable[[KeyPath], str]


@dataclass(frozen=True)
class Overrides:
    values: Mapping[str, Any] = field(default_factory=dict)
    program_place: Place = lambda path: ""
    """Says where a key below `program` was written."""

    def apply(self, data: Any, place: Place) -> tuple[Any, Place]:
        """Returns the scenario's data with these keys, and where each key of that comes from."""
        if not isinstance(data, Mapping):
            return data, place
        kept = dict(data)
        for key in data:
            with suppress(InputError):
                resolve(str(key), self.values, "key")
                del kept[key]

        def new_place(path: KeyPath) -> str:
            if not path or path[0] not in self.values:
                return place(path)
            return self.program_place(path[1:]) if path[0] == "program" else ""

        return {**kept, **self.values}, new_place
