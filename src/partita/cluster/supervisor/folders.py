"""Gives each run its own copy of the folders that a program may write to."""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from partita.cluster.supervisor.protocol import RUNS, data_dir

LAYOUT = Path("/.partita/layout.json")
STORE = Path("/.partita/files")
"""Holds the image's own content of each folder that is private to a run."""
ROOT_DESCRIPTOR = 999
"""In a node's processes, this is open on the folder that stands for `/`."""

_MAX_COPIED_FILES, _MAX_COPIED_FOLDER_BYTES = 300, 64 << 20
_MAX_COPIED_BYTES = 8 << 20
_LEAST_SHARED_BYTES = 1 << 20


class Layout(NamedTuple):
    """Which of an image's paths each run has a copy of."""

    workdir: str
    home: str
    folders: list[str]
    """Each is private to a run."""
    files: list[str]
    """Each is private too, and missing at first."""


class RunFolder:
    """The files of one node in one run."""

    def __init__(self, slot: int, uid: int) -> None:
        layout = _layout()
        self._top = Path(RUNS, str(slot))
        self.root = self._top / "root"
        self.workdir = self._private(layout.workdir)
        self.environment = {
            "HOME": layout.home,
            "PWD": str(self.workdir),
            "TMPDIR": str(self._private("/tmp")),
        }
        self._slot, self._uid = slot, uid

    def create(self) -> None:
        layout = _layout()
        self.remove()
        self._top.mkdir(mode=0o700)
        for folder in (*layout.folders, "/tmp", *(Path(file).parent for file in layout.files)):
            self._private(str(folder)).mkdir(parents=True, exist_ok=True)
        for folder in layout.folders:
            _mirror(STORE / folder.lstrip("/"), self._private(folder))
        if not any(Path(layout.workdir).is_relative_to(folder) for folder in layout.folders):
            self.workdir.mkdir(parents=True, exist_ok=True)
            _mirror(Path(layout.workdir), self.workdir, link_folders=layout.workdir == "/")
        Path(data_dir(self._slot)).mkdir()
        # The top comes last: until then no process of the program can get in.
        for folder, _, names in os.walk(self._top, topdown=False):
            for name in names:
                if (file := Path(folder, name)).lstat().st_nlink == 1:
                    os.chown(file, self._uid, self._uid, follow_symlinks=False)
            os.chown(folder, self._uid, self._uid)

    def remove(self) -> None:
        if self._top.exists():
            shutil.rmtree(self._top)

    def _private(self, path: str) -> Path:
        return self.root / path.lstrip("/")


class Budget:
    """How many more files and bytes may be copied."""

    def __init__(self, files: int, size_bytes: int) -> None:
        self._files, self._bytes = files, size_bytes

    def take(self, folder: Path) -> bool:
        """Counts a folder in and returns True, unless it is too large. Then it stops reading."""
        files, size_bytes = self._files, self._bytes
        for size in _sizes(folder):
            files, size_bytes = files - 1, size_bytes - size
            if files < 0 or size_bytes < 0:
                return False
        self._files, self._bytes = files, size_bytes
        return True


def _sizes(folder: Path) -> Iterator[int]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name).lstat().st_size for name in (*folders, *files))


@cache
def _layout() -> Layout:
    return Layout(**json.loads(LAYOUT.read_text(encoding="utf-8")))


def _mirror(source: Path, target: Path, *, link_folders: bool = False) -> None:
    """Copies a folder's content. Large parts, such as libraries, are shared and read-only."""
    for entry, status in _entries(source):
        copy = target / entry.name
        if os.path.lexists(copy):
            continue
        if stat.S_ISLNK(status.st_mode):
            if not str(link := entry.readlink()).startswith(f"/proc/self/fd/{ROOT_DESCRIPTOR}/"):
                copy.symlink_to(link)
        elif stat.S_ISDIR(status.st_mode):
            if link_folders or not _worth_copying(entry):
                copy.symlink_to(entry)
            else:
                copy.mkdir()
                _mirror(entry, copy)
        elif not stat.S_ISREG(status.st_mode):
            continue
        elif _is_large_code(entry, status):
            # Through a symbolic link, a binary would not find the folder that it seems to be in.
            copy.hardlink_to(_shared_copy(entry))
        elif status.st_size > _MAX_COPIED_BYTES:
            copy.symlink_to(entry)
        else:
            shutil.copy2(entry, copy)
            copy.chmod(0o755 if status.st_mode & 0o111 else 0o644)


def _is_large_code(file: Path, status: os.stat_result) -> bool:
    is_binary = status.st_size > _LEAST_SHARED_BYTES and bool(status.st_mode & 0o111)
    return is_binary or file.suffix in (".jar", ".so")


@cache
def _entries(folder: Path) -> list[tuple[Path, os.stat_result]]:
    return [(entry, entry.lstat()) for entry in folder.iterdir()]


@cache
def _worth_copying(folder: Path) -> bool:
    """Returns whether a folder is small enough to copy.

    The working folder is always copied, and so is each folder on the way to it.
    """
    if (STORE / _layout().workdir.lstrip("/")).is_relative_to(folder):
        return True
    return Budget(_MAX_COPIED_FILES, _MAX_COPIED_FOLDER_BYTES).take(folder)


@cache
def _shared_copy(file: Path) -> Path:
    copy = Path(RUNS, f"shared-{_shared_copy.cache_info().currsize}")
    shutil.copy2(file, copy)
    copy.chmod(0o755)
    return copy
