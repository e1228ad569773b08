"""The properties of the four semantics of a remote call."""

from collections.abc import Callable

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
from partita.kit.holdups import EARLY_SHARE, lost_s
from partita.kit.programs import unless_busy
from partita.kit.text import plural, quoted
from partita.problems.rpc_semantics.bank import memo_of
from partita.problems.rpc_semantics.submissions import Submission, submissions_of

_MOST_MARKS = 3
_SubmissionCheck = Callable[[History, Submission], Finding | None]


def _judge(history: History, semantics: str, *checks: _SubmissionCheck) -> CheckResult:
    """Returns the first finding of these checks on the submissions under one semantics."""
    own = [each for each in submissions_of(history).all if each.semantics == semantics]
    finding = first_finding(check(history, each) for each in own for check in checks)
    returned = any(each.call.returned for each in own)
    return finding or kept_if(returned, f"no {semantics} call returned")


@safety("exactly-once")
def exactly_once(history: History) -> CheckResult:
    """Such a call is never executed twice, and returns only with a result."""
    return _judge(history, "exactly-once", _executed_twice, _gave_up)


@safety("at-most-once")
def at_most_once(history: History) -> CheckResult:
    """Such a call is never executed twice. It returns with no result only if the server was down
    during the call."""
    return _judge(history, "at-most-once", _gave_up_on_a_live_server, _executed_twice)


@safety("at-least-once")
def at_least_once(history: History) -> CheckResult:
    """Such a call returns only with a result."""
    return _judge(history, "at-least-once", _gave_up)


@unless_busy
@safety("maybe")
def maybe(history: History) -> CheckResult:
    """Such a call sends one Request and is never executed twice. It returns with no result only if
    no Reply came within `timeout`."""
    return _judge(history, "maybe", _sent_again, _executed_twice, _gave_up_early)


def _executed_twice(history: History, submission: Submission) -> Finding | None:
    if len(submission.executions) < 2:
        return None
    first, second, *_ = submission.executions
    text = f"the bank executed {submission} {plural(len(submission.executions), 'time')}"
    if submissions_of(history).server_was_down(first, second):
        text += ". The server crashed in between"
    return Finding(text, (first, second))


def _sent_again(history: History, submission: Submission) -> Finding | None:
    if len(submission.requests) < 2:
        return None
    text = f"{submission} sent {len(submission.requests)} Requests, and may send only one"
    return Finding(text, tuple(submission.requests[:_MOST_MARKS]))


def _gave_up(history: History, submission: Submission) -> Finding | None:
    call = submission.call
    if call.returned_at is None or submission.result:
        return None
    count = sum(at < call.returned_at for at in submission.executions)
    text = f"{submission} returned with no result, after {plural(count, 'execution')}"
    return Finding(text, (call.at, call.returned_at))


def _gave_up_on_a_live_server(history: History, submission: Submission) -> Finding | None:
    finding = _gave_up(history, submission)
    if finding and not submissions_of(history).server_was_down(*finding.events):
        return Finding(f"{finding.message}, though the server was up all through", finding.events)
    return None


def _gave_up_early(history: History, submission: Submission) -> Finding | None:
    call, timeout_s = submission.call, history.params["timeout"]
    if call.returned_at is None or submission.result:
        return None
    if not submission.requests:
        if history.of_program and (history.faults() or not history.faultless):
            return None  # A refused call is not in the trace, and nor is one that a fault holds up.
        text = f"{submission} returned without having sent its Request"
        return Finding(text, (call.returned_at,))
    if submissions_of(history).server_was_down(call.at, call.returned_at):
        return None
    waited_s = history.events[call.returned_at].time - call.time
    doubt_s = lost_s(history, call.node, call.time, call.time + waited_s)
    for came_at in submission.replies.values():
        came_after_s = history.events[came_at].time - call.time
        if came_at < call.returned_at and came_after_s + doubt_s < timeout_s / 2:
            text = f"{submission} returned with no result, though a Reply with one had come in time"
            return Finding(text, (came_at, call.returned_at))
    if waited_s + doubt_s < EARLY_SHARE * timeout_s:
        text = f"{submission} gave up after {waited_s:.3f}s, but `timeout` is {timeout_s:g}s"
        return Finding(text, (call.at, call.returned_at))
    return None


@safety("results")
def results(history: History) -> CheckResult:
    """A call's result is what the bank gave for an execution of this very order, an error too."""
    submissions, tested = submissions_of(history), False
    for submission in submissions.all:
        returned_at = submission.call.returned_at
        if returned_at is None or not submission.result:
            continue
        tested = True
        receipt = submission.result.receipt
        issued_at, issued = submissions.issued.get(receipt, (returned_at, None))
        if issued_at >= returned_at:
            why = "which the bank had not given the server"
        elif memo_of(receipt) != submission.memo:
            why = f"which belongs to another order, {quoted(memo_of(receipt))}"
        elif issued != submission.result:
            why = "but not with the balance and the error that the bank gave with it"
        elif submission.replies.get(receipt, returned_at) >= returned_at:
            why = "before any Reply had brought it"
        else:
            continue
        marks = (issued_at, returned_at) if issued_at < returned_at else (returned_at,)
        return Finding(f"{submission} returned the receipt {quoted(receipt)}, {why}", marks)
    return None if tested else NotJudged("no call returned a result")


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """Only the server has orders executed, and only those that a Request has brought it. It sends
    at most one Reply for each copy of a Request."""
    submissions = submissions_of(history)
    executed = any(each.executions for each in submissions.all)
    return first_finding(submissions.unrequested) or kept_if(executed, "no order was executed")


@safety("queueing")
def queueing(history: History) -> CheckResult:
    """After an Execute, the server reports no other until Executed has come or it has restarted."""
    submissions = submissions_of(history)
    if submissions.overlaps:
        text = "the server reported an Execute before the bank had answered the last"
        return Finding(text, submissions.overlaps[0])
    executions = sum(len(each.executions) for each in submissions.all)
    return kept_if(executions > 1, "the bank executed fewer than two orders")


@in_loads_too
@liveness("liveness")
def calls_are_answered(history: History) -> CheckResult:
    """A call returns if its node stays up and the server is up in the end; a `maybe` call does in
    any case. A server that stays up answers each client's last call, if a Request reaches it."""
    submissions, running = submissions_of(history), set(history.running)
    server_is_up = submissions.server in running
    latest = {each.call.node: each for each in submissions.all}
    for submission in submissions.all:
        call = submission.call
        marks = (call.at, *submission.requests[-1:], *submission.executions[:1])
        if call.is_open and call.node in running:
            if submission.semantics == "maybe" or server_is_up:
                return Finding(f"{submission} never returned. {_how_far(submission)}", marks)
        elif (
            submission is latest[call.node]
            and submission.reached_at is not None
            and not submission.answered
            and not submissions.server_was_down(call.at, len(history.events))
            and server_is_up
        ):
            return Finding(f"the server never answered {submission}. {_how_far(submission)}", marks)
    return kept_if(any(each.call.returned for each in submissions.all), "no call had to return")


def _how_far(submission: Submission) -> str:
    """Says how far a call that has no answer came."""
    if submission.replies:
        return "A Reply with its result did reach the client"
    sent = f"The client sent {plural(len(submission.requests), 'Request')}"
    if submission.reached_at is None:
        return f"{sent}, and none reached the server"
    executed = f"the bank executed it {plural(len(submission.executions), 'time')}"
    reply = "no Reply with its result arrived" if submission.answered else "no Reply had its result"
    return f"{sent}, {executed}, and {reply}"


termination = calls_return(
    "termination", "Every call returns, even if the server never comes back."
)
