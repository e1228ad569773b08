"""The timers of RFC 2974, in its seconds, and a run as the checks see it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from partita.kit import History, per_history
from partita.kit.text import quoted
from partita.kit.topology import Routing
from partita.problems.routing.floods import threshold
from partita.problems.routing.network import NetworkState, intact_network, network_changes
from partita.problems.routing.node_logs import NodeEvent, NodeLog, TableEntry, TimedRun
from partita.v1.session_directory.session_directory_pb2 import DESCRIPTOR, Listing

SERVICE = DESCRIPTOR.services_by_name["SessionDirectory"]
ROUTING = Routing(routes=False)
PERIOD = 300
SHORTEST, LONGEST = PERIOD - PERIOD // 3, PERIOD + PERIOD // 3
TIMEOUT = max(10 * PERIOD, 3_600)


class SessionId(NamedTuple):
    origin: int
    name: str

    def __str__(self) -> str:
        return f"session {quoted(self.name)} of node {self.origin}"


def session_of(event: NodeEvent) -> SessionId:
    """Returns the session that an Announcement or a Listing is about."""
    body = event.body
    return SessionId(body.origin, body.name if event.name == "Listing" else body.session.name)


def announcement_of(event: NodeEvent) -> tuple[SessionId, int]:
    """Returns what all copies of one announcement share: its session and its number."""
    return session_of(event), event.body.number


@dataclass(slots=True)
class Version:
    """What a client said of a session, from one call until the next or its origin's crash."""

    log: NodeLog
    call: NodeEvent
    description: str | None
    """None after a Withdraw."""
    scope: int
    until_s: float

    @property
    def session(self) -> SessionId:
        return SessionId(self.log.node, self.call.body.name)


def _versions(log: NodeLog) -> Iterator[Version]:
    latest: dict[str, Version] = {}
    for call in log.calls:
        name = call.body.name
        before = latest.get(name)
        if call.name == "Announce":
            latest[name] = Version(log, call, call.body.description, call.body.scope, log.crashed_s)
        elif before and before.description is not None:
            latest[name] = Version(log, call, None, before.scope, log.crashed_s)
        else:
            continue
        if before:
            before.until_s = call.time
        yield latest[name]


def within_scope(network: NetworkState, origin: int, scope: int) -> set[int]:
    """Returns the nodes that an announcement with this scope reaches."""
    reached, waiting = {origin}, [origin]
    while waiting:
        for link in network.links[waiting.pop()].values():
            if scope > threshold(link):
                new = [node for node in link.members if node not in reached]
                reached.update(new)
                waiting += filter(network.is_router, new)
    return reached


class Run(TimedRun):
    """The nodes' logs of a run, with what clients said of each session and what nodes listed."""

    def __init__(self, history: History) -> None:
        super().__init__(history, SERVICE, Listing)
        self.crossing_s = len(history.nodes) * self.slack_s
        self.intact = intact_network(history.scenario, ROUTING)
        self.changes = network_changes(history, ROUTING)
        if not history.has_all_calls:  # A load leaves out the sessions from before it.
            own = {call.request.name for call in history.calls("Announce")}
            self.logs = [
                log.filtered(lambda each: session_of(each).name in own) for log in self.logs
            ]
        self.versions = defaultdict[SessionId, list[Version]](list)
        self.tables = {log: defaultdict[SessionId, TableEntry](TableEntry) for log in self.logs}
        for log in self.logs:
            for version in _versions(log):
                self.versions[version.session].append(version)
            for report in log.reports:
                self.tables[log][session_of(report)].set(report, report.body.description)

    def all_versions(self) -> Iterator[Version]:
        return chain.from_iterable(self.versions.values())

    def in_words(self, span_s: float) -> str:
        return f"{span_s / self.second_s:,.0f} protocol seconds"


read_run = per_history(Run)
