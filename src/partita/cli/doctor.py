"""The `doctor` command, which tries each backend and lists what Partita has left behind."""

import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from rich.text import Text

from partita.cli.options import Json
from partita.cli.output import PASSED, UNDECIDED, finish, progress
from partita.model.errors import MachineError

# It only passes a message on. A student's installation has no reference to try.
_PROBE = b"""
from partita import Node
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.lcr_pb2 import Elected

class Probe(Node):
    def elect(self, request): self.send(self.peers[0], Elected(id=2))
    def on_candidate(self, sender, message): pass
    def on_elected(self, sender, message): self.report(Leader(id=message.id))
"""


def doctor(
    clean: Annotated[
        bool, typer.Option("--clean", help="Remove your strays and the old images.")
    ] = False,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Just this cluster or image tag. May be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Say which backends work, which clusters are up, and what is left over."""
    from partita.cli.inventory import Inventory
    from partita.report.text import printable

    inventory = Inventory.take(only or ())
    if clean:
        inventory.clean()
    backends = {} if clean or only else _try_backends()
    lines = [
        Text.assemble(("✓", "green") if r["works"] else ("✗", "red"), f" {name:<8} {r['detail']}")
        for name, r in backends.items()
    ]
    # Docker is optional; the other two need only what the package brings.
    usable = all(r["works"] for name, r in backends.items() if name != "compose")
    status = PASSED if usable and not inventory.errors else UNDECIDED
    data = {"backends": backends, **inventory.data()}
    finish(status, as_json, data, [*lines, *map(printable, inventory.lines())])


def _try_backends() -> dict[str, dict[str, Any]]:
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
    return backends


def _try_a_run(backend: str, detail: str) -> str:
    from partita.engine.scenario_file import parse_scenario
    from partita.model.choices import Schedule
    from partita.model.setup import Solution
    from partita.model.trace import Report
    from partita.problems import find
    from partita.runner.experiment import run_trial
    from partita.runner.trial import Trial

    scenario = parse_scenario({"algorithm": "lcr", "nodes": 2}, find)
    probe = Solution("/doctor", "probe.py", {"probe.py": _PROBE})
    outcome = run_trial(Trial(scenario, Schedule()), probe, backend)
    if not any(isinstance(event, Report) for event in outcome.events):
        raise MachineError(outcome.judgement.reason or outcome.judgement.violations[0].message)
    return detail


def _docker() -> str:
    import subprocess

    from partita.cluster.docker_engine import client, compose_command, trying_to

    with trying_to("say its version"):
        engine = client().version()["Version"]
    said = subprocess.run([*compose_command(), "version", "--short"], capture_output=True)
    if said.returncode:
        raise MachineError(
            "Docker Compose does not run: install it again, or use --backend process."
        )
    return f"Docker {engine}, Compose {said.stdout.decode(errors='replace').strip()}"
