"""Renders the web pages: feedback for one student, and a summary of the class."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import get_args

from partita.grading.points import format_points
from partita.grading.records import Record, Status
from partita.model import shell
from partita.model.errors import InputError
from partita.problems import find
from partita.report.templating import html_templates

_TEMPLATES = html_templates(Path(__file__).parent / "templates")
_TEMPLATES.filters |= {"points": format_points, "shell": shell.quote}
_BLAMES = {
    "load-error": "The solution loads, or builds.",
    "exception": "No exception escapes the solution.",
    "endless-loop": "Every step gives way.",
    "message-storm": "Messages come to an end.",
    "exit": "The solution's process stays alive.",
}
_BANDS = 10


@dataclass(frozen=True)
class Broken:
    part: str
    property: str
    meaning: str
    students: int


def counterexample_name(part: str) -> str:
    return f"{part}.counterexample.json"


def most_broken(records: Sequence[Record]) -> list[Broken]:
    """Counts the broken properties. Each submission counts once, with its first flaw."""
    counts = Counter(
        (part.name, part.algorithm, part.flaw.property)
        for record in records
        for part in record.parts
        if part.flaw and not record.shared_from
    )
    return [
        Broken(part, name, _meaning(algorithm, name), count)
        for (part, algorithm, name), count in counts.most_common()
    ]


def _meaning(algorithm: str, property: str) -> str:
    """Returns what a property means, if its algorithm is still installed."""
    with suppress(InputError):
        for each in find(algorithm).properties:
            if each.name == property:
                return each.meaning
    return _BLAMES.get(property, "")


def feedback(title: str, record: Record, counterexamples: Mapping[str, bytes]) -> str:
    return _TEMPLATES.get_template("feedback.html.j2").render(
        title=title,
        record=record,
        counterexamples=counterexamples,
        counterexample_name=counterexample_name,
        meaning=_meaning,
    )


def summary(title: str, records: Sequence[Record], remarks: Sequence[str]) -> str:
    scored = [
        (r.score, r.max_score) for r in records if r.score is not None and r.status != "missing"
    ]
    scores = [score for score, _ in scored]
    bands = Counter(int(round(score / most, 6) * _BANDS) for score, most in scored)
    statuses = Counter(record.status for record in records)
    return _TEMPLATES.get_template("summary.html.j2").render(
        title=title,
        records=records,
        remarks=remarks,
        statuses={status: statuses[status] for status in get_args(Status) if statuses[status]},
        mean=round(mean(scores), 2) if scores else None,
        median=median(scores) if scores else None,
        bands={band * 100 // _BANDS: bands[band] for band in range(_BANDS, -1, -1) if bands[band]},
        broken=most_broken(records),
        attention=[record for record in records if record.needs_a_look],
    )
