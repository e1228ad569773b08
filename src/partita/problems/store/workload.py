"""The clients of a store. Every write has a value of its own, so a read names its writer."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count, cycle, islice
from string import ascii_lowercase

from partita.kit import Client, Fault, NodeDown, Stream, Work
from partita.kit.trace import Report
from partita.problems.store.open_tries import OpenTries, Try
from partita.problems.store.settings import Workload
from partita.v1.store.store_pb2 import Request, Result

INSISTENT = ("last.", "probe")
"""How the values begin of writes that are made anew until one is answered."""
_USUAL_REQUESTS = 4
_READS_PER_REQUEST = 3
_LONGEST_TIMEOUT_S = 1.0
_BACK_OFF_S = (0.01, 0.1)
_NEW_WRITE_S = 0.25
_PATIENT_S = 3.0
_SESSIONS_PER_BATCH = 10**9
_PROBED = ("crash", "restart", "pause", "partition", "cut", "heal")
_MOST_PROBES_AT_ONCE = 4
_MOST_PROBES_OF_A_PROGRAM = 2
_MOST_PROBED_NODES = 7


async def play(client: Client, settings: Workload) -> None:
    await Crowd(client, settings).play()


class Crowd:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings = client, settings
        # Run together with a sequence number, sessions 1 and 11 can read the same.
        self._sessions = count(settings.batch * _SESSIONS_PER_BATCH + 1, 10)
        self._probe_numbers = count(1)
        self._latest: dict[str, str] = {}
        """By key, the value that a client last learnt of. A Cas expects it."""
        self._successor_due = False
        self.served_by: int | None = None
        """The node that gave the latest answer."""
        self._answered_writes: list[tuple[str, Request]] = []
        self.probing = settings.probes
        self.probes = 0
        """How many are under way."""
        self._writes = [rpc for rpc in settings.writes if rpc not in client.scenario.missing_calls]
        self._repeats_writes = settings.retries_writes and client.scenario.sessions
        self._insists = not self._repeats_writes and (
            client.of_program or not client.scenario.sessions
        )
        """A write may be given up, so only a new one can show that the store still takes them."""
        self._tries = OpenTries(client, settings.clients + settings.readers)

    async def play(self) -> None:
        client, settings = self._client, self._settings
        client.watch(self._notice)
        client.listeners.append(self._hear)
        workers = map(self._work, ascii_lowercase[: settings.clients])
        await client.together([*workers, *map(self._keep_reading, range(settings.readers))])
        await client.until(lambda: not self.probes)
        if self._insists:
            await self._put(client.nodes[0], settings.key_names[0], "last")
        # A program's runs all have a duration, which its clients use up.
        if settings.late_tries and (client.of_program or not client.time_is_up):
            await self.try_late(settings.late_tries, client.stream("late tries"))
        for node in client.nodes[: _MOST_PROBED_NODES * bool(settings.readers)]:
            await self.read_all(node)
        await client.until(lambda: not self.probes)

    async def try_late(self, count: int, choices: Stream) -> None:
        """Old tries of answered writes arrive, and reads show whether they took effect again."""
        client, writes = self._client, self._answered_writes
        server = self.served_by or client.nodes[0]

        async def attempt(rpc: str, request: Request) -> None:
            with suppress(NodeDown):
                await client.attempt(server, rpc, request)

        if not client.scenario.sessions:
            count = 0
        for write in choices.sample(writes, min(len(writes), count)):
            await client.sleep(0)
            await client.within(attempt(*write), self._settings.timeout)
        await self.read_all(server)

    async def read_all(self, node: int) -> None:
        await self._client.sleep(0)
        await self._client.together(
            self._once("Get", node, key) for key in self._settings.key_names
        )

    async def _keep_reading(self, number: int) -> None:
        client, settings = self._client, self._settings
        choices, session = client.stream(f"reader {number}"), next(self._sessions)
        reads = _READS_PER_REQUEST * (
            settings.requests[1] if settings.requests else _USUAL_REQUESTS
        )
        for sequence, node in enumerate(islice(cycle(choices.shuffled(client.nodes)), reads), 1):
            await client.sleep(choices.seconds(settings.think) / _READS_PER_REQUEST)
            if client.time_is_up:
                return
            key = choices.pick(settings.key_names)
            await self._ask(
                "Get", Request(key=key, session=session, sequence=sequence), node, choices
            )

    async def _work(self, name: str) -> None:
        client, settings = self._client, self._settings
        choices, session = client.stream(f"client {name}"), next(self._sessions)
        wanted = choices.between(*settings.requests) if settings.requests else _USUAL_REQUESTS
        for sequence in count(1):
            if sequence > wanted and (settings.requests or not client.more_to_come):
                return
            await client.sleep(choices.seconds(settings.think))
            if client.time_is_up:
                return
            key = choices.pick(settings.key_names)
            request = Request(key=key, session=session, sequence=sequence)
            rpc = "Get" if choices.chance(settings.reads) else choices.pick(self._writes)
            if rpc != "Get":
                request.value = f"{name}{sequence}"
            if rpc == "Cas" and not choices.chance(0.1):
                request.expected = self._latest.get(key, "")
            anywhere = choices.pick(client.nodes)
            first = anywhere if choices.chance(0.5) else self.served_by or anywhere
            await self._ask(rpc, request, first, choices)

    def _notice(self, fault: Fault) -> None:
        if fault.kind in _PROBED and self._has_room():
            self._successor_due = True
            self._client.spawn(self._probe(f"probe{next(self._probe_numbers)}"))

    def _hear(self, report: Report) -> None:
        if self._successor_due and report.type in self._settings.heralds and self._has_room():
            self._successor_due = False
            self._client.spawn(self._greet(report.node))

    def _has_room(self) -> bool:
        """For one more probe, which is then counted."""
        most = _MOST_PROBES_OF_A_PROGRAM if self._client.of_program else _MOST_PROBES_AT_ONCE
        room = self.probing and self.probes < most and not self._client.time_is_up
        self.probes += room
        return room

    def _once(self, rpc: str, node: int, key: str, value: str = "") -> Work:
        return self._ask(rpc, self._new_request(key, value), node, self._client.stream("probes"))

    def _new_request(self, key: str, value: str) -> Request:
        return Request(key=key, value=value, session=next(self._sessions), sequence=1)

    async def _put(self, node: int, key: str, value: str) -> None:
        """Writes once or, where a write may be given up, new values until one is answered."""
        if not self._insists:
            await self._once("Put", node, key, value)
            return
        client, choices = self._client, self._client.stream("probes")
        for number, each in enumerate(_route(node, list(client.nodes), {}), 1):
            request = self._new_request(key, f"{value}.{number}")
            await self._ask("Put", request, each, choices, patient=number > 1)
            if ("Put", request) in self._answered_writes:
                return
            await client.back_off(_NEW_WRITE_S)

    async def _probe(self, value: str) -> None:
        """The first read shows a write that the fault lost, and the others a node left behind."""
        client, choices = self._client, self._client.stream("probes")
        key = choices.pick(self._settings.key_names)
        await client.sleep(0)
        if choices.chance(0.5):
            await self._once("Get", choices.pick(client.nodes), key)
            await client.sleep(0)
        await self._put(choices.pick(client.nodes), key, value)
        await client.sleep(0)
        readers = choices.sample(client.nodes, min(len(client.nodes), _MOST_PROBED_NODES))
        await client.together(self._once("Get", node, key) for node in readers)
        self.probes -= 1

    async def _greet(self, node: int) -> None:
        """A node that has only just taken over may not know of the last writes."""
        await self.read_all(node)
        self.probes -= 1

    async def _ask(
        self, rpc: str, request: Request, node: int, choices: Stream, *, patient: bool = False
    ) -> None:
        """Tries until some node answers. The late answer to an earlier try is as good as any."""
        client, answered = self._client, False
        refusals: dict[int, int] = {}
        asked: set[int] = set()
        """The nodes at which a try is open."""

        async def attempt(node: int, entry: Try) -> None:
            nonlocal answered
            asked.add(node)
            with suppress(NodeDown):
                result: Result = await client.attempt(node, rpc, request)
                if result.refused:
                    refusals[node] = result.hint
                elif not answered:
                    answered, self.served_by = True, node
                    wrote = rpc == "Put" or result.swapped
                    self._latest[request.key] = request.value if wrote else result.value
                    if rpc != "Get":
                        self._answered_writes.append((rpc, request))
            asked.discard(node)
            self._tries.remove(node, entry)

        timeout_s, pause_s = self._settings.timeout, _BACK_OFF_S[0]
        if patient:
            timeout_s = max(timeout_s, _PATIENT_S)
        for each in _route(node, choices.shuffled(client.nodes), refusals):
            if not self._settings.calls_twice and each in asked:
                await client.until(lambda: answered or len(asked) < len(client.nodes))
                if answered:
                    return
                continue
            if client.of_program and not self._tries.has_room(each, request):
                await client.back_off(_BACK_OFF_S[1] / len(client.nodes))
                if answered:
                    return
                continue
            if not client.scenario.sessions:
                refusals.pop(each, None)
            await client.within(attempt(each, self._tries.add(each, request)), timeout_s)
            if not answered:
                await client.back_off(pause_s)
            # Without sessions, an adapter refuses only what has certainly had no effect.
            harmless = each in refusals and not client.scenario.sessions
            if answered or not (rpc == "Get" or self._repeats_writes or harmless):
                return
            timeout_s = max(timeout_s, min(2 * timeout_s, _LONGEST_TIMEOUT_S))
            pause_s = min(2 * pause_s, _BACK_OFF_S[1])


def _route(first: int, nodes: list[int], refusals: dict[int, int]) -> Iterator[int]:
    """Every node in turn, each followed by its hint. So wrong hints cannot lead in a circle."""
    for node in cycle([first, *(node for node in nodes if node != first)]):
        yield node
        if (hint := refusals.pop(node, node)) != node and hint in nodes:
            yield hint
