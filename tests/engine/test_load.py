"""A load gives a slow cluster its time, and fails one that stops answering."""

import pytest

from partita.model.faults import Fault
from tests.loads import simulated_loads
from tests.patches import reference_with

GET = "    async def get(self, request: Request) -> Result:\n"
SLOW_LINKS = Fault("delay", delay=(0.02, 0.02))
LOSS = Fault("loss", rate=0.1)


def raft_whose_get(line):
    return reference_with("raft", {GET: f"{GET}        {line}\n"})


@pytest.mark.parametrize("name", ["raft", "primary-backup", "abd"])
def test_each_load_catches_a_get_that_returns_garbage(name):
    wrong = reference_with(name, {GET: GET + "        return Result(value='garbage')\n"})
    statuses = [each.statuses["linearizability"] for each in simulated_loads(name, wrong)]
    assert statuses == ["broken", "broken"]


def test_a_request_may_take_as_long_as_the_handout_allows():
    (judgement,) = simulated_loads("raft", raft_whose_get("await asyncio.sleep(19)"), loads=1)
    assert judgement.statuses["liveness"] == "kept"


@pytest.mark.parametrize(
    ("between", "status"), [((), "broken"), ((SLOW_LINKS,), "broken"), ((LOSS,), "not-judged")]
)
def test_requests_left_unanswered_are_blamed_unless_links_lose_messages(between, status):
    wrong = raft_whose_get("await asyncio.Event().wait()")
    workload = {"reads": 0.1, "probes": False}
    _, second = simulated_loads("raft", wrong, between=between, workload=workload)
    assert second.statuses["liveness"] == status


@pytest.mark.parametrize("name", ["raft", "abd"])
def test_clients_that_wait_for_a_lost_majority_are_no_failure(name):
    crashes = [Fault("crash", node) for node in (1, 2, 3)]
    _, second = simulated_loads(name, between=crashes)
    assert second.verdict == "inconclusive" and "no request was answered" in second.reason
