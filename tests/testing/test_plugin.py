import subprocess
import sys

import pytest

from partita.engine.client import NodeDown
from partita.model.errors import InputError
from partita.v1.routing.routing_pb2 import GroupRequest, MulticastRequest
from tests.support import BACKENDS, ROOT, no_tie_break


def run_example(*options):
    command = [
        sys.executable,
        "-m",
        "pytest",
        ROOT / "examples",
        "-p",
        "no:cacheprovider",
        *options,
    ]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_documented_example_passes(backend):
    done = run_example("--partita-backend", backend)
    assert "2 passed" in done.stdout.splitlines()[-1], done.stdout
    assert done.returncode == 0


def test_the_example_fails_a_solution_without_a_tie_break():
    done = run_example("--partita-impl", no_tie_break())
    assert "Acquire at node 1 did not return" in done.stdout
    assert done.returncode == 1


def test_the_manual_shows_that_example():
    example = (ROOT / "examples/test_lock.py").read_text().split("\n\n\n")[1]
    assert example in (ROOT / "docs/testing.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("partita_backend", BACKENDS)
class TestOnEveryBackend:
    def test_check_draws_what_went_wrong(self, cluster):
        cluster.start("ricart-agrawala", no_tie_break(), nodes=2, hold=True)
        calls = [cluster.begin(node, "Acquire") for node in (1, 2)]
        assert [(sent.sender, sent.message.timestamp) for sent in cluster.held] == [(1, 1), (2, 1)]
        assert cluster.violations() == []
        cluster.release()
        assert all(call.result() is not None for call in calls)
        assert [each.property for each in cluster.violations()] == ["mutual-exclusion"]
        with pytest.raises(AssertionError, match=r"(?s)nodes 1 and 2 held.*holds the lock  ✗"):
            cluster.check()

    def test_a_crash_ends_a_call_and_a_restart_boots_anew(self, cluster):
        cluster.start("ricart-agrawala", nodes=2)
        cluster.pause(2)
        call = cluster.begin(1, "Acquire")
        with pytest.raises(TimeoutError):
            call.result(timeout=0.1)
        cluster.crash(1)
        with pytest.raises(NodeDown):
            call.result()
        cluster.resume(2)
        cluster.restart(1)
        cluster.call(2, "Acquire")
        cluster.check()


def test_a_held_message_keeps_its_fifo_link_waiting(cluster):
    cluster.start("lamport-mutex", nodes=2)
    cluster.hold("Release", sender=1)
    cluster.call(1, "Acquire")
    cluster.call(1, "Release")
    again = cluster.begin(1, "Acquire")
    assert [type(sent.message).__name__ for sent in cluster.held] == ["Release", "Request"]
    cluster.deliver("Release")
    assert (cluster.held, again.done) == ([], True)


@pytest.mark.quick
def test_reports_and_time(cluster):
    cluster.start("bully", nodes=3)
    cluster.crash(3)
    cluster.wait(60)
    assert [leader.id for leader in cluster.reports(1)] == [3, 2]
    cluster.check()


@pytest.mark.parametrize("body", ["1 / 0", "while True: pass"])
def test_a_solutions_own_failure_is_raised_with_its_line(cluster, tmp_path, body):
    source = f"from partita import Node\nclass A(Node):\n  def elect(self, request):\n    {body}"
    (tmp_path / "a.py").write_text(source)
    cluster.start("lcr", "a.py")
    with pytest.raises(AssertionError, match=r"a\.py:4"):
        cluster.call(1, "Elect")


def test_a_tests_own_mistakes_are_named(cluster):
    with pytest.raises(InputError, match=r"cluster\.start"):
        cluster.wait(1)
    cluster.start("lcr", nodes=2)
    with pytest.raises(InputError, match="Did you mean Elected"):
        cluster.hold("Electd")
    with pytest.raises(InputError, match="no node 9"):
        cluster.crash(9)
    with pytest.raises(AssertionError, match="no such message is held"):
        cluster.deliver()


@pytest.mark.parametrize("partita_backend", ["sim", "process"])
def test_routers_hear_of_a_cut(cluster):
    cluster.start("reverse-path", topology="1-2, 2-3, 1-3")
    cluster.call(2, "Join", GroupRequest(group=1))
    cluster.cut(1, 2, both=True)
    cluster.wait(1.5)
    cluster.call(1, "Multicast", MulticastRequest(group=1, text="round the cut"))
    cluster.check()
    assert [delivery.text for delivery in cluster.reports(2)] == ["round the cut"]
