"""What a workload sees of a cluster. A workload waits only through this, not through asyncio."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from google.protobuf.message import Message

from partita.engine.backend import Backend, Work
from partita.model.choices import Choices
from partita.model.faults import Fault
from partita.model.scenario import Scenario
from partita.model.shapes import Peers
from partita.model.trace import Event, Inject, Protos, Report
from partita.node.contract import Contract

_LOOK_S = (0.001, 1.0)
_LONG_WAIT_S = 60.0


class NodeDown(Exception):
    """The call's node was down, or went down. The call may have taken effect."""


class Client:
    def __init__(
        self, backend: Backend, contract: Contract, scenario: Scenario, choices: Choices
    ) -> None:
        self.scenario, self.nodes = scenario, scenario.nodes
        self.now, self.stream = backend.now, choices.stream
        self.reports: dict[tuple[int, str], Report] = {}
        """The latest of each node and type."""
        self.listeners: list[Callable[[Report], None]] = []
        """Each hears every report, for a workload that must miss none."""
        self.calls_made = self.faults_under_way = 0
        self.first_number = 1
        """For things that a workload numbers. A cluster that stays up remembers earlier loads."""
        self.progress_s = 0.0
        """When the workload last moved, or will next move, by itself."""
        self._backend, self._rpcs = backend, contract.client_rpcs
        self._faults: list[Fault] = []
        self._watchers: list[Callable[[Fault], None]] = []
        self._duration_s = scenario.duration_s
        self._last_fault_s = max((p.at_s or 0 for p in scenario.faults), default=0)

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
        """The nodes are an ordinary gRPC program, whose calls take threads and real time."""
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
        """The scenario's duration has passed, so no new operation should begin."""
        return self._duration_s is not None and self.now() >= self._duration_s

    @property
    def more_to_come(self) -> bool:
        """A timed fault, or some of the duration, still lies ahead."""
        return self.now() < (self._duration_s or self._last_fault_s)

    def call_time(self) -> None:
        self._duration_s = self.now()

    def hear(self, event: Event) -> None:
        if isinstance(event, Report):
            self.reports[event.node, event.type] = event
            for listener in self.listeners:
                listener(event)
        elif isinstance(event, Inject):
            self._faults.append(event.fault)
            for watcher in self._watchers:
                watcher(event.fault)

    def watch(self, watcher: Callable[[Fault], None]) -> None:
        """It hears every fault of the run, those so far too, as a failure detector must."""
        self._watchers.append(watcher)
        for fault in self._faults:
            watcher(fault)

    def spawn(self, work: Work) -> None:
        """For a listener or watcher, which cannot wait. The workload may have ended by then."""
        self._backend.spawn(work)

    async def call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        self._moves_in(0)
        try:
            return await self.attempt(node, rpc, request)
        finally:
            self._moves_in(0)

    async def attempt(self, node: int, rpc: str, request: Message | None = None) -> Any:
        """A call that is no progress, so a run ends even if its clients try again for ever."""
        self.calls_made += 1
        data = await self._backend.call(node, rpc, request.SerializeToString() if request else b"")
        if data is None:
            raise NodeDown(node)
        chosen = self._rpcs[rpc]
        return None if chosen.one_way else chosen.response.FromString(data)

    async def inject(self, fault: Fault) -> None:
        """A real kill or restart takes time, in which the cluster may look idle."""
        self.faults_under_way += 1
        try:
            await self._backend.inject(fault)
        finally:
            self.faults_under_way -= 1
        self._moves_in(0)

    def sleep(self, seconds: float) -> Awaitable[None]:
        """A pause for thought, which is not taken for a deadlock however long it is."""
        seconds = min(seconds, self._backend.longest_think_s)
        self._moves_in(seconds)
        return self._backend.think(seconds)

    def back_off(self, seconds: float) -> Awaitable[None]:
        """A pause between two attempts. Like them, it is no progress."""
        return self._backend.sleep(seconds)

    def within(self, work: Work, seconds: float) -> Awaitable[None]:
        """Waits for `work`, but no longer than that. It then goes on in the background."""
        return self._backend.within(work, seconds)

    async def until(self, done: Callable[[], bool]) -> None:
        """A wait for the nodes. It is no progress, so a run in which they never act still ends."""
        began_s = self.now()
        # Two idle polls end a run, so there has to be a look between them.
        longest_s = min(_LOOK_S[1], self._backend.poll_s / 2)
        while not done():
            waited_s, most_s = self.now() - began_s, longest_s
            if waited_s > _LONG_WAIT_S:  # A fault that holds for hours then costs few looks.
                most_s = max(most_s, (await self._backend.activity()).last_fault_s)
            await self._backend.sleep(min(max(_LOOK_S[0], waited_s / 8), most_s))

    def together(self, clients: Iterable[Work]) -> Awaitable[None]:
        return self._backend.together(list(clients))

    def _moves_in(self, seconds: float) -> None:
        if (time_s := self.now() + seconds) > self.progress_s:
            self.progress_s = time_s
