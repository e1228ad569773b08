"""doctor: tries each backend for real, and says what to do about one that does not work."""

import sys
from collections.abc import Callable

from rich.text import Text

from partita.cli.options import Json, solution_at
from partita.cli.output import PASSED, UNDECIDED, finish, progress
from partita.model.errors import MachineError


def doctor(as_json: Json = False) -> None:
    """Say which backends work on this machine, and which clusters are up."""
    from partita.cluster import lifecycle

    probes: dict[str, Callable[[], str]] = {
        "sim": lambda: _try_a_run("sim", f"Python {sys.version.split()[0]}"),
        "process": lambda: _try_a_run("process", "gRPC on 127.0.0.1"),
        "compose": _docker,
    }
    backends = {}
    with progress() as (_, tick):
        for backend, probe in probes.items():
            tick(f"Trying {backend}")
            try:
                backends[backend] = {"works": True, "detail": probe()}
            except (MachineError, OSError) as error:
                backends[backend] = {"works": False, "detail": str(error)}
    clusters = lifecycle.names()
    lines = [
        *(
            Text.assemble(
                ("✓", "green") if r["works"] else ("✗", "red"), f" {name:<8} {r['detail']}"
            )
            for name, r in backends.items()
        ),
        *(
            Text(f"The cluster {n} is up: `{lifecycle.command('down', n)}` removes it.")
            for n in clusters
        ),
    ]
    # Docker is optional; the other two need only what the package brings.
    usable = backends["sim"]["works"] and backends["process"]["works"]
    data = {"backends": backends, "clusters": clusters}
    finish(PASSED if usable else UNDECIDED, as_json, data, lines)


def _try_a_run(backend: str, detail: str) -> str:
    from partita.engine.scenario_file import parse_scenario
    from partita.model.choices import Dice
    from partita.problems import find
    from partita.search.experiment import run_trial
    from partita.search.trial import Trial

    scenario = parse_scenario({"algorithm": "lcr", "nodes": 2}, find)
    outcome = run_trial(Trial(scenario, Dice()), solution_at(None, find("lcr")), backend)
    if (judgement := outcome.judgement).verdict != "pass":
        raise MachineError(judgement.reason or judgement.violations[0].message)
    return detail


def _docker() -> str:
    import subprocess

    from partita.cluster.docker_engine import client, compose_command, trying_to

    with trying_to("say its version"):
        engine = client().version()["Version"]
    said = subprocess.run(
        [*compose_command(), "version", "--short"], capture_output=True, text=True
    )
    if said.returncode:
        raise MachineError(
            "Docker Compose does not run: install it again, or use --backend process."
        )
    return f"Docker {engine}, Compose {said.stdout.strip()}"
