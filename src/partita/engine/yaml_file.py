"""Reads a user's YAML file as text values that remember their lines."""

import re
from pathlib import Path
from typing import Any

import yaml

from partita.model.errors import InputError
from partita.model.limits import MAX_SCENARIO_BYTES, MAX_SCENARIO_DEPTH, MAX_SCENARIO_VALUES

KeyPath = tuple[str | int, ...]


class YamlFile:
    """A YAML file whose scalars stay strings, so `no`, `010` and `1:30` keep their meaning."""

    def __init__(self, path: Path, content: bytes | None = None, *, optional: bool = False) -> None:
        """Reads `path`, unless its `content` is given. An `optional` file may be empty."""
        self._path = path
        self._lines: dict[KeyPath, int] = {}
        if content is None:
            try:
                with path.open("rb") as file:
                    content = file.read(MAX_SCENARIO_BYTES + 1)
            except OSError as error:
                raise InputError(f"cannot read {path}: {error.strerror}.") from None
        if len(content) > MAX_SCENARIO_BYTES:
            raise InputError(f"{path} is larger than {MAX_SCENARIO_BYTES >> 20} MiB.")
        content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from slides
        try:
            self._refuse_deep_nesting(content)
            documents = [
                node
                for node in yaml.compose_all(content, yaml.SafeLoader)
                if not node.tag.endswith(":null")
            ]
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = mark.line + 1 if mark else 1
            hint = _hint(str(error.problem), b"".join(content.splitlines()[line - 1 : line]))
            raise InputError(f"{path}:{line}: this is not YAML: {error.problem}.{hint}") from None
        except yaml.YAMLError:
            raise InputError(f"{path} is not plain text. Save it as UTF-8.") from None
        if optional and not documents:
            documents = list(yaml.compose_all("{}", yaml.SafeLoader))
        if len(documents) != 1:
            raise InputError(f"{path} {'holds several documents' if documents else 'is empty'}.")
        self.data = self._convert(documents[0], ())

    def place(self, path: KeyPath) -> str:
        """Returns `file:line` of the nearest key that the file has."""
        keys = tuple(key.lower() if isinstance(key, str) else key for key in path)
        while keys not in self._lines:
            keys = keys[:-1]
        return f"{self._path}:{self._lines[keys]}"

    def _refuse_deep_nesting(self, content: bytes) -> None:
        depth = 0
        for event in yaml.parse(content, yaml.SafeLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_SCENARIO_DEPTH:
                raise InputError(f"{self._path} nests deeper than {MAX_SCENARIO_DEPTH} levels.")

    def _convert(self, node: yaml.Node, path: KeyPath) -> Any:
        self._lines.setdefault(path, node.start_mark.line + 1)
        if len(path) > MAX_SCENARIO_DEPTH or len(self._lines) > MAX_SCENARIO_VALUES:
            raise InputError(f"{self._path} holds more than {MAX_SCENARIO_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*path, i)) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag.endswith(":null") else node.value
        mapping = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{self._path}:{line}: a key must be a plain word.")
            key, below = key_node.value, (*path, key_node.value.lower())
            if below in self._lines:
                first = self._lines[below]
                raise InputError(
                    f"{self._path}:{line}: the key {key} is repeated, from line {first}."
                )
            self._lines[below] = line
            mapping[key] = self._convert(value_node, below)
        return mapping


def _hint(problem: str, line: bytes) -> str:
    if "'\\t'" in problem:
        return " Indent with spaces, not tabs."
    if "unknown escape" in problem:
        return " Put a text with backslashes in single quotes."
    if re.search(rb"[:,\[-] *\{[\w.]+\}|[\[,] *[^\s'\",]*\{[\w.]+\}", line):
        return " Put a text with a {placeholder} in quotes."
    if "mapping values" in problem and line.count(b": ") > 1:
        return " Put a text with a colon in quotes."
    return ""
