"""The users of the search engine."""

from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Annotated, Any, Literal, Self

from google.protobuf.message import Message
from pydantic import BeforeValidator

from partita.kit import Client, Counts, DurationSpan, Fault, Field, Fixed, Stream, Workload
from partita.kit.client_nodes import call_patiently, draw_think
from partita.problems.three_tier.tiers import page_name, tiers_of, url_at
from partita.v1.three_tier.three_tier_pb2 import Address, Document, Query

Kind = Literal["store", "fetch", "search"]
_FINAL_CALLS = 6
_WORDS = ("cat", "cats", "dog")
_MIX: tuple[Kind, ...] = ("store", "store", "fetch", "search")
_STRAY_SHARE = 0.1
"""The share of drawn calls that name a server that there is not."""
_FIRST_TRY_S = 0.04
"""A call's first try is sent within this time."""
_LATE_TIMEOUTS = 12
_SLOW_TIMEOUTS = 5
"""Longer than an interface node may wait between two tries."""


def _parse_kinds(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(str(item).strip().lower() for item in items)


class SearchWorkload(Workload):
    """Users at the interface nodes store, fetch and search for documents."""

    smallest_in_words = "one or two users store a page, and then fetch it or search"

    calls: Counts | None = None
    """Per user. By default they go on while the scenario has more to come, and then make six
    more."""
    users: Annotated[int, Field(ge=1, le=100)] = 1
    """At each interface node."""
    pages: Annotated[int, Field(ge=1, le=1_000)] = 2
    """How many URLs are in use on each data node."""
    kinds: (
        Annotated[tuple[Kind, ...], BeforeValidator(_parse_kinds), Field(min_length=1)] | None
    ) = None
    """A list of `store`, `fetch` and `search`, which each user goes through again and again. If
    not given, each call draws its kind, and a few name a server that there is not."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""
    late_try: Annotated[Annotated[int, Field(ge=1, le=2)] | None, Fixed] = None
    """In place of the users' calls, the first interface node stores a page and then the last one
    replaces it. This try of the first `Store` is under way for a dozen timeouts or more, and so
    comes after both. No try is held where `reorder` is false."""
    audit: bool = True
    """When the users are done, and faults and slow messages are over, each interface node reads
    what was stored, writes once more and reads that."""

    async def run(self, client: Client) -> None:
        tiers = tiers_of(client.nodes)
        faults_end_s = [planned.at_s or 0 for planned in client.scenario.faults]
        client.watch(lambda fault: faults_end_s.append(client.now() + (fault.lasts_s or 0)))
        users = [
            _User(client, self, node, _letters(number))
            for node in tiers.interface
            for number in range(self.users)
        ]
        if self.late_try:
            if client.scenario.network.reorder != 0:
                faults_end_s.append(client.now() + await _hold_try(client, self.late_try))
            url = url_at(tiers.data[0], page_name(1, client.first_number))
            for user in (users[0], users[-1]):
                await user.store(url)
        else:
            await client.together(user.make_calls() for user in users)
        urls = sorted({url for user in users for url in user.urls})
        if not (self.audit and urls) or client.time_is_up:
            return
        for _ in range(2):  # A fault that comes during the first wait may last.
            await client.sleep(max(0, max(faults_end_s, default=0) - client.now()))
        await client.sleep(2 * client.scenario.longest_delay_s)
        if not client.time_is_up:
            await client.together(user.audit(urls) for user in users[:: self.users])

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws few pages, so that writes meet, and few calls, so that a lost write stays lost."""
        rivals = len(tiers_of(nodes).interface) > 1
        if choices.chance(0.4 if rivals else 0.25):
            return cls.model_construct(late_try=choices.pick([1, 2]) if rivals else 1)
        think = draw_think(choices, pause_s)
        users = choices.pick([1, 1, 2, 3])
        return cls.model_construct(
            calls=choices.pick([(1, 1), (1, 1), (1, 3)] if users > 1 else [(2, 2), (2, 5)]),
            users=users,
            pages=choices.pick([1, users, users + 1]),
            kinds=choices.pick([None, None, ("store", "fetch"), ("store", "search")]),
            think=think,
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for users in (1, 2):
            for read in ("fetch", "search"):
                yield cls.model_construct(
                    calls=(2, 2), users=users, pages=1, kinds=("store", read), audit=False
                )

    def simpler(self) -> Iterator[Self]:
        """Also tries without the late try, and a fixed number of calls for an open-ended one."""
        yield from super().simpler()
        if self.late_try:
            yield self.but(late_try=None)
        if self.calls is None:
            yield self.but(calls=(_FINAL_CALLS, _FINAL_CALLS))


class _User:
    def __init__(self, client: Client, workload: SearchWorkload, node: int, letter: str) -> None:
        self._client, self._workload, self._node = client, workload, node
        self._choices = client.stream(f"user {letter} at {{}}", node)
        self._tiers = tiers_of(client.nodes)
        self._name = f"{letter}{node}"
        self._secret = self._choices.below(2**31)
        self._made = 0
        self._written = client.first_number - 1
        self.urls: set[str] = set()
        """The URLs at which it has stored a document."""

    async def make_calls(self) -> None:
        client, workload = self._client, self._workload
        left = self._choices.between(*workload.calls) if workload.calls else _FINAL_CALLS
        while left:
            await client.sleep(self._choices.seconds(workload.think))
            if client.time_is_up:
                return
            if workload.calls or not client.more_to_come:
                left -= 1
            await self._call(*self._next_call())

    async def store(self, url: str) -> None:
        self.urls.add(url)
        await self._call("Store", self._document(url))

    async def audit(self, urls: Sequence[str]) -> None:
        """Reads every URL, stores at the first once more, reads that, and searches."""
        document = self._document(urls[0])
        query = Query(word=self._choices.pick(_WORDS))
        for url in urls:
            await self._call("Fetch", Address(url=url))
        await self._call("Store", document)
        await self._call("Fetch", Address(url=urls[0]))
        await self._call("Search", query)

    async def _call(self, rpc: str, request: Message) -> None:
        await call_patiently(self._client, self._node, rpc, request)

    def _next_call(self) -> tuple[str, Message]:
        choices, kinds = self._choices, self._workload.kinds
        kind = kinds[self._made % len(kinds)] if kinds else choices.pick(_MIX)
        self._made += 1
        server = choices.pick(self._tiers.data)
        if not kinds and choices.chance(_STRAY_SHARE):
            server = choices.pick([self._tiers.processing[0], max(self._client.nodes) + 1])
        page = page_name(choices.between(1, self._workload.pages), self._client.first_number)
        url = url_at(server, page)
        if kind == "fetch":
            return "Fetch", Address(url=url)
        if kind == "search":
            return "Search", Query(word=choices.pick(_WORDS), server=choices.pick([0, 0, server]))
        self.urls.add(url)
        return "Store", self._document(url)

    def _document(self, url: str) -> Document:
        """Draws a document whose last word is unique, and cannot be guessed."""
        self._written += 1
        digest = sha256(f"{self._secret}/{self._written}".encode()).hexdigest()[:3]
        words = [self._choices.pick(_WORDS) for _ in range(self._choices.between(1, 3))]
        return Document(url=url, text=f"{' '.join(words)} {self._name}.{self._written}-{digest}")


def _letters(number: int) -> str:
    """Spells a user's number in letters, so that its name does not run into its node's id."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


async def _hold_try(client: Client, number: int) -> float:
    """Delays the first or second try of a call that begins now. Returns how long it may take.

    For there to be a second try, the first must be slow too.
    """
    scenario, tiers = client.scenario, tiers_of(client.nodes)
    timeout_s = scenario.params["timeout"] + scenario.network.delay[1]
    late_s, slow_s = _LATE_TIMEOUTS * timeout_s, _SLOW_TIMEOUTS * timeout_s
    late_lasts_s = _FIRST_TRY_S if number == 1 else slow_s
    holds = [(late_s, late_lasts_s)]
    if number == 2:
        holds.append((slow_s, _FIRST_TRY_S))
    for delay_s, lasts_s in holds:
        for node in tiers.processing:
            link = tiers.interface[0], node
            await client.inject(
                Fault("delay", link=link, delay=(delay_s, delay_s), lasts_s=lasts_s)
            )
    return float(late_s + late_lasts_s + _FIRST_TRY_S)
