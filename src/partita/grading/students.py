"""Makes the rows of a class: everyone who sent something, and everyone on the roster."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from statistics import mode

from partita.grading.matching import Match, Matcher, either_late
from partita.grading.names import Index, plain
from partita.grading.senders import Platform, Sender
from partita.grading.wrappers import without_version
from partita.model.errors import InputError, suggest

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*]|^[-. =+@]|[. ]$')
_NAME_BYTES = 120


@dataclass(frozen=True)
class Student:
    """A student, or a group that sent its work under its own name. This is a stored format."""

    folder: str
    """Their name among the results: unique, and safe on any file system."""
    name: str
    id: str = ""
    platform: Platform = "folders"
    late: bool | None = None
    """None if nothing says."""
    group: str = ""
    aliases: tuple[str, ...] = ()
    attachment: str = ""
    unlisted: bool = False
    """There is a roster, and it does not have them."""
    for_group: bool = False
    """The download has their work under the name of a group."""
    canvas_id: str = ""
    """Their id in Canvas's gradebook, if that is certain."""
    participant: str = ""
    """Their id in Moodle's worksheet, if that is certain."""
    doubt: str = ""
    """Why it is not certain that the work in this row is theirs."""

    @property
    def is_group(self) -> bool:
        """Whether this row is a whole group's, whose members have rows of their own."""
        return self.for_group and bool(self.group) and not self.aliases and not self.unlisted

    @property
    def shown(self) -> str:
        """The name to show: the roster's on Canvas, which runs a name together."""
        return self.aliases[0] if self.aliases and self.platform == "canvas" else self.name


@dataclass(frozen=True)
class Enrolment:
    students: list[Student]
    """The senders in their order, and then the members who are none of them."""
    possible_authors: Mapping[str, Sequence[frozenset[str]]]
    """For a sender's folder, the folders of the others whose work it could hold."""


class Directory:
    """Finds students as an instructor names them."""

    def __init__(self, students: Sequence[Student]) -> None:
        self._students = students
        self._people = Index([each.folder, each.name, each.id, *each.aliases] for each in students)
        self._groups = Index([e.group, f"group {e.group}"] if e.group else [] for e in students)

    def find(self, name: str) -> list[Student]:
        """Returns the one student, or all of the group, with that name."""
        found = [self._students[at] for at in self._people.find(name)]
        if len(found) > 1:
            found = [each for each in found if each.folder == name] or found
        if len(found) > 1:
            raise InputError(f"{name} could be {' or '.join(e.folder for e in found[:4])}.")
        group = [self._students[at] for at in self._groups.find(name)]
        if group and any(each.group == "" or plain(each.name) != plain(name) for each in found):
            raise InputError(f"{name} could be {found[0].folder}, or `group {name}`.")
        if group or found:
            return group or found
        names = [each.name for each in self._students]
        hint = suggest(name, names)
        raise InputError(f"there is no student {name[:100]}. {hint if len(hint) < 200 else ''}")


def enrol(
    senders: Sequence[Sender], matcher: Matcher, folders: Mapping[Sender, str] | None = None
) -> Enrolment:
    """Makes the rows. `folders` are those that some of the senders have from earlier runs."""
    members, folders = matcher.members, folders or {}
    matches = _one_sender_each(senders, matcher)
    sent = {match.member for match in matches}
    sending_groups = {match.group for match in matches} - {""}
    absent = [
        at
        for at, member in enumerate(members)
        if at not in sent and (member.listed or matcher.groups.of[at] in sending_groups)
    ]
    usual = mode(sender.platform for sender in senders)
    platforms = {sender.platform for sender in senders}
    has_roster = any(member.listed for member in members)
    taken = {folder.casefold() for folder in folders.values()}

    def row(sender: Sender, match: Match) -> Student:
        student = _student(sender, match, matcher, platforms)
        folder = folders.get(sender) or _folder(sender.name, student.id, sender.platform, taken)
        taken.add(folder.casefold())
        listed = bool(match.group) if match.member is None else members[match.member].listed
        return replace(student, folder=folder, unlisted=has_roster and not listed)

    students = list(map(row, senders, matches))
    # From one download to the next, Canvas may put a group's work under another member's id.
    repeats = Counter(each.name for each in students if each.for_group and each.attachment)
    students = [
        replace(each, group=each.name) if repeats[each.name] > 1 and not each.group else each
        for each in students
    ]
    for at in absent:
        students.append(row(Sender(members[at].name, "", usual), Match(at, matcher.groups.of[at])))
    positions = [*(match.member for match in matches), *absent]
    folder_of = dict(zip(positions, (student.folder for student in students), strict=True))

    @cache
    def folders_of(positions: frozenset[int]) -> frozenset[str]:
        return frozenset(folder_of[at] for at in positions if at in folder_of)

    not_in_worksheet = frozenset(at for at, each in enumerate(members) if not each.participant)
    a_member_of = {group: at for at, group in enumerate(matcher.groups.of)}
    authors = {}
    for student, match in zip(students, matches, strict=False):
        others = [match.could_be]
        if match.member is not None:
            others += matcher.groups.possible_teammates(match.member)
            if not members[match.member].listed:
                others.append(not_in_worksheet)
        elif match.group:
            others += matcher.groups.possible_teammates(a_member_of[match.group])
        authors[student.folder] = list(filter(None, map(folders_of, others)))
    return Enrolment(students, authors)


def _one_sender_each(senders: Sequence[Sender], matcher: Matcher) -> list[Match]:
    """Matches the senders. A member whom two of them could be keeps at most the exact one."""
    matches = list(map(matcher.match, senders))
    claims = Counter(match.member for match in matches)

    def is_exact(sender: Sender, position: int) -> bool:
        member = matcher.members[position]
        if sender.id:
            return sender.id == matcher.id_on(sender.platform, member)
        return sender.name in (member.name, member.login)

    pairs = list(zip(senders, (match.member for match in matches), strict=True))
    exact = Counter(at for sender, at in pairs if at is not None and is_exact(sender, at))
    rivals: dict[int, str] = {}
    for index, (sender, at) in enumerate(pairs):
        if at is None:
            if not sender.id and not matches[index].group:
                rivals |= dict.fromkeys(matcher.named(without_version(sender.name)), sender.name)
        elif claims[at] > 1 and not (exact[at] == 1 and is_exact(sender, at)):
            matches[index] = Match(could_be=frozenset([at]))
            rivals[at] = sender.name
    return [
        replace(match, conflict=f"{rivals[match.member]} could be their work too")
        if match.member in rivals
        else match
        for match in matches
    ]


def _student(sender: Sender, match: Match, matcher: Matcher, platforms: set[Platform]) -> Student:
    """Makes a row without its folder."""
    own_id = "" if sender.anonymous else sender.id
    student = Student(
        "",
        sender.name,
        sender.id,
        sender.platform,
        sender.late,
        match.group,
        attachment=sender.attachment,
        for_group=match.for_group,
        canvas_id=own_id if sender.platform == "canvas" else "",
        doubt=match.conflict,
    )
    if match.member is None:
        return student
    member = matcher.members[match.member]
    id, participant = member.id, member.participant
    if "moodle" in matcher.confirmed_ids:
        participant = matcher.id_on("moodle", member)
    if "moodle" in matcher.foreign_ids:
        id, participant = "", ""
    if "canvas" in matcher.foreign_ids:
        id = ""
    # With a download from a platform, the roster's ids count only if they are seen to be Canvas's.
    on_canvas = platforms == {"folders"} or "canvas" in matcher.confirmed_ids
    aliases = (member.name, member.login, member.id, *member.aliases)
    return replace(
        student,
        id=sender.id or participant or id,
        late=either_late(sender.late, member.late),
        aliases=tuple(filter(None, aliases)),
        canvas_id=student.canvas_id or (id if on_canvas and id.isdecimal() else ""),
        participant=participant,
    )


def _folder(name: str, id: str, platform: Platform, taken: set[str]) -> str:
    """Returns a name for a student's results that is safe on any file system.

    It depends on no other student, unless their names differ only in letter case.
    """
    with_id = id and platform != "folders" and not name.endswith(id)
    whole = f"{name}_{id}" if with_id else name
    folder = _UNSAFE.sub("_", whole.encode()[:_NAME_BYTES].decode(errors="ignore"))
    while not folder or folder.casefold() in taken or (folder != whole and "~" not in folder[-7:]):
        folder = f"{folder}~{sha256((whole + id).encode()).hexdigest()[:6]}"
    return folder
