"""Gnutella's overlay as the trace shows it: the graph at boot, and a link for each first Ping."""

from collections.abc import Iterable, Iterator

from partita.kit import Finding, History, per_history
from partita.kit.figures import Edge
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Deliver, Send
from partita.problems.file_sharing.figures import link
from partita.problems.file_sharing.flood_checks import grace_s, round_s
from partita.problems.file_sharing.ledger import Call, ledger_of


class Links:
    def __init__(self, history: History) -> None:
        self._history, self._ledger = history, (ledger := ledger_of(history))
        boot, late = ledger.layout.peers, set(ledger.latecomers)
        self.made: dict[int, dict[int, int]] = {node: {} for node in boot}
        """For both ends of each link, the position at which it came to be."""
        self.greedy: Finding | None = None
        self._founded = {n: set() if n in late else set(boot[n]) - late for n in boot}
        self._sure = {node: set(others) for node, others in self._founded.items()}
        """The links that a node cannot be unaware of."""
        self._met = {node: set(others) for node, others in boot.items()}
        for node, others in boot.items():
            for other in others:
                if ledger.lives[node] and ledger.lives[other]:
                    self.made[node][other] = max(ledger.lives[n][0][0] for n in (node, other))
        pings = {
            send.message: send
            for _, send in history.peer_sends
            if send.type == "Ping" and send.node in boot and send.to in boot
        }
        for position, event in history.merged(Send, Deliver):
            if isinstance(event, Send) and pings.get(event.message) is event:
                self._ping(position, event)
            elif isinstance(event, Deliver) and (send := pings.get(event.message)):
                self._met[send.to].add(send.node)
                self.made[send.to].setdefault(send.node, position)
                self.made[send.node].setdefault(send.to, position)
        if not history.from_boot:
            self._keep_to_pings(pings)

    def _keep_to_pings(self, pings: dict[int, Send]) -> None:
        """A load cannot know which links of the start are left, but each has a Ping in a round."""
        history, first_at = self._history, dict[tuple[int, int], int]()
        for position, deliver in history.all(Deliver):
            if send := pings.get(deliver.message):
                first_at.setdefault((send.node, send.to), position)
                first_at.setdefault((send.to, send.node), position)
        self.made = {node: {} for node in self.made}
        for (node, other), position in first_at.items():
            self.made[node][other] = position
        by_s = history.events[0].time + round_s(history.scenario)
        for node, made in self.made.items():
            self._founded[node] &= {n for n, at in made.items() if history.events[at].time <= by_s}

    def _ping(self, at: int, send: Send) -> None:
        if send.to in self._met[send.node]:
            return
        self._met[send.node].add(send.to)
        degree = self._history.scenario.params["degree"]
        live = sorted(node for node in self._sure[send.node] if self._ledger.up(node, at))
        if len(live) >= degree and not self.greedy:
            has = f"it had live links to {name_nodes(live)} and " if live else ""
            text = f"node {send.node} opened a link to node {send.to} with a Ping"
            self.greedy = Finding(f"{text}, though {has}`degree` is {degree}", (at,))
        if self._ledger.up(send.to, at):
            self._sure[send.node].add(send.to)

    def links(self, node: int, search: Call) -> Iterable[int]:
        events = self._history.events
        by_s = events[search.at].time - grace_s(self._history.scenario)
        made, founded = self.made[node], self._founded[node]
        return [other for other, at in made.items() if other in founded or events[at].time <= by_s]

    def index_of(self, holder: int, search: Call) -> int:
        return holder


links_of = per_history(Links)


def wrong_neighbours(history: History) -> Finding | None:
    links, running = links_of(history), set(history.running)
    if links.greedy:
        return links.greedy
    for position, send in history.peer_sends:
        stranger = send.type == "Query" and send.to not in links.made[send.node]
        if stranger and {send.node, send.to} <= running:
            text = f"node {send.node} sent a Query to node {send.to}, which is not its neighbour"
            return Finding(f"{text}: no Ping ever went between them", (position,))
    degree = history.scenario.params["degree"]
    live = {node: tuple(n for n in links.made[node] if n in running) for node in sorted(running)}
    for node, others in live.items():
        beyond = [n for other in others for n in live[other] if n != node and n not in others]
        if len(others) < degree and beyond:
            via = next(other for other in others if beyond[0] in live[other])
            return Finding(
                f"node {node} was left with {plural(len(others), 'live neighbour')}, but `degree` "
                f"is {degree}. A Pong from node {via} could have led it to node {beyond[0]}",
                (links.made[node][via],),
            )
    return None


def overlay(history: History) -> Iterator[Edge]:
    """A link is drawn again if a Ping comes over it after one of its ends has restarted."""
    ledger = ledger_of(history)
    drawn: dict[tuple[int, int], Edge] = {}
    starts = [(at, a, b) for a, made in links_of(history).made.items() for b, at in made.items()]
    starts += [(at, s.node, s.to) for at, s in history.peer_sends if s.type == "Pong"]
    for at, a, b in sorted(starts):
        last = drawn.get(pair := (min(a, b), max(a, b)))
        if ledger.up(a, at) and ledger.up(b, at) and (not last or (last.until or at) < at):
            drawn[pair] = link(ledger, at, *pair, "neighbours")
            yield drawn[pair]
