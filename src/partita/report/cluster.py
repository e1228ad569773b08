"""Formats the output of `status`."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from partita.engine.judge import blamed
from partita.model.units import plural
from partita.report.text import body, message_text, printable
from partita.standing.cluster import StandingCluster

STATE_STYLES = {"running": "green", "paused": "yellow", "starting": "yellow", "crashed": "red"}


def status_data(standing: StandingCluster) -> dict[str, Any]:
    status, machines = standing.status, standing.session.machines
    contract = standing.algorithm.contract
    return {
        "algorithm": standing.algorithm.name,
        "backend": machines.backend,
        "uptime": round(status.time_s, 3),
        "messages": status.messages,
        "prometheus": machines.prometheus,
        "grafana": machines.grafana,
        "metrics": f"http://{status.metrics}/metrics" if status.metrics else None,
        "faults": [str(fault) for fault in status.faults],
        "nodes": [
            {
                "id": node.id,
                "state": node.state,
                "reports": {report.type: body(contract, report) for report in node.reports},
                "error": node.failure and blamed(0, node.failure).message,
                "grpc": (node.grpc or None) if node.state in ("running", "paused") else None,
                "metrics": f"http://{node.metrics}/metrics" if node.state == "running" else None,
            }
            for node in status.nodes
        ],
    }


def status_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    messages = plural(data["messages"], "message")
    yield f"{data['algorithm']} on {data['backend']}, up for {data['uptime']:.0f}s, {messages}"
    table = Table("node", "state", "reports", box=None, pad_edge=False)
    for node in data["nodes"]:
        reports = " ".join(message_text(*report) for report in node["reports"].items())
        table.add_row(
            str(node["id"]), Text(node["state"], STATE_STYLES[node["state"]]), reports or "-"
        )
    yield table
    yield from status_ending(data)


def status_ending(data: dict[str, Any]) -> Iterator[RenderableType]:
    """Yields the lines that follow the table of nodes."""
    yield from (Text(f"✗ {printable(n['error'])}", "red") for n in data["nodes"] if n["error"])
    if data["faults"]:
        yield Text(f"Faults: {'; '.join(data['faults'])}", "yellow")
    if data["prometheus"]:
        yield f"Prometheus: {data['prometheus']}"
    if data["grafana"]:
        yield f"Grafana: {data['grafana']}"
