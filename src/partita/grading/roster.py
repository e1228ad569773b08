"""The class list: who is expected, and who works with whom."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from partita.grading.download import Sender
from partita.grading.sheets import plain, read_table
from partita.model.errors import InputError

_COLUMNS = {
    "student": ("student", "name", "full name", "student name", "roster identifier"),
    "id": ("id", "identifier", "user id", "canvas user id"),
    "login": ("login", "username", "github username", "sis login id", "login id", "student id"),
    "group": ("group", "group name", "team"),
    "late": ("late",),
}
_NO = ("", "no", "n", "false", "0")
_YES = ("yes", "y", "true", "1", "x", "late")


@dataclass(frozen=True)
class Member:
    name: str
    id: str
    login: str
    group: str
    late: bool


def read_roster(path: Path) -> list[Member]:
    members: dict[tuple[str, ...], Member] = {}
    for place, cells in read_table(path, _COLUMNS, [("student", "id", "login")]):
        # Moodle writes "Participant 12", and Canvas has a row for the points.
        id = re.sub(r"^[^\W\d]+( |/\D+)(?=\d+$)", "", cells["id"]).removesuffix(".0")
        name = normalize("NFC", cells["student"] or cells["login"] or id)
        if not name or (plain(name) == "pointspossible" and not id):
            continue
        if (late := cells["late"].lower()) not in (*_NO, *_YES):
            raise InputError(f"{place}: late is yes or no, not {cells['late'][:40]!r}.")
        member = Member(name, id, cells["login"], cells["group"], late in _YES)
        if members.setdefault((name, id, member.login), member) != member:
            raise InputError(f"{place}: {name} is listed twice, and differently.")
    return list(members.values())


def _sorted_words(name: str) -> str:
    return " ".join(sorted(filter(None, map(plain, re.split(r"[\s,._-]+", name)))))


class Index:
    """Finds things by any of their names. An exact spelling goes before a looser one."""

    _SPELLINGS = (lambda name: normalize("NFC", name), plain, _sorted_words)

    def __init__(self, names: Iterable[Iterable[str]]) -> None:
        self._found: dict[tuple[int, str], list[int]] = defaultdict(list)
        for position, own in enumerate(map(list, names)):
            for level, spell in enumerate(self._SPELLINGS):
                for spelling in set(map(spell, own)) - {""}:
                    self._found[level, spelling].append(position)

    def find(self, name: str) -> list[int]:
        """Their positions."""
        found = (
            self._found.get((level, spell(name))) for level, spell in enumerate(self._SPELLINGS)
        )
        return next(filter(None, found), [])


def match(
    senders: Sequence[Sender], members: Sequence[Member]
) -> tuple[list[Member], list[Member | None]]:
    """The members, and each sender's one: by the platform's id, or by a name that only one has.

    Where names and ids mostly disagree, the roster's ids are not the platform's, and are dropped.
    """
    index = Index([m.name, m.id, m.login, _family_name_first(m.name)] for m in members)
    groups = Index([member.group] for member in members)
    # Moodle gives a team's submission the id of its group.
    ids = ["" if s.platform == "moodle" and groups.find(s.name) else s.id for s in senders]
    named = [found[0] if len(found := index.find(s.name)) == 1 else None for s in senders]
    agree = [
        members[at].id == id
        for at, id in zip(named, ids, strict=True)
        if at is not None and id and members[at].id
    ]
    if 2 * sum(agree) < len(agree):
        members = [replace(member, id="", login=member.login or member.id) for member in members]
    by_id = {member.id: member for member in members if member.id}
    matches, claims = [by_id.get(id) for id in ids], defaultdict(list)
    for position, (at, id) in enumerate(zip(named, ids, strict=True)):
        if at is not None and not matches[position] and not (id and members[at].id):
            claims[members[at]].append(position)
    taken = set(matches)
    for member, positions in claims.items():
        exact = [at for at in positions if senders[at].name in (member.name, member.login)]
        if member not in taken and len(positions := exact or positions) == 1:
            matches[positions[0]] = member
    return list(members), matches


def _family_name_first(name: str) -> str:
    """As Canvas writes it in a file's name."""
    *given, family = name.split()
    return name if "," in name else " ".join([family, *given])
