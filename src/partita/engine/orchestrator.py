"""Takes a run through its phases, in the same way on every backend."""

from dataclasses import replace
from itertools import count, takewhile
from math import inf

from partita.engine.backend import Activity, Backend, Recording
from partita.engine.client import Client
from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.model.choices import Choices, Schedule
from partita.model.faults import LINK_QUALITY_FAULTS
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import End, Event, Return

_ROUNDING_S = 1e-6
_HASTY_SHARE = 0.35
# An ordinary program is never idle, and its waits are real.
_PROGRAM_POLL_S = 0.25
_PROGRAM_HASTY_S, _PROGRAM_PATIENCE_S, _PROGRAM_LONGEST_QUIET_S = 0.5, 3.0, 10.0
_POLLS_PER_SAFETY_CHECK = 8


class Orchestrator:
    """Boots the nodes, plays workload and faults, calms the network, and lets the cluster settle.

    A failure of the solution or trouble in the testbed ends the run at once.
    """

    def __init__(
        self, backend: Backend, algorithm: Algorithm, scenario: Scenario, choices: Choices
    ) -> None:
        self.client = Client(backend, algorithm.contract, scenario, choices)
        self._backend, self._algorithm, self._scenario = backend, algorithm, scenario
        self._choices = choices
        self._settle_s = algorithm.settle_for(scenario)
        self._working = self._hasty = self._is_program = False
        self._calms_again = False
        """The network has been calmed, but a trigger could still disturb it."""
        self._clients = [self.client]

    async def run(self, solution: Solution, schedule: Schedule) -> Recording:
        await self.start(solution, schedule)
        work = self._play() if schedule.stop_s is None else self._play_until(schedule.stop_s)
        return await self.stop(await self._backend.until_halted(work))

    async def _play_until(self, stop_s: float) -> bool | None:
        async def play() -> None:
            await self._play()

        await self._backend.within(play(), stop_s)
        return None

    async def start(self, solution: Solution, schedule: Schedule, *, held: bool = False) -> None:
        self._hasty, self._is_program = schedule.hasty, solution.program is not None
        setup = self._algorithm.setup(self._scenario, solution, schedule)
        hear = self.client.hear
        if self._algorithm.problem.workload.defines("listen"):
            own = Client(self._backend, self._algorithm.contract, self._scenario, self._choices)
            self._clients, hear = [self.client, own], self._tell_clients
            self._algorithm.problem.workload.listen(own)
        await self._backend.start(replace(setup, held=True) if held else setup, hear)

    def _tell_clients(self, event: Event) -> None:
        for client in self._clients:
            client.hear(event)

    @property
    def _moved_s(self) -> float:
        """The time of any client's last move. An attendant's is no progress, but not idleness."""
        return max(client.progress_s for client in self._clients)

    async def stop(self, idle: bool | None) -> Recording:
        """Ends the run. `idle` is what `wind_down` returned, or None if the run was cut short."""
        recording = await self._backend.stop(settled=idle is not None, idle=bool(idle))
        return Recording(recording.events, {**recording.tape, **self._choices.tape()})

    async def load(self) -> bool:
        """Plays only the workload, on a cluster that is already up, until it ends or is stuck.

        Clients that try again are not stuck while time is left: a fault may yet end. Returns
        whether the workload came to its end.
        """
        self._start_workload(opens=False)
        while self._working and not await self._load_is_stuck():
            await self._backend.sleep(self._backend.poll_s)
        return not self._working

    async def _load_is_stuck(self) -> bool:
        """Whether the workload has stood still for so long that waiting on is of no use."""
        retries = self._algorithm.problem.workload.retries
        left_s = self._left_s(self.client.progress_s)
        if left_s > 0 or (retries and self.client.more_to_come):
            return False
        if left_s + self._algorithm.grace_for(self._scenario) <= 0:
            return True
        # A client that tries again can wake an idle cluster.
        return not retries and (await self._backend.activity()).idle

    async def open(self) -> None:
        await self._algorithm.problem.workload.set_up(self.client)

    def _start_workload(self, *, opens: bool = True) -> None:
        async def work() -> None:
            if opens:
                await self.open()
            await self._scenario.workload.run(self.client)
            self._working = False

        self._working = True
        self._backend.spawn(work())

    async def _play(self) -> bool | None:
        scenario = self._scenario
        timed = [each for each in scenario.faults if each.at_s is not None and not each.opens]
        self._start_workload()
        for planned in sorted(timed, key=lambda each: each.at_s or 0):
            await self._sleep_until(planned.at_s or 0)
            await self._backend.inject(planned.fault)
        await self._sleep_until(scenario.duration_s or 0)
        return await self.wind_down()

    async def wind_down(self) -> bool | None:
        """Lets the cluster settle, first on the scenario's network and then on a calm one.

        Returns whether all is idle, or None if it gave up waiting as the run had failed already.
        """
        if self._is_program:
            return await self._wind_down_program()
        # A slow network gets its time too, but heartbeats would keep it busy for ever.
        patience_s = (10 + 3 * len(self._scenario.nodes)) * self._scenario.longest_delay_s
        if self._hasty:
            whole_s = self._settle_s
            self._settle_s = _HASTY_SHARE * whole_s
            idle = await self._settle(0)
            self._settle_s = whole_s
            if not self._needs_more_time(idle):
                return idle
        if not (idle := await self._settle(patience_s)):
            await self._backend.calm()
            triggered = (each.fault for each in self._scenario.faults if each.after)
            self._calms_again = any(fault.kind in LINK_QUALITY_FAULTS for fault in triggered)
            idle = await self._settle(inf)
        return await self._give_grace(idle)

    async def _wind_down_program(self) -> bool | None:
        """Ends the run once all has been well for a while. One that would fail gets its time."""
        backend, algorithm = self._backend, self._algorithm
        usual_s = min(
            self._settle_s, algorithm.usual_settle_s(self._scenario), _PROGRAM_LONGEST_QUIET_S
        )
        least_s = min(_PROGRAM_HASTY_S, usual_s) if self._hasty else usual_s
        most_s = self._settle_s + algorithm.grace_for(self._scenario)
        calm = False
        for poll in count(1):
            if calm:  # A trigger may have disturbed the network again.
                await backend.calm()
            activity = await backend.activity()
            if activity.idle and not self._working:  # Only the simulator can tell.
                return True
            quiet_s = self._quiet_s(activity, inf if calm else _PROGRAM_PATIENCE_S)
            may_end = not self._working and quiet_s >= least_s and (calm or self._hasty)
            if (may_end and not self._would_fail(idle=False)) or (calm and quiet_s >= most_s):
                break
            if poll % _POLLS_PER_SAFETY_CHECK == 0 and self._has_failed():
                return None
            calm = calm or quiet_s >= (_PROGRAM_PATIENCE_S if self._working else _PROGRAM_HASTY_S)
            await backend.sleep(max(_PROGRAM_POLL_S, -quiet_s if backend.poll_s == inf else 0))
        return False

    def _quiet_s(self, activity: Activity, patience_s: float) -> float:
        """The time since the last call, fault or slow message, as `_settle` counts it."""
        now_s = self._backend.now()
        if self.client.faults_under_way:
            return 0.0
        last_s = max(self.client.progress_s, now_s + activity.last_fault_s)
        return now_s - max(last_s, min(now_s + activity.last_arrival_s, last_s + patience_s))

    def _has_failed(self) -> bool:
        return any(self._algorithm.violations(History(self._scenario, self._backend.events[:])))

    async def _give_grace(self, idle: bool) -> bool:
        """Gives a run that would fail more time, which each call, fault or slow message renews."""
        if idle or not self._needs_more_time(idle):
            return idle
        # What happens at the very deadline still counts.
        self._settle_s += self._algorithm.grace_for(self._scenario) + 2 * _ROUNDING_S
        return await self._settle(inf)

    def _needs_more_time(self, idle: bool) -> bool:
        """Whether the run would fail, or a call has just returned and its client may go on."""
        since_s = self._backend.now() - _ROUNDING_S
        latest = takewhile(lambda event: event.time >= since_s, reversed(self._backend.events))
        returned = not idle and any(isinstance(event, Return) for event in latest)
        return returned or self._would_fail(idle)

    def _would_fail(self, idle: bool) -> bool:
        events = [*self._backend.events, End(self._backend.now(), settled=True, idle=idle)]
        history, judged = History(self._scenario, events), self._algorithm.judged_by(self._scenario)
        return any(each.at_end and each.violation(history) for each in judged)

    async def _settle(self, patience_s: float) -> bool:
        """Waits out the settle time after the last call, fault or slow message.

        Slow messages put the end off by at most `patience_s`. Returns early, with True, if two
        polls in a row show that nothing more can happen.
        """
        backend, client = self._backend, self.client
        idle_since_s = None
        while True:
            if self._calms_again:
                await backend.calm()
            asked_s, progress_s = backend.now(), self._moved_s
            activity = await backend.activity()
            idle = activity.idle and not client.faults_under_way
            still = idle and progress_s == self._moved_s <= asked_s
            if still and idle_since_s == progress_s:
                return True
            idle_since_s = progress_s if still else None
            last_s = max(client.progress_s, backend.now() + activity.last_fault_s)
            landed_s = min(backend.now() + activity.last_arrival_s, last_s + patience_s)
            left_s = self._left_s(max(last_s, landed_s))
            if left_s <= _ROUNDING_S:
                return still
            await backend.sleep(min(left_s, backend.poll_s))

    def _left_s(self, since_s: float) -> float:
        return since_s + self._settle_s - self._backend.now()

    async def _sleep_until(self, time_s: float) -> None:
        if (left_s := time_s - self._backend.now()) > 0:
            await self._backend.sleep(left_s)
