"""The properties of a group call."""

from partita.kit import Finding, History, Property, calls_return, in_loads_too, only_kept_if
from partita.kit.text import name_nodes, plural
from partita.problems.group_call.calls import Call, Calls, calls_of, quoted


def _wrong_answer(calls: Calls, call: Call, returned_at: int) -> Finding | None:
    counted = set()
    for member, result in call.answers:
        source = calls.by_result.get(result)
        came = source.replied.get(member) if source else None
        if member == call.node:
            why = "an answer of its own, but only the other nodes' replies count"
        elif source is None:
            why = f"{quoted(result)} from node {member}, but the result is {quoted(call.result)}"
        elif source is not call:
            why = f"{quoted(result)} from node {member}, which is a stale reply to {source}"
        elif member in counted:
            why = f"node {member}'s reply twice"
        elif came is None or came > returned_at:
            why, came = f"an answer from node {member} before a Reply with that result came", None
        else:
            counted.add(member)
            continue
        return Finding(f"{call} returned {why}", (*filter(None, [came]), returned_at))
    if len(counted) < call.wanted:
        text = f"{call} wanted {plural(call.wanted, 'answer')}, but returned with {len(counted)}"
        return Finding(text, (call.at, returned_at))
    return None


def _wrong_answers(history: History) -> Finding | None:
    calls = calls_of(history)
    for call in calls.all:
        if call.returned_at and (finding := _wrong_answer(calls, call, call.returned_at)):
            return finding
    return None


REPLIES = only_kept_if(
    Property(
        "replies",
        "A call returns at least as many answers as it wanted. Each is from a different member, "
        "whose Reply to this very call has come.",
        _wrong_answers,
    ),
    lambda history: any(call.answers for call in calls_of(history).all),
    "no call returned an answer",
)

INTEGRITY = only_kept_if(
    Property(
        "integrity",
        "A member executes only what a Request has asked of it, and names the right caller.",
        lambda history: next(iter(calls_of(history).flaws), None),
    ),
    lambda history: any(call.executed for call in calls_of(history).all),
    "no member executed a call",
)


def _live(history: History, call: Call) -> set[int]:
    """The nodes that were up from the call to the end."""
    restarted_at = calls_of(history).restarted_at
    return {node for node in history.running if restarted_at.get(node, -1) < call.at}


def _stuck(history: History) -> Finding | None:
    for call in calls_of(history).all:
        if call.returned_at is not None or call.node not in (live := _live(history, call)):
            continue
        silent = sorted(live - {call.node} - call.replied.keys())
        if len(call.replied) + len(silent) < call.wanted:
            continue
        text = (
            f"{call} never returned. It wanted {plural(call.wanted, 'answer')}, and "
            f"{plural(len(call.replied), 'member')} had replied"
        )
        if len(call.replied) < call.wanted:
            lost = (
                "Reply with its result came from" if silent[0] in call.asked else "Request reached"
            )
            text += f". No {lost} node {silent[0]}, which stayed up"
        return Finding(text, (call.at, *call.replied.values()))
    return None


LIVENESS = only_kept_if(
    in_loads_too(
        Property(
            "liveness",
            "A call returns if its node stays up, and as many members as it wants have replied or "
            "stay up.",
            _stuck,
            at_end=True,
        )
    ),
    lambda history: any(call.returned_at for call in calls_of(history).all),
    "no call had to return",
)


def _unexecuted(history: History) -> Finding | None:
    for call in calls_of(history).all:
        live = _live(history, call)
        if call.node in live and (idle := sorted(live - {call.node} - call.executed)):
            if idle[0] in call.asked:
                why, shown = f"Its Request did reach node {idle[0]}", [call.asked[idle[0]]]
            else:
                why, shown = f"No Request with that text reached node {idle[0]}", []
            text = f"{name_nodes(idle)} never reported an Execution of {call}. {why}"
            return Finding(text, (call.at, *shown))
    return None


def _had_to_be_executed(history: History) -> bool:
    lives = ((call.node, _live(history, call)) for call in calls_of(history).all)
    return any(caller in live and len(live) > 1 for caller, live in lives)


VALIDITY = only_kept_if(
    in_loads_too(
        Property(
            "validity",
            "If the caller stays up, every member that stays up executes the call, however few "
            "replies it wants.",
            _unexecuted,
            at_end=True,
        )
    ),
    _had_to_be_executed,
    "no caller stayed up along with a member",
)

TERMINATION = calls_return("termination", "Every call returns, however many members have crashed.")
