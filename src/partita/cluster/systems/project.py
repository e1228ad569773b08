"""Turns the user's Compose file into a project that shares nothing with the user's own."""

import json
import secrets
from pathlib import Path

import yaml

from partita.cluster import docker_parts, images
from partita.cluster.bases import Base, Say
from partita.cluster.claim import Claim
from partita.cluster.compose import Monitoring, render
from partita.cluster.systems import networks
from partita.cluster.systems.compose_tool import Config, escaped
from partita.cluster.systems.storage import Storage
from partita.cluster.wire import firewall_secret
from partita.model.codec import to_json
from partita.model.errors import InputError
from partita.model.system import System, metrics_relay

OTHER = "service-"
"""Begins the `member` label of each service that is no node."""
_LOGGING = {"driver": "json-file", "options": {"max-size": "20m", "max-file": "2"}}


def project_of(
    config: Config, system: System, claim: Claim, monitoring: Monitoring, say: Say
) -> Config:
    """Returns the project to start. It changes `config`, and makes the copies of bind mounts."""
    services: Config = config["services"]
    _require_single(services, system)
    networks.add_aliases(config)
    _replace_container_names(services)
    networks.publish_locally(services, keep_numbers=claim.standing)
    private_networks = networks.private_networks(config, say)
    numbers = {service: str(node) for node, service in system.nodes.items()}
    for name, service in services.items():
        _claim(service, claim, numbers.get(name, OTHER + name))
        service["logging"] = _LOGGING
    _name_built_images(services, claim)
    _fall_back_on_debian(services, system, say)

    own = _own_parts(system, claim, monitoring, say)
    if clashes := sorted(own["services"].keys() & services.keys()):
        raise InputError(f"the service name {clashes[0]} is one that Partita needs for itself.")
    services |= own["services"]
    agents = {service: f"partita-link-{node}" for node, service in system.nodes.items()}
    networks.hand_to_agents(services, agents, private_networks)
    folder = Path(system.files[0]).parent
    users = config | {"services": {k: v for k, v in services.items() if k not in own["services"]}}
    volumes = Storage(users, folder, claim, images.firewall_image(say), say).make_private()
    project = {
        "services": services,
        "networks": private_networks | own["networks"],
        "volumes": volumes | own["volumes"],
    }
    for part in (*project["networks"].values(), *project["volumes"].values()):
        if not part.get("external"):
            _claim(part, claim, "part")
    return project | {key: config[key] for key in ("configs", "secrets") if config.get(key)}


def _claim(part: Config, claim: Claim, member: str) -> None:
    labels = {name: escaped(text) for name, text in docker_parts.labels(claim, member).items()}
    part["labels"] = part.get("labels", {}) | labels


def _require_single(services: Config, system: System) -> None:
    for name in system.services:
        service = services[name]
        if (count := int(service.get("deploy", {}).get("replicas", service.get("scale", 1)))) != 1:
            raise InputError(
                f"service {name} has {count} replicas, but a node is one container. "
                "Give each node a service of its own."
            )


def _replace_container_names(services: Config) -> None:
    """Drops them, since they are unique on a machine, and refers to their services instead."""
    named = {s.pop("container_name"): name for name, s in services.items() if "container_name" in s}

    def service_of(container: str, name: str, key: str) -> str:
        if container not in named:
            raise InputError(
                f"service {name}: `{key}` names {container}, a container that is not in the file."
            )
        return named[container]

    for name, service in services.items():
        service.pop("external_links", None)
        for key in ("network_mode", "pid", "ipc"):
            kind, _, container = (service.get(key) or "").partition(":")
            if kind == "container":
                service[key] = f"service:{service_of(container, name, key)}"
        for index, source in enumerate(service.get("volumes_from", ())):
            kind, *rest = source.split(":")
            if kind == "container" and rest:
                shared = service_of(rest[0], name, "volumes_from")
                service["volumes_from"][index] = ":".join([shared, *rest[1:]])


def _name_built_images(services: Config, claim: Claim) -> None:
    """Builds under tags and labels of the cluster's, so that the user's tags stay as they are."""
    renamed = {}
    for number, service in enumerate(each for each in services.values() if "build" in each):
        tag, build = f"partita-{claim.name}-build:{number}", service["build"]
        if "image" in service:
            renamed[service["image"].removesuffix(":latest")] = tag
        # Two images with the same labels could be one, which Docker refuses to remove by its id.
        labels = {"partita.cluster": claim.name, "partita.member": f"image-{number}"}
        build["labels"] = build.get("labels", {}) | labels
        for key in ("tags", "cache_to"):
            build.pop(key, None)
        service["image"] = tag
    for service in services.values():
        service["image"] = renamed.get(service["image"].removesuffix(":latest"), service["image"])
        service.pop("pull_policy", None)


def _fall_back_on_debian(services: Config, system: System, say: Say) -> None:
    if system.debian_packages:
        nodes = [services[name] for name in system.services if "build" not in services[name]]
        for image in {node["image"] for node in nodes}:
            found = Base(image, system.debian_packages).get(say)
            for service in services.values():
                if service["image"] == image:
                    service["image"] = found


def _own_parts(system: System, claim: Claim, monitoring: Monitoring, say: Say) -> Config:
    """Returns the hub, the agents and the monitoring, under names that no user's service has."""
    token = secrets.token_hex(16)
    text = render(
        "system.yaml.j2",
        name=claim.name,
        token=token,
        system=to_json(system),
        relays=list(system.relays),
        agents={node: firewall_secret(token, node) for node in system.nodes},
        **monitoring.values(say),
        node_image=images.node_image(say),
        firewall_image=images.firewall_image(say),
        prometheus_config=_prometheus_config(system),
    )
    own: Config = yaml.safe_load(text)
    for name, service in own["services"].items():
        if "networks" in service:
            service["networks"] = {key: {"aliases": [name]} for key in service["networks"]}
    return own | {"services": {f"partita-{name}": each for name, each in own["services"].items()}}


def _prometheus_config(system: System) -> str:
    config = yaml.safe_load(render("prometheus.yaml.j2", seats=(), plain=False))
    targets = [
        {
            "targets": [f"hub:{metrics_relay(node)}"],
            "labels": {"node": str(node), "instance": f"{system.nodes[node]}:{port}"},
        }
        for node, port in system.metrics_ports.items()
    ]
    job = {"job_name": "nodes", "metrics_path": system.metrics_path, "static_configs": targets}
    config["scrape_configs"].append(job)
    return json.dumps(config)
