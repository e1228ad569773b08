"""Runs a cluster as a generated Compose project, which is found again by its labels alone."""

import json
import secrets
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from docker.errors import APIError, NotFound
from jinja2 import Environment, FunctionLoader, StrictUndefined

from partita.cluster import images
from partita.cluster.docker_engine import (
    LABEL,
    client,
    compose_command,
    compose_environment,
    environment_of,
    logs_of,
    trying_to,
)
from partita.cluster.exit_cause import OUT_OF_MEMORY, STATUS_LINE
from partita.cluster.machines import ClusterSpec, state_folder
from partita.cluster.wire import firewall_secret, seat_secret
from partita.model.errors import InputError, MachineError
from partita.model.limits import MAX_LOG_LINES_PER_BOOT
from partita.model.shipped import shipped
from partita.node.channel import PROGRAM_SETTINGS

_HUB_PORT, _PROMETHEUS_PORT, _GRAFANA_PORT = 7000, 9090, 3000
_CONFLICT = 409


@dataclass(frozen=True)
class Monitoring:
    """Whether a cluster gets Prometheus and Grafana."""

    prometheus_port: int | None
    """Prometheus gets a free port for 0, and is left out for None."""
    grafana: bool

    def values(self, say: images.Say) -> dict[str, Any]:
        """Gets the images, and returns what the `monitoring` macro needs besides its targets."""
        if self.prometheus_port:
            _require_free(self.prometheus_port)
        if self.grafana:
            images.pull_grafana(say)
        return {
            "prometheus_image": self.prometheus_port is not None and images.prometheus_image(say),
            "prometheus_port": self.prometheus_port or "",
            "grafana_image": images.GRAFANA,
        }


class Containers:
    """The `Machines` of the `compose` backend: a container for the hub and for each seat."""

    backend = "compose"

    def __init__(self, name: str, listed: list[dict[str, Any]]) -> None:
        self.name, self.listed = name, listed
        by_member = {container["Labels"][f"{LABEL}.member"]: container for container in listed}
        self._ids: dict[str, str] = {member: found["Id"] for member, found in by_member.items()}
        self._hub = by_member.get("hub")
        self.address = published_address(self._hub, _HUB_PORT) or ""
        prometheus = published_address(by_member.get("prometheus"), _PROMETHEUS_PORT)
        self.prometheus = prometheus and f"http://{prometheus}"
        grafana = published_address(by_member.get("grafana"), _GRAFANA_PORT)
        self.grafana = grafana and f"http://{grafana}"
        config = client().api.inspect_container(self._ids["hub"])["Config"] if self._hub else {}
        self.hub_variables = variables = environment_of(config)
        self.token = variables.get("PARTITA_TOKEN", "")
        self._plain = variables.get("PARTITA_PLAIN_SEATS", "")
        self.slots: int | None = json.loads(variables.get(PROGRAM_SETTINGS, "{}")).get("slots")

    @classmethod
    def find(cls, name: str) -> Self | None:
        with trying_to("list containers"):
            listed = client().api.containers(all=True, filters={"label": f"{LABEL}.cluster={name}"})
            return cls(name, listed) if listed else None

    def published(self, port: int) -> int:
        return int((published_address(self._hub, port) or ":0").partition(":")[2])

    def launch(self, seat: int) -> None:
        self.kill(seat)
        with trying_to("start a node"):
            client().api.start(self._ids[str(seat)])

    def kill(self, seat: int) -> None:
        self._signal("kill", client().api.kill, seat)
        with trying_to("kill a node"):
            client().api.wait(self._ids[str(seat)], timeout=60)

    def pause(self, seat: int) -> None:
        self._signal("pause", client().api.pause, seat)

    def resume(self, seat: int) -> None:
        with trying_to("resume a node"):
            if client().api.inspect_container(self._ids[str(seat)])["State"]["Paused"]:
                self._signal("unpause", client().api.unpause, seat)

    def printed(self, seat: int, since_s: float = 0) -> str:
        if not self._plain:
            return ""
        with trying_to("read a node's output"):
            return logs_of(self._ids[str(seat)], MAX_LOG_LINES_PER_BOOT, since=since_s or None)

    def exit_output(self, seat: int | None) -> str | None:
        container = self._ids.get("hub" if seat is None else str(seat))
        with trying_to("inspect a container"), suppress(NotFound):
            if container:
                if (ending := ending_of(container)) is None:
                    return None
                # Docker copies the two streams apart, so the order between them is chance.
                output = logs_of(container, 200, stderr=False).rstrip()
                errors = logs_of(container, 200, stdout=False)
                return f"{output}\n{errors}" + ("" if seat is None else ending)
        return "its container is gone"

    def _signal(self, verb: str, send: Callable[[str], None], seat: int) -> None:
        with trying_to(f"{verb} a node"):
            try:
                send(self._ids[str(seat)])
            except APIError as error:
                if error.status_code != _CONFLICT:  # It has already stopped.
                    raise


def create(
    name: str, seats: Sequence[int], spec: ClusterSpec, monitoring: Monitoring, say: images.Say
) -> Containers:
    """Starts a cluster of `Node`s or plain gRPC nodes."""
    compose_command()
    token = secrets.token_hex(16)
    project = render(
        "compose.yaml.j2",
        name=name,
        token=token,
        secrets={seat: seat_secret(token, seat) for seat in seats},
        agents={seat: firewall_secret(token, seat) for seat in seats if spec.direct},
        **monitoring.values(say),
        prometheus_config=render("prometheus.yaml.j2", seats=seats, plain=bool(spec.plain)),
        solution_image=spec.plain and images.solution_image(spec.plain, say),
        firewall_image=spec.direct and images.firewall_image(say),
        node_image=images.node_image(say, spec.python),
    )
    say("Starting containers")
    up(name, project, grafana=monitoring.grafana)
    return just_started(name)


def just_started(name: str, what: str = "cluster") -> Containers:
    if found := Containers.find(name):
        return found
    raise MachineError(f"the {what} was removed as it started.")


def up(name: str, project: str, *, grafana: bool = False) -> None:
    """Starts a cluster's Compose project, given as text."""
    state_folder(name).mkdir(exist_ok=True)
    (file := state_folder(name) / "compose.yaml").write_text(project, encoding="utf-8")
    command = [*compose_command(), *(["--profile", "grafana"] if grafana else [])]
    done = subprocess.run(
        [*command, "--project-name", f"partita-{name}", "--file", str(file), "up", "--detach"],
        env=compose_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no reason given"]
        reason = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise MachineError(f"Compose could not start the cluster: {reason[:300]}")


def ending_of(container: str) -> str | None:
    """Returns a line that says how a container ended, or None while it runs."""
    found = client().api.inspect_container(container)
    if (state := found["State"])["Running"]:
        return None
    if state["OOMKilled"] and (limit := found["HostConfig"]["Memory"]):
        return OUT_OF_MEMORY.format(limit >> 20)
    return STATUS_LINE.format(state["ExitCode"])


def render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FunctionLoader(_read),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["quoted"] = lambda value: json.dumps(str(value).replace("$", "$$"))
    return environment.get_template(template).render(values, read=_read)


def _read(name: str) -> str:
    return (shipped("compose") / name).read_text(encoding="utf-8")


def published_address(container: dict[str, Any] | None, port: int) -> str | None:
    if container is None:
        return None
    for mapping in container["Ports"] or ():
        if mapping["PrivatePort"] == port and "PublicPort" in mapping:
            return f"127.0.0.1:{mapping['PublicPort']}"
    return None


def _require_free(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        message = f"port {port} is taken: choose another, or leave --port out to get a free one."
        raise InputError(message) from None
