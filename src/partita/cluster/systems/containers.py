"""Finds the running containers of an existing system again, by their labels alone."""

from collections.abc import Iterator
from typing import Any

from partita.cluster.compose import Containers, published_address
from partita.cluster.docker_engine import LABEL, client, logs_of, trying_to
from partita.cluster.systems.project import OTHER
from partita.model.codec import from_json
from partita.model.errors import MachineError
from partita.model.system import System, client_relay, metrics_relay

MAX_LOG_LINES = 20_000
_VARIABLE = "PARTITA_SYSTEM"


class SystemContainers(Containers):
    """The `Machines` of an existing system. Node N's container is at seat N."""

    def __init__(self, name: str, listed: list[dict[str, Any]]) -> None:
        super().__init__(name, listed)
        self.system: System = from_json(System, self.hub_variables[_VARIABLE])

    @property
    def services(self) -> dict[str, str]:
        """The container of each of the user's services, nodes first."""
        nodes = {service: self._ids.get(str(node)) for node, service in self.system.nodes.items()}
        others = {m.removeprefix(OTHER): id for m, id in self._ids.items() if m.startswith(OTHER)}
        return {name: id for name, id in (nodes | dict(sorted(others.items()))).items() if id}

    def firewall_container(self, node: int) -> str:
        """Returns the container that holds the node's addresses."""
        return self._ids[f"link-{node}"]

    def client_address(self, seat: int) -> str:
        return published_address(self._hub, client_relay(seat)) or ""

    def metrics_address(self, seat: int) -> str:
        return published_address(self._hub, metrics_relay(seat)) or ""

    def kill(self, seat: int) -> None:
        """Kills a node's container, and checks that it stays down.

        Docker applies no `restart:` policy to a container that it was told to kill.
        """
        super().kill(seat)
        self._require(seat, "crash", "exited")

    def pause(self, seat: int) -> None:
        super().pause(seat)
        self._require(seat, "pause", "paused")

    def _require(self, seat: int, fault: str, wanted: str) -> None:
        with trying_to("inspect a container"):
            status = client().api.inspect_container(self._ids[str(seat)])["State"]["Status"]
        if status != wanted:
            service = self.system.nodes[seat]
            raise MachineError(
                f"the {fault} of {service} does not hold: its container is {status}."
            )

    def published_ports(self) -> Iterator[tuple[str, str, str]]:
        """Yields each port that the file publishes: its service, like `80/tcp`, and where it is."""
        agents = {f"link-{node}": service for node, service in self.system.nodes.items()}
        for container in self.listed:
            member = container["Labels"][f"{LABEL}.member"]
            if member in agents or member.startswith(OTHER):
                service = agents.get(member, member.removeprefix(OTHER))
                for port in container["Ports"] or ():
                    if "PublicPort" in port:
                        inner = f"{port['PrivatePort']}/{port['Type']}"
                        yield service, inner, f"127.0.0.1:{port['PublicPort']}"

    def printed(self, seat: int, since_s: float = 0) -> str:
        """Returns all of it, since these containers serve only one run."""
        return output_of(self._ids[str(seat)])

    def printed_by_others(self) -> dict[str, str]:
        services = self.services.items()
        return {name: output_of(id) for name, id in services if name not in self.system.services}


def find_containers(name: str) -> Containers | None:
    """Returns a cluster's containers, as those of a system if it is one."""
    found = Containers.find(name)
    if found and _VARIABLE in found.hub_variables:
        with trying_to("inspect a container"):
            return SystemContainers(name, found.listed)
    return found


def output_of(container: str, lines: int = MAX_LOG_LINES) -> str:
    with trying_to("read a container's output"):
        return logs_of(container, lines)
