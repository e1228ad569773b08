"""The optional parts of a lab's spec: its cost formula, its pictures, programs and the search."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from partita.engine.figures import Figure
from partita.engine.history import History
from partita.engine.properties import Property
from partita.model.scenario import Scenario

NEEDS_LANS = "its nodes send on LANs, where one message reaches many, and gRPC has no such call"
"""A reason for `ProgramSupport.unsupported`."""


@dataclass(frozen=True)
class Formula:
    """The textbook's count of messages, which reports and sweeps draw beside the real one."""

    text: str
    """The count as the handout writes it, like `2(N−1)`."""
    per: str
    """What it counts them for, such as an entry."""
    units: Callable[[History], int]
    """How many of those a run had."""
    by_type: Callable[[Scenario], Mapping[str, float]]
    """The most messages of each type for one of them."""
    remark: str = ""
    """Why a right solution may send fewer, as a note on a plot."""

    def total(self, scenario: Scenario) -> float:
        """Returns the most messages of all types for one unit."""
        return sum(self.by_type(scenario).values())

    def measured(self, history: History) -> float | None:
        """Returns what a run sent for each unit, of the types that the formula counts."""
        types, units = self.by_type(history.scenario), self.units(history)
        return sum(send.type in types for _, send in history.peer_sends) / units if units else None


@dataclass(frozen=True)
class Display:
    """What reports and sweeps show of a lab, beyond its calls and messages."""

    figures: Callable[[History], Iterable[Figure]] = lambda history: ()
    """The lab's own state in a report, in the shapes of `partita.kit.figures`."""
    measures: Callable[[History], Mapping[str, float]] = lambda history: {}
    """A run's own numbers for a sweep, by a name with the unit, like `clock error (ms)`."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """What a diagram says when an rpc returns, by rpc. Other empty returns are not drawn."""


@dataclass(frozen=True)
class ProgramSupport:
    """How a problem takes ordinary gRPC programs."""

    unsupported: str = ""
    """If it cannot take one: why, as a clause like `its nodes read a clock that Partita sets`."""
    no_own_protocol: str = "its properties are read from its own peer messages"
    """Why an algorithm with no `black_box` allows no protocol of one's own, as a clause."""
    black_box: tuple[Property, ...] = ()
    """What takes the place of the problem's `properties` under a protocol of one's own."""
    reports_optional: bool = False
    """Whether the client calls alone are enough to judge a protocol of one's own."""
    optional_calls: Callable[[Scenario], tuple[str, ...]] = lambda scenario: ()
    """The client rpcs that a program need not serve."""
    dispensable_calls: frozenset[str] = frozenset()
    """The client rpcs that the workload leaves out if they are among `Scenario.missing_calls`."""


@dataclass(frozen=True)
class Search:
    """The sizes and budgets of an algorithm's search, and the special strategies that it uses."""

    nodes: tuple[int, int] = (2, 5)
    """The fewest and the most nodes. Each is raised to the model's `min_nodes`."""
    favoured_nodes: int | None = None
    """The size to favour, if mistakes that need a crash or a rare order cannot show on fewer."""
    params: Sequence[Mapping[str, Any]] = ()
    """The parameters to try, the plainest first. By default, those that are marked `Varies`."""
    runs: Mapping[str, int] = field(default_factory=dict)
    """By stage, where a default `check` should make another number of runs than is usual."""
    real_runs: int = 20
    """The runs of a default `check` of a solution whose every run takes real time."""
    never_idle: bool = False
    """Whether messages may never pause. Most runs then end early if nothing is wrong."""
    crash_chains: bool = False
    """Whether half of the `crashes` stage kills node after node as they pass a message on."""
    work_message: str | None = None
    """The message type that hands a node some work. Half of the `crashes` stage then kills each
    node that gets one, as many in a row as the model allows."""
    stragglers: bool = False
    """Whether some of the `stalled` stage holds one message while later ones overtake it, or keeps
    a node that may restart down for over a minute."""
    alike_ids: bool = False
    """Whether some runs have ids like 1, 11 and 111, for algorithms that name things by several
    numbers, which a solution may run together into one key."""
