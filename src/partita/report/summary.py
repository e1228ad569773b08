"""Formats a run's result, for the terminal and as JSON."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.engine.topology_schema import network_text
from partita.model.scenario import Scenario
from partita.model.trace import End, Inject
from partita.model.units import plural
from partita.model.verdict import Judgement, Violation
from partita.report import diagram
from partita.report.last_output import last_output
from partita.report.open_calls import open_calls
from partita.report.text import by_reason, printable, shorten
from partita.report.waits import held_threads, stuck_threads
from partita.runner.trial import Outcome

_MAX_FAULTS_SHOWN = 20


def headline(judgement: Judgement, passed: str = "") -> Iterator[Text]:
    """Yields the verdict. A pass says what was kept, unless `passed` has other words for it."""
    if judgement.verdict == "pass":
        yield Text.assemble(("✓ pass", "bold green"), ": ", passed or kept_text(judgement))
    elif judgement.verdict == "inconclusive":
        yield Text.assemble(("? inconclusive", "bold yellow"), f": {printable(judgement.reason)}")
    for violation in judgement.violations:
        first, *rest = violation.message.split("\n")
        yield Text.assemble((f"✗ {violation.property}", "bold red"), ": ", printable(first))
        yield from (Text(f"  │ {printable(line)}") for line in rest)


def kept_text(judgement: Judgement) -> str:
    return f"kept {', '.join(judgement.kept)}"


def other_properties(judgement: Judgement) -> Iterator[Text]:
    """Yields the properties that the headline leaves out: not judged, or else kept."""
    if judgement.verdict != "pass" and judgement.kept:
        yield Text(f"  {kept_text(judgement)}", "dim")
    for reason, names in by_reason(judgement.not_judged).items():
        why = "" if reason == judgement.reason else f" ({printable(reason)})"
        yield Text(f"  not judged: {', '.join(names)}{why}", "yellow")


def properties_data(judgement: Judgement) -> dict[str, Any]:
    """The keys `properties` and `not_judged` of a result."""
    return {"properties": judgement.statuses, "not_judged": judgement.not_judged}


def source_lines(violation: Violation) -> Iterator[Text]:
    for frame, repeats in groupby(violation.frames):
        function = f" in {frame.function}" if frame.function else ""
        again = f" ({count} times)" if (count := len(list(repeats))) > 1 else ""
        yield Text(printable(f"  {frame}{function}{again}"), "dim")
        if frame.text:
            yield Text(printable(f"      {frame.text}"))


def evidence(algorithm: Algorithm, outcome: Outcome, width: int) -> Iterator[RenderableType]:
    """Yields the source lines and the events behind the first violation."""
    if not outcome.judgement.violations:
        return
    violation = outcome.judgement.violations[0]
    scenario, events = outcome.trial.scenario, outcome.events
    if violation.frames:
        yield ""
        yield from source_lines(violation)
    drawn: list[Table | Text] = []
    if violation.property != "load-error":
        marks, at_end = violation.events, violation.at_end
        drawn = diagram.draw(algorithm, scenario.nodes, events, marks, width, to_the_end=at_end)
    for section in (
        drawn,
        held_threads(events, violation),
        stuck_threads(events, violation),
        open_calls(History(scenario, events), violation),
        last_output(events, violation),
    ):
        if parts := list(section):
            yield ""
            yield from (Padding(part, (0, 0, 0, 2), expand=False) for part in parts)


def size(outcome: Outcome) -> str:
    nodes = plural(len(outcome.trial.scenario.nodes), "node")
    if system := outcome.trial.scenario.system:  # Its messages are not seen.
        return f"{nodes} ({shorten(', '.join(system.services), 200)})"
    return f"{nodes}, {plural(outcome.judgement.messages, 'message')}"


def links(scenario: Scenario) -> str:
    """Lists a scenario's links, like `1–2, 2→3`."""
    if scenario.topology and scenario.topology.is_network:
        return shorten(network_text(scenario.topology, scenario.nodes), 300)
    peers = scenario.peers
    pairs = [(a, b, a in peers[b]) for a in sorted(peers) for b in peers[a]]
    listed = (f"{a}{'–' if both else '→'}{b}" for a, b, both in pairs if a < b or not both)
    return shorten(", ".join(listed), 200)


def faults(outcome: Outcome) -> list[dict[str, Any]]:
    """Each fault that took effect, and how many messages and nodes it met."""
    history = History(outcome.trial.scenario, outcome.events)
    touched = history.end.touched if history.end else ()
    return [
        {"time": event.time, "fault": str(event.fault), "touched": count}
        for (_, event), count in zip(history.all(Inject), touched, strict=False)
    ]


def fault_lines(outcome: Outcome) -> Iterator[str]:
    fired = faults(outcome)
    for each in fired[:_MAX_FAULTS_SHOWN]:
        kind, *_ = each["fault"].split()
        network = kind not in ("crash", "restart", "pause", "resume", "heal", "clock")
        met = f" (met {plural(each['touched'], 'message')})" if network else ""
        if network and outcome.trial.scenario.system:
            met = f" (lost {plural(each['touched'], 'packet')})"
        yield f"{each['time']:8.3f}s  {each['fault']}{met}"
    if len(fired) > _MAX_FAULTS_SHOWN:
        yield f"and {len(fired) - _MAX_FAULTS_SHOWN:,} more faults"
    if outcome.events and isinstance(end := outcome.events[-1], End):
        yield from (printable(f"    never  {why}") for why in end.unfired[:_MAX_FAULTS_SHOWN])


def verdict_data(judgement: Judgement) -> dict[str, Any]:
    return {
        "verdict": judgement.verdict,
        "violations": [violation_data(each) for each in judgement.violations],
        "reason": judgement.reason or None,
        **properties_data(judgement),
        "runs": 1,
        "messages": judgement.messages,
        "operations": judgement.operations,
    }


def violation_data(violation: Violation) -> dict[str, Any]:
    return {
        "property": violation.property,
        "message": violation.message,
        "events": list(violation.events),
        "lines": [str(frame) for frame in violation.frames],
    }
