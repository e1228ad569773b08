"""What `check`, `run` and `replay` print."""

import shlex
from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from partita.engine.spec import Algorithm
from partita.model.units import plural
from partita.model.verdict import Judgement
from partita.report import summary
from partita.report.text import printable
from partita.search.check import Search
from partita.search.trial import Outcome
from partita.search.worlds import STAGES

_MARKS = {
    "pass": ("✓", "green"),
    "fail": ("✗", "red"),
    "inconclusive": ("?", "yellow"),
    "not reached": ("-", "dim"),
}


def check_data(
    algorithm: Algorithm, search: Search, saved: dict[str, Any] | None
) -> dict[str, Any]:
    total = search.total
    return {
        "algorithm": algorithm.name,
        **(saved or summary.verdict_data(Judgement("pass"))),
        "runs": total.runs,
        "messages": total.messages,
        "operations": total.operations,
        "stages": [
            {
                "name": name,
                "verdict": tally.verdict if tally else "not reached",
                "runs": tally.runs if tally else 0,
            }
            for name, tally in search.stages.items()
        ],
    }


def check_text(
    algorithm: Algorithm, search: Search, data: dict[str, Any], width: int, *, reference: bool
) -> Iterator[RenderableType]:
    meanings = {stage.name: stage.meaning for stage in STAGES}
    for stage in data["stages"]:
        runs = plural(stage["runs"], "run") if stage["runs"] else "not reached"
        yield Text.assemble(
            "  ",
            _MARKS[stage["verdict"]],
            f" {stage['name']:<10} {runs:>11}  ",
            (meanings[stage["name"]], "dim"),
        )
    yield ""
    if outcome := search.total.stopped_at:
        yield from summary.headline(outcome.judgement, "")
        yield from summary.evidence(algorithm, outcome, width)
        yield from _where_to_look(data)
    else:
        who = f"the reference {algorithm.name}" if reference else algorithm.name
        runs, messages = plural(data["runs"], "run"), plural(data["messages"], "message")
        passed = f"{who} kept {_promises(algorithm)} in {runs} on {data['backend']} ({messages})"
        yield from summary.headline(Judgement("pass"), passed)


def run_text(
    algorithm: Algorithm, outcome: Outcome, data: dict[str, Any], width: int
) -> Iterator[RenderableType]:
    scenario, judgement = outcome.trial.scenario, outcome.judgement
    calls = plural(judgement.operations, "client call")
    where = f"{algorithm.name} on {data['backend']}, seed {scenario.seed}"
    yield f"{where}: {summary.size(outcome)}, {calls}"
    yield from summary.fault_lines(outcome)
    if data["outside_model"]:
        yield Text(f"Outside the algorithm's model: {', '.join(data['outside_model'])}", "dim")
    yield ""
    yield from summary.headline(judgement, f"kept {_promises(algorithm)}")
    if scenario.violates and data.get("as_expected"):
        yield Text(f"✓ as the scenario expects: it violates {scenario.violates}", "bold green")
    else:
        if scenario.violates and "as_expected" in data:
            yield Text(f"✗ but the scenario expects to violate {scenario.violates}", "bold red")
        yield from summary.evidence(algorithm, outcome, width)
    yield from _where_to_look(data)


def _promises(algorithm: Algorithm) -> str:
    return ", ".join(each.name for each in algorithm.properties)


def _where_to_look(data: dict[str, Any]) -> Iterator[str]:
    yield ""
    if "counterexample" in data and not data.get("as_expected"):
        yield printable(f"  Replay:  partita replay {shlex.quote(data['counterexample']['path'])}")
    yield printable(f"  Saved:   {data['folder']}")
