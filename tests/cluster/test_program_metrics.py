"""The hub counts a program's calls by their own names, and serves the program's own page."""

import asyncio
import socket
from pathlib import Path

import pytest

from partita.cluster.hub.programs.own_pages import (
    MAX_PAGE_BYTES,
    UnusablePage,
    families_of,
    fetch_page,
)
from partita.model.metrics import MAX_NAMES, BoundedNames
from partita.node.own_metrics import page_of
from tests.cluster.test_adapters import save
from tests.cluster.test_metrics import above_zero, fetch
from tests.support import eventually, partita, partita_json


def test_a_standing_program_is_counted_by_its_own_rpcs(cluster_name):
    with (save("lock") / "partita.yaml").open("a") as file:
        file.write("env: {METRICS_PORT: '{metrics_port}'}\nmetrics: /metrics\n")
    keys = "own_protocol: true\nadapter: lock/lock_adapter.py\n"
    Path("s.yaml").write_text("algorithm: ricart-agrawala\nnodes: 2\n" + keys)
    partita("up", "s.yaml", "--impl", "lock", "--backend", "process")
    partita("call", 2, "Acquire")
    watched = partita_json("watch", "--duration", "10ms")
    assert {name: each["total"] for name, each in watched["types"].items()} == {
        "Lock": 1,
        "Lock reply": 1,
    }
    expected = {
        "messages_sent_total 2 Lock": 1,
        "messages_received_total 1 Lock": 1,
        "messages_sent_total 1 Lock reply": 1,
        "messages_received_total 2 Lock reply": 1,
        "peer_calls_total 2 Lock OK": 1,
        "client_calls_total 2 Acquire OK": 1,
        "call_duration_seconds_count 2 Acquire": 1,
        "tickets_total printer 1": 1,
    }
    eventually(lambda: expected.items() - above_zero(fetch(watched["metrics"])).items(), set())


def test_a_page_is_labelled_and_held_to_the_rules():
    page = b'up 1\nvotes{node="a\\"b"} 2\nvotes{node="c"} 3\npartita_calls_open 9\n'
    assert above_zero(page_of(families_of(7, page))) == {
        'votes a"b 7': 2,
        "votes c 7": 3,
        "metrics_left_out up 7 bad name": 1,
        "metrics_left_out partita_calls_open 7 bad name": 1,
    }
    with pytest.raises(UnusablePage, match="not Prometheus text"):
        families_of(7, b"<html>Hello there</html>")


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (b"HTTP/1.0 404 No\r\n\r\n", "status 404"),
        (b"HTTP/1.0 200 OK\r\n\r\n" + b"#" * (MAX_PAGE_BYTES + 1), "page too large"),
    ],
    ids=["missing", "large"],
)
def test_a_page_that_is_of_no_use(response, reason):
    async def fetch_from_a_stand_in():
        ours, theirs = socket.socketpair()
        with theirs:
            await asyncio.gather(fetch_page(ours, "/"), asyncio.to_thread(theirs.sendall, response))

    with pytest.raises(UnusablePage, match=reason):
        asyncio.run(fetch_from_a_stand_in())


def test_a_program_cannot_make_labels_without_end():
    names = BoundedNames()
    assert len({names.of(f"Rpc{number}") for number in range(1000)}) == MAX_NAMES + 1
    assert (names.of("Rpc0"), names.of("Rpc999")) == ("Rpc0", "other")
