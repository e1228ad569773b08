"""The command, variables and files with which one node of an ordinary program starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from partita.model.program import PeerList, Program
from partita.model.topology import View

PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_]+(?:\.[a-z_0-9]+)?)\}")
"""Other braces, such as those of JSON or of `${HOME}`, are plain text."""
_VARIABLES = {
    "NODE_ID": "id",
    "PORT": "port",
    "ADDRESS": "address",
    "PEERS": "peers",
    "DATA_DIR": "data_dir",
}


@dataclass(frozen=True, slots=True)
class Place:
    """Where one node is."""

    address: str
    """The `host:port` at which the others reach it, which is the hub's."""
    port: int
    metrics_port: int
    data_dir: str


@dataclass(frozen=True, slots=True)
class Launch:
    command: tuple[str, ...]
    env: Mapping[str, str]
    files: Mapping[str, str]


def launch_of(
    program: Program, view: View, params: Mapping[str, Any], places: Mapping[int, Place]
) -> Launch:
    values = placeholders(program.peers, view, params, places)
    env = {name: values[key] for name, key in _VARIABLES.items()}
    env |= {f"PARAM_{name.upper()}": values[f"params.{name}"] for name in params}
    env |= {name: fill(text, values) for name, text in program.env.items()}
    return Launch(
        tuple(fill(word, values) for word in program.command),
        {"PYTHONUNBUFFERED": "1", **env},
        {fill(path, values): fill(text, values) for path, text in program.files.items()},
    )


def placeholders(
    peers: PeerList, view: View, params: Mapping[str, Any], places: Mapping[int, Place]
) -> dict[str, str]:
    """The value of each placeholder at one node."""
    own = places[view.id]
    addresses = {peer: places[peer].address for peer in view.peers}
    if peers.with_self:  # Many programs read the port to listen on from their own entry.
        addresses[view.id] = f"{own.address.rpartition(':')[0]}:{own.port}"
    entries = [
        fill(peers.format, _entry(node, address, places))
        for node, address in sorted(addresses.items())
    ]
    return {
        **_entry(view.id, own.address, places),
        "port": str(own.port),
        "metrics_port": str(own.metrics_port),
        "data_dir": own.data_dir,
        "peers": peers.separator.join(entries),
        "count": str(len(places)),
        **{f"params.{name}": _text(value) for name, value in params.items()},
    }


def fill(template: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), template)


def _entry(node: int, address: str, places: Mapping[int, Place]) -> dict[str, str]:
    host, _, port = address.rpartition(":")
    index = sorted(places).index(node)
    return {"id": str(node), "index": str(index), "address": address, "host": host, "port": port}


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
