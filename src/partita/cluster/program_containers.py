"""Starts a cluster for an ordinary program: a hub, and a container that stays up for each seat.

Each run only starts new processes in them. See `cluster.supervisor` and `hub.programs.remote`.
"""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from docker.types import Mount

from partita.cluster import compose, images, program_image, sandbox_cluster, sandbox_container
from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client, environment_of, trying_to
from partita.cluster.docker_parts import labels
from partita.cluster.hub.programs import remote
from partita.cluster.machines import BuildFailed, Guard
from partita.cluster.program_image import ProgramImage
from partita.cluster.sandbox_build import build_in_sandbox
from partita.cluster.supervisor.protocol import HUB_FOLDER, RUNS
from partita.model import limits
from partita.model.codec import to_json
from partita.model.setup import Solution
from partita.model.trace import Blame
from partita.node.channel import PROGRAM_SETTINGS

_UIDS = range(10_000, 60_000)  # Rootless Docker has no higher ones.
_HUB_METRICS_PORT = 9101


def create(
    claim: Claim,
    seats: Sequence[int],
    solution: Solution,
    guard: Guard,
    say: images.Say,
    monitoring: compose.Monitoring,
) -> compose.Containers:
    """Builds the program's image and starts its cluster.

    Raises BuildFailed if the program is to blame.
    """
    assert solution.program
    if guard.sandboxed:
        built = guard.image or build_in_sandbox(claim, solution, (), say)
    else:
        built = program_image.built_image(solution, say)
    hub_image = images.node_image(say, solution.python)
    supervisor_image = images.supervisor_image(say, solution.python)
    watched = monitoring.prometheus_port is not None and not guard.sandboxed
    monitoring_values = monitoring.values(say) if watched else {}
    slots = 1 if solution.program.port else limits.CONTAINER_SLOTS
    # The kernel counts a user's processes across all containers, so each seat has its own users.
    first_uid = _UIDS.start + secrets.randbelow(len(_UIDS) - slots * len(seats))
    uids = range(first_uid, first_uid + slots * len(seats))
    say("Starting containers")
    with trying_to("start the program's containers"), ThreadPoolExecutor(4) as pool:
        supervisor = _supervisor_volume(claim, supervisor_image)
        image = program_image.seat_image(claim, solution, built, supervisor, uids)
        command = program_image.command_of(image.config)
        if not (command or solution.program.command):
            message = "the image has no CMD or ENTRYPOINT: add one, or a `command` to partita.yaml."
            raise BuildFailed(Blame("load-error", message))
        variables = environment_of(image.config)
        settings = remote.Settings(list(seats), slots, solution.program.port, command, variables)
        sockets = sandbox_cluster.socket_volumes(claim, seats)

        def start_seat(seat: int, uid: int) -> None:
            mounts = [supervisor, Mount(HUB_FOLDER, sockets[seat], no_copy=True)]
            _start_seat(claim, seat, image, mounts, uid, settings, sandboxed=guard.sandboxed)

        seated = pool.map(start_seat, seats, uids[::slots])
        environment = {PROGRAM_SETTINGS: to_json(settings)}
        if watched:
            environment["PARTITA_HUB_METRICS_PORT"] = str(_HUB_METRICS_PORT)
        hub = sandbox_cluster.start_hub(
            claim, hub_image, secrets.token_hex(16), sockets, environment
        )
        if watched:
            _start_monitoring(claim.name, hub, monitoring_values, grafana=monitoring.grafana)
        list(seated)
    return compose.just_started(claim.name)


def _start_monitoring(name: str, hub: str, values: dict[str, Any], *, grafana: bool) -> None:
    """Prometheus scrapes only the hub, whose page has the nodes' metrics too."""
    network = f"partita-{name}-monitoring"
    config = compose.render("prometheus.yaml.j2", seats=(), plain=False)
    project = compose.render(
        "monitoring.yaml.j2", name=name, network=network, prometheus_config=config, **values
    )
    compose.up(name, project, grafana=grafana)
    client().api.connect_container_to_network(hub, network, aliases=["hub"])


def _supervisor_volume(claim: Claim, image: str) -> Mount:
    """Returns a read-only mount with the supervisor's files.

    Docker fills a new volume from the image of the first container that mounts it.
    """
    api, volume = client().api, f"partita-{claim.name}-supervisor"
    api.create_volume(volume, labels=labels(claim, "supervisor"))
    mounts = [Mount("/opt/supervisor", volume)]
    filler = sandbox_container.create(
        claim, "supervisor", image, ["true"], limits.SANDBOX_NODE_BYTES, mounts=mounts
    )
    api.remove_container(filler)
    # The program's image cannot have prepared anything at a path that it cannot know.
    return Mount(f"/.supervisor-{secrets.token_hex(4)}", volume, read_only=True, no_copy=True)


def _start_seat(
    claim: Claim,
    seat: int,
    image: ProgramImage,
    mounts: Sequence[Mount],
    first_uid: int,
    settings: remote.Settings,
    *,
    sandboxed: bool,
) -> None:
    """Starts one seat's container. The first of the mounts is the supervisor's."""
    node_bytes = limits.SANDBOX_NODE_BYTES if sandboxed else limits.SEAT_BYTES
    node_limits = node_bytes, limits.PROGRAM_PROCESSES, limits.SANDBOX_SCRATCH_BYTES
    argument = {"first_uid": first_uid, "limits": node_limits}
    scratch = {RUNS: f"exec,mode=755,size={limits.SEAT_SCRATCH_BYTES}"}
    # Or an outgoing connection could take a fixed port, such as 50051.
    reserved = {"net.ipv4.ip_local_reserved_ports": str(settings.port)} if settings.port else {}
    container = sandbox_container.create(
        claim,
        seat,
        image.id,
        None,
        limits.SEAT_BYTES,
        **program_image.as_supervisor(image.config, mounts[0], "server", argument),
        hostname="localhost",  # A program may listen on the address of its own name.
        mounts=list(mounts),
        tmpfs=program_image.empty_volumes(image.config) | scratch,
        pids_limit=settings.slots * limits.PROGRAM_PROCESSES + 1,
        cpu_quota=limits.SEAT_CORES * sandbox_container.ONE_CORE["cpu_period"],
        sysctls=reserved,
    )
    client().api.start(container)
