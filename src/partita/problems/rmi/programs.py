"""Programs that share objects.

No call reads a name or a link while another writes it, so it is always known which object a call
is about. The one exception is an `add_to_link` under `relinks`. Calls on an object do overlap with
each other, and with its moves.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from partita.kit import Client, Fault, NodeDown, Stream
from partita.problems.callers import having, roles_in_turn
from partita.v1.rmi.rmi_pb2 import Creation, Invocation, Migration, Search

UNBOUND_NAME = "no such name"
_VARIABLES = ("p", "q", "r")


def roles(ids: Sequence[int]) -> dict[int, str]:
    return roles_in_turn(ids, ["registry"], ["server", "client"])


@dataclass(eq=False)
class _Thing:
    server: int
    link: _Thing | None = None


class Programs:
    def __init__(self, client: Client, *, moves: float, links: float, relinks: bool) -> None:
        self._client, self._moves, self._links, self._relinks = client, moves, links, relinks
        self.servers, self.clients = (having(roles(client.nodes), r) for r in ("server", "client"))
        self._named: dict[str, _Thing] = {}
        self._proxies: defaultdict[int | None, dict[str, _Thing]] = defaultdict(dict)
        self._readers: Counter[object] = Counter()
        self._writers: Counter[object] = Counter()
        self._followers: Counter[object] = Counter()
        self._moving: Counter[object] = Counter()
        self._made = 0
        client.watch(self._forget)

    def _forget(self, fault: Fault) -> None:
        if fault.kind == "crash":
            self._proxies.pop(fault.node, None)

    async def create(self, name: str, server: int) -> None:
        self._made += 1
        total = 10_000 * self._made + self._client.stream("totals").below(5_000)
        self._named.pop(name, None)
        with suppress(NodeDown):
            await self._client.call(server, "Create", Creation(name=name, total=total))
            self._named[name] = _Thing(server)

    async def move(self, name: str, to: int) -> None:
        if thing := self._named.get(name):
            self._moving[name] += 1  # For good, if its server is down.
            await self._client.call(thing.server, "Move", Migration(name=name, to=to))
            thing.server = to
            self._moving[name] -= 1

    async def find(self, node: int, name: str, proxy: str) -> None:
        thing, proxies = self._named.get(name), self._proxies[node]
        with _counted(self._readers, name):
            outcome = await self._client.call(node, "Find", Search(name=name, proxy=proxy))
        proxies.pop(proxy, None)
        if thing and not outcome.error:
            proxies[proxy] = thing

    async def invoke(self, node: int, proxy: str, method: str, other: str = "") -> None:
        proxies = self._proxies[node]
        if not (thing := proxies.get(proxy)):
            return
        amount = 0 if other else self._client.stream("amounts {}", node).between(1, 99)
        invocation = Invocation(proxy=proxy, method=method, amount=amount, other=other)
        users = {"add": Counter[object](), "set_link": self._writers}.get(method, self._readers)
        if method == "add_to_link" and self._relinks:
            users = self._followers
        if method == "set_link":
            thing.link = None
        with _counted(users, thing):
            outcome = await self._client.call(node, "Invoke", invocation)
        if method == "set_link":
            thing.link = proxies.get(other)
        elif method == "get_link":
            proxies.pop(other, None)
            if thing.link and not outcome.error:
                proxies[other] = thing.link

    async def turn(self, node: int, choices: Stream) -> None:
        if choices.chance(self._moves):
            await self._rehouse(choices)
        proxies, variable = self._proxies[node], choices.pick(_VARIABLES)
        if choices.chance(0.02):
            await self.find(node, UNBOUND_NAME, "unused")
        if self._named and (variable not in proxies or choices.chance(0.2)):
            await self.find(node, choices.pick(list(self._named)), variable)
        thing = proxies.get(variable)
        if thing and not self._writers[thing] and choices.chance(self._links):
            due = not thing.link or self._followers[thing]
            if not self._readers[thing] and (due or choices.chance(0.25)):
                await self.invoke(node, variable, "set_link", choices.pick(list(proxies)))
            if thing.link and choices.chance(0.5):
                return await self.invoke(node, variable, "add_to_link")
            if thing.link:
                await self.invoke(node, variable, "get_link", other := choices.pick(_VARIABLES))
                variable = other
        return await self.invoke(node, variable, "add")

    async def _rehouse(self, choices: Stream) -> None:
        if not (names := [name for name in self._named if not self._moving[name]]):
            return
        name = choices.pick(names)
        others = [server for server in self.servers if server != self._named[name].server]
        if others and choices.chance(0.85):
            await self.move(name, choices.pick(others))
        elif not self._readers[name]:
            await self.create(name, choices.pick(self.servers))


@contextmanager
def _counted(counts: Counter[object], key: object) -> Iterator[None]:
    counts[key] += 1
    try:
        yield
    finally:
        counts[key] -= 1
