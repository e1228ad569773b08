"""Formats the output of `status`, for a cluster or an existing system."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from partita.cluster import commands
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


async def system_data(standing: StandingCluster) -> dict[str, Any]:
    """Returns the usual status, with services, ports and the packets that each fault has lost."""
    from partita.cluster.systems.containers import SystemContainers  # It imports Docker's SDK.

    data, containers = status_data(standing), standing.session.machines
    assert isinstance(containers, SystemContainers)
    lost = await standing.session.ask(commands.CountLostPackets())
    system, nodes = containers.system, []
    for node in data["nodes"]:
        page = containers.metrics_address(node["id"])
        own = {
            "service": system.nodes[node["id"]],
            "grpc": None,
            "client": containers.client_address(node["id"]) or None,
            "metrics": f"http://{page}{system.metrics_path}" if page else None,
        }
        nodes.append(node | own)
    ports = [
        {"service": service, "port": port, "address": address}
        for service, port, address in sorted(containers.published_ports())
    ]
    return data | {"compose": system.files[0], "nodes": nodes, "ports": ports, "lost_packets": lost}


def status_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    faults = data["faults"]
    if "compose" in data:
        yield from _system_text(data)
        lost = data["lost_packets"]
        faults = [f"{each} (lost {plural(lost.get(each, 0), 'packet')})" for each in faults]
    else:
        yield from _cluster_text(data)
    yield from (Text(f"✗ {printable(n['error'])}", "red") for n in data["nodes"] if n["error"])
    if faults:
        yield Text(f"Faults: {'; '.join(faults)}", "yellow")
    if data["prometheus"]:
        yield f"Prometheus: {data['prometheus']}"
    if data["grafana"]:
        yield f"Grafana: {data['grafana']}"


def _cluster_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    messages = plural(data["messages"], "message")
    yield f"{data['algorithm']} on {data['backend']}, up for {data['uptime']:.0f}s, {messages}"
    table = Table("node", "state", "reports", box=None, pad_edge=False)
    for node in data["nodes"]:
        table.add_row(str(node["id"]), _state(node), reports_text(node) or "-")
    yield table


def _system_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    yield f"{Path(data['compose']).name} on compose, up for {data['uptime']:.0f}s"
    table = Table("node", "service", "state", "client port", box=None, pad_edge=False)
    for node in data["nodes"]:
        table.add_row(str(node["id"]), node["service"], _state(node), node["client"] or "-")
    yield table
    for each in data["ports"]:
        yield f"Published: {each['service']} {each['port']} at {each['address']}"


def _state(node: dict[str, Any]) -> Text:
    return Text(node["state"], STATE_STYLES[node["state"]])


def reports_text(node: dict[str, Any]) -> str:
    return " ".join(message_text(*report) for report in node["reports"].items())
