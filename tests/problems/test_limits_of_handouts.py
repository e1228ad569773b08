"""Locks, elections and stores: a solution that sits exactly on a limit of its handout passes."""

import pytest

from tests.patches import reference_with
from tests.simulator import assert_check_passes, simulate
from tests.support import properties, trial

RAFT_TIMER = "self.random.uniform(1, 2)"
ABD_GET = "        newest = await self.query(request.key)\n"


def slow_hops(handlers, seconds):
    """Patches that make a node wait so long before it deals with each message."""
    patches = {"from partita import Node": "import asyncio\nfrom partita import Node"}
    for handler, message in handlers.items():
        line = f"    def {handler}(self, sender: int, message: {message}) -> None:\n"
        waits = f"        await asyncio.sleep({seconds})\n"
        patches[line] = line.replace("def", "async def") + waits
    return patches


def slow_primary(deadlines):
    """It answers when so much of the stated deadline has passed, and needs no acks."""
    wait = f"{deadlines} * (2 * len(self.nodes) + 4) * self.failure_timeout()"
    return {"await self.wait_for_backups(self.number)": f"await asyncio.sleep({wait})"}


LCR = {"on_candidate": "Candidate", "on_elected": "Elected"}
AT_THE_LIMIT = {
    "lcr takes a second a hop": ("lcr", slow_hops(LCR, 1)),
    "floodmax takes half a second a hop": ("floodmax", slow_hops({"on_highest": "Highest"}, 0.5)),
    "bully's highest id waits too": ("bully", {" if self.higher else 0": ""}),
    "token-ring pauses and waits for as long as it may": (
        "token-ring",
        {
            "self.wanted, self.timeout_s / 2": "self.wanted, self.timeout_s",
            "self.acked, self.timeout_s": "self.acked, 2 * self.timeout_s",
        },
    ),
    "raft draws the shortest timeouts": ("raft", {RAFT_TIMER: "self.random.uniform(1, 1.2)"}),
    "raft draws the longest timeouts": ("raft", {RAFT_TIMER: "self.random.uniform(1.8, 2)"}),
    "abd reads in 20 s": ("abd", {ABD_GET: f"        await asyncio.sleep(19.9)\n{ABD_GET}"}),
}


@pytest.mark.parametrize("case", AT_THE_LIMIT)
def test_a_short_search_passes_it(case):
    name, patches = AT_THE_LIMIT[case]
    assert_check_passes(name, reference_with(name, patches), runs=30)


@pytest.mark.soak
@pytest.mark.parametrize("case", AT_THE_LIMIT)
def test_a_default_check_passes_it(case):
    name, patches = AT_THE_LIMIT[case]
    assert_check_passes(name, reference_with(name, patches))


@pytest.mark.parametrize(("hop_s", "broken"), [(1, []), (3, ["termination"])])
def test_the_deadline_of_a_large_ring_grows_with_its_hops(hop_s, broken):
    made = trial(algorithm="lcr", nodes=30, workload={"starters": [1]})
    assert properties(simulate(made, reference_with("lcr", slow_hops(LCR, hop_s)))) == broken


@pytest.mark.parametrize(("deadlines", "broken"), [(1, []), (1.02, ["liveness"])])
def test_a_deadline_under_bounded_delay_may_be_used_to_its_end(deadlines, broken):
    made = trial(algorithm="primary-backup", nodes=1, workload={"clients": 1, "requests": 1})
    solution = reference_with("primary-backup", slow_primary(deadlines))
    assert properties(simulate(made, solution)) == broken


def test_loss_that_begins_after_the_network_was_calmed_ends_too():
    serve = "        request = command.request\n        ensure_session"
    slow = reference_with("raft", {serve: "        await asyncio.sleep(10)\n" + serve})
    late_loss = {"after": {"node": 1, "writes": "entry 1"}, "loss": 1}
    workload = {"clients": 1, "requests": 1, "probes": False}
    made = trial(algorithm="raft", nodes=3, workload=workload, faults=[late_loss])
    outcome = simulate(made, slow)
    assert outcome.events[-1].touched[0] and outcome.judgement.verdict == "pass"
