"""What reports and sweeps show of a group call."""

from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading, means
from partita.problems.group_call.questions import questions_of
from partita.v1.group_call.group_call_pb2 import Execution, Reply

_CAPTION_CHARS = 16


def figures(history: History) -> Iterator[Figure]:
    for call in history.calls("Ask"):
        label = f"waits for {call.request.wanted}"
        yield Phase(call.at, call.node, label, strong=True)
        if call.returned_at is not None and call.returned_s is not None:
            took_ms = 1000 * (call.returned_s - call.time)
            yield Phase(call.returned_at, call.node)
            yield Reading("Call time (ms)", label, call.time, took_ms, style="dots")
    for report in history.reports(Execution):
        yield Caption(report.at, report.message.text[:_CAPTION_CHARS])
    yield from _reply_captions(history)


def _reply_captions(history: History) -> Iterator[Caption]:
    """Counts each Reply that reaches its caller, or says why it does not count."""
    by_result = questions_of(history).by_result
    ranks = {
        at: rank
        for question in by_result.values()
        for rank, at in enumerate(question.replied.values(), 1)
    }
    for reply in history.deliveries(Reply):
        if not (question := by_result.get(reply.message.result)):
            continue
        if question.call.returned_at is not None and question.call.returned_at < reply.at:
            yield Caption(reply.at, "stale")
        elif reply.at in ranks:
            yield Caption(reply.at, f"{ranks[reply.at]} of {question.wanted}")
        else:
            yield Caption(reply.at, "copy")


def measures(history: History) -> dict[str, float]:
    return means({"call time (ms)": (1000 * each.took_s for each in history.returns("Ask"))})
