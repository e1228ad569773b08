"""Works out the command, variables and files with which a node of an ordinary program starts."""

import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from partita.model.program import PeerList, Program
from partita.model.topology import View

_NAME = r"[A-Za-z_][\w-]*(?:\.[\w-]+)*"
PLACEHOLDER = re.compile(rf"\{{(?P<text>\{{{_NAME}\}})\}}|(?<!\$)\{{(?P<name>{_NAME})\}}")
"""`{{id}}` is the text `{id}`. Other braces, such as those of JSON or `${HOME}`, are plain text."""
ENTRY_PLACEHOLDERS = ("id", "index", "address", "host", "port", "role")
"""The placeholders that one entry of the peer list may use."""
PEER_LISTS = ("{peers}", "{addresses}")
_SHELL_TOKEN = re.compile(rf"\\.|['\"]|{PLACEHOLDER.pattern}", re.DOTALL)
VARIABLES = {
    "NODE_ID": "id",
    "PORT": "port",
    "ADDRESS": "address",
    "PEERS": "peers",
    "DATA_DIR": "data_dir",
    "NODES": "nodes",
    "ADDRESSES": "addresses",
    "INCOMING": "incoming",
    "ROLE": "role",
    "ROLES": "roles",
    "COORDINATOR": "coordinator",
}
NODE_PLACEHOLDERS = tuple(
    dict.fromkeys([*VARIABLES.values(), *ENTRY_PLACEHOLDERS, "metrics_port", "count"])
)


@dataclass(frozen=True, slots=True)
class Place:
    """The address, ports and data folder of one node."""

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
    program: Program,
    view: View,
    params: Mapping[str, Any],
    places: Mapping[int, Place],
) -> Launch:
    values = placeholders(program.peers, view, params, places)
    env = {name: values[key] for name, key in VARIABLES.items()}
    env |= {f"PARAM_{name.upper()}": values[f"params.{name}"] for name in params}
    env |= {name: fill(text, values) for name, text in program.env.items()}
    return Launch(
        _command(program, values),
        {"PYTHONUNBUFFERED": "1", **env},
        {fill(path, values): fill(text, values) for path, text in program.files.items()},
    )


def placeholders(
    peers: PeerList, view: View, params: Mapping[str, Any], places: Mapping[int, Place]
) -> dict[str, str]:
    """The value of each placeholder at one node."""
    own, indexes = places[view.id], {node: i for i, node in enumerate(sorted(places))}

    def entry(node: int, address: str) -> dict[str, str]:
        host, _, port = address.rpartition(":")
        values = (str(node), str(indexes[node]), address, host, port, view.roles.get(node, ""))
        return dict(zip(ENTRY_PLACEHOLDERS, values, strict=True))

    def listed(nodes: Iterable[int]) -> str:
        addresses = {node: places[node].address for node in nodes if node != view.id}
        if peers.with_self:  # Many programs read the port to listen on from their own entry.
            addresses[view.id] = f"{own.address.rpartition(':')[0]}:{own.port}"
        entries = (fill(peers.format, entry(*pair)) for pair in sorted(addresses.items()))
        return peers.separator.join(entries)

    values = {
        **entry(view.id, own.address),
        "port": str(own.port),
        "metrics_port": str(own.metrics_port),
        "data_dir": own.data_dir,
        "peers": listed(view.peers),
        "addresses": listed(places),
        "nodes": ",".join(map(str, view.nodes)),
        "incoming": ",".join(map(str, view.incoming)),
        "count": str(len(places)),
        "roles": ",".join(f"{node}={role}" for node, role in sorted(view.roles.items())),
    }
    for role in set(view.roles.values()):
        nodes = sorted(node for node, each in view.roles.items() if each == role)
        values[f"ids.{role}"] = ",".join(map(str, nodes))
        values[f"addresses.{role}"] = ",".join(places[node].address for node in nodes)
    values["coordinator"] = values.get("ids.coordinator", "")
    for name, value in params.items():
        values[f"params.{name}"] = str(value).lower() if isinstance(value, bool) else str(value)
        if isinstance(value, int | float):
            values[f"params.{name}.ms"] = str(round(value * 1000))
    return values


def fill(template: str, values: Mapping[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: _value(found, values), template)


def _value(found: re.Match[str], values: Mapping[str, str]) -> str:
    if found["text"]:
        return found["text"]
    if found["name"].startswith(("ids.", "addresses.")):  # The node may know of none in that role.
        return values.get(found["name"], "")
    return values.get(found["name"], found[0])


def _command(program: Program, values: Mapping[str, str]) -> tuple[str, ...]:
    """Returns the command's words. `{peers}` on its own is several, if spaces separate it."""
    spread = program.peers.separator.isspace()
    if program.shell:
        return "sh", "-c", _fill_script(program.command[0], values, spread=spread)
    words: list[str] = []
    for word in program.command:
        text = fill(word, values)
        words += text.split() if spread and word in PEER_LISTS else [text]
    return tuple(words)


def _fill_script(script: str, values: Mapping[str, str], *, spread: bool) -> str:
    """Fills a shell script so that each value stays text, inside quotes and outside them."""
    open_quote = ""

    def replacement(found: re.Match[str]) -> str:
        nonlocal open_quote
        token = found[0]
        if token == "\\'" and open_quote == "'":  # There a backslash escapes nothing.
            open_quote = ""
        elif token in ("'", '"') and open_quote in ("", token):
            open_quote = "" if open_quote else token
        if not token.startswith("{"):
            return token
        value = _value(found, values)
        neighbours = script[found.start() - 1 : found.start()] + script[found.end() :][:1]
        if spread and token in PEER_LISTS and not open_quote and not neighbours.strip(" \t\n;&|"):
            return shlex.join(value.split())
        quoted = shlex.quote(value)
        return value if quoted == value else open_quote + quoted + open_quote

    return _SHELL_TOKEN.sub(replacement, script)
