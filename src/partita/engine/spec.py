"""How a problem and an algorithm describe themselves to the harness."""

from __future__ import annotations

from collections.abc import Callable, Collection, Coroutine, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.engine.assumptions import Model as Model
from partita.engine.assumptions import views
from partita.engine.figures import Figure
from partita.engine.forgery import Forger
from partita.engine.properties import CheckResult as CheckResult
from partita.engine.properties import Finding as Finding
from partita.engine.properties import NotJudged as NotJudged
from partita.engine.properties import Property as Property
from partita.engine.properties import labs_protocol
from partita.engine.settings import Parameters, Settings
from partita.engine.workload import Workload
from partita.model.choices import Schedule, Stream
from partita.model.errors import InputError
from partita.model.faults import Clock, Fault
from partita.model.scenario import Scenario
from partita.model.setup import Api, Setup, Solution
from partita.model.verdict import Violation
from partita.node.contract import Contract, contract_of

if TYPE_CHECKING:
    from partita.engine.client import Client
    from partita.engine.history import History
    from partita.engine.requests import Request

GROUP = "partita.algorithms"
"""The entry point group through which a package adds algorithms."""
OWN_PROTOCOL_SETTLE_S = 20.0
"""Room for timers of a few seconds, and for gRPC channels that back off after a crash."""
NEEDS_LANS = "its nodes send on LANs, where one message reaches many, and gRPC has no such call"
"""A reason for `Problem.no_programs`."""
_BOUNDED_GRACE_S = 0.02


@dataclass(frozen=True)
class Formula:
    """The textbook's count of messages, which reports and sweeps draw beside the real one."""

    text: str
    per: str
    """What it counts them for, such as an entry."""
    units: Callable[[History], int]
    """How many of those a run had."""
    by_type: Callable[[Scenario], Mapping[str, float]]
    """The most messages of each type for one of them."""
    remark: str = ""
    """Why a right solution may send fewer, as a note on a plot."""

    def total(self, scenario: Scenario) -> float:
        return sum(self.by_type(scenario).values())

    def measured(self, history: History) -> float | None:
        """What a run sent for each unit, of the types that the formula counts."""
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


_NO_DISPLAY, _ANY_PROGRAM, _USUAL_SEARCH = Display(), ProgramSupport(), Search()


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    name: str
    service: ServiceDescriptor
    """The client API."""
    display: Display = _NO_DISPLAY
    programs: ProgramSupport = _ANY_PROGRAM
    reports: tuple[type[Message], ...] = ()
    settings: type[Settings] = Settings
    """What a scenario may say under `workload`."""
    workload: Any
    vary: Callable[[Stream, Sequence[int], float], Settings] = None  # type: ignore[assignment]
    """Workload settings for one run of a search: from choices, the ids, and a usual pause."""
    smallest: Any = None
    """The workloads that `check --exhaustive` covers on these ids, smallest first."""
    handout: Path | None = None
    """What the problem asks, for the top of each of its algorithms' handouts. Without one, that is
    the text before the first `##` heading of the algorithm's own handout."""
    smallest_in_words: str = ""
    local_calls: frozenset[str] = frozenset()
    """Rpcs whose invocation no checker compares with other nodes' steps, for --exhaustive."""
    waits_in: Collection[str] = ()
    """The client rpcs that cannot return at once. Starters make them `async`."""
    outcomes: Mapping[str, str] = field(default_factory=dict)
    """What a diagram says when an rpc returns, by rpc. Other empty returns are not drawn."""
    figures: Callable[[History], Iterable[Figure]] = lambda history: ()
    """What a report shows of the problem's own state."""
    measures: Callable[[History], Mapping[str, float]] = lambda history: {}
    """A run's own figures for a sweep, by a name with the unit, like `clock error (ms)`."""
    properties: tuple[Property, ...] = ()
    """Those that a scenario may expect to fall, though its algorithm does not promise them."""
    stranded: Callable[[History], str | None] = lambda history: None
    """Why the workload could not go on, if so. A run that breaks nothing is then inconclusive."""
    burst: Callable[[tuple[int, ...], int, float], Settings] | None = None
    """A workload in which these nodes make so many calls each, at most so many seconds apart. A
    search then has a few long runs, for solutions that forget old messages."""
    notices: Callable[[Scenario, Sequence[Fault]], Iterable[tuple[int, str, Message]]] | None = None
    """For a cluster that stays up, where no workload watches the faults: the calls (node, rpc and
    request) that follow each fault, from all those that now hold."""
    requests: Callable[[History], Sequence[Request]] | None = None
    """If clients give calls up and try again: when each request began, and when it was answered.
    Latencies are then of these, and a load takes no open call for a sign of trouble."""
    harness_calls: frozenset[str] = frozenset()
    """The rpcs through which the harness plays a part of its own. They are no client's requests."""
    opening: Callable[[Client], Coroutine[Any, Any, None]] | None = None
    """Calls that make a new cluster ready. They come before the workload, and once on a cluster
    that stays up, however many loads follow."""
    attendant: Callable[[Client], None] | None = None
    """Adds listeners that play the harness's own part, such as a device that answers reports. They
    also serve a standing cluster, which has no workload. Their calls do not prolong a run."""
    black_box: tuple[Property, ...] = ()
    """What takes the place of `properties` under a protocol of one's own."""
    reports_optional: bool = False
    """Under a protocol of one's own, the client calls are enough to judge it by."""
    dispensable_calls: frozenset[str] = frozenset()
    """The client rpcs that the workload leaves out if they are among `Scenario.missing_calls`."""
    no_programs: str = ""
    """If its labs cannot take an ordinary gRPC program: why, as a clause like `its nodes must read
    a clock that Partita sets`."""
    no_own_protocol: str = "its properties are read from its own peer messages"
    """Why a lab without `black_box` properties allows no protocol of one's own, as a clause."""

    def __post_init__(self) -> None:
        # Until every lab is on the kit, its parts also fill the flat fields.
        flat: dict[str, Any] = {}
        if isinstance(kind := self.workload, type) and issubclass(kind, Workload):
            flat = {
                "settings": kind,
                "workload": lambda client, settings: settings.run(client),
                "vary": None,
                "smallest": kind.smallest,
                "smallest_in_words": kind.smallest_in_words,
                "local_calls": kind.local_calls,
                "harness_calls": kind.harness_calls,
                "stranded": kind.why_unfinished,
                "burst": kind.burst if kind.defines("burst") else None,
                "notices": kind.notices if kind.defines("notices") else None,
                "requests": kind.timed_requests if kind.retries else None,
                "opening": kind.set_up if kind.defines("set_up") else None,
                "attendant": kind.listen if kind.defines("listen") else None,
            }
        if self.display is not _NO_DISPLAY:
            flat |= vars(self.display)
        if self.programs is not _ANY_PROGRAM:
            flat |= vars(self.programs) | {"no_programs": self.programs.unsupported}
        vars(self).update(flat)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    display: Display = _NO_DISPLAY
    search: Search = _USUAL_SEARCH
    name: str
    title: str
    problem: Problem
    service: ServiceDescriptor
    """The peer rpcs."""
    model: Model
    cost: str
    properties: tuple[Property, ...]
    settle_s: float | Callable[[Scenario], float]
    """How long a right solution may need, on a calm network, to finish what it is doing."""
    reference: Path
    handout: Path
    params: type[Settings] = Settings
    vary_params: Sequence[Mapping[str, Any]] = ({},)
    """The parameters that a search tries, the plainest first."""
    search_nodes: tuple[int, int] = (2, 5)
    """The fewest and the most nodes of a search. Each is raised to the model's `min_nodes`."""
    search_runs: Mapping[str, int] = field(default_factory=dict)
    """By stage, where a default `check` should make another number of runs than is usual."""
    real_runs: int = 20
    """A default `check` of a solution whose every run takes real time."""
    crash_chains: bool = False
    """Half of the `crashes` stage kills one node after another as they pass a message on."""
    errand: str | None = None
    """The message type that hands a node some work. Half of the `crashes` stage then kills each
    node that gets one, as many in a row as the model allows."""
    stragglers: bool = False
    """Some of the `stalled` stage holds one message while later ones overtake it, or keeps a node
    that may restart down for over a minute."""
    idle_messages: tuple[str, ...] = ()
    """The types that go on when there is nothing to do, as a token does. Unless the model bounds
    delay, they are slowed down while nothing else happens. No chain of crashes begins at one."""
    formula: Formula | None = None
    derived_params: Callable[[Scenario], Mapping[str, Any]] = lambda scenario: {}
    """Parameters that follow from the scenario, such as its graph's diameter."""
    figures: Callable[[History], Iterable[Figure]] = lambda history: ()
    measures: Callable[[History], Mapping[str, float]] = lambda history: {}
    """These two add to the problem's."""
    vary_workload: Callable[[Stream, Sequence[int], float, Mapping[str, Any]], Settings] | None = (
        None
    )
    """Takes the place of the problem's `vary` if a workload must keep to the run's parameters."""
    restless: bool = False
    """Its messages may never pause, so most runs of a search end early if nothing is wrong."""
    clocks: Callable[[Scenario], Mapping[int, Clock]] = lambda scenario: {}
    """The clocks that nodes boot with. If there are any, the trace begins with an `Epoch`."""
    telling_nodes: int | None = None
    """The size that searches favour, if mistakes that need a crash or a rare order cannot show on
    the least of `search_nodes`."""
    alike_ids: bool = False
    """Some searched worlds have ids like 1, 11 and 111. For algorithms that name things by several
    numbers, which a solution may run together into one key."""
    grace_s: float = 20.0
    """If the model has no bound on delay, a run that would fail gets this much more than
    `settle_s`."""
    black_box: tuple[Property, ...] = ()
    """The properties that client calls and reports show, whatever the peers say to each other. If
    there are any, the lab allows a protocol of one's own. Each then takes the place of the property
    with its name, and the other properties are not judged."""
    optional_calls: Callable[[Scenario], tuple[str, ...]] = lambda scenario: ()
    """The client rpcs that an ordinary program need not serve."""

    def __post_init__(self) -> None:
        # Until every lab is on the kit, its parts also fill the flat fields.
        flat: dict[str, Any] = {}
        if self.display is not _NO_DISPLAY:
            flat |= {"figures": self.display.figures, "measures": self.display.measures}
        if issubclass(self.params, Parameters):
            flat |= {"derived_params": self.params.derived}
            if self.vary_params == ({},):
                flat["vary_params"] = self.params.variations()
        if (search := self.search) is not _USUAL_SEARCH:
            flat |= {
                "search_nodes": search.nodes,
                "telling_nodes": search.favoured_nodes,
                "search_runs": search.runs,
                "real_runs": search.real_runs,
                "restless": search.never_idle,
                "crash_chains": search.crash_chains,
                "errand": search.work_message,
                "stragglers": search.stragglers,
                "alike_ids": search.alike_ids,
            }
            if search.params:
                flat["vary_params"] = search.params
        if issubclass(self.problem.settings, Workload):
            flat["vary_workload"] = self.problem.settings.draw
            flat["optional_calls"] = self.problem.programs.optional_calls
            flat["clocks"] = self.model.clocks
        vars(self).update(flat)
        least, most = self.search_nodes
        if least > most:
            raise InputError(f"{self.name}: search_nodes goes from the fewest nodes to the most.")
        fewest = self.model.min_nodes
        object.__setattr__(self, "search_nodes", (max(least, fewest), max(most, fewest)))
        self.contract  # noqa: B018  (A contract that no Node could serve is refused here.)
        if self.model.forgeable:
            Forger(self.contract, self.model.forgeable)  # And so is a field that it lacks.

    @cached_property
    def api(self) -> Api:
        reports = [kind.DESCRIPTOR for kind in self.problem.reports]
        files = [self.problem.service.file, self.service.file, *(kind.file for kind in reports)]
        return Api(
            tuple(dict.fromkeys(each for file in files for each in _with_imports(file))),
            self.problem.service.full_name,
            self.service.full_name,
            tuple(kind.full_name for kind in reports),
        )

    @cached_property
    def default_params(self) -> Mapping[str, Any]:
        return dict(self.params())

    @cached_property
    def _durations(self) -> tuple[str, ...]:
        return self.params.durations()

    @cached_property
    def contract(self) -> Contract:
        return contract_of(self.api)

    def handout_parts(self) -> tuple[str, str]:
        """Returns the two texts of the handout: what the problem asks, and the rules."""
        rules = self.handout.read_text(encoding="utf-8-sig").strip()
        if self.problem.handout:
            return self.problem.handout.read_text(encoding="utf-8-sig").strip(), rules
        problem, heading, rules = f"\n{rules}".partition("\n## ")
        return problem.strip(), (heading + rules).strip()

    @property
    def why_no_programs(self) -> str | None:
        """The sentence that refuses an ordinary gRPC program, or None if the lab takes one."""
        if reason := self.problem.no_programs:
            return f"{self.name} cannot take an ordinary gRPC program, because {reason}."
        return None

    @property
    def why_no_own_protocol(self) -> str | None:
        """The sentence that refuses a protocol of one's own, or None if the lab allows one."""
        if self.black_box and not self.problem.no_programs:
            return None
        reason = self.problem.no_programs or self.problem.no_own_protocol
        return f"{self.name} does not allow a protocol of one's own, because {reason}."

    @property
    def programs_in_words(self) -> str:
        """Which ordinary gRPC programs the lab takes, for a table."""
        if self.why_no_programs:
            return "none"
        return "lab's protocol" if self.why_no_own_protocol else "any protocol"

    def require_support(self, *, program: bool, own_protocol: bool) -> None:
        """Raises InputError if the lab cannot be judged in this way."""
        if program and self.why_no_programs:
            raise InputError(self.why_no_programs)
        if own_protocol and self.why_no_own_protocol:
            raise InputError(f"{self.why_no_own_protocol} `partita list` shows the labs that do.")

    def require_calls(self, missing: Iterable[str]) -> None:
        """Raises InputError if the workload cannot do without one of these client rpcs."""
        for rpc in missing:
            if rpc not in self.problem.dispensable_calls:
                function = self.contract.client_rpcs[rpc].handler
                raise InputError(
                    f"The adapter has no function `{function}`, and the clients of {self.name} "
                    f"cannot do without {rpc}."
                )

    def scenario(
        self, nodes: tuple[int, ...], params: Mapping[str, Any], workload: Settings, **more: Any
    ) -> Scenario:
        """Returns a scenario for this algorithm. `more` gives other fields of `Scenario`."""
        service = self.api.client_service
        return Scenario(self.name, nodes, params, workload, client_service=service, **more)

    def usual_settle_s(self, scenario: Scenario) -> float:
        """Returns the lab's own settle time, whatever the scenario asks for."""
        return self.settle_s(scenario) if callable(self.settle_s) else self.settle_s

    def settle_for(self, scenario: Scenario) -> float:
        """The time that the cluster gets to settle. Use this in place of `settle_s`."""
        return settle_time(scenario, self.usual_settle_s(scenario))

    def grace_for(self, scenario: Scenario) -> float:
        """The time past the settle time that a run gets before it fails on liveness.

        A model with no bound on delay sets no deadline, so there what is only slow gets much more.
        With a bound it is one round trip on a calm network, so that a deadline can be used to its
        end. So it is with a protocol of one's own, whose settle time is generous already.
        """
        has_deadline = self.model.round_trip or scenario.own_protocol
        return _BOUNDED_GRACE_S if has_deadline else self.grace_s

    def setup(
        self, scenario: Scenario, solution: Solution, schedule: Schedule, *, standing: bool = False
    ) -> Setup:
        self.require_support(program=bool(solution.program), own_protocol=scenario.own_protocol)
        self.require_calls(scenario.missing_calls)
        return Setup(
            self.name,
            self.api,
            solution,
            views(self.model, scenario.nodes, scenario.topology),
            {**scenario.params, **self.derived_params(scenario)},
            scenario.network,
            self.model.fifo,
            bool(self.model.routing) or "loss" in self.model.under(scenario.params).tolerates,
            tuple(planned for planned in scenario.faults if planned.after),
            schedule,
            () if standing else self.model.latecomers(scenario.nodes),
            standing,
            durations=self._durations,
            bounded=bool(self.model.round_trip),
            clocks=self.clocks(scenario),
            idle_messages=() if scenario.own_protocol else self.idle_messages,
            forgeable=self.model.forgeable,
            opening=tuple(planned.fault for planned in scenario.faults if planned.opens),
            own_protocol=scenario.own_protocol,
            optional_calls=self.optional_calls(scenario),
            calls_may_fail=self.problem.requests is not None,
        )

    def promises(self, *params: Mapping[str, Any]) -> list[Property]:
        """Those that hold under any of these parameters. By default, any that a search tries."""
        options = params or [{**self.default_params, **each} for each in self.vary_params]
        return [each for each in self.properties if any(map(each.promised, options))]

    def unpromised(self, scenario: Scenario) -> Property | None:
        """What the scenario expects to fall, if the algorithm never said that it would hold."""
        promised = self.promises(scenario.params)
        known = (*promised, *self.properties, *self.problem.properties)
        named = next((each for each in known if each.name == scenario.violates), None)
        return None if named in promised else named

    def judged_by(self, scenario: Scenario) -> list[Property]:
        extra = self.unpromised(scenario) if scenario.violates else None
        judged = [*self.promises(scenario.params), *filter(None, [extra])]
        return list(map(self.as_black_box, judged)) if scenario.own_protocol else judged

    def as_black_box(self, lab_property: Property) -> Property:
        """What becomes of a property under a protocol of one's own."""
        for each in (*self.black_box, *self.problem.black_box):
            if each.name == lab_property.name:
                return each
        return replace(lab_property, needs=(labs_protocol,), at_end=False, from_boot=False)

    def violations(self, history: History) -> Iterable[Violation]:
        return filter(None, (each.violation(history) for each in self.judged_by(history.scenario)))

    def illustrate(self, history: History) -> list[Figure]:
        history = history.for_checkers
        own = () if history.scenario.own_protocol else self.figures(history)
        return [*self.problem.figures(history), *own]

    def measure(self, history: History) -> dict[str, float]:
        history = history.for_checkers
        own = {} if history.scenario.own_protocol else self.measures(history)
        return {**self.problem.measures(history), **own}


def settle_time(scenario: Scenario, usual_s: float) -> float:
    """The settle time of a run, given the lab's own. For a checker, which has no Algorithm."""
    if scenario.settle_s is not None:
        return scenario.settle_s
    return max(usual_s, OWN_PROTOCOL_SETTLE_S) if scenario.own_protocol else usual_s


def _with_imports(file: Any) -> Iterator[bytes]:
    for imported in file.dependencies:
        yield from _with_imports(imported)
    yield file.serialized_pb
