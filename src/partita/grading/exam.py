"""Examines one solution against one part: the stages, the scenarios, and then real nodes.

It ends at the first flaw. Private scenarios come last in their process, so that nothing which a
student is shown was written by code that had seen them.
"""

from collections.abc import Callable, Iterator
from functools import partial

from partita.cluster.machines import BuildFailed
from partita.grading.exam_log import ExamLog, Explain
from partita.grading.isolation import Isolation, Say
from partita.grading.marks import CONTAINERS, Exam, Step
from partita.grading.part import SCENARIOS, Part
from partita.grading.stage_runs import search_stage, until_stopped
from partita.model.choices import Schedule, Stream
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.problems import find
from partita.runner.lockstep import KeepsOwnTime
from partita.runner.trial import Outcome, Trial
from partita.search.check import BatchRunner, run_batches, usual_runs
from partita.search.explain import ShrinkSession, explain_in
from partita.search.generator import TrialGenerator
from partita.search.stages import STAGES, stages_of
from partita.search.tally import Tally
from partita.sim.hosts import ESCAPES

_CONFIRMING_NODES = 3
_CONFIRMING_RUNS, _CONFIRMING_STEPS = 4, 15_000
"""Each stage gets at least this much on real nodes."""


def examine(
    part: Part,
    solution: Solution,
    isolation: Isolation,
    say: Say,
    *,
    strict: bool,
    refusal: Blame | None = None,
) -> Exam:
    """Examines a solution. If `strict`, each scenario's faults must take effect.

    A `refusal` is a reason, known beforehand, why the solution does not load.
    """
    if solution.program:
        from partita.grading.program_exam import examine_program  # The simulator needs no gRPC.

        return examine_program(part, solution, isolation, say, strict=strict)
    return _ExamRun(part, solution, isolation, say, strict).take(refusal)


class _ExamRun:
    def __init__(
        self, part: Part, solution: Solution, isolation: Isolation, say: Say, strict: bool
    ):
        self._part, self._solution, self._isolation = part, solution, isolation
        self._say, self._strict, self._algorithm = say, strict, find(part.algorithm)
        self._begin(real=solution.plain)

    def _begin(self, *, real: bool) -> None:
        """Starts the exam's log afresh. If `real`, the whole search is on real nodes."""
        stages = (stage.name for stage in stages_of(self._algorithm, self._part.params))
        backend = "process" if real else "sim"
        if self._solution.plain:
            backend = "compose"
        self._real, self._log = real, ExamLog(self._part, self._solution, stages, backend)
        if not real:
            self._log.steps[CONTAINERS] = Step(CONTAINERS, "not reached")

    def take(self, refusal: Blame | None) -> Exam:
        if refusal:
            self._log.refuse(refusal)
        elif self._solution.plain:
            self._on_real_nodes()
        elif self._part.needs_grpc:
            message = f"{self._solution.main} uses Node, but this part asks for plain gRPC"
            self._log.refuse(Blame("load-error", message))
        else:
            self._in_the_simulator()
        return self._log.exam

    def _in_the_simulator(self) -> None:
        with self._isolation.simulator(self._part.algorithm, self._solution) as simulator:
            self._search(
                partial(run_batches, simulator),
                partial(simulator.simulate, detailed=True),
                simulator.shrink_session,
            )
        exam = self._log.exam
        passed = [s.name for s in exam.steps if s.name in STAGES and s.verdict == "pass"]
        if exam.trouble.endswith(ESCAPES):  # A solution with threads may well be right.
            self._begin(real=True)
            self._on_real_nodes()
        elif passed and not exam.trouble and (self._part.partial or not exam.flaw):
            self._confirm(passed)

    def _on_real_nodes(self) -> None:
        from partita.search.cluster_check import ClusterBatchRunner

        solution = self._solution
        try:
            with self._isolation.cluster(solution, self._part.most_nodes, self._say) as runner:
                run_stage = ClusterBatchRunner(
                    self._algorithm, solution, runner, self._say, every_run=False
                )
                run = partial(runner.run, solution=solution)
                self._search(run_stage, run, partial(runner.shrink_session, solution))
        except BuildFailed as failure:
            self._log.refuse(failure.blame)

    def _search(
        self,
        run_stage: BatchRunner,
        run: Callable[[Trial], Outcome],
        shrink_session: Callable[[], ShrinkSession],
    ) -> None:
        algorithm, real, params = self._algorithm, self._real, self._part.params
        for stage, runs in usual_runs(algorithm, self._solution, real=real, params=params).items():
            self._say(stage.name)
            total = search_stage(self._part, stage, runs, run_stage, real=real)
            explain = self._explainer(shrink_session, stage.name, real=real)
            if not self._log.add_stage(stage.name, total, explain):
                return

        def play(scenarios: tuple[Scenario, ...]) -> Iterator[Outcome]:
            return (run(Trial(scenario, Schedule(scenario.seed))) for scenario in scenarios)

        if self._log.end_search() and SCENARIOS in self._log.steps:
            self._say(SCENARIOS)
            self._log.add_scenarios(play, strict=self._strict)

    def _explainer(
        self, shrink_session: Callable[[], ShrinkSession], survey: str | None, *, real: bool
    ) -> Explain:
        params = self._part.params
        return lambda found: explain_in(shrink_session(), found, survey, real=real, params=params)

    def _confirm(self, stages: list[str]) -> None:
        """Repeats the stages briefly on real nodes, where a solution cannot forge its trace."""
        self._say(CONTAINERS)
        least, most = self._algorithm.search_nodes
        size, solution, made = min(max(least, _CONFIRMING_NODES), most), self._solution, 0
        steps, self._log.backend = self._log.steps, "process"
        with self._isolation.cluster(solution, size, lambda text: None) as runner:

            def runs(stage: str) -> Iterator[Tally]:
                generator = partial(
                    TrialGenerator, self._algorithm, size=size, params=self._part.params
                )
                choices, work = Stream(f"{CONTAINERS}/{stage}/{self._part.seeds[-1]}"), 0
                in_lockstep = partial(runner.run_in_lockstep, solution=solution)
                outcomes = STAGES[stage].outcomes(generator(choices, few_steps=True), in_lockstep)
                count = 0
                try:
                    for outcome in outcomes:
                        yield (tally := Tally.of(outcome))
                        count += tally.runs  # A run that left the model counts for nothing.
                        work += outcome.steps + 1
                        if count >= _CONFIRMING_RUNS and work >= _CONFIRMING_STEPS:
                            return
                except KeepsOwnTime:
                    yield Tally.of(runner.run(generator(choices, real=True).calm(), solution))

            # No survey, which would try more nodes than this cluster has.
            explain = self._explainer(partial(runner.shrink_session, solution), None, real=True)
            for stage in stages:
                total, before = until_stopped(runs(stage)), steps[stage]
                made += total.runs
                if not self._log.judge_stage(stage, total, explain):
                    names, verdict = list(steps), steps[stage].verdict
                    for later in names[names.index(stage) + 1 :]:
                        steps[later] = Step(later, "not reached")
                    steps[CONTAINERS] = Step(CONTAINERS, verdict, made)
                    return
                steps[stage] = before
        steps[CONTAINERS] = Step(CONTAINERS, "pass", made)
