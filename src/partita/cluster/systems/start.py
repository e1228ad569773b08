"""Starts an existing system, and says with its own output why it does not start."""

import subprocess
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from partita.cluster.bases import Say, exists
from partita.cluster.claim import Claim
from partita.cluster.compose import Monitoring
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.machines import BuildFailed
from partita.cluster.systems.compose_tool import ComposeFailed, Config, Project, read_config
from partita.cluster.systems.containers import SystemContainers, find_containers, output_of
from partita.cluster.systems.project import project_of
from partita.model.errors import InputError, MachineError
from partita.model.system import System
from partita.model.trace import Blame
from partita.model.units import format_duration

_LOOK_EVERY_S = 1.0
_MAX_RESTARTS = 8
_SHOWN_LINES = 15
_LISTENING, _DOCKERS_DNS = "0A", "0B00007F"


def start(claim: Claim, system: System, monitoring: Monitoring, say: Say) -> SystemContainers:
    """Returns once every node is ready. Raises BuildFailed if the system is to blame."""
    config = project_of(read_config(system), system, claim, monitoring, say)
    services = config["services"]
    if monitoring.grafana:
        del services["partita-grafana"]["profiles"]
    else:
        services.pop("partita-grafana", None)
    project = Project(claim.name, system, config)
    _get_images(project, services, say)
    say("Starting containers")
    deadline_s = monotonic() + system.start_timeout_s
    try:
        project.run("up", "--detach", "--no-build", timeout_s=system.start_timeout_s)
    except ComposeFailed as failure:
        raise _why_compose_failed(claim.name, system, str(failure)) from None
    except subprocess.TimeoutExpired:
        raise _why_compose_failed(claim.name, system, _too_slow("Compose", system)) from None
    if not (containers := _find(claim.name)):
        raise MachineError("the cluster's containers were removed while it started.")
    with trying_to("inspect a container"):
        _wait_for_nodes(containers, deadline_s, say)
    _require_metrics_pages(containers)
    return containers


def _find(name: str) -> SystemContainers | None:
    found = find_containers(name)
    return found if isinstance(found, SystemContainers) else None


def _get_images(project: Project, services: Config, say: Say) -> None:
    built = {name: service["image"] for name, service in services.items() if "build" in service}
    wanted = {s["image"]: name for name, s in services.items() if s["image"] not in built.values()}
    for image, service in wanted.items():
        with trying_to(f"look for {image}"):
            if exists(image):
                continue
        say(f"Pulling {image} (once)")
        try:
            project.run("pull", "--quiet", service)
        except ComposeFailed as failure:
            reason = str(failure).splitlines()[-1]
            raise MachineError(
                f"Docker cannot pull {image}, for service {service}: {reason}"
            ) from None
    for service in built:
        say(f"Building {service}")
        try:
            project.run("build", "--force-rm", service)
        except ComposeFailed as failure:
            raise _not_started(f"service {service} does not build.\n{failure}") from None


def _why_compose_failed(name: str, system: System, said: str) -> Exception:
    if "overlaps" in said.lower():
        return MachineError(
            f"a subnet that {Path(system.files[0]).name} names is in use, perhaps by the same "
            "system in another project. Stop that, or give this one another subnet."
        )
    if containers := _find(name):
        with trying_to("inspect a container"):
            found = {s: client().api.inspect_container(id) for s, id in containers.services.items()}
        for describe in (_gave_up, _ended_badly, _unhealthy):
            for service, state in found.items():
                if problem := describe(state):
                    return _not_started(f"service {service} {problem}", state)
    return MachineError(f"Compose could not start the system: {' '.join(said.split())[-500:]}")


def _ended_badly(container: dict[str, Any]) -> str:
    state = container["State"]
    if state["Error"]:
        return f"cannot start: {state['Error'][:400]}"
    if container["RestartCount"] >= _MAX_RESTARTS or state["Restarting"]:
        return f"keeps ending, and has been restarted {container['RestartCount']} times"
    if state["OOMKilled"] and not state["Running"]:
        return "ran out of memory as it started"
    if state["Status"] == "exited" and state["ExitCode"]:
        return f"ended with status {state['ExitCode']} as it started"
    return ""


def _gave_up(container: dict[str, Any]) -> str:
    """Describes a container that Docker has marked unhealthy, which is what stops Compose."""
    marked = container["State"].get("Health", {}).get("Status") == "unhealthy"
    return _unhealthy(container) if marked else ""


def _unhealthy(container: dict[str, Any]) -> str:
    health = container["State"].get("Health")
    if not container["State"]["Running"] or not health or health["Status"] == "healthy":
        return ""
    last = health["Log"][-1] if health["Log"] else None
    said = f" (status {last['ExitCode']}: {' '.join(last['Output'].split())[:300]})" if last else ""
    return f"does not pass its health check{said}"


def _wait_for_nodes(containers: SystemContainers, deadline_s: float, say: Say) -> None:
    """Returns once all are ready, and none has been restarted since the look before."""
    system, told = containers.system, ""
    ready_at: list[str] | None = None
    while True:
        found = {
            node: client().api.inspect_container(containers.services[service])
            for node, service in system.nodes.items()
        }
        waits = {node: _wait_for(containers, node, found[node]) for node in found}
        if node := next(filter(waits.get, waits), None):
            ready_at, who = None, f"service {system.nodes[node]}"
            if monotonic() > deadline_s:
                raise _not_started(f"{_too_slow(who, system)}: it {waits[node]}", found[node])
            if told != waits[node]:
                told = waits[node]
                say(f"Waiting for {who}, which {told}")
        elif ready_at == (started_at := [each["State"]["StartedAt"] for each in found.values()]):
            return
        else:
            ready_at = started_at
        sleep(_LOOK_EVERY_S)


def _wait_for(containers: SystemContainers, node: int, container: dict[str, Any]) -> str:
    """Returns why a node is not ready, or "". Raises BuildFailed if it has ended for good.

    It is ready once its ports are open and, if it has no client port, once it is healthy.
    """
    system = containers.system
    if not container["State"]["Running"] or container["RestartCount"] >= _MAX_RESTARTS:
        problem = _ended_badly(container) or "ended with status 0 as it started"
        raise _not_started(f"service {system.nodes[node]} {problem}", container)
    if container["State"]["Restarting"]:
        return "keeps ending"
    wanted = {ports[node] for ports in (system.client_ports, system.metrics_ports) if node in ports}
    open_ports = _open_ports(containers.firewall_container(node)) if wanted else set()
    if missing := sorted(wanted - open_ports):
        others = f", only on {', '.join(map(str, sorted(open_ports)))}" if open_ports else ""
        return f"does not listen on port {missing[0]}{others}"
    return "" if node in system.client_ports else _unhealthy(container)


def _open_ports(agent: str) -> set[int]:
    """Returns a node's open ports, from its agent's container. Its own may have no tools."""
    api = client().api
    command = api.exec_create(agent, ["cat", "/proc/net/tcp", "/proc/net/tcp6"], stderr=False)
    rows = [line.split() for line in api.exec_start(command["Id"]).decode().splitlines()]
    places = [row[1].split(":") for row in rows if row[3:4] == [_LISTENING]]
    return {int(port, 16) for address, port in places if address != _DOCKERS_DNS}


def _require_metrics_pages(containers: SystemContainers) -> None:
    """Refuses a path that is not there. Any other error may pass once the system has settled."""
    system = containers.system
    for node, port in system.metrics_ports.items():
        try:
            with closing(HTTPConnection(containers.metrics_address(node), timeout=5)) as connection:
                connection.request("GET", system.metrics_path)
                missing = connection.getresponse().status == 404
        except (OSError, HTTPException):
            continue
        if missing:
            service, path = system.nodes[node], system.metrics_path
            raise InputError(f"metrics: service {service} has no page {path} on port {port} (404).")


def _too_slow(who: str, system: System) -> str:
    return f"{who} is not ready after {format_duration(system.start_timeout_s)} (`start_timeout`)"


def _not_started(problem: str, container: dict[str, Any] | None = None) -> BuildFailed:
    if container:
        lines = [line[:400] for line in output_of(container["Id"], _SHOWN_LINES).splitlines()]
        ending = ". Its output ends:" if lines else ". It printed nothing."
        problem = "\n".join([problem + ending, *lines])
    return BuildFailed(Blame("load-error", problem))
