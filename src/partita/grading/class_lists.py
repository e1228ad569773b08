"""Reads the roster, gradebook and worksheet that this run is given, or an earlier run was."""

from collections.abc import Sequence
from pathlib import Path

from partita.grading.canvas import NO_EXPORT, Column, holds_grades, read_column
from partita.grading.groups import Groups
from partita.grading.matching import Matcher, with_worksheet
from partita.grading.names import Index
from partita.grading.roster import read_roster
from partita.grading.senders import Sender
from partita.grading.store import GradeStore
from partita.grading.worksheet import Worksheet
from partita.model.errors import InputError


class ClassLists:
    """Reads the lists. Nothing is stored for later runs until `remember`."""

    def __init__(
        self, store: GradeStore, title: str, roster: Path | None, worksheet: Path | None
    ) -> None:
        self._store = store
        old_roster = store.remembered("roster.csv")
        old_worksheet = store.remembered("worksheet.csv")
        # Canvas's grades stay known when a roster with groups follows its export.
        export = next((path for path in (roster, old_roster) if path and holds_grades(path)), None)
        self._given = {"gradebook.csv": export, "roster.csv": roster, "worksheet.csv": worksheet}

        roster_file = roster or old_roster
        self._roster = read_roster(roster_file) if roster_file else []
        if roster and not self._roster:
            raise InputError(f"{roster} lists no students.")
        worksheet = worksheet or old_worksheet
        self.worksheet = Worksheet(worksheet) if worksheet else None
        self.has_new_worksheet = bool(worksheet) and _bytes(worksheet) != _bytes(old_worksheet)
        gradebook = export or store.remembered("gradebook.csv") or roster_file
        self.column = (
            read_column(gradebook, title) if gradebook else Column(title, remark=NO_EXPORT)
        )

        members = self._roster + (self.worksheet.members([]) if self.worksheet else [])
        self._names = Index(member.names for member in members)
        self._groups = Groups([member.group for member in members])

    def has_student(self, name: str) -> bool:
        return bool(self._names.find(name))

    def has_group(self, name: str) -> bool:
        return bool(self._groups.named(name))

    def matcher(self, senders: Sequence[Sender]) -> Matcher:
        rows = self.worksheet.members([each.name for each in senders]) if self.worksheet else []
        return Matcher(with_worksheet(self._roster, rows), senders)

    def remember(self) -> None:
        for name, path in self._given.items():
            if path:
                self._store.write(f"inputs/{name}", path.read_bytes())


def _bytes(path: Path | None) -> bytes | None:
    return path.read_bytes() if path else None
