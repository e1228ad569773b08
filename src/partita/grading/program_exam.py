"""One ordinary program against one part: the stages side by side, and then the scenarios.

Nothing runs after the private scenarios, so no file that a node kept of them can reach feedback.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from partita.cluster.machines import BuildFailed
from partita.engine.program_fit import fitted
from partita.grading.exam_log import ExamLog, Explain
from partita.grading.marks import Exam, Step
from partita.grading.part import SCENARIOS, Part
from partita.grading.program_files import load_program
from partita.grading.venue import Say, Venue
from partita.model.choices import Dice
from partita.model.errors import InputError
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.problems import find
from partita.search.check import Search
from partita.search.programs.bench import ProgramBench
from partita.search.programs.hunt import Terms, hunt
from partita.search.programs.shrink import explain
from partita.search.programs.stages import stages_for
from partita.search.stages import STAGES
from partita.search.tally import Tally
from partita.search.trial import Outcome, Trial


def examine_program(part: Part, sent: Solution, venue: Venue, say: Say, *, strict: bool) -> Exam:
    """`sent` is as the finder gives it. If `strict`, each scenario's faults must take effect."""
    algorithm, solution = find(part.algorithm), sent
    meanings = {stage.name: stage.meaning for stage in stages_for(algorithm, _terms(part))}
    stages = [name for name in STAGES if name in meanings or name in part.stages]
    try:
        solution = _loaded(part, sent)
        log = ExamLog(part, solution, stages, venue.backend_for(solution))
        with venue.programs(solution, part.most_nodes, say) as bench:
            search = hunt(algorithm, bench, _terms(part), seeds=part.seeds)
            if add_search(log, part, search, partial(explain, bench)) and SCENARIOS in log.steps:
                log.add_scenarios(partial(_play, bench, strict=strict), strict=strict)
    except BuildFailed as failure:
        log = ExamLog(part, sent, stages, "")
        log.refuse(failure.blame)
    exam = log.exam
    if exam.flaw and exam.flaw.property == "load-error" and venue.lacks_image_of(solution):
        why = "" if exam.flaw.private else f": {exam.flaw.message}"
        return Exam(trouble=f"it has an image, which needs Docker, and did not start without{why}")
    steps = (replace(step, meaning=meanings.get(step.name, "")) for step in exam.steps)
    return replace(exam, steps=tuple(steps))


def load_error(part: Part, sent: Solution, venue: Venue) -> str | None:
    """Makes one calm run, and returns why the program did not build or start in it."""
    try:
        with venue.programs(_loaded(part, sent), part.most_nodes, lambda text: None) as bench:
            search = hunt(find(part.algorithm), bench, _terms(part), runs=1, only_stage="calm")
    except BuildFailed as failure:
        return str(failure)
    violations = search.total.stopped_at.judgement.violations if search.total.stopped_at else ()
    return next((each.message for each in violations if each.property == "load-error"), None)


def _terms(part: Part) -> Terms:
    return Terms(part.own_protocol, part.settle_s, part.params)


def _loaded(part: Part, sent: Solution) -> Solution:
    """Raises BuildFailed for a submission that cannot be read as a program."""
    try:
        find(part.algorithm).require_support(program=True, own_protocol=False)
        return load_program(part, sent)
    except InputError as error:
        raise BuildFailed(Blame("load-error", str(error))) from None


def add_search(log: ExamLog, part: Part, search: Search, explain: Explain) -> bool:
    """Sets the verdicts of the stages, which ran side by side, and says whether all passed."""
    failed = search.total.verdict == "fail"
    for name in [name for name in log.steps if name != SCENARIOS]:
        total = search.stages.get(name, Tally())
        if name not in search.planned:  # Not the student's doing, so it costs no points.
            log.steps[name] = Step(name, "pass", untested="it has no runs for a program")
        elif failed and not total.runs:
            continue  # The program did not start in a later stage, which ended them all.
        elif failed and total.verdict == "inconclusive" and not part.partial.get(name):
            log.steps[name] = Step(name, "inconclusive", total.runs)  # It cannot change the score.
        # With so few runs, faults may leave nothing to finish in. A calm network does not.
        elif not log.add_stage(name, total, explain, needs_progress=name == "calm"):
            return False
    return log.end_search()


def _play(bench: ProgramBench, scenarios: Sequence[Scenario], *, strict: bool) -> list[Outcome]:
    trials = [Trial(_fitted(each, bench.solution, strict), Dice(each.seed)) for each in scenarios]
    return bench.run_all(trials)


def _fitted(scenario: Scenario, solution: Solution, strict: bool) -> Scenario:
    """A fault may wait for an rpc that this student's protocol lacks. It then never comes."""
    algorithm = find(scenario.algorithm)
    try:
        return fitted(scenario, solution, algorithm)
    except InputError:
        if strict or not scenario.own_protocol:
            raise
    without_faults = fitted(replace(scenario, faults=()), solution, algorithm)
    return replace(without_faults, faults=scenario.faults)
