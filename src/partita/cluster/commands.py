"""The commands that the harness sends to the hub, each with the type of its reply."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Generic, TypeVar, get_args

import msgspec

from partita.cluster.wire import Call, EncodedEvent, EventBatch, NodeExit, Order, Overview, Status
from partita.engine.backend import Activity, Pattern
from partita.engine.calls.answers import Closing
from partita.engine.calls.tunnel import Forward, Forwarded
from partita.model.codec import from_json, to_json
from partita.model.faults import Fault
from partita.model.setup import Setup
from partita.model.trace import Send

Reply = TypeVar("Reply")


class Command(msgspec.Struct, Generic[Reply], tag_field="command", tag=True):
    """A request to the hub. A subclass of `Command[X]` is answered with an `X`."""

    def encode_reply(self, reply: Reply) -> str:
        return to_json(reply)

    def decode_reply(self, text: str) -> Reply:
        reply: Reply = from_json(_reply_type(type(self)), text)
        return reply


@cache
def _reply_type(kind: Any) -> Any:
    (base,) = kind.__orig_bases__
    (reply,) = get_args(base)
    return reply


# The connection.


class Ping(Command[None]):
    """Does nothing. The reply shows that the hub is there."""


class Subscribe(Command[None]):
    """Has the hub send every later event to this connection."""


# A run.


class BeginRun(Command[None]):
    """Boots the nodes of a new run, and is answered once they have all started."""

    setup: Setup
    seats: Mapping[int, int]
    """For each node, the number of the process or container that runs it."""
    note: str = ""
    """Text that `Status` gives to whoever joins a standing cluster later."""


class EndRun(Command[None]):
    """Closes the trace, and gets each process ready for another run."""

    settled: bool
    idle: bool


class GetActivity(Command[Activity]):
    """Asks whether the run is idle. Every running node first catches up with its stream."""


class DrainTape(Command[dict[str, list[int]]]):
    """Asks for the random choices that were made since it was last sent."""


class GetLockstepPort(Command[int]):
    """Asks for the port on which the hub takes connections for lockstep."""


# Client calls.


class CallNode(Command[bytes | None]):
    """Makes a client call. The reply is its response, or None if its node was down."""

    call: Call


class OpenCall(Command[int]):
    """Records the start of an adapter's call. The reply is its number, or 0 if the node is down."""

    call: Call


class CloseCall(Command[bytes | None]):
    """Records the end of an adapter's call.

    The reply is its response, or None if it has none or its node has crashed since.
    """

    closing: Closing


class ForwardRpc(Command[Forwarded]):
    """Makes one of an adapter's rpcs on a node of an ordinary program."""

    rpc: Forward


class GetAddresses(Command[dict[int, str]]):
    """Asks for the ADDRESS of each node of a program, by which an adapter's hint may name it."""


# Faults.


class InjectFault(Command[None]):
    """Applies a fault, and is answered once it holds."""

    fault: Fault


class InjectOwnedFault(Command[None]):
    """Applies a fault for the `chaos` command that `owner` names."""

    owner: str
    fault: Fault


class GetOwnedFaults(Command[list[Fault]]):
    """Asks for the faults that still belong to one `chaos` command."""

    owner: str


class CalmNetwork(Command[None]):
    """Ends all delay, loss, duplication and reordering."""


class CountLostPackets(Command[dict[str, int]]):
    """Asks how many of an existing system's packets each current network fault has lost."""


# Holding messages back.


class HoldMessages(Command[None]):
    """Keeps the messages that match from being delivered."""

    pattern: Pattern


class GetHeldMessages(Command[list[Send]]):
    """Asks for the messages that are now held."""


class AdmitMessage(Command[None]):
    """Delivers the held message with this number."""

    message: int


class ReleaseMessages(Command[None]):
    """Delivers all held messages, and holds no more."""


# The nodes' processes, which only the harness can start and signal.


class TakeOrders(Command[list[Order]]):
    """Asks what the hub wants done to processes. Each order is handed out once."""


class GetEmptySeats(Command[list[int]]):
    """Asks which seats the last run has left without a process."""


class NodeLaunched(Command[None]):
    """Tells the hub that a new process has been started at a seat."""

    seat: int


class NodeExited(Command[None]):
    """Tells the hub that a node's process has ended by itself, and why."""

    exit: NodeExit


# Looking at a cluster.


class GetStatus(Command[Status]):
    """Asks for the state of each node, and the faults that hold."""


class GetOverview(Command[Overview]):
    """Asks for the status, the traffic so far, and this many of the latest log lines."""

    lines: int


class GetEvents(Command[EventBatch]):
    """Asks for the events after the first `known`, or all that are kept if some are gone."""

    known: int


class GetLog(Command[list[EncodedEvent]]):
    """Asks for the latest log lines, failures and faults."""


class Scrape(Command[list[str]]):
    """Asks for the Prometheus pages of the hub and the nodes.

    The hub fetches them, since the harness cannot reach container addresses on every system.
    """


AnyCommand = (
    Ping | Subscribe | BeginRun | EndRun | GetActivity | DrainTape | GetLockstepPort
    | CallNode | OpenCall | CloseCall | ForwardRpc | GetAddresses
    | InjectFault | InjectOwnedFault | GetOwnedFaults | CalmNetwork | CountLostPackets
    | HoldMessages | GetHeldMessages | AdmitMessage | ReleaseMessages
    | TakeOrders | GetEmptySeats | NodeLaunched | NodeExited
    | GetStatus | GetOverview | GetEvents | GetLog | Scrape
)  # fmt: skip
