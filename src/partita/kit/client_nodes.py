"""Parts for a lab whose clients are nodes of the cluster, each with one user of its own."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from math import inf
from typing import Annotated, Any, Generic, Protocol, TypeVar

from google.protobuf.message import Message

from partita.engine.client import Client, NodeDown
from partita.engine.records import group_by, last_before
from partita.engine.settings import Counts, DurationSpan, Pauses
from partita.engine.workload import Workload
from partita.kit.clients import Turns
from partita.model.choices import Stream
from partita.model.units import Span

_DEFAULT_TURNS = 6
_RETRY_S = 0.25
Turn = Callable[[int, Stream], Awaitable[None]]
"""Makes the calls of one turn at a node, with that node's choices."""


def draw_think(choices: Stream, pause_s: float) -> Span:
    """Draws a `think` of up to 0, 1 or 4 times the search's pause. A long pause is not exceeded."""
    longest = 4 if pause_s < 1 else 1
    return 0.0, round(choices.pick([0, 1, longest]) * pause_s, 6)


class ShortPauses(Pauses):
    """Marks a `DurationSpan` that a search draws as `draw_think` does."""

    def draw(self, choices: Stream, pause_s: float) -> Span:
        return draw_think(choices, pause_s)


class ClientNodes(Workload):
    """A workload in which each client node takes one turn after another. A subclass has `run`."""

    calls: Counts | None = None
    """Turns per client. By default six, and more while the scenario has more to come."""
    think: Annotated[DurationSpan, ShortPauses()] = (0.0, 0.02)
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


async def call_patiently(client: Client, node: int, rpc: str, request: Message) -> Any:
    """Makes one call. If the node is down, it returns None once the node is back or time is up."""
    before = client.fault_count(node, "restart")
    try:
        return await client.call(node, rpc, request)
    except NodeDown:
        await client.until(
            lambda: client.fault_count(node, "restart") > before or client.time_is_up
        )
        return None


@dataclass(slots=True, eq=False)
class CallSpan:
    """Where a client's call began and ended. A lab's subclass adds what it learns of the call."""

    at: int
    node: int
    _: KW_ONLY
    returned_at: int | None = None
    aborted: bool = False

    @property
    def until(self) -> float:
        """The position of its return, or infinity."""
        return inf if self.returned_at is None else self.returned_at

    @property
    def last(self) -> int:
        """The position of its return, or of its start if it has none."""
        return self.at if self.returned_at is None else self.returned_at

    @property
    def marks(self) -> tuple[int, ...]:
        """The positions of its start and of any return, for a `Finding`."""
        return (self.at,) if self.returned_at is None else (self.at, self.returned_at)

    def returned_before(self, position: int) -> bool:
        """Returns True if it had returned before this position."""
        return self.until < position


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
        self._by_node = group_by(calls, lambda call: call.node)

    def at(self, node: int, at: int) -> CallT | None:
        """Returns the node's latest call before this position, unless it had returned by then."""
        call = last_before(self._by_node[node], at + 1)
        return call if call and (call.returned_at is None or at < call.returned_at) else None
