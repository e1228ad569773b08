"""The part of `doctor` that lists clusters, strays and old images, and removes what is ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from partita.cluster import docker_engine, inventory, lifecycle, old_images
from partita.cluster.inventory import ClusterInfo
from partita.cluster.old_images import OldImage
from partita.model.errors import InputError, MachineError


@dataclass
class Inventory:
    clusters: list[ClusterInfo]
    images: list[OldImage]
    only: Sequence[str]
    removed: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @classmethod
    def take(cls, only: Sequence[str]) -> Self:
        """Lists the clusters and image tags in `only`, or all of them if it is empty."""
        clusters = inventory.find_clusters()
        images = old_images.find() if docker_engine.available() else []
        if only:
            clusters = [each for each in clusters if each.name in only]
            images = [each for each in images if each.tag in only]
        known = {each.name for each in clusters} | {each.tag for each in images}
        if unknown := [word for word in only if word not in known]:
            raise InputError(f"--only: there is no cluster or old image {unknown[0][:100]!r}.")
        return cls(clusters, images, only)

    def clean(self) -> None:
        """Removes the user's strays and the old images. One that fails does not stop the rest."""
        for cluster in list(filter(_removable, self.clusters)):
            with self._noting_errors():
                if inventory.remove_stray(cluster.name):
                    self.clusters.remove(cluster)
                    self.removed.append(cluster.name)
        for image in list(self.images):
            with self._noting_errors():
                old_images.remove(image.tag)
                self.images.remove(image)
                self.removed.append(image.tag)

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except MachineError as error:
            self.errors.append(str(error))

    def data(self) -> dict[str, Any]:
        def described(state: str) -> list[dict[str, Any]]:
            return [
                {
                    "name": c.name,
                    "ours": c.ours,
                    "owner": c.owner and str(c.owner),
                    "parts": c.parts,
                }
                for c in self.clusters
                if c.state == state
            ]

        return {
            "clusters": [each.name for each in self.clusters if each.state != "stray"],
            "standing": described("standing"),
            "in_progress": described("in progress"),
            "unknown": described("unknown"),
            "strays": described("stray"),
            "old_images": [
                {"tag": each.tag, "bytes": each.bytes, "reason": each.reason}
                for each in self.images
            ],
            "removed": self.removed,
            "errors": self.errors,
        }

    def lines(self) -> Iterator[str]:
        yield from map(_sentence, sorted(self.clusters, key=lambda each: each.state == "stray"))
        for image in self.images:
            yield f"Old image: {image.tag} ({image.bytes / 1e6:,.0f} MB, {image.reason})"
        yield from (f"Removed {name}" for name in self.removed)
        yield from (f"✗ {error}" for error in self.errors)
        if self.images or any(map(_removable, self.clusters)):
            command = " --only ".join(["partita doctor --clean", *self.only])
            yield f"`{command}` removes your strays and the old images."
        else:
            yield "You have no strays and no old images."


def _removable(cluster: ClusterInfo) -> bool:
    return cluster.ours and cluster.state == "stray"


def _sentence(cluster: ClusterInfo) -> str:
    parts = ", ".join(
        f"{count} {kind}" + ("" if count == 1 else "es" if kind == "process" else "s")
        for kind, count in sorted(cluster.parts.items())
    )
    name = cluster.name
    if not cluster.ours:
        name += f" (of {cluster.owner or 'an unknown owner'})"
    reachable = cluster.ours or cluster.in_docker
    down = f": `{lifecycle.command('down', cluster.name)}` removes it." if reachable else "."
    match cluster.state:
        case "standing":
            return f"The cluster {name} is up{down}"
        case "in progress":
            return f"The cluster {name} is in use by a command that has not ended."
        case "unknown":
            return f"The cluster {name} may be in use. If it is not{down}"
        case "stray":
            why = "its hub is dead or out of reach" if cluster.standing else "its run has ended"
            return f"Stray: {name}, {parts}; {why}{'.' if cluster.ours else down}"
