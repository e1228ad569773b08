"""Supports the commands on an existing system: the options of `up`, names of nodes, and logs."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from partita.model.errors import InputError
from partita.model.system import NO_CLIENT_PORT

if TYPE_CHECKING:
    from partita.cluster.systems.containers import SystemContainers
    from partita.model.scenario import Scenario

_USUAL_ALGORITHM = "raft"
"""Its problem is a store, and its model has every fault that a system can be given."""


def _option(metavar: str, help: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="An existing Compose file")


ComposeFiles = Annotated[
    list[Path] | None,
    _option("FILE", "Its services are the nodes. A second file overrides the first."),
]
ClientPort = Annotated[str | None, _option("PORT", "Where clients call, inside the container.")]
AdapterFile = Annotated[
    Path | None, _option("FILE", "Turns the problem's calls into the system's.")
]
MetricsPage = Annotated[
    str | None, _option("PORT", "Its Prometheus page, like 9100 or 9100/stats.")
]
DebianPackages = Annotated[
    str | None, _option("NAME,NAME", "Make the nodes' image from these, if it cannot be pulled.")
]


def is_compose_file(word: str) -> bool:
    """Tells a Compose file from a scenario by its top keys. A scenario names an algorithm."""
    try:
        with Path(word).open("rb") as file:
            keys = re.findall(rb"(?m)^(?:\xef\xbb\xbf)?[\"']?(\w+)[\"']? *:", file.read(1 << 20))
    except (OSError, ValueError):
        return False
    return bool({b"services", b"include"} & set(keys)) and b"algorithm" not in keys


def split_target(word: str | None, files: list[Path]) -> tuple[str, list[Path]]:
    """Returns the algorithm or scenario that `up` was given, and its Compose files."""
    if word is not None and is_compose_file(word):
        return _USUAL_ALGORITHM, [Path(word), *files]
    if word is None and not files:
        raise InputError(
            "name an algorithm, a scenario or a Compose file, as in `partita up raft`."
        )
    return _USUAL_ALGORITHM if word is None else word, files


def refuse_compose_file(word: str) -> None:
    if is_compose_file(word):
        raise InputError(
            f"{word} is a Compose file, and `run` takes a scenario. Write one that has `algorithm: "
            f"raft` and `compose: {{file: {word}, nodes: [a, b], port: 80}}` (docs/systems.md)."
        )


def for_a_run(scenario: "Scenario") -> "Scenario":
    """Gives a system's clients keys of their own, since its files may hold data already."""
    if not scenario.system:
        return scenario
    if not scenario.system.client_ports:
        raise InputError(NO_CLIENT_PORT)
    return replace(scenario, workload=scenario.workload.afresh())


def with_options(
    data: dict[str, Any], files: list[Path], adapter: Path | None, nodes: str | None, **keys: Any
) -> dict[str, Any]:
    """Returns a scenario's data with the options of `up` in place of its own keys."""
    keys = {key: value for key, value in keys.items() if value is not None}
    if not (files or "compose" in data):
        if keys or adapter:
            raise InputError(
                "--client-port, --adapter, --metrics and --debian-packages go with --compose FILE."
            )
        return data if nodes is None else data | {"nodes": nodes}
    section = data.get("compose", {}) | keys
    if files:
        section["file"] = [str(file) for file in files]
    if nodes is not None:
        section["nodes"] = nodes
    elif "nodes" not in section:
        raise InputError("name the services that are nodes, as in --nodes db1,db2,db3.")
    data = {key: value for key, value in data.items() if key != "nodes"} | {"compose": section}
    if adapter:
        data["program"] = data.get("program", {}) | {"adapter": str(adapter)}
    return data


def node_named(context: typer.Context, word: str) -> int:
    """Reads an argument that names a node, as a Typer callback."""
    return node_in(context.params["name"], word)


def node_in(cluster: str, word: str) -> int:
    """Reads a node's id or, if the cluster is an existing system, the name of its service."""
    if word.strip().isascii() and word.strip().isdecimal() and len(word) < 30:
        return int(word)
    from partita.engine.compose_schema import node_number

    if found := system_named(cluster):
        return node_number(word, found.system.services)
    raise InputError(f"a node's id is a whole number, not {word[:40]!r}.")


def system_named(cluster: str) -> "SystemContainers | None":
    """Returns the standing cluster's containers, if it is an existing system."""
    from partita.cluster import lifecycle

    found = lifecycle.find(cluster)
    if not found or found.backend != "compose":
        return None
    from partita.cluster.systems.containers import SystemContainers

    return found if isinstance(found, SystemContainers) else None


def print_logs(containers: "SystemContainers", only: str | None, *, follow: bool) -> None:
    """Prints the output of every service in the order of its times, or that of one."""
    from partita.cluster.systems.logs import lines_of
    from partita.engine.compose_schema import node_number
    from partita.report.text import printable

    services, nodes = containers.services, containers.system.services
    if only is not None:
        name = only if only in services else nodes[node_number(only, nodes) - 1]
        services = {name: services[name]}
    width = max(map(len, services))
    for service, line in lines_of(services, follow=follow):
        print(f"{service:<{width}} | {printable(line)}", flush=follow)
