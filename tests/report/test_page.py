"""The run report, as someone with a mouse and a keyboard meets it."""

import re
from collections import Counter
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from partita.model import trace
from partita.report.page.html import page_bytes
from partita.report.record import Record
from partita.v1.mutex.ricart_agrawala_pb2 import Request
from tests.report.page import Page
from tests.support import partita_json, trial

pytestmark = pytest.mark.browser


@pytest.fixture
def page(browser):
    browser.get_log("browser")
    yield Page(browser)
    assert browser.get_log("browser") == [], "no error, and nothing that the page may not load"


def test_the_verdict_comes_first_and_the_violation_is_marked(page, double_entry):
    page.open(double_entry)
    assert page.text("body").startswith(
        "✗ fail: mutual-exclusion: nodes 1 and 2 held the lock at the same time"
    )
    assert page.count(".arrow") == 4
    assert (page.count(".mark"), page.count(".violation")) == (2, 1)
    labels = page.texts("#diagram text")
    assert (labels.count("Request{timestamp: 1}"), labels.count("holds the lock")) == (2, 2)
    one, other = (bar.rect for bar in page.all(".phase.strong"))
    assert max(one["x"], other["x"]) < min(one["x"] + one["width"], other["x"] + other["width"])
    assert page.texts("#map .node title") == ["node 1 holds the lock", "node 2 holds the lock"]
    assert "4 messages, with 2 per entry. The textbook allows 2(N−1) = 2." in page.text("#charts")


def test_a_click_shows_fields_log_lines_state_and_causal_past(page, double_entry):
    page.open(double_entry)
    page.click_event("Node 1 gets Request{timestamp: 1} from node 2")
    assert page.text("#fields table") == "timestamp 1"
    assert page.text("#logged pre") == "<img src=x onerror=alert(1)></script> 2"
    assert "mine (1, 1)" in page.text("#state")
    assert re.fullmatch(r"node 2 \S+ Request\{timestamp: 1\}", page.text("#past table"))
    lit = page.texts("#diagram .event:not([opacity]) title")
    assert sorted(each.partition(" ")[2] for each in lit) == [
        "Node 1 gets Request{timestamp: 1} from node 2",
        "Node 1 is called: Acquire",
        "Node 1 sends Request{timestamp: 1} to node 2",
        "Node 2 is called: Acquire",
        "Node 2 sends Request{timestamp: 1} to node 1",
    ]
    page.click("#related button")
    assert page.text("#inspector h2") == "Node 2 sends Request{timestamp: 1} to node 1"
    assert "no_tie_break.py:" in page.text("#inspector")


def test_node_output_stays_text(page, double_entry):
    page.open(double_entry)
    assert "<img src=x onerror=alert(1)></script> 2" in page.text("#output")
    assert page.count("img") == 0


def test_stepping_visits_every_event_and_the_topology_follows(page, double_entry):
    page.open(double_entry)
    seen, under_way = [], []
    for _ in range(page.count(".event")):
        page.press(Keys.RIGHT)
        seen.append(page.text("#inspector h2"))
        under_way.append(page.count("#map .moving"))
    assert seen == [each.partition(" ")[2] for each in page.texts(".event title")]
    assert (under_way[0], max(under_way), under_way[-1]) == (0, 2, 0)
    page.press(Keys.LEFT)
    assert page.text("#inspector h2") == seen[-2]
    page.click("[data-action=violation]")
    assert page.text("#inspector h2.marked").endswith("returns from Acquire")


def test_faults_are_bands_and_filters_hide_messages(page, failover):
    page.open(failover)
    assert page.text("h1") == "✓ pass: kept agreement, termination"
    assert (page.count(".band.crash"), page.count(".band.partition")) == (2, 1)
    assert page.count(".event.drop") > 0
    heartbeats, in_all = page.count(".arrow[data-type=Heartbeat]"), page.count(".arrow")
    assert f"{in_all} messages" in page.text("header")
    page.click("#filters input[value=Heartbeat]")
    assert page.count(".arrow") == in_all - heartbeats < in_all
    assert {"Messages sent, per second", "Request latency (ms)"} <= set(page.texts("figure h3"))
    assert page.texts("figure text").count("partition 1,2 | 3,4") >= 2

    page.click_event("Node 2 reports Leader{id: 2}")
    states = [each.split(" ", 2)[2] for each in page.texts("#map .node title")]
    assert states[1:] == ["leads", "leads", "crashed", "crashed"]
    assert page.count("#map .link.cut") == 8
    page.click_event("Node 4 reports Leader{id: 4}")
    assert "The step was cut short" in page.text("#state")


def test_it_zooms_moves_and_spaces_by_time(page, failover):
    page.open(failover)
    whole = page.count(".event")
    page.press("++++")
    page.until(lambda: 0 < page.count(".event") < whole / 3)
    before = page.texts(".event title")
    diagram = page.browser.find_element(By.ID, "diagram")
    ActionChains(page.browser).drag_and_drop_by_offset(diagram, 300, 0).perform()
    page.until(lambda: page.texts(".event title")[0] < before[0])
    page.click("[data-action=fit]")
    assert page.count(".event") == whole
    Select(page.browser.find_element(By.ID, "axis")).select_by_value("time")
    crash, split = (page.all(f".band.{kind} rect")[0].rect for kind in ("crash", "partition"))
    assert crash["width"] / split["width"] == pytest.approx(5 / 2, rel=0.02)


def test_a_hundred_thousand_events_draw_only_what_is_in_view(page):
    events = []
    for number in range(50_000):
        time, node, to = number / 1000, number % 5 + 1, (number + 1) % 5 + 1
        data = Request(timestamp=2**60 + number).SerializeToString()
        events += [trace.Send(time, node, to, number, "Request", data)]
        events += [trace.Deliver(time + 0.0005, to, number)]
    record = Record(trial(algorithm="ricart-agrawala").scenario, events, {"verdict": "pass"})
    Path("report.html").write_bytes(page_bytes(record))
    page.open(Path())
    assert 0 < page.count(".event") < 100
    page.click("[data-action=fit]")
    assert page.text(".hint").startswith("100,000 events in view")
    assert page.count("#diagram *") < 500
    page.press("]")
    assert page.text("#fields table") == f"timestamp {2**60 + 49_999}"
    assert page.count(".selected") == 1


def test_the_topology_shows_a_tree_as_it_is_flooded_pruned_and_grafted(page):
    partita_json("run", "pim-dense-flood-and-prune", "--out", "run")
    page.open(Path("run"))
    assert page.texts("#map .lan title") == ["LAN studio", "LAN office", "LAN lab"]
    assert (page.texts("#map .weight"), page.count("#map .node rect")) == (["2"], 3)
    assert page.texts("#map .key") == ["tree", "flood", "pruned", "grafted"]

    def edges_once(words):
        script = """const says = (event) => viewer.run.sentence(event).includes(arguments[0]);
            viewer.select(viewer.run.events.find(says).row)"""
        page.browser.execute_script(script, words)
        return Counter(page.texts("#map .edge title"))

    # From host 5 to host 6 are a link, and both halves of two LANs.
    assert edges_once("Node 4 gets Packet")["flood"] >= 2
    assert edges_once("Node 7 is called: Join") == {"tree": 5, "pruned": 3}
    assert edges_once("Node 1 gets Graft") == {"tree": 5, "pruned": 1, "grafted": 2}
    assert edges_once("Node 7 reports Delivery") == {"tree": 9, "pruned": 1}
