"""What reports and sweeps show of a group call."""

from collections.abc import Iterator
from statistics import fmean

from partita.kit import History, parse
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.kit.trace import Deliver, Report
from partita.problems.group_call.calls import Call, calls_of
from partita.v1.group_call.group_call_pb2 import Execution, Reply

_CAPTION_CHARS = 16


def _took_ms(history: History, call: Call, returned_at: int) -> float:
    return 1000 * (history.events[returned_at].time - history.events[call.at].time)


def _replies(history: History) -> Iterator[Caption]:
    """Each Reply that reaches its caller is counted, or marked with why it must not be."""
    by_result = calls_of(history).by_result
    ranks = {at: n for c in by_result.values() for n, at in enumerate(c.replied.values(), 1)}
    for position, deliver in history.all(Deliver):
        send = history.send_by_number.get(deliver.message)
        if (
            send
            and send.type == "Reply"
            and (call := by_result.get(parse(Reply, send.data).result))
        ):
            if call.returned_at is not None and call.returned_at < position:
                yield Caption(position, "stale")
            elif position in ranks:
                yield Caption(position, f"{ranks[position]} of {call.wanted}")
            else:
                yield Caption(position, "copy")


def figures(history: History) -> Iterator[Figure]:
    for call in calls_of(history).all:
        yield Phase(call.at, call.node, f"waits for {call.wanted}", strong=True)
        if call.returned_at is not None:
            yield Phase(call.returned_at, call.node)
            time_s, took_ms = (
                history.events[call.at].time,
                _took_ms(history, call, call.returned_at),
            )
            yield Reading(
                "Call time (ms)", f"waits for {call.wanted}", time_s, took_ms, style="dots"
            )
    for position, report in history.all(Report):
        if report.type == "Execution":
            yield Caption(position, parse(Execution, report.data).text[:_CAPTION_CHARS])
    yield from _replies(history)


def measures(history: History) -> dict[str, float]:
    calls = calls_of(history).all
    times = [_took_ms(history, call, call.returned_at) for call in calls if call.returned_at]
    return {"call time (ms)": fmean(times)} if times else {}
