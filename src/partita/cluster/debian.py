"""Builds a root file system from the host's apt sources, for machines that can pull no image.

It needs no privileges and installs nothing on the host: apt resolves the packages against an
empty system, and their files are unpacked without running their scripts.
"""

import shutil
import subprocess
import tarfile
from collections.abc import Sequence
from pathlib import Path

from partita.model.errors import MachineError

_SHELL = ("base-files", "bash", "coreutils", "dash")
_UNWANTED = (
    *(f"usr/share/{name}" for name in ("doc", "info", "locale", "man")),
    "usr/lib/jvm/*/jmods",
)


def available() -> bool:
    return all(map(shutil.which, ("apt-get", "dpkg-deb")))


def build_rootfs(
    packages: Sequence[str], scratch: Path, release: str = "", unwanted: Sequence[str] = ()
) -> Path:
    """Returns a tar archive inside `scratch`, without the `unwanted` folders.

    With a `release`, the packages are that release's, from the host's mirror of Debian.
    """
    for folder in ("lists/partial", "cache/archives/partial", "root"):
        (scratch / folder).mkdir(parents=True)
    (scratch / "status").touch()
    settings = {
        "Dir::State::lists": scratch / "lists",
        "Dir::State::status": scratch / "status",
        "Dir::State::extended_states": scratch / "extended",
        "Dir::Cache": scratch / "cache",
        "Debug::NoLocking": "true",
        "Acquire::Languages": "none",
    }
    apt = ["apt-get", "-qy", *(f"-o{key}={value}" for key, value in settings.items())]
    if release:
        sources = scratch / "sources.list"
        sources.write_text(f"deb {_mirror(apt)} {release} main\n", encoding="utf-8")
        apt += [f"-oDir::Etc::sourcelist={sources}", "-oDir::Etc::sourceparts=-"]
    # One unreachable third-party source fails the update, and does not matter.
    subprocess.run([*apt, "update"], capture_output=True)
    _run([*apt, "install", "--download-only", "--no-install-recommends", *_SHELL, *packages])

    root = scratch / "root"
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
    for package in sorted((scratch / "cache/archives").glob("*.deb")):
        _run(["dpkg-deb", "--extract", str(package), str(root)])
    for found in [each for pattern in (*_UNWANTED, *unwanted) for each in root.glob(pattern)]:
        shutil.rmtree(found, ignore_errors=True)
    with tarfile.open(archive := scratch / "root.tar", "w") as tar:
        tar.add(root, ".", filter=_owned_by_root)
    return archive


def _mirror(apt: list[str]) -> str:
    """Returns the address of the host's source of Debian's main archive."""
    subprocess.run([*apt, "update"], capture_output=True)
    ask = [*apt, "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    mirrors = subprocess.run(ask, capture_output=True, encoding="utf-8").stdout.split()
    if not mirrors:
        raise MachineError(
            "no image can be pulled, and apt has no mirror of Debian among its sources."
        )
    return mirrors[0]


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    if member.isdir():
        member.mode = 0o1777 if member.name.endswith("/tmp") else 0o755
    return member


def _run(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or ["no reason given"])[-1]
        raise MachineError(f"no image can be pulled, and {command[0]} failed too: {reason}")
