"""When a store must answer, and when it cannot know enough to."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from partita.kit import CheckResult, Finding, History, NotJudged, Property, connected_majority
from partita.kit.text import name_nodes, plural
from partita.kit.trace import Deliver, Inject, Waiting
from partita.problems.store.requests import Asked, requests_of, settings_of
from partita.problems.store.workload import INSISTENT


def _is_owed(history: History, asked: Asked, able: Collection[int]) -> bool:
    """A write with one try is owed an answer only by its own node, if that stayed up.

    A program may end it with an error, and its clients then write anew until one is answered. So
    the last write of all is owed an answer.
    """
    scenario = history.scenario
    if asked.rpc == "Get" or (settings_of(history).retries_writes and scenario.sessions):
        return True
    if (history.of_program or scenario.own_protocol) and _ends_in_vain(history, asked):
        return True
    only = asked.tries[0]
    waits = any(invoke is only for _, invoke in history.open_calls)
    refused = asked.refusals > 0 and not scenario.own_protocol
    return scenario.sessions and only.node in able and (waits or refused)


def _ends_in_vain(history: History, asked: Asked) -> bool:
    """The write is the last of all, and one that its client would have followed with another."""
    last = next(each for each in reversed(requests_of(history)) if each.rpc != "Get")
    return asked is last and asked.request.value.startswith(INSISTENT)


def _unanswered(history: History, able: Collection[int]) -> CheckResult:
    if not able:
        return NotJudged("too few nodes were up and connected at the end")
    if not requests_of(history):
        return NotJudged("no client made a request")
    waiting = (asked for asked in requests_of(history) if not asked.answers)
    asked = next((each for each in waiting if _is_owed(history, each, able)), None)
    if asked is None:
        return None
    tried = sorted({invoke.node for invoke in asked.tries})
    text = (
        f"{asked} began at {history.events[asked.at].time:.3f}s and was never answered, with "
        f"{name_nodes(sorted(able))} up. Its client made {plural(len(asked.tries), 'call')} "
        f"at {name_nodes(tried)}, and got {plural(asked.refusals, 'refusal')}"
    )
    if asked.errors:
        error, count = Counter(asked.errors).most_common(1)[0]
        text += f". {plural(count, 'call')} ended with {error}"
    calls = {invoke.call for invoke in asked.tries}
    stuck = sorted({invoke.node for _, invoke in history.open_calls if invoke.call in calls})
    if stuck and history.of_program:
        text += (
            f". Its calls at {name_nodes(stuck)} never returned. Does a handler wait for a lock, "
            "or for a call that finds no free thread?"
        )
    waits = [each for _, each in history.all(Waiting) if each.call in calls and each.node in able]
    if waits:
        text += f". Node {waits[-1].node} waits at {waits[-1].where}"
    return Finding(text, (asked.at,))


def liveness(meaning: str, able: Callable[[History], Collection[int]]) -> Property:
    """`able` gives the nodes that have to serve at the end, or none if too few are left."""
    return Property(
        "liveness",
        meaning,
        lambda history: _unanswered(history, able(history)),
        at_end=True,
        from_boot=False,
    )


MAJORITY_LIVENESS = liveness(
    "Once a majority of the nodes is up and connected, and no single link is cut, every request "
    "is answered.",
    connected_majority,
)

TERMINATION = Property(
    "termination",
    "Every request is answered while any node is up.",
    lambda history: _unanswered(history, history.running),
    at_end=True,
)


def _lone_answer(history: History) -> CheckResult:
    splits = (at for at, inject in history.all(Inject) if inject.fault.kind == "partition")
    if (split_at := next(splits, None)) is None:
        return NotJudged("there was no partition")
    answered = [each for each in requests_of(history) if each.at > split_at and each.answers]
    if not answered:
        return NotJudged("no request after the partition was answered")
    sent_at = {send.message: position for position, send in history.peer_sends}
    arrivals: defaultdict[int, list[int]] = defaultdict(list)
    newest: defaultdict[int, list[int]] = defaultdict(list)
    """By sender, as of each arrival: the position of its newest send that has arrived anywhere."""
    for position, deliver in history.all(Deliver):
        if (at := sent_at.get(deliver.message)) is not None:
            sender = history.send_by_number[deliver.message].node
            if not newest[sender] or at > newest[sender][-1]:
                arrivals[sender].append(position)
                newest[sender].append(at)
    for asked in answered:
        answer = asked.answers[0]
        heard = {answer.node} | {
            node
            for node, positions in arrivals.items()
            if (count := bisect_left(positions, answer.at)) and newest[node][count - 1] > asked.at
        }
        if 2 * len(heard) <= len(history.scenario.nodes):
            return Finding(
                f"{asked} {asked.outcome(answer)} at node {answer.node}, though only "
                f"{name_nodes(sorted(heard))} had had a say since it began. That is no "
                "majority, and the others may have gone on to newer values",
                (asked.at, answer.at),
            )
    return None


QUORUM = Property(
    "quorum",
    "No request is answered, not even a `Get`, until a majority has been heard from since its "
    "first try. The node that answers counts. This is judged from a run's first partition on.",
    _lone_answer,
)
