"""The properties of the replicated bank."""

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Scenario,
    in_loads_too,
    kept_if,
    liveness,
    minority,
    parse,
    safety,
)
from partita.kit.text import name_nodes, plural
from partita.problems.bank.operations import Execution, Outcome, operations_of
from partita.v1.bank.active_replication_pb2 import Answer

_MOST_LISTED = 9
_NOTHING_APPLIED = NotJudged("no replica applied an operation")


def most_wrong(scenario: Scenario) -> int:
    """Returns f, the number of wrong answers that the other replicas can outvote."""
    return minority(len(scenario.nodes))


def _votes_in_words(execution: Execution) -> str:
    votes = [f"{vote.outcome} from node {node}" for node, vote in execution.votes.items()]
    return f"The others' answers so far: {', '.join(votes[:_MOST_LISTED]) or 'none'}"


@safety("total-order")
def total_order(history: History) -> CheckResult:
    """All replicas apply operations in the same order."""
    operations = operations_of(history)
    compared = len(operations.order) > 1 and len(operations.order[1].applied_at) > 1
    return operations.divergence or kept_if(compared, "no two replicas applied two operations")


@safety("integrity")
def integrity(history: History) -> CheckResult:
    """A replica applies only what clients asked for, each operation once. Its code reports and
    answers the result that the bank's rules give."""
    operations = operations_of(history)
    if operations.misapplied:
        return operations.misapplied
    if not operations.divergence and (finding := _wrong_answer_of_the_code(history)):
        return finding
    return None if operations.order else _NOTHING_APPLIED


def _wrong_answer_of_the_code(history: History) -> Finding | None:
    """Finds an Answer that was wrong as the solution wrote it, before any traitor changed it."""
    for sent in history.sends(Answer):
        answer = sent.message if sent.event.meant is None else parse(Answer, sent.event.meant)
        execution, said = operations_of(history).by_id.get(answer.id), Outcome.of(answer.result)
        if execution and execution.right and said != execution.right:
            return Finding(
                f"node {sent.node}'s code answered {execution} with {said}, but the result is "
                f"{execution.right}",
                (sent.at,),
            )
    return None


@safety("right-answer")
def right_answer(history: History) -> CheckResult:
    """A call returns what its operation gives at its place in the replicas' order. That place
    is after every operation that had returned before the call."""
    operations = operations_of(history)
    if operations.divergence or not any(each.call.returned for each in operations.order):
        return NotJudged("no call that returned has a place in an order that the replicas share")
    latest = operations.order[0]
    for execution in operations.order:
        call, result = execution.call, execution.returned
        if call.returned_at is not None and result != execution.right:
            misleading = (vote.at for vote in execution.votes.values() if vote.outcome == result)
            return Finding(
                f"{execution} returned {result} at node {call.node}, but the result is "
                f"{execution.right}. {_votes_in_words(execution)}",
                (*misleading, call.returned_at),
            )
        if call.returned_at is not None and call.returned_at < latest.call.at:
            return Finding(
                f"{execution} had returned when {latest} was called, but replicas applied it later",
                (call.returned_at, latest.call.at),
            )
        if call.at > latest.call.at:
            latest = execution
    return None


@safety("voting")
def voting(history: History) -> CheckResult:
    """A call returns a result only once f+1 replicas have answered with it. The front end's own
    replica may be one of them."""
    f, tested = most_wrong(history.scenario), False
    for execution in operations_of(history).by_id.values():
        call, result = execution.call, execution.returned
        if call.returned_at is None:
            continue
        tested = f > 0
        if sum(1 for vote in execution.votes.values() if vote.outcome == result) < f:
            return Finding(
                f"{execution} returned {result} at node {call.node} too soon: it takes the word of "
                f"{plural(f + 1, 'replica')}, of which its own may be one. "
                f"{_votes_in_words(execution)}",
                (call.at, call.returned_at),
            )
    return None if tested else NotJudged("no call that needed another replica's vote returned")


@in_loads_too
@liveness("liveness")
def all_finish(history: History) -> CheckResult:
    """Every call returns, and every replica applies every operation."""
    operations, running = operations_of(history), set(history.running)
    for execution in operations.by_id.values():
        call, applied_at = execution.call, execution.applied_at
        if call.node in running and call.is_open:
            appliers = name_nodes(sorted(applied_at)) if applied_at else "no replica"
            text = f"{execution} never returned at node {call.node}, and {appliers} applied it"
            return Finding(f"{text}. {_votes_in_words(execution)}", (call.at,))
    if not (operations.divergence or operations.misapplied):
        for execution in operations.by_id.values():
            behind = sorted(running - execution.applied_at.keys())
            if behind and (execution.call.returned or execution.applied_at):
                text = f"{name_nodes(behind)} never reported {execution} as Applied"
                return Finding(text, (execution.call.at,))
    return None if operations.order else _NOTHING_APPLIED
