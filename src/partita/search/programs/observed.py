"""Learns from a program's runs which kinds of step it takes, and how slow its timers are."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import inf
from statistics import fmean, median
from typing import NamedTuple

from partita.model.faults import Step
from partita.model.trace import Deliver, Event, Inject, Send
from partita.runner.trial import Outcome
from partita.search.strategies.aim import steps

_STEADY_COUNT = 4
_CENTRAL_SHARE = 0.8
_COMMON_SHARE = 0.05
_SOON_S = 0.25


class Kind(NamedTuple):
    step: Step
    name: str


class _Occurrence(NamedTuple):
    time_s: float
    node: int


class Observed:
    def __init__(self) -> None:
        self.takers: defaultdict[Kind, set[str]] = defaultdict(set)
        """Each kind of step, and whether the `lowest` id, the `highest` or an `other` took it."""
        self.steady: set[Kind] = set()
        """Those that go on throughout at least half of the runs without faults."""
        self.central: set[Kind] = set()
        """The steady ones that are nearly all one node's, as a leader's heartbeats are."""
        self.answers: set[Kind] = set()
        """Receiving a message that a node sent back to whom it had last heard from."""
        self.aimed_at: Counter[object] = Counter()
        """How often each target was chosen, so that all get their turn."""
        self._steady_runs: Counter[Kind] = Counter()
        self._central_runs: Counter[Kind] = Counter()
        self._followed: defaultdict[Kind, list[bool]] = defaultdict(list)
        """For each send of a kind: whether its node soon made another request."""
        self._warm_ups_s: list[float] = []
        self._restarts_s: list[float] = []

    @property
    def rare(self) -> set[Kind]:
        """The steps that only a start or a fault sets off."""
        return self.takers.keys() - self.steady

    @property
    def warm_up_s(self) -> float:
        """How long a cluster takes to reach its usual traffic, as by electing a leader."""
        return median(self._warm_ups_s or [0.0])

    @property
    def restart_s(self) -> float:
        return median(self._restarts_s or [0.5])

    def unfinished_share(self, kind: Kind) -> float:
        """Returns how often a node has more to do after such a send, for a crash to cut short."""
        return fmean(self._followed.get(kind) or [0.0])

    def learn(self, outcome: Outcome) -> None:
        scenario = outcome.trial.scenario
        ranks = {min(scenario.nodes): "lowest", max(scenario.nodes): "highest"}
        taken: defaultdict[Kind, list[_Occurrence]] = defaultdict(list)
        due_s: dict[int | None, float] = {}
        for event, step in steps(outcome.events):
            if step:
                node, verb, name, _ = step
                kind = Kind(verb, name)
                taken[kind].append(_Occurrence(event.time, node))
                self.takers[kind].add(ranks.get(node, "other"))
            elif isinstance(event, Inject):
                fault = event.fault
                if fault.kind == "crash" and fault.lasts_s is not None:
                    due_s[fault.node] = event.time + fault.lasts_s
                elif fault.kind == "restart" and fault.node in due_s:
                    self._restarts_s.append(event.time - due_s.pop(fault.node))
        if taken and not scenario.faults:
            self._learn_routine(taken)
            self._learn_sequels(outcome.events)
        self._learn_answers(outcome.events)

    def _learn_answers(self, events: Sequence[Event]) -> None:
        sends = {event.message: event for event in events if isinstance(event, Send)}
        heard: dict[int, Send] = {}
        for event in events:
            if isinstance(event, Deliver) and event.message in sends:
                heard[event.node] = sends[event.message]
            elif isinstance(event, Send):
                last = heard.pop(event.node, None)
                sent_back = last and last.node == event.to and last.type != event.type
                if event.call < 0 or (sent_back and not event.call):
                    self.answers.add(Kind("receives", event.type))

    def _learn_sequels(self, events: Sequence[Event]) -> None:
        """Notes whether a request soon follows each send.

        A steady one is no sequel to a rare one.
        """
        next_s: dict[tuple[int, bool], float] = {}
        for send in reversed([event for event in events if isinstance(event, Send)]):
            kind = Kind("sends", send.type)
            same_sort = send.node, kind in self.steady
            self._followed[kind].append(next_s.get(same_sort, inf) - send.time <= _SOON_S)
            if send.call >= 0:
                next_s[same_sort] = send.time

    def _learn_routine(self, taken: dict[Kind, list[_Occurrence]]) -> None:
        """Updates the steady and central steps.

        No single run decides, since one may have stalled.
        """
        total = sum(map(len, taken.values()))
        common = [each for each in taken.values() if len(each) >= _COMMON_SHARE * total]
        warm_up_s = max((each[0].time_s for each in common), default=0)
        self._warm_ups_s.append(warm_up_s)
        for kind, each in taken.items():
            later = Counter(node for time_s, node in each if time_s > warm_up_s + 0.5)
            if later.total() >= _STEADY_COUNT:
                self._steady_runs[kind] += 1
                if max(later.values()) >= _CENTRAL_SHARE * later.total():
                    self._central_runs[kind] += 1
        runs, steady_runs = len(self._warm_ups_s), self._steady_runs
        self.steady = {kind for kind, count in steady_runs.items() if 2 * count >= runs}
        self.central = {k for k in self.steady if 2 * self._central_runs[k] >= steady_runs[k]}
