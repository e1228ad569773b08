"""IGMP: one router on each link asks who is in a group, and one member of each group answers."""

from functools import partial
from typing import NamedTuple

from partita import Link, Node
from partita.v1.igmp.igmp_pb2 import GroupRequest, LeaveGroup, Listing, Query, Report

from .soft_state import SoftState

# The intervals of RFC 2236, in seconds.
QUERY = 125
STARTUP = 31.25
RESPONSE = 10
LAST_MEMBER = 1
UNSOLICITED = 10
MEMBERSHIP = 2 * QUERY + RESPONSE
OTHER_QUERIER = 2 * QUERY + RESPONSE / 2

GENERAL = 0


class Entry(NamedTuple):
    """A group on a link."""

    link: Link
    group: int


class Igmp(Node):
    def start(self) -> None:
        self.second = self.params["second"]
        self.is_v2 = self.params["version"] == 2
        self.link_to = {node: link for link in self.links for node in link.members}

        self.groups: set[int] = set()
        self.report_timers: SoftState[int, None] = SoftState(self.send_report)

        self.query_timers: SoftState[Link, None] = SoftState(self.send_general_query)
        """For each link, the time until this router next asks there."""
        self.non_querier_on: set[Link] = set()
        self.listed: SoftState[Entry, None] = SoftState(partial(self.report_listing, listed=False))
        self.checked: set[Entry] = set()
        """The entries that have had a group query since their last Report."""
        self.repeats: SoftState[Entry, None] = SoftState(self.send_group_query)
        if self.role == "router":
            for link in self.links:
                self.send_general_query(link, STARTUP)

    def on_query(self, sender: int, query: Query) -> None:
        if self.role == "router":
            self.elect_querier(sender, query)
            return
        for group in sorted(self.groups):
            if query.group in (GENERAL, group):
                self.answer_within(group, query.max_response or RESPONSE)

    def on_report(self, sender: int, report: Report) -> None:
        if self.role == "router":
            self.refresh(Entry(self.link_to[sender], report.group))
        else:
            self.report_timers.drop(report.group)

    # A host.

    def join(self, request: GroupRequest) -> None:
        if self.role == "host" and request.group not in self.groups:
            self.groups.add(request.group)
            self.send_report(request.group)
            self.answer_within(request.group, UNSOLICITED)

    def leave(self, request: GroupRequest) -> None:
        if request.group in self.groups:
            self.groups.remove(request.group)
            self.report_timers.drop(request.group)
            if self.is_v2:
                self.send(self.links[0], LeaveGroup(group=request.group))

    def answer_within(self, group: int, seconds: float) -> None:
        most_s = seconds * self.second
        if group not in self.report_timers or self.report_timers.left(group) > most_s:
            self.report_timers.put(group, None, self.random.uniform(0, most_s))

    def send_report(self, group: int) -> None:
        self.send(self.links[0], Report(group=group))

    # A router.

    def send_general_query(self, link: Link, next_in: float = QUERY) -> None:
        self.non_querier_on.discard(link)
        self.send(link, Query(group=GENERAL, max_response=RESPONSE if self.is_v2 else 0))
        self.query_timers.put(link, None, next_in * self.second)

    def elect_querier(self, sender: int, query: Query) -> None:
        link = self.link_to[sender]
        if sender < self.id:
            self.non_querier_on.add(link)
            self.query_timers.put(link, None, OTHER_QUERIER * self.second)
        if link in self.non_querier_on:
            self.shorten(Entry(link, query.group))

    def refresh(self, entry: Entry) -> None:
        if entry not in self.listed:
            self.report_listing(entry, listed=True)
        self.listed.put(entry, None, MEMBERSHIP * self.second)
        self.checked.discard(entry)
        self.repeats.drop(entry)

    def on_leave_group(self, sender: int, message: LeaveGroup) -> None:
        entry = Entry(self.link_to[sender], message.group)
        is_querier = entry.link not in self.non_querier_on
        if entry in self.listed and entry not in self.checked and is_querier:
            self.checked.add(entry)
            self.shorten(entry)
            self.send_group_query(entry)
            self.repeats.put(entry, None, LAST_MEMBER * self.second)

    def send_group_query(self, entry: Entry) -> None:
        self.send(entry.link, Query(group=entry.group, max_response=LAST_MEMBER))

    def shorten(self, entry: Entry) -> None:
        check_s = 2 * LAST_MEMBER * self.second
        if entry in self.listed and self.listed.left(entry) > check_s:
            self.listed.put(entry, None, check_s)

    def report_listing(self, entry: Entry, *, listed: bool) -> None:
        self.report(Listing(link=entry.link.name, group=entry.group, listed=listed))
