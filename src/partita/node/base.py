"""Defines the class that every solution extends."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from collections.abc import Awaitable
    from logging import Logger
    from random import Random

    from google.protobuf.message import Message

    from partita.model.topology import Link, View
    from partita.node.disk import Disk


class Node:
    """One process of a distributed algorithm.

    Write a method for each rpc in the algorithm's `.proto` files, named in snake case:

        def acquire(self, request): ...             # a client's rpc; None stands for Empty
        def on_request(self, sender, message): ...  # a peer's rpc

    Any of them, and `start`, may be `async def`. Handlers start in delivery order, and one that
    awaits does not block the next. Timers and tasks are asyncio's own. Every name that is not
    listed here is yours, and `__init__(self)` may already use all that is.
    """

    id: int
    """This node's id, a positive integer."""
    nodes: list[int]
    """The ids that it knows at boot, its own among them, sorted."""
    peers: list[int]
    """The ids that it has a link to, sorted, without its own."""
    incoming: list[int]
    """The ids that have a link to it, sorted, without its own."""
    role: str
    """Its role, or "" where the algorithm has none."""
    links: list[Link]
    """Its weighted links and shared LANs, where the model has them."""
    routes: dict[int, int]
    """The next hop toward each id, where the model gives unicast routes."""
    distances: dict[int, int]
    """The sum of the weights along each of `routes`."""
    params: dict[str, Any]
    """The algorithm's parameters. Durations are seconds."""
    disk: Disk
    """A mapping that survives a crash."""

    __runtime: _Runtime

    def start(self) -> Awaitable[None] | None:
        """Runs on every boot. Handlers wait for it, up to its first await."""
        return None

    def send(self, to: int | Link, message: Message) -> None:
        """Send one way, to a peer, to this node itself or on a link. Never blocks."""
        self.__runtime.send(to, message)

    def broadcast(self, message: Message) -> None:
        """Send one way to each of `peers`. A crash can fall between two of the sends."""
        self.__runtime.broadcast(message)

    async def call(self, to: int, message: Message, timeout: float | None = None) -> Any:
        """Send a request and return its reply, or raise `TimeoutError`. Never retries."""
        return await self.__runtime.call(to, message, timeout)

    def report(self, message: Message) -> None:
        """Tell the harness of an outcome: a leader, a delivery, a decision."""
        self.__runtime.report(message)

    def nodes_with(self, role: str) -> list[int]:
        """Returns the known ids that have this role, sorted."""
        return sorted(node for node, its in self.__runtime.view.roles.items() if its == role)

    def now(self) -> float:
        """Returns the time on this node's clock, in seconds."""
        return self.__runtime.now()

    if TYPE_CHECKING:
        random: Random
        """A generator that is seeded for this node and run."""
        logger: Logger
        """Its lines go into the trace, as those of `print` do."""


class _Runtime(Protocol):
    """The part of `runtime.Runtime` that the methods of a `Node` call."""

    view: View

    def send(self, to: int | Link, message: Message) -> None: ...
    def broadcast(self, message: Message) -> None: ...
    async def call(self, to: int, message: Message, timeout_s: float | None) -> Message: ...
    def report(self, message: Message) -> None: ...
    def now(self) -> float: ...


class _OnFirstUse:
    """A member that is costly to make and that a solution may replace."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, node: Node | None, owner: type) -> Any:
        return self if node is None else getattr(vars(node)[RUNTIME_ATTRIBUTE], self._name)


RUNTIME_ATTRIBUTE = "_Node__runtime"
for _name in ("random", "logger"):
    setattr(Node, _name, _OnFirstUse(_name))

MEMBERS = frozenset(name for name in (*vars(Node), *Node.__annotations__) if name[0] != "_")
