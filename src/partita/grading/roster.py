"""Reads the class list: who is expected, and who works with whom."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from partita.grading.groups import is_group_heading
from partita.grading.names import plain, words
from partita.grading.sheets import Row, Table, read_table
from partita.model.errors import InputError

_OTHER_NAMES = {
    "email": ("email", "email address", "mail", "e-mail-adresse"),
    "sis": ("sis user id", "user id"),
    "number": ("id number", "student number", "student id", "matrikelnummer"),
}
_COLUMNS = {
    "student": ("student", "name", "full name", "student name", "roster identifier"),
    "first name": (
        *("first name", "first names", "given name", "given names", "forename", "first", "given"),
        *("fname", "student first name", "vorname", "prénom", "nombre", "nome", "voornaam"),
    ),
    "last name": (
        *("last name", "surname", "family name", "last", "family", "student last name"),
        *("nachname", "familienname", "nom", "nom de famille", "apellido", "apellidos"),
        *("lname", "cognome", "sobrenome", "achternaam"),
    ),
    "id": ("id", "identifier", "canvas user id", "canvas id", "user id"),
    "login": ("login", "username", "github username", "sis login id", "login id", "student id"),
    "section": ("section",),
    "late": ("late",),
    "status": ("status",),
    **_OTHER_NAMES,
}
_NO = ("", "no", "n", "false", "0")
_YES = ("yes", "y", "true", "1", "x", "late")
_PARTICIPANT = re.compile(r"[^\W\d]+(?: |/\D+)(\d+)")


@dataclass(frozen=True)
class Member:
    name: str
    id: str = ""
    login: str = ""
    group: str = ""
    """The cell as it was written, which may be a placeholder."""
    late: bool | None = None
    """None if the list does not say."""
    aliases: tuple[str, ...] = ()
    participant: str = ""
    """Their id in Moodle's worksheet for this assignment."""
    listed: bool = True
    """They are on the roster, and not only in the worksheet."""
    section: str = ""

    @property
    def names(self) -> list[str]:
        """All that a folder of theirs could be called.

        Canvas puts the family name first, and runs the words together.
        """
        parts = self.name.split()[:8]
        turned = ["".join(parts[at:] + parts[:at]) for at in range(1, len(parts))]
        return [self.name, self.id, self.login, *self.aliases, *turned]


def lateness(status: str) -> bool | None:
    """Reads Moodle's status of a submission. Only English is understood."""
    if re.search(r"\d \w+ late\b", status):
        return True
    return False if re.match(r"Submitted\b", status) else None


def read_class_table(path: Path) -> Table:
    return read_table(path, _COLUMNS, [("student", "last name", "id", "login")])


def is_canvas_export(table: Table) -> bool:
    has_assignments = any(re.search(r"\(\d+\)$", heading) for heading in table.headings)
    headings = set(map(plain, table.headings))
    return "id" in headings and (has_assignments or {"section", "sisloginid"} <= headings)


def is_points_row(row: Row) -> bool:
    return "pointspossible" in map(plain, row.every_cell) and not row.cells["id"]


def read_roster(path: Path) -> list[Member]:
    table = read_class_table(path)
    group_column, from_canvas = _group_column(table), is_canvas_export(table)
    members: dict[tuple[str, ...], Member] = {}
    for row in table.rows:
        cells = row.cells
        participant = _PARTICIPANT.fullmatch(cells["id"])
        id = participant[1] if participant else cells["id"].removesuffix(".0")
        name = normalize("NFC", _full_name(cells) or cells["login"] or id)
        is_canvas_dummy = from_canvas and sorted(words(name)) == ["student", "test"]
        if not name or is_points_row(row) or is_canvas_dummy:
            continue
        if (said := cells["late"].lower()) not in (*_NO, *_YES):
            raise InputError(f"{row.place}: late is yes or no, not {cells['late'][:40]!r}.")
        late = lateness(cells["status"]) if participant else None
        aliases = [cells["student"], *(cells[column] for column in _OTHER_NAMES)]
        aliases.append(cells["email"].partition("@")[0])
        member = Member(
            name,
            "" if participant else id,
            cells["login"],
            "" if group_column is None else row.every_cell[group_column],
            said in _YES if "late" in table.columns else late,
            tuple(alias for alias in aliases if alias not in ("", name)),
            id if participant else "",
            section=cells["section"],
        )
        first = members.setdefault((name, id, member.login, cells["email"]), member)
        if replace(member, section=first.section) != first:
            raise InputError(f"{row.place}: {name} is listed twice, and differently.")
    return list(members.values())


def _full_name(cells: dict[str, str]) -> str:
    """Joins a row's names. `Name` is the first beside `Surname`, the last beside `First name`."""
    whole, first, last = cells["student"], cells["first name"], cells["last name"]
    if whole and set(words(f"{first} {last}")) < set(words(whole)):
        return whole
    if first and last:
        return f"{first} {last}"
    return " ".join(filter(None, [first, whole, last]))


def _group_column(table: Table) -> int | None:
    """Finds the column of groups. Of several, it takes the one with the most groups."""
    found = [at for at, heading in enumerate(table.headings) if is_group_heading(heading)]
    return max(found, key=lambda at: len({row.every_cell[at] for row in table.rows}), default=None)
