"""The two tiers as the trace shows them: which super-peer was each leaf's home, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest

from partita.kit import CheckResult, Finding, History, NotJudged, per_history
from partita.kit.figures import Edge
from partita.kit.trace import Deliver
from partita.problems.file_sharing.figures import link
from partita.problems.file_sharing.flood_checks import grace_s
from partita.problems.file_sharing.floods import floods_of
from partita.problems.file_sharing.ledger import Call, ledger_of


class Homes:
    def __init__(self, history: History) -> None:
        self._history, self._ledger = history, (ledger := ledger_of(history))
        layout = ledger.layout
        self.contacts = {
            n: layout.peers[n][0] for n, role in layout.roles.items() if role == "leaf"
        }
        self.moves: dict[int, list[tuple[int, int]]] = {leaf: [] for leaf in self.contacts}
        """For each leaf, the position of its first Register to each live super-peer in turn."""
        self.restless: Finding | None = None
        current = dict(self.contacts)
        for position, send in history.peer_sends:
            leaf, to = send.node, send.to
            if send.type in ("Register", "Query") and leaf in current and ledger.up(to, position):
                if to != current[leaf] and ledger.up(current[leaf], position):
                    text = f"leaf {leaf} sent {send.type} to node {to}"
                    text += f", though its home, node {current[leaf]}, was up"
                    self.restless = self.restless or Finding(text, (position,))
                current[leaf], moves = to, self.moves[leaf]
                at, home = moves[-1] if moves else (0, 0)
                lasts = home == to and ledger.up(to, at, position) and ledger.up(leaf, at, position)
                if send.type == "Register" and not lasts:
                    moves.append((position, to))

    def links(self, node: int, search: Call) -> Iterable[int]:
        if node in self.contacts:
            return filter(None, [self.index_of(node, search)])
        return self._ledger.layout.peers[node]

    def index_of(self, holder: int, search: Call) -> int | None:
        events = self._history.events
        by_s = events[search.at].time - grace_s(self._history.scenario)
        settled = [home for at, home in self.moves.get(holder, ()) if events[at].time <= by_s]
        if settled or holder not in self.contacts:
            return settled[-1] if settled else holder
        # A leaf may have moved before a load. It has not if it still registers with its contact.
        homes = [home for _, home in self.moves[holder][:1]]
        contact = self.contacts[holder]
        return contact if self._history.from_boot or homes == [contact] else None


homes_of = per_history(Homes)


def wrong_tier(history: History) -> CheckResult:
    layout = ledger_of(history).layout
    for position, send in history.peer_sends:
        from_leaf, to_leaf = (layout.roles.get(n) == "leaf" for n in (send.node, send.to))
        if send.type == "Hit" and from_leaf:
            why = "but its super-peer answers for a leaf"
        elif send.type in ("Query", "Register") and to_leaf:
            why = "which is a leaf, and must be spared"
        elif send.type == "Query" and not from_leaf and send.to not in layout.peers[send.node]:
            why = "which is not one of its `peers`"
        elif send.type == "Register" and not from_leaf:
            why = "but only leaves register"
        else:
            continue
        text = f"{layout.roles[send.node]} {send.node} sent {send.type} to node {send.to}, {why}"
        return Finding(text, (position,))
    return None if floods_of(history).of_search else NotJudged("no Query was sent")


def homeless(history: History) -> CheckResult:
    homes, ledger, running = homes_of(history), ledger_of(history), set(history.running)
    if homes.restless:
        return homes.restless
    hosts: dict[int, set[int]] = {leaf: set() for leaf in homes.contacts}
    for _, deliver in history.all(Deliver):
        send = history.send_by_number.get(deliver.message)
        if send and send.type == "Registered" and send.to in hosts:
            hosts[send.to].add(send.node)
    for leaf, contact in homes.contacts.items():
        moves = homes.moves[leaf]
        if leaf not in running or (moves and moves[-1][1] in running):
            continue
        if contact in running:
            return Finding(f"leaf {leaf} never registered with its contact, node {contact}")
        for host in sorted(hosts[leaf]):
            if spare := [node for node in ledger.layout.peers[host] if node in running]:
                home = moves[-1][1] if moves else contact
                return Finding(
                    f"leaf {leaf} did not register again after its home, node {home}, crashed. "
                    f"Node {spare[0]} was up, and is among the `peers` of node {host}, which had "
                    "sent it Registered",
                    (ledger.crash_after(home, 0) or 0,),
                )
    return None if any(homes.moves.values()) else NotJudged("no leaf had to register")


def overlay(history: History) -> Iterator[Edge]:
    ledger, homes = ledger_of(history), homes_of(history)
    for node, others in ledger.layout.peers.items():
        for other in others if node not in homes.contacts else ():
            boots = {at for each in (node, other) for at, _ in ledger.lives[each]}
            for at in sorted(boots) if node < other else ():
                if ledger.up(node, at) and ledger.up(other, at):
                    yield link(ledger, at, node, other, "backbone")
    for leaf, moves in homes.moves.items():
        for (at, home), following in zip_longest(moves, moves[1:]):
            edge = link(ledger, at, leaf, home, "home")
            ends = filter(None, [edge.until, following and following[0]])
            yield replace(edge, until=min(ends, default=None))
