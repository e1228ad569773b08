"""A fault excuses only the stretch that it meets, and what no run has tested is not judged."""

import pytest

from tests.patches import reference_with
from tests.simulator import simulate
from tests.support import properties, trial
from tests.tampering import run

FOUND = "Value(found=True, value=reply.item.value, version=reply.item.version)"
WAIT = 'timeout=self.params["timeout"])'
EXPIRY = 'call_later(self.params["deadline"],'
LISTED = "listing.holders if listing else []"
HITS = "holders=sorted(self.hits.pop(query.id))"


def slight_clock(node):
    return {"at": "0s", "clock": {"node": node, "offset": "1ms"}}


def pause(node, at, lasts):
    return {"at": at, "pause": node, "for": lasts}


def cut(at, lasts):
    return {"at": at, "cut": [1, 2], "for": lasts}


SLOW_WORKERS = {"workload": {"compute": "300ms"}}
MAYBE = {"workload": {"semantics": "maybe"}}


@pytest.mark.parametrize(
    ("name", "promise", "mistake", "keys"),
    [
        ("chord", "get", {FOUND: "Value()"}, {"faults": [pause(2, "1ms", "1ms")]}),
        ("chord", "get", {FOUND: "Value()"}, {"faults": [cut("1ms", "50ms")]}),
        (
            "rpc-semantics",
            "maybe",
            {WAIT: "timeout=0.001)"},
            {"faults": [slight_clock(2)], **MAYBE},
        ),
        (
            "volunteer-computing",
            "deadlines",
            {EXPIRY: "call_later(0.1,"},
            {"faults": [slight_clock(1), pause(1, "1s", "100ms")], **SLOW_WORKERS},
        ),
        (
            "volunteer-computing",
            "no-idling",
            {EXPIRY: "call_later(9,"},
            {"faults": [pause(2, "0s", "1ms")], "workload": {"slow": [3], "slow_compute": "2s"}},
        ),
        ("napster", "completeness", {LISTED: "[]"}, {"faults": [cut("300ms", "100ms")]}),
        ("super-peer", "completeness", {HITS: "holders=[]"}, {"faults": [pause(2, "0s", "5ms")]}),
        ("gnutella", "completeness", {HITS: "holders=[]"}, {"faults": [cut("2900ms", "100ms")]}),
    ],
)
def test_a_fault_elsewhere_excuses_no_mistake(name, promise, mistake, keys):
    made = trial(algorithm=name, duration="3s", **keys)
    assert promise in properties(simulate(made, reference_with(name, mistake), detailed=False))


@pytest.mark.parametrize(
    ("name", "node"),
    [("rpc-semantics", 2), ("volunteer-computing", 1), ("mailbox", 1), ("napster", 1)],
)
def test_a_pause_excuses_the_stretch_that_it_meets(name, node):
    outcome = run(name, duration="2s", faults=[pause(node, "200ms", "1s")])
    assert outcome.judgement.verdict == "pass", outcome.judgement


@pytest.mark.parametrize(
    ("name", "untested", "keys"),
    [
        ("chord", {"join"}, {}),
        ("chord", {"join", "fingers"}, {"params": {"lookup": "linear"}}),
        ("rpc-binding", {"authorization", "replay", "secrecy"}, {"workload": {"guarded": 0}}),
        ("rpc-semantics", {"exactly-once", "at-most-once", "at-least-once"}, MAYBE),
        ("rmi", {"references"}, {"workload": {"links": 0, "moves": 0}}),
        ("three-tier", {"freshness", "ranking", "placement"}, {"workload": {"kinds": "search"}}),
        ("napster", {"withdrawal"}, {}),
        ("group-call", {"replies", "message-cost"}, {"workload": {"wanted": 0}}),
        ("two-phase-commit", {"durability", "non-triviality"}, {"workload": {"refusers": [2]}}),
        ("three-phase-commit", {"one-backup"}, {}),
        ("chandy-lamport", {"recovery"}, {}),
    ],
)
def test_what_a_run_did_not_test_is_not_judged(name, untested, keys):
    reasons = run(name, **keys).judgement.properties
    assert {promise for promise, reason in reasons.items() if reason} == untested
