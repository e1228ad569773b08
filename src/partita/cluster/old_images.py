"""Finds and removes the images that Partita made and no longer needs."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from docker.errors import ImageNotFound

from partita.cluster import images
from partita.cluster.docker_engine import LABEL, client, trying_to

_OUR_TAG = re.compile(r"partita-[a-z0-9.+-]+:[0-9a-f]{12}")
_SOLUTION = "partita-solution:"


@dataclass(frozen=True)
class OldImage:
    tag: str
    bytes: int
    """With the layers that it shares with other images."""

    @property
    def reason(self) -> str:
        return "a solution's cache" if self.tag.startswith(_SOLUTION) else "from another version"


def find() -> list[OldImage]:
    with trying_to("list images"):
        listed = client().api.images(all=True)
        used = {container["ImageID"] for container in client().api.containers(all=True)}
    return choose(listed, used, images.current_tags())


def choose(
    listed: Sequence[dict[str, Any]], used: Collection[str], current: Collection[str]
) -> list[OldImage]:
    """Returns the images that may go.

    An image that is in use, or has a tag that must stay, keeps those that it was built on.
    """
    parents = {image["Id"]: image.get("ParentId") for image in listed}
    needed: set[str] = set()
    for image in listed:
        kept = any(tag in current or not _is_ours(image, tag) for tag in _tags(image))
        ancestor = image["Id"] if kept or image["Id"] in used else None
        while ancestor and ancestor not in needed:
            needed.add(ancestor)
            ancestor = parents.get(ancestor)
    old = (image for image in listed if image["Id"] not in needed)
    found = (OldImage(tag, image["Size"]) for image in old for tag in _tags(image))
    return sorted(found, key=lambda image: image.tag)


def _tags(image: dict[str, Any]) -> list[str]:
    return [tag for tag in image["RepoTags"] or () if tag != "<none>:<none>"]


def _is_ours(image: dict[str, Any], tag: str) -> bool:
    """Returns whether Partita made this tag.

    The label is not enough: a user's image inherits it from one of ours.
    """
    return f"{LABEL}.image" in (image["Labels"] or ()) and bool(_OUR_TAG.fullmatch(tag))


def remove(tag: str) -> None:
    """Removes a tag without force, so that Docker refuses if a container has come to use it."""
    with trying_to(f"remove {tag}"), suppress(ImageNotFound):
        client().api.remove_image(tag)
