"""Defines the data that the hub's commands and replies carry, and a cluster's credentials."""

import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from partita.model.faults import Fault, NodeState
from partita.model.trace import Blame, Failure, Report

Action = Literal["kill", "launch", "pause", "resume", "examine", "check"]
EncodedEvent = dict[str, Any]
"""An event as `encode_event` gives it."""


def seat_secret(token: str, seat: int) -> str:
    """Returns a node's credential. It opens that node's stream and nothing else."""
    return hmac.new(token.encode(), f"seat {seat}".encode(), "sha256").hexdigest()


def firewall_secret(token: str, seat: int) -> str:
    """Returns the credential that the hub shows to a seat's firewall agent."""
    return hmac.new(token.encode(), f"warden {seat}".encode(), "sha256").hexdigest()


@dataclass(frozen=True, slots=True)
class Order:
    """Something that only the harness can do to a process: the hub has no Docker socket."""

    action: Action
    """`check` asks whether the process has ended. `examine` waits for that, as its stream has."""
    seat: int


@dataclass(frozen=True, slots=True)
class Call:
    """A client call on a node, with its serialised request."""

    node: int
    rpc: str
    data: bytes
    request: int = 0
    """The number that the tries of one request share."""


@dataclass(frozen=True, slots=True)
class NodeExit:
    """What the harness found when a node's process ended by itself."""

    seat: int
    blame: Blame | None
    explanation: str


@dataclass(frozen=True, slots=True)
class NodeStatus:
    id: int
    state: NodeState
    reports: tuple[Report, ...]
    """The latest of each type since it booted."""
    failure: Failure | None
    grpc: str
    metrics: str


@dataclass(frozen=True, slots=True)
class Status:
    """The state of a cluster's nodes, and the faults that hold."""

    note: str
    time_s: float
    nodes: tuple[NodeStatus, ...]
    faults: tuple[Fault, ...]
    """All that hold but crashes and pauses, which are the nodes' states."""
    messages: int
    metrics: str = ""
    """The address of the hub's own page."""


@dataclass(frozen=True, slots=True)
class Traffic:
    """A run's message counts. The first four are totals, which no restart resets."""

    sent: Mapping[int, int]
    received: Mapping[int, int]
    types: Mapping[str, int]
    dropped: Mapping[str, int]
    open_calls: Mapping[int, int]
    in_flight: int
    held: int


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Some of the latest events of a standing cluster."""

    count: int
    """How many events there have been."""
    events: tuple[EncodedEvent, ...]
    gapless: bool
    """They follow directly on those that the asker has."""


@dataclass(frozen=True, slots=True)
class Overview:
    """All that `partita watch` shows of a cluster at one moment."""

    status: Status
    traffic: Traffic
    faults: tuple[Fault, ...]
    """Crashes and pauses too."""
    lines: tuple[EncodedEvent, ...]
    """The latest log lines, failures and faults, as encoded events."""
