"""Defines the events of a run's trace, which is all that its checkers get to see.

The list holds each node's events in that node's own order, and every send before its delivery.
Times are seconds since all nodes had connected.
"""

from dataclasses import dataclass
from typing import Literal

from partita.model.faults import Fault

BlameKind = Literal["load-error", "exception", "endless-loop", "message-storm", "exit"]
DropReason = Literal["loss", "cut", "crashed", "withheld", "deadline"]


@dataclass(frozen=True, slots=True)
class Frame:
    """One line of the solution."""

    file: str
    line: int
    function: str = ""
    text: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Blame:
    """A mistake that fails a solution whatever the problem, such as an exception."""

    kind: BlameKind
    message: str
    frames: tuple[Frame, ...] = ()
    """Outermost first."""


@dataclass(slots=True)
class Invoke:
    """A client made a call."""

    time: float
    node: int
    call: int
    rpc: str
    data: bytes
    request: int = 0
    """If the client may try again: a number that all the tries of its request share."""


@dataclass(slots=True)
class Serve:
    """The node began to handle a client call."""

    time: float
    node: int
    call: int
    certain: bool = True
    """False for a plain gRPC node: it got the call here, and began at some time before its Return.
    Its sends, too, may have waited in a queue of its own."""


@dataclass(slots=True)
class Return:
    """The node answered a client call."""

    time: float
    node: int
    call: int
    rpc: str
    data: bytes


@dataclass(slots=True)
class Abort:
    """A client call ended because its node was down. It may have taken effect."""

    time: float
    node: int
    call: int
    status: str = ""
    """If the node was up, and an ordinary program ended the call with an error: that error."""


@dataclass(slots=True)
class Send:
    """The node sent a message."""

    time: float
    node: int
    to: int
    message: int
    type: str
    data: bytes
    call: int = 0
    """Positive on a request that wants a reply, and its negative on the reply."""
    where: str = ""
    """The line that sent it. For display only."""
    lan: str = ""
    """One send on a shared link is a row of these events, one for each receiver."""
    meant: bytes | None = None
    """If the node is a traitor and `data` was forged: what its code wrote."""
    rpc: str = ""
    """The path of an ordinary program's own rpc, like `/bully.Bully/Ping`. `type` is then `Ping`
    or `Ping reply`, and the run's `Protos` say how to read `data`."""
    status: str = ""
    """The error with which such a call ended, like `NOT_FOUND: no such key`."""


@dataclass(slots=True)
class Protos:
    """The services of an ordinary program. This event comes first in its trace."""

    time: float
    data: bytes
    """A serialised FileDescriptorSet of its own services. It may be empty."""


@dataclass(slots=True)
class Deliver:
    """The node began to handle a message."""

    time: float
    node: int
    message: int


@dataclass(slots=True)
class Drop:
    """A message to this node was lost."""

    time: float
    node: int
    message: int
    reason: DropReason


@dataclass(slots=True)
class Report:
    """The node told the harness of an outcome, such as a new leader."""

    time: float
    node: int
    type: str
    data: bytes


@dataclass(slots=True)
class Write:
    """The node changed these keys on its disk."""

    time: float
    node: int
    keys: tuple[str, ...]


@dataclass(slots=True)
class Log:
    """The node printed or logged a line."""

    time: float
    node: int
    text: str


@dataclass(slots=True)
class State:
    """The attributes that the node's last step changed. For display only."""

    time: float
    node: int
    changes: dict[str, str]


@dataclass(slots=True)
class Waiting:
    """Where a client call, or a program's thread, stood when the run ended. For display only."""

    time: float
    node: int
    call: int
    """0 for a thread that serves no client."""
    where: str
    what: str = ""
    """Which thread it is, and what it waits for."""
    for_ever: bool = False
    """The wait has no timeout."""
    in_the_way: bool = False
    """Others wait for it with no limit: it blocks an event loop, or serves a peer's call."""


@dataclass(slots=True)
class Preempted:
    """The simulator held a program's thread up, so that others overtook it."""

    time: float
    node: int
    thread: str
    """Its name, or the rpc that it serves."""
    where: str
    """Empty if the thread is not in the program's own code."""
    seconds: float
    """0 if it only let those go first that were ready."""
    code: str = ""
    """The text of the line at `where`."""


@dataclass(slots=True)
class Remark:
    """What the simulator saw inside a program's process, in words. For display only."""

    time: float
    node: int
    text: str


@dataclass(slots=True)
class Failure:
    """The node's code went wrong, as by raising an exception."""

    time: float
    node: int
    blame: Blame


@dataclass(slots=True)
class Epoch:
    """True time, which no node is told. Only a run whose algorithm sets the clocks has this."""

    time: float
    seconds: float
    """What a true clock reads at time zero."""
    rate: float = 1.0
    """What it adds for each second of the run: more, for plain gRPC nodes in a slowed run."""


@dataclass(slots=True)
class Inject:
    """A fault took effect."""

    time: float
    fault: Fault


@dataclass(slots=True)
class Lift:
    """A network fault's time ran out."""

    time: float
    fault: Fault


@dataclass(slots=True)
class Calm:
    """From here on, delays are short and nothing is lost, repeated or held back."""

    time: float


@dataclass(slots=True)
class Stall:
    """The machine kept a node or the hub waiting for a processor."""

    time: float
    seconds: float


@dataclass(slots=True)
class Trouble:
    """The testbed could not go on, through no fault of the solution."""

    time: float
    message: str


@dataclass(slots=True)
class End:
    """The run ended. This event comes last in a trace."""

    time: float
    settled: bool
    """The cluster had its time to settle, so liveness may be judged."""
    idle: bool = False
    """Nothing could have happened any more."""
    touched: tuple[int, ...] = ()
    """For each Inject, how many messages and nodes the fault met."""
    unfired: tuple[str, ...] = ()
    """Planned faults that never took effect, and why."""
    expired: int = 0
    """Calls between two live nodes whose deadline passed while the network held them."""
    busy: bool = False
    """For some of an ordinary program's run, the machine had no processor to spare."""
    abandoned: int = 0
    """Calls between two live nodes that their callers gave up, for any reason."""


Event = (
    Invoke | Serve | Return | Abort | Send | Deliver | Drop | Report | Write | Log | State
    | Waiting | Preempted | Remark | Failure | Epoch | Inject | Lift | Calm | Stall | Trouble | End
    | Protos
)  # fmt: skip
