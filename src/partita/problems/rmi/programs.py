"""The programs on servers and clients, which create, move, find and call objects.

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
from partita.kit.roles import assign_roles, with_role
from partita.v1.rmi.rmi_pb2 import Creation, Invocation, Migration, Search

UNBOUND_NAME = "no such name"
_VARIABLES = ("p", "q", "r")


def roles(ids: Sequence[int]) -> dict[int, str]:
    return assign_roles(ids, ["registry"], ["server", "client"])


@dataclass(eq=False)
class _Object:
    server: int
    link: _Object | None = None


class Programs:
    """Makes the calls, and keeps track of what each name, proxy and link refers to."""

    def __init__(self, client: Client, *, moves: float, links: float, relinks: bool) -> None:
        self._client, self._moves, self._links, self._relinks = client, moves, links, relinks
        self.servers = with_role(roles(client.nodes), "server")
        self.clients = with_role(roles(client.nodes), "client")
        self._named: dict[str, _Object] = {}
        self._proxies: defaultdict[int | None, dict[str, _Object]] = defaultdict(dict)
        self._readers: Counter[object] = Counter()
        """The open calls that read each name, or each object's link."""
        self._writers: Counter[object] = Counter()
        """The open calls of `set_link`, by object."""
        self._followers: Counter[object] = Counter()
        """The open calls of `add_to_link` that a `set_link` may overlap, by object."""
        self._moving: Counter[object] = Counter()
        self._made = 0
        client.watch(self._on_fault)

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind == "crash":
            self._proxies.pop(fault.node, None)

    async def create(self, name: str, server: int) -> None:
        self._made += 1
        total = 10_000 * self._made + self._client.stream("totals").below(5_000)
        self._named.pop(name, None)
        with suppress(NodeDown):
            await self._client.call(server, "Create", Creation(name=name, total=total))
            self._named[name] = _Object(server)

    async def move(self, name: str, to: int) -> None:
        if remote := self._named.get(name):
            self._moving[name] += 1  # For good, if its server is down.
            await self._client.call(remote.server, "Move", Migration(name=name, to=to))
            remote.server = to
            self._moving[name] -= 1

    async def find(self, node: int, name: str, proxy: str) -> None:
        remote, proxies = self._named.get(name), self._proxies[node]
        with _counted(self._readers, name):
            outcome = await self._client.call(node, "Find", Search(name=name, proxy=proxy))
        proxies.pop(proxy, None)
        if remote and not outcome.error:
            proxies[proxy] = remote

    async def invoke(self, node: int, proxy: str, method: str, other: str = "") -> None:
        proxies = self._proxies[node]
        if not (remote := proxies.get(proxy)):
            return
        amount = 0 if other else self._client.stream("amounts {}", node).between(1, 99)
        invocation = Invocation(proxy=proxy, method=method, amount=amount, other=other)
        if method == "set_link":
            remote.link = None
        with _counted(self._open_calls(method), remote):
            outcome = await self._client.call(node, "Invoke", invocation)
        if method == "set_link":
            remote.link = proxies.get(other)
        elif method == "get_link":
            proxies.pop(other, None)
            if remote.link and not outcome.error:
                proxies[other] = remote.link

    def _open_calls(self, method: str) -> Counter[object]:
        """Returns the counts to which an open call of this method belongs."""
        if method == "add":
            return Counter()  # It does not touch the link.
        if method == "set_link":
            return self._writers
        return self._followers if method == "add_to_link" and self._relinks else self._readers

    async def turn(self, node: int, choices: Stream) -> None:
        if choices.chance(self._moves):
            await self._move_or_replace(choices)
        proxies, variable = self._proxies[node], choices.pick(_VARIABLES)
        if choices.chance(0.02):
            await self.find(node, UNBOUND_NAME, "unused")
        if self._named and (variable not in proxies or choices.chance(0.2)):
            await self.find(node, choices.pick(list(self._named)), variable)
        remote = proxies.get(variable)
        if remote and not self._writers[remote] and choices.chance(self._links):
            due = not remote.link or self._followers[remote]
            if not self._readers[remote] and (due or choices.chance(0.25)):
                await self.invoke(node, variable, "set_link", choices.pick(list(proxies)))
            if remote.link and choices.chance(0.5):
                await self.invoke(node, variable, "add_to_link")
                return
            if remote.link:
                other = choices.pick(_VARIABLES)
                await self.invoke(node, variable, "get_link", other)
                variable = other
        await self.invoke(node, variable, "add")

    async def _move_or_replace(self, choices: Stream) -> None:
        """Moves some object, or now and then gives its name to a new one."""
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
