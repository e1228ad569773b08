"""Checks the rules of OM(f) itself. Traitors run the solution too, so they are held to them."""

from collections.abc import Sequence

from partita.kit import CheckResult, Finding, History, kept_if, safety
from partita.problems.generals.agreements import (
    Agreement,
    Path,
    SentRelay,
    agreements_of,
    order_name,
)
from partita.problems.generals.checks import any_decided
from partita.problems.generals.rounds import f_of

_PATH_SHOWN = 12


@safety("relaying")
def relaying(history: History) -> CheckResult:
    """A node's code passes on what it was ordered or has heard, unchanged and in the right round,
    to the generals outside the path and no others. It may leave out a retreat."""
    generals, f = set(history.nodes), f_of(history.scenario)
    for agreement in agreements_of(history):
        for relay in agreement.relays:
            if why := _why_bad_path(relay, agreement, generals, f):
                return _bad_relay(relay, why)
            if relay.node not in agreement.crashed and (finding := _wrong_value(relay, agreement)):
                return finding
        if finding := _missing_relay(agreement, generals, f):
            return finding
    tested = any(agreement.relays for agreement in agreements_of(history))
    return kept_if(tested, "no general sent a Relay")


def _bad_relay(relay: SentRelay, why: str, *positions: int) -> Finding:
    what = f"{order_name(relay.attack)} with the path {list(relay.path[:_PATH_SHOWN])}"
    text = f"node {relay.node}'s code sent {what} to node {relay.to}, but {why}"
    return Finding(text, tuple(sorted((*positions, relay.at))))


def _why_bad_path(relay: SentRelay, agreement: Agreement, generals: set[int], f: int) -> str | None:
    path = relay.path
    if not path or path[0] != agreement.commander or path[-1] != relay.node:
        return f"a path begins with the commander, {agreement.commander}, and ends with the sender"
    if relay.to in path:
        return f"node {relay.to} is in that path, so it has no say in that value"
    if len(set(path) & generals) < len(path):
        return "a path names only generals, and none twice"
    if len(path) > f + 1:
        return f"with f = {f} the last round is {f + 1}"
    if len(path) <= relay.rounds_over:
        announcement = agreement.announced.get((relay.node, len(path)))
        count = announcement.messages if announcement else 0
        return f"round {len(path)} was over. The node had announced a count of {count} for it"
    return None


def _wrong_value(relay: SentRelay, agreement: Agreement) -> Finding | None:
    """Finds that a relayed value is not the one that its sender was ordered or had heard."""
    came_by = relay.path[:-1]
    source = agreement.heard[relay.node].get(came_by) if came_by else agreement.order
    if relay.attack == bool(source and source.attack):
        return None
    if not source:
        why = f"nothing had reached it on the path {list(came_by)}, which counts as retreat"
        return _bad_relay(relay, why)
    if not came_by:
        why = f"its order was {order_name(source.attack)}"
    elif source.at > relay.at:
        why = f"that round was not over: {order_name(source.attack)} then came on {list(came_by)}"
    else:
        why = f"it had heard {order_name(source.attack)} on the path {list(came_by)}"
    return _bad_relay(relay, why, source.at)


def _missing_relay(agreement: Agreement, generals: set[int], f: int) -> Finding | None:
    """Finds an attack that a node should have passed on in a round that is over."""
    sent = {(relay.path, relay.to) for relay in agreement.relays}
    known = [(agreement.commander, (), agreement.order)] + [
        (node, path, value)
        for node, heard in agreement.heard.items()
        for path, value in heard.items()
    ]
    for node, came_by, value in known:
        path = (*came_by, node)
        if value.attack and len(path) <= min(f + 1, agreement.rounds_over):
            left_out = [to for to in generals.difference(path) if (path, to) not in sent]
            if left_out and node not in agreement.crashed:
                return Finding(
                    f"node {node} never passed attack on to node {min(left_out)} with the path "
                    f"{list(path)} in round {len(path)}",
                    (value.at,),
                )
    return None


def votes_on(
    path: Path,
    node: int,
    agreement: Agreement,
    lieutenants: Sequence[int],
    f: int,
    *,
    tie: bool = False,
) -> list[bool]:
    """Returns what a node heard on a path, then its majority for each lieutenant beyond that path.

    True is attack, and `tie` is the majority of an even split.
    """
    value = agreement.heard[node].get(path)
    votes = [bool(value and value.attack)]
    if len(path) > f:
        return votes
    for other in lieutenants:
        if other != node and other not in path:
            below = votes_on((*path, other), node, agreement, lieutenants, f, tie=tie)
            votes.append(_majority_of(below, tie=tie))
    return votes


def _majority_of(votes: list[bool], *, tie: bool) -> bool:
    attacks = votes.count(True)
    retreats = len(votes) - attacks
    return tie if attacks == retreats else attacks > retreats


@safety("majority")
def majority(history: History) -> CheckResult:
    """A lieutenant's decision is the recursive majority of what reached it, with retreat for what
    did not. Only `agreement` judges how ties are broken."""
    commander, *lieutenants = history.nodes
    f = f_of(history.scenario)
    for agreement in agreements_of(history):
        for node, decision in agreement.decisions.items():
            # Ties fall the way of its decision, so whichever rule it has for them is accepted.
            votes = votes_on((commander,), node, agreement, lieutenants, f, tie=decision.attack)
            right = _majority_of(votes, tie=decision.attack)
            if right == decision.attack or node in agreement.crashed:
                continue
            voters = [commander, *(other for other in lieutenants if other != node)]
            listed = ", ".join(
                f"{order_name(vote)} from {voter}"
                for voter, vote in zip(voters, votes, strict=False)
            )
            text = (
                f"node {node} decided {order_name(decision.attack)}, but its votes give "
                f"{order_name(right)}: {listed}. Silence counts as retreat"
            )
            if f > 1:
                text += ", and a lieutenant's vote is the majority on what it said"
            return Finding(text, (decision.at,))
    return kept_if(any_decided(history), "no lieutenant decided")
