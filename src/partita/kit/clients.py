"""The client driver: pacing, sessions, timeouts, retries, and the requests that follow a fault."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import count, cycle
from typing import Annotated, Any, ClassVar, Self

from google.protobuf.message import Message
from pydantic import Field

from partita.engine.backend import Work
from partita.engine.client import Client, NodeDown
from partita.engine.history import History
from partita.engine.settings import Counts, Duration, DurationSpan, Pauses, Varies
from partita.engine.workload import Request, Workload
from partita.kit.open_tries import OpenTries
from partita.kit.text import letters
from partita.model.choices import Stream
from partita.model.faults import Fault, FaultKind
from partita.model.units import Span

_DEFAULT_REQUESTS = 4
_LONGEST_TIMEOUT_S = 1.0
_FIRST_BACK_OFF_S, _LONGEST_BACK_OFF_S = 0.01, 0.1
DISRUPTIONS: tuple[FaultKind, ...] = ("crash", "restart", "pause", "partition", "cut", "heal")
"""The faults after which a replicated service is worth probing."""
_MOST_PROBES = 4


class Turns:
    """Paces one client in a closed loop: `async for turn in Turns(...)` counts 1, 2, 3 and so on.

    The number of turns is drawn from `counts`, and the pause before each from `think`. With no
    `counts` there are `default` turns, and more while the scenario has time or a timed fault left.
    The loop ends early when the scenario's duration has passed.
    """

    def __init__(
        self,
        client: Client,
        choices: Stream,
        counts: tuple[int, int] | None,
        think: Span,
        default: int = _DEFAULT_REQUESTS,
    ) -> None:
        self._client, self._choices, self._think = client, choices, think
        self._open_ended = counts is None
        self._wanted = default if counts is None else choices.between(*counts)
        self._taken = 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> int:
        client = self._client
        if self._taken >= self._wanted and not (self._open_ended and client.more_to_come):
            raise StopAsyncIteration
        await client.sleep(self._choices.seconds(self._think))
        if client.time_is_up:
            raise StopAsyncIteration
        self._taken += 1
        return self._taken


class Backoff:
    """A timeout for each try of a request, and a pause after it. Both double, up to a limit."""

    def __init__(self, client: Client, timeout_s: float) -> None:
        self._client, self._timeout_s, self._pause_s = client, timeout_s, _FIRST_BACK_OFF_S

    async def wait_for(self, attempt: Work, answered: Callable[[], bool]) -> None:
        """Waits for one try until it times out, and then pauses unless the request is answered."""
        await self._client.within(attempt, self._timeout_s)
        if not answered():
            await self._client.back_off(self._pause_s)
        self._timeout_s = max(self._timeout_s, min(2 * self._timeout_s, _LONGEST_TIMEOUT_S))
        self._pause_s = min(2 * self._pause_s, _LONGEST_BACK_OFF_S)


def nodes_to_try(first: int, nodes: Sequence[int], hints: dict[int, int]) -> Iterator[int]:
    """Yields every node in turn for ever, each followed by the node that it has pointed to.

    The caller puts each refusal's hint into `hints`, under the node that refused. A hint's own
    hint is not followed at once, so wrong hints cannot lead in a circle.
    """
    for node in cycle([first, *(other for other in nodes if other != first)]):
        yield node
        hint = hints.pop(node, node)
        if hint != node and hint in nodes:
            yield hint


class Session:
    """One client, which makes one request at a time."""

    def __init__(
        self, client: Client, name: str, choices: Stream, timeout_s: float, tries: OpenTries
    ) -> None:
        self.client = client
        """For waits, and for single calls that are not tried again."""
        self.name = name
        """Differs between all sessions of a run, and of all loads on one cluster."""
        self.choices = choices
        """The source of this client's random choices."""
        self.sequence = 1
        """The number of the present operation, from 1."""
        self._timeout_s, self._tries = timeout_s, tries

    @property
    def unique(self) -> str:
        """A text that no other operation has, like `a3`. As a value, it names who wrote it."""
        return f"{self.name}{self.sequence}"

    async def request(self, rpc: str, message: Message, node: int | None = None) -> Any:
        """Calls one node after another until one answers, and returns its response.

        It begins at `node`, or at a random one. A try that has timed out stays open, and its late
        answer is as good as any. So a node may get one request several times.
        """
        client, responses, hints = self.client, list[Any](), dict[int, int]()
        # Here, an error names the line that made the mistake.
        client.require_call(client.nodes[0] if node is None else node, rpc, message)
        number, workload = client.new_request_number(), client.scenario.workload

        async def attempt(node: int) -> None:
            open_try = self._tries.add(node, message)
            with suppress(NodeDown):
                response = await client.attempt(node, rpc, message, number)
                if response is None or not workload.is_refusal(response):
                    responses.append(response)
                elif hint := workload.hint_in(response):
                    hints[node] = hint
            self._tries.remove(node, open_try)

        nodes = self.choices.shuffled(client.nodes)
        in_turn = nodes_to_try(nodes[0] if node is None else node, nodes, hints)
        backoff = Backoff(client, self._timeout_s)
        while not responses:
            if self._tries.has_room(node := next(in_turn), message):
                await backoff.wait_for(attempt(node), lambda: bool(responses))
            else:
                await client.back_off(_LONGEST_BACK_OFF_S / len(nodes))
        client.note_progress()
        return responses[0]


class Probes:
    """Runs short jobs in the background, such as the reads after a fault, a few at a time."""

    def __init__(self, client: Client, most: int = _MOST_PROBES) -> None:
        self._client, self._most = client, most
        self._running = 0

    @property
    def running(self) -> int:
        """How many probes are under way."""
        return self._running

    def stop(self) -> None:
        """Lets no more probes start. Those under way go on."""
        self._most = 0

    def start(self, probe: Callable[[], Work]) -> bool:
        """Starts a probe, and returns False instead if too many are running or time is up."""
        if self._running >= self._most or self._client.time_is_up:
            return False
        self._running += 1
        self._client.spawn(self._run(probe()))
        return True

    def after_faults(
        self, probe: Callable[[], Work], kinds: Collection[FaultKind] = DISRUPTIONS
    ) -> None:
        """Starts a probe after each fault of these kinds."""

        def on_fault(fault: Fault) -> None:
            if fault.kind in kinds:
                self.start(probe)

        self._client.watch(on_fault)

    async def finished(self) -> None:
        """Waits until no probe is running."""
        await self._client.until(lambda: not self._running)

    async def _run(self, probe: Work) -> None:
        await probe
        self._running -= 1


class ClosedLoop(Workload):
    """A ready workload: several clients, each of which makes one request after another.

    A subclass defines `operation`, and may add fields.
    """

    retries: ClassVar[bool] = True
    smallest_in_words: ClassVar[str] = "one client makes one request, and then two clients do"

    clients: Annotated[int, Field(ge=1, le=26), Varies(1, 2, 2, 3)] = 2
    """Each makes one request at a time."""
    requests: Annotated[Counts | None, Varies((1, 1), (1, 2), (2, 4))] = None
    """Per client. By default four, and more while the scenario has more to come."""
    think: Annotated[DurationSpan, Pauses(0, 1, 4)] = (0.0, 0.05)
    """Before each request."""
    timeout: Annotated[Duration, Field(ge=0.001), Varies(0.5, 0.5, 0.2, 0.05)] = 0.5
    """How long a client waits before it tries another node. It doubles each time, up to 1 s."""
    probes: bool = True
    """After each crash, restart, pause, partition and heal, a new client makes one request."""

    async def operation(self, session: Session) -> None:
        """Draws one operation from `session.choices`, and makes it with `session.request`."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `operation`.")

    async def run(self, client: Client) -> None:
        tries, probes, probe_numbers = OpenTries(client, self.clients), Probes(client), count(1)
        prefix = f"{client.first_number}-" if client.is_load else ""

        async def work(name: str) -> None:
            choices = client.stream(f"client {name}")
            session = Session(client, prefix + name, choices, self.timeout, tries)
            async for sequence in Turns(client, choices, self.requests, self.think):
                session.sequence = sequence
                await self.operation(session)

        async def probe() -> None:
            name, choices = f"{prefix}probe{next(probe_numbers)}.", client.stream("probes")
            await client.sleep(0)
            await self.operation(Session(client, name, choices, self.timeout, tries))

        if self.probes:
            probes.after_faults(probe)
        await client.together(map(work, map(letters, range(self.clients))))
        await probes.finished()

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> list[Self]:
        (one_client,) = super().smallest(nodes)
        return [one_client, one_client.but(clients=2)]

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self
        if not pause_s:
            return self.but(clients=6, requests=(20, 20), think=(0.0, 0.0), timeout=0.5)
        return self.but(clients=4, requests=None, think=(0.0, 0.25), timeout=0.5)

    @classmethod
    def timed_requests(cls, history: History) -> list[Request]:
        timed = []
        for request in history.requests():
            first, answer = request.first, request.answer
            timed.append(Request(first.time, answer.returned_s if answer else None, first.rpc))
        return timed
