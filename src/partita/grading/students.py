"""The rows of a class: everyone who sent something, and everyone on the roster."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from statistics import mode

from partita.grading.download import Platform, Sender
from partita.grading.roster import Index, Member, match

_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*]|^[-. =+@]|[. ]$')
_NAME_BYTES = 120


@dataclass(frozen=True)
class Student:
    folder: str
    """Their name among the results: unique, and safe on any file system."""
    name: str
    id: str = ""
    platform: Platform = "folders"
    late: bool = False
    group: str = ""
    aliases: tuple[str, ...] = ()
    attachment: str = ""
    unlisted: bool = False
    """There is a roster, and it does not have them."""

    @property
    def shown(self) -> str:
        """Canvas runs a name together, so the roster's is better."""
        return self.aliases[0] if self.aliases and self.platform == "canvas" else self.name


def enrol(senders: Sequence[Sender], members: Sequence[Member]) -> list[Student]:
    """The senders in their order, and then the members who are none of them."""
    usual = mode(sender.platform for sender in senders)
    groups = sorted({member.group for member in members} - {""})
    group_index = Index([group] for group in groups)
    members, matches = match(senders, members)
    matched = set(matches)
    absent = [member for member in members if member not in matched]
    everyone = [*senders, *(Sender(member.name, member.id, usual) for member in absent)]
    students = []
    taken: set[str] = set()
    for sender, member in zip(everyone, [*matches, *absent], strict=True):
        folder = _folder(sender, taken)
        taken.add(folder.casefold())
        named_group = [groups[at] for at in group_index.find(sender.name)]
        students.append(
            Student(
                folder,
                sender.name,
                sender.id or (member.id if member else ""),
                sender.platform,
                sender.late or bool(member and member.late),
                member.group if member else "".join(named_group[:1]),
                (member.name, member.login) if member else (),
                sender.attachment,
                unlisted=bool(members) and not member and not named_group,
            )
        )
    return students


def _folder(sender: Sender, taken: set[str]) -> str:
    """It depends on no other student, unless their names differ only in letter case."""
    with_id = sender.id and sender.platform != "folders" and not sender.name.endswith(sender.id)
    whole = f"{sender.name}_{sender.id}" if with_id else sender.name
    folder = _UNSAFE.sub("_", whole.encode()[:_NAME_BYTES].decode(errors="ignore"))
    while not folder or folder.casefold() in taken or (folder != whole and "~" not in folder[-7:]):
        folder = f"{folder}~{sha256((whole + sender.id).encode()).hexdigest()[:6]}"
    return folder
