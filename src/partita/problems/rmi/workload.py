"""The workload of remote objects: its scenario keys, and how a search draws them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, permutations
from typing import Annotated, Any, Self

from partita.kit import Client, Field, Fixed, NodeDown, Rate, Stream
from partita.kit.client_nodes import ClientNodes, draw_think
from partita.kit.roles import with_role
from partita.problems.rmi.programs import Programs, roles

_MANY_PER_SERVER = 12
"""So many objects that a server's count of them has two digits."""


class ObjectWorkload(ClientNodes):
    """The servers create objects, and then each client finds them and calls their methods."""

    smallest_in_words = "the example, and one turn for each client"

    objects: Annotated[int, Field(ge=1, le=1_000)] = 2
    """How many names there are. The servers take turns to create their objects."""
    moves: Rate = 0.2
    """The share of turns that move an object, or now and then give its name to a new one."""
    links: Rate = 0.4
    """The share of the other turns that pass or use a reference."""
    relinks: bool = False
    """A `set_link` may come while an `add_to_link` uses the link. That call may add to either
    object, so from then on a total may be higher than the other calls account for."""
    example: Annotated[bool, Fixed] = False
    """In place of random turns: two proxies add to one object, it is passed to a second one and
    moves, and it is then called by its name, through that link and through an old proxy."""

    async def run(self, client: Client) -> None:
        programs = Programs(client, moves=self.moves, links=self.links, relinks=self.relinks)
        if self.example:
            with suppress(NodeDown):
                await _run_example(programs)
            return
        names = [f"o{number}" for number in range(1, self.objects + 1)]
        await client.together(map(programs.create, names, cycle(programs.servers)))
        await self.take_turns(client, programs.clients, programs.turn)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        if len(with_role(roles(nodes), "client")) > 1 and choices.chance(0.15):
            moves = choices.pick([0.0, 0.2])
            return cls.model_construct(
                calls=(6, 10), think=(0.0, 0.0), moves=moves, links=1.0, relinks=True
            )
        # With ids like 1 and 11, a key that runs an id and a count together may be another's too.
        servers = [str(node) for node in with_role(roles(nodes), "server")]
        alike = any(a.startswith(b) or a.endswith(b) for a, b in permutations(servers, 2))
        many = alike and choices.chance(0.5)
        return cls.model_construct(
            calls=choices.pick([(1, 3), (3, 6), (3, 6), (4, 8), (1, 16)]),
            think=draw_think(choices, pause_s),
            objects=_MANY_PER_SERVER * len(servers) if many else choices.pick([1, 2, 2, 3]),
            moves=choices.pick([0.0, 0.2, 0.5, 0.5]),
            links=choices.pick([0.0, 0.5, 0.8]),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls.model_construct(example=True)
        yield cls.model_construct(calls=(1, 1), objects=1, moves=1.0, links=0.0)


async def _run_example(programs: Programs) -> None:
    home, away = programs.servers[0], programs.servers[-1]
    one, other = programs.clients[0], programs.clients[-1]
    await programs.create("account", home)
    await programs.create("bank", away)
    for node, proxy in ((one, "p"), (other, "q")):
        await programs.find(node, "account", proxy)
        await programs.invoke(node, proxy, "add")
    await programs.find(one, "bank", "r")
    await programs.invoke(one, "r", "set_link", "p")
    if away != home:
        await programs.move("account", away)
    await programs.find(one, "account", "p")
    await programs.invoke(one, "p", "add")
    await programs.invoke(one, "r", "add_to_link")
    await programs.invoke(other, "q", "add")
