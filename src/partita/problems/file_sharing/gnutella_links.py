"""Gnutella's overlay as the trace shows it: the graph at boot, and a link for each first Ping."""

from collections.abc import Iterable, Iterator

from partita.kit import (
    CheckResult,
    Delivered,
    Finding,
    History,
    Sent,
    in_order,
    liveness,
    per_history,
)
from partita.kit.figures import Edge
from partita.kit.text import name_nodes, plural
from partita.problems.file_sharing.calls import FileCall
from partita.problems.file_sharing.figures import link
from partita.problems.file_sharing.flood_checks import missed_holder, round_s, settled_by_s
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.messages import sends_to_others
from partita.problems.file_sharing.uptimes import inside_the_model, uptimes_of
from partita.v1.file_sharing.flood_pb2 import Query
from partita.v1.file_sharing.gnutella_pb2 import Ping, Pong


class Links:
    """The links of one run, and the first that a node opened without need."""

    def __init__(self, history: History) -> None:
        self._history, self._uptimes = history, uptimes_of(history)
        at_boot, late = layout_of(history.scenario).peers, set(self._uptimes.latecomers)
        self.made_at: dict[int, dict[int, int]] = {node: {} for node in at_boot}
        """For both ends of each link, the position at which it came to be."""
        self.needless: Finding | None = None
        self._initial = {n: set() if n in late else set(at_boot[n]) - late for n in at_boot}
        """The links that count from the start."""
        self._sure = {node: set(others) for node, others in self._initial.items()}
        """The links that a node cannot be unaware of."""
        self._met = {node: set(others) for node, others in at_boot.items()}
        if history.from_boot:
            for node, others in at_boot.items():
                for other in others:
                    own_boots, other_boots = self._uptimes.boots(node), self._uptimes.boots(other)
                    if own_boots and other_boots:
                        self.made_at[node][other] = max(own_boots[0], other_boots[0])
        events: list[Sent[Ping] | Delivered[Ping]] = in_order(
            history.sends(Ping), history.deliveries(Ping)
        )
        for event in events:
            ping = event if isinstance(event, Sent) else event.sent
            if ping.node == ping.to or ping.node not in at_boot or ping.to not in at_boot:
                continue
            if event is ping:
                self._on_ping(ping)
            else:
                self._met[ping.to].add(ping.node)
                self.made_at[ping.to].setdefault(ping.node, event.at)
                self.made_at[ping.node].setdefault(ping.to, event.at)
        if not history.from_boot:
            # A load cannot know which links of the start are left, but each has a Ping in a round.
            for node, made_at in self.made_at.items():
                self._initial[node] &= {
                    other
                    for other, at in made_at.items()
                    if history.events[at].time <= history.events[0].time + round_s(history.scenario)
                }

    def _on_ping(self, ping: Sent[Ping]) -> None:
        if ping.to in self._met[ping.node]:
            return
        self._met[ping.node].add(ping.to)
        degree = self._history.params["degree"]
        live = sorted(node for node in self._sure[ping.node] if self._uptimes.is_up(node, ping.at))
        if len(live) >= degree and not self.needless:
            has = f"it had live links to {name_nodes(live)} and " if live else ""
            text = f"node {ping.node} opened a link to node {ping.to} with a Ping"
            self.needless = Finding(f"{text}, though {has}`degree` is {degree}", (ping.at,))
        if self._uptimes.is_up(ping.to, ping.at):
            self._sure[ping.node].add(ping.to)

    def links(self, node: int, search: FileCall) -> Iterable[int]:
        events, by_s = self._history.events, settled_by_s(self._history, search)
        return [
            other
            for other, at in self.made_at[node].items()
            if other in self._initial[node] or events[at].time <= by_s
        ]

    def index_of(self, holder: int, search: FileCall) -> int:
        return holder


_links_of = per_history(Links)


@liveness("completeness", from_boot=False)
def completeness(history: History) -> CheckResult:
    """A search names every other live holder that its flood must reach: see rule 8. Judged only
    while a run is inside the model."""
    return missed_holder(history, _links_of(history))


@liveness("neighbours", needs=(inside_the_model,))
def neighbours(history: History) -> CheckResult:
    """A node opens links only while it has fewer than `degree`, and in the end has so many if its
    neighbours know enough others. Queries keep to links. Judged only while a run is inside the
    model."""
    links, running = _links_of(history), set(history.running)
    if links.needless:
        return links.needless
    for query in sends_to_others(history, Query):
        if {query.node, query.to} <= running and query.to not in links.made_at[query.node]:
            text = f"node {query.node} sent a Query to node {query.to}, which is not its neighbour"
            return Finding(f"{text}: no Ping ever went between them", (query.at,))
    degree = history.params["degree"]
    live = {node: [n for n in links.made_at[node] if n in running] for node in sorted(running)}
    for node, others in live.items():
        beyond = [n for other in others for n in live[other] if n != node and n not in others]
        if len(others) < degree and beyond:
            via = next(other for other in others if beyond[0] in live[other])
            return Finding(
                f"node {node} was left with {plural(len(others), 'live neighbour')}, but `degree` "
                f"is {degree}. A Pong from node {via} could have led it to node {beyond[0]}",
                (links.made_at[node][via],),
            )
    return None


def overlay(history: History) -> Iterator[Edge]:
    """Yields each link, and again if a Ping comes over it after one of its ends has restarted."""
    uptimes, made_at = uptimes_of(history), _links_of(history).made_at
    drawn: dict[tuple[int, int], Edge] = {}
    starts = [(at, node, other) for node in made_at for other, at in made_at[node].items()]
    starts += [(pong.at, pong.node, pong.to) for pong in sends_to_others(history, Pong)]
    for at, node, other in sorted(starts):
        ends = min(node, other), max(node, other)
        last = drawn.get(ends)
        is_drawn = last and (last.until is None or last.until >= at)
        if not is_drawn and uptimes.is_up(node, at) and uptimes.is_up(other, at):
            drawn[ends] = link(history, at, *ends, "neighbours")
            yield drawn[ends]
