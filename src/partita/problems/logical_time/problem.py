"""The clients of a logical clock. Stamps differ, so each algorithm has a problem of its own."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from string import ascii_lowercase
from typing import Annotated, Any, Self

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from pydantic import Field

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Model,
    NodeDown,
    Problem,
    Rate,
    Scenario,
    Settings,
    Stream,
)
from partita.kit.topology import Shape
from partita.problems.logical_time import script as scripts

_USUAL_EVENTS = 5
SEARCH_RUNS = {"reordered": 800}
GRACE_S = 45.5
"""With the settle time, this lets a Post wait for the handout's 25 s, and its Note as long."""

Calls = Annotated[int, Field(ge=0, le=10_000)]
Aside = tuple[str, Message]
"""A call that is no event: its rpc and request."""


class Workload(Settings):
    events: Counts | None = None
    """Steps and Posts per node. By default five, and more while the scenario has more to come."""
    posts: Rate = 0.7
    """The share of them that are Posts, each to a peer drawn by lot."""
    think: DurationSpan = (0.0, 0.02)
    """Before each of them."""
    script: scripts.Script | None = None
    """If given, these events and no other calls."""

    def asides(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterator[Aside]:
        """What the client of `node` calls between its events."""
        return iter(())

    @classmethod
    def varied_asides(cls, choices: Stream) -> dict[str, Any]:
        """The keys for `asides` in one run of a search."""
        return {}

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"script": [n for line in self.script or () for n in (line.node, line.to) if n]}

    def named_links(self) -> Mapping[str, Iterable[tuple[int, int]]]:
        return {"script": [(line.node, line.to) for line in self.script or () if line.to]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        return self.model_copy(update={"script": self.script and scripts.renamed(self.script, ids)})

    def simpler(self) -> Iterator[Self]:
        for gone in reversed(self.script or ()):
            rest = scripts.pruned(line for line in self.script or () if line is not gone)
            yield self.model_copy(update={"script": rest})
        for key in type(self).model_fields:
            if key not in Workload.model_fields and (calls := getattr(self, key)):
                yield self.model_copy(update={key: calls // 2})
        least, most = self.events or (0, 1)
        if least:
            yield self.model_copy(update={"events": (0, most)})
        if most > 1:
            yield self.model_copy(update={"events": (0, most // 2)})
            yield self.model_copy(update={"events": (0, most - 1)})


async def _workload(client: Client, settings: Workload) -> None:
    if settings.script is not None:
        await scripts.play(client, settings.script)
    else:
        places = enumerate(sorted(client.nodes))
        await client.together(_one_client(client, n, _letters(i), settings) for i, n in places)


def _letters(index: int) -> str:
    """a, b, … z, aa, ab, …"""
    return (_letters(index // 26 - 1) if index >= 26 else "") + ascii_lowercase[index % 26]


async def _one_client(client: Client, node: int, prefix: str, settings: Workload) -> None:
    choices, peers = client.stream("client {}", node), client.peers[node]
    events = choices.between(*settings.events) if settings.events else _USUAL_EVENTS
    others, made = client.stream("asides {}", node), 0
    asides: dict[int, list[Aside]] = {}
    for aside in settings.asides(others, client.nodes, node):
        asides.setdefault(others.below(events or 1), []).append(aside)
    while not client.time_is_up:
        try:
            for rpc, request in asides.pop(made, ()):
                await client.call(node, rpc, request)
            if made >= events and (settings.events or not client.more_to_come):
                return
            made += 1
            await client.sleep(choices.seconds(settings.think))
            to = choices.pick(peers) if peers and choices.chance(settings.posts) else None
            await scripts.ask_for(client, node, client.fresh_name(f"{prefix}{made}"), to)
        except NodeDown:
            if not client.more_to_come:
                return
            await client.sleep(scripts.RETRY_S)


def logical_time(service: ServiceDescriptor, event: type[Message], kind: type[Workload]) -> Problem:
    def vary(choices: Stream, nodes: Sequence[int], delay_s: float) -> Workload:
        """From a few events to long runs, and from bursts to one Note at a time."""
        events = choices.pick([(0, 2), (1, 3), (0, 6), (2, 6), (0, 12), (4, 10)])
        think_s = choices.pick([0, 1, 4, 4, 20]) * delay_s
        if delay_s >= 1:
            events, think_s = (2, 4), delay_s
        elif len(nodes) == 2 and choices.chance(0.04):
            events = (0, 200)
        return kind.model_construct(
            events=events,
            posts=choices.pick([0.4, 0.7, 1.0]),
            think=(0.0, round(think_s, 6)),
            **kind.varied_asides(choices),
        )

    def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
        no_asides: dict[str, Any] = dict.fromkeys(
            kind.model_fields.keys() - Workload.model_fields.keys(), 0
        )
        for events in (1, 2) if len(nodes) == 2 else (1,):
            yield kind.model_construct(events=(events, events), posts=1.0, **no_asides)

    return Problem(
        name="logical-time",
        service=service,
        reports=(event,),
        settings=kind,
        workload=_workload,
        vary=vary,
        smallest=smallest,
        smallest_in_words="each node posts one Note, and on 2 nodes also two",
        handout=Path(__file__).with_suffix(".md"),
        local_calls=frozenset({"Step", "Post"}),
        stranded=scripts.stranded,
    )


def settle_s(scenario: Scenario) -> float:
    return 5.0


def _breaches(scenario: Scenario) -> Iterator[str]:
    if any(line.after for line in scenario.workload.script or ()):
        yield "hidden channel"


MODEL = Model(
    topology_name="strongly connected graph",
    shapes=(
        Shape("mesh"),
        Shape("line"),
        Shape("mesh"),
        Shape("random"),
        Shape("ring", directed=True),
    ),
    breaches=_breaches,
)
