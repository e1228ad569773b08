"""Tells the folders that hold students, such as `late/` or `Lab1/`, from the students' own."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from io import BytesIO
from pathlib import PurePosixPath

from partita.grading.archives import ARCHIVE, DAMAGE, Entry, zip_entries
from partita.grading.assignment import Assignment
from partita.grading.names import plain, words
from partita.grading.program_names import SOURCE, named_files, same_name
from partita.grading.senders import MOODLE, canvas_name, is_canvas, is_loose, owner
from partita.model.limits import MAX_ARCHIVE_DEPTH, MAX_FOLDER_DEPTH, MAX_SUBMISSION_BYTES

_CODE = re.compile(rf"{SOURCE.pattern}|Dockerfile|partita\.ya?ml|{ARCHIVE.pattern}", re.IGNORECASE)
_BATCH_WORD = re.compile(
    r"late|ontime|(re)?sub(s|missions|mitted)|resubmission|handins|uploads|downloads?|students"
    r"|class|all|batch|extra|section|extensions?|stragglers|extracted|unzipped|archive|canvas"
    r"|moodle|repos|abgaben|verspatet|nachgereicht|rendus|retard|entregas"
)
_TASK_WORD = re.compile(r"labs?|hw|homework|assignments?|project|exercise|week")
"""An instructor may name the class's folder so, and a student their own."""
_WORK_WORD = re.compile(
    r"solutions?|src|source|code|tests?|dockerfile|main|master|app|lib|work|files|submission|handin"
    r"|old|new|final|backup|bak|copy|draft|fixed|updated|version|v|attempt|try|part|task|starter"
    r"|python|py|go|java|node|my|helpers?|utils?|common"
)
_CONTRACT = re.compile(rb"\w{1,60}_pb2")
_MOST_READ_BYTES = 1 << 18
_FILLER = re.compile(r"\d+|[a-z]|on|time|the|of|for")


def _consists_of(name: str, *kinds: re.Pattern[str]) -> bool:
    """Says whether every word of a name, numbers and fillers aside, is of one of these kinds."""
    found = [word for word in words(name) if not _FILLER.fullmatch(word)]
    if not found:
        return bool(re.fullmatch(r"v\d+|ontime", plain(name)))
    return all(any(kind.fullmatch(word) for kind in kinds) for word in found)


def names_a_batch(name: str) -> bool:
    """Says whether a name is like `late`, `Lab 1` or `cs101-submissions`, and no student's."""
    found = words(name)
    return (
        found[:1] == ["late"]
        or "submissions" in found
        or _consists_of(name, _BATCH_WORD, _TASK_WORD)
    )


def without_version(name: str) -> str:
    """Returns `ada` for `ada (2)`, `ada-late` or `ada_v2`."""
    parts = re.split(r"[\s_()-]+", name.strip("() "))
    while len(parts) > 1 and (
        parts[-1].isdecimal() or _consists_of(parts[-1], _WORK_WORD, _BATCH_WORD, _TASK_WORD)
    ):
        parts.pop()
    return " ".join(parts)


@dataclass(frozen=True)
class Level:
    """The entries of one folder in which the students stand side by side."""

    path: tuple[str, ...]
    entries: list[Entry]
    other_names: dict[str, str] = field(default_factory=dict)
    """For a student's folder that was a guess, the name of the other candidate."""


@dataclass(frozen=True)
class _Inside:
    """The names in a folder that could be students'. One student's folder has none."""

    names: frozenset[str] = frozenset()
    certain: bool = False
    """Some are known to be of the class, or a platform gave several."""
    from_platform: bool = False


class Unwrapper:
    """Finds the levels of a download, with the help of the names that are known."""

    def __init__(
        self,
        assignment: Assignment,
        is_student: Callable[[str], bool],
        is_group: Callable[[str], bool],
    ) -> None:
        self._is_student, self._is_group = is_student, is_group
        self._title, self._part_count = plain(assignment.title), len(assignment.parts)
        self._own_names = {
            plain(PurePosixPath(name).stem)
            for part in assignment.parts
            for name in (part.name, part.algorithm, *PurePosixPath(part.file).parts)
        }
        needed = [n for part in assignment.parts for n in named_files(part.given_program)]
        self._main_files = {PurePosixPath(name).name for name in needed}
        self._own_names |= {plain(PurePosixPath(w).stem) for n in needed for w in n.split("/")}

    def levels(self, entries: list[Entry], download_name: str) -> Iterator[Level]:
        return self._levels(entries, (), download_name, MAX_ARCHIVE_DEPTH)

    def _levels(
        self, entries: list[Entry], path: tuple[str, ...], outer: str, zips_left: int
    ) -> Iterator[Level]:
        """Yields this folder's own students, and then the levels of each wrapper in it.

        `outer` is this folder's name. A top is a file or folder that lies directly in it.
        """
        tops = _by_top(entries)
        names = {top: owner(inside[0]) for top, inside in tops.items()}
        tasks = [top for top in tops if _consists_of(names[top], _TASK_WORD)]
        batches = {top for top in tops if self._is_batch(names[top])}
        if len(tasks) > 1:  # `project-1` and `project-2` are numbered submissions.
            batches -= set(tasks)
        tried = [top for top in tops if _has_code(tops[top]) or top in batches]
        alone = len(tried) == 1
        contents = {top: self._contents(tops[top], alone, zips_left) for top in tried}
        held = {
            top: self._inside(names[top], contents[top], len(path), top in batches) for top in tried
        }
        wrappers = [
            top
            for top, inside in held.items()
            if inside.names and (inside.certain or top in batches)
        ]
        others = {top: inside.names for top, inside in held.items() if top not in wrappers}
        # Both give a second candidate for a student's name: here, and one level down.
        other_names, guesses = {}, {}
        if _are_sections(list(others.values())):
            wrappers += others
        for top, inner in others.items():
            if top in wrappers or not inner:
                continue
            if alone and held[top].from_platform:
                wrappers.append(top)
            elif alone and plain(names[top]) == plain(outer):  # As zipping a folder does.
                wrappers.append(top)
                guesses = dict.fromkeys(inner, names[top])
            elif alone or len(inner) > 1:
                other_names[names[top]] = " or ".join(sorted(inner)[:3])
        opened = set(wrappers)
        yield Level(path, [e for e in entries if e.name[0] not in opened or e.escapes], other_names)
        for top in wrappers:
            left = zips_left - 1 if is_loose(tops[top][0]) else zips_left
            for level in self._levels(contents[top], (*path, names[top]), names[top], left):
                yield replace(level, other_names=guesses | level.other_names)

    def _contents(self, entries: list[Entry], alone: bool, zips_left: int) -> list[Entry]:
        """Returns what is in a folder, or in a zip file that could be a download itself."""
        first = entries[0]
        if not is_loose(first):
            return [entry.below() for entry in entries if len(entry.name) > 1]
        is_zip = first.kind == "file" and first.name[0].lower().endswith(".zip")
        if not is_zip or not zips_left or first.size > MAX_SUBMISSION_BYTES:
            return []
        is_batch = self._is_batch(owner(first))
        if canvas_name(first.name[0]) or MOODLE.fullmatch(first.name[0]) or not (alone or is_batch):
            return []
        try:
            found = zip_entries(zipfile.ZipFile(BytesIO(first.read())))
            inner = [entry for entry in found if entry.name and not entry.junk]
        except DAMAGE:
            return []
        is_download = is_batch or _platform_senders(inner)
        return inner if is_download and not any(entry.escapes for entry in inner) else []

    def _inside(self, folder: str, entries: list[Entry], depth: int, is_batch: bool) -> _Inside:
        """Collects the names that could be students', in a folder and in any wrappers within."""
        if MOODLE.fullmatch(folder) or self._is_student(folder) or depth >= MAX_FOLDER_DEPTH:
            return _Inside()
        if senders := _platform_senders(entries):
            return _Inside(frozenset(senders), certain=len(senders) > 1, from_platform=True)
        is_group = self._is_group(folder)
        names: set[str] = set()
        certain = from_platform = has_own_solution = False
        for inner in _by_top(entries).values():
            name, loose = owner(inner[0]), is_loose(inner[0])
            if not _has_code(inner) and (loose or not is_batch):
                continue
            if self._is_student(name) or (self._is_group(name) and not is_group):
                names.add(name)
                certain = True
                continue
            is_source = loose and not ARCHIVE.fullmatch(inner[0].name[0])
            contents = [] if loose else self._contents(inner, alone=False, zips_left=0)
            is_task = _consists_of(name, _TASK_WORD) or plain(name) == self._title
            below = self._inside(name, contents, depth + 1, self._is_batch(name) and not is_task)
            is_wrapper = below.certain or below.from_platform or self._is_batch(name)
            if len(below.names) > 1 or (below.names and is_wrapper):
                names |= below.names
                certain |= below.certain
                from_platform |= below.from_platform
            elif self._names_work(name, folder) or (is_source and not is_batch):
                has_own_solution |= is_source and self._has_solution(inner)
            elif is_batch or self._has_solution(inner):
                names.add(name)
        if (is_group and not certain) or (has_own_solution and len(names) < 2):
            return _Inside()
        if not (certain or is_batch) and (
            has_own_solution or self._holds_one_of_each_part(entries)
        ):
            return _Inside()
        return _Inside(frozenset(names), certain, from_platform)

    def _is_batch(self, name: str) -> bool:
        if self._is_student(name) or MOODLE.fullmatch(name) or canvas_name(name):
            return False
        return plain(name) == self._title or names_a_batch(name)

    def _names_work(self, name: str, folder: str) -> bool:
        """Says whether a student could have called a part of their work so."""
        repeats_folder = not self._is_batch(folder) and plain(folder) in words(name)
        return (
            repeats_folder
            or bool({plain(name), plain(without_version(name))} & self._own_names)
            or (
                "submissions" not in words(name)
                and _consists_of(name, _WORK_WORD, _BATCH_WORD, _TASK_WORD)
            )
        )

    def _has_solution(self, entries: Sequence[Entry]) -> bool:
        return any(map(self._could_be_solution, entries))

    def _holds_one_of_each_part(self, entries: Sequence[Entry]) -> bool:
        """Says whether these are the solutions to different parts, as one student sends them."""
        files = filter(self._could_be_solution, entries)
        contracts = [frozenset(_CONTRACT.findall(_small_text(entry))) for entry in files]
        return 1 < len(set(contracts)) == len(contracts) <= self._part_count

    def _could_be_solution(self, entry: Entry) -> bool:
        """Judges a file by its name, or by what it imports."""
        file = PurePosixPath(entry.name[-1])
        if entry.kind == "file" and any(same_name(file.name, each) for each in self._main_files):
            return True
        if entry.kind != "file" or not _CODE.fullmatch(file.name):
            return False
        if file.suffix.lower() != ".py" and SOURCE.fullmatch(file.name):
            return False  # Its folder's Dockerfile or partita.yaml speaks for it.
        if file.suffix.lower() != ".py" or plain(file.stem) in self._own_names:
            return True
        return b"partita" in _small_text(entry)


def _small_text(entry: Entry) -> bytes:
    """Reads a file, or returns nothing if it is large or damaged."""
    with suppress(*DAMAGE):
        if entry.size <= _MOST_READ_BYTES:
            return entry.read()
    return b""


def _are_sections(held: Sequence[frozenset[str]]) -> bool:
    """Says whether the folders each hold several names, and different ones."""
    everyone = [name for names in held for name in names]
    return all(len(names) > 1 for names in held) and len(set(everyone)) == len(everyone)


def _by_top(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    tops = defaultdict(list)
    for entry in entries:
        if not entry.escapes:
            tops[entry.name[0]].append(entry)
    return tops


def _has_code(entries: Sequence[Entry]) -> bool:
    return any(_CODE.fullmatch(e.name[-1]) or MOODLE.fullmatch(e.name[0]) for e in entries)


def _platform_senders(entries: Sequence[Entry]) -> set[str]:
    """Returns the senders, if these are the entries of a download from Canvas or Moodle."""
    read = canvas_name if is_canvas(entries) else MOODLE.fullmatch
    matches = filter(None, map(read, {entry.name[0] for entry in entries}))
    return {f"{match['name']}_{match['id']}" for match in matches}
