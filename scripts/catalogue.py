"""Writes docs/algorithms.md from the algorithms themselves: `python -m scripts.catalogue`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from partita.engine.scenario_file import read_scenario
from partita.engine.source import grpc_reference
from partita.engine.spec import Algorithm
from partita.model.shipped import shipped_scenarios
from partita.problems import built_in, find
from partita.starters.handouts import described_keys

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/algorithms.md"
_HEAD = """\
# Algorithms

`python -m scripts.catalogue` writes this page. A name links to the algorithm's rules, which
`partita new` puts into its handout. Scenarios run by name, and ✗ marks what one breaks.

"Programs" says which [ordinary gRPC programs](verdicts.md#ordinary-programs) a lab takes, and links
to a reference that is one, where there is any.
With a protocol of one's own, only the properties in **bold** are judged.
"""


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    for row in [head, ["---"] * len(head), *rows] if rows else ():
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |"
    if rows:
        yield ""


def _shared(algorithms: Sequence[Algorithm], *, params: bool) -> list[tuple[str, ...]]:
    """Each key once, with the algorithms that have it."""
    owners: dict[tuple[str, str, str], list[str]] = {}
    for each in algorithms:
        for row in described_keys(each.params if params else each.problem.workload):
            owners.setdefault(row, []).append(each.name)
    return [
        (key, "all" if len(names) == len(algorithms) > 1 else ", ".join(names), default, meaning)
        for (key, default, meaning), names in owners.items()
    ]


def _properties(algorithm: Algorithm) -> str:
    black_box = {each.name for each in algorithm.black_box}
    names = (each.name for each in algorithm.properties)
    return ", ".join(f"**{name}**" if name in black_box else name for name in names)


def _programs(algorithm: Algorithm) -> str:
    if not (folder := grpc_reference(algorithm)):
        return algorithm.programs_in_words
    link = folder.resolve().relative_to(ROOT.resolve()).as_posix()
    return f"{algorithm.programs_in_words}<br>[a reference](../{link}/server.py)"


def _section(algorithms: Sequence[Algorithm], ready: Mapping[str, list[str]]) -> Iterator[str]:
    rows = [
        (
            f"[`{each.name}`](../{each.handout.relative_to(ROOT).as_posix()})",
            str(each.model),
            each.cost,
            _programs(each),
            _properties(each),
            "<br>".join(ready[each.name]),
        )
        for each in algorithms
    ]
    yield from _table(
        ("Algorithm", "Model", "Messages", "Programs", "Properties", "Scenarios"), rows
    )
    for title, params in (("`params` key", True), ("`workload` key", False)):
        yield from _table((title, "Of", "Default", "Meaning"), _shared(algorithms, params=params))


def page() -> str:
    ready: dict[str, list[str]] = {}
    for name, path in sorted(shipped_scenarios().items()):
        scenario = read_scenario(path, find)
        breaks = f" ✗ {scenario.violates}" if scenario.violates else ""
        ready.setdefault(scenario.algorithm, []).append(f"`{name}`{breaks}")
    lines = [_HEAD]
    for folder, names in groupby(built_in(), lambda name: built_in()[name].split(".")[-2]):
        lines += [f"## {folder.replace('_', ' ').capitalize()}", ""]
        lines += _section(list(map(find, names)), ready)
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
