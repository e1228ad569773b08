"""Opens a download, and sorts its entries into submissions."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from partita.grading.archives import (
    DAMAGE,
    Entry,
    Refused,
    content_digest,
    folder_entries,
    unpack,
    zip_entries,
)
from partita.grading.assignment import Assignment
from partita.grading.senders import MOODLE, NOBODYS, Sender, canvas_name, is_canvas, is_loose, owner
from partita.grading.wrappers import Level, Unwrapper
from partita.model.digest import digest
from partita.model.errors import InputError

_RENAMED = re.compile(r"(?:-[1-7]|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.\w+)*\Z)")


@dataclass(frozen=True, eq=False)
class Submission:
    sender: Sender
    entries: list[Entry]
    place: tuple[str, ...] = ()
    """The folders of the download around it."""

    @property
    def listing(self) -> list[str]:
        return sorted(f"{'/'.join(e.name)} {e.size}" for e in self.entries if e.kind != "folder")

    @cached_property
    def sha256(self) -> str:
        """Hashes its unpacked files or, if it is refused, their names and sizes."""
        try:
            return content_digest(unpack(self.entries))
        except Refused:
            return digest(self.listing)


@dataclass(frozen=True)
class Contents:
    submissions: list[Submission]
    ignored: list[str]
    """The loose files that are nobody's."""
    wrappers: frozenset[str]
    """The names of the folders that hold students."""


@dataclass(frozen=True)
class Download:
    path: Path
    entries: list[Entry]

    def sorted_out(
        self,
        assignment: Assignment,
        is_student: Callable[[str], bool],
        is_group: Callable[[str], bool],
    ) -> Contents:
        """Sorts the entries into submissions. `is_student` and `is_group` know some names."""
        name = self.path.resolve().name if self.path.is_dir() else self.path.stem
        levels = list(Unwrapper(assignment, is_student, is_group).levels(self.entries, name))
        submissions: list[Submission] = []
        ignored: list[str] = []
        for level in levels:
            found, nobodys = _sorted_out(level)
            submissions += found
            ignored += nobodys
        if not submissions:
            raise InputError(f"{self.path} holds no submissions.")
        return Contents(submissions, ignored, frozenset(n for level in levels for n in level.path))


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    """Opens a folder or a zip file, whose entries can be read until the block ends."""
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


def _sorted_out(level: Level) -> tuple[list[Submission], list[str]]:
    canvas, ignored = is_canvas(level.entries), []
    sent = defaultdict(list)
    for entry in level.entries:
        top = entry.name[0]
        if match := MOODLE.fullmatch(top):
            sender = Sender(match["name"], match["id"] or "", "moodle")
            entry = entry.below(match["file"]) if match["file"] else entry.below()
        elif canvas and (match := canvas_name(top)):
            name = f"anon_{match['id']}" if match["name"] in ("anon", "") else match["name"]
            sender = Sender(name, match["id"], "canvas", bool(match["late"]), top)
            entry = entry.below(match["file"] or "text.html")
        elif replace(entry, name=(top,)).escapes:
            sender = Sender("/".join(entry.name)[:200])
        elif is_loose(entry) and NOBODYS.fullmatch(top):
            ignored.append(top)
            continue
        else:
            sender = Sender(owner(entry), other_name=level.other_names.get(owner(entry), ""))
            entry = entry if is_loose(entry) else entry.below()
        sent[sender.name, sender.id].append((sender, entry))
    submissions = []
    for _, files in sorted(sent.items()):
        sender = max((each for each, _ in files), key=lambda each: (each.late, each.upload))
        entries = [entry for _, entry in files]
        if sender.platform == "canvas":
            entries = _as_uploaded(entries)
        submissions.append(Submission(sender, entries, level.path))
    return submissions, ignored


def _as_uploaded(entries: list[Entry]) -> list[Entry]:
    """Undoes Canvas's renaming of a file that was sent before, which would break imports."""
    before = [_RENAMED.sub("", entry.name[0], count=1) for entry in entries]
    uses = Counter(name.casefold() for name in before)
    return [
        entry.below(name) if name and uses[name.casefold()] == 1 else entry
        for entry, name in zip(entries, before, strict=True)
    ]
