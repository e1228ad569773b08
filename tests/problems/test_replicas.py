"""ABD and primary-backup: their checkers on runs that are written out, and their costs."""

import pytest

from partita.engine.figures import Phase, Reading
from partita.engine.history import History
from partita.engine.scenario_file import read_scenario
from partita.engine.source import read_solution
from partita.model.choices import Schedule
from partita.model.faults import Fault
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Deliver, End, Inject, Invoke, Report, Send
from partita.problems import find
from partita.runner.trial import Trial
from partita.v1.store import abd_pb2
from partita.v1.store.primary_backup_pb2 import Primary, State, Update
from partita.v1.store.store_pb2 import Command, Request
from tests import tampering
from tests.problems.test_store import answer, ask
from tests.simulator import simulate
from tests.support import of_kind, properties, trial

PUT = ask(1, "Put", 1, value="a")
UPDATE = Update(command=Command(request=Request(key="x", value="a", session=1, sequence=1)))


def send(node, to, message):
    return Send(0, node, to, 10 * node + to, type(message).__name__, message.SerializeToString())


def arrives(node, to, value, counter):
    copy = abd_pb2.Copy(tag=abd_pb2.Tag(counter=counter), value=value)
    sent = send(node, to, abd_pb2.Update(key="x", copy=copy))
    return sent, Deliver(0, to, sent.message)


def claims(node, id):
    return Report(0, node, "Primary", Primary(id=id).SerializeToString())


def crash(node):
    return Inject(0, Fault("crash", node))


def broken(algorithm, nodes, *events):
    scenario = trial(algorithm=algorithm, nodes=nodes).scenario
    history = History(scenario, [*events, End(0, settled=False)])
    return {each.property: each.message for each in find(algorithm).violations(history)}


def history_of(outcome):
    return History(outcome.trial.scenario, outcome.events)


class TestAbd:
    def test_a_read_may_show_only_what_a_majority_has(self):
        begun = PUT, *arrives(1, 2, "a", 1), ask(2, "Get", 2, node=2)
        read = answer(2, node=2, value="a")
        assert not broken("abd", 3, *begun, read)
        assert "only nodes 1 and 2 of 4" in broken("abd", 4, *begun, read)["majority"]
        sent, delivered = arrives(2, 3, "a", 1)
        assert "majority" in broken("abd", 4, *begun, sent, read, delivered)
        assert not broken("abd", 4, *begun, sent, delivered, read)

    @pytest.mark.parametrize(("counter", "enough"), [(1, False), (2, True), (3, True)])
    def test_a_newer_value_counts_as_well(self, counter, enough):
        other = ask(2, "Put", 2, node=3, value="b"), *arrives(3, 4, "b", counter)
        assert (not broken("abd", 5, PUT, *arrives(1, 2, "a", 2), *other, answer(1))) == enough

    @pytest.mark.parametrize(("nodes", "messages"), [(1, 0), (3, 8), (5, 16)])
    def test_a_call_costs_two_rounds(self, nodes, messages):
        outcome = tampering.run("abd", nodes=nodes, workload={"clients": 1, "requests": 4})
        assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 4 * messages)

    def test_the_report_shows_each_tag_reach_each_node(self):
        workload = {"clients": 1, "requests": 2, "reads": 0, "keys": 1, "think": "50ms"}
        history = history_of(tampering.run("abd", nodes=3, workload=workload))
        readings = [f for f in find("abd").illustrate(history) if isinstance(f, Reading)]
        tags = [(f.series, f.value) for f in readings if f.chart == "Tag of x (counter)"]
        assert tags == [(f"node {node}", counter) for node in (1, 2, 3) for counter in (1, 2)]

    def test_a_read_that_is_stuck_is_tried_once_at_each_node(self):
        faults = [{"at": "0s", "partition": [[1], [2]]}, {"at": "1h", "heal": "all"}]
        workload = {"clients": 1, "requests": 1, "reads": 1, "probes": False}
        outcome = tampering.run("abd", nodes=3, workload=workload, faults=faults)
        assert (outcome.judgement.verdict, len(of_kind(outcome, Invoke))) == ("pass", 3)


class TestPrimaryBackup:
    def broken(self, *events):
        return broken("primary-backup", 3, *events)

    def test_a_second_primary_shows_in_reports_and_in_updates(self):
        for deed in (claims(2, 2), send(2, 3, UPDATE)):
            assert "nodes 1 and 2 were" in self.broken(claims(1, 1), deed)["one-primary"]
            assert not self.broken(claims(1, 1), crash(1), deed)

    def test_a_backup_may_name_the_primary_and_pass_an_update_on(self):
        assert not self.broken(claims(2, 1), send(1, 2, UPDATE), send(2, 3, UPDATE))

    def test_an_answer_needs_an_update_for_each_node_that_is_up(self):
        begun, last = (PUT, send(1, 2, UPDATE)), send(1, 3, UPDATE)
        assert "'a' to node 3" in self.broken(*begun, answer(1), last)["replication"]
        assert not self.broken(*begun, last, answer(1))
        assert not self.broken(*begun, crash(3), answer(1))

    def test_a_successor_shows_a_write_only_after_its_state(self):
        begun, state = (PUT, send(1, 2, UPDATE), crash(1)), send(2, 3, State())
        read = ask(2, "Get", 2, node=2), answer(2, node=2, value="a")
        assert not self.broken(*begun, state, *read)
        assert "replication" in self.broken(state, *begun, *read)

    def test_a_write_costs_an_update_and_an_ack_for_each_backup(self):
        outcome = tampering.run("primary-backup", nodes=4, workload={"reads": 0})
        assert find("primary-backup").formula.measured(history_of(outcome)) == 6

    @pytest.mark.parametrize(("faults", "left"), [([], 4), ([{"at": "1s", "crash": 2}], 1)])
    def test_an_audit_follows_a_crash_and_leaves_one_node(self, faults, left):
        outcome = tampering.run("primary-backup", nodes=4, workload={"audit": True}, faults=faults)
        assert (outcome.judgement.verdict, len(history_of(outcome).running)) == ("pass", left)

    def test_the_report_of_a_partition_shows_two_primaries(self):
        algorithm = find("primary-backup")
        scenario = read_scenario(shipped_scenarios()["primary-backup-partition"], find)
        outcome = simulate(Trial(scenario, Schedule(0)), read_solution(algorithm.reference))
        assert {"linearizability", "one-primary"} <= set(properties(outcome))
        phases = [f for f in algorithm.illustrate(history_of(outcome)) if isinstance(f, Phase)]
        assert [(each.node, each.text) for each in phases] == [(4, "primary"), (2, "primary")]
