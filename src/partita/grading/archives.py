"""Lists the entries of folders and archives, and unpacks one student's entries safely."""

import gzip
import os
import re
import stat
import tarfile
import time
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Literal

from partita.model.digest import digest
from partita.model.limits import (
    MAX_ARCHIVE_DEPTH,
    MAX_FOLDER_DEPTH,
    MAX_SUBMISSION_BYTES,
    MAX_SUBMISSION_FILES,
)
from partita.model.setup import DOCKERFILE

Name = tuple[str, ...]
Kind = Literal["file", "folder", "link", "unreadable"]

DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, ValueError),
    NotImplementedError,
)
ARCHIVE = re.compile(r"(.*)\.(zip|tar|tgz|tar\.gz)", re.IGNORECASE)
_JUNK = re.compile(
    r"__MACOSX|\.DS_Store|\._.*|Thumbs\.db|desktop\.ini|__pycache__|\.git|\.?venv|site-packages"
    r"|\.idea|\.vscode|\.ipynb_checkpoints|\.\w+_cache|\.hypothesis",
    re.IGNORECASE,
)
_VENV_PARTS = ("pyvenv.cfg", "bin", "Scripts", "lib", "Lib", "lib64", "include", "Include", "share")
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_TOO_LARGE = f"it unpacks to more than {MAX_SUBMISSION_BYTES >> 20} MiB"


class Refused(Exception):
    """Raised for a submission that is not unpacked. Its text says why."""


@dataclass(frozen=True)
class Entry:
    name: Name
    """As it was written. It may hold `..`, and an absolute one begins with an empty word."""
    kind: Kind
    size: int = 0
    read: Callable[[], bytes] = bytes
    executable: bool = False
    changed_at: float = 0
    """In seconds since 1970, or 0 if it is not known."""

    @property
    def escapes(self) -> bool:
        rooted = self.name[:1] == ("",) or any(re.fullmatch("[A-Za-z]:", w) for w in self.name)
        return rooted or ".." in self.name

    @property
    def junk(self) -> bool:
        return not self.escapes and any(map(_JUNK.fullmatch, self.name))

    def below(self, *name: str) -> "Entry":
        """Returns the entry without the first part of its name, or with others in its place."""
        return replace(self, name=(*name, *self.name[1:]))


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


def without_junk(entries: Iterable[Entry]) -> list[Entry]:
    """Leaves out junk, and each virtual environment, whatever its folder is called."""
    kept = [entry for entry in entries if not entry.junk]
    homes = {entry.name[:-1] for entry in kept if entry.name[-1:] == ("pyvenv.cfg",)}
    # One that was made with `python -m venv .` shares its folder with the student's work.
    parts = {(*home, name) for home in homes for name in _VENV_PARTS}
    depths = {len(part) for part in parts}
    return [e for e in kept if e.escapes or not any(e.name[:end] in parts for end in depths)]


def split_name(text: str) -> Name:
    """Splits a path into its parts, with macOS's accents and Windows's backslashes undone."""
    text = re.sub("[\ud800-\udfff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)  # Not UTF-8.
    text = unicodedata.normalize("NFC", text).replace("\\", "/")
    words = tuple(word for word in text.split("/") if word not in ("", "."))
    return ("", *words) if words and text.startswith("/") else words


def folder_entries(folder: Path, above: Name = ()) -> Iterator[Entry]:
    """Lists a folder's entries. It follows no link, and does not look into junk."""
    with os.scandir(folder) as listing:
        found = sorted(listing, key=lambda item: item.name)
    for item in found:
        name, status = (*above, *split_name(item.name)), item.stat(follow_symlinks=False)
        if stat.S_ISREG(status.st_mode):
            executable = bool(status.st_mode & stat.S_IXUSR)
            read = Path(item).read_bytes
            yield Entry(name, "file", status.st_size, read, executable, status.st_mtime)
        elif not stat.S_ISDIR(status.st_mode):
            yield Entry(name, "link")
        elif not (entry := Entry(name, "folder")).junk:
            yield entry
            try:
                if len(name) <= MAX_FOLDER_DEPTH + 2:
                    yield from folder_entries(Path(item), name)
            except OSError:
                yield Entry(name, "unreadable")


def zip_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    for info in archive.infolist():
        text, mode = info.filename, info.external_attr >> 16
        if not info.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):  # macOS and PHP write UTF-8 without saying so.
                text = text.encode("cp437").decode()
        kind: Kind = "folder" if text.endswith(("/", "\\")) else "file"
        # Python cannot bound what the other methods unpack to.
        if info.flag_bits & _ENCRYPTED or info.compress_type not in _METHODS:
            kind = "unreadable"
        if stat.S_ISLNK(mode):
            kind = "link"
        read = partial(_read_member, archive, info)
        executable = bool(mode & stat.S_IXUSR)
        yield Entry(split_name(text), kind, info.file_size, read, executable, _date(info))


def _date(info: zipfile.ZipInfo) -> float:
    try:
        return time.mktime((*info.date_time, 0, 0, -1))
    except (OverflowError, ValueError):
        return 0


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as member:
        return member.read(info.file_size)


def _tar_entries(data: bytes) -> Iterator[Entry]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_SUBMISSION_BYTES + 1)
    if len(data) > MAX_SUBMISSION_BYTES:
        raise Refused(_TOO_LARGE)
    with tarfile.open(fileobj=BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for member in archive:
            if member.size < 0 or archive.offset <= member.offset:  # Python would read for ever.
                raise tarfile.ReadError
            name = split_name(member.name)
            if member.isreg() and (file := archive.extractfile(member)):
                yield Entry(name, "file", member.size, file.read, bool(member.mode & stat.S_IXUSR))
            else:
                yield Entry(name, "folder" if member.isdir() else "link")


def unpack(entries: Iterable[Entry]) -> dict[Name, File]:
    """Unpacks entries in memory, with each archive as a folder. Raises Refused."""
    files: dict[Name, File] = {}
    size = count = 0

    def take(entries: Iterable[Entry], above: Name, depth: int) -> None:
        nonlocal size, count
        taken = []
        for entry in without_junk(entries):
            size, count = size + entry.size, count + 1
            _require_safe(entry, above, size, count)
            if entry.kind == "file":
                taken.append(((*above, *entry.name), File(entry.read(), entry.executable)))
        # An archive that a build uses stays whole.
        builds = {name[:-1] for name, _ in taken if name[-1].lower() == DOCKERFILE.lower()}
        for name, file in taken:
            archive = ARCHIVE.fullmatch(name[-1])
            if not archive or any(name[:end] in builds for end in range(len(name))):
                if files.setdefault(name, file).data != file.data:
                    raise Refused(f"it holds {_shown(name)} twice, with different contents")
                continue
            if depth >= MAX_ARCHIVE_DEPTH:
                raise Refused(f"its archives nest more than {MAX_ARCHIVE_DEPTH} deep")
            try:
                stem, suffix = archive.groups()
                zipped = file.data.startswith(b"PK") or suffix.lower() == "zip"
                inner = (
                    zip_entries(zipfile.ZipFile(BytesIO(file.data)))
                    if zipped
                    else _tar_entries(file.data)
                )
                take(inner, (*name[:-1], f"{stem}_{suffix}"), depth + 1)
            except DAMAGE:
                raise Refused(f"{_shown(name)} is damaged, or is not an archive") from None

    try:
        take(entries, (), 0)
    except DAMAGE as error:
        raise Refused(f"a file cannot be read: {str(error)[:200]}") from None
    return files


def content_digest(files: Mapping[Name, File]) -> str:
    """Hashes the names and contents of the files."""
    return digest(each for name in sorted(files) for each in ("/".join(name), files[name].data))


def _require_safe(entry: Entry, above: Name, size: int, count: int) -> None:
    shown = _shown((*above, *entry.name))
    if entry.escapes:
        raise Refused(f"the entry {_shown(entry.name)} would leave its folder")
    if entry.kind == "link":
        raise Refused(f"{shown or 'it'} is a link, or some other thing than a file")
    if entry.kind == "unreadable":
        raise Refused(f"{shown or 'it'} is locked, or is packed by an unusual method")
    if entry.kind == "file" and not entry.name:
        raise Refused("it holds a file with no name")
    if size > MAX_SUBMISSION_BYTES:
        raise Refused(_TOO_LARGE)
    if count > MAX_SUBMISSION_FILES:
        raise Refused(f"it has more than {MAX_SUBMISSION_FILES:,} files")
    if len(above) + len(entry.name) > MAX_FOLDER_DEPTH:
        raise Refused(f"its folders nest more than {MAX_FOLDER_DEPTH} deep")


def _shown(name: Name) -> str:
    return "/".join(name)[:200]
