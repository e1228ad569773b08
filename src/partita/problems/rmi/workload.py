"""What a scenario may ask of the programs, and what a search does."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import Annotated, Self

from pydantic import Field

from partita.kit import Client, NodeDown, Rate, Stream
from partita.problems.callers import Callers, having, some_think, take_turns
from partita.problems.rmi.programs import Programs, roles

_TWO_DIGITS = 12


class Workload(Callers):
    objects: Annotated[int, Field(ge=1, le=1_000)] = 2
    """How many names there are. The servers take turns to create their objects."""
    moves: Rate = 0.2
    """The share of turns that move an object, or now and then give its name to a new one."""
    links: Rate = 0.4
    """The share of the other turns that pass or use a reference."""
    relinks: bool = False
    """A `set_link` may come while an `add_to_link` uses the link. That call may add to either
    object, so from then on a total may be higher than the other calls account for."""
    example: bool = False
    """In place of random turns: two proxies add to one object, it is passed to a second one and
    moves, and it is then called by its name, through that link and through an old proxy."""

    def simpler(self) -> Iterator[Self]:
        yield from super().simpler()
        if self.objects > 1:
            yield self.model_copy(update={"objects": self.objects - 1})
        if self.relinks:
            yield self.model_copy(update={"relinks": False})
        for key in ("moves", "links"):
            if getattr(self, key):
                yield self.model_copy(update={key: 0.0})


async def _example(programs: Programs) -> None:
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


async def play(client: Client, settings: Workload) -> None:
    programs = Programs(
        client, moves=settings.moves, links=settings.links, relinks=settings.relinks
    )
    if settings.example:
        with suppress(NodeDown):
            await _example(programs)
        return
    servers, numbers = programs.servers, range(settings.objects)
    await client.together(programs.create(f"o{n + 1}", servers[n % len(servers)]) for n in numbers)
    await client.together(take_turns(client, settings, n, programs.turn) for n in programs.clients)


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """Where an id and a count could run together into another's, servers count to two digits."""
    if len(having(roles(nodes), "client")) > 1 and choices.chance(0.15):
        return Workload.model_construct(
            calls=(6, 10), think=(0.0, 0.0), moves=choices.pick([0.0, 0.2]), links=1.0, relinks=True
        )
    servers = [str(node) for node in having(roles(nodes), "server")]
    alike = any(a.startswith(b) or a.endswith(b) for a, b in permutations(servers, 2))
    crowded = alike and choices.chance(0.5)
    return Workload.model_construct(
        calls=choices.pick([(1, 3), (3, 6), (3, 6), (4, 8), (1, 16)]),
        think=some_think(choices, pause_s),
        objects=_TWO_DIGITS * len(servers) if crowded else choices.pick([1, 2, 2, 3]),
        moves=choices.pick([0.0, 0.2, 0.5, 0.5]),
        links=choices.pick([0.0, 0.5, 0.8]),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload.model_construct(example=True)
    yield Workload.model_construct(calls=(1, 1), objects=1, moves=1.0, links=0.0)
