"""Describes an existing system, which a user's own Compose file starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

NO_CLIENT_PORT = (
    "the harness cannot call this system: name its client port, as `port` under `compose` or with "
    "--client-port, and an adapter unless it serves the problem's own client API."
)
_FIRST_CLIENT_RELAY, _FIRST_METRICS_RELAY = 10_000, 20_000


@dataclass(frozen=True, slots=True)
class System:
    """A Compose file, with the services that are nodes and the ports that they serve."""

    files: tuple[str, ...]
    """Absolute paths: the Compose file, then any that override it."""
    services: tuple[str, ...]
    """Node 1 is the first of these, node 2 the second, and so on."""
    client_ports: Mapping[int, int] = field(default_factory=dict)
    """By node, the port in its container that clients call."""
    metrics_ports: Mapping[int, int] = field(default_factory=dict)
    """By node, the port of its Prometheus page."""
    metrics_path: str = "/metrics"
    debian_packages: tuple[str, ...] = ()
    """What to make the nodes' image from, if it cannot be pulled."""
    start_timeout_s: float = 120.0

    @property
    def nodes(self) -> dict[int, str]:
        """Each node's service."""
        return dict(enumerate(self.services, 1))

    @property
    def relays(self) -> dict[int, tuple[int, int]]:
        """For each port on which the hub relays, the node and the port that it leads to."""
        return {
            **{client_relay(node): (node, port) for node, port in self.client_ports.items()},
            **{metrics_relay(node): (node, port) for node, port in self.metrics_ports.items()},
        }


def client_relay(node: int) -> int:
    """Returns the hub's port that leads to a node's client port."""
    return _FIRST_CLIENT_RELAY + node


def metrics_relay(node: int) -> int:
    """Returns the hub's port that leads to a node's metrics port."""
    return _FIRST_METRICS_RELAY + node
