"""Decides whose a submission is. No other module matches a sender to a person.

A match is certain if one member of the class has the sender's id or name, and nothing points to
another. Anything less is no match, and says whose the submission could be.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from partita.grading.groups import Groups, looks_like_a_group
from partita.grading.names import Index, plain, words
from partita.grading.roster import Member
from partita.grading.senders import Platform, Sender


@dataclass(frozen=True)
class Match:
    """Whose a submission is, or could be. Members are given by their position in the class."""

    member: int | None = None
    group: str = ""
    for_group: bool = False
    """It was sent under the name of a group, whether or not the roster has that group."""
    could_be: frozenset[int] = frozenset()
    """The other members whose work it could be."""
    conflict: str = ""
    """How the download and the class list contradict each other."""


def with_worksheet(roster: Sequence[Member], rows: Sequence[Member]) -> list[Member]:
    """Joins each row of Moodle's worksheet to the one member of the roster that it is about."""
    names = Index(member.names for member in roster)
    claims = defaultdict(list)
    for row in rows:
        by_alias = [at for alias in row.aliases for at in names.find(alias)]
        found = by_alias or names.find(row.name)
        if len(found) > 1:
            found = [
                at for at in found if row.participant in (roster[at].id, roster[at].participant)
            ]
        if len(found) == 1:
            claims[found[0]].append(row)
    members, joined = list(roster), set()
    for at, (row, *others) in claims.items():
        if not others:
            joined.add(row.participant)
            members[at] = replace(
                roster[at],
                group=row.group or roster[at].group,
                late=either_late(roster[at].late, row.late),
                aliases=(*roster[at].aliases, row.name, *row.aliases),
                participant=row.participant,
            )
    known = joined | {member.participant for member in roster}
    return members + [row for row in rows if row.participant not in known]


def either_late(*said: bool | None) -> bool | None:
    """Combines what several sources say of lateness. None means that none of them knows."""
    known = [each for each in said if each is not None]
    return any(known) if known else None


class Matcher:
    """Matches senders to the members of a class."""

    def __init__(self, members: Sequence[Member], senders: Sequence[Sender]) -> None:
        self.members = members
        self._names = Index(member.names for member in members)
        possible_group_names = [
            sender.name
            for sender in senders
            if sender.platform == "moodle" or not self._names.find(sender.name)
        ]
        cells, sections = [m.group for m in members], [m.section for m in members]
        self.groups = Groups(cells, possible_group_names, sections)
        self._everyone = frozenset(range(len(members)))
        self._ungrouped = frozenset(at for at in self._everyone if not self.groups.of[at])
        self._has_participants = any(member.participant for member in members)
        self._name_words = {word for member in members for word in words(member.name)}
        self._by_id: dict[tuple[Platform, str], list[int]] = defaultdict(list)
        self._without_id: dict[Platform, frozenset[int]] = {}
        self.foreign_ids: set[Platform] = set()
        """The platforms for which the list's ids and names mostly disagree."""
        self.confirmed_ids: set[Platform] = set()
        """The platforms whose ids the list is seen to have."""
        platforms: tuple[Platform, ...] = ("canvas", "moodle")
        for platform in platforms:
            self._learn_ids(platform, [each for each in senders if each.platform == platform])
        moodle_names = [each.name for each in senders if each.platform == "moodle"]
        # With blind marking, Moodle calls everyone `Participant`.
        self._blind = len(moodle_names) > 1 and len(set(moodle_names)) == 1
        people = {each.name for each in senders if self._names.find(each.name)}
        teams = {each.name for each in senders if self.groups.named(each.name)}
        self._people_send, self._groups_send = bool(people - teams), bool(teams - people)
        self._canvas_groups = any(map(self._is_canvas_group, senders))

    def id_on(self, platform: Platform, member: Member) -> str:
        """Returns the member's id, unless it is known to be another system's."""
        if platform in self.foreign_ids or platform == "folders":
            return ""
        if platform == "moodle":
            return member.participant if self._has_participants else member.id
        return member.id

    def _learn_ids(self, platform: Platform, senders: Sequence[Sender]) -> None:
        """Finds out whether the list's ids are this platform's, from the senders whom it names."""
        ids = [self.id_on(platform, member) for member in self.members]
        # Moodle gives a team's submission the id of its group.
        own = [
            s for s in senders if s.id and (platform == "canvas" or not self.groups.named(s.name))
        ]
        agree = [
            ids[found[0]] == sender.id
            for sender in own
            if len(found := self._names.find(sender.name)) == 1 and ids[found[0]]
        ]
        if 2 * sum(agree) < len(agree):
            self.foreign_ids.add(platform)
            return
        if any(agree) or (platform == "canvas" and {each.id for each in own} & set(ids)):
            self.confirmed_ids.add(platform)
        for position, id in enumerate(ids):
            if id:
                self._by_id[platform, id].append(position)
        self._without_id[platform] = frozenset(at for at, id in enumerate(ids) if not id)

    def match(self, sender: Sender) -> Match:
        """Tries the id and name together, a group's name, the id alone, and the name alone."""
        by_id = self._by_id.get((sender.platform, sender.id), [])
        named, teams = self._names.find(sender.name), self.groups.named(sender.name)
        if len(both := [at for at in by_id if at in named]) == 1:
            return self._member(both[0])
        if teams and (sender.platform == "moodle" or not (named or by_id)):
            return self._team(teams)
        if by_id and sender.platform == "canvas":
            return self._by_canvas_id(sender, by_id, named, teams)
        if len(by_id) == 1 and not named and self._is_moodle_name_of(sender, by_id[0]):
            return self._member(by_id[0])
        if len(named) == 1 and not (sender.id and self._has_id(sender.platform, named[0])):
            return self._by_name(named[0], teams)
        if named:
            return Match(could_be=frozenset(named + by_id))
        return self._stranger(sender)

    def _has_id(self, platform: Platform, position: int) -> bool:
        return bool(self.id_on(platform, self.members[position]))

    def _member(self, position: int) -> Match:
        return Match(position, self.groups.of[position])

    def _team(self, teams: Sequence[str]) -> Match:
        if len(teams) == 1:
            return Match(group=teams[0], for_group=True)
        return Match(for_group=True, could_be=self._everyone)

    def _by_name(self, position: int, teams: Sequence[str]) -> Match:
        """Matches by name. One that is also a group's is of the kind that other senders use."""
        if not teams or self.groups.of[position] in teams:
            return self._member(position)
        if self._people_send == self._groups_send:
            return Match(could_be=self._everyone)
        return self._member(position) if self._people_send else self._team(teams)

    def _by_canvas_id(
        self, sender: Sender, by_id: list[int], named: list[int], teams: Sequence[str]
    ) -> Match:
        """Matches by id. Canvas gives a group's work the group's name and one member's id."""
        position = by_id[0]
        member, group = self.members[position], self.groups.of[position]
        other_group = group and teams and group not in teams
        if len(by_id) > 1 or other_group or (named and not teams):
            conflict = f"the roster has the id {sender.id} for {member.name}"
            return Match(could_be=self._everyone, conflict=conflict)
        if not self._is_canvas_group(sender):
            return self._member(position)
        if group or teams:
            return Match(position, group or teams[0], for_group=True)
        return Match(position, for_group=True, could_be=self._ungrouped)

    def _is_canvas_group(self, sender: Sender) -> bool:
        if sender.platform != "canvas" or sender.anonymous or self._names.find(sender.name):
            return False
        if self.groups.named(sender.name):
            return True
        by_id = self._by_id.get(("canvas", sender.id))
        if by_id and self.members[by_id[0]].name != sender.id:
            return not self._could_be_called(self.members[by_id[0]], sender.name)
        return looks_like_a_group(sender.name)

    def _is_moodle_name_of(self, sender: Sender, position: int) -> bool:
        """Whether the name fits the member too, since the id alone could be a group's."""
        member = self.members[position]
        hidden = self._names.find(f"{sender.name} {sender.id}") == [position]
        if hidden or (self._blind and member.participant):
            return True
        shared = set(words(sender.name)) & set(words(member.name))
        if "moodle" in self.confirmed_ids:
            return bool(shared) or not looks_like_a_group(sender.name)
        return len(shared) > 1

    def _stranger(self, sender: Sender) -> Match:
        """Says whose the work of a sender who is not on the list could be.

        A person with an id that the list lacks cannot be any member who has another.
        """
        if sender.platform == "moodle" and not sender.id:
            return Match(for_group=True, could_be=self._everyone)
        has_own_name = sender.platform != "folders" and not sender.anonymous
        for_group = has_own_name and looks_like_a_group(sender.name)
        is_person = has_own_name and not (for_group or self._canvas_groups)
        if is_person and sender.platform in self.confirmed_ids:
            return Match(could_be=self._without_id[sender.platform])
        return Match(for_group=for_group, could_be=self._everyone)

    def named(self, name: str) -> list[int]:
        return self._names.find(name)

    def _could_be_called(self, member: Member, canvas_name: str) -> bool:
        """Says whether a name that Canvas has run together could be this member's own."""
        own, name = words(member.name), plain(canvas_name)
        rest = name
        for word in sorted(own, key=len, reverse=True):
            rest = rest.replace(word, "", 1)
        if not rest:
            return True
        if looks_like_a_group(canvas_name):
            return False
        if len(own) > 1:  # Canvas may have another first name, but not a classmate's name too.
            has_anothers = any(rest[at:] in self._name_words for at in range(len(rest) - 1))
            return name.startswith(tuple(own)) and not has_anothers
        login = plain(member.name)
        return SequenceMatcher(None, login, name).find_longest_match().size >= min(4, len(login))


def same_senders(
    matcher: Matcher, earlier: Sequence[Sender], new: Sequence[Sender]
) -> dict[Sender, Sender]:
    """For each new sender who is also among the earlier ones, returns the earlier one."""
    by_key = {sender.key: sender for sender in earlier}
    found = {sender: by_key[sender.key] for sender in new if sender.key in by_key}
    paired = set(found.values())
    owners = {sender: _owner(matcher.match(sender)) for sender in (*earlier, *new)}
    by_owner = defaultdict(list)
    for sender in earlier:
        by_owner[owners[sender]].append(sender)
    by_upload = {sender.upload: sender for sender in earlier if sender.upload}
    names = Index(Member(sender.name).names for sender in earlier)

    def candidates(sender: Sender) -> list[Sender]:
        twin = by_upload.get(sender.upload)
        if twin and twin.anonymous != sender.anonymous:
            return [twin]
        if owners[sender] and by_owner[owners[sender]]:
            others = by_owner[owners[sender]]
        elif len(matcher.named(sender.name)) > 1:
            others = []
        else:
            positions = {at for name in Member(sender.name).names for at in names.find(name)}
            others = [
                other
                for other in (earlier[at] for at in positions)
                if not (owners[sender] and owners[other])
                # Among plain folders, `Lin Wei` and `Wei Lin` may well be two students.
                and (sender.id or other.id or words(sender.name) == words(other.name))
            ]
        # Two ids are two senders, whatever their names.
        return [other for other in others if not (sender.id and other.id)]

    claims = defaultdict(list)
    for sender in new:
        if sender not in found and len(others := candidates(sender)) == 1:
            claims[others[0]].append(sender)
    return found | {
        senders[0]: old
        for old, senders in claims.items()
        if len(senders) == 1 and old not in paired
    }


def _owner(match: Match) -> str:
    """Returns a key for the matched member or group. It is empty if there is none."""
    if match.member is not None:
        return f"member {match.member}"
    return match.group and f"group {match.group}"
