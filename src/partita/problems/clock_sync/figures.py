"""What reports and sweeps show of the clocks: each one's error, and how far apart they are."""

from collections.abc import Iterator
from math import isfinite

from partita.kit import History
from partita.kit.figures import Caption, Figure, Reading
from partita.kit.trace import Inject, Invoke, Return
from partita.problems.clock_sync.calls import Look, calls_of


def _surveys(history: History) -> Iterator[list[Look]]:
    """Each time that all running nodes were read with no Sync in between."""
    looks = {look.at: look for look in calls_of(history).looks if isfinite(look.error_s)}
    running, survey = set(history.scenario.nodes), dict[int, Look]()
    for at, event in history.merged(Invoke, Return, Inject):
        if isinstance(event, Inject) and (node := event.fault.node):
            survey.clear()
            if event.fault.kind in ("crash", "pause"):
                running.discard(node)
            elif event.fault.kind in ("restart", "resume"):
                running.add(node)
        elif isinstance(event, Invoke) and event.rpc == "Sync":
            survey.clear()
        elif look := looks.get(at):
            survey[look.node] = look
            if len(survey) >= len(running):
                yield list(survey.values())
                survey.clear()


def _skew_ms(survey: list[Look]) -> float:
    errors = [look.error_s for look in survey]
    return 1000 * (max(errors) - min(errors))


def figures(history: History) -> Iterator[Figure]:
    for look in calls_of(history).looks:
        if isfinite(error_ms := 1000 * look.error_s):
            yield Reading("Clock error (ms)", f"node {look.node}", look.ended_s, error_ms, "lines")
            yield Caption(look.at, f"{error_ms:+z,.1f} ms")
    for survey in _surveys(history):
        time_s = survey[-1].ended_s
        yield Reading("Clock skew (ms)", "fastest − slowest", time_s, _skew_ms(survey), "lines")


def measures(history: History) -> dict[str, float]:
    """When the nodes were last read."""
    if not (surveys := list(_surveys(history))):
        return {}
    return {
        "clock error (ms)": 1000 * max(abs(look.error_s) for look in surveys[-1]),
        "clock skew (ms)": _skew_ms(surveys[-1]),
    }
