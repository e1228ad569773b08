"""How a run of an ordinary program is shown: its own rpcs by name, and few of its heartbeats."""

import io
import json
import re
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from rich.console import Console

from partita.engine.history import History
from partita.engine.recent import RecentEvents
from partita.kit.termination import unfinished_calls
from partita.model.faults import Fault
from partita.model.limits import RECENT_EVENTS
from partita.model.trace import (
    Abort,
    Deliver,
    Drop,
    End,
    Inject,
    Invoke,
    Log,
    Protos,
    Report,
    Return,
    Send,
)
from partita.model.verdict import Violation
from partita.problems import find
from partita.report import diagram, exports
from partita.report.last_output import last_output
from partita.report.open_calls import open_calls
from partita.report.page.curves import cost
from partita.report.page.html import page_bytes
from partita.report.page.scene import scene
from partita.report.page.svg import diagram_svg
from partita.report.record import Record
from partita.report.text import body
from partita.report.trace_file import read_trace, write_trace
from partita.sweep.measures import details, measures
from partita.v1.store.store_pb2 import Request
from tests.report.page import Page
from tests.support import trial

# Its file and its message have the names of Partita's own, with other fields.
PROTOS = text_format.Parse(
    """file {
      name: "partita/v1/election/election.proto" package: "partita.v1.election" syntax: "proto3"
      message_type { name: "Leader" field { name: "beat" number: 1 type: TYPE_INT32 }
                                    field { name: "load" number: 2 type: TYPE_FLOAT } }
      message_type { name: "Blob" field { name: "value" number: 1 type: TYPE_BYTES } }
      message_type { name: "Ok" field { name: "leading" number: 1 type: TYPE_BOOL } }
      service { name: "Own"
        method { name: "Ping" input_type: "Leader" output_type: "Ok" }
        method { name: "Keep" input_type: "Blob" output_type: "Ok" }
        method { name: "Vote" input_type: "Leader" output_type: "Ok" } }
    }""",
    FileDescriptorSet(),
).SerializeToString()
BULLY = find("bully")
SCENARIO = replace(trial(algorithm="bully", nodes=3).scenario, own_protocol=True)


class Trace(list):
    def __init__(self):
        super().__init__([Protos(0, PROTOS)])
        self.numbers = count(1)

    def message(self, time, node, to, type, data, call, status="", lost=None):
        number, path = next(self.numbers), f"/partita.v1.election.Own/{type.split()[0]}"
        self.append(Send(time, node, to, number, type, data, call, rpc=path, status=status))
        self.append(Drop(time, to, number, lost) if lost else Deliver(time, to, number))

    def call(self, time, node, to, rpc, data=b"", reply=b"", status="", lost=None):
        number = next(self.numbers)
        self.message(time, node, to, rpc, data, number, lost=lost)
        if not lost:
            self.message(time, to, node, f"{rpc} reply", reply, -number, status)


@pytest.fixture
def failover():
    """Each heartbeat differs from the last, and 600 of them surround the few steps that matter."""
    trace = Trace()
    for beat in range(100):
        trace.call(beat / 10, 1, 3, "Ping", bytes([8, beat + 1]), b"\x08\x01")
        trace.call(beat / 10, 2, 3, "Ping", bytes([8, beat + 1]), b"\x08\x01")
    trace.append(Inject(10, Fault("crash", 3)))
    trace.call(10.1, 1, 3, "Vote", b"\x08\x07", lost="deadline")
    trace.call(10.2, 1, 2, "Vote", b"\x08\x07", status="ABORTED: <b>busy</b>\x1b[2J")
    trace.append(Report(10.3, 1, "Leader", b"\x08\x01"))
    for beat in range(400):
        trace.call(10.4 + beat / 10, 2, 1, "Ping", bytes([8, beat % 100 + 1]))
    return trace


def printed(parts):
    Console(file=(out := io.StringIO()), width=120).print(*parts)
    return out.getvalue()


def test_the_diagram_keeps_the_few_steps_that_matter(failover):
    mark = next(at for at, event in enumerate(failover) if isinstance(event, Report))
    text = printed(diagram.draw(BULLY, [1, 2, 3], failover, [mark], 120, to_the_end=True))
    assert len(text.splitlines()) < 45 and "\x1b" not in text
    lines = [" ".join(line.split()) for line in text.splitlines()]
    at = lines.index("10.000s CRASH")
    assert lines[at + 1 : at + 4] == [
        "10.100s Vote{beat: 7} ──▶ 3",
        "✕── 3 lost (deadline)",
        "10.200s Vote{beat: 7} ──▶ 2",
    ]
    assert lines[at + 4].startswith("◀── 2 fails: ABORTED: <b>busy")
    assert "10.300s reports Leader{id: 1} ✗" in lines
    shown = text.count("Ping{")
    assert 0 < shown < 8 and f"left out: {600 - shown} Ping" in text


def test_the_call_that_set_a_fault_off_is_shown_however_long_ago():
    trace = Trace()
    trace.call(1, 1, 2, "Vote", b"\x08\x07", b"\x08\x01")
    trace.append(Inject(1, Fault("crash", 2)))
    for number in range(100):
        trace.call(2 + 2 * number, 1, 3, "Vote", b"\x08\x09")
    text = printed(diagram.draw(BULLY, [1, 2, 3], trace, [], 120, to_the_end=True))
    assert "Vote{beat: 7} ──▶ 2 ◀── 2 {leading: true} CRASH" in " ".join(text.split())


def test_a_reply_that_was_kept_waiting_has_a_row_of_its_own():
    trace = Trace()
    trace.message(0, 1, 2, "Vote", b"", 1)
    trace.message(2, 2, 1, "Vote reply", b"\x08\x01", -1)
    text = printed(diagram.draw(BULLY, [1, 2], trace, [], 120, to_the_end=True))
    assert "2.000s ◀── 2 Vote reply{leading: true}" in " ".join(text.split())


def test_a_call_that_is_never_answered_says_so():
    trace = Trace()
    trace.message(0, 1, 2, "Vote", b"", 1)
    text = printed(diagram.draw(BULLY, [1, 2], [*trace, End(9, True)], [], 120, to_the_end=True))
    assert "Vote ──▶ 2 ··· 2 no reply" in " ".join(text.split())


def stuck_behind_node_3():
    trace = Trace()
    trace += [Invoke(0, 1, 1, "Acquire", b""), Invoke(0, 3, 2, "Release", b"")]
    trace.message(0.1, 1, 2, "Vote", b"", 1)
    trace.message(0.2, 1, 3, "Vote", b"", 2)
    trace.message(0.3, 2, 3, "Vote", b"", 3)
    return trace


def test_the_node_that_the_others_wait_for_is_blamed():
    history = History(SCENARIO, [*stuck_behind_node_3(), End(9, True)])
    finding = unfinished_calls(history.for_checkers)
    assert finding.message.startswith("Release at node 3 had not returned")
    assert "Node 3 has not answered nodes 1 and 2 either" in finding.message
    violation = Violation("liveness", "", (), at_end=True)
    _, first, *others, hint = (line.plain for line in open_calls(history, violation))
    assert first == (
        "│ node 3 waits for no peer, and has not answered Release from a client; "
        "Vote from nodes 1 and 2"
    )
    assert len(others) == 2 and "a pool of fewer than 3 threads is full" in hint


def test_a_call_is_not_open_if_it_may_have_ended_or_need_not():
    def callees(trace, **end):
        history = History(SCENARIO, [*trace, End(9, True, **end)])
        return [send.to for send in history.unanswered_requests]

    trace = stuck_behind_node_3()
    trace.call(1, 1, 2, "Ping")
    assert callees(trace) == [2, 3, 3]
    assert callees(trace, abandoned=1) == [3, 3]
    assert callees([*trace, Inject(2, Fault("crash", 3)), Inject(3, Fault("restart", 3))]) == [2]
    trace.message(4, 1, 2, "Vote", b"", 1)  # A second request makes it a stream.
    assert callees(trace) == []


@pytest.mark.parametrize(
    ("protos", "data", "fields"),
    [
        (PROTOS, b"\x08\x05", {"beat": 5, "load": 0}),
        (PROTOS, b"\x15\x00\x00\xc0\x7f", {"beat": 0, "load": "nan"}),
        (b"", b"\x08\x05\x12\x02hi\x1a\x02\x08\x01", {"1": 5, "2": "hi", "3": {"1": 1}}),
        (b"\xff", b"\x08\x05\x08\x06", {"1": [5, 6]}),
        (PROTOS.replace(b"\x1a\x02Ok", b"\x1a\x02No"), b"\x08\x05", {"1": 5}),
        (PROTOS, b"\xff\xff\xff", {"bytes": 3}),
    ],
)
def test_a_message_is_decoded_as_far_as_it_can_be(protos, data, fields):
    send = Send(0, 1, 2, 1, "Ping", data, 1, rpc="/partita.v1.election.Own/Ping")
    assert body(BULLY.contract, send, protos) == fields


@pytest.mark.parametrize(("value", "shown"), [(b"a1", "a1"), (b"\xff\x00", "/wA=")])
def test_bytes_are_shown_as_text_if_they_are_printable(value, shown):
    send = Send(0, 1, 2, 1, "Keep", b"\x0a\x02" + value, 1, rpc="/partita.v1.election.Own/Keep")
    assert body(BULLY.contract, send, PROTOS) == {"value": shown}


def test_the_trace_and_the_exports_name_the_rpcs(failover):
    failover += [Invoke(60, 1, 1, "Elect", b""), Abort(60, 1, 1, "INTERNAL: oops")]
    write_trace(Path("trace.jsonl"), BULLY, SCENARIO, failover)
    assert read_trace(Path("trace.jsonl")) == failover
    lines = [json.loads(line) for line in Path("trace.jsonl").read_text().splitlines()]
    assert (lines[4]["type"], lines[4]["body"]) == ("Ping reply", {"leading": True})

    record, span = Record(SCENARIO, failover), range(len(failover))
    table = exports.events_csv(record, span).decode()
    assert "sends Vote fails: ABORTED" in table and "Elect fails: INTERNAL: oops" in table
    assert "still under way when its caller gave up" in table
    picture = ElementTree.fromstring(diagram_svg(record, span, ["Ping", "Ping reply"], None))
    assert {each.get("data-type") for each in picture.iter()} == {None, "Vote", "Vote reply"}
    assert not [each for each in picture.iter() if each.tag.endswith("}b")]


def test_the_page_links_a_call_to_its_reply_and_keeps_text_as_text(failover, browser):
    failover += [Log(60, 1, "</script><img src=x>"), End(60, settled=True)]
    mark = next(at for at, event in enumerate(failover) if isinstance(event, Report))
    broken = [{"property": "agreement", "message": "two lead", "events": [mark]}]
    record = Record(SCENARIO, failover, {"backend": "process", "violations": broken})
    Path("report.html").write_bytes(page_bytes(record))
    page = Page(browser)
    page.open(Path())
    page.click_event("Node 1 sends Vote{beat: 7, load: 0.0} to node 2")
    assert "gets Vote fails: ABORTED: <b>busy</b>" in page.text("#call")
    page.click("#call button")
    assert page.text("#call").startswith("In reply to")
    assert page.count("aside b, img") == 0
    assert page.texts("#filters label")[:2] == ["Ping600", "Ping reply600"]


def test_a_stale_read_is_drawn_without_the_calls_on_other_keys():
    trace = Trace()
    for call in range(1, 60):
        request = Request(key="x" if call in (3, 59) else "y", value=f"a{call}", session=1)
        trace.append(Invoke(call, 1, call, "Put", request.SerializeToString()))
        trace.append(Return(call, 1, call, "Put", b""))
    marks = [len(trace) - 2, len(trace) - 1]
    text = printed(diagram.draw(find("raft"), [1], trace, marks, 120, to_the_end=False))
    assert re.findall(r"Put\{.*\}", text) == [f'Put{{key: "x", value: "a{n}"}}' for n in (3, 59)]


def test_counts_are_by_its_own_rpcs_with_no_formula(failover):
    failover.append(End(60, settled=True))
    counted = cost(Record(SCENARIO, failover))
    assert counted.sent == {"Ping": 600, "Ping reply": 600, "Vote": 2, "Vote reply": 1}
    assert not counted.allowed and "textbook" not in counted.note
    columns = details(BULLY, History(SCENARIO, failover))
    assert columns["Ping messages"] == 600 and "Election messages" not in columns
    assert "messages" in measures(BULLY, History(SCENARIO, failover))


def test_a_live_page_keeps_the_protos_however_old():
    recent = RecentEvents()
    for event in [Protos(0, PROTOS * 100), *[Log(1, 1, "line")] * (RECENT_EVENTS + 1)]:
        recent.add(event)
    assert recent.events()[0] == Protos(0, PROTOS * 100)


def test_an_exception_that_ended_a_thread_is_quoted():
    stack = ["Traceback (most recent call last):", '  File "node.py", line 7', "KeyError: 3"]
    logs = [Log(1, 2, line) for line in [*stack, *["alive"] * 50]]
    events = [Protos(0, b""), *logs, *[Log(2, 1, "waiting")] * 3, Report(3, 1, "Leader", b"")]
    lines = last_output(events, Violation("agreement", "", (len(events) - 1,)))
    assert [line.plain for line in lines] == [
        "Node 2 logged an exception at 1.000s:",
        *(f"│ {line}" for line in stack),
        "Node 1's last output:",
        "│ 2.000s waiting (3 times)",
    ]


def quoted_of(logs):
    events = [Protos(0, b""), *logs, Report(9, 1, "Leader", b"")]
    return [line.plain for line in last_output(events, Violation("ring", "", (len(events) - 1,)))]


def test_an_error_in_the_handler_of_a_node_that_is_not_blamed_is_quoted():
    failed = "(its handler for Find raised _InactiveRpcError: UNAVAILABLE at node.py:3)"
    mistake = "its handler for Keep raised KeyError: 3 at node.py:7"
    logs = [Log(1, 2, failed), Log(2, 2, f"({mistake})"), Log(3, 3, f"({mistake})")]
    assert quoted_of(logs) == [
        "Node 2 had an error at 2.000s:",
        f"│ {mistake} (2 times in all)",
    ]


@pytest.mark.parametrize("node", [2, 3])
def test_the_stack_trace_of_a_failed_call_hides_no_other(node):
    start = ["Traceback (most recent call last):", '  File "node.py", line 7']
    logs = [Log(1, 2, line) for line in [*start, "KeyError: 3"]]
    logs += [Log(2, node, line) for line in [*start, "grpc._channel._InactiveRpcError: <"]]
    assert quoted_of(logs)[-1] == "│ KeyError: 3"


def test_no_garbled_trace_crashes_the_diagram(failover):
    for seed in range(40):
        random = Random(seed)
        events = [failover[0], *random.choices(failover[780:830], k=40)]
        marks = random.sample(range(len(events)), random.randint(0, 3))
        parts = diagram.draw(BULLY, [1, 2, 3], events, marks, 20 + 4 * seed, to_the_end=True)
        assert "node 1" in printed(parts) or "node 2" in printed(parts)
        broken = [{"property": "agreement", "message": "", "events": marks}]
        record = Record(SCENARIO, events, {"violations": broken})
        assert len(scene(record, range(10, len(events)))["rows"]) == len(events) - 10
