"""What each directory holds, and where announcements go, for reports and sweeps."""

from collections import Counter
from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading, means
from partita.problems.session_directory.run import announcement_of, read_run, session_of


def figures(history: History) -> Iterator[Figure]:
    for log in read_run(history).logs:
        held: set[str] = set()
        for event in log.reports:
            name = f"{event.body.name[:20]}@{event.body.origin}"
            before = len(held)
            if event.body.description:
                held.add(name)
            else:
                held.discard(name)
            text = f"lists {', '.join(sorted(held))}" if held else ""
            yield Phase(event.at, log.node, text, strong=bool(held))
            for count in (before, len(held)):
                yield Reading("Sessions listed", f"node {log.node}", event.time, count)
        for event in log.sent:
            if event.body.deletion and event.body.origin == log.node:
                yield Caption(event.at, "deletion")


def measures(history: History) -> dict[str, float]:
    run = read_run(history)
    sizes = Counter(announcement_of(event) for log in run.logs for event in log.sent)
    said_s = {(each.session, each.description): each.call.time for each in run.all_versions()}
    waits = []
    for log in run.logs:
        for report in log.reports:
            began_s = said_s.get((session_of(report), report.body.description))
            if began_s is not None and report.body.origin != log.node:
                waits.append((report.time - max(began_s, log.booted_s)) / run.second_s)
    return means(
        {"transmissions per announcement": sizes.values(), "time until listed (protocol s)": waits}
    )
