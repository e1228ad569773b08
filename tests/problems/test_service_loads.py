"""What a load makes of right and wrong services, the second load as well as the first."""

import pytest

from partita.model.faults import Fault
from partita.model.trace import Report
from partita.problems.dht.circle import Circle
from partita.problems.dht.config import config_of
from partita.problems.dht.ring import standing_ring
from tests.loads import simulated_loads
from tests.patches import reference_with
from tests.support import trial

FOUND = "Value(found=True, value=reply.item.value, version=reply.item.version)"
ANSWER = "return wire.Answer(code=code, result=result)"
FETCHED = "return Page(documents=(await self.call(server, Select(url=url))).documents)"
HITS = "holders=sorted(self.hits.pop(query.id))"

WRONG = [
    ("chord", "integrity", FOUND, "Value(found=True, value='junk', version=reply.item.version)"),
    ("chord", "integrity", FOUND, "Value(found=True, value='junk')"),
    ("chord", "get", FOUND, "Value()"),
    ("chord", "owner", "return Owner(owner=owners[0])", "return Owner(owner=self.id)"),
    ("rpc-binding", "integrity", ANSWER, "return wire.Answer(code=code, result='junk')"),
    ("rpc-binding", "availability", ANSWER, "return wire.Answer(code=wire.UNAVAILABLE)"),
    (
        "rpc-binding",
        "binding",
        "yield Endpoint(address.server, address.port)",
        "for port in range(5001, 5005):\n                    yield Endpoint(address.server, port)",
    ),
    (
        "rpc-semantics",
        "results",
        "result=result_of(reply.result())",
        "result=Result(receipt='junk')",
    ),
    ("rpc-stubs", "copy-restore", "variable.value = unpack(kind, results)", "pass"),
    ("rmi", "one-state", "wire.Outcome(total=reply.total,", "wire.Outcome(total=7,"),
    ("three-tier", "freshness", FETCHED, "return Page()"),
    ("three-tier", "results", FETCHED, "return Page(documents=[Document(url=url, text='junk')])"),
    ("napster", "completeness", "listing.holders if listing else []", "[]"),
    ("napster", "integrity", "listing.holders if listing else []", "[2, 3, 4, 5]"),
    ("napster", "fallback", "Copy(found=True, content=content)", "Copy()"),
    ("napster", "download", "Copy(found=True, content=content)", "Copy(found=True)"),
    ("gnutella", "completeness", HITS, "holders=[]"),
    ("gnutella", "ttl", 'ttl=self.params["ttl"])', "ttl=9)"),
    ("super-peer", "completeness", HITS, "holders=[]"),
    ("mailbox", "integrity", "text=message.text)", "text='junk')"),
    ("mailbox", "integrity", "return letter", "return Letter(sender=2, text='junk')"),
    ("group-call", "replies", "Answer(member=m, result=r)", "Answer(member=m)"),
    ("group-call", "validity", "self.report(Execution(caller=sender, text=message.text))", "pass"),
    ("active-replication", "right-answer", "   return result\n", "   return Result(balance=1)\n"),
    (
        "active-replication",
        "liveness",
        "self.report(Applied(id=ordered.operation.id, result=result))",
        "pass",
    ),
    ("volunteer-computing", "exactly-once", "Total(sum=self.total)", "Total(sum=1)"),
    ("two-phase-commit", "non-triviality", "await self.all_vote_yes(transaction)", "False"),
    (
        "two-phase-commit",
        "termination",
        "self.decide(transaction, commit=message.commit)",
        "self.log(transaction, 'committed')",
    ),
    ("three-phase-commit", "non-triviality", "votes.get(node) for", "False for"),
    ("byzantine-generals", "validity", "return Order(attack=attack)", "return Order()"),
    (
        "chandy-lamport",
        "conservation",
        "node=self.id, balance=self.balance)",
        "node=self.id, balance=0)",
    ),
    (
        "chandy-lamport",
        "transfers-never-stop",
        "self.send(request.to, Money(id=request.id, amount=request.amount))",
        "pass",
    ),
]
ALGORITHMS = list(dict.fromkeys(name for name, *_ in WRONG))
SURVIVE_A_CRASH = {
    "chord": 3,
    "rpc-binding": 3,
    "three-tier": 2,
    "napster": 3,
    "gnutella": 1,
    "super-peer": 1,
    "volunteer-computing": 3,
    "two-phase-commit": 3,
    "three-phase-commit": 3,
}


def loads(name, solution=None, **keys):
    """A needless abort counts only from two timeouts into a load."""
    duration = "1.3s" if "commit" in name else "500ms"
    return simulated_loads(name, solution, **{"duration": duration, **keys})


def broken(judgement):
    return [violation.property for violation in judgement.violations]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_reference_passes_one_load_after_another(name):
    assert [each.verdict for each in loads(name, loads=3)] == ["pass"] * 3


@pytest.mark.parametrize(("name", "promise", "right", "wrong"), WRONG)
def test_every_load_fails_a_wrong_answer(name, promise, right, wrong):
    for judgement in loads(name, reference_with(name, {right: wrong})):
        assert promise in broken(judgement), judgement


@pytest.mark.parametrize(("name", "node"), SURVIVE_A_CRASH.items())
@pytest.mark.parametrize("moves", [["crash"], ["crash", "restart"]], ids="-".join)
def test_a_crash_between_loads_fails_no_reference(name, node, moves):
    judgements = loads(name, between=[Fault(move, node) for move in moves])
    assert [each.verdict for each in judgements] == ["pass"] * 2, judgements


def test_chord_is_judged_once_it_has_closed_a_gap():
    forgetful = reference_with("chord", {FOUND: "Value()"})
    _, second = loads("chord", forgetful, between=[Fault("crash", 3)], duration="4s")
    assert broken(second) == ["get"]


def test_a_load_sees_chord_return_the_items_of_the_load_before():
    cached = {
        "self.size: int =": "self.seen = {}; self.size: int =",
        "return Value(found=True": "reply = self.seen.setdefault(request.key, reply); "
        "return Value(found=True",
    }
    first, second = loads("chord", reference_with("chord", cached))
    assert (broken(first), broken(second)) == ([], ["get"])


def test_a_ring_whose_tables_are_never_right_does_not_pass_a_load():
    mute = reference_with("chord", {"if table != self.reported:": "if False:"})
    (judgement,) = loads("chord", mute, loads=1, params={"period": 0.1, "timeout": 0.05})
    assert judgement.verdict == "inconclusive" and "never became steady" in judgement.reason


def test_a_node_that_has_left_with_an_old_table_is_no_member():
    scenario = trial(algorithm="chord", nodes=4).scenario
    before, after = (Circle(config_of(scenario), nodes) for nodes in ([1, 2, 3, 4], [1, 2, 4]))
    tables = {3: before.table(3)} | {node: after.table(node) for node in after.members}
    reports = [Report(0, node, "Table", each.SerializeToString()) for node, each in tables.items()]
    ring = standing_ring(scenario, reports)
    assert ring.circle.members == [1, 2, 4] and ring.is_steady()


def test_every_load_fails_a_server_that_takes_the_client_s_own_challenge():
    trusting = {
        "if message.challenge != challenge:": "if not message.challenge:",
        "endpoint.challenge = reply.challenge": "endpoint.challenge = self.random.randbytes(16)",
    }
    workload = {"guarded": 1, "replays": 0, "wrong": 0}
    judgements = loads("rpc-binding", reference_with("rpc-binding", trusting), workload=workload)
    assert [broken(each) for each in judgements] == [["replay"]] * 2


def test_a_receive_that_an_earlier_load_left_waiting_may_take_a_letter():
    *_, last = loads("mailbox", loads=3, between=[Fault("crash", 4)], seed=3)
    assert last.verdict == "inconclusive" and "still open" in last.reason


def test_a_replica_may_rely_on_ids_being_unique_across_loads():
    once = "self.ids = getattr(self, 'ids', set()); assert request.id not in self.ids; "
    submit = "self.send(self.sequencer, Submit("
    strict = reference_with(
        "active-replication", {submit: f"{once}self.ids.add(request.id); {submit}"}
    )
    assert [each.verdict for each in loads("active-replication", strict)] == ["pass"] * 2
