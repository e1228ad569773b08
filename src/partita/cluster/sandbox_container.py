"""Creates the sandbox's containers, which have no network, no privilege and a limit on all else."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from docker.types import LogConfig

from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client, trying_to
from partita.cluster.docker_parts import labels
from partita.model.limits import SANDBOX_PROCESSES, SANDBOX_SCRATCH_BYTES

NOBODY = 65534
ONE_CORE = {"cpu_period": 100_000, "cpu_quota": 100_000}
_LOG = LogConfig(type="json-file", config={"max-size": "1m", "max-file": "2"})
_LIMITS = {"CpuCfsQuota": "processor time", "MemoryLimit": "memory", "PidsLimit": "processes"}


@cache
def unenforced() -> list[str]:
    """Returns the limits that this Docker would ignore, as rootless Docker may."""
    with trying_to("describe itself"):
        facts = client().info()
    return [what for flag, what in _LIMITS.items() if not facts.get(flag)]


def create(
    claim: Claim,
    member: object,
    image: str,
    command: Sequence[str] | None,
    memory_bytes: int,
    *,
    environment: Mapping[str, str | None] | None = None,
    entrypoint: Sequence[str] | None = None,
    user: str = f"{NOBODY}:{NOBODY}",
    hostname: str | None = None,
    piped: bool = False,
    ports: Sequence[int] = (),
    **host: Any,
) -> str:
    """Creates a container and returns its id.

    A `piped` one keeps no log, and its input stays open for one reader.
    """
    api = client().api
    # A volume that the image asks for would be disk without a limit.
    scratch = ["/tmp", *(client().images.get(image).attrs["Config"].get("Volumes") or ())]
    settings: dict[str, Any] = {
        "network_mode": "none",
        "init": True,
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "ipc_mode": "private",
        "tmpfs": dict.fromkeys(scratch, f"exec,mode=1777,size={SANDBOX_SCRATCH_BYTES}"),
        "mem_limit": memory_bytes,
        "memswap_limit": memory_bytes,
        "pids_limit": SANDBOX_PROCESSES,
        **ONE_CORE,
        "ulimits": [{"Name": "core", "Soft": 0, "Hard": 0}],
        "log_config": LogConfig(type="none") if piped else _LOG,
        "port_bindings": dict.fromkeys(ports, ("127.0.0.1",)),
    }
    working_dir = "/" if entrypoint else None
    if command:
        working_dir = "/tmp"  # A solution may well keep a log of its own.
    created: str = api.create_container(
        image,
        list(command) if command else None,
        entrypoint=list(entrypoint) if entrypoint else None,
        user=user,
        hostname=hostname,
        environment=dict(environment or {}),  # type: ignore[arg-type]  # None removes a variable.
        working_dir=working_dir,
        labels=labels(claim, member),
        stdin_open=piped,
        ports=list(ports),
        healthcheck={"test": ["NONE"]},
        use_config_proxy=False,  # The instructor's proxy settings may hold a password.
        host_config=api.create_host_config(**settings | host),
    )["Id"]
    return created
