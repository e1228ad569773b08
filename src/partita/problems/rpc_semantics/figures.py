"""What reports and sweeps show of the calls and their executions."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History, group_by
from partita.kit.figures import Caption, Figure, Phase, Reading, Wait
from partita.problems.rpc_semantics.submissions import submissions_of


def figures(history: History) -> Iterator[Figure]:
    surplus = Counter[str]()
    for submission in submissions_of(history).all:
        call, semantics, executions = submission.call, submission.semantics, submission.executions
        count = len(executions)
        surplus[semantics] += count - 1
        yield Phase(call.at, call.node, semantics, strong=True)
        yield Reading("Executions of each call", semantics, call.time, count, style="dots")
        yield Reading("Executions so far, less calls", semantics, call.time, surplus[semantics])
        for number, at in enumerate(executions, 1):
            yield Caption(at, f"{submission.memo[:12]} ×{number}")
        if (reached_at := submission.reached_at) is not None and executions:
            queued_s = history.events[executions[0]].time - history.events[reached_at].time
            if queued_s > history.params["work"] / 2:
                yield Wait(reached_at, executions[0], "waits for its turn")
        if call.returned_at is not None:
            doubt = "" if submission.result else ", unsure"
            yield Phase(call.returned_at, call.node)
            yield Caption(call.returned_at, f"ran {count}×{doubt}")


def measures(history: History) -> dict[str, float]:
    returned = (each for each in submissions_of(history).all if each.call.returned)
    by_semantics = group_by(returned, lambda each: each.semantics)
    found = {}
    for semantics, own in sorted(by_semantics.items()):
        which = f", {semantics}" if len(by_semantics) > 1 else ""
        found[f"executions per call{which}"] = fmean(len(each.executions) for each in own)
        found[f"calls with no result{which} (%)"] = 100 * fmean(not each.result for each in own)
    return found
