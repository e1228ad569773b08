"""Searches a stage on a real cluster: many runs in lockstep, then the last in real time.

Only real time has real kills and pauses, and lets a node's own timers run.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.model.choices import Stream
from partita.model.faults import Fault, Planned
from partita.model.setup import Solution
from partita.model.trace import Trouble
from partita.runner.cluster import ClusterRunner
from partita.runner.lockstep import KeepsOwnTime
from partita.runner.trial import Outcome, Trial, judged, within_model
from partita.search.batch import Batch, play
from partita.search.generator import TrialGenerator
from partita.search.stages import stages_of
from partita.search.tally import Tally

_LONG_WAIT_S, _LONG_PAUSE_S = 11.0, 7.0
_PILOTS = 12
_SHORT_RUNS_PER_RUN = 4
_MOST_LOST_S = 600


class ClusterBatchRunner:
    def __init__(
        self,
        algorithm: Algorithm,
        solution: Solution,
        runner: ClusterRunner,
        say: Callable[[str], None],
        *,
        every_run: bool,
    ) -> None:
        """With `every_run`, a stage makes all its runs even if each takes real time."""
        self._algorithm, self._solution, self._runner = algorithm, solution, runner
        self._say, self._every_run = say, every_run
        self._own_time = False
        self._lost_s = 0.0
        """The real time that slowing runs down for a busy machine has cost."""

    def __call__(self, batches: list[Batch], steps: float) -> Iterator[Tally]:
        planned, made = sum(batch.runs for batch in batches), 0
        tallies = (tally for batch in batches for tally in play(batch, self._in_lockstep))
        try:
            while made < planned - 1 and not self._own_time and (tally := next(tallies, None)):
                yield tally
                made += tally.runs
                if (steps := steps - tally.steps) < 0:
                    break
        except KeepsOwnTime:
            self._own_time = True
            self._say("This solution keeps its own time, so every run takes real time")
        runs = planned - made if self._own_time else 1
        # Under a bound on delay, most of these runs end early, so more of them fit in the time.
        few_steps = self._own_time and bool(self._algorithm.model.round_trip)
        if not self._every_run:
            most = max(1, self._algorithm.search.real_runs // len(stages_of(self._algorithm)))
            runs = min(runs, _SHORT_RUNS_PER_RUN * most if few_steps else most)
        if batches[0].stage == "stalled" and self._solution.plain:
            outcome = self._in_real_time(self._long_wait(batches[0]))
            yield Tally.of(within_model(self._algorithm, outcome))
        else:
            for tally in play(
                replace(batches[0], runs=runs, real=True, few_steps=few_steps), self._in_real_time
            ):
                yield replace(tally, own_time=self._own_time)

    def _in_lockstep(self, trial: Trial) -> Outcome:
        return self._runner.run_in_lockstep(trial, self._solution)

    def _in_real_time(self, trial: Trial) -> Outcome:
        """Makes a run, unless a default search has already lost too much time to slow ones."""
        if self._own_time and not self._every_run and self._lost_s > _MOST_LOST_S:
            why = (
                "the machine is too busy for a solution with timers of its own. "
                "Try again when it is idle, or leave the timers to SetTimer"
            )
            return judged(trial, [Trouble(0, why)], None)
        outcome = self._runner.run(trial, self._solution)
        self._lost_s += (outcome.scale - 1) * outcome.events[-1].time
        return outcome

    def _long_wait(self, batch: Batch) -> Trial:
        """Returns a trial in which a node waits, for a client or a link, beyond common timeouts."""
        size = max(3, self._algorithm.search_nodes[0])
        choices = Stream(f"long wait/{batch.key}")
        generator = TrialGenerator(self._algorithm, choices, size=size, params=batch.params)
        pilots = (self._in_lockstep(generator.calm(pause_s=_LONG_PAUSE_S)) for _ in range(_PILOTS))
        with suppress(KeepsOwnTime):
            pilot = max(pilots, key=_longest_call_s)
            if _longest_call_s(pilot) >= _LONG_PAUSE_S:
                return Trial(pilot.trial.scenario, replace(pilot.trial.schedule, lockstep=False))
        calm = generator.calm()
        cut_off = Fault("partition", groups=(calm.scenario.nodes[:1],), lasts_s=_LONG_WAIT_S)
        return calm.plus(Planned(cut_off, 0.0))


def _longest_call_s(outcome: Outcome) -> float:
    history = History(outcome.trial.scenario, outcome.events)
    return max((took_s for _, took_s in history.latencies), default=0)
