"""Renders the report's page, which is one file that loads nothing."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from partita.engine.scenario_file import scenario_text
from partita.model.trace import Invoke, Return, Send
from partita.model.units import plural
from partita.report.page.output import node_output
from partita.report.page.scene import scene, window
from partita.report.record import Record
from partita.report.templating import html_templates
from partita.report.text import by_reason, printable
from partita.report.timing import timing_lines

DRAWING = ("run.js", "layout.js", "pen.js", "backdrop.js", "diagram.js")
"""The scripts that draw the diagram, which need no browser."""
_SCRIPTS = (*DRAWING, "topology.js", "inspector.js", "viewer.js", "controls.js")
_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = html_templates(_FOLDER)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def sources(names: Iterable[str]) -> str:
    return "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in names)


def heading(record: Record) -> str:
    """One line for above a diagram that stands alone."""
    if record.violations:
        violation = record.violations[0]
        return printable(f"✗ {violation['property']}: {violation['message'].splitlines()[0]}")
    return f"{record.algorithm.title}, {plural(len(record.scenario.nodes), 'node')}"


def _facts(record: Record) -> Iterator[str]:
    scenario, result = record.scenario, record.result
    yield scenario.algorithm + (f" on {result['backend']}" if "backend" in result else "")
    yield plural(len(scenario.nodes), "node")
    if scenario.topology:
        yield str(scenario.topology)
    if result:
        if system := scenario.system:
            yield ", ".join(f"{node} is {service}" for node, service in system.nodes.items())
        else:
            yield plural(len(record.history.peer_sends), "message")
        calls, returns = (len(record.history.all(kind)) for kind in (Invoke, Return))
        text = plural(calls, "client call")
        yield f"{text}, of which {returns:,} returned" if returns < calls else text


def _remarks(record: Record, shown: range) -> Iterator[str]:
    scenario, events = record.scenario, record.events
    if not record.result:
        return
    if scenario.violates:
        met = any(each["property"] == scenario.violates for each in record.violations)
        yield "The scenario expects this." if met else f"But it should violate {scenario.violates}."
    if extra := record.algorithm.unpromised(scenario):
        yield f"The algorithm does not promise {extra.name}."
    if departures := record.algorithm.model.departures(scenario, events):
        yield f"It leaves the algorithm's model: {', '.join(departures)}."
    yield from timing_lines(record.result)
    if 0 < len(shown) < len(events):
        yield (
            f"The diagram shows {len(shown):,} of {len(events):,} events, from "
            f"{events[shown[0]].time:.3f}s to {events[shown[-1]].time:.3f}s. "
            "To see others, give partita report --from and --to."
        )
        if (at := record.violation_at) is not None and at not in shown:
            yield f"The violation is not among them: it shows at {events[at].time:.3f}s."


def page_bytes(record: Record, span: range | None = None, *, live: bool = False) -> bytes:
    """Renders the page. A `live` one keeps asking its server for the scene, and has no charts."""
    shown = window(record, range(len(record.events)) if span is None else span)
    charts: list[Any] = []
    if not live and any(record.history.all(kind) for kind in (Send, Return)):
        from partita.report.page.charts import charts_of

        charts = charts_of(record)
    statuses = record.result.get("properties", {})
    script = f'"use strict";\n{sources(_SCRIPTS)}'
    text = _TEMPLATES.get_template("report.html.j2").render(
        record=record,
        algorithm=record.algorithm,
        model=record.algorithm.model.under(record.scenario.params),
        properties=record.algorithm.judged_by(record.scenario),
        statuses=statuses,
        kept=[name for name, status in statuses.items() if status == "kept"],
        not_judged=by_reason(record.result.get("not_judged", {})),
        result=record.result,
        heading=heading(record),
        live=live,
        facts=_facts(record),
        remarks=_remarks(record, shown),
        scene=scene(record, shown),
        charts=charts,
        output=[] if live else node_output(record),
        scenario_text=scenario_text(record.scenario),
        style=sources(["report.css"]),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return text.encode(errors="replace")
