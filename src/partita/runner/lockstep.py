"""Runs trials in lockstep on a warm cluster, with care for nodes that have their own clocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from partita.engine.orchestrator import Orchestrator
from partita.model.choices import Choices
from partita.model.errors import MachineError
from partita.model.setup import Solution
from partita.model.trace import Trouble
from partita.problems import find
from partita.runner.trial import Outcome, Trial, judged
from partita.sim.lockstep import OWN_TIMERS, Lockstep
from partita.sim.remote import Hub

LINGER_S = 10.0
_LONGEST_LINGER_S = 60.0
_TIMEOUTS_IN_A_ROW = 4
STEPS_PER_TURN = 30
"""A turn costs about as much time as this many steps of the simulator, which budgets count."""
_PLAIN_STEPS_PER_TURN = 150
"""What a turn costs on top over gRPC, for the budgets of surveys and shrinking."""
_STEPS_PER_SECOND = 30_000
_BRIEF_LINGER_S = 0.1
_QUIET_S = 0.02
_CONFIRMING_QUIET_S = (0, _QUIET_S, 5 * _QUIET_S)
_HARMLESS_TURN_SHARE = 0.1
"""Of the bound on a round trip."""
_MOST_FALSE_ALARMS = 3


class KeepsOwnTime(Exception):
    """The solution does not behave the same when its waits are skipped."""


class _LingeringOrchestrator(Orchestrator):
    """Gives a run that looks stuck in virtual time some real time, for threads and timers."""

    linger_s = LINGER_S

    async def _give_grace(self, idle: bool) -> bool:
        backend, client = self._backend, self.client
        assert isinstance(backend, Lockstep)
        idle = await super()._give_grace(idle)
        # Under a bound on delay there is a deadline, and a failure is confirmed in real time.
        left_s = self.linger_s if backend.guesses and not self._algorithm.model.round_trip else 0
        while left_s > 0 and self._would_fail(idle):
            await backend.calm()
            progress_s = client.progress_s
            left_s -= await backend.linger(left_s)
            idle = await self._settle(inf)
            if client.progress_s != progress_s:
                left_s = self.linger_s
        return idle


class LockstepRunner:
    def __init__(self, hub: Hub, seats: Sequence[int], solution: Solution) -> None:
        self.is_usable = True
        """Every run so far has left the nodes' processes fit for another."""
        self._hub, self._seats, self.solution = hub, seats, solution
        self._false_alarms = 0

    def stream(self, job: Callable[..., Iterator[Any]], *arguments: Any) -> Iterator[Any]:
        return job(self, *arguments)

    def simulate(self, trial: Trial) -> Outcome:
        """Makes a quick run, which may fail only for want of real time."""
        outcome, backend = self._run(trial, _BRIEF_LINGER_S)
        steps = outcome.steps
        if self.solution.plain:
            steps += _PLAIN_STEPS_PER_TURN * backend.hosts.turns
        return replace(outcome, steps=steps, grace_cut_short=backend.guesses)

    def repeat(self, trial: Trial) -> Outcome:
        """Makes a run again, with time for each node's threads to finish their turn."""
        outcome, _ = self._run(trial, _fair_linger_s(trial), quiet_s=_QUIET_S)
        return outcome

    def run_confirmed(
        self, trial: Trial, say: Callable[[str], None], *, again: bool = False
    ) -> Outcome:
        """Makes a run. Where the model bounds delay, a failure must come back in real time."""
        quiet_s = _QUIET_S if again else 0.0
        outcome, backend = self._run(trial, _fair_linger_s(trial), quiet_s=quiet_s)
        if outcome.judgement.reason == OWN_TIMERS:
            raise KeepsOwnTime
        bounded = find(trial.scenario.algorithm).model.round_trip
        if (
            bounded
            and backend.hosts.unsure
            and outcome.judgement.verdict == "fail"
            and outcome.survived
        ):
            say(f"Confirming a failure in real time ({outcome.events[-1].time:.0f}s)")
            return replace(self._confirm(outcome, bounded), steps=outcome.steps)
        return outcome

    def _confirm(self, failure: Outcome, bound: str) -> Outcome:
        """Repeats a failure with no wait skipped. That run stands if nodes acted only in turns.

        A busy machine can make a node miss one by a little, so that is tried again, with time for
        its threads to finish. It can also make turns slow, which a node that reads a real clock
        takes for a broken bound. A failure then stands only if time made no difference to it.
        """
        harmless_s = _HARMLESS_TURN_SHARE * failure.trial.scenario.params[bound]
        for quiet_s in _CONFIRMING_QUIET_S:
            outcome, backend = self._run(failure.replay, LINGER_S, paced=True, quiet_s=quiet_s)
            if outcome.judgement.reason == OWN_TIMERS:
                break
            slow = outcome.judgement.verdict == "fail" and backend.hosts.longest_turn_s > harmless_s
            in_doubt = backend.hosts.lag_s or (slow and not _fail_alike(failure, outcome))
            if not in_doubt or not self.is_usable:
                if outcome.judgement.verdict == "pass":
                    self._false_alarms += 1
                if self._false_alarms > _MOST_FALSE_ALARMS:
                    break
                return outcome
        raise KeepsOwnTime

    def _run(self, trial: Trial, linger_s: float, **options: Any) -> tuple[Outcome, Lockstep]:
        if not self.is_usable:
            raise MachineError("a node's process has ended.")
        trial = Trial(trial.scenario, replace(trial.schedule, lockstep=True))
        scenario, choices = trial.scenario, Choices(trial.schedule)
        backend = Lockstep(
            self._hub, dict(zip(scenario.nodes, self._seats, strict=False)), choices, **options
        )
        orchestrator = _LingeringOrchestrator(backend, find(scenario.algorithm), scenario, choices)
        orchestrator.linger_s = linger_s
        try:
            recording = backend.drive(orchestrator.run(self.solution, trial.schedule))
        except MachineError as error:
            self.is_usable = False
            return judged(trial, [*backend.events, Trouble(0, str(error))], None), backend
        finally:
            backend.close()
        steps = round(STEPS_PER_TURN * backend.hosts.turns + _STEPS_PER_SECOND * backend.lingered_s)
        outcome = judged(trial, recording.events, recording.tape, steps)
        outcome = replace(outcome, process_ended=backend.hosts.lost_a_process)
        self.is_usable = outcome.survived
        return outcome, backend


def _fair_linger_s(trial: Trial) -> float:
    """Returns enough real time for a node's own timers to wait out a parameter several times."""
    scenario = trial.scenario
    names = find(scenario.algorithm).params.durations()
    longest_s: float = max((scenario.params[name] or 0 for name in names), default=0)
    return min(max(LINGER_S, _TIMEOUTS_IN_A_ROW * longest_s), _LONGEST_LINGER_S)


def _fail_alike(first: Outcome, second: Outcome) -> bool:
    """Whether both broke the same property after as many messages."""
    broken = first.judgement.violations[0].property
    return second.breaks(broken) and first.judgement.messages == second.judgement.messages
