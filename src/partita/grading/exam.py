"""Examines one solution against one part: the stages, the scenarios, and then real nodes.

It ends at the first flaw. Private scenarios come last in their process, so that nothing which a
student is shown was written by code that had seen them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from partita.cluster.machines import BuildFailed
from partita.grading.exam_log import ExamLog
from partita.grading.isolation import Isolation, Say
from partita.grading.marks import CONTAINERS, Exam
from partita.grading.part import SCENARIOS, Part
from partita.grading.stage_runs import explainer, search_stage, until_stopped
from partita.model.choices import Schedule, Stream
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.problems import find
from partita.runner.lockstep import KeepsOwnTime
from partita.runner.trial import Outcome, Trial
from partita.search.check import BatchRunner, run_batches, usual_runs
from partita.search.explain import ShrinkSession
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
    return _NodeExam(part, solution, isolation, say, strict).take(refusal)


@dataclass(frozen=True)
class _NodeExam:
    """The exam of a `Node`, or of a server with a Dockerfile."""

    part: Part
    solution: Solution
    isolation: Isolation
    say: Say
    strict: bool

    def take(self, refusal: Blame | None) -> Exam:
        plain = self.solution.plain
        log = self._new_log("compose" if plain else "sim")
        if refusal:
            log.refuse(refusal)
        elif plain:
            self._on_real_nodes(log)
        elif self.part.needs_grpc:
            message = f"{self.solution.main} uses Node, but this part asks for plain gRPC"
            log.refuse(Blame("load-error", message))
        else:
            return self._in_the_simulator(log)
        return log.exam

    def _new_log(self, backend: str) -> ExamLog:
        stages = stages_of(find(self.part.algorithm), self.part.params)
        return ExamLog(self.part, self.solution, [stage.name for stage in stages], backend)

    def _in_the_simulator(self, log: ExamLog) -> Exam:
        with self.isolation.simulator(self.part.algorithm, self.solution) as simulator:
            run_stage = partial(run_batches, simulator)
            run = partial(simulator.simulate, detailed=True)
            self._search(log, run_stage, run, simulator.shrink_session, real=False)
        exam = log.exam
        passed = [s.name for s in exam.steps if s.name in STAGES and s.verdict == "pass"]
        if exam.trouble.endswith(ESCAPES):  # A solution with threads may well be right.
            log = self._new_log("process")
            self._on_real_nodes(log)
        elif passed and not exam.trouble and (self.part.partial or not exam.flaw):
            self._confirm(log, passed)
        return log.exam

    def _on_real_nodes(self, log: ExamLog) -> None:
        from partita.search.cluster_check import ClusterBatchRunner

        algorithm, solution, say = find(self.part.algorithm), self.solution, self.say
        try:
            with self.isolation.cluster(solution, self.part.most_nodes, say) as runner:
                run_stage = ClusterBatchRunner(algorithm, solution, runner, say, every_run=False)
                run = partial(runner.run, solution=solution)
                shrink_session = partial(runner.shrink_session, solution)
                self._search(log, run_stage, run, shrink_session, real=True)
        except BuildFailed as failure:
            log.refuse(failure.blame)

    def _search(
        self,
        log: ExamLog,
        run_stage: BatchRunner,
        run: Callable[[Trial], Outcome],
        shrink_session: Callable[[], ShrinkSession],
        *,
        real: bool,
    ) -> None:
        algorithm, params = find(self.part.algorithm), self.part.params
        for stage, runs in usual_runs(algorithm, self.solution, real=real, params=params).items():
            self.say(stage.name)
            total = search_stage(self.part, stage, runs, run_stage, real=real)
            explain = explainer(self.part, shrink_session, stage.name, real=real)
            if not log.add_stage(stage.name, total, explain):
                return

        def play(scenarios: tuple[Scenario, ...]) -> Iterator[Outcome]:
            return (run(Trial(scenario, Schedule(scenario.seed))) for scenario in scenarios)

        if log.end_search() and SCENARIOS in log.steps:
            self.say(SCENARIOS)
            log.add_scenarios(play, strict=self.strict)

    def _confirm(self, log: ExamLog, stages: list[str]) -> None:
        """Repeats the stages briefly on real nodes, where a solution cannot forge its trace."""
        self.say(CONTAINERS)
        part, solution, algorithm = self.part, self.solution, find(self.part.algorithm)
        least, most = algorithm.search_nodes
        size = min(max(least, _CONFIRMING_NODES), most)
        generator = partial(TrialGenerator, algorithm, size=size, params=part.params)
        real = ExamLog(part, solution, stages, "process")
        with self.isolation.cluster(solution, size, lambda text: None) as runner:

            def runs(stage: str) -> Iterator[Tally]:
                choices = Stream(f"{CONTAINERS}/{stage}/{part.seeds[-1]}")
                in_lockstep = partial(runner.run_in_lockstep, solution=solution)
                outcomes = STAGES[stage].outcomes(generator(choices, few_steps=True), in_lockstep)
                count = work = 0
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
            explain = explainer(part, partial(runner.shrink_session, solution), None, real=True)
            for stage in stages:
                if not real.judge_stage(stage, until_stopped(runs(stage)), explain):
                    break
        log.add_confirmation(real)
