"""Reads a scenario's `compose:` section: a Compose file, and the services that are nodes."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from partita.engine.settings import Duration, KeyProblem, Settings, at, parse_whole, validated
from partita.model.errors import InputError, resolve, suggest
from partita.model.limits import MAX_REAL_NODES
from partita.model.system import System
from partita.model.units import format_duration

FAULTS = ("crash", "restart", "pause", "resume", "partition", "cut", "heal", "loss")
"""The faults that can be applied to an existing system."""
_USUAL_FILES = ("compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml")
_NAMING_KEYS = ("crash", "restart", "pause", "resume", "partition", "cut", "link", "after", "node")
_OTHER_NAME = re.compile(r"(?i)\b(?!(self|peer|any)\b)[a-z][\w.-]*(?<!-)")
_PAGE = re.compile(r"(?:http://[^:/]*)?:?(\d+)(/[!-~]{0,200})?")
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]{1,99}")


def cannot_apply(what: str) -> str:
    return (
        f"an existing system's messages are not seen, so it has no {what}. "
        "Its faults are crash, pause, partition, cut and loss."
    )


def _parse_names(value: object) -> tuple[str, ...]:
    """Reads a list of names, or a text like `a,b,c`."""
    items = value if isinstance(value, list | tuple) else str(value or "").split(",")
    if not all(isinstance(item, str) for item in items):
        raise ValueError("this takes a list of names, like [a, b, c].")
    names = tuple(filter(None, map(str.strip, items)))
    if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
        raise ValueError(f"{repeated[0][:60]} is named twice.")
    return names


def _parse_files(value: object) -> object:
    return [value] if isinstance(value, str) else value


class ComposeSection(Settings):
    file: Annotated[tuple[str, ...], BeforeValidator(_parse_files)] = ()
    nodes: Annotated[tuple[str, ...], BeforeValidator(_parse_names)]
    port: Any = None
    metrics: Any = None
    adapter: str | None = None
    debian_packages: Annotated[tuple[str, ...], BeforeValidator(_parse_names)] = ()
    start_timeout: Annotated[Duration, Field(gt=0, le=3600)] = System((), ()).start_timeout_s

    def system(self, folder: Path) -> System:
        """Checks the section, and returns what it describes. Raises KeyProblem."""
        if not 1 <= len(self.nodes) <= MAX_REAL_NODES or all(map(str.isdecimal, self.nodes)):
            message = f"name up to {MAX_REAL_NODES} of the file's services, like [db1, db2, db3]."
            raise KeyProblem(message, "nodes")
        if wrong := [name for name in self.debian_packages if not _PACKAGE.fullmatch(name)]:
            raise KeyProblem(f"{wrong[0][:60]!r} is not a package's name.", "debian_packages")
        with at("port"):
            ports = {node: _port(text) for node, text in self._by_node(self.port).items()}
            if ports and len(ports) < len(self.nodes):
                raise InputError("each node needs a port.")
        with at("metrics"):
            pages = {node: _page(text) for node, text in self._by_node(self.metrics).items()}
            if len(paths := {path for _, path in pages.values()}) > 1:
                raise InputError("all nodes' pages must have the same path.")
        with at("file"):
            files = self._files(folder)
        return System(
            files,
            self.nodes,
            ports,
            {node: port for node, (port, _) in pages.items()},
            paths.pop() if paths else "/metrics",
            self.debian_packages,
            self.start_timeout,
        )

    def _by_node(self, value: object) -> dict[int, object]:
        """Reads one value for all nodes, a list in their order, or a mapping by service."""
        if value is None:
            return {}
        if isinstance(value, Mapping):
            return {node_number(name, self.nodes): each for name, each in value.items()}
        values = value if isinstance(value, list | tuple) else str(value).split(",")
        if len(values) not in (1, len(self.nodes)):
            raise InputError(f"give one for all nodes, or one for each of the {len(self.nodes)}.")
        return {index + 1: values[index % len(values)] for index in range(len(self.nodes))}

    def _files(self, folder: Path) -> tuple[str, ...]:
        usual = [name for name in _USUAL_FILES if (folder / name).is_file()]
        files = self.file or usual[:1] or _USUAL_FILES[:1]
        for file in files:
            # A stored scenario has absolute paths, and must open after the file has gone.
            if not (Path(file).is_absolute() or os.path.isfile(folder / file)):  # noqa: PTH113
                raise InputError(f"there is no file {str(folder / file)[:200]}.")
        return tuple(os.path.normpath(folder.resolve() / file) for file in files)


def _port(value: object) -> int:
    if ":" in str(value):
        raise InputError("write only the port inside the container, like 2379.")
    try:
        return parse_whole(value, "a port", 1, 65535)
    except ValueError as error:
        raise InputError(str(error)) from None


def _page(value: object) -> tuple[int, str]:
    if not (found := _PAGE.fullmatch(str(value).strip())):
        raise InputError("write the port, and the path if it is not /metrics: 9100 or 9100/stats.")
    return _port(found[1]), found[2] or "/metrics"


def node_number(name: object, services: tuple[str, ...]) -> int:
    """Returns the node that a service's name or a number stands for."""
    text = str(name).strip()
    if text in services:
        return services.index(text) + 1
    if text in map(str, range(1, len(services) + 1)):
        return int(text)
    raise InputError(f"{text[:60]} is not one of the nodes. {suggest(text, services)}")


def with_system(data: Any, folder: Path) -> tuple[Any, System | None]:
    """Takes `compose` out of a scenario's data, and puts in the keys that it implies."""
    if not isinstance(data, Mapping) or (key := _key(data, "compose")) is None:
        return data, None
    data = dict(data)
    if isinstance(given := data.pop(key), str):
        raise KeyProblem(f"name its nodes too: {{file: {given[:100]}, nodes: [a, b, c]}}.", key)
    section = validated(ComposeSection, given, key)
    with at(key):
        system = section.system(folder)
    if (nodes := _key(data, "nodes")) and not _is_numbering(data.pop(nodes), len(system.services)):
        raise KeyProblem("the nodes are those under `compose`, so leave this key out.", nodes)
    if section.adapter:
        if _key(data, "adapter"):
            raise KeyProblem("the adapter is given twice.", "adapter")
        data["adapter"] = section.adapter
    if faults := _key(data, "faults"):
        with at(faults):
            data[faults] = _numbered(data[faults], system.services)
    data.pop(_key(data, "own_protocol"), None)
    network = _network(data.pop(_key(data, "network"), None) or {})
    return data | {"nodes": len(system.services), "own_protocol": True, "network": network}, system


def _key(data: Mapping[Any, Any], wanted: str) -> Any:
    """Returns that key as the user spelt it, or None."""
    for key in data:
        with suppress(InputError):
            resolve(str(key), [wanted], "key")
            return key
    return None


def _is_numbering(nodes: object, count: int) -> bool:
    listed = list(map(str, nodes)) if isinstance(nodes, list) else None
    return str(nodes) == str(count) or listed == [str(n) for n in range(1, count + 1)]


def _network(section: Any) -> Any:
    if not isinstance(section, Mapping):
        return section
    for name in ("delay", "duplicate", "reorder"):
        if key := _key(section, name):
            raise KeyProblem(cannot_apply(name), "network", key)
    mode = _key(section, "mode")
    if mode and str(section[mode]).strip().lower() != "direct":
        raise KeyProblem(cannot_apply("other mode"), "network", mode)
    return {**section, mode or "mode": "direct"}


def _numbered(value: Any, services: tuple[str, ...]) -> Any:
    """Returns the faults with each node's number in place of its service's name."""
    if isinstance(value, list):
        numbered = []
        for index, each in enumerate(value):
            with at(index):
                numbered.append(_numbered(each, services))
        return numbered
    if isinstance(value, Mapping):
        return {
            key: _numbered(each, services) if str(key).lower() in _NAMING_KEYS else each
            for key, each in value.items()
        }
    if not isinstance(value, str):
        return value
    # A cut is one text, like `db-1->db-2`, so the longest names come first.
    names = "|".join(map(re.escape, sorted(services, key=len, reverse=True)))
    text = re.sub(rf"(?<!\w)({names})(?!\w)", lambda m: str(services.index(m[0]) + 1), value)
    if unknown := _OTHER_NAME.search(text):
        node_number(unknown[0], services)  # It raises the error.
    return text


def system_data(system: System) -> dict[str, Any]:
    """Returns what `with_system` reads back as the same system."""
    names, path = system.nodes, system.metrics_path
    data = {
        "file": list(system.files),
        "nodes": list(system.services),
        "port": {names[node]: port for node, port in system.client_ports.items()},
        "metrics": {names[node]: f"{port}{path}" for node, port in system.metrics_ports.items()},
        "debian_packages": list(system.debian_packages),
        "start_timeout": format_duration(system.start_timeout_s),
    }
    return {key: value for key, value in data.items() if value}
