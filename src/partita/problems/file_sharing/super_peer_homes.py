"""The two tiers as the trace shows them: which super-peer was each leaf's home, and when."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from partita.kit import CheckResult, Finding, History, NotJudged, liveness, per_history, safety
from partita.kit.figures import Edge
from partita.problems.file_sharing.calls import FileCall
from partita.problems.file_sharing.figures import link
from partita.problems.file_sharing.flood_checks import missed_holder, settled_by_s
from partita.problems.file_sharing.floods import floods_of
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.messages import sends_to_others
from partita.problems.file_sharing.uptimes import inside_the_model, uptimes_of
from partita.v1.file_sharing.flood_pb2 import Hit, Query
from partita.v1.file_sharing.super_peer_pb2 import Register, Registered


class _Move(NamedTuple):
    """A leaf's first Register to a live super-peer."""

    at: int
    home: int


class Homes:
    """The homes of each leaf in turn, and the first time that one left a home that was up."""

    def __init__(self, history: History) -> None:
        self._history, self._layout = history, layout_of(history.scenario)
        roles, peers = self._layout.roles, self._layout.peers
        self.contacts = {node: peers[node][0] for node in roles if roles[node] == "leaf"}
        """By leaf, the super-peer that it knows at boot."""
        self.moves: dict[int, list[_Move]] = {leaf: [] for leaf in self.contacts}
        self.needless_move: Finding | None = None
        is_up, current = uptimes_of(history).is_up, dict(self.contacts)
        for sent in sends_to_others(history, Register, Query):
            leaf, to = sent.node, sent.to
            if leaf not in current or not is_up(to, sent.at):
                continue
            if to != current[leaf] and is_up(current[leaf], sent.at):
                text = f"leaf {leaf} sent {sent.event.type} to node {to}"
                text += f", though its home, node {current[leaf]}, was up"
                self.needless_move = self.needless_move or Finding(text, (sent.at,))
            current[leaf] = to
            if isinstance(sent.message, Register):
                since, home = self.moves[leaf][-1] if self.moves[leaf] else (0, None)
                if not (home == to and is_up(to, since, sent.at) and is_up(leaf, since, sent.at)):
                    self.moves[leaf].append(_Move(sent.at, to))

    def links(self, node: int, search: FileCall) -> Iterable[int]:
        if node in self.contacts:
            home = self.index_of(node, search)
            return [home] if home else []
        return self._layout.peers[node]

    def index_of(self, holder: int, search: FileCall) -> int | None:
        if holder not in self.contacts:
            return holder
        moves, contact = self.moves[holder], self.contacts[holder]
        by_s = settled_by_s(self._history, search)
        if settled := [move for move in moves if self._history.events[move.at].time <= by_s]:
            return settled[-1].home
        # A leaf may have moved before a load. It has not if it still registers with its contact.
        return contact if self._history.from_boot or (moves and moves[0].home == contact) else None


_homes_of = per_history(Homes)


@safety("leaves-never-relay")
def leaves_never_relay(history: History) -> CheckResult:
    """Only leaves register. No `Query` goes to a leaf, and no `Hit` comes from one. Super-peers
    flood only to their `peers`."""
    layout = layout_of(history.scenario)
    for sent in sends_to_others(history, Hit, Query, Register):
        node, to, type = sent.node, sent.to, sent.event.type
        if node not in layout.roles:  # Only a damaged trace has such a node.
            continue
        from_leaf, to_leaf = layout.roles[node] == "leaf", layout.roles.get(to) == "leaf"
        if type == "Hit" and from_leaf:
            why = "but its super-peer answers for a leaf"
        elif type != "Hit" and to_leaf:
            why = "which is a leaf, and must be spared"
        elif type == "Query" and not from_leaf and to not in layout.peers[node]:
            why = "which is not one of its `peers`"
        elif type == "Register" and not from_leaf:
            why = "but only leaves register"
        else:
            continue
        return Finding(f"{layout.roles[node]} {node} sent {type} to node {to}, {why}", (sent.at,))
    return None if floods_of(history).by_search else NotJudged("no Query was sent")


@liveness("completeness", from_boot=False)
def completeness(history: History) -> CheckResult:
    """A search names every other live holder whose super-peer its flood must reach: see rule 8.
    Judged only while a run is inside the model."""
    return missed_holder(history, _homes_of(history))


@liveness("registration", needs=(inside_the_model,))
def registration(history: History) -> CheckResult:
    """A leaf keeps to one home while that is up. In the end it is registered with a live
    super-peer, if it can know of one. Judged only while a run is inside the model."""
    homes, running = _homes_of(history), set(history.running)
    if homes.needless_move:
        return homes.needless_move
    peers, hosts = layout_of(history.scenario).peers, defaultdict[int, set[int]](set)
    for reply in history.deliveries(Registered):
        hosts[reply.node].add(reply.sender)
    for leaf, contact in homes.contacts.items():
        moves = homes.moves[leaf]
        if leaf not in running or (moves and moves[-1].home in running):
            continue
        if contact in running:
            return Finding(f"leaf {leaf} never registered with its contact, node {contact}")
        for host in sorted(hosts[leaf]):
            if spare := [node for node in peers.get(host, ()) if node in running]:
                home = moves[-1].home if moves else contact
                return Finding(
                    f"leaf {leaf} did not register again after its home, node {home}, crashed. "
                    f"Node {spare[0]} was up, and is among the `peers` of node {host}, which had "
                    "sent it Registered",
                    (uptimes_of(history).crash_after(home, 0) or 0,),
                )
    return None if any(homes.moves.values()) else NotJudged("no leaf had to register")


def overlay(history: History) -> Iterator[Edge]:
    """Yields the links between super-peers, and each leaf's link to its home."""
    uptimes, homes = uptimes_of(history), _homes_of(history)
    backbone = [
        (node, other)
        for node, others in layout_of(history.scenario).peers.items()
        for other in others
        if node not in homes.contacts and node < other
    ]
    for node, other in backbone:
        for at in sorted({*uptimes.boots(node), *uptimes.boots(other)}):
            if uptimes.is_up(node, at) and uptimes.is_up(other, at):
                yield link(history, at, node, other, "backbone")
    for leaf, moves in homes.moves.items():
        for move, next_move in zip_longest(moves, moves[1:]):
            edge = link(history, move.at, leaf, move.home, "home")
            if next_move and (edge.until is None or next_move.at < edge.until):
                edge = replace(edge, until=next_move.at)
            yield edge
