"""Reads from the name of a file or folder who sent it. Canvas and Moodle say it there."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from partita.grading.archives import ARCHIVE, Entry

Platform = Literal["folders", "canvas", "moodle"]

MOODLE = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?", re.S
)
"""The default team, which holds all who are in no group, has no id."""
_CANVAS = (
    re.compile(
        r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?P<upload>\d+)_(?P<file>.+)", re.S
    ),
    re.compile(
        r"(?P<name>.*?)(?P<late>(?:^|_)(?i:late))?_(?P<id>\d+)_"
        r"(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)",
        re.S,
    ),
)
NOBODYS = re.compile(r"readme.*|index\.html?|.*\.(csv|xlsx|ya?ml)|\..*[^.].*", re.IGNORECASE)


@dataclass(frozen=True)
class Sender:
    """Whom a download names for a submission: a student or a group. This is a stored format."""

    name: str
    id: str = ""
    platform: Platform = "folders"
    late: bool | None = None
    """None unless the download says."""
    attachment: str = ""
    """On Canvas, the name of their newest file in the download."""
    other_name: str = ""
    """A folder beside theirs in the path, which could be the student's instead."""

    @property
    def key(self) -> tuple[str, str]:
        """What stays the same from one download to the next."""
        return self.platform, self.id or self.name

    @property
    def anonymous(self) -> bool:
        return self.platform == "canvas" and self.name.startswith("anon_")

    @property
    def upload(self) -> int:
        """Canvas's id of their newest file, or 0. These ids grow with time."""
        match = canvas_name(self.attachment)
        return int((match["upload"] or "0")[:30]) if match else 0


def canvas_name(name: str) -> re.Match[str] | None:
    anonymous, named = _CANVAS
    return anonymous.fullmatch(name) or named.fullmatch(name)


def is_loose(entry: Entry) -> bool:
    """Says whether the entry is a file outside any folder."""
    return len(entry.name) == 1 and entry.kind != "folder"


def owner(entry: Entry) -> str:
    """Returns the name of the entry's top folder, or that of a loose file without its suffix."""
    top, archive = entry.name[0], ARCHIVE.fullmatch(entry.name[0])
    if not is_loose(entry):
        return top
    return archive[1] if archive else PurePosixPath(top).stem


def is_canvas(entries: Sequence[Entry]) -> bool:
    """Whether these are a download from Canvas, which is flat and names each file alike."""
    tops = {entry.name[0] for entry in entries if not NOBODYS.fullmatch(entry.name[0])}
    files = {entry.name[0] for entry in entries if is_loose(entry)}
    matches = list(filter(None, map(canvas_name, files & tops)))
    ids = Counter(id for id, _ in {(match["id"], match["name"]) for match in matches})
    return 2 * len(matches) >= len(tops) > 0 and max(ids.values()) == 1  # A year is no user id.
