"""A cluster for code that is not trusted. Its nodes have no network, only Unix sockets to the hub.

A plain gRPC node speaks TCP, so it shares its loopback with a porter.
"""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from docker.types import Mount

from partita.cluster import confinement, images
from partita.cluster.claim import Claim
from partita.cluster.compose import Containers
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.docker_parts import labels
from partita.cluster.wire import seat_secret
from partita.model.errors import MachineError
from partita.model.limits import SANDBOX_NODE_BYTES, SANDBOX_SIMULATOR_BYTES
from partita.node import channel

_SOCKET_FOLDER = {"type": "tmpfs", "device": "tmpfs", "o": f"size=64k,uid={confinement.NOBODY}"}


def create(
    claim: Claim, seats: Sequence[int], say: images.Say, plain: str | None, python: str
) -> Containers:
    """`plain` is the solution's image, if it has one."""
    api, ours, token = client().api, images.node_image(say, python), secrets.token_hex(16)
    volumes = {seat: f"partita-{claim.name}-{seat}" for seat in seats}

    def start(member: object, image: str, module: str | None, **options: object) -> str:
        command = ["python3", "-m", module] if module else None
        memory = SANDBOX_SIMULATOR_BYTES if member == "hub" else SANDBOX_NODE_BYTES
        container = confinement.create(claim, member, image, command, memory, **options)  # type: ignore[arg-type]
        api.start(container)
        return container

    def start_node(seat: int) -> None:
        sockets = [Mount(channel.SOCKETS, volumes[seat], read_only=not plain, no_copy=True)]
        if plain:
            porter = start(f"porter-{seat}", ours, "partita.cluster.porter", mounts=sockets)
            start(seat, plain, None, network_mode=f"container:{porter}")
            return
        environment = {
            "PARTITA_HUB": channel.SOCKETS,
            "PARTITA_SEAT": str(seat),
            "PARTITA_SECRET": seat_secret(token, seat),
            "PARTITA_LISTEN": "127.0.0.1",
        }
        start(seat, ours, "partita.node", environment=environment, mounts=sockets)

    with trying_to("start the sandbox"), ThreadPoolExecutor(4) as pool:
        for volume in volumes.values():
            api.create_volume(volume, driver_opts=_SOCKET_FOLDER, labels=labels(claim, "sockets"))
        numbers = " ".join(map(str, seats))
        start(
            "hub",
            ours,
            "partita.cluster.hub",
            environment={
                "PARTITA_TOKEN": token,
                "PARTITA_LISTEN": f"0.0.0.0:{channel.HUB_PORT}",
                "PARTITA_PLAIN_SEATS": numbers if plain else "",
                "PARTITA_SEALED_SEATS": numbers,
            },
            network_mode="bridge",
            ports=(channel.HUB_PORT, channel.LANE_PORT),
            mounts=[
                Mount(channel.SEAT_SOCKETS.format(seat), volume, no_copy=True)
                for seat, volume in volumes.items()
            ],
        )
        list(pool.map(start_node, seats))
    if found := Containers.find(claim.name):
        return found
    raise MachineError("the sandbox was removed as it started.")
