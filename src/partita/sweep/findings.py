"""A sweep's results, gathered by point."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean

from partita.model import shell
from partita.model.units import plural
from partita.model.verdict import Verdict
from partita.report.timing import lateness
from partita.sweep.plan import REFERENCE, Plan, Point
from partita.sweep.result import Result


@dataclass(frozen=True)
class Spread:
    mean: float
    min: float
    max: float

    def times(self, factor: float) -> "Spread":
        return Spread(self.mean * factor, self.min * factor, self.max * factor)


@dataclass(frozen=True)
class Sample:
    """The runs of one point."""

    point: Point
    by_seed: Mapping[int, Result]

    @cached_property
    def verdicts(self) -> Counter[Verdict]:
        return Counter(result.verdict for result in self.by_seed.values())

    @cached_property
    def left_out(self) -> list[Result]:
        return [result for result in self.by_seed.values() if not result.counts]

    @cached_property
    def spreads(self) -> dict[str, Spread]:
        """The mean and range of each measure, over the runs that count."""
        values = defaultdict(list)
        for result in self.by_seed.values():
            if result.counts:
                for name, value in result.measures.items():
                    values[name].append(value)
        return {name: Spread(fmean(each), min(each), max(each)) for name, each in values.items()}

    @cached_property
    def surprise(self) -> tuple[int, Result] | None:
        """A run that did not end as the scenario expects, and its seed. A decided one if any."""
        found = [(seed, result) for seed, result in self.by_seed.items() if not result.as_expected]
        decided = [(seed, result) for seed, result in found if result.verdict != "inconclusive"]
        return next(iter(decided or found), None)


class Findings:
    def __init__(self, plan: Plan, results: Mapping[str, Result], folder: Path) -> None:
        self.plan, self.folder = plan, folder
        by_point: defaultdict[Point, dict[int, Result]] = defaultdict(dict)
        for run in plan.runs:
            by_point[run.point][run.seed] = results[run.key]
        self.samples = [Sample(point, by_seed) for point, by_seed in by_point.items()]
        self.results = [result for sample in self.samples for result in sample.by_seed.values()]
        self.verdicts = Counter(result.verdict for result in self.results)
        self.left_out = sum(len(sample.left_out) for sample in self.samples)
        self.measures = _names(result.measures for result in self.results)
        self.details = _names(result.details for result in self.results)

    @property
    def verdict(self) -> Verdict:
        """The sweep's verdict, which is a pass if every run ended as its scenario expects."""
        surprises = {result.verdict for result in self.results if not result.as_expected}
        if surprises - {"inconclusive"}:
            return "fail"
        return "inconclusive" if surprises else "pass"

    @property
    def size(self) -> str:
        plan = self.plan
        counts = f"{plural(len(plan.points), 'point')} × {plural(len(plan.seeds), 'seed')}"
        return f"{counts} on {plan.backend}: {tally(self.verdicts)}"

    @cached_property
    def caveats(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        found, runs = [], len(self.results)
        if self.left_out:
            found.append(f"Means leave out {self.left_out:,} of {runs:,} runs, which did not pass.")
        if unanswered := sum(each.measures.get("unanswered requests", 0) for each in self.results):
            found.append(
                f"{plural(int(unanswered), 'request')} had no answer. "
                "Latencies count each until the end of its run."
            )
        if late := [result.late for result in self.results if result.late]:
            worst = max(late, key=lambda each: each.took_s - each.link_s)
            how = lateness(worst.took_s, worst.link_s)
            found.append(f"Messages came late in {len(late):,} of {runs:,} runs. {how}")
        return found

    @cached_property
    def not_judged(self) -> list[str]:
        """The properties that some algorithm promises, and none of its counted runs judged."""
        by_algorithm: defaultdict[str, list[set[str]]] = defaultdict(list)
        for sample in self.samples:
            counted = (result for result in sample.by_seed.values() if result.counts)
            by_algorithm[sample.point.scenario.algorithm] += [set(r.not_judged) for r in counted]
        never = (set.intersection(*runs) for runs in by_algorithm.values() if runs)
        return sorted(set[str]().union(*never))

    @cached_property
    def remarks(self) -> list[str]:
        """Why a right solution's cost may lie off its formula."""
        formulas = {point.scenario.algorithm: point.formula for point in self.plan.points}
        return [f"{name}: {each.remark}" for name, each in formulas.items() if each and each.remark]

    def command(self, point: Point, seed: int) -> str:
        """Returns the command that makes one run again, in full."""
        words = ["partita", "run", str(self.folder / point.file), "--seed", str(seed)]
        impl: Sequence[str] = () if point.impl == REFERENCE else ("--impl", point.impl)
        backend = () if self.plan.backend == "sim" else ("--backend", self.plan.backend)
        return shell.join([*words, *impl, *backend])


def _names(runs: Iterable[Mapping[str, float]]) -> list[str]:
    """Returns the names that any run gives, in an order that keeps each run's own."""
    names: list[str] = []
    for given in dict.fromkeys(map(tuple, runs)):
        place = len(names)
        for name in reversed(given):
            if name in names:
                place = names.index(name)
            else:
                names.insert(place, name)
    return names


def tally(verdicts: Counter[Verdict]) -> str:
    words: dict[Verdict, str] = {"pass": "passed", "fail": "failed", "inconclusive": "inconclusive"}
    return ", ".join(f"{verdicts[each]:,} {word}" for each, word in words.items() if verdicts[each])
