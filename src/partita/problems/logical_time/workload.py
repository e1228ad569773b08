"""The clients of a logical clock, which ask their nodes for local events and sends."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

from google.protobuf.message import Message

from partita.kit import (
    Client,
    Counts,
    DurationSpan,
    Field,
    History,
    NodeDown,
    Rate,
    Stream,
    Workload,
)
from partita.kit.text import letters
from partita.problems.logical_time.script import (
    RETRY_S,
    Script,
    play_script,
    playable_lines,
    request_event,
    why_script_stopped,
)

_USUAL_EVENTS = 5

CallCount = Annotated[int, Field(ge=0, le=10_000)]
ExtraCall = tuple[str, Message]
"""The rpc and request of a call that makes no event, such as Compare."""


class EventWorkload(Workload):
    """Each node's client calls Step and Post. A subclass may add calls in `extra_calls`."""

    smallest_in_words: ClassVar[str] = "each node posts one Note, and on 2 nodes also two"
    local_calls: ClassVar[frozenset[str]] = frozenset({"Step", "Post"})

    events: Counts | None = None
    """Steps and Posts per node. By default five, and more while the scenario has more to come."""
    posts: Rate = 0.7
    """The share of them that are Posts, each to a peer drawn by lot."""
    think: DurationSpan = (0.0, 0.02)
    """Before each of them."""
    script: Script | None = None
    """If given, these events and no other calls."""

    def extra_calls(self, choices: Stream, nodes: Sequence[int], node: int) -> Iterable[ExtraCall]:
        """Returns what the client of `node` calls between its events."""
        return ()

    async def run(self, client: Client) -> None:
        if self.script is not None:
            await play_script(client, self.script)
            return
        await client.together(
            self._run_client(client, node, prefix=letters(index))
            for index, node in enumerate(sorted(client.nodes))
        )

    async def _run_client(self, client: Client, node: int, prefix: str) -> None:
        choices, peers = client.stream("client {}", node), client.peers[node]
        wanted = choices.between(*self.events) if self.events else _USUAL_EVENTS
        extra_choices = client.stream("asides {}", node)
        extras_by_turn: dict[int, list[ExtraCall]] = defaultdict(list)
        for extra in self.extra_calls(extra_choices, client.nodes, node):
            extras_by_turn[extra_choices.below(wanted or 1)].append(extra)
        made = 0
        while not client.time_is_up:
            try:
                for rpc, request in extras_by_turn.pop(made, ()):
                    await client.call(node, rpc, request)
                if made >= wanted and (self.events or not client.more_to_come):
                    return
                made += 1
                await client.sleep(choices.seconds(self.think))
                to = choices.pick(peers) if peers and choices.chance(self.posts) else None
                await request_event(client, node, client.fresh_name(f"{prefix}{made}"), to)
            except NodeDown:
                if not client.more_to_come:
                    return
                await client.sleep(RETRY_S)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws from a few events to long runs, and from bursts to one Note at a time."""
        events = choices.pick([(0, 2), (1, 3), (0, 6), (2, 6), (0, 12), (4, 10)])
        think_s = choices.pick([0, 1, 4, 4, 20]) * pause_s
        if pause_s >= 1:
            events = (2, 4)
            think_s = pause_s
        elif len(nodes) == 2 and choices.chance(0.04):
            events = (0, 200)
        posts = choices.pick([0.4, 0.7, 1.0])
        with_extras = super().draw(choices, nodes, pause_s, params)
        return with_extras.but(events=events, posts=posts, think=(0.0, round(think_s, 6)))

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        (without_extras,) = super().smallest(nodes)
        yield without_extras.but(events=(1, 1), posts=1.0)
        if len(nodes) == 2:
            yield without_extras.but(events=(2, 2), posts=1.0)

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        script = history.scenario.workload.script
        return why_script_stopped(history, script) if script else None

    def named_links(self) -> Mapping[str, Iterable[tuple[int, int]]]:
        return {"script": [(line.node, line.to) for line in self.script or () if line.to]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        """Also removes the script's lines that need an event of a node that has left."""
        renamed = super().renamed(ids)
        return renamed.but(script=renamed.script and playable_lines(renamed.script))
