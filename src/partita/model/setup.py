"""Describes what a backend needs to start a run, and what a node needs to boot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from partita.model.choices import Schedule
from partita.model.faults import Clock, Fault, Network, Planned
from partita.model.program import Program
from partita.model.topology import View

DOCKERFILE = "Dockerfile"
_SOURCES = (".py", ".proto", ".go", ".java", ".kt", ".rs", ".js", ".ts", ".sh")
_GENERATED = ("_pb2.py", "_pb2_grpc.py", ".pb.go")
_QUOTABLE_BYTES = 256 << 10


@dataclass(frozen=True, slots=True)
class Solution:
    """A solution's source. It travels by value, so that no node needs the user's folder."""

    folder: str
    main: str
    files: Mapping[str, bytes]
    """By path below `folder`, with forward slashes."""
    executables: tuple[str, ...] = ()
    python: str = ""
    """The version that it runs on, like `3.11`. Empty for the one that runs Partita."""
    program: Program | None = None
    """If it is an ordinary gRPC program: how to run it. `main` is then `partita.yaml`."""

    @property
    def plain(self) -> bool:
        """Whether it is a Dockerfile's folder: a gRPC server in any language, with no `Node`."""
        return self.main == DOCKERFILE

    @property
    def for_nodes(self) -> "Solution":
        """The solution without the files that need not travel to its nodes.

        A plain solution's files are in its image already, and a program's in its folder.
        """
        if self.program:
            program = replace(self.program, adapter=None, given={})
            return Solution("", self.main, _only_sources(self.files), program=program)
        return Solution("", self.main, {}) if self.plain else self


def _only_sources(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Keeps each file's name, and the text of some source files, for a failure to quote."""
    kept, room = dict.fromkeys(files, b""), _QUOTABLE_BYTES
    for name in sorted(files, key=lambda name: name.count("/")):
        is_source = name.endswith(_SOURCES) and not name.endswith(_GENERATED)
        if is_source and len(files[name]) <= room:
            kept[name] = files[name]
            room -= len(files[name])
    return kept


@dataclass(frozen=True, slots=True)
class Api:
    """An algorithm's gRPC surface, by full protobuf name."""

    files: tuple[bytes, ...]
    """The serialised descriptors that define the rest, each after those that it imports."""
    client_service: str
    peer_service: str
    reports: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Setup:
    """All that a backend needs to start one run."""

    algorithm: str
    api: Api
    solution: Solution
    views: Mapping[int, View]
    params: Mapping[str, Any]
    network: Network
    fifo: bool
    lossy: bool
    """A cut link drops messages, where a reliable one holds them."""
    triggered: tuple[Planned, ...]
    schedule: Schedule
    absent: tuple[int, ...] = ()
    """The nodes that are down at time zero. They join when a workload restarts them."""
    standing: bool = False
    """The cluster stays up for people to use, and nobody judges it."""
    held: bool = False
    """Every message is held, from the very first."""
    durations: tuple[str, ...] = ()
    """The parameters that are lengths of time."""
    bounded: bool = False
    """The model bounds delay, so timers and messages must keep their times."""
    scale: float = 1.0
    """Real seconds for each second of the run."""
    clocks: Mapping[int, Clock] = field(default_factory=dict)
    """The nodes' clocks, which are set before any node boots."""
    idle_messages: tuple[str, ...] = ()
    """The types that go on when there is nothing to do."""
    forgeable: tuple[str, ...] = ()
    """The fields that a traitor lies about, as `Type.field`. If there are none, all."""
    opening: tuple[Fault, ...] = ()
    """The faults that hold before any node starts."""
    own_protocol: bool = False
    """An ordinary program may call its peers with any service."""
    optional_calls: tuple[str, ...] = ()
    """The client rpcs that an ordinary program need not serve."""
    calls_may_fail: bool = False
    """Clients try again, so an error status from an ordinary program is no flaw."""


@dataclass(slots=True)
class Boot:
    """All that one node is given when it starts or restarts."""

    api: Api
    solution: Solution
    view: View
    params: Mapping[str, Any]
    disk: Mapping[str, bytes]
    number: int
    """How many times the node has booted before."""
    seed: int
    epoch_s: float
    """What a true clock reads at time zero. It differs from run to run."""
    clock: Clock
    standing: bool
    durations: tuple[str, ...] = ()
    scale: float = 1.0
    bounded: bool = False
    addresses: Mapping[int, str] = field(default_factory=dict)
    """In direct mode, each node's address."""
    token: str = ""
    """In direct mode, what a call must carry to show that it is meant for this boot."""
