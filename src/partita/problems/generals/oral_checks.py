"""The rules of OM(f) itself. Traitors run the solution too, so its code is held to them there."""

from collections.abc import Sequence

from partita.kit import Finding, History, Property, only_kept_if
from partita.problems.generals.agreements import Agreement, Path, Told, agreements_of, word
from partita.problems.generals.checks import any_decided
from partita.problems.generals.rounds import f_of


def _bad_path(told: Told, agreement: Agreement, generals: set[int], f: int) -> str:
    path = told.path
    if not path or path[0] != agreement.commander or path[-1] != told.node:
        return f"a path begins with the commander, {agreement.commander}, and ends with the sender"
    if told.to in path:
        return f"node {told.to} is in that path, so it has no say in that value"
    if len(set(path) & generals) < len(path):
        return "a path names only generals, and none twice"
    if len(path) > f + 1:
        return f"with f = {f} the last round is {f + 1}"
    if len(path) <= told.rounds_over:
        count, _ = agreement.announced.get((told.node, len(path)), (0, 0))
        return f"round {len(path)} was over. The node had announced a count of {count} for it"
    return ""


def _bad_value(told: Told, agreement: Agreement) -> tuple[str, Sequence[int]]:
    before = told.path[:-1]
    source = agreement.heard[told.node].get(before) if before else agreement.order
    if told.attack == bool(source and source.attack):
        return "", ()
    if not source:
        return f"nothing had reached it on the path {list(before)}, which counts as retreat", ()
    if not before:
        return f"its order was {word(source.attack)}", (source.at,)
    if source.at > told.at:
        return f"that round was not over: {word(source.attack)} then came on {list(before)}", (
            source.at,
        )
    return f"it had heard {word(source.attack)} on the path {list(before)}", (source.at,)


def _unrelayed(agreement: Agreement, generals: set[int], f: int) -> Finding | None:
    told = {(each.path, each.to) for each in agreement.told}
    known = [(agreement.commander, (), agreement.order)] + [
        (node, path, said)
        for node, heard in agreement.heard.items()
        for path, said in heard.items()
    ]
    for node, before, said in known:
        path = (*before, node)
        if said.attack and len(path) <= min(f + 1, agreement.rounds_over):
            left_out = [to for to in generals.difference(path) if (path, to) not in told]
            if left_out and node not in agreement.crashed:
                text = f"node {node} never passed attack on to node {min(left_out)}"
                return Finding(
                    f"{text} with the path {list(path)} in round {len(path)}", (said.at,)
                )
    return None


def _misrelayed(history: History) -> Finding | None:
    generals, f = set(history.scenario.nodes), f_of(history.scenario)
    for agreement in agreements_of(history):
        for told in agreement.told:
            events: Sequence[int] = ()
            why = _bad_path(told, agreement, generals, f)
            if not why and told.node not in agreement.crashed:
                why, events = _bad_value(told, agreement)
            if why:
                what = f"{word(told.attack)} with the path {list(told.path[:12])} to node {told.to}"
                text = f"node {told.node}'s code sent {what}, but {why}"
                return Finding(text, tuple(sorted((*events, told.at))))
        if finding := _unrelayed(agreement, generals, f):
            return finding
    return None


RELAYING = only_kept_if(
    Property(
        "relaying",
        "A node's code passes on what it was ordered or has heard, unchanged and in the right "
        "round, to the generals outside the path and no others. It may leave out a retreat.",
        _misrelayed,
    ),
    lambda history: any(agreement.told for agreement in agreements_of(history)),
    "no general sent a Relay",
)


def votes_on(
    path: Path, node: int, agreement: Agreement, others: Sequence[int], f: int, *, tie: bool = False
) -> list[bool]:
    """What a lieutenant heard on the path, then its result for each of the `others` beyond it."""
    said = agreement.heard[node].get(path)
    votes = [bool(said and said.attack)]
    for other in others if len(path) <= f else ():
        if other != node and other not in path:
            below = votes_on((*path, other), node, agreement, others, f, tie=tie)
            votes.append(_majority(below, tie=tie))
    return votes


def _majority(votes: list[bool], *, tie: bool = False) -> bool:
    return 2 * sum(votes) + tie > len(votes)


def _miscounted(history: History) -> Finding | None:
    (commander, *others), f = history.scenario.nodes, f_of(history.scenario)
    for agreement in agreements_of(history):
        for node, decision in agreement.decisions.items():
            # Ties fall the way of its decision, so whichever rule it has for them is accepted.
            votes = votes_on((commander,), node, agreement, others, f, tie=decision.attack)
            right = _majority(votes, tie=decision.attack)
            if right != decision.attack and node not in agreement.crashed:
                voters = [commander, *(other for other in others if other != node)]
                listed = (
                    f"{word(v)} from {voter}" for voter, v in zip(voters, votes, strict=False)
                )
                deeper = ", and a lieutenant's vote is the majority on what it said" * (f > 1)
                return Finding(
                    f"node {node} decided {word(decision.attack)}, but its votes give "
                    f"{word(right)}: {', '.join(listed)}. Silence counts as retreat{deeper}",
                    (decision.at,),
                )
    return None


MAJORITY = only_kept_if(
    Property(
        "majority",
        "A lieutenant's decision is the recursive majority of what reached it, with retreat for "
        "what did not. Only `agreement` judges how ties are broken.",
        _miscounted,
    ),
    any_decided,
    "no lieutenant decided",
)
