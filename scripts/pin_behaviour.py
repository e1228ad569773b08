"""Records what the labs do, so that a refactoring can be shown to change nothing.

    python -m scripts.pin_behaviour record FOLDER [ALGORITHM ...]
    python -m scripts.pin_behaviour compare FOLDER [ALGORITHM ...]

A record holds runs of each reference, ready scenario, wrong solution and other right solution, in
the form of a counterexample: a scenario, a tape and the solution's source. `compare` plays them
again, and lists each trace, finding, figure and drawn scenario that differs.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

from partita.engine.history import History
from partita.engine.requests import requests_in
from partita.engine.scenario_file import parse_scenario, read_scenario, scenario_data
from partita.engine.source import read_reference, read_solution
from partita.engine.spec import Algorithm
from partita.engine.variants import reference_for, variant_for
from partita.model.choices import Schedule, Stream
from partita.model.codec import decode, encode
from partita.model.setup import Solution
from partita.model.shipped import shipped_scenarios
from partita.model.trace import Send, Waiting
from partita.node.program import Program
from partita.problems import find, names
from partita.runner.simulator import SimulatorRunner
from partita.runner.trial import Outcome, Trial
from partita.search.check import plan, run_batches, usual_runs
from partita.search.generator import TrialGenerator
from scripts.workers import script_worker
from tests.known_solutions import mutants, right_solutions

_RUNS_PER_STAGE = 4
_MOST_EVENTS = 30_000
Json = dict[str, Any]


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:12]


def _summary(algorithm: Algorithm, outcome: Outcome) -> Json:
    """Returns all that is compared of one run. The trace's digest leaves line numbers out."""
    history, judgement = History(outcome.trial.scenario, outcome.events), outcome.judgement
    events = [replace(e, where="") if isinstance(e, Send | Waiting) else e for e in outcome.events]
    return {
        "trace": f"{len(events)} events, {_digest(events)}",
        "verdict": f"{judgement.verdict} {judgement.reason}",
        "broken": [each.property for each in judgement.violations],
        "findings": [[each.message, list(each.events)] for each in judgement.violations],
        "not judged": {name: why for name, why in judgement.properties.items() if why},
        "figures": _digest(algorithm.illustrate(history)),
        "measures": algorithm.measure(history),
        "requests": _digest(requests_in(history)),
    }


def _replay(runner: SimulatorRunner, solution: Solution, cases: list[Json]) -> Iterator[Json]:
    """A job that plays stored runs, and yields the summary of each."""
    program = Program(solution)
    for case in cases:
        scenario = parse_scenario(case["scenario"], find)
        runner.program = program
        if variant_for(scenario) and solution == read_reference(find(scenario.algorithm)):
            runner.program = Program(reference_for(find(scenario.algorithm), scenario))
        outcome = runner.simulate(Trial(scenario, decode(Schedule, case["schedule"])))
        yield _summary(find(scenario.algorithm), outcome)


class _Recorder:
    """A simulator that remembers its latest run."""

    def __init__(self, runner: SimulatorRunner) -> None:
        self._runner = runner

    def simulate(self, trial: Trial) -> Outcome:
        self.latest = self._runner.simulate(trial)
        return self.latest


def _searched(
    runner: SimulatorRunner, name: str, solution: Solution, wrong: bool
) -> Iterator[Trial]:
    """A job that yields the first runs of a default check and, if `wrong`, its first failure."""
    runner.program, algorithm, recorder = Program(solution), find(name), _Recorder(runner)
    stages = [
        run_batches(recorder, *plan(algorithm, stage, runs, 0, real=False))
        for stage, runs in usual_runs(algorithm, solution, real=False).items()
    ]
    kept = len(stages) * (1 if wrong else _RUNS_PER_STAGE)
    tallies = filter(None, chain.from_iterable(zip_longest(*stages)))
    for number, tally in enumerate(islice(tallies, 400 if wrong else kept)):
        if (number < kept or tally.stopped_at) and len(recorder.latest.events) < _MOST_EVENTS:
            yield recorder.latest.replay
        if tally.stopped_at:
            return


def _ready_scenarios(name: str) -> Iterator[Trial]:
    for path in shipped_scenarios().values():
        if f"algorithm: {name}\n" in path.read_text(encoding="utf-8"):
            scenario = read_scenario(path, find)
            if len(scenario.nodes) <= 64:
                yield Trial(scenario, Schedule(scenario.seed))


def _drawn_scenarios(algorithm: Algorithm) -> Json:
    """Returns digests of the scenarios that a search draws, and of the smallest workloads."""
    drawn = {}
    for pause_s in (0.005, 0.2, 5.0):
        generator = TrialGenerator(algorithm, Stream("pinned"))
        scenarios = [scenario_data(generator.calm(pause_s).scenario) for _ in range(60)]
        drawn[f"pause {pause_s}"] = _digest(json.dumps(scenarios, sort_keys=True))
    nodes = tuple(range(1, algorithm.search_nodes[0] + 1))
    smallest = [each.model_dump(mode="json") for each in algorithm.problem.workload.smallest(nodes)]
    return drawn | {"smallest": _digest(json.dumps(smallest, sort_keys=True))}


def record(name: str) -> Json:
    """Returns the record of one algorithm."""
    algorithm, solutions = find(name), {}
    known = {"reference": read_solution(algorithm.reference)}
    for each in (*right_solutions(name), *mutants(name)):
        known[f"{each.path.parts[-3]}/{each.path.stem}"] = each.read()
    with script_worker(name, known["reference"]) as worker:
        for label, solution in known.items():
            is_reference = label == "reference"
            trials = list(worker.stream(_searched, name, solution, label.startswith("mutants/")))
            if algorithm.black_box:
                trials += [
                    Trial(replace(each.scenario, own_protocol=True), each.schedule)
                    for each in trials[-1:]
                    if not algorithm.why_no_own_protocol
                ]
            if is_reference:
                trials += _ready_scenarios(name)
            cases = [
                {"scenario": scenario_data(each.scenario), "schedule": encode(each.schedule)}
                for each in trials
            ]
            summaries = list(worker.stream(_replay, solution, cases))
            solutions[label] = {
                "source": encode(solution),
                "cases": cases,
                "summaries": summaries,
            }
    return {"drawn": _drawn_scenarios(algorithm), "solutions": solutions}


def differences(name: str, pinned: Json, *, todays_reference: bool) -> Iterator[str]:
    """Yields a line for each way in which the algorithm now behaves differently."""
    algorithm = find(name)
    reference = read_solution(algorithm.reference)
    for key, digest in _drawn_scenarios(algorithm).items():
        if digest != pinned["drawn"][key]:
            yield f"the scenarios drawn for `{key}` differ"
    with script_worker(name, reference) as worker:
        for label, entry in pinned["solutions"].items():
            if todays_reference and label != "reference":
                continue
            solution = reference if todays_reference else decode(Solution, entry["source"])
            summaries = list(worker.stream(_replay, solution, entry["cases"]))
            for number, (old, new) in enumerate(zip(entry["summaries"], summaries, strict=True)):
                for key, value in json.loads(json.dumps(new)).items():
                    if value != old[key]:
                        yield f"{label}, case {number}, {key}: {old[key]} is now {value}"
                        break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("algorithms", nargs="*")
    parser.add_argument(
        "--todays-reference",
        action="store_true",
        help="play only the reference's runs, and with its present source",
    )
    options, changed = parser.parse_args(), False
    for name in options.algorithms or names():
        path = options.folder / f"{name}.json"
        if options.action == "record":
            options.folder.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(record(name)), encoding="utf-8")
            continue
        pinned = json.loads(path.read_bytes())
        lines = list(differences(name, pinned, todays_reference=options.todays_reference))
        print(f"{name}: {len(lines) or 'no'} differences", *lines[:6], sep="\n  ")
        changed = changed or bool(lines)
    sys.exit(changed)


if __name__ == "__main__":
    # A worker finds a job by its module's name, which must not be `__main__`.
    from scripts import pin_behaviour

    pin_behaviour.main()
