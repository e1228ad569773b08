"""Runs trials on a real cluster, which is the `process` or the `compose` backend."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from math import inf
from time import time
from typing import NamedTuple, Self

from partita.cluster import lifecycle
from partita.cluster.backend import RealCluster
from partita.cluster.lockstep_client import LockstepClient
from partita.cluster.machines import UNGUARDED, BuildFailed, ClusterSpec, Guard, Machines
from partita.cluster.replayer import Replayer
from partita.cluster.session import Session
from partita.engine.orchestrator import Orchestrator
from partita.engine.script import Script
from partita.engine.storm import OVERLOADED
from partita.model.choices import Choices
from partita.model.errors import MachineError
from partita.model.limits import MAX_TIME_SCALE
from partita.model.setup import Solution
from partita.model.trace import Failure, Stall, Trouble
from partita.problems import find
from partita.runner import doubts
from partita.runner.lockstep import LockstepRunner
from partita.runner.trial import Outcome, Trial, judged

_ATTEMPTS = 3
_SLIGHT_OVERRUN = 1.5
_STORM_SCALE = 4
"""A storm that comes in a run so much slower is the solution's own."""


class _Warm(NamedTuple):
    spec: ClusterSpec
    machines: Machines
    loop: asyncio.Runner
    cluster: RealCluster


class ClusterRunner:
    """Runs trials on one cluster, which it keeps warm until a run leaves it unusable."""

    def __init__(
        self,
        backend: str,
        seats: Sequence[int],
        say: Callable[[str], None],
        *,
        observed: bool = False,
        guard: Guard = UNGUARDED,
    ) -> None:
        """An `observed` cluster is scraped and, in containers, has a Prometheus."""
        self._backend, self._seats, self._guard = backend, seats, guard
        self._say, self._observed = say, observed
        self._stack = ExitStack()
        self._warm: _Warm | None = None
        self._lockstep: LockstepRunner | None = None
        self._scale = 1.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._warm = self._lockstep = None
        self._stack.close()

    def run(self, trial: Trial, solution: Solution, script: Script | None = None) -> Outcome:
        """Runs a trial in real time.

        With a `script`, messages, calls and faults keep its order if they can.
        """

        def attempt() -> Outcome:
            loop, cluster = self.warm(ClusterSpec.of(solution, trial.scenario))
            cluster.scale, self._lockstep = self._scale, None
            since_s = time()
            outcome = loop.run(play(cluster, trial, solution, script))
            outcome = self._with_output(
                outcome, cluster.seats_of(sorted(trial.scenario.nodes)), since_s
            )
            # A program gets new processes for each run, so its failure leaves the cluster usable.
            fatal = Trouble if solution.program else Failure | Trouble
            # A system keeps its data, so it serves only one run.
            if trial.scenario.system or any(isinstance(event, fatal) for event in outcome.events):
                self.__exit__()
            return outcome

        if solution.program:
            return self._confirmed(partial(self._with_retries, trial, attempt))
        return self._with_retries(trial, attempt)

    def _confirmed(self, run: Callable[[], Outcome]) -> Outcome:
        """Makes a program's run, and repeats a failure that a busy machine could explain."""
        first = run()
        if first.judgement.verdict != "fail" or not doubts.is_doubtful(first):
            return doubts.beyond_doubt(first)
        for _ in range(_ATTEMPTS):
            self._say("Trying again: the run failed while the machine was busy")
            if doubts.came_back(again := run()) or again.judgement.verdict == "pass":
                return again
        return doubts.undecided(first)

    def run_in_lockstep(self, trial: Trial, solution: Solution, *, again: bool = False) -> Outcome:
        """Runs a trial in virtual time. Raises KeepsOwnTime if the solution cannot be judged so."""
        return self._in_lockstep(
            trial, solution, lambda runner: runner.run_confirmed(trial, self._say, again=again)
        )

    def repeat(self, trial: Trial, solution: Solution) -> Outcome:
        """Runs a trial in lockstep, for a solution whose failures there are known to be its own."""
        return self._in_lockstep(trial, solution, lambda runner: runner.repeat(trial))

    @contextmanager
    def shrink_session(
        self, solution: Solution
    ) -> Iterator[tuple[LockstepRunner, Callable[[Trial], Outcome]]]:
        """Yields the tools for explaining a failure. The cluster ends with the block."""
        with self:
            yield self.lockstep(solution), partial(self.repeat, solution=solution)

    def _in_lockstep(
        self, trial: Trial, solution: Solution, play: Callable[[LockstepRunner], Outcome]
    ) -> Outcome:
        def attempt() -> Outcome:
            runner, since_s = self.lockstep(solution), time()
            seats = dict(zip(trial.scenario.nodes, self._seats, strict=False))
            return self._with_output(play(runner), seats, since_s)

        return self._with_retries(trial, attempt)

    def _with_output(self, outcome: Outcome, seats: Mapping[int, int], since_s: float) -> Outcome:
        """Adds what the nodes printed, if the run may be saved."""
        if not self._warm or not (self._observed or outcome.judgement.verdict == "fail"):
            return outcome
        machines = self._warm.machines
        printed = ((node, machines.printed(seat, since_s)) for node, seat in seats.items())
        outcome = replace(outcome, printed=tuple((node, text) for node, text in printed if text))
        if outcome.trial.scenario.system:
            from partita.cluster.systems.containers import SystemContainers  # It needs Docker.

            assert isinstance(machines, SystemContainers)
            return replace(outcome, printed_by_services=tuple(machines.printed_by_others().items()))
        return outcome

    def _with_retries(self, trial: Trial, attempt: Callable[[], Outcome]) -> Outcome:
        """Tries a run again that the machine spoilt, and more slowly if it could not keep up."""
        attempts_left = _ATTEMPTS
        while True:
            try:
                outcome = attempt()
            except BuildFailed as failure:
                return judged(trial, [Failure(0, 0, failure.blame)], None)
            judgement = outcome.judgement
            has_own_timers = trial.scenario.system or (self._warm and self._warm.spec.program)
            why = None if has_own_timers else self._reason_to_slow_down(outcome)
            if why and self._scale < MAX_TIME_SCALE:
                factor = 2 if 0 < judgement.overrun < _SLIGHT_OVERRUN else 4
                self._scale = min(self._scale * factor, MAX_TIME_SCALE)
                self._say(f"Trying again, {self._scale:g} times slower: {why}")
            elif judgement.reason == OVERLOADED:
                return outcome
            elif judgement.worth_retrying and (attempts_left := attempts_left - 1):
                self._say(f"Trying again: {judgement.reason}")
            else:
                return outcome

    def _reason_to_slow_down(self, outcome: Outcome) -> str | None:
        judgement = outcome.judgement
        if judgement.overrun or judgement.reason == OVERLOADED:
            return judgement.reason
        # Stalls can set off every timeout at once, but a storm also causes stalls.
        bounded = find(outcome.trial.scenario.algorithm).model.round_trip
        stalled = any(isinstance(event, Stall) for event in outcome.events)
        doubtful = bounded and stalled and self._scale < _STORM_SCALE
        if doubtful and outcome.breaks("message-storm"):
            return "a storm of messages came while the machine stalled"
        return None

    def lockstep(self, solution: Solution) -> LockstepRunner:
        """Returns a lockstep runner for the solution, on a new cluster if need be."""
        if (
            self._lockstep is None
            or self._lockstep.solution is not solution
            or not self._lockstep.is_usable
        ):
            loop, cluster = self.warm(ClusterSpec.of(solution))
            port = loop.run(cluster.prepare_lockstep())
            assert self._warm
            client = self._stack.enter_context(
                closing(LockstepClient(self._warm.machines, port, solution))
            )
            self._lockstep = LockstepRunner(client, self._seats, solution)
        return self._lockstep

    def warm(self, spec: ClusterSpec) -> tuple[asyncio.Runner, RealCluster]:
        """Returns a running cluster of that kind, and the event loop that it belongs to."""
        spent = self._lockstep and not self._lockstep.is_usable
        if self._warm is None or self._warm.spec != spec or spent:
            self.__exit__()
            port = 0 if self._observed else None
            machines = self._stack.enter_context(
                lifecycle.cluster(
                    self._backend,
                    self._seats,
                    self._say,
                    prometheus_port=port,
                    spec=spec,
                    guard=self._guard,
                )
            )
            loop, connected = self._stack.enter_context(asyncio.Runner()), AsyncExitStack()
            session = loop.run(connected.enter_async_context(Session(machines)))
            self._stack.callback(lambda: loop.run(connected.aclose()))
            url = machines.prometheus
            self._say(f"Running; Prometheus is at {url}" if url else "Running")
            cluster = RealCluster(session, self._seats, scrapes=self._observed)
            self._warm = _Warm(spec, machines, loop, cluster)
        return self._warm.loop, self._warm.cluster


async def play(
    cluster: RealCluster, trial: Trial, solution: Solution, script: Script | None = None
) -> Outcome:
    """Runs a trial in real time on a cluster that is up, and judges it."""
    algorithm, scenario = find(trial.scenario.algorithm), trial.scenario
    cluster.replayer = Replayer(cluster, script) if script else None
    cluster.longest_think_s = 0 if script else inf  # The replayer says when clients move.
    try:
        orchestrator = Orchestrator(cluster, algorithm, scenario, Choices(trial.schedule))
        recording = await orchestrator.run(solution, trial.schedule)
    except MachineError as error:
        return judged(trial, [*cluster.events, Trouble(cluster.now(), str(error))], None)
    outcome = judged(trial, recording.events, recording.tape)
    departure = cluster.replayer.departure if cluster.replayer else ""
    return replace(outcome, pages=tuple(cluster.pages), departure=departure, scale=cluster.scale)
