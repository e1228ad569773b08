"""Finds the faults of a run that touched nothing, and so are no evidence."""

from collections.abc import Iterator

from partita.engine.history import History
from partita.engine.spec import Algorithm
from partita.model.faults import RATE_FAULTS, Fault
from partita.model.trace import Deliver, Drop, Inject, Invoke, Report, Return, Send


def idle_faults(algorithm: Algorithm, history: History) -> Iterator[str]:
    """Yields a sentence for each planned fault that was injected but touched nothing."""
    planned = history.scenario.faults
    timed = {each.fault for each in planned if not each.after}
    triggered = {each.fault for each in planned if each.after}
    kinds = (Send, Deliver, Drop, Invoke, Return, Report)
    last_step = max((at for kind in kinds for at, _ in history.all(kind)[-1:]), default=-1)
    touched = history.end.touched if history.end else ()
    for (position, inject), count in zip(history.all(Inject), touched, strict=False):
        fault = inject.fault
        by_trigger = any(each.may_become(fault) for each in triggered)
        if _only_ends_others(fault) or not (fault in timed or by_trigger):
            continue
        if _acts_on_messages(algorithm, fault):
            if not count:
                what = "packet" if history.scenario.system else "message"
                yield f"{fault} at {inject.time:.3f}s met no {what}"
        elif position > last_step and not by_trigger:  # A trigger cuts into a step.
            yield f"{fault} at {inject.time:.3f}s came after the last message, call and report"


def _only_ends_others(fault: Fault) -> bool:
    return fault.mends or (fault.kind in RATE_FAULTS and not fault.rate)


def _acts_on_messages(algorithm: Algorithm, fault: Fault) -> bool:
    """Whether the fault has an effect only if a message meets it.

    Where nodes are told of a failed link, it acts even if they then send nothing on it.
    """
    if fault.kind in ("partition", "cut"):
        return not algorithm.problem.workload.defines("notices")
    return fault.node is None or fault.kind == "byzantine"
