"""Gives a system networks and ports of its own, and each node a firewall agent's container.

A node shares its agent's network namespace, so its names, addresses and firewall rules outlast a
crash, and hold from the first instruction of a restart.
"""

import socket
from collections.abc import Mapping

from partita.cluster.bases import Say
from partita.cluster.systems.compose_tool import Config
from partita.model.errors import InputError

_OF_THE_NAMESPACE = (
    *("networks", "ports", "expose", "hostname", "domainname", "mac_address"),
    *("dns", "dns_search", "dns_opt", "extra_hosts", "links"),
)
_OF_A_PRIVATE_NETWORK = ("ipam", "internal", "enable_ipv4", "enable_ipv6", "labels")


def add_aliases(config: Config) -> None:
    """Keeps each name by which a service would be found in the user's own project."""
    project, networks = config["name"], config.get("networks") or {}
    for name, service in config["services"].items():
        if "network_mode" in service:
            continue
        names = [name, f"{project}-{name}-1", f"{project}_{name}_1"]
        names += filter(None, [service.get("container_name"), service.get("hostname")])
        joined = service.get("networks") or {"default": None}
        service["networks"] = {}
        for key in joined:
            settings = dict(joined[key] or {})
            network = (networks.get(key) or {}).get("name", f"{project}_{key}")
            qualified = [f"{each}.{network}" for each in names]
            aliases = [*names, *qualified, *settings.get("aliases", ())]
            service["networks"][key] = settings | {"aliases": list(dict.fromkeys(aliases))}


def private_networks(config: Config, say: Say) -> Config:
    """Returns a new bridge network for each one that a service joins, external ones too."""
    defined, private = config.get("networks") or {}, {}
    for name, service in config["services"].items():
        for key, settings in service.get("networks", {}).items():
            network = defined.get(key) or {}
            if network.get("external") and {"ipv4_address", "ipv6_address"} & settings.keys():
                raise InputError(
                    f"service {name} has a static address on the external network {key}, which "
                    "Partita does not join. Define that network and its subnet in the file."
                )
            if network.get("external") and key not in private:
                say(f"A new network stands in for the external network {key}")
            private[key] = {k: network[k] for k in _OF_A_PRIVATE_NETWORK if network.get(k)}
    return private


def publish_locally(services: Config, *, keep_numbers: bool) -> None:
    """Publishes each port on 127.0.0.1 alone, under a free number."""
    taken: set[tuple[str, str]] = set()
    for service in services.values():
        ports = []
        for published, target, protocol in map(_parse_port, service.pop("ports", ())):
            keep = keep_numbers and (published, protocol) not in taken
            taken.add((published, protocol))
            number = published if keep and _is_free(published, protocol) else ""
            ports.append(f"127.0.0.1:{number}:{target}/{protocol}")
        if ports and service.get("network_mode") != "host":
            service["ports"] = list(dict.fromkeys(ports))


def _parse_port(port: Config | str | int) -> tuple[str, str, str]:
    """Returns the port on the host, that in the container, and the protocol."""
    if isinstance(port, dict):
        return str(port.get("published", "")), str(port["target"]), port.get("protocol") or "tcp"
    numbers, _, protocol = str(port).partition("/")
    outside, _, target = numbers.rpartition(":")
    return outside.rpartition(":")[2], target, protocol or "tcp"


def _is_free(port: str, protocol: str) -> bool:
    if not port.isdecimal():
        return False
    with socket.socket(
        type=socket.SOCK_DGRAM if protocol == "udp" else socket.SOCK_STREAM
    ) as trial:
        try:
            trial.bind(("127.0.0.1", int(port)))
        except (OSError, OverflowError):
            return False
    return True


def hand_to_agents(services: Config, agents: Mapping[str, str], networks: Config) -> None:
    """Moves each node's network settings to its agent. `agents` has its service, by node."""
    for name, agent_name in agents.items():
        node, agent = services[name], services[agent_name]
        if mode := node.get("network_mode"):
            raise InputError(
                f"service {name} cannot be a node, since it has `network_mode: {mode}`. "
                "A node needs an address of its own on the project's networks."
            )
        agent |= {key: node.pop(key) for key in _OF_THE_NAMESPACE if key in node}
        for key in [key for key in node.get("sysctls", ()) if key.startswith("net.")]:
            agent["sysctls"][key] = node["sysctls"].pop(key)
        if any(networks[key].get("enable_ipv6") for key in agent["networks"]):
            agent["sysctls"]["net.ipv6.icmp.ratelimit"] = 0
        _depend_on(node, agent.get("links", ()))
        node["network_mode"] = f"service:{agent_name}"
    for name, service in services.items():
        kind, _, target = service.get("network_mode", "").partition(":")
        if kind == "service" and target in agents:
            _depend_on(service, [target])
            service["network_mode"] = f"service:{agents[target]}"
        if links := service.get("links"):
            if name not in agents.values():
                _depend_on(service, links)
            pairs = [link.partition(":")[::2] for link in links]
            service["links"] = [f"{agents.get(to, to)}:{alias or to}" for to, alias in pairs]


def _depend_on(service: Config, links: list[str]) -> None:
    """Keeps the order of starting that a link or a shared namespace implies."""
    for link in links:
        started = {"condition": "service_started"}
        service.setdefault("depends_on", {}).setdefault(link.partition(":")[0], started)
