"""Collects what each node printed and logged, cut to what a page can hold."""

from dataclasses import dataclass

from partita.model.trace import Failure, Log
from partita.report import run_parts
from partita.report.record import Record
from partita.report.text import log_lines, printable

_CHARS_IN_ALL = 4_000_000


@dataclass(frozen=True, slots=True)
class Output:
    node: int
    lines: int
    text: str


def node_output(record: Record) -> list[Output]:
    logged = log_lines(record.events)
    spoke = {getattr(event, "node", None) for _, event in record.history.merged(Log, Failure)}
    texts = {}
    for node in sorted(record.scenario.nodes):
        lines = [*_printed(record, node), *(logged[node] if node in spoke else ())]
        if lines:
            texts[node] = lines
    room = _CHARS_IN_ALL // max(1, len(texts))
    return [
        Output(node, len(lines), _ends("\n".join(lines), room)) for node, lines in texts.items()
    ]


def _printed(record: Record, node: int) -> list[str]:
    """Reads what a node printed, but not through a link, which could lead to any file."""
    if not record.folder:
        return []
    path = record.folder.resolve() / run_parts.LOGS / f"node-{node}.out"
    if not path.is_file() or path.resolve() != path:
        return []
    return list(map(printable, path.read_text(encoding="utf-8", errors="replace").splitlines()))


def _ends(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    gap = f"\n… the middle is left out. All of it is in {run_parts.LOGS}/ …\n"
    return text[: room // 2] + gap + text[-room // 2 :]
