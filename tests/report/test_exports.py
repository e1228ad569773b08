"""`partita report`: what it reads, and the files that it writes."""

import csv
import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from partita.model import trace
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.shapes import Shape
from partita.report import exports
from partita.report.fault_tracker import bands
from partita.report.page import scene
from partita.report.page.curves import curves
from partita.report.page.places import places
from partita.report.record import Record, read_record
from tests.support import ROOT, no_tie_break, partita, partita_json, trial


def record_of(*events, **result):
    return Record(trial(algorithm="ricart-agrawala", nodes=3).scenario, events, result)


def svg_texts(path):
    return [each.text for each in ElementTree.parse(path).iterfind(".//{*}text")]


def shiviz_events(log):
    """Reads the log as ShiViz does, with the pattern on its first line."""
    pattern, delimiter, rest = log.split("\n", 2)
    assert delimiter == ""
    found = list(re.finditer(pattern.replace("(?<", "(?P<"), rest))
    assert len(found) == len(rest.splitlines())
    return [(each["host"], json.loads(each["clock"]), each["event"]) for each in found]


def test_calls_can_be_left_out_of_the_svg(double_entry):
    partita_json("report", double_entry, "--svg", "all.svg")
    partita_json("report", double_entry, "--svg", "less.svg", "--hide", "Calls")
    assert "Acquire" in svg_texts("all.svg")
    assert "Acquire" not in svg_texts("less.svg")


def test_it_writes_each_export(double_entry):
    files = {"svg": "d.svg", "shiviz": "d.log", "csv": "d.csv"}
    options = [word for key, path in files.items() for word in (f"--{key}", path)]
    assert partita_json("report", double_entry, *options, "--hide", "reply") == files

    texts = svg_texts("d.svg")
    assert texts[0].startswith("✗ mutual-exclusion: nodes 1 and 2 held the lock")
    assert (texts.count("Request{timestamp: 1}"), texts.count("Reply")) == (2, 0)

    rows = list(csv.DictReader(Path("d.csv").read_text(encoding="utf-8").splitlines()))
    assert len(rows) == len(read_record(double_entry).events)
    delivery = next(row for row in rows if row["event"] == "deliver")
    send = rows[int(delivery["cause"])]
    assert (send["event"], send["node"], send["peer"]) == (
        "send",
        delivery["peer"],
        delivery["node"],
    )
    assert json.loads(delivery["fields"]) == {"timestamp": 1}

    events = shiviz_events(Path("d.log").read_text(encoding="utf-8"))
    for host in ("node1", "node2"):
        own = [clock[host] for each, clock, _ in events if each == host]
        assert own == list(range(1, len(own) + 1)) != []


def test_shiviz_clocks_follow_messages_that_arrive_and_no_others():
    record = record_of(
        trace.Send(0, 1, 2, 1, "Reply", b""),
        trace.Send(0, 1, 3, 2, "Reply", b""),
        trace.Deliver(1, 2, 1),
        trace.Drop(1, 3, 2, "loss"),
        trace.Log(2, 3, 'a\nnode1 {"node1":9} 0s forged\u2028line'),
        trace.Send(2, 2, 3, 3, "Reply", b""),
        trace.Deliver(3, 3, 3),
    )
    events = shiviz_events(exports.shiviz_log(record, range(7)).decode())
    assert [(host, clock) for host, clock, _ in events] == [
        ("node1", {"node1": 1}),
        ("node1", {"node1": 2}),
        ("node2", {"node1": 1, "node2": 1}),
        ("network", {"network": 1}),
        ("node3", {"node3": 1}),
        ("node2", {"node1": 1, "node2": 2}),
        ("node3", {"node1": 1, "node2": 2, "node3": 2}),
    ]


def test_no_cell_begins_a_formula():
    record = record_of(trace.Send(0, 1, 2, 1, "=A1", b"", where="@sum.py:1"))
    (_, row) = csv.reader(exports.events_csv(record, range(1)).decode().splitlines())
    assert {"'=A1", "'@sum.py:1"} < set(row)


def test_it_takes_the_latest_run_or_a_counterexample_of_the_first_format(failover):
    assert "no run under runs/" in partita("report", status=2).text
    shutil.copytree(failover, "runs/one")
    page = Path("runs/one/report.html")
    written = page.read_bytes()
    page.unlink()
    assert partita("report").stdout == f"{page}\n"
    assert page.read_bytes() == written

    shutil.copy(ROOT / "tests/search/format_1/counterexample.json", "old.json")
    assert partita_json("report", "old.json") == {"report": "old.html"}
    assert "✗ fail: mutual-exclusion" in Path("old.html").read_text(encoding="utf-8")


def test_it_writes_over_nothing_but_exports(double_entry):
    run = shutil.copytree(double_entry, Path("run"))
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    for option, name in (("--csv", "trace.jsonl"), ("--shiviz", "logs/node-1.log")):
        assert "is no export" in partita("report", double_entry, option, run / name, status=2).text
    assert partita_json("report", run, "--to", "1ms") == {"report": "run/excerpt.html"}
    assert {path: path.read_bytes() for path in before} == before
    assert "The violation is not among them" in (run / "excerpt.html").read_text(encoding="utf-8")


def test_an_excerpt_keeps_earlier_state_and_invents_no_violation(double_entry):
    record = read_record(double_entry)
    part = scene.scene(record, record.between(0.0005, 0.0015))
    assert part["violation"] is None
    assert [each["mine"] for each in part["earlier"]] == ["(1, 1)", "(1, 2)"]


@pytest.mark.parametrize(
    ("part", "text", "said"),
    [
        ("result.json", '{"format": 2}', "upgrade Partita"),
        ("result.json", '{"format": 1, "violations": [7]}', "result.json is damaged"),
        ("trace.jsonl", '{"format": 1}\n{"event": "se', "trace.jsonl is damaged"),
        ("trace.jsonl", '{"format": 1}\n', "trace.jsonl is cut short"),
        ("result.json", None, "is not a run's folder"),
        ("trace.jsonl", None, "cannot read"),
    ],
)
def test_a_damaged_run_is_named(failover, part, text, said):
    path = shutil.copytree(failover, Path("run")) / part
    path.unlink() if text is None else path.write_text(text)
    with pytest.raises(InputError, match=said):
        read_record(Path("run"))


def test_a_run_past_the_limit_is_shown_up_to_its_violation(monkeypatch):
    monkeypatch.setattr(scene, "MAX_REPORT_EVENTS", 100)
    events = [trace.Log(time, 1, "") for time in range(1000)]
    failed = record_of(*events, violations=[{"property": "any", "events": [400, 450]}])
    assert scene.window(failed, range(1000)) == range(360, 460)
    assert scene.scene(failed, range(360, 460))["marks"] == [40, 90]
    assert scene.window(record_of(*events), failed.between(500, None)) == range(500, 600)


def test_a_band_ends_with_what_ends_its_fault():
    slow, split = Fault("delay", delay=(1, 1), lasts_s=1), Fault("partition", groups=((1,),))
    record = record_of(
        trace.Inject(0, slow),
        trace.Inject(0, split),
        trace.Inject(0, Fault("pause", 2)),
        trace.Lift(1, slow),
        trace.Inject(1, Fault("crash", 2)),
        trace.Inject(1, split),
        trace.Inject(1, Fault("loss", rate=0.5)),
        trace.Calm(2),
        trace.Inject(3, Fault("heal")),
    )
    assert [(band.fault.kind, band.start, band.stop) for band in bands(record.history)] == [
        *(("delay", 0, 3), ("partition", 1, 5), ("pause", 2, 4)),
        *(("crash", 4, 9), ("partition", 5, 8), ("loss", 6, 7)),
    ]


def test_the_area_under_a_rate_is_the_count(failover):
    record = read_record(failover)
    (rates,) = (each for each in curves(record) if each.title == "Messages sent, per second")
    for name, points in rates.series.items():
        sent = sum(send.type == name for _, send in record.history.peer_sends)
        assert sum(rate for _, rate in points) * points[1][0] == pytest.approx(sent)
    assert len(rates.series) == 4


@pytest.mark.parametrize("kind", ["mesh", "ring", "line", "star", "tree", "grid", "random"])
@pytest.mark.parametrize("count", [1, 2, 11])
def test_no_two_nodes_share_a_place(kind, count):
    nodes, shape = tuple(range(1, count + 1)), Shape(kind)
    found = places(nodes, shape.peers(nodes), shape)
    assert len({(round(x, 1), round(y, 1)) for x, y in found}) == count
    assert all(abs(value) <= 1 for place in found for value in place)


def test_the_readme_shows_a_real_run():
    """To draw it anew: `make demo`, then `partita report --svg docs/diagram.svg`."""
    wrong = no_tie_break()
    partita("check", "ricart-agrawala", wrong, "--out", "run", status=1)
    partita("report", "run", "--svg", "now.svg")
    assert svg_texts("now.svg") == svg_texts(ROOT / "docs/diagram.svg")
