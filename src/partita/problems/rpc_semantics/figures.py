"""What reports and sweeps show of the calls."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading, Wait
from partita.problems.rpc_semantics.calls import Call, calls_of


def figures(history: History) -> Iterator[Figure]:
    made, executed = Counter[str](), Counter[str]()
    for call in calls_of(history).all:
        count, time_s = len(call.executions), history.events[call.at].time
        made[call.semantics] += 1
        executed[call.semantics] += count
        yield Phase(call.at, call.node, call.semantics, strong=True)
        yield Reading("Executions of each call", call.semantics, time_s, count, style="dots")
        surplus = executed[call.semantics] - made[call.semantics]
        yield Reading("Executions so far, less calls", call.semantics, time_s, surplus)
        for number, at in enumerate(call.executions, 1):
            yield Caption(at, f"{call.order.memo[:12]} ×{number}")
        if call.reached_at is not None and call.executions:
            since_s, until_s = (
                history.events[at].time for at in (call.reached_at, call.executions[0])
            )
            if until_s - since_s > history.scenario.params["work"] / 2:
                yield Wait(call.reached_at, call.executions[0], "waits for its turn")
        if call.returned_at is not None:
            yield Phase(call.returned_at, call.node)
            yield Caption(call.returned_at, f"ran {count}×" + ("" if call.result else ", unsure"))


def measures(history: History) -> dict[str, float]:
    groups: defaultdict[str, list[Call]] = defaultdict(list)
    for call in calls_of(history).all:
        if call.returned_at is not None:
            groups[call.semantics].append(call)
    found = {}
    for word, calls in sorted(groups.items()):
        which = f", {word}" * (len(groups) > 1)
        found[f"executions per call{which}"] = fmean(len(call.executions) for call in calls)
        found[f"calls with no result{which} (%)"] = 100 * fmean(not call.result for call in calls)
    return found
