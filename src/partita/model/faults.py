"""Describes faults, when they fire, and the network that they disturb."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from partita.model.units import Span, format_duration, format_offset, format_span

NodeFaultKind = Literal["crash", "restart", "pause", "resume"]
RateFaultKind = Literal["loss", "duplicate", "reorder"]
FaultKind = Literal[
    NodeFaultKind, RateFaultKind, "partition", "cut", "heal", "delay", "clock", "byzantine"
]
"""The name of a kind of fault, as in a scenario file: `crash`, `restart`, `pause` and so on."""
Step = Literal["sends", "receives", "reports", "returns", "writes", "completes"]
NodeState = Literal["starting", "running", "paused", "crashed"]

RATE_FAULTS: tuple[FaultKind, ...] = ("loss", "duplicate", "reorder")
"""The faults that strike a share of the messages."""
LINK_QUALITY_FAULTS: tuple[FaultKind, ...] = ("delay", *RATE_FAULTS)
"""The faults that make a link worse without cutting it. Calming the network ends them."""

NODE_MOVES: dict[str, tuple[tuple[NodeState, ...], NodeState]] = {
    "crash": (("running", "paused", "starting"), "crashed"),
    "restart": (("crashed",), "running"),
    "pause": (("running",), "paused"),
    "resume": (("paused",), "running"),
}
"""The states in which each fault can meet a node, and the state in which it leaves it."""

STRATEGIES = ("equivocate", "lie", "silent", "random", "honest")
"""What a traitor may do with a message. The first is the default."""

ANY_NODE = 0
"""A trigger's node, if it counts the steps of all nodes together."""
SELF, PEER = -1, -2
"""In place of an id in a triggered fault: the node that took the step, and the other end of the
message that it sent or received."""
ROLES = {SELF: "self", PEER: "peer"}

CALM_DELAY: Span = (0.001, 0.010)


@dataclass(frozen=True, slots=True)
class Network:
    """How links behave while no fault is on them."""

    delay: Span = CALM_DELAY
    loss: float = 0.0
    duplicate: float = 0.0
    reorder: float | None = None
    """The share of messages held back for others to pass. 0 is FIFO; None follows the model."""
    direct: bool = False
    """Nodes call each other, and the kernel makes the faults. Loss is then of packets."""

    def as_faults(self) -> list["Fault"]:
        """Returns the faults that would make a perfect network behave like this one."""
        return [
            Fault("delay", delay=self.delay),
            Fault("loss", rate=self.loss),
            Fault("duplicate", rate=self.duplicate),
            Fault("reorder", rate=self.reorder or 0.0),
        ]


@dataclass(frozen=True, slots=True)
class Clock:
    """How one node's clock differs from true time."""

    offset_s: float = 0.0
    drift: float = 0.0
    """What it gains each second."""
    since_s: float = 0.0

    def read(self, time_s: float) -> float:
        return time_s + self.offset_s + self.drift * (time_s - self.since_s)


@dataclass(frozen=True, slots=True)
class Fault:
    """One thing that is done to a node or to the network, such as a crash or a partition."""

    kind: FaultKind
    node: int | None = None
    groups: tuple[tuple[int, ...], ...] = ()
    link: tuple[int, int] | None = None
    """One direction of one link. For delay, loss, duplicate and reorder, None is every link."""
    delay: Span | None = None
    rate: float = 0.0
    clock: Clock | None = None
    lasts_s: float | None = None
    """The fault undoes itself after this long."""
    strategy: tuple[str, ...] = ()
    """A traitor's: one of STRATEGIES for each of its messages in turn, over and over."""
    both_ways: bool = False
    """A cut takes the other direction of its link too."""

    def covers(self, source: int, target: int) -> bool:
        """Returns whether this fault of the network lies on that direction of that link."""
        if self.groups:
            return any((source in group) != (target in group) for group in self.groups)
        return self.link in (None, (source, target)) or (
            self.both_ways and self.link == (target, source)
        )

    @property
    def nodes(self) -> list[int]:
        """Every node that the fault names."""
        named = [*(self.link or ()), *(node for group in self.groups for node in group)]
        return named if self.node is None else [self.node]

    @property
    def has_roles(self) -> bool:
        """Whether it names `self` or `peer`, which only its trigger turns into nodes."""
        return any(node in ROLES for node in self.nodes)

    def renamed(self, ids: Mapping[int, int]) -> "Fault":
        """Returns the same fault on other nodes. Those that `ids` lacks stay as they are."""

        def new(node: int) -> int:
            return ids.get(node, node)

        return replace(
            self,
            node=self.node and new(self.node),
            link=self.link and (new(self.link[0]), new(self.link[1])),
            groups=tuple(tuple(map(new, group)) for group in self.groups),
        )

    def may_become(self, injected: "Fault") -> bool:
        """Returns whether some nodes in place of `self` and `peer` make this the injected fault."""
        pairs = zip(self.nodes, injected.nodes, strict=False)
        return self.renamed({role: node for role, node in pairs if role in ROLES}) == injected

    @property
    def mends(self) -> bool:
        """Whether it only ends other faults, as a restart or a heal does."""
        true_clock = self.clock is not None and not (self.clock.offset_s or self.clock.drift)
        loyal = set(self.strategy) == {"honest"}
        return true_clock or loyal or self.kind in ("restart", "resume", "heal")

    def __str__(self) -> str:
        words: list[object] = [self.kind]
        if self.node is not None:
            words.append(node_name(self.node))
        if self.strategy:
            words.append(",".join(self.strategy))
        if self.groups:
            words.append(" | ".join(",".join(map(node_name, group)) for group in self.groups))
        if self.delay:
            words.append(format_span(self.delay))
        if self.kind in RATE_FAULTS:
            words.append(f"{self.rate:g}")
        if self.clock:
            words.append(f"offset {format_offset(self.clock.offset_s)} drift {self.clock.drift:g}")
        if self.link:
            words.append(("–" if self.both_ways else "→").join(map(node_name, self.link)))
        if self.lasts_s is not None:
            words.append(f"for {format_duration(self.lasts_s)}")
        return " ".join(map(str, words))


@dataclass(frozen=True, slots=True)
class Trigger:
    """The moment right after `node` takes `step` for the `count`-th time."""

    node: int
    step: Step
    name: str
    """A message type, a client rpc or a disk key. A node `completes` a `restart`."""
    count: int = 1
    since_s: float = 0.0
    """Steps before this time are not counted."""

    @property
    def has_peer(self) -> bool:
        return self.step in ("sends", "receives")

    def __str__(self) -> str:
        who = "any node" if self.node == ANY_NODE else f"node {self.node}"
        since = f" from {format_duration(self.since_s)}" if self.since_s else ""
        return f"{who} {self.step} {self.name} number {self.count}{since}"


@dataclass(frozen=True, slots=True)
class Planned:
    """A scenario's fault, with the time or the trigger at which it fires."""

    fault: Fault
    at_s: float | None = None
    after: Trigger | None = None

    @property
    def opens(self) -> bool:
        """Whether it holds before any node has started, so that not one message escapes it."""
        return self.fault.kind == "byzantine" and self.at_s == 0


def node_name(node: int) -> str:
    """Returns a node's id as text, or the word `self` or `peer`."""
    return ROLES.get(node) or str(node)


def traitors_in(faults: Iterable[Fault]) -> set[int | None]:
    """Returns every node that is a traitor at some time."""
    return {fault.node for fault in faults if fault.kind == "byzantine" and not fault.mends}


def left_down(faults: Iterable[Fault]) -> int:
    """Returns how many nodes stay crashed if all of these take effect."""
    down = 0
    for fault in faults:
        if fault.kind == "crash" and fault.lasts_s is None:
            down += 1
        elif fault.kind == "restart":
            down -= 1
    return down
