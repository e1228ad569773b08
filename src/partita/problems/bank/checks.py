"""The properties of the replicated bank."""

from partita.kit import Finding, History, Property, Scenario, in_loads_too, only_kept_if
from partita.kit.text import name_nodes, plural
from partita.problems.bank.ledger import Call, ledger_of


def most_wrong(scenario: Scenario) -> int:
    return (len(scenario.nodes) - 1) // 2


def _heard(call: Call) -> str:
    said = [f"{outcome} from node {node}" for node, (outcome, _) in call.answers.items()]
    return f"The others' answers so far: {', '.join(said[:9]) or 'none'}"


def _wrong_result(history: History) -> Finding | None:
    ledger, latest = ledger_of(history), None
    for call in [] if ledger.diverged else ledger.order:
        result, at = call.returned or (call.right, len(history.events))
        if result != call.right:
            text = f"{call} returned {result} at node {call.node}, but the result is {call.right}"
            misled = (where for said, where in call.answers.values() if said == result)
            return Finding(f"{text}. {_heard(call)}", (*misled, at))
        if latest and at < latest.at:
            text = f"{call} had returned when {latest} was called, but replicas applied it later"
            return Finding(text, (at, latest.at))
        latest = call if not latest or call.at > latest.at else latest
    return None


def _answered_in_one_order(history: History) -> bool:
    ledger = ledger_of(history)
    return not ledger.diverged and any(call.returned for call in ledger.order)


def _two_replicas_applied_two(history: History) -> bool:
    return any(len(call.applied) > 1 for call in ledger_of(history).order[1:2])


RIGHT_ANSWER = only_kept_if(
    Property(
        "right-answer",
        "A call returns what its operation gives at its place in the replicas' order. That place "
        "is after every operation that had returned before the call.",
        _wrong_result,
    ),
    _answered_in_one_order,
    "no call that returned has a place in an order that the replicas share",
)

TOTAL_ORDER = only_kept_if(
    Property(
        "total-order",
        "All replicas apply operations in the same order.",
        lambda history: next(iter(ledger_of(history).disorders), None),
    ),
    _two_replicas_applied_two,
    "no two replicas applied two operations",
)


def _miscounted(history: History) -> Finding | None:
    ledger = ledger_of(history)
    if ledger.miscounts or ledger.diverged:
        return next(iter(ledger.miscounts), None)
    for at, node, name, said in ledger.written:
        if (call := ledger.calls.get(name)) and call.right and said != call.right:
            text = f"node {node}'s code answered {call} with {said}, but the result is {call.right}"
            return Finding(text, (at,))
    return None


INTEGRITY = only_kept_if(
    Property(
        "integrity",
        "A replica applies only what clients asked for, each operation once. Its code reports and "
        "answers the result that the bank's rules give.",
        _miscounted,
    ),
    lambda history: ledger_of(history).order,
    "no replica applied an operation",
)


def _too_few_votes(history: History) -> Finding | None:
    f = most_wrong(history.scenario)
    for call in ledger_of(history).calls.values():
        if call.returned:
            result, at = call.returned
            if sum(said == result for said, _ in call.answers.values()) < f:
                return Finding(
                    f"{call} returned {result} at node {call.node} too soon: it takes the word of "
                    f"{plural(f + 1, 'replica')}, of which its own may be one. {_heard(call)}",
                    (call.at, at),
                )
    return None


def _needed_votes(history: History) -> bool:
    calls = ledger_of(history).calls.values()
    return most_wrong(history.scenario) > 0 and any(call.returned for call in calls)


VOTING = only_kept_if(
    Property(
        "voting",
        "A call returns a result only once f+1 replicas have answered with it. The front end's own "
        "replica may be one of them.",
        _too_few_votes,
    ),
    _needed_votes,
    "no call that needed another replica's vote returned",
)


def _unfinished(history: History) -> Finding | None:
    ledger, running = ledger_of(history), set(history.running)
    stuck = {at for at, invoke in history.open_calls if invoke.node in running}
    for call in ledger.calls.values():
        if call.at in stuck:
            appliers = name_nodes(sorted(call.applied)) if call.applied else "no replica"
            text = f"{call} never returned at node {call.node}, and {appliers} applied it"
            return Finding(f"{text}. {_heard(call)}", (call.at,))
    for call in [] if ledger.diverged or ledger.miscounts else ledger.calls.values():
        if (call.returned or call.applied) and (behind := sorted(running - call.applied.keys())):
            return Finding(f"{name_nodes(behind)} never reported {call} as Applied", (call.at,))
    return None


LIVENESS = only_kept_if(
    in_loads_too(
        Property(
            "liveness",
            "Every call returns, and every replica applies every operation.",
            _unfinished,
            at_end=True,
        )
    ),
    lambda history: ledger_of(history).order,
    "no replica applied an operation",
)
