"""A sweep's folder. It replaces or removes only files that are still as a sweep wrote them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from partita.model.digest import digest
from partita.model.errors import InputError
from partita.report.files import os_errors_as
from partita.sweep.plan import Plan

_PRIVATE = ".partita-sweep"
_MAX_NAME_CHARS = 100


class Folder:
    def __init__(self, path: Path) -> None:
        self.path, self.journal = path, path / _PRIVATE / "results.jsonl"
        self._list = path / _PRIVATE / "written"
        listed = self._list.read_text("utf-8", "replace") if self._list.exists() else ""
        self._written = set(listed.splitlines())
        """Each file's hash and name."""

    def require_room(self, names: Iterable[str]) -> None:
        """Raises InputError if a file that no sweep wrote has one of these names."""
        for name in names:
            path = self.path / name
            if os.path.lexists(path.parent) and not path.parent.is_dir():
                path = path.parent
            elif not os.path.lexists(path) or self._is_ours(name):
                continue
            raise InputError(f"--out: {path} is in the way. Move it, or choose another folder.")

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Writes these files in place of what an earlier sweep published."""
        self.require_room(files)
        earlier = {entry.partition(" ")[2] for entry in self._written}
        entries = {_entry(name, data) for name, data in files.items()}
        self._remember(self._written | entries)
        for name, data in files.items():
            self._write(self.path / name, data)
        for name in filter(self._is_ours, earlier - files.keys()):
            (self.path / name).unlink()
        self._remember(entries)

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        inside = path.resolve().is_relative_to(self.path.resolve())
        return inside and path.is_file() and _entry(name, path.read_bytes()) in self._written

    def _remember(self, entries: set[str]) -> None:
        self._write(self._list, "\n".join(sorted(entries)).encode())
        self._written = entries

    def _write(self, path: Path, data: bytes) -> None:
        path.parent.mkdir(exist_ok=True)
        (draft := self.path / _PRIVATE / "draft").write_bytes(data)
        draft.replace(path)


def _entry(name: str, data: bytes) -> str:
    return f"{digest([data])} {name}"


def usual_folder(plan: Plan) -> Path:
    """Returns the default folder.

    Values and seeds are no part of it, so a wider sweep reuses it.
    """
    words = ["sweep", plan.name, *(axis.key for axis in plan.axes), plan.backend]
    return Path("runs", re.sub(r"[^\w.]+", "-", "-".join(words), flags=re.ASCII)[:_MAX_NAME_CHARS])


@contextmanager
def open_folder(path: Path, names: Iterable[str]) -> Iterator[Folder]:
    """Locks the folder for this process, and checks that it has room for these names."""
    with os_errors_as(f"--out: cannot make the folder {path}"):
        (path / _PRIVATE).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _PRIVATE / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"another `partita sweep` is at work in {path}.") from None
    with held:
        (folder := Folder(path)).require_room(names)
        yield folder
