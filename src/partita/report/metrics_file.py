"""A run's metrics on disk: a header, then one sample a line."""

import json
from collections import Counter
from collections.abc import Iterator
from math import ceil
from pathlib import Path
from typing import Any

from partita.model.trace import Deliver, Invoke, Return, Send
from partita.search.trial import Outcome

FORMAT = 1
Sample = tuple[float, str, dict[str, str], float]


def write_metrics(path: Path, outcome: Outcome, *, scraped: bool) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        print(json.dumps({"format": FORMAT, "scraped": scraped}), file=file)
        for time, name, labels, value in _scraped(outcome) if scraped else _counted(outcome):
            sample = {"time": time, "name": name, "labels": labels, "value": value}
            print(json.dumps(sample), file=file)


def _scraped(outcome: Outcome) -> Iterator[Sample]:
    from prometheus_client.parser import text_string_to_metric_families

    for time, page in outcome.pages:
        for family in text_string_to_metric_families(page):
            yield from ((time, s.name, s.labels, s.value) for s in family.samples)


def _counted(outcome: Outcome) -> Iterator[Sample]:
    """The simulator has nothing to scrape. Its trace gives the counters, each second they move."""
    totals: Counter[Any] = Counter()
    moved: dict[Any, None] = {}
    sends: dict[int, Send] = {}
    began: dict[int, float] = {}
    second = 1

    def add(name: str, node: int, label: str, value: str, amount: float = 1) -> None:
        totals[key := (f"partita_{name}", node, label, value)] += amount  # type: ignore[assignment]
        moved[key] = None

    def flush() -> Iterator[Sample]:
        for key in moved:
            yield second, key[0], {"node": str(key[1]), key[2]: key[3]}, totals[key]
        moved.clear()

    for event in outcome.events:
        if event.time > second:
            yield from flush()
            second = ceil(event.time)
        if isinstance(event, Send) and event.node != event.to:
            sends[event.message] = event
            add("messages_sent_total", event.node, "type", event.type)
        elif isinstance(event, Deliver) and event.message in sends:
            add("messages_received_total", event.node, "type", sends[event.message].type)
        elif isinstance(event, Invoke):
            began[event.call] = event.time
        elif isinstance(event, Return) and event.call in began:
            add("call_duration_seconds_count", event.node, "rpc", event.rpc)
            took_s = event.time - began[event.call]
            add("call_duration_seconds_sum", event.node, "rpc", event.rpc, took_s)
    yield from flush()
