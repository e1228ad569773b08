"""Settings vary, shrink and rename their nodes by the types of their fields."""

from typing import Annotated

import pytest
from pydantic import model_validator

from partita.engine.source import read_reference
from partita.kit import (
    Counts,
    Duration,
    DurationSpan,
    Field,
    Fixed,
    NodeId,
    NodeIds,
    Parameters,
    Pauses,
    Rate,
    Settings,
    Stream,
    Varies,
    Workload,
)
from partita.problems import built_in, find
from partita.search.generator import TrialGenerator
from tests.simulator import simulate


class Step(Settings):
    node: NodeId
    to: NodeId | None = None


class Example(Workload):
    clients: Annotated[int, Field(ge=1), Varies(1, 8)] = 8
    keys: Annotated[int, Field(ge=1), Fixed] = 5
    writers: Annotated[int, Field(ge=0)] = 0
    requests: Counts | None = None
    reads: Rate = 0.0
    think: Annotated[DurationSpan, Pauses(2)] = (0.0, 0.1)
    first: NodeId | None = None
    senders: Annotated[NodeIds, Field(min_length=1)] | None = None
    delays: dict[NodeId, Duration] = Field(default_factory=dict)
    script: tuple[Step, ...] = ()

    @model_validator(mode="after")
    def _writers_are_clients(self):
        if self.writers > self.clients:
            raise ValueError("too many writers")
        return self


def changes(settings):
    return [
        (key, value)
        for each in settings.simpler()
        for key, value in each
        if value != getattr(settings, key)
    ]


def test_nodes_are_found_and_renamed_at_any_depth():
    script = [{"node": 1, "to": 2}, {"node": 3}, {"node": 3, "to": 1}]
    settings = Example(first=2, senders=[2], delays={1: 1, 2: 2}, script=script)
    named = {"first": [2], "senders": [2], "delays": [1, 2], "script": [1, 2, 3, 3, 1]}
    assert settings.named_nodes() == named
    expected = Example(delays={7: 1}, script=[{"node": 9}, {"node": 9, "to": 7}])
    assert settings.renamed({1: 7, 3: 9}).model_dump() == expected.model_dump()


def test_simpler_settings_change_one_field_and_stay_valid():
    assert changes(Example(writers=5, requests="2..4", reads=0.5, first=3)) == [
        ("clients", 7),
        *[("writers", 0), ("writers", 2), ("writers", 4)],
        *[("requests", (1, 1)), ("requests", (2, 2)), ("requests", (2, 3)), ("requests", (0, 4))],
        ("reads", 0.0),
    ]
    assert changes(Example(clients=1, senders=[4, 5])) == [("senders", (4,)), ("senders", (5,))]
    assert changes(Example(clients=1, senders=[4])) == []


def test_a_search_draws_what_the_fields_declare():
    choices = Stream("draws")
    drawn = [Example.draw(choices, (1, 2), 0.25, {}) for _ in range(20)]
    assert {(each.clients, each.think) for each in drawn} == {(1, (0.0, 0.5)), (8, (0.0, 0.5))}
    assert [each.clients for each in Example.smallest((1, 2))] == [1]


def test_parameters_are_varied_one_at_a_time():
    class Params(Parameters):
        size: Annotated[int, Varies(4, 1, 1)] = 4
        wait: Annotated[Duration, Varies(0.5)] = 0.1

    assert Params.variations() == [{}, {"size": 1}, {"wait": 0.5}]


@pytest.mark.parametrize("name", built_in())
def test_what_the_shrinker_makes_of_a_drawn_workload_is_valid(name):
    algorithm, choices = find(name), Stream(name)
    nodes = tuple(range(1, algorithm.search_nodes[1] + 1))
    fewer = {node: node + 10 for node in nodes[:-1]}
    for _ in range(10):
        drawn = algorithm.problem.workload.draw(choices, nodes, 0.01, algorithm.default_params)
        assert drawn.is_valid(), drawn
        renamed = drawn.renamed(fewer)
        assert renamed.is_valid(), renamed
        assert {node for named in renamed.named_nodes().values() for node in named} <= {
            *fewer.values()
        }


@pytest.mark.parametrize("name", built_in())
def test_the_reference_passes_what_the_shrinker_makes_of_a_workload(name):
    """Or else a counterexample could show a run that a right solution fails too."""
    algorithm = find(name)
    trial = TrialGenerator(algorithm, Stream(name)).smallest().calm()
    for workload in trial.scenario.workload.simpler():
        simpler = trial.changed(workload=workload)
        if not algorithm.model.departures(simpler.scenario):
            outcome = simulate(simpler, read_reference(algorithm), detailed=False)
            assert not outcome.judgement.violations, workload
