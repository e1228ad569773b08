import pytest

from partita.engine.figures import Caption
from partita.engine.history import History
from partita.engine.source import read_solution
from partita.problems import find
from tests.known_solutions import mutant
from tests.simulator import simulate
from tests.support import properties, trial

FLOODMAX = find("floodmax")


def run(source=FLOODMAX.reference, **scenario):
    return simulate(trial(algorithm="floodmax", **scenario), read_solution(source))


def test_on_the_line_3_1_2_the_highest_id_takes_two_rounds_and_eight_messages():
    outcome = run(nodes=[3, 1, 2], topology="line")
    assert (outcome.judgement.verdict, outcome.judgement.messages) == ("pass", 8)
    figures = FLOODMAX.illustrate(History(outcome.trial.scenario, outcome.events))
    known = {outcome.events[f.at].node: f.text for f in figures if isinstance(f, Caption)}
    assert known == {3: "round 2: 3", 1: "round 2: 3", 2: "round 2: 2"}


@pytest.mark.parametrize(
    ("scenario", "rounds", "links"),
    [
        ({"topology": "one-way ring"}, 5, 6),
        ({"topology": "grid"}, 3, 14),
        ({"topology": "mesh", "params": {"diameter": 4}}, 4, 30),
    ],
)
def test_it_costs_the_diameter_times_the_directed_links(scenario, rounds, links):
    outcome = run(nodes=6, workload={"starters": [2]}, **scenario)
    assert properties(outcome) == []
    assert outcome.judgement.messages == rounds * links
    assert FLOODMAX.formula.total(outcome.trial.scenario) == rounds * links


def test_only_a_diameter_that_is_too_small_leaves_the_model():
    def departures(told):
        line = trial(algorithm="floodmax", topology="line", params={"diameter": told})
        return FLOODMAX.model.departures(line.scenario)

    assert [departures(told) for told in (3, 4, 5)] == [["a diameter of 3 where it is 4"], [], []]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("stays_asleep", "Node 2 got a message, but never began round 1"),
        ("sends_only_news", "In round 2, node 2 has not heard from node 3"),
    ],
)
def test_an_election_that_is_stuck_says_where(name, why):
    source = mutant(f"floodmax/{name}").save()
    outcome = run(source, nodes=3, topology="line", workload={"starters": [1]})
    assert why in outcome.judgement.violations[0].message
