"""Gets base images, with or without a registry, and builds each of Partita's images only once."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from docker.errors import APIError, BuildError, ImageNotFound
from filelock import FileLock

from partita.cluster import debian
from partita.cluster.docker_engine import LABEL, client, trying_to
from partita.cluster.machines import state_folder
from partita.model.digest import digest
from partita.model.errors import MachineError
from partita.model.shipped import shipped

Say = Callable[[str], None]

DEBIAN = "debian:bookworm-slim"
"""Unlike the other official images, it still needs its packages."""
_ADVICE = "check the network, or use --backend process."


@dataclass(frozen=True)
class Base:
    """An official image if it is here or can be pulled, or else one made from Debian's packages."""

    official: str
    packages: tuple[str, ...]
    release: str = ""
    """The release of Debian whose packages it needs, if the host's own may be too old."""
    unwanted: tuple[str, ...] = ()
    """Large folders of the packages that nothing uses, by their paths from the root."""

    @property
    def tag(self) -> str:
        """The tag of the image that is made here, if the official one will not do."""
        return content_tag(f"debian-{self.packages[0]}", self.packages)

    def get(self, say: Say) -> str:
        bare = self.official.startswith("debian:")
        with trying_to(f"get {self.official}"), lock(self.tag):
            if exists(self.tag) and (bare or not exists(self.official)):
                return self.tag
            if not exists(self.official) and not self._pull(say):
                self._unpack(say)
            elif bare:
                self._install(say)
            else:
                return self.official
        return self.tag

    def _pull(self, say: Say) -> bool:
        try:
            pull_if_missing(self.official, say)
        except (APIError, ImageNotFound):
            if not debian.available():
                raise MachineError(f"Docker cannot pull {self.official}: {_ADVICE}") from None
            return False
        return True

    def _install(self, say: Say) -> None:
        say(f"Installing {self.packages[0]} on {self.official} (once)")
        arguments = {
            "BASE": self.official,
            "PACKAGES": " ".join(self.packages),
            "UNWANTED": " ".join(f"/{folder}" for folder in self.unwanted),
        }
        try:
            with (shipped("compose") / "apt.Dockerfile").open("rb") as file:
                client().images.build(fileobj=file, tag=self.tag, buildargs=arguments, forcerm=True)
        except BuildError:
            raise MachineError(f"apt cannot fetch {self.packages[0]}: {_ADVICE}") from None

    def _unpack(self, say: Say) -> None:
        say(f"It cannot be pulled; making an image from the {self.packages[0]} package (once)")
        with TemporaryDirectory(prefix="partita-") as scratch:
            archive = debian.build_rootfs(self.packages, Path(scratch), self.release, self.unwanted)
            path = "/usr/sbin:/usr/bin:/sbin:/bin"
            changes = [f"LABEL {LABEL}.image=1", f"ENV PATH={path}", "ENV LANG=C.UTF-8"]
            repository, _, tag = self.tag.partition(":")
            client().api.import_image(str(archive), repository, tag, changes=changes)


@dataclass(frozen=True)
class Recipe:
    """One of the images that are built from the Dockerfiles in compose/."""

    name: str
    dockerfile: str
    content: Sequence[str | bytes]
    """All else that the image depends on."""
    base: Callable[[Say], str]
    """Gets the image to build on."""
    message: str = ""
    """What the user is told as the build begins."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    fill: Callable[[Path, str], None] = lambda context, base: None
    """Adds to the build context what is too costly to have ready in `files`."""

    @property
    def tag(self) -> str:
        dockerfile = (shipped("compose") / self.dockerfile).read_bytes()
        return content_tag(self.name, [dockerfile, *self.content])

    def get(self, say: Say) -> str:
        tag = self.tag
        with trying_to(f"build {tag}"), lock(tag):
            if not exists(tag):
                self._build(tag, say)
        return tag

    def _build(self, tag: str, say: Say) -> None:
        base = self.base(say)
        if self.message:
            say(self.message)
        with TemporaryDirectory(prefix="partita-") as context:
            for name, data in self.files.items():
                (file := Path(context, name)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
            self.fill(Path(context), base)
            shutil.copy(shipped("compose") / self.dockerfile, Path(context, "Dockerfile"))
            client().images.build(
                path=context, tag=tag, buildargs={"BASE": base}, forcerm=True, network_mode="none"
            )


def content_tag(name: str, content: Iterable[str | bytes]) -> str:
    return f"partita-{name}:{digest(content)[:12]}"


def exists(tag: str) -> bool:
    try:
        client().images.get(tag)
    except ImageNotFound:
        return False
    return True


def pull_if_missing(image: str, say: Say) -> None:
    if not exists(image):
        say(f"Pulling {image} (once)")
        client().images.pull(image)


def lock(tag: str) -> FileLock:
    return FileLock(state_folder(f".{tag.partition(':')[0]}.lock"))
