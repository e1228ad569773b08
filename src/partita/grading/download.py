"""Whose each entry of a download is. Canvas and Moodle say it in the names."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from partita.grading.archives import ARCHIVE, DAMAGE, Entry, folder_entries, zip_entries
from partita.grading.assignment import Part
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
_CODE = re.compile(rf".*\.py|Dockerfile|{ARCHIVE.pattern}", re.IGNORECASE)
_STUDENTS_WORDS = ("solution", "src", "tests", "Dockerfile")
"""A folder that holds one of these is one student's."""
_NOBODYS = re.compile(r"readme.*|index\.html?|.*\.(csv|xlsx|ya?ml)|\..*[^.].*", re.IGNORECASE)


@dataclass(frozen=True)
class Sender:
    name: str
    id: str = ""
    platform: Platform = "folders"
    late: bool = False
    attachment: str = ""
    """On Canvas, the name of one of their files in the download."""


Submissions = list[tuple[Sender, list[Entry]]]


@dataclass(frozen=True)
class Download:
    path: Path
    entries: list[Entry]

    def sorted_out(
        self, parts: Sequence[Part], is_student: Callable[[str], bool]
    ) -> tuple[Submissions, list[str]]:
        """Also gives the loose files that are nobody's. `is_student` knows some of the class."""
        submissions, ignored = _sorted_out(self._unwrapped(parts, is_student))
        if not submissions:
            raise InputError(f"{self.path} holds no submissions.")
        return submissions, ignored

    def _unwrapped(self, parts: Sequence[Part], is_student: Callable[[str], bool]) -> list[Entry]:
        """Without the one folder that holds the whole class, if there is one."""
        entries = self.entries
        tops = {entry.name[0] for entry in entries if not entry.escapes}
        if len(tops) != 1 or _MOODLE.fullmatch(top := tops.pop()):
            return entries
        inner = [e.below() if e.name[0] == top else e for e in entries if e.name != (top,)]
        if _is_canvas(inner) or any(_MOODLE.fullmatch(entry.name[0]) for entry in inner):
            return inner
        coded = [entry for entry in inner if _CODE.fullmatch(entry.name[-1])]
        owners = {_owner(entry) for entry in coded}
        own_words = {
            PurePosixPath(word).stem.lower()
            for part in parts
            for word in (part.name, *PurePosixPath(part.file).parts, *_STUDENTS_WORDS)
        }
        if is_student(top) or any(owner.lower() in own_words for owner in owners):
            return entries
        several = len(owners) > 1 and any(
            len(e.name) > 1 or ARCHIVE.fullmatch(e.name[0]) for e in coded
        )
        return (
            inner if any(map(is_student, owners)) or (several and self.path.is_file()) else entries
        )


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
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
        yield Download(path, [entry for entry in entries if entry.name and not entry.junk])


def _owner(entry: Entry) -> str:
    """Among folders and loose files."""
    top, archive = entry.name[0], ARCHIVE.fullmatch(entry.name[0])
    if len(entry.name) > 1 or entry.kind == "folder":
        return top
    return archive[1] if archive else PurePosixPath(top).stem


def _canvas(name: str) -> re.Match[str] | None:
    return _CANVAS[0].fullmatch(name) or _CANVAS[1].fullmatch(name)


def _is_canvas(entries: list[Entry]) -> bool:
    """Its zip is flat. A student's folder may well have two numbers in its name."""
    tops = {entry.name[0] for entry in entries if not _NOBODYS.fullmatch(entry.name[0])}
    files = {e.name[0] for e in entries if len(e.name) == 1 and e.kind != "folder"}
    matches = list(filter(None, map(_canvas, files & tops)))
    ids = Counter(id for id, _ in {(match["id"], match["name"]) for match in matches})
    return 2 * len(matches) >= len(tops) > 0 and max(ids.values()) == 1  # A year is no user id.


def _sorted_out(entries: list[Entry]) -> tuple[Submissions, list[str]]:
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
            sender = Sender(_owner(entry))
        else:
            sender, entry = Sender(top), entry.below()
        key = sender.name, sender.id
        if key not in senders or sender.late > senders[key].late:
            senders[key] = sender
        sent[key].append(entry)
    return (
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
