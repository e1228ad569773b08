"""The `sim` backend: every node in this process, on a virtual clock."""

import gc

from partita.engine.backend import Listener
from partita.engine.event_queue import Entry, EventQueue
from partita.model.choices import Choices
from partita.model.limits import STEP_BUDGET, STEPS_PER_MESSAGE
from partita.model.setup import Setup
from partita.node import fixed_environment
from partita.node.contract import contract_of
from partita.node.program import Program
from partita.sim import futures, stepper
from partita.sim.hosts import SimulatedHosts
from partita.sim.loop import Handle, Scheduler
from partita.sim.virtual import VirtualBackend

_SLICES_PER_COLLECTION = 50
_LONG_WAIT_S = 100.0
_RESTLESS_MESSAGES = 1_000


class Simulator(VirtualBackend[SimulatedHosts]):
    def __init__(
        self,
        program: Program,
        choices: Choices,
        *,
        detailed: bool = True,
        picker: stepper.Picker | None = None,
    ) -> None:
        super().__init__(Scheduler(EventQueue()), choices, picker)
        self._program, self._detailed = program, detailed
        self._slices = 0
        futures.restart_serials()

    @staticmethod
    def install() -> None:
        """Changes what this kind of simulator needs changed in the whole process."""

    @property
    def pages(self) -> list[tuple[float, str]]:
        """The solution's own metrics, in a detailed run."""
        return self.hosts.sampler.pages if self.hosts.sampler else []

    @property
    def has_aged(self) -> bool:
        """Whether it has outlived a collection of young objects, so only a full one frees it."""
        return self._slices >= _SLICES_PER_COLLECTION

    def close(self) -> None:
        super().close()
        self.scheduler.leave()
        fixed_environment.reset()

    def _make_hosts(self, setup: Setup, listener: Listener) -> SimulatedHosts:
        contract = contract_of(setup.api)
        return SimulatedHosts(
            self.scheduler, self._program, contract, listener, detailed=self._detailed
        )

    def _between_slices(self) -> None:
        if self.scheduler.stopped:
            return
        # Collecting at fixed steps, and only then, keeps finalisers in the same place each run.
        self._slices += 1
        if self._slices % _SLICES_PER_COLLECTION == 0:
            gc.collect(0)
        if self._fabric.setup.schedule.late_timers:
            self._skip_long_wait()
        budget = STEP_BUDGET + STEPS_PER_MESSAGE * self._fabric.messages
        if self.scheduler.steps > budget and not self.hosts.halted:
            self._fabric.trouble(
                f"the run used up its {budget:,} steps, nearly all on timers and tasks. "
                "Wait on an asyncio.Event instead of polling"
            )

    def _skip_long_wait(self) -> None:
        """Skips a long wait in which a solution only polls. Its timers just fire late."""
        queue = self._queue
        punctual = (entry[0] for entry in queue.entries if not self._may_be_late(entry))
        next_s = min(punctual, default=queue.now)  # The harness may be between two waits.
        if next_s - queue.now > _LONG_WAIT_S:
            queue.now = next_s - 1

    def _may_be_late(self, entry: Entry) -> bool:
        """Whether an entry may be put off: a timer, or a message that is only resent or a beat."""
        restless = self._fabric.setup.lossy or self._fabric.messages > _RESTLESS_MESSAGES
        if restless and entry[2] == self._fabric.arrive:
            return bool(entry[0] - self._queue.now < _LONG_WAIT_S)
        return isinstance(getattr(entry[2], "__self__", None), Handle)
