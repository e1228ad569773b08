"""Lays out the `watch` view of a cluster, within the terminal's size."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from partita.model.units import plural
from partita.report.status import STATE_STYLES, reports_text
from partita.report.text import log_prefix, printable, shorten

Node = dict[str, Any]
_LINE_STYLES = {"log": "", "fault": "yellow", "failure": "red"}
_LEAST_LINES = 3
_MOST_WRAPPED = 3
_IDS_WIDTH = 24


@dataclass(frozen=True)
class View:
    data: dict[str, Any]
    fitted: bool = True
    """Otherwise it takes as many lines as it needs."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        data, width = self.data, options.max_width
        most = min(_MOST_WRAPPED, max(1, console.height // 10)) if self.fitted else None
        top = [_title(data), *_listing("Faults", _faults(data), width, most), Text()]
        flow = [
            Text(),
            *_listing("Sent", _types(data), width, most),
            *_listing("Dropped", _drops(data), width, most),
            *_listing("Now", _under_way(data), width, most),
        ]
        nodes, log = data["nodes"], [_line(line) for line in data["lines"]]
        if self.fitted:
            # Two lines stay free, so that the last view and the prompt fit once it has ended.
            room = console.height - len(top) - len(flow) - 2
            table = list(_table(nodes, max(2, room - 2 - _LEAST_LINES)))
            log = log[max(0, len(log) - (room - len(table) - 1)) :]
        else:
            table = list(_table(nodes, len(nodes)))
        lines = [*top, *table, *flow, *([Text(), *log] if log else [])]
        for line in lines[: console.height] if self.fitted else lines:
            line.expand_tabs()
            line.truncate(width, overflow="ellipsis")
            yield line


def _title(data: dict[str, Any]) -> Text:
    running = sum(node["state"] == "running" for node in data["nodes"])
    return Text.assemble(
        (data["algorithm"], "bold"),
        f" on {data['backend']}, up for {data['uptime']:.0f}s, "
        f"{running} of {plural(len(data['nodes']), 'node')} running, "
        f"{plural(data['messages'], 'message')}",
    )


def _faults(data: dict[str, Any]) -> list[Text]:
    return [Text(fault, "yellow") for fault in data["faults"]]


def _types(data: dict[str, Any]) -> list[Text]:
    """Lists the rate of each type of message: the active ones first, as the last may not fit."""
    rates = {name: each["per_second"] for name, each in data["types"].items()}
    return [
        Text(f"{printable(name)} {_rate(rates[name])}/s", "" if rates[name] else "dim")
        for name in sorted(rates, key=lambda name: not rates[name])
    ]


def _drops(data: dict[str, Any]) -> list[Text]:
    return [
        Text(
            f"{reason} {_rate(each['per_second'])}/s ({each['total']:,} in all)",
            "yellow" if each["per_second"] else "dim",
        )
        for reason, each in data["dropped"].items()
        if each["total"]
    ]


def _under_way(data: dict[str, Any]) -> list[Text]:
    held = Text(f"{data['held']:,} held", "yellow" if data["held"] else "dim")
    return [Text(f"{data['in_flight']:,} in flight"), held]


def _listing(label: str, items: list[Text], width: int, most: int | None) -> list[Text]:
    """Breaks lines only between items, and counts those that find no room."""
    lines = [Text.assemble((f"{label:<9}", "bold"), items[0] if items else ("none", "dim"))]
    for index, item in enumerate(items[1:], 1):
        last, more = len(lines) == most, len(items) - index
        spare = len(f" · {more} more") if last and more > 1 else 0
        if len(lines[-1]) + len(item) + 3 + spare <= width:
            lines[-1].append(" · ", "dim").append(item)
        elif last:
            lines[-1].append(f" · {more} more", "dim")
            break
        else:
            lines.append(Text.assemble(" " * 9, item))
    return lines


def _table(nodes: list[Node], room: int) -> Iterator[Text]:
    rows, hidden = _rows(nodes, room)
    names = [shorten(_ids(row), _IDS_WIDTH) for row in rows]
    width = max(map(len, ["node", *names]))
    yield Text(
        f"{'node':<{width}}  {'state':<8} {'sent/s':>7} {'recv/s':>7} calls  reports", "bold"
    )
    for name, row in zip(names, rows, strict=True):
        sent, received, calls = (
            sum(node[key] for node in row)
            for key in ("sent_per_second", "received_per_second", "open_calls")
        )
        state, error = row[0]["state"], row[0]["error"]
        gap = " " if row[0]["reports"] else ""
        yield Text.assemble(
            f"{name:<{width}}  ",
            (f"{state:<8}", STATE_STYLES[state]),
            (f" {_rate(sent):>7}", "" if sent else "dim"),
            (f" {_rate(received):>7}", "" if received else "dim"),
            (f" {calls:>5}  ", "" if calls else "dim"),
            reports_text(row[0]) or ("" if error else ("-", "dim")),
            (f"{gap}✗ {printable(error)}", "red") if error else "",
        )
    if hidden:
        yield Text(f"… and {plural(hidden, 'more node')}", "dim")


def _rows(nodes: list[Node], room: int) -> tuple[list[list[Node]], int]:
    """Gives each node a row. If there is no room, alike nodes share one, and trouble goes first."""
    if len(nodes) <= room:
        return [[node] for node in nodes], 0
    alike: dict[tuple[str, str, bool], list[Node]] = {}
    for node in nodes:
        alike.setdefault((node["state"], reports_text(node), bool(node["error"])), []).append(node)
    rows = list(alike.values())
    if len(rows) <= room:
        return rows, 0
    rows.sort(key=lambda row: row[0]["state"] == "running" and not row[0]["error"])
    return rows[: room - 1], sum(map(len, rows[room - 1 :]))


def _ids(nodes: list[Node]) -> str:
    """Lists the nodes' ids, like `1-4,7`."""
    runs: list[list[int]] = []
    for node in nodes:
        if runs and node["id"] == runs[-1][-1] + 1:
            runs[-1].append(node["id"])
        else:
            runs.append([node["id"]])
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _line(line: dict[str, Any]) -> Text:
    prefix = log_prefix(line["time"], line["node"])
    return Text.assemble((prefix, "dim"), (line["text"], _LINE_STYLES[line["kind"]]))


def _rate(per_second: float) -> str:
    return f"{per_second:.1f}" if 0 < per_second < 10 else f"{per_second:,.0f}"
