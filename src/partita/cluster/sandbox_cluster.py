"""Starts a cluster for code that is not trusted, with no network but Unix sockets to the hub.

A plain gRPC node speaks TCP, so it shares its loopback with a `loopback_proxy`.
"""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from docker.types import Mount

from partita.cluster import images, sandbox_container
from partita.cluster.claim import Claim
from partita.cluster.compose import Containers, just_started
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.docker_parts import labels
from partita.cluster.wire import seat_secret
from partita.model.limits import SANDBOX_NODE_BYTES, SANDBOX_SIMULATOR_BYTES
from partita.node import channel

_SOCKETS = {
    "type": "tmpfs",
    "device": "tmpfs",
    "o": f"size=64k,mode=700,uid={sandbox_container.NOBODY}",
}


def create(
    claim: Claim, seats: Sequence[int], say: images.Say, plain: str | None, python: str
) -> Containers:
    """Starts the hub and the nodes. `plain` is the solution's image, if it has one."""
    ours, token = images.node_image(say, python), secrets.token_hex(16)

    def start_node(seat: int, volume: str) -> None:
        sockets = [Mount(channel.SOCKETS, volume, read_only=not plain, no_copy=True)]
        if plain:
            proxy = _start(
                claim, f"porter-{seat}", ours, "partita.cluster.loopback_proxy", mounts=sockets
            )
            _start(claim, seat, plain, None, network_mode=f"container:{proxy}")
            return
        environment = {
            "PARTITA_HUB": channel.SOCKETS,
            "PARTITA_SEAT": str(seat),
            "PARTITA_SECRET": seat_secret(token, seat),
            "PARTITA_LISTEN": "127.0.0.1",
        }
        _start(claim, seat, ours, "partita.node", environment=environment, mounts=sockets)

    with trying_to("start the sandbox"), ThreadPoolExecutor(4) as pool:
        volumes, numbers = socket_volumes(claim, seats), " ".join(map(str, seats))
        kinds = {"PARTITA_PLAIN_SEATS": numbers if plain else "", "PARTITA_SEALED_SEATS": numbers}
        start_hub(claim, ours, token, volumes, kinds)
        list(pool.map(start_node, volumes, volumes.values()))
    return just_started(claim.name, "sandbox")


def socket_volumes(claim: Claim, seats: Sequence[int]) -> dict[int, str]:
    """Makes for each seat the folder that it shares with the hub, and returns their names."""
    volumes = {seat: f"partita-{claim.name}-{seat}" for seat in seats}
    for name in volumes.values():
        client().api.create_volume(name, driver_opts=_SOCKETS, labels=labels(claim, "sockets"))
    return volumes


def start_hub(
    claim: Claim, image: str, token: str, volumes: Mapping[int, str], variables: Mapping[str, str]
) -> str:
    """Starts a hub that has each seat's folder of sockets, and returns its container's id."""
    listen = f"0.0.0.0:{channel.HUB_PORT}"
    return _start(
        claim,
        "hub",
        image,
        "partita.cluster.hub",
        environment={"PARTITA_TOKEN": token, "PARTITA_LISTEN": listen, **variables},
        network_mode="bridge",
        ports=(channel.HUB_PORT, channel.LOCKSTEP_PORT),
        mounts=[
            Mount(channel.SEAT_SOCKETS.format(seat), volume, no_copy=True)
            for seat, volume in volumes.items()
        ],
    )


def _start(claim: Claim, member: object, image: str, module: str | None, **options: Any) -> str:
    command = ["python3", "-m", module] if module else None
    memory = SANDBOX_SIMULATOR_BYTES if member == "hub" else SANDBOX_NODE_BYTES
    container = sandbox_container.create(claim, member, image, command, memory, **options)
    client().api.start(container)
    return container
