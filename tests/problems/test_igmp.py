"""IGMP's timers, in the RFC's own seconds."""

import pytest

from partita.problems import find
from partita.problems.igmp.run import GENERAL, named, read_run
from tests.problems.test_routing import run, shipped
from tests.support import trial

IGMP = find("igmp")


def seconds(history, events):
    return [event.time / history.scenario.params["second"] for event in events]


def test_both_routers_drop_a_group_two_seconds_after_its_last_member():
    history = shipped("igmp-leave")
    for log in read_run(history).routers:
        assert seconds(history, log.reports) == pytest.approx([0, 25 + 2], abs=0.25)
    assert IGMP.measure(history)["leave latency (protocol s)"] == pytest.approx(2, abs=0.25)


def test_version_1_drops_it_260_seconds_after_the_last_report():
    history = shipped("igmp-version-1")
    (router,) = read_run(history).routers
    last, dropped = seconds(history, [named(router.heard, "Report")[-1], router.reports[-1]])
    assert dropped - last == pytest.approx(260)


def test_the_next_router_takes_over_after_255_seconds_and_yields_again():
    history = shipped("igmp-takeover")
    asked = [seconds(history, named(r.sent, "Query", GENERAL)) for r in read_run(history).routers]
    assert asked == [[0], [0, pytest.approx(255, abs=0.1)], [pytest.approx(280), *asked[2][1:]]]


def test_twenty_members_send_about_one_report_a_query():
    hosts = list(range(2, 22))
    history, judgement = run(
        trial(
            algorithm="igmp",
            topology={"lans": {"a": [1, *hosts]}, "hosts": hosts},
            params={"second": "1s"},
            workload={"changes": [{"join": hosts}], "watch": "1300s"},
        )
    )
    (router,) = read_run(history).routers
    queries = [query for query in router.sent if query.time > 30]
    reports = [report for report in router.heard if report.time > 30]
    assert (judgement.verdict, len(queries)) == ("pass", 11)
    assert len(reports) <= len(queries) + 2


def test_a_round_trip_longer_than_a_second_leaves_the_model():
    assert IGMP.model.departures(trial(algorithm="igmp", params={"second": "10ms"}).scenario)
