"""Makes the standard library's file functions use the running node's own files."""

import builtins
import errno
import glob
import io
import os
import tempfile
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import BuiltinFunctionType
from typing import Any, Self

from partita.node import files, streams
from partita.node.files import NodeFiles

MISSING_FILE = (
    "A node has only the files in its solution's folder whose names are in its code, "
    "up to 2 MiB, and no hidden file, key or archive. Put it there, and open it by a relative path"
)

_READS = ("stat", "lstat", "access", "readlink", "statvfs", "listxattr", "getxattr")
_CHANGES = ("rmdir", "chmod", "chown", "utime", "truncate", "mkfifo", "setxattr")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_real_open = io.open


def install() -> None:
    for name in _READS:
        _redirect(os, name, _to_read)
    for name in ("exists", "lexists", "isdir", "isfile", "islink"):
        if isinstance(getattr(os.path, name), BuiltinFunctionType):  # Windows has them in C.
            _redirect(os.path, name, _to_read)
    for name in _CHANGES:
        _redirect(os, name, _to_write)
    for name in ("remove", "unlink"):
        _redirect(os, name, _to_remove)
    _redirect(os, "mkdir", _to_create)
    _redirect(io, "open_code", _to_read)
    for name in ("rename", "replace", "link", "symlink"):
        _replace(os, name, _with_two_paths)
    _replace(os, "open", _open_descriptor)
    _replace(os, "listdir", _listdir)
    _replace(os, "scandir", _scandir)
    _replace(os, "chdir", _chdir)
    _replace(os, "getcwd", lambda own, real: own.working_folder)
    _replace(os.path, "abspath", _abspath)
    # Its real path, since tempfile has already bound some of the functions above.
    _replace(tempfile, "_gettempdir", lambda own, real: own.to_write("/tmp"))
    for module in (io, builtins):
        _replace(module, "open", _open)
    _replace(tokenize, "_builtin_open", _open)  # `inspect` reads source code through it.
    vars(io)["FileIO"] = _FileIO
    for name in ("lstat", "scandir"):  # Python 3.13's pathlib has bound these.
        globber = getattr(glob, "_StringGlobber", None)
        if globber and isinstance(getattr(globber, name, None), BuiltinFunctionType):
            setattr(globber, name, staticmethod(getattr(os, name)))


def redirect_sqlite() -> None:
    import sqlite3

    def connect(own: NodeFiles, real: Any, database: Any, *args: Any, **keywords: Any) -> Any:
        name, scheme, query = os.fsdecode(database), "", ""
        if keywords.get("uri") and name.startswith("file:"):
            name, mark, query = name.removeprefix("file:").partition("?")
            scheme, query = "file:", mark + query
        if name != ":memory:" and not own.is_real(name):
            database = scheme + own.to_create(name) + query
        return real(database, *args, **keywords)

    for module in (sqlite3, sqlite3.dbapi2):
        _replace(module, "connect", connect)


def redirect_dbm() -> None:
    import dbm

    _redirect(dbm, "open", _to_create)


def missing(path: Any) -> FileNotFoundError:
    return FileNotFoundError(errno.ENOENT, MISSING_FILE, os.fspath(path))


def _replace(owner: Any, name: str, for_node: Callable[..., Any]) -> None:
    """Patches a function to call `for_node(files, original, ...)` while a node runs.

    This holds in any thread.
    """
    if (real := getattr(owner, name, None)) is None:
        return

    def either(*args: Any, **keywords: Any) -> Any:
        own = files.of_current_node()
        in_open_folder = any(v is not None for k, v in keywords.items() if k.endswith("dir_fd"))
        if own is None or (in_open_folder and name != "open"):
            return real(*args, **keywords)
        return for_node(own, real, *args, **keywords)

    setattr(owner, name, either)


def _redirect(owner: Any, name: str, locate: Callable[[NodeFiles, Any], str]) -> None:
    """Patches a function whose first argument is a path, to use the node's own file."""

    def call(own: NodeFiles, real: Any, path: Any, *args: Any, **keywords: Any) -> Any:
        with _errors_name(path):
            return real(path if own.is_real(path) else locate(own, path), *args, **keywords)

    _replace(owner, name, call)


@contextmanager
def _errors_name(path: Any, second: Any = None) -> Iterator[None]:
    """Makes an OSError from the block name the path as the solution wrote it."""
    try:
        yield
    except OSError as error:
        if error.filename is not None and not isinstance(path, int):
            error.filename = os.fspath(path)
        if error.filename2 is not None and second is not None:
            error.filename2 = os.fspath(second)
        raise


def _to_read(own: NodeFiles, path: Any) -> str:
    return own.to_read(path)


def _to_write(own: NodeFiles, path: Any) -> str:
    return own.to_write(path)


def _to_create(own: NodeFiles, path: Any) -> str:
    return own.to_create(path)


def _to_remove(own: NodeFiles, path: Any) -> str:
    own.drop_copy(path)
    return own.to_write(path)


def _with_two_paths(
    own: NodeFiles, real: Any, src: Any, dst: Any, *args: Any, **keywords: Any
) -> None:
    source, target = (path if own.is_real(path) else own.to_write(path) for path in (src, dst))
    with _errors_name(src, dst):
        real(source, target, *args, **keywords)


def _open_descriptor(
    own: NodeFiles, real: Any, path: Any, flags: int, *args: Any, **keywords: Any
) -> Any:
    located = path
    if keywords.get("dir_fd") is None and not own.is_real(path):
        # Through a folder's descriptor, as in `shutil.rmtree`, its files can be changed.
        writes = flags & _WRITE_FLAGS or Path(path).is_dir()
        located = own.to_create(path) if writes else own.to_read(path)
    with _errors_name(path):
        descriptor = real(located, flags, *args, **keywords)
    own.note_descriptor(descriptor, path)
    return descriptor


def _listdir(own: NodeFiles, real: Any, path: Any = None) -> Any:
    path = "." if path is None else path
    with _errors_name(path):
        return sorted(real(path if own.is_real(path) else own.to_list(path)))


def _scandir(own: NodeFiles, real: Any, path: Any = None) -> Any:
    path = "." if path is None else path
    if own.is_real(path):
        return real(path)
    with _errors_name(path), real(own.to_list(path)) as entries:
        return _Listing([_Entry(entry, os.fsdecode(path)) for entry in entries])


class _Entry:
    """An `os.DirEntry` whose path is the one that the node knows."""

    def __init__(self, entry: os.DirEntry[str], folder: str) -> None:
        self._entry, self.path = entry, os.path.join(folder, entry.name)  # noqa: PTH118

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self._entry.path, follow_symlinks=follow_symlinks)  # noqa: PTH116

    def __fspath__(self) -> str:
        return self.path


class _Listing:
    """Stands in for the iterator that `os.scandir` returns."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(sorted(entries, key=os.fspath))

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def close(self) -> None:
        pass


def _chdir(own: NodeFiles, real: Any, path: Any) -> None:
    if not Path(path).is_dir():
        raise missing(path)
    own.working_folder = own.absolute(path)


def _abspath(own: NodeFiles, real: Any, path: Any) -> Any:
    if os.name == "nt" and not own.is_real(path):  # There it does not call `os.getcwd`.
        return own.absolute(path)
    return real(path)


def _open(
    own: NodeFiles,
    real: Any,
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    if file in streams.OUTPUT_FILES:
        return streams.new_output(binary="b" in mode)
    if "b" not in mode and encoding in (None, "locale"):
        encoding = "utf-8"
    if opener or own.is_real(file):
        closefd = closefd and file != 0
        with files.real_paths(opener is not None):  # Only the opener knows which file it opens.
            opener = opener and files.real_paths(False)(opener)
            opened = real(file, mode, buffering, encoding, errors, newline, closefd, opener)
        own.watch(opened, _raw_of(opened))
        return opened

    path = own.to_open(file, mode)
    try:
        with _errors_name(file):
            opened = real(path, mode, buffering, encoding, errors, newline)
    except FileNotFoundError:
        if own.explains_missing_files:
            raise missing(file) from None
        raise
    raw = _raw_of(opened)
    raw.name = os.fspath(file)
    is_log = not raw.readable() and "x" not in mode
    if is_log and (copy := own.start_copy(file, append="a" in mode)):
        raw.write = _copying(raw, copy)
    own.watch(opened, raw)
    return opened


def _raw_of(opened: Any) -> Any:
    buffered = getattr(opened, "buffer", opened)
    return getattr(buffered, "raw", buffered)


class _StandsForFileIO(type):
    """Makes `isinstance` accept a real FileIO where the patched class is asked for."""

    def __instancecheck__(cls, instance: Any) -> bool:
        if cls is _FileIO:
            return isinstance(instance, _FileIO.__mro__[1])
        return super().__instancecheck__(instance)


class _FileIO(io.FileIO, metaclass=_StandsForFileIO):  # type: ignore[metaclass]
    """An `io.FileIO` that opens the running node's own file."""

    def __new__(cls, file: Any, mode: str = "r", *args: Any, **keywords: Any) -> Any:
        own = files.of_current_node()
        if own is None or cls is not _FileIO:
            return super().__new__(cls)
        binary = mode.replace("b", "") + "b"
        return _open(own, _real_open, file, binary, 0, None, None, None, *args, **keywords)


def _copying(raw: io.FileIO, copy: Path) -> Callable[[Any], int]:
    """Returns a `write` that also appends to `copy`.

    It must not keep a dropped file from closing.
    """
    descriptor = raw.fileno()

    def write(data: Any) -> int:
        count = os.write(descriptor, data)
        with suppress(OSError), _real_open(copy, "ab", buffering=0) as file:
            file.write(data[:count])
        return count

    return write
