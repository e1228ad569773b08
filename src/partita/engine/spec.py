"""How a problem and an algorithm describe themselves to the harness."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from partita.engine.assumptions import Model, views
from partita.engine.figures import Figure
from partita.engine.forgery import Forger
from partita.engine.history import History
from partita.engine.properties import Property, labs_protocol
from partita.engine.settings import Parameters
from partita.engine.spec_parts import Display, Formula, ProgramSupport, Search
from partita.engine.workload import Workload
from partita.model.choices import Schedule
from partita.model.errors import InputError
from partita.model.scenario import Scenario
from partita.model.setup import Api, Setup, Solution
from partita.model.verdict import Violation
from partita.node.contract import Contract, contract_of

GROUP = "partita.algorithms"
"""The entry point group through which a package adds algorithms."""
OWN_PROTOCOL_SETTLE_S = 20.0
"""Room for timers of a few seconds, and for gRPC channels that back off after a crash."""
_BOUNDED_GRACE_S = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """What clients ask of a cluster, whichever algorithm answers them."""

    name: str
    """What lists and handouts call it, like `mutex`."""
    service: ServiceDescriptor
    """The rpcs that clients call."""
    workload: type[Workload]
    """The class that says what clients do."""
    reports: tuple[type[Message], ...] = ()
    """The messages that nodes may pass to `self.report`."""
    waits_in: Collection[str] = ()
    """The client rpcs that cannot return at once. Starters make them `async`."""
    handout: Path | None = None
    """What the problem asks, for the top of each of its algorithms' handouts. Without one, that is
    the text before the first `##` heading of the algorithm's own handout."""
    properties: tuple[Property, ...] = ()
    """Those that a scenario may expect to be broken, though its algorithm does not promise them."""
    display: Display = field(default_factory=Display)
    """What reports and sweeps show of any solution."""
    programs: ProgramSupport = field(default_factory=ProgramSupport)
    """How it takes ordinary gRPC programs."""

    def __post_init__(self) -> None:
        _require_subclass("workload", self.workload, Workload)


@dataclass(frozen=True, eq=False, kw_only=True)
class Algorithm:
    """A lab: one way to solve a problem, with what it may assume and what it promises."""

    name: str
    """What commands call it, like `ricart-agrawala`."""
    title: str
    """The heading of its handout."""
    problem: Problem
    """The problem that it solves."""
    service: ServiceDescriptor
    """The rpcs that nodes call on each other. Each needs a request type of its own."""
    model: Model
    """What a solution may assume, and which faults it must tolerate."""
    properties: tuple[Property, ...]
    """What every run is judged by."""
    settle_s: float | Callable[[Scenario], float]
    """How long a right solution may need, on a calm network, to finish what it is doing."""
    cost: str
    """The number of messages, in words for the handout. Only `message_cost` holds a run to one."""
    handout: Path
    """A Markdown file with the rules."""
    reference: Path
    """A right solution: a file, or a folder with a solution.py."""
    params: type[Parameters] = Parameters
    """The class that declares its parameters."""
    formula: Formula | None = None
    """The count of messages that reports and sweeps compare a run with."""
    black_box: tuple[Property, ...] = ()
    """The properties that client calls and reports show, whatever the peers say to each other. If
    there are any, the lab allows a protocol of one's own. Each then takes the place of the property
    with its name, and the other properties are not judged."""
    grace_s: float = 20.0
    """If the model has no bound on delay, a run that would fail gets this much more than
    `settle_s`."""
    idle_messages: tuple[str, ...] = ()
    """The types that go on when there is nothing to do, as a token does. Unless the model bounds
    delay, they are slowed down while nothing else happens. No chain of crashes begins at one."""
    display: Display = field(default_factory=Display)
    """Figures and measures that read its peer messages. They add to the problem's."""
    search: Search = field(default_factory=Search)
    """The sizes and budgets of its search."""

    def __post_init__(self) -> None:
        _require_subclass("params", self.params, Parameters)
        least, most = self.search.nodes
        if least > most:
            raise InputError(f"{self.name}: Search.nodes goes from the fewest nodes to the most.")
        self.contract  # noqa: B018  (A contract that no Node could serve is refused here.)
        if self.model.forgeable:
            Forger(self.contract, self.model.forgeable)  # And so is a field that it lacks.

    @property
    def search_nodes(self) -> tuple[int, int]:
        """The fewest and the most nodes of a search, within the model."""
        least, most = self.search.nodes
        return max(least, self.model.min_nodes), max(most, self.model.min_nodes)

    @cached_property
    def search_params(self) -> Sequence[Mapping[str, Any]]:
        """The changes to the default parameters that a search tries, the plainest first."""
        return self.search.params or self.params.variations()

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
        if reason := self.problem.programs.unsupported:
            return f"{self.name} cannot take an ordinary gRPC program, because {reason}."
        return None

    @property
    def why_no_own_protocol(self) -> str | None:
        """The sentence that refuses a protocol of one's own, or None if the lab allows one."""
        if self.black_box and not self.problem.programs.unsupported:
            return None
        reason = self.problem.programs.unsupported or self.problem.programs.no_own_protocol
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
            if rpc not in self.problem.programs.dispensable_calls:
                function = self.contract.client_rpcs[rpc].handler
                raise InputError(
                    f"The adapter has no function `{function}`, and the clients of {self.name} "
                    f"cannot do without {rpc}."
                )

    def scenario(
        self, nodes: tuple[int, ...], params: Mapping[str, Any], workload: Workload, **more: Any
    ) -> Scenario:
        """Returns a scenario for this algorithm. `more` gives other fields of `Scenario`."""
        service = self.api.client_service
        return Scenario(self.name, nodes, params, workload, client_service=service, **more)

    def usual_settle_s(self, scenario: Scenario) -> float:
        """Returns the lab's own settle time, whatever the scenario asks for."""
        return self.settle_s(scenario) if callable(self.settle_s) else self.settle_s

    def settle_for(self, scenario: Scenario) -> float:
        """Returns the time that the cluster gets to settle in this scenario."""
        return settle_time(scenario, self.usual_settle_s(scenario))

    def grace_for(self, scenario: Scenario) -> float:
        """Returns the time past the settle time that a run gets before it fails on liveness.

        A model with no bound on delay sets no deadline, so there what is only slow gets much more.
        With a bound it is one round trip on a calm network, so that a deadline can be used to its
        end. So it is with a protocol of one's own, whose settle time is generous already.
        """
        has_deadline = self.model.round_trip or scenario.own_protocol
        return _BOUNDED_GRACE_S if has_deadline else self.grace_s

    def setup(
        self, scenario: Scenario, solution: Solution, schedule: Schedule, *, standing: bool = False
    ) -> Setup:
        """Returns all that a backend needs to start a run."""
        self.require_support(program=bool(solution.program), own_protocol=scenario.own_protocol)
        self.require_calls(scenario.missing_calls)
        return Setup(
            self.name,
            self.api,
            solution,
            views(self.model, scenario.nodes, scenario.topology),
            {**scenario.params, **self.params.derived(scenario)},
            scenario.network,
            self.model.fifo,
            bool(self.model.routing) or "loss" in self.model.under(scenario.params).tolerates,
            tuple(planned for planned in scenario.faults if planned.after),
            schedule,
            () if standing else self.model.latecomers(scenario.nodes),
            standing,
            durations=self._durations,
            bounded=bool(self.model.round_trip),
            clocks=self.model.clocks(scenario),
            idle_messages=() if scenario.own_protocol else self.idle_messages,
            forgeable=self.model.forgeable,
            opening=tuple(planned.fault for planned in scenario.faults if planned.opens),
            own_protocol=scenario.own_protocol,
            optional_calls=self.problem.programs.optional_calls(scenario),
            calls_may_fail=self.problem.workload.retries,
        )

    def promises(self, *params: Mapping[str, Any]) -> list[Property]:
        """Returns the properties promised under any of these parameters, or else of a search."""
        options = params or [{**self.default_params, **each} for each in self.search_params]
        return [each for each in self.properties if any(map(each.promised, options))]

    def unpromised(self, scenario: Scenario) -> Property | None:
        """Returns the property that the scenario expects to break, if it was never promised."""
        promised = self.promises(scenario.params)
        known = (*promised, *self.properties, *self.problem.properties)
        named = next((each for each in known if each.name == scenario.violates), None)
        return None if named in promised else named

    def judged_by(self, scenario: Scenario) -> list[Property]:
        """Returns the properties by which a run of this scenario is judged."""
        extra = self.unpromised(scenario) if scenario.violates else None
        judged = [*self.promises(scenario.params), *filter(None, [extra])]
        return list(map(self.as_black_box, judged)) if scenario.own_protocol else judged

    def as_black_box(self, lab_property: Property) -> Property:
        """Returns what becomes of a property under a protocol of one's own."""
        for each in (*self.black_box, *self.problem.programs.black_box):
            if each.name == lab_property.name:
                return each
        return replace(lab_property, needs=(labs_protocol,), at_end=False, from_boot=False)

    def violations(self, history: History) -> Iterable[Violation]:
        return filter(None, (each.violation(history) for each in self.judged_by(history.scenario)))

    def illustrate(self, history: History) -> list[Figure]:
        history = history.for_checkers
        own = () if history.scenario.own_protocol else self.display.figures(history)
        return [*self.problem.display.figures(history), *own]

    def measure(self, history: History) -> dict[str, float]:
        history = history.for_checkers
        own = {} if history.scenario.own_protocol else self.display.measures(history)
        return {**self.problem.display.measures(history), **own}


def settle_time(scenario: Scenario, usual_s: float) -> float:
    """Returns the settle time of a run, given the lab's own, for a property that needs it."""
    if scenario.settle_s is not None:
        return scenario.settle_s
    return max(usual_s, OWN_PROTOCOL_SETTLE_S) if scenario.own_protocol else usual_s


def _require_subclass(name: str, given: object, base: type) -> None:
    if not (isinstance(given, type) and issubclass(given, base)):
        raise TypeError(f"`{name}` takes a subclass of {base.__name__}, not {given!r}")


def _with_imports(file: Any) -> Iterator[bytes]:
    for imported in file.dependencies:
        yield from _with_imports(imported)
    yield file.serialized_pb
