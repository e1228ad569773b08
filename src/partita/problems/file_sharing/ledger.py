"""The clients' calls, and when each node was up and shared what."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf

from partita.kit import CheckResult, Fault, History, Property, parse, per_history
from partita.kit.quiet import Quiet
from partita.kit.trace import RATE_FAULTS, Inject, Invoke, Return
from partita.problems import find
from partita.problems.file_sharing.layouts import layout_of
from partita.v1.file_sharing.file_sharing_pb2 import Copy, File, Sources, Wanted

_QUOTED_CHARS = 40
_HOLDING = ("pause", "cut", "partition")


def quoted(text: str) -> str:
    return repr(text[:_QUOTED_CHARS])


@dataclass(slots=True, eq=False)
class Call:
    at: int
    node: int
    rpc: str
    name: str = ""
    returned_at: int | None = None
    holders: list[int] = field(default_factory=list)
    """Those that a Search returned, or that a Download was given."""
    content: bytes | None = None
    """What a Publish was given, or what a Download found."""

    def returned_before(self, position: int) -> bool:
        return self.returned_at is not None and self.returned_at < position

    def __str__(self) -> str:
        return f"node {self.node}'s {self.rpc} of {quoted(self.name)}"


class Ledger:
    def __init__(self, history: History) -> None:
        self.layout = layout_of(history.scenario)
        self._history = history
        self.latecomers = self.layout.latecomers if history.from_boot else ()
        """In a cluster that stays up, all nodes start at once."""
        self.calls: defaultdict[str, list[Call]] = defaultdict(list)
        """By rpc."""
        self.publications: defaultdict[str, list[Call]] = defaultdict(list)
        """By name."""
        self.leaves: defaultdict[int, list[Call]] = defaultdict(list)
        self.last = len(history.events) - 1
        self.lives: dict[int, list[list[int]]] = {
            node: [] if node in self.latecomers else [[0, self.last + 1]]
            for node in history.scenario.nodes
        }
        """For each boot of each node: the position at which it began, and the first after it."""
        self.crashes: list[tuple[int, int]] = []
        """Positions and nodes, without the latecomers' absence at the start."""
        model = find(history.scenario.algorithm).model
        self._network_is_timely = not model.departures(replace(history.scenario, faults=()))
        self._held_s = 0.0
        """How long all pauses and cuts so far have lasted."""
        self._departed_at = self.last + 1
        """The position of the first fault that the model leaves out."""
        self._read_faults(history)
        self._read_calls(history)

    def _read_faults(self, history: History) -> None:
        for position, inject in history.all(Inject):
            kind, node = inject.fault.kind, inject.fault.node or 0
            lives = self.lives.get(node, [])
            if kind in _HOLDING:
                self._held_s += inject.fault.lasts_s or inf
            if not self._is_harmless(inject.fault):
                self._departed_at = min(self._departed_at, position)
            if kind == "restart":
                lives.append([position, self.last + 1])
            elif kind == "crash" and lives and lives[-1][1] > position:
                lives[-1][1] = position
                self.crashes.append((position, node))

    def _is_harmless(self, fault: Fault) -> bool:
        if fault.kind == "restart":  # That is how a latecomer first starts.
            return not self.lives.get(fault.node or 0)
        scenario = self._history.scenario
        if fault.delay:
            return bool(2 * fault.delay[1] < scenario.params["timeout"])
        if fault.kind in _HOLDING:  # Short ones only make a round trip somewhat longer.
            return bool(
                self._held_s + 2 * scenario.longest_delay_s < scenario.params["timeout"] / 2
            )
        if fault.kind in RATE_FAULTS:
            return not fault.rate
        return fault.kind in ("crash", "clock", "heal", "resume")

    def _read_calls(self, history: History) -> None:
        by_id: dict[int, Call] = {}
        for position, invoke in history.all(Invoke):
            by_id[invoke.call] = call = Call(position, invoke.node, invoke.rpc)
            self.calls[call.rpc].append(call)
            if call.rpc == "Publish":
                file = parse(File, invoke.data)
                call.name, call.content = file.name, file.content
                self.publications[call.name].append(call)
            elif call.rpc == "Search":
                call.name = parse(Wanted, invoke.data).name
            elif call.rpc == "Download":
                sources = parse(Sources, invoke.data)
                call.name, call.holders = sources.name, list(sources.holders)
            else:
                self.leaves[call.node].append(call)
        for position, event in history.all(Return):
            if ended := by_id.get(event.call):
                ended.returned_at = position
                if ended.rpc == "Search":
                    ended.holders = list(dict.fromkeys(parse(Sources, event.data).holders))
                elif ended.rpc == "Download" and (copy := parse(Copy, event.data)).found:
                    ended.content = copy.content

    def is_timely(self, since: int, until: int) -> bool:
        """That stretch of the run kept to the model, so silence meant a crash."""
        if not self._network_is_timely:
            return False
        events = self._history.events
        return until < self._departed_at or (
            since > self._departed_at
            and self._quiet.between(events[since].time, events[until].time)
        )

    @cached_property
    def _quiet(self) -> Quiet:
        return Quiet(self._history, self._history.scenario.params["timeout"] / 2)

    def knows_all_of(self, name: str) -> bool:
        """False for a name that may have been published before a load, which has its own."""
        return self._history.has_all_calls or name in self.publications

    def finished(self, rpc: str) -> Iterator[tuple[Call, int]]:
        """Each with the position of its return."""
        return ((call, call.returned_at) for call in self.calls[rpc] if call.returned_at)

    def up(self, node: int, since: int, until: int | None = None) -> bool:
        """At one position, or all the way to another."""
        return any(a <= since and (until or since) < b for a, b in self.lives.get(node, ()))

    def crash_after(self, node: int, position: int) -> int | None:
        return next((b for _, b in self.lives.get(node, ()) if position < b <= self.last), None)

    def published(self, node: int, name: str, before: int) -> list[Call]:
        return [p for p in self.publications.get(name, ()) if p.node == node and p.at < before]

    def sharing(self, name: str, since: int, until: int) -> dict[int, Call]:
        """The nodes that surely shared the file all that time, each with its Publish."""
        return {
            call.node: call
            for call in self.publications.get(name, ())
            if call.returned_before(since)
            and self.up(call.node, call.at, until)
            and all(e.at > until or e.returned_before(call.at) for e in self.leaves[call.node])
        }

    def withdrawn(self, node: int, name: str, since: int, until: int) -> Call | None:
        """The Leave that had surely ended its sharing by then, with no Publish after it."""
        published = self.published(node, name, until)
        for leave in self.leaves.get(node, ()):
            if leave.returned_before(since) and all(p.returned_before(leave.at) for p in published):
                return leave
        return None


ledger_of = per_history(Ledger)


def inside_the_model(history: History) -> str | None:
    """The need of a property that rests on timeouts from boot to the end."""
    ledger = ledger_of(history)
    return None if ledger.is_timely(0, ledger.last) else "the run left the model"


def timed_property(
    name: str, meaning: str, check: Callable[[History], CheckResult], *, in_loads: bool = True
) -> Property:
    """A promise that rests on timeouts, so its check skips the calls that other faults meet."""
    meaning = f"{meaning} Judged only while a run is inside the model."
    return Property(name, meaning, check, at_end=True, from_boot=not in_loads)
