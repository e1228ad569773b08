"""Whose each entry of a download is. Canvas and Moodle say it in the names."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from partita.grading.archives import ARCHIVE, DAMAGE, Entry, folder_entries, zip_entries
from partita.model.errors import InputError

Platform = Literal["folders", "canvas", "moodle"]

_MOODLE = re.compile(r"(?P<name>.*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.S)
_CANVAS = (
    re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_\d+_(?P<file>.+)", re.S),
    re.compile(
        r"(?P<name>.*?)(?P<late>(?:^|_)(?i:late))?_(?P<id>\d+)_"
        r"(?:\d+_(?P<file>.+)|(?:text|link)\.html)",
        re.S,
    ),
)
_RENAMED = re.compile(r"(?:-[1-7]|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.\w+)*\Z)")
_NOBODYS = re.compile(r"readme.*|index\.html?|.*\.(csv|xlsx|ya?ml)|\..*[^.].*", re.IGNORECASE)


@dataclass(frozen=True)
class Sender:
    name: str
    id: str = ""
    platform: Platform = "folders"
    late: bool = False
    attachment: str = ""
    """On Canvas, the name of one of their files in the download."""


@dataclass(frozen=True)
class Download:
    submissions: list[tuple[Sender, list[Entry]]]
    ignored: list[str]
    """Loose files that are no student's."""


@contextmanager
def open_download(path: Path, part_folders: Collection[str]) -> Iterator[Download]:
    """Its entries can be read until the block ends."""
    with ExitStack() as stack:
        try:
            if path.is_dir():
                entries = list(folder_entries(path))
            else:
                entries = list(zip_entries(stack.enter_context(zipfile.ZipFile(path))))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None
        except DAMAGE:
            raise InputError(f"{path} is not a folder or a whole zip file.") from None
        entries = [entry for entry in entries if entry.name and not entry.junk]
        download = _sorted_out(_unwrapped(entries, part_folders, zipped=not path.is_dir()))
        if not download.submissions:
            raise InputError(f"{path} holds no submissions.")
        yield download


def _unwrapped(entries: list[Entry], part_folders: Collection[str], *, zipped: bool) -> list[Entry]:
    """Without the one folder that holds the whole class, if there is one."""
    tops = {entry.name[0] for entry in entries if not entry.escapes}
    if len(tops) != 1 or _MOODLE.fullmatch(top := tops.pop()):
        return entries
    inner = [e.below() if e.name[0] == top else e for e in entries if e.name != (top,)]
    names = {entry.name[0] for entry in inner}
    loose = [e.name[0] for e in inner if len(e.name) == 1 and e.kind == "file"]
    of_a_class = (
        zipped
        and len(names) > 1
        and all(ARCHIVE.fullmatch(name) or _NOBODYS.fullmatch(name) for name in loose)
        and not any(name.lower() in part_folders for name in names)
    )
    return (
        inner if of_a_class or any(map(_MOODLE.fullmatch, names)) or _is_canvas(inner) else entries
    )


def _canvas(name: str) -> re.Match[str] | None:
    return _CANVAS[0].fullmatch(name) or _CANVAS[1].fullmatch(name)


def _is_canvas(entries: list[Entry]) -> bool:
    """Its zip is flat. A student's folder may well have two numbers in its name."""
    tops = {entry.name[0] for entry in entries if not _NOBODYS.fullmatch(entry.name[0])}
    files = {e.name[0] for e in entries if len(e.name) == 1 and e.kind != "folder"}
    return 2 * len(list(filter(_canvas, files & tops))) >= len(tops) > 0


def _sorted_out(entries: list[Entry]) -> Download:
    canvas, ignored = _is_canvas(entries), []
    senders: dict[tuple[str, str], Sender] = {}
    sent = defaultdict(list)
    for entry in entries:
        top, loose = entry.name[0], len(entry.name) == 1 and entry.kind != "folder"
        if match := _MOODLE.fullmatch(top):
            sender = Sender(match["name"], match["id"], "moodle")
            entry = entry.below(match["file"]) if match["file"] else entry.below()
        elif canvas and (match := _canvas(top)):
            name = f"anon_{match['id']}" if match["name"] in ("anon", "") else match["name"]
            sender = Sender(name, match["id"], "canvas", bool(match["late"]), top)
            entry = entry.below(match["file"] or "text.html")
        elif replace(entry, name=(top,)).escapes:
            sender = Sender("/".join(entry.name)[:200])
        elif loose and _NOBODYS.fullmatch(top):
            ignored.append(top)
            continue
        elif loose:
            archive = ARCHIVE.fullmatch(top)
            sender = Sender(archive[1] if archive else PurePosixPath(top).stem)
        else:
            sender, entry = Sender(top), entry.below()
        key = sender.name, sender.id
        if key not in senders or sender.late > senders[key].late:
            senders[key] = sender
        sent[key].append(entry)
    return Download(
        [
            (sender, _as_uploaded(sent[key]) if sender.platform == "canvas" else sent[key])
            for key, sender in sorted(senders.items())
        ],
        ignored,
    )


def _as_uploaded(entries: list[Entry]) -> list[Entry]:
    """Canvas renames a file whose name the student has used before, which would break imports."""
    before = [_RENAMED.sub("", entry.name[0], count=1) for entry in entries]
    uses = Counter(name.casefold() for name in before)
    return [
        entry.below(name) if name and uses[name.casefold()] == 1 else entry
        for entry, name in zip(entries, before, strict=True)
    ]
