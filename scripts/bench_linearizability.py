"""Times the linearizability checker on Porcupine's public histories, and on long made-up ones."""

import csv
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from random import Random
from time import process_time

from partita.kit.register import Operation, TooHard, is_linearizable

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


def appending(count: int, clients: int, seed: int = 0) -> list[Operation]:
    """Returns a linearizable history of one key, on which all clients get, append and put."""
    rng, timed = Random(seed), []
    free_at = [rng.random() for _ in range(clients)]
    for index in range(count):
        began = free_at[index % clients]
        free_at[index % clients] = ended = began + rng.expovariate(1)
        timed.append((rng.uniform(began, ended), began, ended - 1e-9))
    times = sorted(time for _, *span in timed for time in span)
    positions = {time: position for position, time in enumerate(times)}
    operations, value = [], ""
    for index, (_, began, ended) in enumerate(sorted(timed)):
        operation, text = Operation(positions[began], positions[ended]), f"x {index} y"
        (verb,) = rng.choices(["get", "append", "put"], [45, 45, 10])
        if verb == "get":
            operations.append(replace(operation, sees=value))
        elif verb == "append":
            operations.append(replace(operation, appends=text))
            value += text
        else:
            operations.append(replace(operation, writes=text))
            value = text
    return operations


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
    for clients in (5, 20, 50):
        decided, began_s = 0, process_time()
        for seed in range(10):
            with suppress(TooHard):
                decided += is_linearizable(appending(2_000, clients, seed))
        took_s = (process_time() - began_s) / 10
        print(f"{clients} clients append to one key: {decided} of 10 decided, {took_s:.2f} s each")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else HISTORIES)
