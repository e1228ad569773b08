"""Finds and removes the containers, networks, volumes and images of clusters, by label."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any, Literal

from docker.errors import APIError, NotFound

from partita.cluster.claim import VARIABLE, Claim
from partita.cluster.docker_engine import LABEL, client, trying_to

_CLUSTER, _CLAIM, _MEMBER = (f"{LABEL}.{key}" for key in ("cluster", "claim", "member"))
_TIMEOUT_S = 20


@dataclass(frozen=True)
class DockerPart:
    kind: Literal["container", "network", "volume", "image"]
    id: str
    labels: Mapping[str, str]
    running: bool = False

    @property
    def cluster(self) -> str:
        return self.labels[_CLUSTER]

    @property
    def claim(self) -> Claim | None:
        return Claim.parse(self.labels.get(_CLAIM))

    @property
    def is_live_hub(self) -> bool:
        return self.running and self.labels.get(_MEMBER) == "hub"


def helper_labels() -> dict[str, str]:
    """Returns the labels for a temporary container of the cluster that is now being made."""
    claim = Claim.parse(os.environ.get(VARIABLE))
    return labels(claim, "helper") if claim else {}


def labels(claim: Claim, member: object) -> dict[str, str]:
    return {_CLUSTER: claim.name, _CLAIM: str(claim), _MEMBER: str(member)}


def parts(name: str | None = None) -> list[DockerPart]:
    """Returns all that Docker has of the cluster with that name, or of every cluster."""
    api = client().api
    filters: dict[str, Any] = {"label": _CLUSTER if name is None else f"{_CLUSTER}={name}"}
    with trying_to("list containers"):
        containers = api.containers(all=True, filters=filters)
        networks = api.networks(filters=filters)
        volumes = api.volumes(filters)["Volumes"] or ()
        images = api.images(filters=filters)  # Only what is built for the sandbox has the label.
    return [
        *(
            DockerPart("container", c["Id"], c["Labels"], c["State"] in ("running", "paused"))
            for c in containers
        ),
        *(DockerPart("network", network["Id"], network["Labels"]) for network in networks),
        *(DockerPart("volume", volume["Name"], volume["Labels"]) for volume in volumes),
        *(DockerPart("image", image["Id"], image["Labels"]) for image in images),
    ]


def remove(name: str) -> bool:
    """Removes whatever carries this cluster's label, and returns whether there was anything."""
    found, deadline_s = False, monotonic() + _TIMEOUT_S
    with trying_to("remove the cluster"), ThreadPoolExecutor(8) as pool:
        while left := parts(name):
            found, containers = True, [part for part in left if part.kind == "container"]
            try:
                list(pool.map(_remove_part, containers or left))
            except APIError:  # Docker may still be at work for a client that was killed.
                if monotonic() > deadline_s:
                    raise
                sleep(0.2)
    return found


def _remove_part(part: DockerPart) -> None:
    api = client().api
    with suppress(NotFound):
        if part.kind == "container":
            api.remove_container(part.id, v=True, force=True)
        elif part.kind == "network":
            api.remove_network(part.id)
        elif part.kind == "image":
            api.remove_image(part.id)
        else:
            api.remove_volume(part.id)
