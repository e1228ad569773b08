import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from textwrap import dedent

import psutil
import pytest

from partita.cluster import docker_engine
from partita.cluster.machines import state_folder
from partita.engine.scenario_file import parse_scenario
from partita.model.choices import Schedule
from partita.model.setup import Solution
from partita.problems import find
from partita.runner.trial import Trial
from partita.starters.lab import lab_files
from scripts.demo import RIGHT, WRONG

ROOT = Path(__file__).parent.parent
COMPOSE = pytest.param("compose", marks=pytest.mark.docker)
REAL_BACKENDS = ["process", COMPOSE]
BACKENDS = ["sim", *REAL_BACKENDS]
DEEP = bool(os.environ.get("DEEP"))
"""`make soak DEEP=1` takes all where the soak takes a sample."""


def some(items, count):
    return items if DEEP else sorted(Random(0).sample(items, min(count, len(items))))


def partita(*arguments, status=0, command=(sys.executable, "-m", "partita"), **options):
    """Runs the real command. Whatever happens, the harness must not show a traceback."""
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )
    done.text = done.stdout + done.stderr
    assert "Traceback" not in done.text and "internal error" not in done.text, done.text
    assert done.returncode == status, done.text
    return done


def partita_json(*arguments, **options):
    return json.loads(partita(*arguments, "--json", **options).stdout)


def eventually(look, expected, patience_s=60):
    """Real clusters take their time. The deadline only keeps a broken one from hanging."""
    deadline = time.monotonic() + patience_s
    while (seen := look()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert seen == expected


def trial(**data):
    scenario = parse_scenario(data, find)
    return Trial(scenario, Schedule(scenario.seed))


def solution(source, **helpers):
    files = {"solution": source, **helpers}
    encoded = {f"{name}.py": dedent(text).lstrip().encode() for name, text in files.items()}
    return Solution("/lab", "solution.py", encoded)


def of_kind(outcome, kind, **fields):
    return [
        event
        for event in outcome.events
        if isinstance(event, kind) and all(getattr(event, k) == v for k, v in fields.items())
    ]


def properties(outcome):
    return [violation.property for violation in outcome.judgement.violations]


def leftovers(cluster):
    """Every process, container, network and folder that belongs to that cluster."""
    found = [
        f"{'paused ' * (process.info['status'] == psutil.STATUS_STOPPED)}process {process.pid}"
        for process in psutil.process_iter(["cmdline", "status"])
        if any(word.startswith(f"partita-{cluster}-") for word in process.info["cmdline"] or ())
    ]
    if docker_engine.available():
        api = docker_engine.client().api
        project = {"label": f"com.docker.compose.project=partita-{cluster}"}
        found += [f"{c['State']} {c['Names']}" for c in api.containers(all=True, filters=project)]
        found += [network["Name"] for network in api.networks(filters=project)]
    return found + [str(state_folder(cluster))] * state_folder(cluster).exists()


def no_tie_break(before=""):
    """Saves the reference Ricart–Agrawala with one mistake: with equal timestamps, both reply."""
    source = find("ricart-agrawala").reference.read_text(encoding="utf-8")
    marker = "        self.clock = max("
    source = source.replace(RIGHT, WRONG).replace(marker, before + marker)
    Path("no_tie_break.py").write_text(source, encoding="utf-8")
    return Path("no_tie_break.py").resolve()


def starter_of(algorithm):
    return lab_files(algorithm, "python")["solution.py"]


def handout_of(algorithm):
    return lab_files(algorithm, "python")["handout.md"]
