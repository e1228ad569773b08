from pathlib import Path

import pytest

from partita.grading.assignment_text import as_yaml
from partita.grading.marks import Exam, Flaw, Step, score
from partita.model.errors import InputError
from tests.grading.classroom import assignment, write

FULL = """
title: Lab 2
images: golang:1.23
time_limit: 5m
parts:
  - algorithm: Ricart_Agrawala
    points: 10
    stages: {Reordered: 5, calm: 2}
    scenarios: [open.yaml]
    private:
      seeds: [471147]
      scenarios:
        - {nodes: [31337, 2], faults: [{at: 20ms, partition: [[2]], for: 3s}]}
  - {algorithm: bully, stages: {calm: "1,5", scenarios: 2}, params: {timeout: 1s}, private: {scenarios: {nodes: 4}}}
"""  # noqa: E501


@pytest.fixture
def full():
    write(".", {"open.yaml": "algorithm: ricart-agrawala\nnodes: 4\n"})
    return assignment(FULL)


def test_every_key_is_read(full):
    lock, bully = full.parts
    assert (full.points, full.images, full.time_limit_s) == (13.5, ("golang:1.23",), 300)
    assert (lock.file, lock.seeds) == ("ricart-agrawala/solution.py", (0, 471147))
    assert list(lock.stages.items()) == [("calm", 2), ("reordered", 5)]
    assert lock.scenarios[0].nodes == (1, 2, 3, 4)
    assert bully.params == {"timeout": 1}
    assert bully.private_scenarios[0].params == {"timeout": 1, "heartbeat": 0.25}


def test_a_copy_needs_no_other_file_and_the_public_one_has_no_secret(full):
    Path("open.yaml").unlink()
    assert assignment(as_yaml(full, private=True)) == full
    public = as_yaml(full, private=False)
    assert "471147" not in public and "31337" not in public
    assert assignment(public).parts == tuple(part.public for part in full.parts)


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("algorithm: lrc, points: 1", "lab.yaml:3: parts[0].algorithm: unknown algorithm"),
        ("algorithm: lcr", "needs points"),
        ("algorithm: lcr, points: -1", "not a number of points"),
        ("algorithm: lcr, points: '1,000'", "not a number of points"),
        ("algorithm: lcr, pionts: 1", "Did you mean points?"),
        ("algorithm: lcr, points: 1, stages: {calm: 2}", "add up to more"),
        ("algorithm: lcr, stages: {crashes: 2}", "unknown stage 'crashes'"),
        ("algorithm: lcr, points: 1, file: ../x.py", "inside the submission"),
        ("algorithm: lcr, points: 1, file: /x.py", "inside the submission"),
        ("algorithm: lcr, points: 1, name: a/b", "a name has"),
        ("algorithm: lcr, points: 1, params: {timeout: 1}", "params.timeout: unknown key"),
        ("algorithm: lcr, points: 1, scenarios: gone.yaml", "cannot read gone.yaml"),
        ("algorithm: lcr, points: 1, scenarios: bully-failover", "scenario of bully"),
        ("algorithm: lcr, points: 1, scenarios: {faults: [{at: 1, crash: 1}]}", "model by crash"),
        ("algorithm: bully, points: 1, private: {scenarios: {network: {delay: 1}}}", "by delay"),
        ("algorithm: lcr, points: 1, scenarios: {expect: {violates: agreement}}", "expects `pass`"),
        ("algorithm: lcr, points: 1}\n  - {algorithm: lcr, points: 2", "two parts have the name"),
    ],
)
def test_a_mistake_is_named(part, words):
    with pytest.raises(InputError) as error:
        assignment(f"title: Lab\nparts:\n  - {{{part}}}\n")
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("keys", "by_steps_passed"),
    [
        ("points: 10", [0, 0, 0, 0, 10]),
        ("points: 10, stages: {calm: 2, reordered: 5}", [0, 2, 7, 7, 10]),
        ("stages: {calm: 2, reordered: 8}", [0, 2, 2, 2, 10]),
        ("stages: {calm: 2, reordered: 5, stalled: 3}", [0, 2, 7, 7, 10]),
        ("stages: {calm: 10, stalled: 0}", [0, 0, 0, 0, 10]),
    ],
)
def test_a_flaw_always_costs_marks(keys, by_steps_passed):
    (part,) = assignment(f"title: Lab\nparts: [{{algorithm: lcr, {keys}}}]").parts
    names = ["calm", "reordered", "stalled", "containers"]

    def exam(passed):
        verdicts = ["pass"] * passed + ["fail"] + ["not reached"] * 3
        steps = tuple(map(Step, names, verdicts))
        return Exam(steps, Flaw("agreement", "") if passed < len(names) else None)

    assert [score(part, exam(passed)) for passed in range(5)] == by_steps_passed
    assert score(part, Exam(exam(2).steps, trouble="Docker went away")) is None
