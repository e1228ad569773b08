"""OM(f): its textbook figures, the search's coverage, and what the checkers say."""

from itertools import product

import pytest

from partita.engine.history import History
from partita.engine.source import read_solution
from partita.model.trace import Drop, Send
from partita.problems import find
from partita.problems.generals.agreements import agreements_of
from tests.known_solutions import mutant
from tests.patches import reference_with
from tests.problems import generals_jobs
from tests.simulator import shared_worker, simulate
from tests.support import of_kind, properties, trial

NAME = "byzantine-generals"
REFERENCE = read_solution(find(NAME).reference)


def run(source=REFERENCE, **keys):
    return simulate(trial(algorithm=NAME, **keys), source, detailed=False)


def changed(old, new):
    return reference_with(NAME, {old: new})


def traitor(node, strategy):
    return {"at": "0s", "byzantine": node, "strategy": strategy}


def decisions(outcome):
    agreements = agreements_of(History(outcome.trial.scenario, outcome.events))
    return [{node: said.attack for node, said in each.decisions.items()} for each in agreements]


@pytest.mark.parametrize(("nodes", "messages"), [(2, 1), (4, 9), (7, 156), (10, 3609)])
def test_the_textbook_counts(nodes, messages):
    judgement = run(nodes=nodes).judgement
    assert (judgement.verdict, judgement.messages) == ("pass", messages)


@pytest.mark.parametrize(
    ("strategy", "attack"),
    [("honest,lie,honest", True), ("lie,lie,honest", False), ("honest,silent,silent", False)],
)
def test_lieutenants_follow_what_a_traitor_commander_told_most_of_them(strategy, attack):
    outcome = run(nodes=4, faults=[traitor(1, strategy)])
    assert (properties(outcome), decisions(outcome)) == ([], [dict.fromkeys([2, 3, 4], attack)])


def test_a_default_check_tries_every_strategy_of_one_traitor_among_four():
    (seen,) = shared_worker().stream(generals_jobs.treason_among_four, REFERENCE, 0)
    every = {
        (place, order, *told)
        for place, order in product(range(4), (True, False))
        for told in product((True, False, None), repeat=2 if place else 3)
    }
    assert len(every) == 2 * (27 + 3 * 9) and seen == every


def test_a_counterexample_shrinks_to_the_one_lie_that_matters():
    found = trial(algorithm=NAME, nodes=5, faults=[traitor(1, "lie,silent,lie,honest")])
    wrong = mutant(f"{NAME}/obeys_the_commander").read()
    (smallest,) = shared_worker().stream(generals_jobs.shrunk, found, wrong)
    lies = [send for send in of_kind(smallest, Send) if send.meant is not None]
    assert (len(smallest.trial.scenario.nodes), len(lies + of_kind(smallest, Drop))) == (4, 1)


@pytest.mark.parametrize(
    "fault",
    [
        {"after": {"node": 1, "sends": "Relay"}, "crash": 1},
        {"after": {"node": 2, "receives": "Relay"}, "crash": 2, "for": "3ms"},
        {"at": "0s", "partition": [[2]], "for": "10h"},
    ],
)
def test_a_crash_counts_as_silence_and_a_round_outlasts_any_delay(fault):
    outcome = run(nodes=4, faults=[fault], workload={"orders": "attack,retreat"})
    assert (outcome.judgement.verdict, len(decisions(outcome))) == ("pass", 2)


@pytest.mark.parametrize(
    ("old", "new", "property", "words"),
    [
        ("Sent(count=count)", "Sent(count=3)", "termination", "announced 3 messages"),
        ("Relay(path=path,", "Relay(path=path[:-1],", "relaying", "ends with the sender"),
        ("attack=attack))", "attack=True))", "relaying", "its order was retreat"),
        ("2 * sum(votes) > len(votes)", "any(votes)", "majority", "its votes give retreat"),
    ],
)
def test_a_mistake_is_put_in_words(old, new, property, words):
    keys = {"faults": [traitor(3, "lie")], "workload": {"orders": ["retreat"]}}
    violations = run(changed(old, new), nodes=4, **keys).judgement.violations
    assert words in next(each.message for each in violations if each.property == property)


def test_an_agreement_too_large_to_run_is_not_the_solutions_fault():
    judgement = run(nodes=16, params={"f": 5}).judgement
    assert (judgement.verdict, "3,999,675 messages" in judgement.reason) == ("inconclusive", True)
