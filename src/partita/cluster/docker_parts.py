"""The containers, networks and volumes of clusters, found by their labels alone."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic, sleep
from typing import Any, Literal

from docker.errors import APIError, NotFound

from partita.cluster.claim import Claim
from partita.cluster.docker_engine import LABEL, client, trying_to

_CLUSTER = f"{LABEL}.cluster"
_PATIENCE_S = 20


@dataclass(frozen=True)
class DockerPart:
    kind: Literal["container", "network", "volume"]
    id: str
    labels: Mapping[str, str]
    running: bool = False

    @property
    def cluster(self) -> str:
        return self.labels[_CLUSTER]

    @property
    def claim(self) -> Claim | None:
        return Claim.parse(self.labels.get(f"{LABEL}.claim"))

    @property
    def is_live_hub(self) -> bool:
        return self.running and self.labels.get(f"{LABEL}.member") == "hub"


def parts(name: str | None = None) -> list[DockerPart]:
    """Of one cluster, or of all."""
    api = client().api
    filters: dict[str, Any] = {"label": _CLUSTER if name is None else f"{_CLUSTER}={name}"}
    with trying_to("list containers"):
        containers = api.containers(all=True, filters=filters)
        networks, volumes = api.networks(filters=filters), api.volumes(filters)["Volumes"] or ()
    return [
        *(
            DockerPart("container", c["Id"], c["Labels"], c["State"] in ("running", "paused"))
            for c in containers
        ),
        *(DockerPart("network", network["Id"], network["Labels"]) for network in networks),
        *(DockerPart("volume", volume["Name"], volume["Labels"]) for volume in volumes),
    ]


def remove(name: str) -> bool:
    """Remove whatever carries this cluster's label. Says whether there was anything."""
    found, deadline_s = False, monotonic() + _PATIENCE_S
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
        else:
            api.remove_volume(part.id)
