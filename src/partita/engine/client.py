"""The cluster as a workload sees it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from google.protobuf.message import Message

from partita.engine.backend import Backend, Work
from partita.model.choices import Choices, Stream
from partita.model.faults import Fault, FaultKind
from partita.model.scenario import Scenario
from partita.model.shapes import Peers
from partita.model.trace import Event, Inject, Protos, Report
from partita.node.contract import Contract, Rpc

_SHORTEST_POLL_S, _LONGEST_POLL_S = 0.001, 1.0
_LONG_WAIT_S = 60.0


class NodeDown(Exception):
    """The call's node was down, or went down. The call may have taken effect."""


class Client:
    """A workload's only way to call nodes, to wait and to make random choices.

    A run ends when its workload has made no progress for the settle time. `call`, `sleep` and
    `inject` count as progress. `attempt`, `back_off` and `until` do not, so a run ends even if its
    clients try again for ever.
    """

    def __init__(
        self, backend: Backend, contract: Contract, scenario: Scenario, choices: Choices
    ) -> None:
        self.scenario = scenario
        """The scenario of the run."""
        self.nodes = scenario.nodes
        """The ids of the nodes."""
        self.now = backend.now
        """Called with no arguments, it returns the seconds since the run began."""
        self.reports: dict[tuple[int, str], Report] = {}
        """The latest report of each node and type."""
        self.listeners: list[Callable[[Report], None]] = []
        """Functions that hear every report, for a workload that must miss none."""
        self.calls_made = self.faults_under_way = 0
        self.first_number = 1
        """Where to start numbering things. A cluster that stays up remembers earlier loads."""
        self.progress_s = 0.0
        self._backend, self._rpcs, self._choices = backend, contract.client_rpcs, choices
        self._ids, self._requests = frozenset(scenario.nodes), 0
        self._faults: list[Fault] = []
        self._fault_counts = Counter[tuple[FaultKind, int | None]]()
        self._watchers: list[Callable[[Fault], None]] = []
        self._duration_s = scenario.duration_s
        self._last_fault_s = max((p.at_s or 0 for p in scenario.faults), default=0)

    def stream(self, name: str, *nodes: int) -> Stream:
        """Returns the source of random choices with this name. Give each client its own.

        Each `{}` in the name stands for one of `nodes`, as in `stream("client {}", node)`, so that
        the choices follow their node when the shrinker renames it.
        """
        return self._choices.stream(name, *nodes)

    @property
    def peers(self) -> Peers:
        """The links of the scenario's `topology`."""
        return self.scenario.peers

    @property
    def events(self) -> Sequence[Event]:
        """The trace so far, for a workload that ends a round once its messages have arrived."""
        return self._backend.events

    @property
    def of_program(self) -> bool:
        """Whether the nodes are an ordinary gRPC program, whose calls take threads and time."""
        first = self.events[:1]
        return self.scenario.own_protocol or any(isinstance(each, Protos) for each in first)

    @property
    def is_load(self) -> bool:
        """Whether the workload plays on a cluster that was already up, under `partita load`."""
        return self.first_number > 1

    def fresh_name(self, name: str) -> str:
        """Returns the name itself in a run, and in a load one that no earlier load has used."""
        return f"{name}-{self.first_number}" if self.is_load else name

    @property
    def time_is_up(self) -> bool:
        """Whether the scenario's duration has passed, so that no new operation should begin."""
        return self._duration_s is not None and self.now() >= self._duration_s

    @property
    def more_to_come(self) -> bool:
        """Whether a timed fault, or some of the duration, still lies ahead."""
        return self.now() < (self._duration_s or self._last_fault_s)

    def end_duration(self) -> None:
        self._duration_s = self.now()

    def hear(self, event: Event) -> None:
        if isinstance(event, Report):
            self.reports[event.node, event.type] = event
            for listener in self.listeners:
                listener(event)
        elif isinstance(event, Inject):
            self._faults.append(event.fault)
            self._fault_counts[event.fault.kind, event.fault.node] += 1
            for watcher in self._watchers:
                watcher(event.fault)

    def watch(self, watcher: Callable[[Fault], None]) -> None:
        """Tells a function of every fault of the run, those so far too."""
        self._watchers.append(watcher)
        for fault in self._faults:
            watcher(fault)

    def fault_count(self, node: int, kind: FaultKind) -> int:
        """Returns how many faults of this kind, such as crashes, the node has had so far."""
        return self._fault_counts[kind, node]

    def spawn(self, work: Work) -> None:
        """Runs a coroutine in the background, as a listener must. It may outlast the workload."""
        self._backend.spawn(work)

    async def call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        """Makes one call, and returns its response, or None for `Empty`. Raises `NodeDown`."""
        self._progresses_in(0)
        try:
            return await self.attempt(node, rpc, request)
        finally:
            self._progresses_in(0)

    async def call_if_up(self, node: int, rpc: str, request: Message | None = None) -> Any:
        """Makes one call, and returns None in place of raising `NodeDown`."""
        try:
            return await self.call(node, rpc, request)
        except NodeDown:
            return None

    async def attempt(
        self, node: int, rpc: str, request: Message | None = None, number: int = 0
    ) -> Any:
        """Makes a call that is one try of a request. All its tries have the same `number`."""
        chosen = self.require_call(node, rpc, request)
        self.calls_made += 1
        sent = request.SerializeToString() if request else b""
        data = await self._backend.call(node, rpc, sent, number)
        if data is None:
            raise NodeDown(node)
        return None if chosen.one_way else chosen.response.FromString(data)

    def note_progress(self) -> None:
        """Counts this moment as progress, as when a request that was tried again is answered."""
        self._progresses_in(0)

    def require_call(self, node: int, rpc: str, request: Message | None) -> Rpc:
        if node not in self._ids:
            raise LookupError(f"this run has no node {node!r}: take ids from `client.nodes`")
        if not (chosen := self._rpcs.get(rpc)):
            raise LookupError(f"the clients' rpcs are {', '.join(self._rpcs)}, and not {rpc!r}")
        if request is not None and not isinstance(request, chosen.request):
            raise TypeError(f"{rpc} takes a {chosen.request_name}, not a {type(request).__name__}")
        return chosen

    def new_request_number(self) -> int:
        """Returns a number for `attempt` that no earlier request has had."""
        self._requests += 1
        return self.first_number + self._requests

    async def inject(self, fault: Fault) -> None:
        """Makes a fault, such as the restart by which a node joins."""
        self.faults_under_way += 1  # A real kill takes time, in which the cluster may look idle.
        try:
            await self._backend.inject(fault)
        finally:
            self.faults_under_way -= 1
        self._progresses_in(0)

    def sleep(self, seconds: float) -> Awaitable[None]:
        """Pauses between two requests. However long it is, it is not taken for a deadlock."""
        seconds = min(seconds, self._backend.longest_think_s)
        self._progresses_in(seconds)
        return self._backend.think(seconds)

    def back_off(self, seconds: float) -> Awaitable[None]:
        """Pauses between two tries of one request."""
        return self._backend.sleep(seconds)

    def within(self, work: Work, seconds: float) -> Awaitable[None]:
        """Waits for a coroutine, but no longer than that. It then goes on in the background."""
        return self._backend.within(work, seconds)

    async def until(self, done: Callable[[], bool]) -> None:
        """Waits until a condition holds, such as that the nodes have reported something."""
        began_s = self.now()
        # Two idle polls end a run, so there has to be a look between them.
        longest_s = min(_LONGEST_POLL_S, self._backend.poll_s / 2)
        while not done():
            waited_s, most_s = self.now() - began_s, longest_s
            if waited_s > _LONG_WAIT_S:  # A fault that holds for hours then costs few looks.
                most_s = max(most_s, (await self._backend.activity()).last_fault_s)
            await self._backend.sleep(min(max(_SHORTEST_POLL_S, waited_s / 8), most_s))

    def together(self, clients: Iterable[Work]) -> Awaitable[None]:
        """Runs coroutines side by side, and waits for all of them."""
        return self._backend.together(list(clients))

    def _progresses_in(self, seconds: float) -> None:
        """Notes when the workload last moved, or will next move, by itself."""
        if (time_s := self.now() + seconds) > self.progress_s:
            self.progress_s = time_s
