"""Formats the output of `check`, after a search by stages or an exhaustive one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from io import StringIO
from itertools import groupby
from math import inf
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from partita.engine.properties import Property
from partita.engine.spec import Algorithm
from partita.engine.topology_schema import topology_data
from partita.model.units import plural
from partita.model.verdict import NOTHING_JUDGED, Judgement, Violation
from partita.report import summary
from partita.report.results import where_to_look
from partita.report.text import MARKS
from partita.search.exhaustive import Coverage
from partita.search.result import Explanation, SearchResult
from partita.search.stages import STAGES
from partita.search.tally import Tally

_PICTURE_WIDTH = 120
_SIMULATED = (
    "The program ran in the simulator, on stand-ins for gRPC, threads and time. "
    "`--backend process` runs it as real processes."
)
_SCOPE = (
    "An order is one of deliveries and client calls, as the links allow it. A step is out of turn "
    "if an older one waits. Not covered: faults, other ids or parameters, and timers that fire "
    "while a message is under way."
)


@dataclass(frozen=True)
class Result:
    total: Tally
    lines: list[Text]
    """One for each part of the search."""
    details: dict[str, Any]
    unless_stopped: Judgement
    passed: str
    """Where the properties were kept, as in "in 200 runs on sim"."""
    footnote: str = ""
    """What a pass covers."""


def line(verdict: str, name: str, count: str, remark: str) -> Text:
    return Text.assemble("  ", MARKS[verdict], f" {name:<10} {count:>13}  ", (remark, "dim"))


def of_stages(
    algorithm: Algorithm, search: SearchResult, backend: str, *, program: bool = False
) -> Result:
    stages, lines = [], []
    for name, planned in search.planned.items():
        tally, remark = search.stages.get(name), search.meanings.get(name, STAGES[name].meaning)
        verdict, runs = (tally.verdict, tally.runs) if tally else ("not reached", 0)
        if verdict == "pass" and tally and (why := why_no_evidence(name, tally)):
            advice = "" if why == NOTHING_JUDGED else "; raise --runs"
            verdict, remark = "not-judged", f"{remark} (not judged: {why}{advice})"
        elif verdict == "pass" and tally and tally.excused:
            remark += f" ({tally.excused} failed on a busy machine, but not when made again)"
        elif verdict == "pass" and runs < planned and program and backend != "sim":
            remark += f" (not {planned:,}: the others left the model)"
        elif verdict == "pass" and runs < planned and tally and tally.own_time:
            remark += f" (not {planned:,}: only timers from SetTimer can be skipped)"
        elif verdict == "pass" and runs < planned and not program:
            remark += f" (not {planned:,}: runs take many steps, as with polling or a token)"
        stages.append({"name": name, "verdict": verdict, "runs": runs, "planned": planned})
        lines.append(line(verdict, name, plural(runs, "run") if runs else verdict, remark))
    passed = f"in {plural(search.total.runs, 'run')} on {backend}"
    judgement = _passed(algorithm.promises(), search.total)
    if search.total.empty == search.total.runs:
        judgement = judgement.voided("no call finished in any run. Raise --runs")
    details = {"stages": stages, "empty_runs": search.total.empty}
    footnote = _SIMULATED if program and backend == "sim" else ""
    return Result(search.total, lines, details, judgement, passed, footnote)


def why_no_evidence(stage: str, tally: Tally) -> str | None:
    """Why a stage that found nothing wrong has earned no tick."""
    if not tally.runs:
        return "no run stayed inside the model"
    if tally.empty == tally.runs:
        return "nothing finished in any run"
    if tally.judged_nothing:
        return NOTHING_JUDGED
    if STAGES[stage].needs_faults and not tally.faulted:
        return "no fault touched anything"
    return None


def _passed(promised: list[Property], total: Tally) -> Judgement:
    """The verdict if no run failed. A property is kept if any of the runs judged it."""
    untried = {each.name: "no run had the parameters that promise it" for each in promised}
    properties = {**untried, **total.properties}
    if total.judged_nothing:
        return Judgement("inconclusive", reason=NOTHING_JUDGED, properties=properties)
    return Judgement("pass", properties=properties)


def _stopped(result: Result, shown: Explanation) -> Judgement:
    """The verdict of a search that ended early, and so has not tried the other properties."""
    judgement = shown.smallest.judgement
    properties = dict.fromkeys(result.unless_stopped.properties, "the search stopped at this run")
    violations = (*judgement.violations, *shown.elsewhere)
    return replace(judgement, violations=violations, properties=properties)


def of_coverage(algorithm: Algorithm, covered: list[Coverage], limit: int) -> Result:
    total, scenarios, lines = Tally(), [], []
    for each in covered:
        total.add(each.tally)
        scenarios.append(
            {
                "nodes": each.scenario.nodes,
                "topology": each.scenario.topology and topology_data(each.scenario.topology),
                "workload": each.scenario.workload.model_dump(mode="json", exclude_none=True),
                "orders": each.orders,
                "complete": each.bound == inf,
                "out_of_turn": None if each.bound == inf else each.bound,
            }
        )
    for size, group in groupby(covered, lambda each: len(each.scenario.nodes)):
        parts = list(group)
        bound = min(each.bound or 0 for each in parts)
        verdict, count = "pass", plural(sum(each.orders for each in parts), "order")
        remark = "every order"
        if last := parts[-1].tally.stopped_at:
            runs = sum(each.tally.runs for each in parts)
            verdict, count, remark = last.judgement.verdict, plural(runs, "run"), "stopped there"
        elif not bound:
            verdict, remark = "inconclusive", f"not covered in {limit:,} runs"
        elif bound < inf:
            remark = f"every order with at most {plural(int(bound), 'step')} out of turn"
            remark += "; --runs raises that"
        lines.append(line(verdict, f"{size} nodes", count, remark))
    workloads = algorithm.problem.workload.smallest_in_words
    scope = f"Ids are 1 to N in every layout, and {workloads}. {_SCOPE}"
    judgement = _passed(algorithm.promises(algorithm.default_params), total)
    if not all(each.bound for each in covered):
        reason = "some scenario was not covered. Raise --runs"
        judgement = replace(judgement, verdict="inconclusive", reason=reason)
    passed = "in the orders above"
    return Result(total, lines, {"covered": scenarios, "scope": scope}, judgement, passed, scope)


def data(
    algorithm: Algorithm, result: Result, shown: Explanation | None, saved: dict[str, Any]
) -> dict[str, Any]:
    total = result.total
    if shown and "counterexample" in saved:
        found = {
            "nodes": len(shown.found.trial.scenario.nodes),
            "messages": shown.found.judgement.messages,
        }
        saved = saved | {"shrunk_from": found, "repeats": shown.repeats}
        others = (Violation(v.property, f"in another run, {v.message}") for v in shown.elsewhere)
        saved["violations"] = [*saved["violations"], *map(summary.violation_data, others)]
    return {
        "algorithm": algorithm.name,
        **(saved or summary.verdict_data(result.unless_stopped)),
        **summary.properties_data(_stopped(result, shown) if shown else result.unless_stopped),
        "runs": total.runs,
        "messages": total.messages,
        "operations": total.operations,
        **result.details,
    }


def text(
    algorithm: Algorithm,
    result: Result,
    shown: Explanation | None,
    saved: dict[str, Any],
    width: int,
) -> Iterator[RenderableType]:
    yield from result.lines
    yield ""
    if shown is None:
        judgement = result.unless_stopped
        yield from summary.headline(judgement, f"{summary.kept_text(judgement)} {result.passed}")
        yield from summary.other_properties(judgement)
        if result.footnote:
            yield from ("", result.footnote)
        return
    yield from failure(algorithm, shown, width)
    if others := list(summary.other_properties(_stopped(result, shown))):
        yield ""
        yield from others
    yield from where_to_look(saved)


def failure(algorithm: Algorithm, shown: Explanation, width: int) -> Iterator[RenderableType]:
    outcome = shown.smallest
    yield from summary.headline(outcome.judgement)
    if outcome.judgement.verdict == "fail" and not outcome.breaks("load-error"):
        size, before = summary.size(outcome), summary.size(shown.found)
        # Heartbeats can go on for longer in the simpler run.
        shrunk = before != size and outcome.judgement.messages <= shown.found.judgement.messages
        yield ""
        yield f"  {size}" + (f" (shrunk from {before})" if shrunk else "")
        if shape := outcome.trial.scenario.topology:
            yield Text(f"  {shape}: {summary.links(outcome.trial.scenario)}", "dim")
        derived = algorithm.params.derived(outcome.trial.scenario)
        if len(algorithm.search_params) > 1 or derived:
            params = {**outcome.trial.scenario.params, **derived}
            yield Text("  " + ", ".join(f"{key} {value}" for key, value in params.items()), "dim")
    yield from summary.evidence(algorithm, outcome, width)
    if shown.elsewhere:
        yield ""
        yield f"  Other runs also break {', '.join(v.property for v in shown.elsewhere)}."
    if not shown.repeats:
        yield ""
        if outcome.trial.scenario.program and outcome.tape is None:
            yield "  No shorter run failed in the same way. A replay may need several tries."
        else:
            yield (
                "  This run does not repeat: it depends on something like a thread, id() or a file."
            )


def picture(algorithm: Algorithm, shown: Explanation) -> str:
    """Returns the failure as plain text, for a file or a page."""
    drawn = StringIO()
    console = Console(
        file=drawn, width=_PICTURE_WIDTH, color_system=None, markup=False, emoji=False
    )
    for part in failure(algorithm, shown, _PICTURE_WIDTH):
        console.print(part)
    return "\n".join(each.rstrip() for each in drawn.getvalue().splitlines())
