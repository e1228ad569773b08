"""The timers of RFC 2236, in its seconds, and a run as the checks see it."""

from collections.abc import Iterable
from functools import cached_property
from math import inf

from partita.kit import History, per_history
from partita.kit.topology import Link, Routing
from partita.problems.routing.network import intact_network
from partita.problems.routing.node_logs import NodeEvent, NodeLog, TimedRun
from partita.v1.igmp.igmp_pb2 import DESCRIPTOR, Listing

SERVICE = DESCRIPTOR.services_by_name["Igmp"]
ROUTING = Routing(routes=False)
ROBUSTNESS = 2
QUERY, RESPONSE, LAST_MEMBER, UNSOLICITED = 125, 10, 1, 10
STARTUP = QUERY / 4
MEMBERSHIP = ROBUSTNESS * QUERY + RESPONSE
OTHER_QUERIER = ROBUSTNESS * QUERY + RESPONSE // 2
CHECK = ROBUSTNESS * LAST_MEMBER
"""From the first group query until the group is dropped."""
GENERAL = 0
"""The group of a general query."""


def named(events: Iterable[NodeEvent], name: str, group: int | None = None) -> list[NodeEvent]:
    """Returns the events of one rpc or type, and of one group if that is given."""
    return [event for event in events if event.name == name and group in (None, event.body.group)]


class Interface:
    """What a router sent and heard on one of its links, from a boot to the next crash."""

    def __init__(self, log: NodeLog, link: Link) -> None:
        self.log, self.link = log, link
        self.sent = [event for event in log.sent if event.link == link.name]
        self.heard = [event for event in log.heard if event.link == link.name]
        self.lower_queries = [each for each in named(self.heard, "Query") if each.sender < log.node]
        """The Queries of routers with lower ids."""

    def __str__(self) -> str:
        return f"router {self.log.node}"


class Run(TimedRun):
    """The logs of a run's hosts and routers."""

    def __init__(self, history: History) -> None:
        super().__init__(history, SERVICE, Listing)
        self.version: int = history.params["version"]
        self.known_s = -inf if history.from_boot else history.events[0].time
        """Every message since then is in the trace."""
        self.network = intact_network(history.scenario, ROUTING)
        if not history.has_all_calls:  # A load leaves out the groups that were joined before it.
            joins = [call for log in self.logs for call in named(log.calls, "Join")]
            own = {GENERAL, *(call.body.group for call in joins)}
            self.logs = [log.filtered(lambda event: event.body.group in own) for log in self.logs]
        self.hosts = [log for log in self.logs if not self.network.is_router(log.node)]
        self.routers = [log for log in self.logs if self.network.is_router(log.node)]

    @cached_property
    def interfaces(self) -> list[Interface]:
        links = self.network.links
        return [Interface(log, link) for log in self.routers for link in links[log.node].values()]

    def in_words(self, span_s: float) -> str:
        return f"{span_s / self.second_s:.1f} protocol seconds"


read_run = per_history(Run)
