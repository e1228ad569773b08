"""How to run an ordinary gRPC program: the keys of `partita.yaml`, checked and complete."""

from collections.abc import Mapping
from dataclasses import dataclass, field

PROGRAM_FILE = "partita.yaml"


@dataclass(frozen=True, slots=True)
class PeerList:
    """How `{peers}` and `PEERS` are spelt."""

    format: str = "{id}={address}"
    separator: str = ","
    with_self: bool = False
    """The list also has the node itself, at the port on which it listens."""


@dataclass(frozen=True, slots=True)
class ReportPattern:
    """Reads a report from a line of a program's output."""

    report: str
    """The message's short name, like `Leader`."""
    pattern: str
    """A regular expression. Each named group gives the field of that name."""


@dataclass(frozen=True, slots=True)
class Adapter:
    """An instructor's code that turns the problem's calls into those of another client API."""

    main: str
    files: Mapping[str, bytes]
    """The adapter and its `.proto` files, by path."""


@dataclass(frozen=True, slots=True)
class Program:
    command: tuple[str, ...] = ()
    """Its words, with placeholders. If there are none, the image has the command."""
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
