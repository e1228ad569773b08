"""Runs an ordinary program on many clusters at once, behind hubs that stay warm."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self, TypeVar

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.machines import UNGUARDED, BuildFailed, ClusterSpec, Guard, Machines
from partita.cluster.session import Session
from partita.engine.backend import Listener
from partita.model.errors import MachineError
from partita.model.setup import Setup, Solution
from partita.model.trace import Blame, Failure, Trouble
from partita.problems import find
from partita.runner import doubts
from partita.runner.admission import Admission, usual_clusters
from partita.runner.cluster import play
from partita.runner.progress import ProgressTicker
from partita.runner.trial import Outcome, Trial, judged, within_model

T = TypeVar("T")
_ATTEMPTS = 3
_CLUSTERS_PER_HUB = 16
"""A hub has one thread, which so many clusters keep busy."""
_MOST_HUBS = 4
_RERUNS = (3, 2, 1)
"""How many run side by side, each time that a doubtful failure is tried again."""
_MOST_UNDECIDED = 2
"""After so many failures that no rerun could decide, the machine is too busy for more."""
_STOP_S = 10.0


@dataclass(frozen=True, eq=False)
class _Slot:
    """One of the clusters that a hub can hold side by side."""

    hub: Machines
    number: int


class _Cluster(RealCluster):
    on_started: Callable[[], None]

    async def start(self, setup: Setup, listener: Listener) -> None:
        await super().start(setup, listener)
        self.on_started()


class ProgramRunner:
    def __init__(
        self,
        backend: str,
        solution: Solution,
        size: int,
        say: Callable[[str], None],
        *,
        jobs: int | None = None,
        guard: Guard = UNGUARDED,
    ) -> None:
        """A run has up to `size` nodes. `jobs` clusters run at once, or as many as fit."""
        self.solution, self.status = solution, ProgressTicker(say)
        self._backend, self._seats, self._guard = backend, range(1, size + 1), guard
        self._jobs = jobs
        self._stack = ExitStack()
        self._free: list[_Slot] = []
        self._sessions: dict[_Slot, Session] = {}
        self._connected = AsyncExitStack()
        self._unbuilt: Blame | None = None
        self._has_passed = False
        self._undecided = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(self.status)
            try:
                self._start_hubs(stack, self._jobs or usual_clusters())
            except BuildFailed as failure:
                self._unbuilt = failure.blame
            self._admission = Admission(len(self._free), adapts=self._jobs is None)
            self._loop = stack.enter_context(asyncio.Runner())
            stack.callback(lambda: self.drive(self._connected.aclose()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.status.doing = lambda: "Stopping"
        self._stack.close()

    def _start_hubs(self, stack: ExitStack, clusters: int) -> None:
        share = ceil(clusters / min(ceil(clusters / _CLUSTERS_PER_HUB), _MOST_HUBS))
        spec, say = ClusterSpec.of(self.solution), self.status.say
        for _ in range(_MOST_HUBS):
            if missing := clusters - len(self._free):
                hub = stack.enter_context(
                    lifecycle.cluster(self._backend, self._seats, say, spec=spec, guard=self._guard)
                )
                slots = min(missing, share, hub.slots or share)
                self._free += [_Slot(hub, number) for number in range(slots)]
        self._free.sort(key=lambda slot: slot.number)  # The hubs take turns.

    @property
    def running(self) -> int:
        return self._admission.running

    def leave_room(self) -> None:
        """Starts clusters at a slower pace, so that the machine is never full for long."""
        self._admission.leaves_room = True

    def drive(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs a coroutine that awaits this runner's methods."""
        return self._loop.run(work)

    def run(self, trial: Trial) -> Outcome:
        (outcome,) = self.run_all([trial])
        return outcome

    def run_all(self, trials: Sequence[Trial]) -> list[Outcome]:
        """Makes these runs side by side, and gives each the verdict of `confirmed`."""

        async def one(trial: Trial) -> Outcome:
            return await self.confirmed(await self.play(lambda: trial))

        async def together() -> list[Outcome]:
            return await asyncio.gather(*map(one, trials))

        self.status.doing = lambda: f"scenarios: {self.running} under way"
        return self.drive(together())

    async def play(self, plan: Callable[[], Trial], *, rerun: bool = False) -> Outcome:
        """Makes one run, which is planned once there is room. It may be cancelled at any time."""
        if self._unbuilt:
            return judged(plan(), [Failure(0, 0, self._unbuilt)], None)
        async with self._admission.turn(rerun=rerun) as started:
            trial = plan()
            for _ in range(_ATTEMPTS):
                outcome = await self._attempt(trial, started)
                if not any(isinstance(event, Trouble) for event in outcome.events):
                    break
        algorithm = find(trial.scenario.algorithm)
        if not (trial.scenario.violates or algorithm.model.departures(trial.scenario)):
            outcome = within_model(algorithm, outcome)
        self._has_passed |= outcome.judgement.verdict == "pass"
        return outcome

    async def _attempt(self, trial: Trial, started: Callable[[], None]) -> Outcome:
        try:
            async with self._cluster() as cluster:
                cluster.on_started = started
                outcome = await play(cluster, trial, self.solution)
        except MachineError as error:
            outcome = judged(trial, [Trouble(0, str(error))], None)
        # A tape would run out in a faster run, and leave its clients no pauses. The seed does not.
        return replace(outcome, tape=None)

    @asynccontextmanager
    async def _cluster(self) -> AsyncIterator[_Cluster]:
        slot = self._free.pop(0)  # Slots that have been used come first, since they are warm.
        try:
            if slot not in self._sessions:
                session = Session(slot.hub, slot.number)
                self._sessions[slot] = await self._connected.enter_async_context(session)
            cluster = _Cluster(self._sessions[slot], self._seats)
            try:
                yield cluster
            except asyncio.CancelledError:
                with suppress(Exception):  # The run may not have begun, or the hub is gone.
                    await asyncio.wait_for(cluster.stop(settled=False, idle=False), _STOP_S)
                raise
        finally:
            self._free.insert(0, slot)

    async def confirmed(self, outcome: Outcome) -> Outcome:
        """Makes a doubtful failure again while no other cluster starts.

        It stands if it comes back with no harmful stall. If it does not come back, the result is
        a rerun that passed. If it only comes back under stalls, the run is inconclusive.
        """
        # If the program has started before, another process may have taken a node's port.
        at_boot = outcome.breaks("load-error") and not outcome.events[-1].time
        if not ((at_boot and self._has_passed) or doubts.is_doubtful(outcome)):
            return doubts.beyond_doubt(outcome)
        async with self._admission.alone():
            # A race may need more than one round to come back, and a stall is the better excuse.
            least_rounds = 1 if doubts.harmful_stall(outcome) else 2
            counts = _RERUNS if self._undecided < _MOST_UNDECIDED else ()
            for rounds, count in enumerate(counts, 1):
                reruns = await self.until(doubts.came_back, [outcome.trial] * count, rerun=True)
                if doubts.came_back(reruns[-1]):
                    return reruns[-1]
                passed = all(each.judgement.verdict == "pass" for each in reruns)
                if passed and rounds >= least_rounds:
                    return replace(reruns[0], excused=True)
            self._undecided += 1
        return doubts.undecided(outcome)

    async def until(
        self, enough: Callable[[Outcome], bool], trials: Sequence[Trial], *, rerun: bool = False
    ) -> list[Outcome]:
        """Makes these runs side by side, until one is `enough`. Lists them as they ended."""
        tasks = [asyncio.create_task(self.play(_just(trial), rerun=rerun)) for trial in trials]
        outcomes = []
        try:
            for ended in asyncio.as_completed(tasks):
                outcomes.append(await ended)
                if enough(outcomes[-1]):
                    break
        finally:
            await cancel(tasks)
        return outcomes


def _just(trial: Trial) -> Callable[[], Trial]:
    return lambda: trial


async def cancel(tasks: Sequence[asyncio.Task[Any]]) -> None:
    """Returns once the runs of these tasks have ended."""
    for task in tasks:
        if not task.cancelling():  # A second time would cut its tidying short.
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
