"""Writes and reads a run's metrics: a header, then one sample a line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from heapq import merge
from math import isfinite
from operator import itemgetter
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile

from partita.model.metrics import METRICS, step_ms, tick_s
from partita.report.files import reading, require_format
from partita.report.metrics_of_trace import Counted, Key, samples_of
from partita.runner.trial import Outcome

FORMAT = 1
Sample = tuple[float, Key, float]
Described = dict[str, dict[str, str]]


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    """Its family's, or for a histogram or summary that with `_bucket`, `_count` or `_sum`."""
    labels: dict[str, str]
    points: list[tuple[float, float]]
    """Times and values. The series is zero before the first, and each holds until the next."""


@dataclass(frozen=True, slots=True)
class Family:
    type: str
    help: str
    series: list[Series]


def write_metrics(path: Path, outcome: Outcome, *, scraped: bool) -> None:
    described: Described = {}
    samples = _parsed(outcome.pages, described)
    if not scraped:
        samples = _thinned(merge(samples_of(outcome.events), samples, key=itemgetter(0)), outcome)
    with TemporaryFile("w+", encoding="utf-8", dir=path.parent) as lines:
        names: dict[str, None] = {}
        for time, (name, labels), value in samples:
            names[name] = None
            sample = {"time": time, "name": name, "labels": dict(labels), "value": value}
            print(json.dumps(sample), file=lines)
        metrics = dict(_describe(name, described, scraped) for name in names)
        lines.seek(0)
        with path.open("w", encoding="utf-8", newline="\n") as file:
            print(json.dumps({"format": FORMAT, "scraped": scraped, "metrics": metrics}), file=file)
            copyfileobj(lines, file)


def read_metrics(path: Path) -> dict[str, Family]:
    """Reads the families by name. The header need not describe them."""
    families: dict[str, Family] = {}
    series: dict[Key, Series] = {}
    with (
        reading(path, "is not a file of metrics that Partita wrote.", OverflowError),
        path.open(encoding="utf-8-sig") as file,
    ):
        require_format(path, header := json.loads(file.readline()), FORMAT)
        for sample in map(json.loads, filter(str.strip, file)):
            name, labels = sample["name"], sample["labels"]
            if (key := (name, tuple(sorted(labels.items())))) not in series:
                series[key] = Series(name, labels, [])
                whole, about = _describe(name, header.get("metrics", {}), header["scraped"])
                family = families.setdefault(whole, Family(about["type"], about["help"], []))
                family.series.append(series[key])
            series[key].points.append((float(sample["time"]), float(sample["value"])))
    return families


def _describe(name: str, described: Described, scraped: bool) -> tuple[str, dict[str, str]]:
    """The family that a sample belongs to, with its type and help."""
    for family in (name, name.rpartition("_")[0]):
        if family in described:
            return family, described[family]
        if family in METRICS:
            type, meaning = METRICS[family]
            without_buckets = type == "histogram" and not scraped
            return family, {"type": "summary" if without_buckets else type, "help": meaning}
    return name, {"type": "unknown", "help": ""}


def _parsed(pages: Iterable[tuple[float, str]], described: Described) -> Iterator[Sample]:
    """Yields the samples of Prometheus pages, but for NaN and infinity, which JSON lacks."""
    for time, page in pages:
        from prometheus_client.parser import text_string_to_metric_families  # Slow, and rarely due.

        with suppress(ValueError):  # A page may have been cut short.
            for family in text_string_to_metric_families(page):
                name = f"{family.name}_total" if family.type == "counter" else family.name
                described.setdefault(name, {"type": family.type, "help": family.documentation})
                for sample in family.samples:
                    if isfinite(sample.value):
                        yield time, (sample.name, tuple(sample.labels.items())), sample.value


def _thinned(samples: Iterable[Sample], outcome: Outcome) -> Iterator[Sample]:
    """Yields only what has changed at each step. A run's quiet end makes no step longer."""
    events = outcome.events
    every_ms = step_ms(next((e.time for e in reversed(events) if isinstance(e, Counted)), 0))
    end_s = round(events[-1].time, 6) if events else 0
    written: dict[Key, float] = {}
    latest: dict[Key, float] = {}
    due_s = 0.0

    def flush() -> Iterator[Sample]:
        yield from ((min(due_s, end_s), k, v) for k, v in latest.items() if written.get(k) != v)
        written.update(latest)
        latest.clear()

    for time, key, value in samples:
        if time > due_s and (next_s := tick_s(time, every_ms)) > due_s:
            yield from flush()
            due_s = next_s
        latest[key] = value
    yield from flush()
