"""Describes how to run an ordinary gRPC program, as its `partita.yaml` says."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

PROGRAM_FILE = "partita.yaml"
PROGRAM_FILES = (PROGRAM_FILE, "partita.yml")


@dataclass(frozen=True, slots=True)
class PeerList:
    """How `{peers}` and `PEERS` are spelt."""

    format: str = "{id}={address}"
    separator: str = ","
    with_self: bool = False
    """The list also has the node itself, at the port on which it listens."""


@dataclass(frozen=True, slots=True)
class ReportPattern:
    """A rule that reads a report from a line of a program's output."""

    report: str
    """The message's short name, like `Leader`."""
    pattern: str
    """A regular expression. Each named group gives the field of that name."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The values of further fields. `{id}` in one stands for the node that printed the line."""


@dataclass(frozen=True, slots=True)
class Adapter:
    """An instructor's code that turns the problem's calls into those of another client API."""

    main: str
    files: Mapping[str, bytes]
    """The adapter and the modules beside it that it imports, by path."""
    protos: bytes = b""
    """A serialised FileDescriptorSet of the `.proto` files beside it, with their imports."""


@dataclass(frozen=True, slots=True)
class Program:
    """The keys of `partita.yaml`, checked and complete."""

    command: tuple[str, ...] = ()
    """Its words, with placeholders. If there are none, the image has the command."""
    shell: bool = False
    """`command` is one text for `sh -c`."""
    build: str = ""
    """A shell command that runs once, before any node starts."""
    image: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    """Further variables, with placeholders."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Templates by path. Each node gets its own copies in its working folder."""
    peers: PeerList = PeerList()
    reports: tuple[ReportPattern, ...] = ()
    port: int = 0
    """The port of a program that cannot be told one. It then needs containers."""
    metrics_path: str = ""
    """Where the program serves its own Prometheus page, on `{metrics_port}`."""
    start_timeout_s: float = 20.0
    """How long its port may take to answer, on a machine that is not busy."""
    adapter: Adapter | None = None
    protos: bytes = b""
    """A serialised FileDescriptorSet of the folder's services, with all that they import."""
    given: Mapping[str, Any] = field(default_factory=dict)
    """The keys that came from outside its folder, but for the adapter. A replay gives them to
    another folder."""


@dataclass(frozen=True, slots=True)
class ProgramKeys:
    """Checked keys of `partita.yaml` that come from elsewhere, such as a scenario's `program:`."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """Plain data that names no file but the adapter, by its absolute path."""
    folder: str = ""
    """The absolute path of the program's folder, for a command that is given no other."""
