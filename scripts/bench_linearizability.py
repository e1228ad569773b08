"""Times the linearizability checker on Porcupine's public histories, and on long made-up ones."""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from time import process_time

from partita.kit.register import Operation, is_linearizable

HISTORIES = Path(__file__).parents[2] / "shared" / "data" / "histories"
_PORCUPINE_S = 0.5
"""Its stated time for 102 etcd logs, in Go on one Arm core."""
_ETCD = re.compile(r"- (\d+)\s+:(\w+)\s+:(\w+)\s+()(.*)")
_KV = re.compile(r':process (\d+), :type :(\w+), :f :(\w+), :key "(.*?)", :value (.*)\}')


def expected(folder: Path) -> dict[Path, bool]:
    with (folder / "expected.csv").open(encoding="utf-8") as file:
        return {folder / row["file"]: row["linearizable"] == "true" for row in csv.DictReader(file)}


def registers(path: Path) -> list[list[Operation]]:
    """The operations on each key of a Jepsen log."""
    lines = (_KV if path.suffix == ".txt" else _ETCD).findall(path.read_text(encoding="utf-8"))
    ends: dict[str, tuple[int, str, str]] = {}
    keys = defaultdict(list)
    for position, (process, kind, verb, key, text) in reversed(list(enumerate(lines))):
        value = "" if text == "nil" else text.strip('"')
        if kind != "invoke":
            ends[process] = position, kind, value
            continue
        end, outcome, seen = ends.pop(process, (0, "info", ""))
        ended = None if outcome == "info" else end
        old, _, new = value.strip("[]").partition(" ")
        match verb, outcome:
            case "read" | "get", "ok":
                keys[key].append(Operation(position, ended, sees=seen))
            case "write" | "put", _:
                keys[key].append(Operation(position, ended, writes=value))
            case "append", _:
                keys[key].append(Operation(position, ended, appends=value))
            case "cas", "fail":
                keys[key].append(Operation(position, ended, unlike=old))
            case "cas", _:
                keys[key].append(Operation(position, ended, sees=old, writes=new))
    return list(keys.values())


def made_up(count: int, clients: int = 5) -> Iterator[Operation]:
    """A linearizable history. Each operation overlaps its neighbours, and 2% have no end."""
    rng, value = Random(count), ""
    for index in range(count):
        instant, slack = index * 3 * count, clients * 3 * count // 2
        began = instant - rng.randrange(slack) // count * count - count + index
        ended = instant + rng.randrange(slack) // count * count + count + index
        new = str(index)
        sees, writes = rng.choice([(value, None), (None, new), (value, new)])
        yield Operation(2 * began, None if rng.random() < 0.02 else 2 * ended + 1, sees, writes)
        value = writes or value


def main(folder: Path) -> None:
    if folder.is_dir():
        verdicts, began_s = expected(folder), process_time()
        right = sum(all(map(is_linearizable, registers(p))) == v for p, v in verdicts.items())
        took_s = process_time() - began_s
        print(f"{right} of {len(verdicts)} public histories as expected in {took_s:.2f} s")
        print(f"{took_s / _PORCUPINE_S:.1f}× Porcupine's stated {_PORCUPINE_S} s (target 10×)")
    for count in (10_000, 100_000):
        operations, began_s = list(made_up(count)), process_time()
        assert is_linearizable(operations)
        print(f"{count:,} operations in {process_time() - began_s:.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HISTORIES)
