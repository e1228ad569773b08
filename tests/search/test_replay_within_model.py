"""A replay does not blame a changed solution for a run that has left the model."""

import pytest

from partita.problems import find
from partita.search.replay import Unconfined, replay
from tests.support import properties, solution, trial

LAB = "majority-sketch"
FIRST_CRASH = {"at": "1ms", "crash": 1, "for": "300ms"}


@pytest.fixture
def stale(course):
    return find(LAB).reference.read_text().replace("max(answers.values())", "0")


def replayed(faults, first, second):
    run = trial(algorithm=LAB, nodes=3, faults=faults)
    stored = Unconfined().simulate(run, solution(first))
    assert properties(stored) == ["freshness"]
    return replay(run, stored.events, len(stored.events), solution(second), "sim")


def test_a_trigger_that_now_fires_too_soon_gives_no_verdict(stale):
    slow = stale.replace("answers = {}", "answers = {}\n        await asyncio.sleep(0.4)")
    second_crash = {"after": {"node": 2, "sends": "Told"}, "crash": 2, "for": "1ms"}
    judgement = replayed([FIRST_CRASH, second_crash], slow, stale).judgement
    assert judgement.verdict == "inconclusive"
    assert "too many nodes down at once" in judgement.reason


def test_a_run_that_left_the_model_on_purpose_fails_again(stale):
    second_crash = {"at": "2ms", "crash": 2, "for": "1ms"}
    assert properties(replayed([FIRST_CRASH, second_crash], stale, stale)) == ["freshness"]
