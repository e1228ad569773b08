"""The properties of a group call."""

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    calls_return,
    first_finding,
    in_loads_too,
    kept_if,
    liveness,
    safety,
)
from partita.kit.text import name_nodes, plural, quoted
from partita.problems.group_call.questions import Question, Questions, questions_of


@safety("replies")
def replies(history: History) -> CheckResult:
    """A call returns at least as many answers as it wanted. Each is from a different member, whose
    Reply to this very call has come."""
    questions = questions_of(history)
    finding = first_finding(_wrong_answers(questions, question) for question in questions.all)
    answered = any(returned.response.answers for returned in history.returns("Ask"))
    return finding or kept_if(answered, "no call returned an answer")


def _wrong_answers(questions: Questions, question: Question) -> Finding | None:
    call, counted = question.call, set()
    if call.response is None or call.returned_at is None:
        return None
    for answer in call.response.answers:
        member, result = answer.member, answer.result
        source = questions.by_result.get(result)
        came_at = source.replied.get(member) if source else None
        if member == call.node:
            why = "an answer of its own, but only the other nodes' replies count"
        elif source is None:
            right = quoted(question.result)
            why = f"{quoted(result)} from node {member}, but the result is {right}"
        elif source is not question:
            why = f"{quoted(result)} from node {member}, which is a stale reply to {source}"
        elif member in counted:
            why = f"node {member}'s reply twice"
        elif came_at is None or came_at > call.returned_at:
            why = f"an answer from node {member} before a Reply with that result came"
            came_at = None
        else:
            counted.add(member)
            continue
        marks = (came_at, call.returned_at) if came_at else (call.returned_at,)
        return Finding(f"{question} returned {why}", marks)
    if len(counted) < question.wanted:
        wanted = plural(question.wanted, "answer")
        text = f"{question} wanted {wanted}, but returned with {len(counted)}"
        return Finding(text, (call.at, call.returned_at))
    return None


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A member executes only what a Request has asked of it, and names the right caller."""
    questions = questions_of(history)
    executed = any(question.executed for question in questions.all)
    return first_finding(questions.unrequested) or kept_if(executed, "no member executed a call")


def _stayed_up(history: History, since: int) -> set[int]:
    """Returns the nodes that were up from this position to the end."""
    return {node for node in history.running if history.uptimes[node][-1].at <= since}


@in_loads_too
@liveness("liveness")
def calls_are_answered(history: History) -> CheckResult:
    """A call returns if its node stays up, and as many members as it wants have replied or stay
    up."""
    questions = questions_of(history).all
    for question in questions:
        call, replied = question.call, question.replied
        if call.returned or call.node not in (live := _stayed_up(history, call.at)):
            continue
        silent = sorted(live - {call.node} - replied.keys())
        if len(replied) + len(silent) < question.wanted:
            continue
        text = (
            f"{question} never returned. It wanted {plural(question.wanted, 'answer')}, and "
            f"{plural(len(replied), 'member')} had replied"
        )
        if len(replied) < question.wanted:
            asked = silent[0] in question.asked
            lost = "Reply with its result came from" if asked else "Request reached"
            text += f". No {lost} node {silent[0]}, which stayed up"
        return Finding(text, (call.at, *replied.values()))
    return kept_if(any(question.call.returned for question in questions), "no call had to return")


@in_loads_too
@liveness("validity")
def validity(history: History) -> CheckResult:
    """If the caller stays up, every member that stays up executes the call, however few replies it
    wants."""
    tested = False
    for question in questions_of(history).all:
        call = question.call
        live = _stayed_up(history, call.at)
        if call.node not in live or len(live) < 2:
            continue
        tested = True
        if idle := sorted(live - {call.node} - question.executed):
            text = f"{name_nodes(idle)} never reported an Execution of {question}"
            member = idle[0]
            if member in question.asked:
                text += f". Its Request did reach node {member}"
                return Finding(text, (call.at, question.asked[member]))
            return Finding(f"{text}. No Request with that text reached node {member}", (call.at,))
    return None if tested else NotJudged("no caller stayed up along with a member")


termination = calls_return("termination", "Every call returns, however many members have crashed.")
