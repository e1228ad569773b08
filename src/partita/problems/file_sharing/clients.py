"""The clients: they publish, and then search and download while peers come and go."""

from collections import Counter
from contextlib import suppress
from hashlib import sha256, shake_128
from typing import Any

from google.protobuf.message import Message

from partita.kit import Client, Fault, NodeDown
from partita.problems.file_sharing.layouts import layout_of
from partita.problems.file_sharing.settings import FileSharingSettings
from partita.v1.file_sharing.file_sharing_pb2 import File, Sources, Wanted

_DEFAULT_SEARCHES = 6
_ANY_LEAVER = 0.25
"""The share of leavers that are drawn from all peers, and not only from those with files."""
_PAST_THE_LAST_FAULT = 1.25
_OF_THE_DURATION = 0.9
"""Searches are spread over this share of the duration, or else until after the last fault."""
_ROUNDING_S = 1e-6


class PeerClients:
    """The users of all peers in one run."""

    def __init__(self, client: Client, settings: FileSharingSettings) -> None:
        self._client, self._settings = client, settings
        self._choices = client.stream("searches")
        self._layout = layout_of(client.scenario)
        self._peers = [node for node in client.nodes if self._layout.roles.get(node) != "index"]
        self._fault_targets = {p.fault.node for p in client.scenario.faults if p.at_s is not None}
        self._files: dict[int, list[File]] = {node: [] for node in self._peers}
        self._holders: dict[str, list[int]] = {}
        """By name, those whose Publish has returned."""
        self._down: set[int] = set()
        self._left: set[int] = set()
        self._idle: set[int] = set()
        """Those that have joined, and have no Publish or Leave under way."""
        self._open_searches: set[tuple[int, str]] = set()
        self._last_change_s = 0.0
        self._open_leaves = 0
        client.watch(self._on_fault)

    def _on_fault(self, fault: Fault) -> None:
        if fault.node and fault.kind in ("crash", "restart"):
            if fault.kind == "crash":
                self._down.add(fault.node)
            else:
                self._down.discard(fault.node)
            self._last_change_s = self._client.now()
            if fault.kind == "crash" and self._settings.republish:
                for node in sorted(self._idle - self._down):
                    self._idle.discard(node)
                    self._client.spawn(self._publish_unless_down(node))

    async def run(self) -> None:
        client, settings, late = self._client, self._settings, self._layout.latecomers
        self._assign_files()
        # One that a timed fault is to meet must be there for it.
        first = [node for node in self._peers if node not in late or node in self._fault_targets]
        rest = [node for node in late if node not in self._fault_targets]
        await client.together(map(self._join, first))
        if settings.joins:
            await client.together([*map(self._join_later, rest), self._run_searches()])
        else:
            await client.together(map(self._join, rest))
            await self._run_searches()
        await self._run_late_searches()
        await client.until(lambda: not (self._open_searches or self._open_leaves))

    def _assign_files(self) -> None:
        """Draws the files and who publishes each. One name always goes with the same content."""
        choices, settings = self._client.stream("files"), self._settings
        founders = [node for node in self._peers if node not in self._layout.latecomers]
        first_number = self._client.first_number
        for number in range(first_number, first_number + settings.items):
            key = f"{number}/{choices.below(2**31)}".encode()
            content = shake_128(key).digest(choices.between(*settings.size))
            file = File(name=f"file{number}-{sha256(content).hexdigest()[:4]}", content=content)
            first = choices.pick(founders)
            others = [node for node in self._peers if node != first]
            more = min(max(choices.between(*settings.copies) - 1, 0), len(others))
            for node in (first, *choices.sample(others, more)):
                self._files[node].append(file)

    async def _call(self, node: int, rpc: str, request: Message | None = None) -> Any:
        last_change_s = self._last_change_s
        try:
            return await self._client.call(node, rpc, request)
        except NodeDown:
            # With no fault meanwhile, it fell before the clients came to a standing cluster.
            if last_change_s == self._last_change_s:
                self._down.add(node)
            raise

    async def _join(self, node: int) -> None:
        if node in self._layout.latecomers and node in self._down:
            await self._client.inject(Fault("restart", node))
        await self._publish_unless_down(node)

    async def _publish_unless_down(self, node: int) -> None:
        with suppress(NodeDown):
            await self._publish(node)
            self._idle.add(node)

    async def _publish(self, node: int) -> None:
        for file in self._files[node]:
            await self._call(node, "Publish", file)
            if node not in (holders := self._holders.setdefault(file.name, [])):
                holders.append(node)

    async def _join_later(self, node: int) -> None:
        assert self._settings.joins
        await self._client.sleep(self._client.stream("join {}", node).seconds(self._settings.joins))
        await self._join(node)

    async def _run_searches(self) -> None:
        client, settings = self._client, self._settings
        count = _DEFAULT_SEARCHES if settings.searches is None else settings.searches
        leavers = Counter(self._choices.below(max(count, 1)) for _ in range(settings.leavers))
        last_fault_s = max((p.at_s or 0 for p in client.scenario.faults), default=0)
        span_s = _OF_THE_DURATION * (client.scenario.duration_s or 0)
        span_s = span_s or _PAST_THE_LAST_FAULT * last_fault_s
        made = 0
        while made < count or (settings.searches is None and client.more_to_come):
            made += 1
            due_s = span_s * made / count if settings.searches else 0
            if not await self._begin_search(due_s):
                return
            for _ in range(leavers[made - 1]):
                self._begin_leave()
        if settings.searches is None and last_fault_s:
            await self._begin_search()

    async def _run_late_searches(self) -> None:
        client, settings = self._client, self._settings
        for _ in range(settings.late_searches):
            while (
                left_s := self._last_change_s + settings.late_after - client.now()
            ) > _ROUNDING_S:
                await client.sleep(left_s)
            if not await self._begin_search():
                return

    async def _begin_search(self, due_s: float = 0) -> bool:
        """Starts one search in the background, and returns False if there can be no more."""
        client, choices = self._client, self._choices
        await client.sleep(max(choices.seconds(self._settings.think), due_s - client.now()))
        if not self._holders:
            return False
        name = choices.pick(list(self._holders))
        if choices.chance(self._settings.misses):
            name = choices.pick([name[:-1], name.partition("-")[0], name.upper()])
        node = await self._draw_searcher(name)
        if node is None or client.time_is_up:
            return False
        self._open_searches.add((node, name))
        client.spawn(self._search_and_download(node, name))
        return True

    async def _draw_searcher(self, name: str) -> int | None:
        """Draws a live peer that is not looking for the file now and, if possible, lacks it."""
        chosen = self._settings.searchers

        def live() -> list[int]:
            gone = self._down | self._left
            return [n for n in self._peers if n not in gone and (not chosen or n in chosen)]

        def free() -> list[int]:
            return [node for node in live() if (node, name) not in self._open_searches]

        await self._client.until(lambda: bool(free()) or not live())
        holders, able = self._holders.get(name, ()), free()
        return self._choices.pick([n for n in able if n not in holders] or able) if able else None

    async def _search_and_download(self, node: int, name: str) -> None:
        """Searches, then downloads. It also lists holders that are gone, as from an old search."""
        with suppress(NodeDown):
            found: Sources = await self._call(node, "Search", Wanted(name=name))
            holders = [n for n in self._holders.get(name, ()) if n != node]
            if named := [n for n in holders if n in found.holders]:
                gone = [n for n in holders if n in self._down or n in self._left]
                sources = Sources(name=name, holders=dict.fromkeys([*gone, *named]))
                await self._call(node, "Download", sources)
        self._open_searches.discard((node, name))

    def _begin_leave(self) -> None:
        """Lets one peer leave in the background. Mostly it has files."""
        able = sorted(self._idle - self._down - self._fault_targets)
        holders = [node for node in able if self._files[node]]
        if options := able if self._choices.chance(_ANY_LEAVER) else holders:
            node = self._choices.pick(options)
            self._left.add(node)
            self._idle.discard(node)
            self._open_leaves += 1
            self._client.spawn(self._leave(node))

    async def _leave(self, node: int) -> None:
        settings = self._settings
        with suppress(NodeDown):
            if settings.republish:
                await self._publish(node)
            await self._call(node, "Leave")
            await self._search_for_file_of(node)
            if settings.stop_leavers and node not in self._down:
                await self._client.inject(Fault("crash", node))
            elif settings.republish:
                await self._publish(node)
                await self._search_for_file_of(node)
                self._left.discard(node)
                self._idle.add(node)
        self._open_leaves -= 1

    async def _search_for_file_of(self, node: int) -> None:
        for file in self._files[node][:1]:
            if other := await self._draw_searcher(file.name):
                self._open_searches.add((other, file.name))
                await self._search_and_download(other, file.name)
