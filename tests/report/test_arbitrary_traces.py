"""No trace, however odd, may crash a checker, the shrinker's measure, the diagram or a file."""

import io
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from py_mini_racer import MiniRacer
from rich.console import Console

from partita.engine.scenario_file import read_scenario
from partita.engine.script import departure, script_of
from partita.engine.source import read_solution
from partita.model import trace
from partita.model.choices import Schedule, Stream
from partita.model.faults import Fault
from partita.model.shipped import shipped_scenarios
from partita.problems import find, names
from partita.report import exports, summary
from partita.report.metrics_file import write_metrics
from partita.report.page.curves import cost, curves
from partita.report.page.html import DRAWING, sources
from partita.report.page.scene import scene
from partita.report.record import Record
from partita.report.trace_file import read_trace, write_trace
from partita.runner.experiment import run_trial
from partita.runner.trial import Trial, judged
from partita.search.shrink import Shrinker, size_of
from partita.search.stages import stages_of
from partita.search.strategies.aim import Targets
from tests.support import trial

READY = [read_scenario(path, find) for path in shipped_scenarios().values()]
time, small = st.floats(0, 100), st.integers(0, 4)
text = st.text(max_size=8) | st.just("[/bold]</svg>\x1b[2J\n")
data = st.binary(max_size=3) | st.sampled_from([b"\x08\x01", b"\x08\x03"])
rpc = st.sampled_from(["Acquire", "Acquire", "Release", "Elect", "Other"])
name = st.sampled_from(["Request", "Request", "Grant", "Election", "Candidate", "Leader", "Other"])
fault = st.builds(Fault, st.sampled_from(["crash", "restart", "pause"]), small) | st.sampled_from(
    [Fault("partition", groups=((1,), (2,))), Fault("byzantine", 2, strategy=("lie",))]
)
frames = st.lists(st.builds(trace.Frame, text, small, text, text), max_size=2).map(tuple)
common = st.one_of(
    st.builds(trace.Invoke, time, small, small, rpc, data),
    st.builds(trace.Return, time, small, small, rpc, data),
    st.builds(trace.Send, time, small, small, small, name, data, where=text),
    st.builds(trace.Deliver, time, small, small),
    st.builds(trace.Report, time, small, name, data),
)
rare = st.one_of(
    st.builds(trace.Serve, time, small, small),
    st.builds(trace.Abort, time, small, small),
    st.builds(trace.Drop, time, small, small, st.sampled_from(["loss", "withheld"])),
    st.builds(trace.Send, time, small, small, small, name, data, meant=data),
    st.builds(trace.Write, time, small, st.tuples(text)),
    st.builds(trace.Log, time, small, text),
    st.builds(trace.State, time, small, st.dictionaries(text, text, max_size=2)),
    st.builds(trace.Waiting, time, small, small, text),
    st.builds(trace.Preempted, time, small, text, text, time),
    st.builds(trace.Inject, time, fault),
    st.builds(trace.Lift, time, fault),
    st.builds(trace.Calm, time),
    st.builds(trace.Stall, time, st.floats(0, 0.3)),
)
endings = st.lists(
    st.builds(trace.End, time, st.just(True), st.booleans())
    | st.builds(trace.End, time, st.booleans(), touched=st.tuples(small), unfired=st.tuples(text))
    | st.builds(
        trace.Failure, time, small, st.builds(trace.Blame, st.just("exception"), text, frames)
    )
    | st.builds(trace.Trouble, time, text),
    max_size=1,
)
traces = st.builds(list.__add__, st.lists(common | rare, max_size=40), endings)
reusing_the_folder = settings(suppress_health_check=list(HealthCheck), max_examples=15)


@cache
def real_events(algorithm):
    scenario = next(each for each in READY if each.algorithm == algorithm)
    reference = read_solution(find(algorithm).reference)
    return scenario, run_trial(Trial(scenario, Schedule()), reference, "sim").events[:120]


@st.composite
def garbled(draw, algorithm):
    """The start of a real run, with events left out, repeated, moved, changed and added."""
    real, random = real_events(algorithm)[1], Random(draw(st.integers()))
    events = real[: draw(st.sampled_from([0, 20, 120, 120]))]
    for event in draw(st.lists(common | rare, max_size=6)):
        events.insert(random.randint(0, len(events)), event)
    for _ in range(draw(st.integers(0, 12))):
        event, other = random.choices(real, k=2)
        changes = {"data": random.choice([b"", b"\xff", getattr(other, "data", b"\x08\x63")])}
        changes["node"] = getattr(other, "node", 99)
        key, at = random.choice([*changes, ""]), random.randint(0, len(events))
        event = replace(event, **{key: changes[key]}) if hasattr(event, key) else event
        events[at : at + random.randint(0, 2)] = [event]
    return events + draw(endings)


@pytest.fixture(scope="module")
def drawing():
    with MiniRacer() as engine:
        engine.eval(sources(DRAWING))
        yield engine


@pytest.mark.parametrize("algorithm", names())
@reusing_the_folder
@given(data=st.data(), width=st.integers(20, 200))
def test_any_trace_is_judged_drawn_and_saved(algorithm, drawing, data, width):
    events = data.draw(garbled(algorithm))
    outcome = judged(Trial(real_events(algorithm)[0], Schedule()), events, {})
    others = events[1:]
    judgement = outcome.judgement
    assert (judgement.verdict == "fail") == bool(judgement.violations)
    assert all(0 <= at < len(events) for each in judgement.violations for at in each.events)

    console = Console(file=(drawn := io.StringIO()), width=width, markup=False)
    parts = [
        *summary.headline(judgement, "fine"),
        *summary.evidence(find(algorithm), outcome, width),
    ]
    for part in [*parts, *summary.fault_lines(outcome)]:
        console.print(part)
    assert "\x1b" not in drawn.getvalue()

    write_trace(Path("trace.jsonl"), find(algorithm), outcome.trial.scenario, events)
    assert read_trace(Path("trace.jsonl")) == events
    write_metrics(Path("metrics.jsonl"), outcome, scraped=False)
    record = Record(outcome.trial.scenario, events, summary.verdict_data(judgement), Path())
    span = range(len(events) // 4, len(events))
    arguments = json.dumps([scene(record, span), ["Request"], "any"])
    assert ElementTree.fromstring(drawing.eval(f"drawFile(...{arguments})")).tag.endswith("svg")
    assert sum(cost(record).sent.values()) == judgement.messages
    find(algorithm).measure(record.history)
    assert all(each.series for each in curves(record))
    assert exports.events_csv(record, span).count(b"\r\n") == len(span) + 1
    assert b"\x1b" not in exports.shiviz_log(record, span)
    Targets(events).aim(Stream("any"))
    assert departure(script_of(events), script_of(events)) == ""
    assert script_of(events) == script_of(others) or departure(script_of(events), script_of(others))


class ArbitraryBench:
    """Answers any trial with one of some traces, as an erratic solution might."""

    def __init__(self, traces):
        self._traces, self._choices = traces, Stream("bench")

    def simulate(self, trial):
        return judged(
            trial, self._choices.pick(self._traces), trial.schedule.tape or {}, steps=5_000
        )


tapes = st.dictionaries(
    st.sampled_from(["delay 1>2", "delay 3>7", "client 2", "order", "random"]),
    st.lists(st.integers(0, 10**6), max_size=6),
)


@pytest.mark.parametrize("algorithm", ["central-mutex", "bully"])
@settings(suppress_health_check=list(HealthCheck), max_examples=40)
@given(first=traces, others=st.lists(traces, max_size=3), tape=tapes)
def test_the_shrinker_ends_with_the_same_property_and_nothing_larger(
    algorithm, first, others, tape
):
    faults = [
        {"at": "1s", "pause": 2, "for": "3s"},
        {"after": {"node": 3, "writes": "x", "count": 4}, "partition": [[1], [2]]},
    ]
    scenario = trial(algorithm=algorithm, nodes=[3, 1, 20, 2], faults=faults).scenario
    stuck = [trace.Invoke(0, 1, 9, "Acquire", b""), *first, trace.End(100, True)]
    failure = judged(Trial(scenario, Schedule(tape=tape)), stuck, tape)
    if failure.judgement.violations:
        shrinker = Shrinker(ArbitraryBench([stuck, *others]).simulate, failure)
        sizes = [size_of(failure), *map(size_of, shrinker.shrink(stages_of(find(algorithm))[-1]))]
        assert sizes == sorted(set(sizes), reverse=True)
        assert shrinker.best.breaks(failure.judgement.violations[0].property)
