"""Parts for a lab whose clients are nodes of the cluster, each with one user of its own."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from operator import attrgetter
from typing import Any, Generic, Protocol, TypeVar

from google.protobuf.message import Message

from partita.engine.client import Client, NodeDown
from partita.engine.settings import Counts, DurationSpan
from partita.engine.workload import Workload
from partita.kit.clients import Turns
from partita.model.choices import Stream
from partita.model.faults import Fault
from partita.model.units import Span

_DEFAULT_TURNS = 6
_RETRY_S = 0.25
_POSITION = attrgetter("at")
Turn = Callable[[int, Stream], Awaitable[None]]
"""Makes the calls of one turn at a node, with that node's choices."""


class ClientNodes(Workload):
    """A workload in which each client node takes one turn after another. A subclass has `run`."""

    calls: Counts | None = None
    """Turns per client. By default six, and more while the scenario has more to come."""
    think: DurationSpan = (0.0, 0.02)
    """Before each turn."""

    async def take_turns(self, client: Client, nodes: Iterable[int], turn: Turn) -> None:
        """Plays the turns of all these nodes at once. One that meets a crashed node is given up."""

        async def play(node: int) -> None:
            choices = client.stream("client {}", node)
            async for _ in Turns(client, choices, self.calls, self.think, _DEFAULT_TURNS):
                try:
                    await turn(node, choices)
                except NodeDown:
                    await client.sleep(_RETRY_S)

        await client.together(map(play, nodes))


def draw_think(choices: Stream, pause_s: float) -> Span:
    """Draws a `think` of up to 0, 1 or 4 times the search's pause. A long pause is not exceeded."""
    longest = 4 if pause_s < 1 else 1
    return 0.0, round(choices.pick([0, 1, longest]) * pause_s, 6)


class PatientCaller:
    """Makes calls for users who, if their node is down, wait until it has restarted."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._restarts = Counter[int | None]()
        client.watch(self._on_fault)

    async def call(self, node: int, rpc: str, request: Message) -> Any:
        """Returns the response. If the node is down, returns None once it is back or time is up."""
        client, before = self._client, self._restarts[node]
        try:
            return await client.call(node, rpc, request)
        except NodeDown:
            await client.until(lambda: self._restarts[node] > before or client.time_is_up)
            return None

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind == "restart":
            self._restarts[fault.node] += 1


class _Interval(Protocol):
    @property
    def at(self) -> int: ...
    @property
    def node(self) -> int: ...
    @property
    def returned_at(self) -> int | None: ...


CallT = TypeVar("CallT", bound=_Interval)


class OpenCalls(Generic[CallT]):
    """Tells a checker which call a node was in, where each node makes one call at a time."""

    def __init__(self, calls: Iterable[CallT]) -> None:
        self._by_node: defaultdict[int, list[CallT]] = defaultdict(list)
        for call in calls:
            self._by_node[call.node].append(call)

    def at(self, node: int, at: int) -> CallT | None:
        """Returns the node's latest call before this position, unless it had returned by then."""
        calls = self._by_node[node]
        begun = bisect_right(calls, at, key=_POSITION)
        if not begun:
            return None
        call = calls[begun - 1]
        return call if call.returned_at is None or at < call.returned_at else None
