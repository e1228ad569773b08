"""One solution against one part: the stages, the scenarios, and then real nodes.

It ends at the first flaw. Private scenarios come last in their process, so that nothing which a
student is shown was written by code that had seen them.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from partita.cluster.machines import BuildFailed
from partita.grading.assignment import SCENARIOS, Part
from partita.grading.marks import CONTAINERS, Exam, Flaw, Step
from partita.grading.venue import Say, Venue
from partita.model.choices import Dice, Stream
from partita.model.scenario import Scenario
from partita.model.setup import Solution
from partita.model.trace import Blame, Failure, Log
from partita.model.verdict import NOTHING_JUDGED
from partita.problems import find
from partita.report import searches
from partita.report.counterexample import counterexample_text
from partita.search.check import Hunt, hunt_on, plan, usual_runs
from partita.search.experiment import insist_on_faults
from partita.search.explain import Explanation, Workshop, explain_in
from partita.search.lockstep import KeepsOwnTime
from partita.search.stages import STAGES, stages_of
from partita.search.tally import Tally
from partita.search.trial import Outcome, Trial, judged, within_model
from partita.search.worlds import Worlds
from partita.sim.hosts import ESCAPES

_CONFIRMING_NODES = 3
_CONFIRMING_RUNS, _CONFIRMING_STEPS = 4, 15_000
"""Each stage gets at least this much on real nodes."""
_KEPT_LOG_LINES = 200
_MAY_BE_THE_VERSION = re.compile(r"\b(Syntax|Import|ModuleNotFound|Attribute|Name|Type)Error\b")
_NO_PROGRESS = Flaw("progress", "no call finished and nothing was reported, in any run")


def examine(
    part: Part,
    solution: Solution,
    venue: Venue,
    say: Say,
    *,
    strict: bool,
    refusal: Blame | None = None,
) -> Exam:
    """If `strict`, a scenario whose fault never takes effect is not passed.

    A `refusal` is a reason, known beforehand, why the solution does not load.
    """
    return _Sitting(part, solution, venue, say, strict).take(refusal)


class _Sitting:
    def __init__(self, part: Part, solution: Solution, venue: Venue, say: Say, strict: bool):
        self._part, self._solution, self._venue = part, solution, venue
        self._say, self._strict, self._algorithm = say, strict, find(part.algorithm)
        self._begin(real=solution.plain)

    def _begin(self, *, real: bool) -> None:
        """If `real`, the whole search is on real nodes."""
        names = [stage.name for stage in stages_of(self._algorithm, self._part.params)]
        if self._scenarios() or SCENARIOS in self._part.withheld:
            names.append(SCENARIOS)
        if not real:
            names.append(CONTAINERS)
        self._steps = {name: Step(name, "not reached") for name in names}
        self._real, self._exam, self._searched = real, Exam(), Tally()

    def take(self, refusal: Blame | None) -> Exam:
        if refusal:
            self._refuse(refusal)
        elif self._solution.plain:
            self._on_real_nodes()
        elif self._part.plain_grpc:
            message = f"{self._solution.main} uses Node, but this part asks for plain gRPC"
            self._refuse(Blame("load-error", message))
        else:
            self._in_the_simulator()
        if not (self._exam.flaw or self._exam.trouble):
            self._exam = replace(self._exam, properties=self._searched.properties)
        return replace(self._exam, steps=tuple(self._steps.values()))

    def _in_the_simulator(self) -> None:
        with self._venue.simulator(self._part.algorithm, self._solution) as box:
            self._search(partial(hunt_on, box), partial(box.simulate, detailed=True), box.workshop)
        passed = [name for name in STAGES if self._verdict(name) == "pass"]
        if self._exam.trouble.endswith(ESCAPES):  # A solution with threads may well be right.
            self._begin(real=True)
            self._on_real_nodes()
        elif passed and not self._exam.trouble and (self._part.partial or not self._exam.flaw):
            self._confirm(passed)

    def _verdict(self, name: str) -> str | None:
        return self._steps[name].verdict if name in self._steps else None

    def _scenarios(self) -> list[tuple[Scenario, bool]]:
        public = [(scenario, False) for scenario in self._part.scenarios]
        return public + [(scenario, True) for scenario in self._part.private_scenarios]

    def _on_real_nodes(self) -> None:
        from partita.search.real_check import RealHunt

        sizes = [self._algorithm.search_nodes[1], *(len(s.nodes) for s, _ in self._scenarios())]
        solution = self._solution
        try:
            with self._venue.cluster(solution, max(sizes), self._say) as bench:
                hunt = RealHunt(self._algorithm, solution, bench, self._say, every_run=False)
                run = partial(bench.run, solution=solution)
                self._search(hunt, run, partial(bench.workshop, solution))
        except BuildFailed as failure:
            self._refuse(failure.blame)

    def _refuse(self, blame: Blame) -> None:
        trial = Worlds(self._algorithm, Stream("refused")).calm()
        outcome, first = judged(trial, [Failure(0, 0, blame)], None), next(iter(self._steps))
        self._steps[first] = Step(first, "fail")
        flaw = self._flaw(Explanation(outcome, outcome), real=False)
        self._exam = Exam(flaw=replace(flaw, counterexample=""))

    def _search(
        self, hunt: Hunt, run: Callable[[Trial], Outcome], workshop: Callable[[], Workshop]
    ) -> None:
        algorithm, real = self._algorithm, self._real
        usual = usual_runs(algorithm, self._solution, real=real, params=self._part.params)
        for stage, runs in usual.items():
            self._say(stage.name)
            plans = (
                plan(algorithm, stage, runs, seed, real=real, params=self._part.params)
                for seed in self._part.seeds
            )
            total = _until_stopped(tally for each in plans for tally in hunt(*each))
            if not self._passed(stage.name, total, workshop, real=real):
                return
            self._searched.add(total)
            if untested := searches.why_no_evidence(stage.name, total):
                self._steps[stage.name] = replace(self._steps[stage.name], untested=untested)
        if self._searched.judged_nothing:
            self._exam = Exam(trouble=NOTHING_JUDGED)
        elif SCENARIOS in self._steps:
            self._say(SCENARIOS)
            self._play_scenarios(run)

    def _play_scenarios(self, run: Callable[[Trial], Outcome]) -> None:
        """They are shown as they were written, not shrunk."""
        scenarios = self._scenarios()
        self._steps[SCENARIOS] = Step(SCENARIOS, "pass", len(scenarios))
        for number, (scenario, private) in enumerate(scenarios, 1):
            outcome = within_model(self._algorithm, run(Trial(scenario, Dice(scenario.seed))))
            if self._strict:
                outcome = replace(insist_on_faults(outcome), set_aside=False)
            elif untested := _why_no_evidence(outcome):
                self._steps[SCENARIOS] = Step(SCENARIOS, "pass", len(scenarios), untested)
            if Tally.of(outcome).stopped_at:
                self._steps[SCENARIOS] = Step(SCENARIOS, outcome.judgement.verdict, number)
                self._end(Explanation(outcome, outcome), real=self._real, private=private)
                return

    def _confirm(self, stages: list[str]) -> None:
        """In the simulator a solution could forge its trace. Here it cannot reach the recorder."""
        self._say(CONTAINERS)
        least, most = self._algorithm.search_nodes
        size, solution, made = min(max(least, _CONFIRMING_NODES), most), self._solution, 0
        with self._venue.cluster(solution, size, lambda text: None) as bench:

            def runs(stage: str) -> Iterator[Tally]:
                worlds = partial(Worlds, self._algorithm, size=size, params=self._part.params)
                choices, steps = Stream(f"{CONTAINERS}/{stage}/{self._part.seeds[-1]}"), 0
                in_lockstep = partial(bench.run_in_lockstep, solution=solution)
                outcomes = STAGES[stage].outcomes(worlds(choices, frugal=True), in_lockstep)
                count = 0
                try:
                    for outcome in outcomes:
                        yield (tally := Tally.of(outcome))
                        count += tally.runs  # A run that left the model counts for nothing.
                        steps += outcome.steps + 1
                        if count >= _CONFIRMING_RUNS and steps >= _CONFIRMING_STEPS:
                            return
                except KeepsOwnTime:
                    yield Tally.of(bench.run(worlds(choices, real=True).calm(), solution))

            for stage in stages:
                total, before = _until_stopped(runs(stage)), self._steps[stage]
                made += total.runs
                if not self._passed(stage, total, partial(bench.workshop, solution), real=True):
                    names, verdict = list(self._steps), self._steps[stage].verdict
                    for later in names[names.index(stage) + 1 :]:
                        self._steps[later] = Step(later, "not reached")
                    self._steps[CONTAINERS] = Step(CONTAINERS, verdict, made)
                    return
                self._steps[stage] = before
        self._steps[CONTAINERS] = Step(CONTAINERS, "pass", made)

    def _passed(
        self, stage: str, total: Tally, workshop: Callable[[], Workshop], *, real: bool
    ) -> bool:
        self._steps[stage] = Step(stage, total.verdict, total.runs)
        if found := total.stopped_at:
            shown = Explanation(found, found)
            if found.judgement.verdict == "fail":
                # A survey would try more nodes than a confirming cluster has.
                survey = stage if real == self._real else None
                shown = explain_in(workshop(), found, survey, real=real, params=self._part.params)
            self._end(shown, real=real)
        elif total.empty == total.runs:
            self._steps[stage], self._exam = (
                Step(stage, "fail", total.runs),
                Exam(flaw=_NO_PROGRESS),
            )
        return self._verdict(stage) == "pass"

    def _end(self, shown: Explanation, *, real: bool, private: bool = False) -> None:
        judgement = shown.smallest.judgement
        if judgement.verdict == "fail":
            self._exam = Exam(flaw=replace(self._flaw(shown, real=real), private=private))
        else:
            self._exam = Exam(trouble=judgement.reason, worth_retrying=judgement.worth_retrying)

    def _flaw(self, shown: Explanation, *, real: bool) -> Flaw:
        outcome = shown.smallest
        backend = "compose" if self._solution.plain else "process" if real else "sim"
        violation = outcome.judgement.violations[0]
        picture = searches.picture(self._algorithm, shown)
        if _MAY_BE_THE_VERSION.search(violation.message):
            picture += f"\n\n  This assignment runs on Python {self._part.python}."
        return Flaw(
            violation.property,
            violation.message,
            picture,
            counterexample_text(_without_log_flood(outcome), self._solution, backend),
        )


def _why_no_evidence(scenario: Outcome) -> str:
    """Says why a scenario tested nothing, in words that give no private one away."""
    if scenario.set_aside:
        return "a scenario left the algorithm's model"
    if scenario.judgement.empty:
        return "a scenario gave nothing to judge"
    if insist_on_faults(scenario).judgement.verdict != scenario.judgement.verdict:
        return "a scenario's fault touched nothing"
    return ""


def _without_log_flood(outcome: Outcome) -> Outcome:
    """A replay prints them all again."""
    logs = [at for at, event in enumerate(outcome.events) if isinstance(event, Log)]
    if not (dropped := set(logs[:-_KEPT_LOG_LINES])):
        return outcome
    events = [event for at, event in enumerate(outcome.events) if at not in dropped]
    return judged(outcome.trial, events, outcome.tape)


def _until_stopped(tallies: Iterable[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
        if total.stopped_at:
            break
    return total
