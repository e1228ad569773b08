"""Ranks the steps of a program's run by how likely each is to explain the violation."""

from collections.abc import Collection

from partita.model.trace import Drop, Inject, Invoke, Lift, Preempted, Remark, Report, Return, Send
from partita.node.contract import Contract
from partita.report.program_steps import Step
from partita.report.text import body

_MAX_ROUTINE_STEPS = 2


def ranked(contract: Contract, steps: list[Step], marked: list[Step]) -> list[Step]:
    """Sorts steps by how soon a mark or the end follows, weighted by the kind of step.

    It leaves out most heartbeats, and the client calls that cannot bear on the marked ones.
    """
    marks = {step.position for step in marked}
    blamed = {getattr(step.event, "node", 0) for step in marked}
    texts = {text for step in marked for text in _texts(contract, step)}
    values = {text.encode() for text in texts if len(text) > 1}
    idle = {step.call for step in steps if _is_beside_the_point(contract, step, texts)}
    steps = [step for step in steps if step.position in marks or step.call not in idle]
    cost, distance = {}, 0
    for step in reversed(steps):
        if step.position in marks:
            distance = 0
        elif not step.resembles:
            distance += 1
        cost[step.position] = (distance + 1) * _weight(step, blamed, values)
    steps.sort(key=lambda step: (cost[step.position], -step.position))
    routine = [step for step in steps if step.resembles and not _carries(step, values)]
    spare = {step.position for step in routine[_MAX_ROUTINE_STEPS:]}
    return [step for step in steps if step.position not in spare]


def _texts(contract: Contract, step: Step) -> set[str]:
    """Returns the texts in a client's call or its answer, such as a key and a value."""
    fields = body(contract, step.event) if isinstance(step.event, Invoke | Return) else None
    return {value for value in (fields or {}).values() if value and isinstance(value, str)}


def _is_beside_the_point(contract: Contract, step: Step, texts: set[str]) -> bool:
    """Says whether a client call is about another key than the marked ones, or was refused."""
    if isinstance(step.event, Return):
        return bool(texts and (body(contract, step.event) or {}).get("refused"))
    own = _texts(contract, step)
    return bool(texts and own) and texts.isdisjoint(own)


def _weight(step: Step, blamed: Collection[int], values: Collection[bytes]) -> float:
    """Returns a factor that is lower for a step that is likelier to explain the violation."""
    if isinstance(step.event, Preempted | Remark):  # Shrinking leaves those that a failure needs.
        return 0.2
    if isinstance(step.event, Report) and step.event.node in blamed:
        return 0.1
    if isinstance(step.event, Report | Inject | Lift):
        return 0.4
    if (send := step.send) is None:
        return 3 if values else 0.3  # With no values to go by, as with a lock, each call counts.
    weight = 1.0 if send.node in blamed or send.to in blamed else 2.0
    if _carries(step, values):
        weight /= 8
    elif step.resembles:
        weight *= 40
    if step.unanswered:
        weight /= 8
    answer = step.answer or step.event
    if isinstance(answer, Drop) or send.status or (isinstance(answer, Send) and answer.status):
        weight /= 2
    return weight


def _carries(step: Step, values: Collection[bytes]) -> bool:
    return step.send is not None and any(value in step.send.data for value in values)
