"""Looks for a run in which a program fails. Stages overlap, but their results count in order."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from partita.engine.spec import Algorithm
from partita.model.choices import Stream
from partita.model.errors import resolve
from partita.model.trace import Trouble
from partita.runner.doubts import held_too_long
from partita.runner.programs import ProgramRunner, cancel
from partita.runner.trial import Outcome, Trial
from partita.search.programs.observed import Observed
from partita.search.programs.plan import ProgramConstraints, ProgramTrialGenerator, is_sound
from partita.search.programs.stages import MIXES, stages_for
from partita.search.programs.strategies import Strategy
from partita.search.result import SearchResult
from partita.search.stages import Stage, shares
from partita.search.tally import Tally

_DRAWS = 50
_TRIES_INSIDE_THE_MODEL = 3


def check_program(
    algorithm: Algorithm,
    runner: ProgramRunner,
    constraints: ProgramConstraints,
    *,
    seeds: Sequence[int] = (0,),
    runs: int | None = None,
    only_stage: str | None = None,
    among: Collection[str] | None = None,
    found: Callable[[str], None] = lambda line: None,
) -> SearchResult:
    """Searches for a run in which a program fails in real time.

    Each seed gets `runs`, or the usual number. `found` hears of a failure at once. With `among`,
    only the stages of those names are searched.
    """
    constraints = constraints.fitted(algorithm, runner.solution)
    usual = {stage: stage.runs for stage in stages_for(algorithm, constraints)}
    if among is not None:
        usual = {stage: share for stage, share in usual.items() if stage.name in among}
    if only_stage:
        only_stage = resolve(only_stage, [stage.name for stage in usual], "stage")
    planned = shares(usual, runs, only_stage)
    if algorithm.model.round_trip:
        runner.leave_room()
    return runner.drive(
        _ProgramSearch(algorithm, runner, constraints, found).search(planned, seeds)
    )


@dataclass(frozen=True)
class _Job:
    stage: Stage
    strategy: Strategy
    key: str
    """Its choices follow from this."""


class _ProgramSearch:
    def __init__(
        self,
        algorithm: Algorithm,
        runner: ProgramRunner,
        constraints: ProgramConstraints,
        found: Callable[[str], None],
    ) -> None:
        self._algorithm, self._runner, self._terms, self._found = (
            algorithm,
            runner,
            constraints,
            found,
        )
        self._observed = Observed()
        self._has_observed = asyncio.Event()
        self._tallies: dict[str, Tally] = {}
        self._tasks: dict[asyncio.Task[None], str] = {}
        """Each run, with the name of its stage."""
        self._set_aside: dict[str, Outcome] = {}
        """For a stage: a run that left the model in each of its tries."""
        self._doubts = 0
        """How many runs wait to be made again."""

    async def search(self, planned: dict[Stage, int], seeds: Sequence[int]) -> SearchResult:
        self._tallies = {stage.name: Tally() for stage in planned}
        jobs = [
            _Job(stage, strategy, f"{stage.name}/{seed}/{index}")
            for stage, runs in planned.items()
            for seed in seeds
            for index, strategy in enumerate(MIXES[stage.name].turns(runs))
        ]
        long = [job for job in jobs if job.strategy in MIXES[job.stage.name].long]
        jobs = list(dict.fromkeys([*jobs[:2], *long, *jobs]))
        pilots = [job for job in jobs if job in long or not MIXES[job.stage.name].aims]
        if len(pilots) == len(long):  # One stage was asked for, and it has nothing to aim at yet.
            await self._pilot(jobs[0])
        self._runner.status.doing = self._progress
        self._tasks = {
            asyncio.create_task(self._make(job, waits=job not in pilots)): job.stage.name
            for job in jobs
        }
        try:
            for ended in asyncio.as_completed(map(_unless_cancelled, self._tasks)):
                await ended
        finally:
            await cancel(list(self._tasks))
        for name, outcome in self._set_aside.items():
            if not self._tallies[name].runs:  # Nothing of this stage was judged.
                self._tallies[name].stopped_at = outcome
        return self._result(planned, len(seeds))

    async def _pilot(self, job: _Job) -> None:
        """Makes a calm run, so that the strategies have steps to aim at."""
        self._runner.status.doing = lambda: "watching a calm run"
        calm = replace(job, strategy=MIXES["calm"].strategies[0])
        self._observed.learn(await self._runner.play(lambda: self._plan(calm, Stream(job.key))))
        self._has_observed.set()

    async def _make(self, job: _Job, *, waits: bool) -> None:
        """Makes one run. If that leaves the model by accident, another takes its place."""
        if waits:
            await self._has_observed.wait()
        choices = Stream(job.key)
        for _ in range(_TRIES_INSIDE_THE_MODEL):
            outcome = await self._runner.play(lambda: self._plan(job, choices))
            self._observed.learn(outcome)
            self._has_observed.set()
            if held_too_long(outcome):  # Its deadlines are shorter than is common.
                outcome = replace(outcome, set_aside=True)
            outcome = await self._confirmed(outcome)
            if not outcome.set_aside:
                break
        else:
            self._set_aside[job.stage.name] = outcome
        self._count(job.stage.name, outcome)

    async def _confirmed(self, outcome: Outcome) -> Outcome:
        self._doubts += 1
        try:
            return await self._runner.confirmed(outcome)
        finally:
            self._doubts -= 1

    def _plan(self, job: _Job, choices: Stream) -> Trial:
        generator = ProgramTrialGenerator(self._algorithm, choices, self._terms).where(
            job.stage.applies
        )
        for _ in range(_DRAWS):
            trial = job.strategy(generator, self._observed).trial()
            if is_sound(self._algorithm, trial):
                return trial
        return MIXES["calm"].strategies[0](generator, self._observed).trial()

    def _count(self, stage: str, outcome: Outcome) -> None:
        """Adds a run to its stage, and cancels the runs that it makes needless.

        A failure ends its own stage and all later ones, and trouble in the testbed ends all. Any
        other undecided run ends nothing, since another may yet fail beyond doubt.
        """
        failed = outcome.judgement.verdict == "fail"
        troubled = not failed and any(isinstance(event, Trouble) for event in outcome.events)
        if troubled:  # No stage that is cut short may pass.
            stage = self._first_open_stage()
        tally, names = self._tallies[stage], list(self._tallies)
        if tally.verdict == "fail":
            return
        if failed:
            tally.stopped_at = None
            self._announce(outcome)
        tally.add(Tally.of(outcome))
        over = names[names.index(stage) :] if failed or troubled else []
        for task, name in self._tasks.items():
            if name in over and task is not asyncio.current_task() and not task.cancelling():
                task.cancel()

    def _first_open_stage(self) -> str:
        open_stages = {name for task, name in self._tasks.items() if not task.done()}
        return next(name for name in self._tallies if name in open_stages)

    def _has_failed(self) -> bool:
        return any(tally.verdict == "fail" for tally in self._tallies.values())

    def _announce(self, outcome: Outcome) -> None:
        if not self._has_failed():
            violation = outcome.judgement.violations[0]
            self._found(f"Found {violation.property}: {violation.message.splitlines()[0]}")

    def _progress(self) -> str:
        made = sum(tally.runs for tally in self._tallies.values())
        total = made + sum(not task.done() for task in self._tasks)
        counts = f"{made} of {total} runs made, {self._runner.running} under way"
        if self._doubts:
            return f"{counts}: one failed while the machine was busy, so it is made again"
        if self._has_failed():
            return f"{counts}: ending the stages before the one that failed"
        return counts

    def _result(self, planned: dict[Stage, int], seeds: int) -> SearchResult:
        """Adds up the stages to the first failure or, without one, to the first undecided run."""
        search = SearchResult(
            planned={stage.name: runs * seeds for stage, runs in planned.items()},
            meanings={stage.name: stage.meaning for stage in planned},
        )
        verdicts = [tally.verdict for tally in self._tallies.values()]
        last = next((verdict for verdict in ("fail", "inconclusive") if verdict in verdicts), None)
        for name, tally in self._tallies.items():
            search.stages[name] = tally
            search.total.add(tally)
            if tally.verdict == last:
                search.total.stopped_at = tally.stopped_at
                break
        return search


async def _unless_cancelled(task: asyncio.Task[None]) -> None:
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()
