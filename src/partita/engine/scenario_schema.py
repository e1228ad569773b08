"""Defines the keys of a scenario file, as far as they do not depend on its algorithm."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from partita.engine.link_schema import parse_edge
from partita.engine.program_schema import EvenIfEmpty, ScenarioProgram
from partita.engine.settings import (
    Duration,
    DurationSpan,
    KeyProblem,
    NodeId,
    Rate,
    Settings,
    Word,
    parse_node,
    parse_nodes,
    parse_whole,
)
from partita.engine.topology_schema import TopologyKey
from partita.model.errors import InputError, resolve
from partita.model.faults import (
    ANY_NODE,
    CALM_DELAY,
    LINK_QUALITY_FAULTS,
    PEER,
    ROLES,
    STRATEGIES,
    Clock,
    Fault,
    FaultKind,
    Network,
    Planned,
    Step,
    Trigger,
    node_name,
)
from partita.model.limits import LEAST_DIRECT_LOSS, MAX_FAULTS, MAX_OVERLAY_NODES
from partita.model.units import parse_offset, parse_rate

_SWITCH = {"true": 0.5, "yes": 0.5, "on": 0.5, "false": 0.0, "no": 0.0, "off": 0.0}


TOO_LITTLE_LOSS = f"direct mode cannot show that a loss below {LEAST_DIRECT_LOSS:g} takes effect."


def beyond_the_kernel(what: str) -> str:
    return f"direct mode leaves messages to the kernel, so it has no {what}: use `mode: relay`."


def _parse_reorder(value: object) -> float:
    word = str(value).strip().lower()
    return _SWITCH[word] if word in _SWITCH else parse_rate(value)


def _parse_cluster(value: object) -> tuple[int, ...]:
    if not isinstance(value, list | tuple):
        if "," in str(value):
            raise ValueError("write a count like 5, or ids in brackets like [1, 2, 3].")
        return tuple(range(1, parse_whole(value, "the number of nodes", 1, MAX_OVERLAY_NODES) + 1))
    parse_whole(len(value), "the number of nodes", 1, MAX_OVERLAY_NODES)
    return parse_nodes(value)


def _parse_target(value: object) -> int:
    """Reads a node's id, `self` or `peer`."""
    word = str(value).strip().lower()
    return next((role for role, name in ROLES.items() if name == word), 0) or parse_node(value)


def _parse_targets(value: object) -> tuple[int, ...]:
    return parse_nodes(value, _parse_target)


def _parse_trigger_node(value: object) -> int:
    return ANY_NODE if str(value).strip().lower() == "any" else parse_node(value)


def _parse_link(value: object) -> tuple[int, ...]:
    if len(link := _parse_targets(value)) != 2:
        raise ValueError("a link is two ids, from and to, like [1, 2].")
    return link


def _parse_cut(value: object) -> tuple[int, int, bool]:
    """Returns a cut's two ends, and whether it goes both ways, as an edge like `1-2` does."""
    if not isinstance(value, str) or not re.search("[-–—↔→]", value):
        source, target = _parse_link(value)
        return source, target, False
    ends = re.fullmatch(r"(\w+) *([-–—↔]|->|→) *(\w+)", value.strip().lower())
    if ends and {ends[1], ends[3]} & {*ROLES.values()}:
        source, target = _parse_link([ends[1], ends[3]])
        return source, target, ends[2] not in ("->", "→")
    edge = parse_edge(value)
    return edge.source, edge.target, not edge.arrow


def parse_groups(
    value: object, parse: Callable[[object], int] = parse_node
) -> tuple[tuple[int, ...], ...]:
    if not isinstance(value, list | tuple) or not all(isinstance(g, list | tuple) for g in value):
        raise ValueError("a partition is a list of groups, like [[1, 2], [3, 4, 5]].")
    groups = tuple(parse_nodes(group, parse) for group in value)
    if not groups or not all(groups):
        raise ValueError("each group of a partition needs a node.")
    parse_nodes([node_name(node) for group in groups for node in group], parse)
    return groups


def parse_strategy(value: object) -> tuple[str, ...]:
    """Reads one strategy, or several as a list or like `lie,silent`."""
    if not (names := value if isinstance(value, list | tuple) else str(value).split(",")):
        raise ValueError(f"this needs one or more of: {', '.join(STRATEGIES)}.")
    try:
        return tuple(resolve(str(name), STRATEGIES, "strategy") for name in names)
    except InputError as error:
        raise ValueError(str(error)) from None


def _parse_traitor(value: object) -> object:
    if isinstance(value, list | tuple):
        raise ValueError("this takes one node. Give each traitor an entry of its own.")
    return value if value is None or isinstance(value, Mapping) else {"node": parse_node(value)}


Strategy = Annotated[tuple[str, ...], BeforeValidator(parse_strategy)]
Reorder = Annotated[float, BeforeValidator(_parse_reorder)]
Target = Annotated[int, BeforeValidator(_parse_target)]
Groups = Annotated[
    tuple[tuple[int, ...], ...], BeforeValidator(lambda value: parse_groups(value, _parse_target))
]
LinkIds = Annotated[tuple[int, int], BeforeValidator(_parse_link)]


def _the_one(section: Settings, keys: tuple[str, ...]) -> Any:
    given = [key for key in keys if getattr(section, key) is not None]
    if len(given) > 1:
        raise KeyProblem(f"{given[0]} and {given[1]} cannot share one entry.", given[1])
    if not given:
        raise ValueError(f"this needs one of: {', '.join(keys)}.")
    return given[0]


class NetworkSection(Settings):
    delay: DurationSpan = CALM_DELAY
    loss: Rate = 0.0
    duplicate: Rate = 0.0
    reorder: Reorder | None = None
    mode: Annotated[Literal["relay", "direct"], Word] = "relay"

    @model_validator(mode="after")
    def _kernel_can_do_it(self) -> Self:
        if self.mode == "direct":
            asked = {
                "delay": "delay" in self.model_fields_set,
                "duplicate": self.duplicate,
                "reorder": self.reorder,
            }
            for key in filter(asked.get, asked):
                raise KeyProblem(beyond_the_kernel(key), key)
            if 0 < self.loss < LEAST_DIRECT_LOSS:
                raise KeyProblem(TOO_LITTLE_LOSS, "loss")
        return self

    def network(self) -> Network:
        return Network(self.delay, self.loss, self.duplicate, self.reorder, self.mode == "direct")


class TriggerSection(Settings):
    node: Annotated[int, BeforeValidator(_parse_trigger_node)]
    sends: str | None = None
    receives: str | None = None
    reports: str | None = None
    returns: str | None = None
    writes: str | None = None
    completes: Annotated[Literal["restart"], Word] | None = None
    count: Annotated[int, Field(ge=1)] = 1
    since: Duration = Field(0.0, alias="from")

    @model_validator(mode="after")
    def _one_step(self) -> Self:
        self.trigger()
        return self

    def trigger(self) -> Trigger:
        step = _the_one(self, get_args(Step))
        return Trigger(self.node, step, getattr(self, step), self.count, self.since)


class ClockSection(Settings):
    node: NodeId
    offset: Annotated[float, BeforeValidator(parse_offset)] = 0.0
    drift: Annotated[float, Field(gt=-1, le=1)] = 0.0


class TraitorSection(Settings):
    node: NodeId
    strategy: Strategy | None = None


class FaultSection(Settings):
    at: Duration | None = None
    after: TriggerSection | None = None
    crash: Target | None = None
    restart: Target | None = None
    pause: Target | None = None
    resume: Target | None = None
    partition: Groups | None = None
    cut: Annotated[tuple[int, int, bool], BeforeValidator(_parse_cut)] | None = None
    heal: Annotated[Literal["all"], Word] | None = None
    delay: DurationSpan | None = None
    loss: Rate | None = None
    duplicate: Rate | None = None
    reorder: Reorder | None = None
    clock: ClockSection | None = None
    byzantine: Annotated[TraitorSection | None, BeforeValidator(_parse_traitor)] = None
    strategy: Strategy | None = None
    link: LinkIds | None = None
    lasts: Duration | None = Field(None, alias="for")

    @model_validator(mode="after")
    def _one_fault(self) -> Self:
        _the_one(self, ("at", "after"))
        kind = _the_one(self, get_args(FaultKind))
        if self.link and kind not in LINK_QUALITY_FAULTS:
            raise KeyProblem("link goes with delay, loss, duplicate or reorder.", "link")
        if self.strategy and not self.byzantine:
            raise KeyProblem("strategy goes with byzantine.", "strategy")
        if self.strategy and self.byzantine and self.byzantine.strategy:
            raise KeyProblem("the strategy is given twice.", "strategy")
        if self.lasts is not None and kind in ("restart", "resume", "heal", "clock"):
            raise KeyProblem(f"a {kind} does not undo itself, so it takes no `for`.", "for")
        planned = self.planned()
        if planned.fault.has_roles and not planned.after:
            raise KeyProblem("`self` and `peer` go with `after`, whose step names them.", kind)
        if PEER in planned.fault.nodes and planned.after and not planned.after.has_peer:
            raise KeyProblem("`peer` needs a step that `sends` or `receives` a message.", kind)
        return self

    def planned(self) -> Planned:
        kind = _the_one(self, get_args(FaultKind))
        clock, traitor = self.clock, self.byzantine
        link, both_ways = self.link, False
        if self.cut:
            source, target, both_ways = self.cut
            link = source, target
        named = clock or traitor
        fault = Fault(
            kind,
            node=named.node if named else self.crash or self.restart or self.pause or self.resume,
            groups=self.partition or (),
            link=link,
            delay=self.delay,
            rate=self.loss or self.duplicate or self.reorder or 0.0,
            clock=Clock(clock.offset, clock.drift) if clock else None,
            lasts_s=self.lasts,
            both_ways=both_ways,
            strategy=(traitor.strategy or self.strategy or STRATEGIES[:1]) if traitor else (),
        )
        return Planned(fault, self.at, self.after.trigger() if self.after else None)


def _parse_expectation(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() != "pass":
        raise ValueError("write `pass`, or name a property as in {violates: agreement}.")
    return None if isinstance(value, str) else value


class Expectation(Settings):
    violates: str


class ScenarioFile(Settings):
    algorithm: str
    nodes: Annotated[tuple[int, ...], BeforeValidator(_parse_cluster)] = (1, 2, 3, 4, 5)
    topology: TopologyKey = None
    duration: Annotated[Duration, Field(gt=0)] | None = None
    seed: Annotated[int, Field(ge=0)] = 0
    own_protocol: bool = False
    settle: Annotated[Duration, Field(gt=0)] | None = None
    program: Annotated[ScenarioProgram | None, EvenIfEmpty] = None
    adapter: str | None = None
    compose: None = None
    """`compose_schema.with_system` has read it, and taken it out."""
    missing_calls: tuple[str, ...] = ()
    sessions: bool = True
    params: Any = None
    workload: Any = None
    network: NetworkSection | None = None
    faults: Annotated[list[FaultSection], Field(max_length=MAX_FAULTS)] | None = None
    expect: Annotated[Expectation | None, BeforeValidator(_parse_expectation)] = None
