"""The clients of a ring. They choose each node's one contact, and wait while the ring heals."""

from collections.abc import Iterable
from itertools import count, islice
from typing import Any

from google.protobuf.message import Message

from partita.kit import Client, Fault, Stream, Work
from partita.kit.trace import Report
from partita.problems.dht.circle import Circle
from partita.problems.dht.config import config_of
from partita.problems.dht.ring import Ring, standing_ring
from partita.problems.dht.settings import MOST_CALLS, DhtSettings, founders, joiners, standing_value
from partita.v1.dht.dht_pb2 import Contact, Entry, Query

_FIRST_WAVE = 8
_LOOKUPS_AT_ONCE = 16
_STANDING_LAPS = 1_000_000
"""A load's keys lie this many times round the circle, clear of those that people put by hand."""


class RingClients:
    """Stores items, searches while nodes join and leave, and looks up keys once all is calm."""

    def __init__(self, client: Client, settings: DhtSettings) -> None:
        self._client, self._settings = client, settings
        scenario = client.scenario
        self._standing = not client.calls_made
        """The ring was founded before this load, so only its tables tell how it stands."""
        if self._standing:
            self._ring = standing_ring(scenario, client.reports.values())
        else:
            self._ring = Ring(config_of(scenario), founders(scenario))
        self._everyone = Circle(self._ring.config, scenario.nodes)
        members = self._ring.circle.members
        leaves = 0 if self._standing else min(settings.leaves, len(members) - 1)
        leavers = client.stream("leavers").sample(members, leaves)
        if settings.in_a_row and leavers:
            leavers = list(self._ring.circle.members_from(leavers[0], leaves))
        self._leavers = dict.fromkeys(leavers)
        self._visitors = set(() if self._standing else joiners(scenario)[: settings.visitors])
        self._versions: dict[int, int] = {}
        self._keys: list[int] = []
        self._tickets = count(client.first_number)
        self._open_calls = 0
        self._staying_awake = False
        last_fault_s = max((planned.at_s or 0 for planned in scenario.faults), default=0)
        self._until_s = scenario.duration_s or 2 * last_fault_s

    async def run(self) -> None:
        client, settings = self._client, self._settings
        for report in client.reports.values():
            self._on_report(report)
        client.listeners.append(self._on_report)
        client.watch(self._on_fault)
        choices = client.stream("items")
        await client.together(self._put(choices) for _ in range(settings.items))
        await self._before_searches()
        await self._search_during_churn()
        if await self._wait_until_healed():
            keys = self._keys if settings.reread else []
            choices = client.stream("lookups")
            lookups = () if self._standing else self._draw_lookups(choices)
            await client.together(self._get(choices, key) for key in keys)
            await self._make_lookups(lookups)

    async def _search_during_churn(self) -> None:
        """Makes the searches, with the updates, leaves and joins among them."""
        client, settings = self._client, self._settings
        choices = client.stream("searches")
        pause_s, works = 0.0, list[Work]()
        span_s = max(0.0, self._until_s - client.now())
        for index in range(settings.searches):
            pause_s += choices.seconds(settings.think)
            pause_s = max(pause_s, span_s * (index + 0.5) / settings.searches)
            works.append(self._search(choices, pause_s))
        churn_s = max(pause_s, *settings.think)
        span, choices = (0.0, churn_s), client.stream("churn")
        works += [self._update(choices, choices.seconds(span)) for _ in range(settings.updates)]
        works += [self._leave(node, choices.seconds(span)) for node in self._leavers]
        await client.together([*works, self._grow(choices, churn_s)])

    async def _before_searches(self) -> None:
        if self._standing:  # Its searches take all of a load's time.
            await self._make_lookups(self._draw_lookups(self._client.stream("lookups")))

    # Items.

    def _draw_member(self, choices: Stream) -> int | None:
        """Draws a member that is going to stay."""
        members = self._ring.circle.members
        first = choices.below(len(members) or 1)
        onward = (members[(first + step) % len(members)] for step in range(len(members)))
        going = self._visitors.union(self._leavers)
        return next((node for node in onward if node not in going), None)

    def _draw_key(self, choices: Stream) -> int:
        """Draws a key. Each node's arc is as likely as any other, and its two ends are favoured."""
        circle = self._everyone
        node = choices.pick(circle.members)
        arc = circle.distance(circle.predecessor(node), node)
        return (node - choices.pick([0, arc - 1, choices.below(arc)])) % circle.size

    async def _put(self, choices: Stream, key: int | None = None) -> None:
        ring, node = self._ring, self._draw_member(choices)
        if node is None or self._client.time_is_up:
            return
        if key is None:
            key = self._draw_key(choices)
            if self._standing:
                key += _STANDING_LAPS * ring.circle.size
            if key in self._versions:
                key += len(self._versions) * ring.circle.size
        first = self._client.first_number  # So a load replaces the items of the one before it.
        version = self._versions[key] = self._versions.get(key, first - 1) + 1
        value = standing_value(key, version) if self._standing else f"v{choices.below(10**6)}"
        entry = Entry(key=key, value=value, version=version, ticket=next(self._tickets))
        ring.open_puts += 1
        if await self._call(node, "Put", entry):
            ring.store(key, version)
            if version == first:
                self._keys.append(key)
        ring.open_puts -= 1

    async def _update(self, choices: Stream, pause_s: float) -> None:
        await self._client.sleep(pause_s)
        replaces = self._keys and choices.chance(0.5)
        await self._put(choices, choices.pick(self._keys) if replaces else None)

    async def _search(self, choices: Stream, pause_s: float) -> None:
        if pause_s + self._client.now() < (self._client.scenario.duration_s or float("inf")):
            await self._client.sleep(pause_s)
            await self._get(choices, choices.pick(self._keys or [0]))

    async def _get(self, choices: Stream, key: int) -> None:
        if (node := self._draw_member(choices)) and not self._client.time_is_up:
            await self._call(node, "Get", Query(key=key, ticket=next(self._tickets)))

    def _draw_lookups(self, choices: Stream) -> Iterable[tuple[int | None, int]]:
        """Returns the node and the key of each lookup that the settings ask for."""
        asked, circle = self._settings.lookups, self._ring.circle
        if isinstance(asked, int):
            return [(self._draw_member(choices), self._draw_key(choices)) for _ in range(asked)]
        if asked != "all":
            return asked
        keys = range(min(circle.size, MOST_CALLS))
        return list(islice(((node, key) for key in keys for node in circle.members), MOST_CALLS))

    async def _make_lookups(self, pairs: Iterable[tuple[int | None, int]]) -> None:
        waiting = iter(pairs)

        async def look_up() -> None:
            for node, key in waiting:
                if node and node in self._ring.circle and not self._client.time_is_up:
                    await self._call(node, "Lookup", Query(key=key, ticket=next(self._tickets)))

        await self._client.together(look_up() for _ in range(_LOOKUPS_AT_ONCE))

    # Members.

    async def _grow(self, choices: Stream, span_s: float) -> None:
        """Lets the joiners in, in waves, each once the ring has healed from the one before."""
        waiting = [] if self._standing else choices.shuffled(joiners(self._client.scenario))
        while waiting:
            size = max(_FIRST_WAVE, len(self._ring.circle.members))
            wave, waiting = waiting[:size], waiting[size:]
            await self._client.together(self._join(n, choices.seconds((0, span_s))) for n in wave)
            if waiting and not await self._wait_until_healed():
                return

    async def _join(self, node: int, pause_s: float) -> None:
        client, ring, choices = self._client, self._ring, self._client.stream("join {}", node)
        await client.sleep(pause_s)
        while not (client.time_is_up or node in ring.circle or node in ring.moving):
            if not (contact := self._draw_member(choices)):
                return
            ring.begin_move(node, "Join", client.now())
            joined = await self._call(node, "Join", Contact(contact=contact))
            ring.end_move(node, client.now(), joined=bool(joined and joined.ok))
            if not joined or contact in ring.circle:
                return

    async def _leave(self, node: int, pause_s: float) -> None:
        client, ring = self._client, self._ring
        await client.sleep(pause_s)
        if node in ring.circle and len(ring.circle.members) > 1 and not client.time_is_up:
            ring.begin_move(node, "Leave", client.now())
            await self._call(node, "Leave")
            ring.end_move(node, client.now(), joined=False)

    # Waiting.

    async def _call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        """Returns the response, or None if the node was down."""
        self._open_calls += 1
        self._ring.note_activity(self._client.now())
        self._stay_awake()
        try:
            return await self._client.call_if_up(node, rpc, request)
        finally:
            self._open_calls -= 1
            self._ring.note_activity(self._client.now())

    def _on_report(self, report: Report) -> None:
        self._ring.on_report(report)
        if report.type == "Held" and report.node in self._visitors:
            self._client.spawn(self._leave(report.node, 0))
        self._stay_awake()

    def _on_fault(self, fault: Fault) -> None:
        self._ring.on_fault(fault, self._client.now())
        self._stay_awake()
        if fault.kind == "restart" and fault.node and not self._standing:
            self._client.spawn(self._join(fault.node, 0))

    def _stay_awake(self) -> None:
        """Keeps a client waiting while something is amiss, since a run ends once all rest."""

        async def wait() -> None:
            await self._wait_until_healed()
            self._staying_awake = False

        if not self._staying_awake and self._client.now() < self._ring.deadline_s:
            self._staying_awake = True
            self._client.spawn(wait())

    def _is_healed(self) -> bool:
        """Returns True if the wait is over. A load waits only for tables, and not after a split."""
        ring = self._ring
        return (ring.split or ring.is_steady()) if self._standing else ring.is_whole()

    async def _wait_until_healed(self) -> bool:
        """Waits for the ring to heal, and returns False if it has run out of time."""
        client, ring = self._client, self._ring
        while True:
            await client.sleep(ring.config.period_s / 4)
            if not self._open_calls and self._is_healed():
                return True
            if client.now() >= ring.deadline_s:
                return False
