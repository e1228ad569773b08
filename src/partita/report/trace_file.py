"""Writes and reads a trace: one JSON value a line, after a header with the format's version."""

import json
from collections.abc import Sequence
from pathlib import Path

from partita.engine.spec import Algorithm
from partita.model.codec import decode_event, encode_event
from partita.model.scenario import Scenario
from partita.model.trace import Event
from partita.report.files import require_format
from partita.report.own_rpcs import protos_in
from partita.report.text import before_forging, body

FORMAT = 1


def write_trace(
    path: Path, algorithm: Algorithm, scenario: Scenario, events: Sequence[Event]
) -> None:
    """Writes a trace. `body` repeats each message's `data` for people, and is not read back."""
    header = {"format": FORMAT, "algorithm": algorithm.name, "nodes": scenario.nodes}
    protos = protos_in(events)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write(json.dumps(header) + "\n")
        for event in events:
            line = encode_event(event)
            if fields := body(algorithm.contract, event, protos):
                line["body"] = fields
            if truth := before_forging(algorithm.contract, event):
                line["before_forging"] = truth
            file.write(json.dumps(line) + "\n")


def read_trace(path: Path) -> list[Event]:
    with path.open(encoding="utf-8-sig") as file:
        require_format(path, json.loads(file.readline()), FORMAT)
        return [decode_event(json.loads(line)) for line in file if line.strip()]
