"""Examines one ordinary program against one part: the stages, and then the scenarios.

A Python program takes them in the simulator, and the stages that passed once more, briefly, on real
nodes. Any other program, and one that leaves the simulator, takes them all in real time. Nodes that
have seen a private scenario run nothing after it, so no file that they kept can reach feedback.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile

from partita.cluster.machines import BuildFailed
from partita.engine.program_fit import fitted
from partita.engine.python_programs import starts_python
from partita.grading.exam_log import ExamLog, Explain
from partita.grading.isolation import Isolation, Say
from partita.grading.marks import SIMULATOR, Exam, Step
from partita.grading.part import SCENARIOS, Part
from partita.grading.program_files import load_program
from partita.grading.stage_runs import explainer, run_plans, search_stage
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.problems import find
from partita.report.text import printable, shorten
from partita.runner.fallback import notice, why_left
from partita.runner.programs import ProgramRunner
from partita.runner.trial import Outcome, Trial
from partita.search.check import BatchRunner, plan, run_batches, usual_runs
from partita.search.programs.check import check_program
from partita.search.programs.plan import ProgramConstraints
from partita.search.programs.shrink import explain
from partita.search.programs.stages import stages_for
from partita.search.result import SearchResult
from partita.search.simulated.fairness import run_fairly
from partita.search.stages import STAGES, Stage
from partita.search.tally import Tally

_CONFIRMING_RUNS = 12
"""The stages share them. It is more than there are stages, so each gets one."""
_CALM_SIMULATED_RUNS, _CALM_REAL_RUNS = 10, 2
"""If all of the first fail and none of the second, the fault is the simulator's."""
_MAX_REASON_CHARS = 300


class _LeftTheSimulator(Exception):
    """Raised when a program leaves the simulator. A student may see its text."""


def examine_program(
    part: Part, sent: Solution, isolation: Isolation, say: Say, *, strict: bool
) -> Exam:
    """Examines a program as it was found. If `strict`, scenarios' faults must take effect."""
    solution, remarks = sent, []
    try:
        solution = _loaded(part, sent)
        attempt = _ProgramExam(part, solution, isolation, say, strict)
        if _suits_the_simulator(solution):
            try:
                return attempt.in_the_simulator()
            except _LeftTheSimulator as left:
                say(sentence := notice(str(left), isolation.backend_for(solution)))
                remarks.append(Step(SIMULATOR, "not-judged", meaning=sentence))
        exam = attempt.in_real_time()
    except BuildFailed as failure:
        log = ExamLog(part, sent, _stage_names(part), "")
        log.refuse(failure.blame)
        exam = _described(log.exam, _real_stages(part))
    if exam.flaw and exam.flaw.property == "load-error" and isolation.lacks_image_of(solution):
        why = "" if exam.flaw.private else f": {exam.flaw.message}"
        return Exam(trouble=f"it has an image, which needs Docker, and did not start without{why}")
    return replace(exam, steps=(*exam.steps, *remarks))


def load_error(part: Part, sent: Solution, isolation: Isolation, say: Say) -> str | None:
    """Makes a few runs, and returns why the program did not build or load in them."""
    try:
        solution = _loaded(part, sent)
        attempt = _ProgramExam(part, solution, isolation, say, strict=False)
        found = attempt.briefly_simulated() if _suits_the_simulator(solution) else None
        if not (found and found.breaks("load-error")):
            found = attempt.calm_on_real_nodes(1, lambda text: None).stopped_at
    except BuildFailed as failure:
        return str(failure)
    violations = found.judgement.violations if found else ()
    return next((each.message for each in violations if each.property == "load-error"), None)


class _ProgramExam:
    def __init__(
        self, part: Part, solution: Solution, isolation: Isolation, say: Say, strict: bool
    ) -> None:
        self._part, self._solution, self._isolation = part, solution, isolation
        self._say, self._strict = say, strict
        self._algorithm = find(part.algorithm)

    def briefly_simulated(self) -> Outcome | None:
        """Makes one run of each stage, and returns the first that did not pass."""
        algorithm, constraints = self._algorithm, self._fitted_constraints
        plans = (
            plan(algorithm, stage, 1, 0, real=False, all_runs=True, constraints=constraints)
            for stage in usual_runs(algorithm, self._solution, real=False, constraints=constraints)
        )
        with self._isolation.simulator(algorithm.name, self._solution) as simulator:
            found = run_plans(partial(run_batches, simulator), plans).stopped_at
        if why := why_left(found):
            self._say(notice(_shown(why), self._isolation.backend_for(self._solution)))
        return found

    def in_the_simulator(self) -> Exam:
        part, solution, constraints = self._part, self._solution, self._fitted_constraints
        usual = usual_runs(self._algorithm, solution, real=False, constraints=constraints)
        stages = {stage.name: stage for stage in usual}
        log = ExamLog(part, solution, names := _stage_names(part), "sim")

        def passes(name: str) -> bool:
            if not (stage := stages.get(name)):
                log.steps[name] = _without_runs(name)
                return True
            self._say(f"{name}, in the simulator")
            total = search_stage(
                part, stage, usual[stage], simulate, real=False, constraints=constraints
            )
            if why := why_left(total.stopped_at):
                raise _LeftTheSimulator(_shown(why))
            if name == "calm" and _all_failed(total) and self._fails_only_in(simulate):
                raise _LeftTheSimulator("it fails every calm run there, and none on real nodes")
            explain = explainer(part, simulator.shrink_session, name, real=False)
            return log.add_stage(name, total, explain)

        def play(scenarios: Sequence[Scenario]) -> Iterator[Outcome]:
            for scenario, trial in zip(scenarios, self._trials(scenarios), strict=True):
                outcome = run_fairly(partial(simulator.simulate, detailed=True), trial)
                if why := why_left(outcome):
                    is_public = scenario in part.scenarios  # The reason may quote the run.
                    raise _LeftTheSimulator(_shown(why) if is_public else "in a private scenario")
                yield outcome

        with self._isolation.simulator(part.algorithm, solution) as simulator:
            simulate = partial(run_batches, simulator)
            passed = list(takewhile(passes, names))
            if passed == names and log.end_search() and SCENARIOS in log.steps:
                log.add_scenarios(play, strict=self._strict)
        if log.exam.flaw:  # Only the stages up to the last one with points can change the score.
            while passed and not part.partial.get(passed[-1]):
                passed.pop()
        if passed and not log.exam.trouble:
            log.add_confirmation(self._confirmation(passed))
        return _described(log.exam, usual)

    def in_real_time(self) -> Exam:
        part, log = self._part, self._real_log(_stage_names(self._part))
        with self._real_nodes(self._say) as runner:
            search = check_program(self._algorithm, runner, _constraints(part), seeds=part.seeds)
            if add_search(log, part, search, partial(explain, runner)) and SCENARIOS in log.steps:
                log.add_scenarios(
                    lambda scenarios: runner.run_all(self._trials(scenarios)), strict=self._strict
                )
        return _described(log.exam, _real_stages(part))

    def calm_on_real_nodes(self, runs: int, say: Say) -> Tally:
        with self._real_nodes(say) as runner:
            return check_program(
                self._algorithm, runner, _constraints(self._part), runs=runs, only_stage="calm"
            ).total

    def _fails_only_in(self, simulate: BatchRunner) -> bool:
        """Says whether the program needs something of a real process that the simulator lacks."""
        algorithm, constraints = self._algorithm, self._fitted_constraints
        for seed in range(_CALM_SIMULATED_RUNS):
            one_run = plan(algorithm, STAGES["calm"], 1, seed, real=False, constraints=constraints)
            if not _all_failed(run_plans(simulate, [one_run])):
                return False
        self._say("calm, on real nodes")
        total = self.calm_on_real_nodes(_CALM_REAL_RUNS, self._say)
        return total.verdict != "fail" and not _all_failed(total)

    def _confirmation(self, stages: list[str]) -> ExamLog:
        """Repeats stages on real nodes, where a program cannot forge its trace."""
        self._say("the stages that passed, again on real nodes")
        log, seeds = self._real_log(stages), self._part.seeds[-1:]
        algorithm, constraints = self._algorithm, _constraints(self._part)
        with self._real_nodes(self._say) as runner:
            search = check_program(
                algorithm, runner, constraints, seeds=seeds, runs=_CONFIRMING_RUNS, among=stages
            )
            add_search(log, self._part, search, partial(explain, runner))
        return log

    @cached_property
    def _fitted_constraints(self) -> ProgramConstraints:
        return _constraints(self._part).fitted(self._algorithm, self._solution)

    def _real_nodes(self, say: Say) -> AbstractContextManager[ProgramRunner]:
        return self._isolation.programs(self._solution, self._part.most_nodes, say)

    def _real_log(self, stages: list[str]) -> ExamLog:
        backend = self._isolation.backend_for(self._solution)
        return ExamLog(self._part, self._solution, stages, backend)

    def _trials(self, scenarios: Sequence[Scenario]) -> list[Trial]:
        return [Trial(self._fitted(each), Schedule(each.seed)) for each in scenarios]

    def _fitted(self, scenario: Scenario) -> Scenario:
        """Fits a scenario to the program. A fault that waits for an rpc it lacks never comes."""
        try:
            return fitted(scenario, self._solution, self._algorithm)
        except InputError:
            if self._strict or not scenario.own_protocol:
                raise
        without_faults = fitted(replace(scenario, faults=()), self._solution, self._algorithm)
        return replace(without_faults, faults=scenario.faults)


def _suits_the_simulator(solution: Solution) -> bool:
    """Whether the exam starts in the simulator, which is the same in a preview.

    An image of the program's own may have other libraries, files and variables than the simulator.
    """
    from partita.cluster.program_image import DEFAULT_IMAGE, base_name  # It imports Docker's SDK.

    assert solution.program
    is_python = starts_python(solution.program) and not solution.program.port
    return is_python and base_name(solution) == DEFAULT_IMAGE


def _all_failed(total: Tally) -> bool:
    """Whether every run failed, counting one in which no call finished as failed."""
    failed = 1 if total.verdict == "fail" else 0
    return total.empty + failed >= total.runs


def _real_stages(part: Part) -> list[Stage]:
    return stages_for(find(part.algorithm), _constraints(part))


def _stage_names(part: Part) -> list[str]:
    """Returns the stages that have runs for a program, or points."""
    with_runs = {stage.name for stage in _real_stages(part)}
    return [name for name in STAGES if name in with_runs or name in part.stages]


def _without_runs(stage: str) -> Step:
    """Passes a stage that has no runs for a program, which is not the student's doing."""
    return Step(stage, "pass", untested="it has no runs for a program")


def _described(exam: Exam, stages: Iterable[Stage]) -> Exam:
    meanings = {stage.name: stage.meaning for stage in stages}
    steps = (replace(step, meaning=meanings.get(step.name, "")) for step in exam.steps)
    return replace(exam, steps=tuple(steps))


def _shown(why: str) -> str:
    """Makes a reason safe to show, since it may quote the program."""
    return printable(shorten(why, _MAX_REASON_CHARS))


def _constraints(part: Part) -> ProgramConstraints:
    return ProgramConstraints(part.own_protocol, part.settle_s, part.params)


def _loaded(part: Part, sent: Solution) -> Solution:
    """Reads a submission as a program. Raises BuildFailed if it is none."""
    try:
        find(part.algorithm).require_support(program=True, own_protocol=False)
        return load_program(part, sent)
    except InputError as error:
        raise BuildFailed(Blame("load-error", str(error))) from None


def add_search(log: ExamLog, part: Part, search: SearchResult, explain: Explain) -> bool:
    """Sets the verdicts of stages that ran side by side, and says whether all passed."""
    failed = search.total.verdict == "fail"
    for name in [name for name in log.steps if name != SCENARIOS]:
        total = search.stages.get(name, Tally())
        if name not in search.planned:
            log.steps[name] = _without_runs(name)
        elif failed and total.verdict == "inconclusive" and not part.partial.get(name):
            log.steps[name] = Step(name, "inconclusive", total.runs)  # It cannot change the score.
        # With so few runs, faults may leave nothing to finish in. A calm network does not.
        elif not log.add_stage(name, total, explain, needs_progress=name == "calm"):
            return False
    return log.end_search()
