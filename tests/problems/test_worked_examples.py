"""The textbook's figures."""

import pytest

from partita.engine.source import read_solution
from partita.model.trace import Send
from partita.problems import find
from partita.runner.experiment import run_trial
from tests.support import of_kind, solution, trial


def run(algorithm, source=None, **scenario):
    source = source or read_solution(find(algorithm).reference)
    return run_trial(trial(algorithm=algorithm, **scenario), source, "sim")


def messages(algorithm, **scenario):
    judgement = run(algorithm, **scenario).judgement
    assert judgement.verdict == "pass"
    return judgement.messages


@pytest.mark.parametrize(("n", "worst"), [(3, 9), (4, 14), (5, 20), (8, 44)])
def test_lcr_costs_most_when_ids_fall_and_least_when_they_rise(n, worst):
    assert messages("lcr", nodes=list(range(n, 0, -1))) == worst
    assert messages("lcr", nodes=n) == 3 * n - 1


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize(
    ("algorithm", "per_round"),
    [
        ("central-mutex", lambda n: 3 * (n - 1)),  # The coordinator's own entry is free.
        ("lamport-mutex", lambda n: n * 3 * (n - 1)),
        ("ricart-agrawala", lambda n: n * 2 * (n - 1)),
    ],
)
def test_a_mutex_costs_what_its_formula_says(algorithm, per_round, n):
    assert messages(algorithm, nodes=n, workload={"entries": 4}) == 4 * per_round(n)


@pytest.mark.parametrize(("once", "elections"), [(True, 66), (False, 2047)])
def test_a_bully_election_for_each_election_received_is_exponential(once, elections):
    source = solution(f"""
        from partita import Node
        from partita.v1.election.bully_pb2 import Election

        class OnlyElections(Node):
            electing = False
            def elect(self, request):
                if not ({once} and self.electing):
                    self.electing = True
                    for peer in self.peers:
                        if peer > self.id:
                            self.send(peer, Election())
            def on_election(self, sender, message):
                self.elect(None)
    """)
    outcome = run("bully", source, nodes=12, workload={"starters": [1]})
    assert len(of_kind(outcome, Send)) == elections


def test_a_ring_node_knows_only_its_neighbours():
    view = find("lcr").model.topology([7, 2, 9, 4]).views(find("lcr").model.knows)[7]
    assert (view.nodes, view.peers, view.incoming) == ((2, 4, 7), (2,), (4,))
