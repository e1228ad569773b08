import asyncio
import io
import os
import pty
import signal
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from rich.console import Console

from partita.problems import find
from partita.report.watch_data import watch_data
from partita.report.watch_view import View
from partita.standing.cluster import connect
from tests.support import eventually, partita, partita_json

NOISY = """
class Solution(Lcr):
    def elect(self, request):
        super().elect(request)
        print("[bold]loud[/bold] \\x1b[2J")
        raise ValueError("[/red] \\x1b]0;title\\x07")
"""
LEAVES_THE_SCREEN = "\x1b[?1049l"


@contextmanager
def watching():
    """Gives `watch` on a terminal of 80 by 24, and a function that reads until it sees a text."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    os.set_blocking(ours, False)
    output = bytearray()

    def read_until(text):
        def seen():
            with suppress(OSError):
                output.extend(os.read(ours, 1 << 16))
            return text.encode() in output

        eventually(seen, True)
        return output.decode(errors="replace")

    command, env = [sys.executable, "-m", "partita", "watch"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as watch:
        os.close(theirs)
        try:
            yield watch, read_until
        finally:
            watch.kill()
            os.close(ours)


async def glance(name):
    async with connect(name) as standing:
        return standing, await standing.glance(0)


def test_watch_a_cluster_until_ctrl_c_and_until_it_goes_down(cluster_name):
    assert "no cluster is up" in partita("watch", status=2).stderr
    Path("noisy.py").write_text(find("lcr").reference.read_text("utf-8") + NOISY, "utf-8")
    partita("up", "lcr", "--nodes", 3, "--impl", "noisy.py", "--backend", "process")
    _, before = asyncio.run(glance(cluster_name))
    partita("call", 3, "Elect", status=1)
    eventually(lambda: sum(asyncio.run(glance(cluster_name))[1].traffic.received.values()), 6)
    partita("pause", 1)

    data = partita_json("watch", "--duration", "1ms")
    assert data["faults"] == ["pause 1"]
    assert data["types"] == {n: {"total": 3, "per_second": 0} for n in ("Candidate", "Elected")}
    assert [line["kind"] for line in data["lines"]] == ["log", "failure", "fault"]

    standing, now = asyncio.run(glance(cluster_name))
    now = replace(now, status=replace(now.status, time_s=before.status.time_s + 4))
    rates = watch_data(standing, before, now)
    assert rates["types"]["Elected"]["per_second"] == 0.75
    assert {(n["sent_per_second"], n["received_per_second"]) for n in rates["nodes"]} == {
        (0.5, 0.5)
    }

    snapshot = partita("watch", "--duration", "1ms").stdout
    assert "1     paused         0       0     0  Leader{id: 3}" in snapshot
    assert r"[bold]loud[/bold] \x1b[2J" in snapshot
    assert "\x1b" not in snapshot

    with watching() as (first, read_first), watching() as (second, read_second):
        assert "\x1b]0;" not in read_first(r"[/red] \x1b]0;title")
        first.send_signal(signal.SIGINT)
        read_first(LEAVES_THE_SCREEN)
        read_second("pause 1")
        partita("crash", 2)
        read_second("crash 2")
        partita("down")
        assert LEAVES_THE_SCREEN in read_second("The cluster is down.")
        assert (first.wait(60), second.wait(60)) == (0, 0)


def drawn(nodes, width, height):
    data = {"algorithm": "bully", "backend": "process", "uptime": 1, "messages": 0, "nodes": nodes}
    data |= {"faults": [f"cut 1→{n}" for n in range(40)], "types": {}, "dropped": {}}
    lines = [{"time": n, "node": 1, "kind": "log", "text": f"line {n}"} for n in range(50)]
    console = Console(file=io.StringIO(), width=width, height=height)
    console.print(View(data | {"in_flight": 0, "held": 0, "lines": lines}))
    return console.file.getvalue().splitlines()


def twenty(leader_of):
    figures = {"sent_per_second": 1, "received_per_second": 2, "open_calls": 0, "error": None}
    return [
        {"id": n, "state": "paused" if n == 17 else "running", **figures}
        | {"reports": {"Leader": {"id": leader_of(n)}}}
        for n in range(1, 21)
    ]


def test_alike_nodes_share_a_row_where_twenty_do_not_fit():
    lines = drawn(twenty(lambda n: 20), 80, 24)
    assert "1-16,18-20  running       19      38     0  Leader{id: 20}" in lines
    assert "17          paused       1.0     2.0     0  Leader{id: 20}" in lines
    assert lines[-1].endswith("line 49")


@pytest.mark.parametrize(("width", "height"), [(80, 24), (30, 8), (200, 60)])
def test_the_view_fits_and_keeps_the_node_in_trouble(width, height):
    lines = drawn(twenty(lambda n: n), width, height)
    assert len(lines) <= height and max(map(len, lines)) <= width
    assert any(line.startswith("17    paused") for line in lines)
