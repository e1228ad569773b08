"""The users of the search engine."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Annotated, Literal, Self

from google.protobuf.message import Message
from pydantic import BeforeValidator, Field

from partita.kit import Client, Counts, DurationSpan, Fault, Settings, Stream
from partita.problems.comeback import Comebacks
from partita.problems.three_tier.tiers import page_name, tiers_of, url_at
from partita.v1.three_tier.three_tier_pb2 import Address, Document, Query

Kind = Literal["store", "fetch", "search"]
_USUAL_CALLS = 6
_WORDS = ("cat", "cats", "dog")
_MIX: tuple[Kind, ...] = ("store", "store", "fetch", "search")
_STRAY_SHARE = 0.1
_FIRST_S, _LATE_TIMEOUTS = 0.04, 12
_SLOW_TIMEOUTS = 5
"""Longer than an interface node may wait between two tries."""


def _parse_kinds(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    return tuple(str(item).strip().lower() for item in items)


class Workload(Settings):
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
    late_try: Annotated[int, Field(ge=1, le=2)] | None = None
    """In place of the users' calls, the first interface node stores a page and then the last one
    replaces it. This try of the first `Store` is under way for a dozen timeouts or more, and so
    comes after both. No try is held where `reorder` is false."""
    audit: bool = True
    """When the users are done, and faults and slow messages are over, each interface node reads
    what was stored, writes once more and reads that."""

    def simpler(self) -> Iterator[Self]:
        least, most = self.calls or (_USUAL_CALLS, 12)
        changes: list[dict[str, object]] = [
            {"audit": False},
            {"late_try": None},
            {"users": 1},
            {"pages": 1},
        ]
        changes += [{"calls": (min(least, n), n)} for n in (most // 2, most - 1) if n]
        return (other for change in changes if (other := self.model_copy(update=change)) != self)


class _User:
    def __init__(self, client: Client, settings: Workload, node: int, letter: str) -> None:
        self._client, self._settings, self._node = client, settings, node
        self._choices = client.stream(f"user {letter} at {{}}", node)
        self._tiers = tiers_of(client.nodes)
        self._name, self._secret = f"{letter}{node}", self._choices.below(2**31)
        self._made, self._written = 0, client.first_number - 1
        self.urls: set[str] = set()

    async def play(self, comebacks: Comebacks) -> None:
        client, settings = self._client, self._settings
        left = self._choices.between(*settings.calls) if settings.calls else _USUAL_CALLS
        while left:
            await client.sleep(self._choices.seconds(settings.think))
            if client.time_is_up:
                return
            if settings.calls or not client.more_to_come:
                left -= 1
            await comebacks.call(self._node, *self._next_call())

    async def store(self, comebacks: Comebacks, url: str) -> None:
        self.urls.add(url)
        await comebacks.call(self._node, "Store", self._document(url))

    async def audit(self, comebacks: Comebacks, urls: Sequence[str]) -> None:
        calls: list[tuple[str, Message]] = [("Fetch", Address(url=url)) for url in urls]
        calls += [("Store", self._document(urls[0])), calls[0]]
        calls.append(("Search", Query(word=self._choices.pick(_WORDS))))
        for call in calls:
            await comebacks.call(self._node, *call)

    def _next_call(self) -> tuple[str, Message]:
        choices, kinds = self._choices, self._settings.kinds
        kind = kinds[self._made % len(kinds)] if kinds else choices.pick(_MIX)
        self._made += 1
        server = choices.pick(self._tiers.data)
        if not kinds and choices.chance(_STRAY_SHARE):
            server = choices.pick([self._tiers.processing[0], max(self._client.nodes) + 1])
        page = page_name(choices.between(1, self._settings.pages), self._client.first_number)
        url = url_at(server, page)
        if kind == "fetch":
            return "Fetch", Address(url=url)
        if kind == "search":
            return "Search", Query(word=choices.pick(_WORDS), server=choices.pick([0, 0, server]))
        self.urls.add(url)
        return "Store", self._document(url)

    def _document(self, url: str) -> Document:
        """Its last word makes it unique, and nobody can guess it."""
        self._written += 1
        seal = sha256(f"{self._secret}/{self._written}".encode()).hexdigest()[:3]
        words = [self._choices.pick(_WORDS) for _ in range(self._choices.between(1, 3))]
        return Document(url=url, text=f"{' '.join(words)} {self._name}.{self._written}-{seal}")


def _letters(number: int) -> str:
    """A number in a stream's name would be taken for a node's id."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


async def _hold_try(client: Client, number: int) -> float:
    """Holds that try of a call which begins now, and says how long from now it may take. For there
    to be a second try, the first is slow."""
    scenario, tiers = client.scenario, tiers_of(client.nodes)
    timeout_s = scenario.params["timeout"] + scenario.network.delay[1]
    late_s, slow_s = _LATE_TIMEOUTS * timeout_s, _SLOW_TIMEOUTS * timeout_s
    holds = [(late_s, _FIRST_S)] if number == 1 else [(late_s, slow_s), (slow_s, _FIRST_S)]
    for delay_s, lasts_s in holds:
        for node in tiers.processing:
            link = tiers.interface[0], node
            await client.inject(
                Fault("delay", link=link, delay=(delay_s, delay_s), lasts_s=lasts_s)
            )
    return float(sum(holds[0]) + _FIRST_S)


async def play(client: Client, settings: Workload) -> None:
    comebacks, over_s = Comebacks(client), [each.at_s or 0 for each in client.scenario.faults]
    client.watch(lambda fault: over_s.append(client.now() + (fault.lasts_s or 0)))
    users = [
        _User(client, settings, node, _letters(number))
        for node in tiers_of(client.nodes).interface
        for number in range(settings.users)
    ]
    if settings.late_try:
        if client.scenario.network.reorder != 0:
            over_s.append(client.now() + await _hold_try(client, settings.late_try))
        url = url_at(tiers_of(client.nodes).data[0], page_name(1, client.first_number))
        for user in (users[0], users[-1]):
            await user.store(comebacks, url)
    else:
        await client.together(user.play(comebacks) for user in users)
    urls = sorted({url for user in users for url in user.urls})
    if not (settings.audit and urls) or client.time_is_up:
        return
    for _ in range(2):  # A fault that comes during the first wait may last.
        await client.sleep(max(0, max(over_s, default=0) - client.now()))
    await client.sleep(2 * client.scenario.longest_delay_s)
    if not client.time_is_up:
        await client.together(user.audit(comebacks, urls) for user in users[:: settings.users])


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    """Few pages, so that writes meet, and few calls, so that a lost write stays lost."""
    rivals = len(tiers_of(nodes).interface) > 1
    if choices.chance(0.4 if rivals else 0.25):
        return Workload.model_construct(late_try=choices.pick([1, 2]) if rivals else 1)
    think = (0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6))
    users = choices.pick([1, 1, 2, 3])
    return Workload.model_construct(
        calls=choices.pick([(1, 1), (1, 1), (1, 3)] if users > 1 else [(2, 2), (2, 5)]),
        users=users,
        pages=choices.pick([1, users, users + 1]),
        kinds=choices.pick([None, None, ("store", "fetch"), ("store", "search")]),
        think=think,
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for users in (1, 2):
        for read in ("fetch", "search"):
            yield Workload.model_construct(
                calls=(2, 2), users=users, pages=1, kinds=("store", read), audit=False
            )
