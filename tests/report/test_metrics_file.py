import json
from collections import Counter
from pathlib import Path

import pytest

from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.trace import Drop
from partita.problems import find
from partita.report.metrics_file import Family, Series, read_metrics, write_metrics
from partita.runner.experiment import run_trial
from tests.support import of_kind, trial

FILE = Path("metrics.jsonl")


def simulate(algorithm, **scenario):
    reference = read_solution(find(algorithm).reference)
    outcome = run_trial(trial(algorithm=algorithm, **scenario), reference, "sim")
    write_metrics(FILE, outcome, scraped=False)
    return outcome, read_metrics(FILE)


def points(family):
    return {" ".join(series.labels.values()): series.points for series in family.series}


def test_a_short_run_has_dozens_of_samples_and_the_right_totals():
    workload = {"entries": 4, "think": 0, "hold": "5ms"}
    outcome, metrics = simulate("ricart-agrawala", nodes=3, workload=workload)
    sent = points(metrics["partita_messages_sent_total"])
    assert {name: each[-1][1] for name, each in sent.items()} == {
        f"{node} {type}": 8 for node in (1, 2, 3) for type in ("Request", "Reply")
    }
    times = [json.loads(line)["time"] for line in FILE.read_text().splitlines()[1:]]
    assert times == sorted(times)
    assert times[-1] < 0.2 and len(set(times)) >= 24
    assert [each[-1][1] for each in points(metrics["partita_calls_open"]).values()] == [0, 0, 0]
    calls = metrics["partita_call_duration_seconds"]
    counts = [each.points[-1][1] for each in calls.series if each.name.endswith("_count")]
    assert (calls.type, counts, outcome.judgement.verdict) == ("summary", [4] * 6, "pass")


def test_the_trace_gives_the_active_faults_and_the_drops():
    faults = [
        {"at": 1, "crash": 3, "for": 2},
        {"at": 1, "partition": [[1], [2]]},
        {"at": 2, "partition": [[1, 2], [3]]},
        {"at": 2, "pause": 2},
        {"at": 3, "resume": 2},
        {"at": 4, "heal": "all"},
        {"at": 5, "loss": 0.5, "for": 2},
        {"at": 6, "loss": 0.5, "for": 2},
    ]
    outcome, metrics = simulate("bully", nodes=3, duration=10, faults=faults)
    assert points(metrics["partita_faults_active"]) == {
        "3 crash": [(1, 1), (3, 0)],
        "partition": [(1, 1), (4, 0)],
        "2 pause": [(2, 1), (3, 0)],
        "loss": [(5, 1), (6, 2), (7, 1), (8, 0)],
    }
    dropped = points(metrics["partita_messages_dropped_total"])
    assert {reason: each[-1][1] for reason, each in dropped.items()} == Counter(
        drop.reason for drop in of_kind(outcome, Drop)
    )
    assert "loss" in dropped


def test_a_header_without_metrics_opens():
    FILE.write_text(
        '{"format": 1, "scraped": true}\n'
        '{"time": 1, "name": "partita_call_duration_seconds_sum", "labels": {}, "value": 2}\n'
        '{"time": 2, "name": "partita_call_duration_seconds_sum", "labels": {}, "value": 3}\n'
        '{"time": 2, "name": "other", "labels": {"node": "1"}, "value": 4}\n'
    )
    assert read_metrics(FILE) == {
        "partita_call_duration_seconds": Family(
            "histogram",
            "How long client calls took.",
            [Series("partita_call_duration_seconds_sum", {}, [(1, 2), (2, 3)])],
        ),
        "other": Family("unknown", "", [Series("other", {"node": "1"}, [(2, 4)])]),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read"),
        ("", "not a file of metrics"),
        ('{"format": 1, "scraped": true}\n{"time": 1, "name"', "not a file of metrics"),
        ('{"format": 1, "scraped": true}\n[]', "not a file of metrics"),
        ('{"format": 2}', "upgrade Partita"),
    ],
)
def test_a_bad_file_is_one_sentence(text, message):
    if text is not None:
        FILE.write_text(text)
    with pytest.raises(InputError, match=message):
        read_metrics(FILE)
