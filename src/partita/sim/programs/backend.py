"""The `sim` backend for an ordinary program."""

from heapq import heappop

from partita.engine.backend import Activity, Listener, Recording
from partita.engine.event_queue import Entry
from partita.model.setup import Setup
from partita.model.trace import Protos
from partita.sim.backend import Simulator
from partita.sim.programs import disk, system
from partita.sim.programs.hosts import ProgramHosts
from partita.sim.programs.kernel import Timer
from partita.sim.programs.script import Script

_START_POLL_S = 0.001


class ProgramSimulator(Simulator):
    hosts: ProgramHosts  # type: ignore[assignment]

    @staticmethod
    def install() -> None:
        system.install()
        disk.install()

    @property
    def pages(self) -> list[tuple[float, str]]:
        return []

    def _make_hosts(self, setup: Setup, listener: Listener) -> ProgramHosts:  # type: ignore[override]
        script = self._program
        assert isinstance(script, Script)
        assert setup.solution.program
        self.events.append(Protos(0.0, setup.solution.program.protos))
        return ProgramHosts(
            self.scheduler, script, setup, self._choices, listener, detailed=self._detailed
        )

    async def start(self, setup: Setup, listener: Listener) -> None:
        await super().start(setup, listener)
        while not (self._fabric.begun or self.hosts.halted):
            await self.sleep(_START_POLL_S)

    async def stop(self, *, settled: bool, idle: bool) -> Recording:
        self.hosts.audit()
        calls = self.hosts.network
        self._fabric.end(
            settled=settled, idle=idle, expired=calls.expired, abandoned=calls.abandoned
        )
        return Recording(self.events, {})

    async def calm(self) -> None:
        self.hosts.calm()
        await super().calm()

    async def activity(self) -> Activity:
        entries = self._queue.entries
        while entries and (timer := _timer_of(entries[0])) and not timer.action:
            heappop(entries)
        return await super().activity()

    def _may_be_late(self, entry: Entry) -> bool:
        return _timer_of(entry) is not None or super()._may_be_late(entry)


def _timer_of(entry: Entry) -> Timer | None:
    owner = getattr(entry[2], "__self__", None)
    return owner if isinstance(owner, Timer) else None
