"""The clients of a store. Every write has a value of its own, so a read names its writer."""

from contextlib import suppress
from itertools import count, cycle, islice
from string import ascii_lowercase

from partita.kit import Backoff, Client, Fault, NodeDown, Probes, Stream, Turns, Work
from partita.kit.clients import DISRUPTIONS, nodes_to_try
from partita.kit.open_tries import OpenTries, Try
from partita.kit.trace import Report
from partita.problems.store.settings import StoreSettings
from partita.v1.store.store_pb2 import Request, Result

REWRITTEN_PREFIXES = ("last.", "probe")
"""A write whose value begins like this is followed by new ones, until one is answered."""
_DEFAULT_REQUESTS = 4
_READS_PER_REQUEST = 3
_FULL_NODES_PAUSE_S = 0.1
"""A request that finds every node full goes round them once in this time."""
_REWRITE_PAUSE_S = 0.25
_REWRITE_TIMEOUT_S = 3.0
_SESSIONS_PER_BATCH = 10**9
_MOST_PROBES_OF_A_PROGRAM = 2
_MOST_PROBED_NODES = 7


class StoreClients:
    """All clients of one run: the steady ones, the readers, and the probes that follow faults."""

    def __init__(self, client: Client, settings: StoreSettings) -> None:
        self._client, self._settings = client, settings
        scenario = client.scenario
        self.probes = (
            Probes(client, _MOST_PROBES_OF_A_PROGRAM) if client.of_program else Probes(client)
        )
        if not settings.probes:
            self.probes.stop()
        self._probe_numbers = count(1)
        self._awaits_takeover = False
        # Run together with a sequence number, sessions 1 and 11 can read the same.
        self._sessions = count(settings.batch * _SESSIONS_PER_BATCH + 1, 10)
        self._last_seen: dict[str, str] = {}
        """By key, the value that a client last learnt of. A Cas expects it."""
        self._last_server: int | None = None
        """The node that gave the latest answer."""
        self._answered_writes: list[tuple[str, Request]] = []
        self._write_rpcs = [rpc for rpc in settings.writes if rpc not in scenario.missing_calls]
        self._retries_writes = settings.retries_writes and scenario.sessions
        self._rewrites = not self._retries_writes and (client.of_program or not scenario.sessions)
        """A write may be given up, so only a new one can show that the store still takes them."""
        self._open_tries = OpenTries(client, settings.clients + settings.readers)

    async def run(self) -> None:
        client, settings = self._client, self._settings
        client.watch(self._on_fault)
        client.listeners.append(self._on_report)
        steady = map(self._run_client, ascii_lowercase[: settings.clients])
        await client.together([*steady, *map(self._run_reader, range(settings.readers))])
        await self.probes.finished()
        if self._rewrites:
            await self._put(client.nodes[0], settings.key_names[0], "last")
        # A program's runs all have a duration, which its clients use up.
        if settings.late_tries and (client.of_program or not client.time_is_up):
            await self.repeat_old_writes(settings.late_tries, client.stream("late tries"))
        if settings.readers:
            for node in client.nodes[:_MOST_PROBED_NODES]:
                await self.read_all(node)
        await self.probes.finished()

    async def repeat_old_writes(self, most: int, choices: Stream) -> None:
        """Tries answered writes once more, and reads to see whether they took effect again."""
        client, writes = self._client, self._answered_writes
        server = self._last_server or client.nodes[0]

        async def attempt(rpc: str, request: Request) -> None:
            with suppress(NodeDown):
                await client.attempt(server, rpc, request)

        if client.scenario.sessions:
            for write in choices.sample(writes, min(len(writes), most)):
                await client.sleep(0)
                await client.within(attempt(*write), self._settings.timeout)
        await self.read_all(server)

    async def read_all(self, node: int) -> None:
        """Reads every key, beginning at this node."""
        await self._client.sleep(0)
        await self._client.together(self._get(node, key) for key in self._settings.key_names)

    async def _run_client(self, name: str) -> None:
        client, settings = self._client, self._settings
        choices, session = client.stream(f"client {name}"), next(self._sessions)
        turns = Turns(client, choices, settings.requests, settings.think, _DEFAULT_REQUESTS)
        async for sequence in turns:
            key = choices.pick(settings.key_names)
            request = Request(key=key, session=session, sequence=sequence)
            rpc = "Get" if choices.chance(settings.reads) else choices.pick(self._write_rpcs)
            if rpc != "Get":
                request.value = f"{name}{sequence}"
            if rpc == "Cas" and not choices.chance(0.1):
                request.expected = self._last_seen.get(key, "")
            anywhere = choices.pick(client.nodes)
            first = anywhere if choices.chance(0.5) else self._last_server or anywhere
            await self._request(rpc, request, first, choices)

    async def _run_reader(self, number: int) -> None:
        client, settings = self._client, self._settings
        choices, session = client.stream(f"reader {number}"), next(self._sessions)
        requests = max(settings.requests) if settings.requests else _DEFAULT_REQUESTS
        nodes = islice(cycle(choices.shuffled(client.nodes)), _READS_PER_REQUEST * requests)
        for sequence, node in enumerate(nodes, 1):
            await client.sleep(choices.seconds(settings.think) / _READS_PER_REQUEST)
            if client.time_is_up:
                return
            key = choices.pick(settings.key_names)
            request = Request(key=key, session=session, sequence=sequence)
            await self._request("Get", request, node, choices)

    def _on_fault(self, fault: Fault) -> None:
        if fault.kind in DISRUPTIONS and self.probes.start(self._probe):
            self._awaits_takeover = True

    def _on_report(self, report: Report) -> None:
        """Reads at a node that has just taken over, since it may not know of the last writes."""
        took_over = self._awaits_takeover and report.type == self._settings.takeover_report
        if took_over and self.probes.start(lambda: self.read_all(report.node)):
            self._awaits_takeover = False

    async def _probe(self) -> None:
        """Reads, to show a lost write. Then writes and reads everywhere, to show a stale node."""
        client, choices = self._client, self._client.stream("probes")
        value = f"probe{next(self._probe_numbers)}"
        key = choices.pick(self._settings.key_names)
        await client.sleep(0)
        if choices.chance(0.5):
            await self._get(choices.pick(client.nodes), key)
            await client.sleep(0)
        await self._put(choices.pick(client.nodes), key, value)
        await client.sleep(0)
        readers = choices.sample(client.nodes, min(len(client.nodes), _MOST_PROBED_NODES))
        await client.together(self._get(node, key) for node in readers)

    def _in_new_session(self, key: str, value: str = "") -> Request:
        return Request(key=key, value=value, session=next(self._sessions), sequence=1)

    def _get(self, node: int, key: str) -> Work:
        return self._request("Get", self._in_new_session(key), node, self._client.stream("probes"))

    async def _put(self, first: int, key: str, value: str) -> None:
        """Writes once or, where a write may be given up, new values until one is answered."""
        client, choices = self._client, self._client.stream("probes")
        if not self._rewrites:
            await self._request("Put", self._in_new_session(key, value), first, choices)
            return
        for number, node in enumerate(nodes_to_try(first, client.nodes, {}), 1):
            request = self._in_new_session(key, f"{value}.{number}")
            least_timeout_s = _REWRITE_TIMEOUT_S if number > 1 else 0.0
            await self._request("Put", request, node, choices, least_timeout_s)
            if ("Put", request) in self._answered_writes:
                return
            await client.back_off(_REWRITE_PAUSE_S)

    async def _request(
        self, rpc: str, request: Request, first: int, choices: Stream, least_timeout_s: float = 0.0
    ) -> None:
        """Tries until some node answers. The late answer to an earlier try is as good as any."""
        client, sessions = self._client, self._client.scenario.sessions
        answered = False
        hints: dict[int, int] = {}
        """By node that has refused, where it pointed to."""
        open_at: set[int] = set()

        async def attempt(node: int, entry: Try) -> None:
            nonlocal answered
            open_at.add(node)
            with suppress(NodeDown):
                result: Result = await client.attempt(node, rpc, request)
                if result.refused:
                    hints[node] = result.hint
                elif not answered:
                    answered = True
                    self._learn(node, rpc, request, result)
            open_at.discard(node)
            self._open_tries.remove(node, entry)

        backoff = Backoff(client, max(self._settings.timeout, least_timeout_s))
        for node in nodes_to_try(first, choices.shuffled(client.nodes), hints):
            if node in open_at and not self._settings.calls_twice:
                await client.until(lambda: answered or len(open_at) < len(client.nodes))
            elif not self._open_tries.has_room(node, request):
                await client.back_off(_FULL_NODES_PAUSE_S / len(client.nodes))
            else:
                if not sessions:
                    hints.pop(node, None)
                entry = self._open_tries.add(node, request)
                await backoff.wait_for(attempt(node, entry), lambda: answered)
                # Without sessions, an adapter refuses only what has certainly had no effect.
                had_no_effect = node in hints and not sessions
                if not (rpc == "Get" or self._retries_writes or had_no_effect):
                    return
            if answered:
                return

    def _learn(self, node: int, rpc: str, request: Request, result: Result) -> None:
        """Takes note of the first answer to a request."""
        self._last_server = node
        wrote = rpc == "Put" or result.swapped
        self._last_seen[request.key] = request.value if wrote else result.value
        if rpc != "Get":
            self._answered_writes.append((rpc, request))
