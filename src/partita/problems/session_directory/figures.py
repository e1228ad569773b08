"""What each directory holds, and where announcements go, for reports and sweeps."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.problems.session_directory.run import key_of, run_of


def figures(history: History) -> Iterator[Figure]:
    for life in run_of(history).lives:
        held: set[str] = set()
        for act in life.reports:
            name, before = f"{act.body.name[:20]}@{act.body.origin}", len(held)
            (held.add if act.body.description else held.discard)(name)
            text = f"lists {', '.join(sorted(held))}" if held else ""
            yield Phase(act.at, life.node, text, strong=bool(held))
            for count in (before, len(held)):
                yield Reading("Sessions listed", f"node {life.node}", act.time, count)
        for act in life.sent:
            if act.body.deletion and act.body.origin == life.node:
                yield Caption(act.at, "deletion")


def measures(history: History) -> dict[str, float]:
    run = run_of(history)
    sizes = Counter((key_of(act), act.body.number) for life in run.lives for act in life.sent)
    said = {(key, t.description): t.call.time for key, terms in run.terms.items() for t in terms}
    waits = [
        (act.time - max(began_s, life.born_s)) / run.second_s
        for life in run.lives
        for act in life.reports
        if act.body.origin != life.node
        and (began_s := said.get(((act.body.origin, act.body.name), act.body.description)))
        is not None
    ]
    means: dict[str, list[float]] = {
        "transmissions per announcement": [*sizes.values()],
        "time until listed (protocol s)": waits,
    }
    return {name: fmean(values) for name, values in means.items() if values}
