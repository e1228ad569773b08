"""Simulates a program's files, which outlast a crash that may come after any operation."""

import io
import os
import posixpath
import shutil
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from partita.node import ambient, files
from partita.node.files import HOME, NodeFiles
from partita.node.program import FOLDER, Program
from partita.sim.programs.file_times import FileTimes
from partita.sim.programs.kernel import Kernel, current_kernel

DATA_DIR = "/data"
AUDIT_EVENTS = {
    "open": 0,
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "os.utime"), 0),
    **dict.fromkeys(("os.chmod", "os.chown", "os.removexattr", "os.setxattr"), 0),
    **dict.fromkeys(("os.link", "os.rename", "os.symlink"), 1),
}
"""The events that come just before a change, and which argument is the file that it changes."""

_FOLDERS = (DATA_DIR, FOLDER, "/tmp", HOME)
_CHANGING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_CHANGES = {"os.rename": "renamed a file to", "os.remove": "removed", "os.mkdir": "made the folder"}
_real_close, _real_write = os.close, os.write


class ProgramFiles(NodeFiles):
    """The files of one node, for all of its boots.

    Most runs write few files. So a folder is made when it is first used, and the program's own
    files are copied only if one of them changes, or if a folder of them is listed.
    """

    explains_missing_files = False

    def __init__(self, program: Program, root: Path) -> None:
        super().__init__(program, root)
        self.times = FileTimes()
        self._real_root = str(root)
        self._made: set[str] = set()
        self._has_own_copy = False
        self._descriptors: dict[int, str] = {}
        """The name of each file that it has opened, or nothing for a log."""
        self._bare_descriptors: set[int] = set()
        """Those that no file object will close."""
        self._dropped: Counter[str] = Counter()
        """By a file's name: the bytes that it was given after its process had died."""

    # Where files are.

    def to_read(self, path: Any) -> str:
        name = self.absolute(path)
        if _folder_of(name):  # A library may look elsewhere, and only in a worker's first run.
            current_kernel().point()
        self._sought.add(name)
        if self._is_unchanged(name):
            return str(self._unchanged_root()) + name
        return self._located(name)

    def to_list(self, path: Any) -> str:
        if self._is_unchanged(self.absolute(path)) and FOLDER in self._made:
            self._copy_program()
        return self.to_read(path)

    def to_write(self, path: Any) -> str:
        current_kernel().point()
        return self._to_change(self.absolute(path))

    to_create = to_write

    def to_open(self, path: Any, mode: str) -> str:
        if not _folder_of(name := self.absolute(path)):
            _process().escape(_outside(name))
        return super().to_open(path, mode)

    def put(self, path: str, data: bytes) -> None:
        with files.real_paths():
            file = Path(self._to_change(self.absolute(path)))
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)

    def _is_unchanged(self, name: str) -> bool:
        """Whether it is a file or folder of the program's that the node shares with others."""
        return not self._has_own_copy and name in self._program.in_folder

    def _to_change(self, name: str) -> str:
        if not (folder := _folder_of(name)):
            if any(_is_within(each, name) for each in _FOLDERS):  # As `os.makedirs` tries.
                return self._located(name)
            _process().escape(_outside(name))
        if self._is_unchanged(name):
            self._copy_program()
        elif folder == FOLDER:
            self._make(FOLDER)
            if self._is_unchanged(parent := posixpath.dirname(name)):
                self._make(parent)
        return self._located(name)

    def _located(self, name: str) -> str:
        if (folder := _folder_of(name)) != FOLDER:
            self._make(folder or HOME)
        return self._real_root + name

    def _make(self, folder: str) -> None:
        if folder not in self._made:
            self._made.add(folder)
            self._has_written = True
            with files.real_paths():
                files.make_scratch()
                Path(self._real_root + folder).mkdir(parents=True, exist_ok=True)

    def _copy_program(self) -> None:
        self._make(FOLDER)
        self._has_own_copy = True
        self._write_program(self._root)

    def start_copy(self, path: Any, *, append: bool) -> Path | None:
        """Copies nothing: a program's files stay in its working folder, as on real backends."""
        return None

    # Changes. A crash that one sets off takes hold just after it.

    def before_change(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Hears one of the `AUDIT_EVENTS`, whose paths are real ones."""
        process, target = _process(), arguments[AUDIT_EVENTS[event]]
        if isinstance(target, int):
            if event != "open":
                self.before_write(target)
            return
        if event == "os.rename":
            self._name_of(arguments[0])
        name = self._name_of(target)
        process.kernel.require_alive()
        if event in ("os.truncate", "os.utime"):
            self.times.note_change_of(target, *arguments[1:3] if event == "os.utime" else ())
        if name and not (event == "open" and self._is_log(name, arguments[2] & os.O_APPEND)):
            process.record_write(posixpath.basename(name), _change_in_words(event, arguments))

    def before_write(self, descriptor: int) -> None:
        self.require_own(descriptor)
        process = _process()
        process.kernel.require_alive()
        self.times.note_change_of(descriptor)
        if name := self._descriptors[descriptor]:
            process.record_write(name)

    def require_own(self, descriptor: int) -> None:
        if descriptor not in self._descriptors:
            _process().escape(f"the file descriptor {descriptor}")

    def _name_of(self, real_path: Any) -> str:
        """Returns the node's name for a real path, and leaves the simulator if it has none.

        The name of the null device is empty.
        """
        path = os.path.normpath(os.fsdecode(real_path))
        if path == os.devnull:
            return ""
        if _is_within(path, self._real_root, os.sep):
            return path.removeprefix(self._real_root).replace(os.sep, "/")
        if os.sep in path or path == os.pardir:
            _process().escape(_outside(path))
        return path  # It is in a folder that the node has opened, as `shutil.rmtree` does.

    def _is_log(self, name: str, appends: object) -> bool:
        """Whether the file is only a log, at which no crash is worth aiming."""
        return bool(appends) and name not in self._sought and not _is_within(name, DATA_DIR)

    # Open files.

    def note_descriptor(self, descriptor: int, path: Any) -> None:
        self._descriptors[descriptor] = posixpath.basename(self.absolute(path))
        self._bare_descriptors.add(descriptor)
        self.times.note_opened(descriptor)

    def close_descriptor(self, descriptor: int) -> None:
        self.require_own(descriptor)
        self._bare_descriptors.discard(descriptor)
        _real_close(descriptor)

    def watch(self, opened: io.IOBase, raw: Any) -> None:
        """Tracks an open file, so that what it has buffered at a crash is lost."""
        super().watch(opened, raw)
        descriptor, kernel = raw.fileno(), current_kernel()
        if not isinstance(raw.name, int) and descriptor not in self._bare_descriptors:
            name = self.absolute(raw.name)
            is_log = self._is_log(name, "a" in raw.mode)
            self._descriptors[descriptor] = "" if is_log else posixpath.basename(name)
        if raw.closefd:
            self._bare_descriptors.discard(descriptor)
        if raw.writable():
            self.require_own(descriptor)
            stamp = partial(self.times.note_change, self.times.note_opened(descriptor))
            changes = _RawChanges(raw, kernel, self._descriptors[descriptor], self._dropped, stamp)
            raw.write, raw.truncate = changes.write, changes.truncate
            kernel.point()

    def drop_buffers(self) -> dict[str, int]:
        """Drops the buffers of a node that has crashed. Returns the bytes lost, by file."""
        self._dropped.clear()
        for opened in list(self.opened):
            with suppress(ValueError, RuntimeError):  # It is closed, or in the middle of a write.
                opened.flush()
        return {name: size for name, size in sorted(self._dropped.items()) if name}

    def remove(self) -> None:
        super().remove()
        while self._bare_descriptors:
            with suppress(OSError):
                _real_close(self._bare_descriptors.pop())


class _RawChanges:
    """The methods of an unbuffered file that change it. They never switch threads, since the
    buffer around the file holds a real lock."""

    def __init__(
        self,
        raw: io.FileIO,
        kernel: Kernel,
        name: str,
        dropped: Counter[str],
        stamp: Callable[[], None],
    ) -> None:
        self._raw, self._descriptor = weakref.ref(raw), raw.fileno()  # A dropped file must close.
        self._kernel, self._name, self._dropped, self._stamp = kernel, name, dropped, stamp

    def write(self, data: Any) -> int:
        if self._may_change():
            return _real_write(self._descriptor, data)
        self._dropped[self._name] += len(data)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        if size is None:
            size = os.lseek(self._descriptor, 0, os.SEEK_CUR)
        if self._may_change():
            with files.real_paths():
                os.ftruncate(self._descriptor, size)
        return size

    def _may_change(self) -> bool:
        if (raw := self._raw()) and raw.closed:
            raise ValueError("I/O operation on closed file")
        if self._kernel.dead:
            return False
        self._stamp()
        if self._name:
            self._kernel.node.record_write(self._name)  # type: ignore[attr-defined]
        return True


def _change_in_words(event: str, arguments: tuple[Any, ...]) -> str:
    if event == "open":
        return "opened, and thereby emptied," if arguments[2] & os.O_TRUNC else "opened"
    return _CHANGES.get(event, "changed")


def changes_a_file(flags: int) -> bool:
    return bool(flags & _CHANGING_FLAGS)


def _process() -> Any:
    return ambient.current


def _is_within(name: str, folder: str, separator: str = "/") -> bool:
    return name == folder or name.startswith(folder.rstrip(separator) + separator)


def _folder_of(name: str) -> str:
    """Which of the node's folders has that path, if any."""
    for folder in _FOLDERS:
        if name == folder or name.startswith(f"{folder}/"):
            return folder
    return ""


def _outside(name: str) -> str:
    return f"the file {name[:100]}, which is outside its folders"


def install() -> None:
    def writing(real: Any) -> Any:
        def write(process: Any, descriptor: int, data: Any, *args: Any) -> Any:
            if descriptor in (1, 2) and real is _real_write:
                process.write_output(descriptor, bytes(data).decode(errors="replace"))
                return len(data)
            if isinstance(own := files.of_current_node(), ProgramFiles):
                process.kernel.point()
                own.before_write(descriptor)
            return real(descriptor, data, *args)

        return write

    def close(process: Any, descriptor: int) -> None:
        own = files.of_current_node()
        (own.close_descriptor if isinstance(own, ProgramFiles) else _real_close)(descriptor)

    def on_own_clock(real: Any) -> Any:
        def status(process: Any, *args: Any, **keywords: Any) -> Any:
            found, own = real(*args, **keywords), files.of_current_node()
            if isinstance(own, ProgramFiles):
                return own.times.as_seen(found, process)
            return found

        return status

    for name in ("stat", "lstat", "fstat"):
        ambient.replace(os, name, on_own_clock(getattr(os, name)))
    for name in {"write", "writev", "pwrite", "pwritev"}.intersection(dir(os)):
        ambient.replace(os, name, writing(getattr(os, name)))
    ambient.replace(os, "close", close)
    for name in {"fsync", "fdatasync", "sync"}.intersection(dir(os)):
        # A crash kills the process and not the machine, so there is nothing to wait for.
        ambient.replace(os, name, lambda process, *args: process.kernel.point())
    for name in ("_USE_CP_SENDFILE", "_USE_CP_COPY_FILE_RANGE", "_HAS_FCOPYFILE"):
        vars(shutil)[name] = False  # A copy is then made of writes, which a crash can cut short.
