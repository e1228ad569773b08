"""Formats the output of `run` and `replay`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from partita.engine.spec import Algorithm
from partita.model import shell
from partita.model.units import plural
from partita.report import summary
from partita.report.text import printable
from partita.report.timing import timing_lines
from partita.runner.trial import Outcome


def run_text(
    algorithm: Algorithm, outcome: Outcome, data: dict[str, Any], width: int
) -> Iterator[RenderableType]:
    scenario, judgement = outcome.trial.scenario, outcome.judgement
    calls = plural(judgement.operations, "client call")
    where = f"{algorithm.name} on {data['backend']}, seed {scenario.seed}"
    yield f"{where}: {summary.size(outcome)}, {calls}"
    yield from summary.fault_lines(outcome)
    yield from timing_lines(data)
    if outcome.scale > 1:
        yield Text(f"The machine was busy, so time ran {outcome.scale:g} times slower", "dim")
    if data["outside_model"]:
        yield Text(f"Outside the algorithm's model: {', '.join(data['outside_model'])}", "dim")
    if extra := algorithm.unpromised(scenario):
        yield Text(f"Also judged by {extra.name}, which the algorithm does not promise", "dim")
    yield ""
    yield from summary.headline(judgement)
    yield from summary.other_properties(judgement)
    if scenario.violates and data.get("as_expected"):
        yield Text(f"✓ as the scenario expects: it violates {scenario.violates}", "bold green")
    else:
        if scenario.violates and "as_expected" in data:
            yield Text(f"✗ but the scenario expects to violate {scenario.violates}", "bold red")
        yield from summary.evidence(algorithm, outcome, width)
    yield from where_to_look(data)


def replay_text(
    algorithm: Algorithm, outcome: Outcome, property: str, data: dict[str, Any], width: int
) -> Iterator[RenderableType]:
    yield f"{algorithm.name} on {data['backend']}: {summary.size(outcome)}"
    if outcome.tries:
        failed, tried = outcome.tries
        yield f"The scenario was played in real time, and failed in {failed} of {tried} tries."
    elif outcome.departure:
        yield printable(f"The run departs from the counterexample: {outcome.departure}.")
    else:
        yield "The run follows the counterexample step by step."
    yield ""
    passed = f"this run no longer breaks {printable(property)}. `partita check` tries the others"
    if outcome.tries:
        passed = f"no try broke {printable(property)}, which may be luck. Use `partita check`"
    if reason := outcome.judgement.not_judged.get(property):
        passed = f"this run did not test {printable(property)} ({reason}). `partita check` does"
    yield from summary.headline(outcome.judgement, passed)
    yield from summary.evidence(algorithm, outcome, width)
    yield ""
    yield from _saved(data)


def where_to_look(data: dict[str, Any]) -> Iterator[str]:
    yield ""
    if "counterexample" in data and not data.get("as_expected"):
        yield printable(f"  Replay:  partita replay {shell.quote(data['counterexample']['path'])}")
    yield from _saved(data)


def _saved(data: dict[str, Any]) -> Iterator[str]:
    yield printable(f"  Saved:   {data['folder']}")
    yield printable(f"  Diagram: {data['report']}")
