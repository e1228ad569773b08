"""Lists every cluster on this machine or its Docker daemon, and decides which are strays."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import psutil

from partita.cluster import docker_engine, docker_parts, lifecycle, process_parts, reaper
from partita.cluster.claim import Claim, Owner
from partita.cluster.machines import state_folder
from partita.cluster.process import Processes

State = Literal["standing", "in progress", "stray", "unknown"]


@dataclass
class ClusterInfo:
    """What was found of one cluster: its owner, its parts and its state."""

    name: str
    owner: Owner | None
    claim: Claim | None = None
    parts: Counter[str] = field(default_factory=Counter)
    hub_lives: bool = False
    state: State = "unknown"

    @property
    def ours(self) -> bool:
        return self.owner == Owner.me()

    @property
    def standing(self) -> bool:
        if self.claim:
            return self.claim.standing
        return not re.fullmatch("run-[0-9a-f]{8}", self.name)

    @property
    def in_docker(self) -> bool:
        return not self.parts.keys() <= {"process", "folder"}


def find_clusters() -> list[ClusterInfo]:
    me, watched = Owner.me(), reaper.watched()
    seen: dict[tuple[str, Owner | None], ClusterInfo] = {}

    def note(name: str, owner: Owner | None, claim: Claim | None, kind: str, hub: bool) -> None:
        cluster = seen.setdefault((name, owner), ClusterInfo(name, owner))
        cluster.claim = cluster.claim or claim
        cluster.parts[kind] += 1
        cluster.hub_lives |= hub

    for folder in state_folder("").iterdir():
        if folder.is_dir() and lifecycle.NAME.fullmatch(name := folder.name):
            local, claim = Processes.find(name), Claim.of_folder(name)
            hub = bool(local and local.hub_lives())
            note(name, claim.owner if claim else me, claim, "folder", hub)
    for process, claim in process_parts.claimed():
        # Our own hub counts only through its folder, without which no command can reach it.
        note(claim.name, claim.owner, claim, "process", claim.owner != me and _is_hub(process))
    parts = docker_parts.parts() if docker_engine.available() else []
    claims = {part.cluster: claim for part in parts if (claim := part.claim)}
    for part in parts:
        claim = claims.get(part.cluster)
        owner = claim.owner if claim else me if (part.cluster, me) in seen else None
        note(part.cluster, owner, claim, part.kind, part.is_live_hub)

    watched |= reaper.watched()
    for cluster in seen.values():
        cluster.state = _state(cluster, me, watched)
    return sorted(seen.values(), key=lambda cluster: cluster.name)


def _state(cluster: ClusterInfo, me: Owner, watched: set[tuple[str, str]]) -> State:
    owner, claim = cluster.owner, cluster.claim
    here = owner is not None and owner.host == me.host
    reaper_lives = owner is not None and (owner.state, cluster.name) in watched
    if here and (reaper_lives or (claim and claim.harness_lives())):
        return "in progress"
    if cluster.standing and cluster.hub_lives:
        return "standing"
    # The harness of a run on another host, or of one without a claim, cannot be looked for.
    return "stray" if here and (claim or not cluster.hub_lives) else "unknown"


def _is_hub(process: psutil.Process) -> bool:
    try:
        return "partita.cluster.hub" in process.cmdline()
    except psutil.Error:
        return False


def remove_stray(name: str) -> bool:
    """Removes a stray cluster, and returns whether it is gone.

    It looks again first, since `up` may have taken the name meanwhile.
    """
    with lifecycle.names_lock():
        for cluster in find_clusters():
            if cluster.name == name and cluster.ours:
                if cluster.state != "stray":
                    return False
                lifecycle.remove(name, "compose" if cluster.in_docker else "process")
    return True
