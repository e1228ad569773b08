"""Formats the output of `status` for an existing system."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from partita.cluster import commands
from partita.model.units import plural
from partita.report.cluster import STATE_STYLES, status_data, status_ending
from partita.standing.cluster import StandingCluster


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


def system_text(data: dict[str, Any]) -> Iterator[RenderableType]:
    yield f"{Path(data['compose']).name} on compose, up for {data['uptime']:.0f}s"
    table = Table("node", "service", "state", "client port", box=None, pad_edge=False)
    for node in data["nodes"]:
        state = Text(node["state"], STATE_STYLES[node["state"]])
        table.add_row(str(node["id"]), node["service"], state, node["client"] or "-")
    yield table
    for each in data["ports"]:
        yield f"Published: {each['service']} {each['port']} at {each['address']}"
    lost = data["lost_packets"]
    faults = [f"{each} (lost {plural(lost.get(each, 0), 'packet')})" for each in data["faults"]]
    yield from status_ending(data | {"faults": faults})
