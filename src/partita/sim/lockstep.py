"""Runs real nodes in lockstep, on the simulator's clock and network.

Each node is handed one message, call or timer, and time stands still until it has dealt with it.
Waits are skipped, so a warm cluster makes many runs a second, whatever else the machine does.
"""

from collections.abc import Mapping
from heapq import heappop
from math import inf

from partita.engine.backend import Activity, Listener
from partita.engine.event_queue import EventQueue
from partita.model.choices import Choices
from partita.model.limits import STEPS_PER_MESSAGE, TURN_BUDGET
from partita.model.setup import Setup
from partita.sim.fibers import Fiber, suspend
from partita.sim.loop import Scheduler
from partita.sim.remote import Hub, RemoteHosts
from partita.sim.virtual import VirtualBackend

_LONGEST_LOOK_S = 0.25
_SHORTEST_LINGER_S = 0.002
_SLOW_RUN_S = 20.0
_LISTENING_SHARE = 0.1
_OWN_TIMER_S = 0.2
"""In a paced run, a node that acts this long after its turn has a timer of its own."""

OWN_TIMERS = "a node has timers of its own, which go on while the run's clock stands still"


class _Turns(Scheduler):
    def __init__(self, owner: "Lockstep") -> None:
        super().__init__(EventQueue())
        self._owner = owner

    def run(self, steps: int) -> None:
        queue, limit = self.queue, self.steps + steps
        while self.steps < limit and not self.stopped:
            if self.ready:
                self._run_ready()
            elif self._owner.may_go_to(queue.entries[0][0] if queue.entries else inf):
                entry = heappop(queue.entries)
                due_s, _, action, *_ = entry
                queue.now = max(queue.now, due_s)
                self.steps += 1
                action(entry)


class Lockstep(VirtualBackend[RemoteHosts]):
    """The backend for one run. If `paced`, no wait is skipped, so a node's own clock keeps up."""

    def __init__(
        self,
        hub: Hub,
        seats: Mapping[int, int],
        choices: Choices,
        *,
        paced: bool = False,
        quiet_s: float = 0.0,
    ) -> None:
        super().__init__(_Turns(self), choices)
        self.lingered_s = 0.0
        self._hub, self._seats, self._paced, self._quiet_s = hub, seats, paced, quiet_s
        self._lingerer: tuple[Fiber, float, int] | None = None
        self._waited_s = 0.0
        self._next_check_s = _SLOW_RUN_S

    @property
    def guesses(self) -> bool:
        """Whether some node might have done more by now, had it had real time to spare."""
        return self.hosts.unsure or self.hosts.late

    def _make_hosts(self, setup: Setup, listener: Listener) -> RemoteHosts:
        hosts = RemoteHosts(self.scheduler, self._hub, self._seats, listener)
        hosts.may_be_late, hosts.quiet_s = not setup.bounded, self._quiet_s
        return hosts

    async def _catch_up(self) -> None:
        await super()._catch_up()
        await self.sleep(0)

    def _between_slices(self) -> None:
        budget = TURN_BUDGET + STEPS_PER_MESSAGE * self._fabric.messages
        if self.hosts.turns > budget and not self.hosts.halted:
            self._fabric.trouble(f"the run used up its {budget:,} turns, nearly all on timers")

    async def activity(self) -> Activity:
        idle = not (
            self._queue.entries or self.scheduler.ready or (self._paced and self.hosts.unsure)
        )
        return self._fabric.activity(idle=idle)

    async def linger(self, seconds: float) -> float:
        """Lets real time pass until a node does something, up to `seconds`. Returns how much."""

        def arrange(fiber: Fiber) -> None:
            self._lingerer, self._waited_s = (fiber, seconds, self.hosts.outputs), 0.0

        self.hosts.be_punctual()
        await suspend(arrange)
        self.lingered_s += self._waited_s
        return max(self._waited_s, _SHORTEST_LINGER_S)

    def may_go_to(self, due_s: float) -> bool:
        """Whether the clock may jump to `due_s`. If real time must get there, it waits a little."""
        hosts, queue = self.hosts, self._queue
        if not hosts.halted and self._has_own_timers():
            self._fabric.trouble(OWN_TIMERS)
        if self.scheduler.ready:
            return False
        if not (self._paced or self._lingerer) or hosts.halted:
            return True
        left_s = due_s - queue.now
        if self._lingerer:
            fiber, seconds, outputs = self._lingerer
            if hosts.outputs != outputs or self._waited_s >= seconds:
                self._lingerer = None
                fiber.wake(None)
                return False
            left_s = min(left_s, seconds - self._waited_s)
        if due_s <= queue.now:
            return True
        waited_s = hosts.wait(min(left_s, _LONGEST_LOOK_S))
        # Only listening counts, and a machine that kept the harness waiting kept the nodes too.
        self._waited_s += min(waited_s, 2 * _LONGEST_LOOK_S)
        queue.now = min(due_s, queue.now + waited_s)
        return False

    def _has_own_timers(self) -> bool:
        """Whether a node has real timers, which can make messages faster than turns deliver.

        To find out, a run whose turns have taken long stops for a moment. Nodes that only answer
        what they are given soon fall silent, and those with timers of their own do not.
        """
        hosts = self.hosts
        if self._paced and hosts.lag_s > _OWN_TIMER_S:
            return True
        if not hosts.unsure or hosts.busy_s < self._next_check_s:
            return False
        pause_s = _LISTENING_SHARE * self._next_check_s
        self._next_check_s = 2 * hosts.busy_s
        hosts.stay_silent(pause_s)
        return hosts.stay_silent(pause_s) > 0
