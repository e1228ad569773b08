"""Raft: its checkers on the paper's examples, and real clusters."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import pytest

from partita.engine.figures import Phase
from partita.engine.history import History
from partita.engine.source import read_solution
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.trace import Deliver, End, Inject, Report, Send
from partita.problems import find
from partita.v1.store.raft_pb2 import AppendEntries, AppendReply, Entry, Leader, RequestVote, Vote
from partita.v1.store.store_pb2 import Command
from tests.simulator import simulate
from tests.support import partita, partita_json, trial

RAFT = find("raft")


class Script:
    """A run, written out message by message."""

    def __init__(self, nodes):
        self.scenario, self.events = trial(algorithm="raft", nodes=nodes).scenario, []

    def tell(self, node, to, message):
        number, data = len(self.events) + 1, message.SerializeToString()
        self.events += [Send(0, node, to, number, type(message).__name__, data)]
        self.events += [Deliver(0, to, number)]

    def elect(self, node, term, voters, last=(0, 0), **more):
        for voter in voters:
            ask = RequestVote(term=term, last_log_index=last[0], last_log_term=last[1], **more)
            self.tell(node, voter, ask)
            self.tell(voter, node, Vote(term=term, granted=True, **more))

    def append(self, node, term, followers, terms=(), *, prev=(0, 0), commit=0, success=True):
        message = AppendEntries(term=term, entries=[Entry(term=each) for each in terms])
        message.prev_log_index, message.prev_log_term, message.leader_commit = *prev, commit
        reply = AppendReply(term=term, success=success, match_index=prev[0] + len(terms))
        for follower in followers:
            self.tell(node, follower, message)
            self.tell(follower, node, reply)

    def broken(self):
        history = History(self.scenario, [*self.events, End(0, settled=False)])
        return {each.property: each.message for each in RAFT.violations(history)}


def figure_8():
    """Up to where node 1 leads term 4, and has brought its entry of term 2 to a majority."""
    run = Script(5)
    run.elect(1, 2, [2, 3])
    run.append(1, 2, [2], [2])
    run.elect(5, 3, [3, 4])
    run.elect(1, 4, [2, 3], last=(1, 2))
    run.append(1, 4, [2, 3], [2])
    return run


def test_an_old_entry_on_a_majority_is_not_committed():
    run = figure_8()
    run.append(1, 4, [2], prev=(1, 2), commit=1)
    assert "though nodes 1, 2 and 3 hold it" in run.broken()["commitment"]


def test_it_may_be_overwritten():
    run = figure_8()
    run.elect(5, 5, [2, 3], last=(1, 3))
    run.append(5, 5, [2, 3], [3, 5])
    run.append(5, 5, [2], prev=(2, 5), commit=2)
    assert not run.broken()


@pytest.mark.parametrize(("followers", "terms"), [([2, 3], [2, 4]), ([4, 5], [2])])
def test_it_is_committed_under_a_new_entry_or_once_all_hold_it(followers, terms):
    run = figure_8()
    run.append(1, 4, followers, terms)
    run.append(1, 4, [2], prev=(1, 2), commit=1)
    assert not run.broken()


def test_two_leaders_show_in_messages_and_in_reports():
    for by_report in (False, True):
        run = Script(3)
        run.elect(1, 1, [2])
        run.append(1, 1, [2])
        if by_report:
            run.events.append(Report(0, 3, "Leader", Leader(term=1, id=3).SerializeToString()))
        else:
            run.append(3, 1, [2])
        assert "term 1 has two leaders" in run.broken()["one-leader"]


def test_a_pre_vote_binds_nobody_and_elects_nobody():
    run = Script(3)
    run.elect(1, 1, [2], pre_vote=True)
    run.elect(3, 1, [2])
    assert not run.broken()
    run.append(1, 1, [2])
    assert "no majority" in run.broken()["one-leader"]


def test_what_was_acknowledged_outlasts_a_crash():
    run = Script(3)
    run.elect(1, 1, [2])
    run.append(1, 1, [2], [1])
    run.events.append(Inject(0, Fault("crash", 2)))
    run.append(1, 1, [2], prev=(2, 1), success=False)
    assert not run.broken()
    run.append(1, 1, [2], prev=(1, 1), success=False)
    assert "was that on its disk?" in run.broken()["durability"]


def test_an_index_and_a_term_name_one_command():
    run = Script(3)
    run.elect(1, 1, [2])
    run.append(1, 1, [2], [1])
    run.tell(1, 3, AppendEntries(term=1, entries=[Entry(term=1, command=Command(kind="GET"))]))
    assert "another command" in run.broken()["log-matching"]


@pytest.fixture(scope="module")
def history():
    faults = [{"at": "1s", "partition": [[1]]}, {"at": "2s", "partition": [[2]]}]
    outcome = simulate(
        trial(algorithm="raft", nodes=3, faults=faults), read_solution(RAFT.reference)
    )
    return History(outcome.trial.scenario, outcome.events)


def test_the_report_shows_each_leader(history):
    leads = [f for f in RAFT.illustrate(history) if isinstance(f, Phase) and f.strong]
    assert len(leads) == RAFT.measure(history)["leaders"] > 0


def test_garbage_is_a_verdict_and_no_crash(history):
    random, huge = Random(0), b"".join(bytes([8 * n, *[255] * 9, 1]) for n in (1, 2, 3, 5))
    for junk in (b"", b"\xff", huge):
        events = [
            replace(e, data=junk) if isinstance(e, Send | Report) and random.random() < 0.3 else e
            for e in history.events
        ]
        spoilt = History(history.scenario, events)
        assert list(RAFT.violations(spoilt)) and RAFT.illustrate(spoilt)


def test_a_heartbeat_must_fit_the_timeout():
    with pytest.raises(InputError, match="at most half"):
        trial(algorithm="raft", params={"heartbeat": "1s"})


@pytest.mark.soak
@pytest.mark.docker
def test_five_containers_serve_through_five_minutes_of_chaos_in_the_kernel(cluster_name):
    """The load outlasts the chaos, so each request is owed an answer. `-s` shows the figures."""
    partita("up", "raft-five-containers", "--mode", "direct")
    with ThreadPoolExecutor() as threads:
        loading = threads.submit(partita_json, "load", "--duration", "330s")
        chaos = partita_json("chaos", "--duration", "300s", "--seed", 1)
    load, faults = loading.result(), Counter(fault["kind"] for fault in chaos["faults"])
    print(dict(faults), load)
    assert min(faults["partition"], faults["crash"]) >= 3
    assert (load["violations"], load["undecided"], load["unanswered"]) == ([], None, 0)
    assert load["operations"] >= 300
    assert load["longest_wait"] < 60
    partita("call", 1, "Put", json.dumps({"key": "a", "value": "1"}))
    for node in range(1, 6):
        assert '"1"' in partita("call", node, "Get", json.dumps({"key": "a"})).stdout
