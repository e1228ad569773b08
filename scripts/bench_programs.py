"""Times default checks of ordinary programs in real time, and counts the wrong ones that fail."""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from time import perf_counter
from typing import Any

from tests.programs import cases

RIGHT = cases.RIGHT | cases.RIGHT_IN_GO
WRONG = cases.WRONG | cases.WRONG_IN_GO
WAYS = {
    "process": ("--backend", "process"),
    "compose": ("--backend", "compose"),
    "baseline": ("--backend", "process", "--jobs", "1"),
}
"""The baseline makes the same runs on one cluster after another."""


@dataclass(frozen=True)
class Check:
    result: dict[str, Any]
    took_s: float
    found_s: float | None
    """When it first told of a failure."""
    longest_silence_s: float

    def __str__(self) -> str:
        result = self.result
        if "error" in result:
            return f"error: {result['error']}"
        text = f"{result['verdict']} in {self.took_s:.0f}s, {result['runs']} runs"
        if result["violations"] and self.found_s is not None:
            what = result["violations"][0]["property"]
            stage = next(each["name"] for each in result["stages"] if each["verdict"] == "fail")
            text += f"; {what} in {stage}, found after {self.found_s:.0f}s"
        if result["reason"]:
            text += f"; {result['reason']}"
        return f"{text}; silent for {self.longest_silence_s:.1f}s at most"


def check(folder: Path, arguments: Sequence[str]) -> Check:
    command = [sys.executable, "-m", "partita", "check", *arguments, "--json"]
    began_s = said_s = perf_counter()
    found_s, silences_s = None, []
    with TemporaryFile() as output:
        with subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.PIPE) as child:
            for line in child.stderr or ():
                silences_s.append(perf_counter() - said_s)
                said_s = perf_counter()
                if found_s is None and line.startswith(b"Found "):
                    found_s = said_s - began_s
        ended_s = perf_counter()
        output.seek(0)
        result = json.load(output)
    return Check(result, ended_s - began_s, found_s, max([*silences_s, ended_s - said_s]))


def measure(name: str, way: str, *options: str) -> Check:
    with TemporaryDirectory(prefix="partita-") as scratch:
        arguments = (RIGHT | WRONG)[name].check_arguments(Path(scratch) / name)
        return check(Path(scratch), [*arguments, *WAYS[way], *options])


def usual_ways(name: str) -> list[str]:
    if name in cases.RIGHT_IN_GO | cases.WRONG_IN_GO:  # The machine may have no Go.
        return ["compose"]
    return list(WAYS) if name in RIGHT else ["process"]


def main() -> None:
    groups = {"right": list(RIGHT), "wrong": list(WRONG)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", help="right, wrong, or names in tests/programs/cases.py"
    )
    parser.add_argument("--backends", nargs="+", choices=WAYS, help="default: those that suit each")
    parser.add_argument("--seeds", type=int, default=1, help="how many checks of each")
    options = parser.parse_args()
    names = [name for each in options.cases or groups for name in groups.get(each, [each])]
    if unknown := [name for name in names if name not in RIGHT | WRONG]:
        parser.error(f"no such case: {', '.join(unknown)}")
    verdicts: dict[str, list[str | None]] = {"right": [], "wrong": []}
    for name in names:
        for way, seed in product(options.backends or usual_ways(name), range(options.seeds)):
            made = measure(name, way, "--seed", str(seed))
            print(f"{name:<25} {way:<9} {made}", flush=True)
            verdicts["right" if name in RIGHT else "wrong"].append(made.result.get("verdict"))
    for kind, due in (("right", "pass"), ("wrong", "fail")):
        if given := verdicts[kind]:
            print(f"{given.count(due)} of {len(given)} checks of {kind} programs {due}")


if __name__ == "__main__":
    main()
