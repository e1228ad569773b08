"""The users of the bank, one at each client node."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from partita.kit import Client, Counts, Duration, DurationSpan, Fault, Settings, Stream, parse
from partita.kit.trace import Report
from partita.problems.comeback import Comebacks
from partita.v1.rpc_semantics import rpc_semantics_pb2 as pb

SEMANTICS = {
    "maybe": pb.MAYBE,
    "at-least-once": pb.AT_LEAST_ONCE,
    "at-most-once": pb.AT_MOST_ONCE,
    "exactly-once": pb.EXACTLY_ONCE,
}
_USUAL_CALLS = 3
_AMOUNTS = (10, 10, 5, -15)
_FIRST_S = 0.06


def _parse_semantics(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    words = tuple(str(item).strip().lower().replace("_", "-") for item in items)
    if not words or not set(words) <= {*SEMANTICS, "mixed"}:
        raise ValueError(f"write {', '.join(SEMANTICS)} or mixed, or a list of them.")
    return words


class Workload(Settings):
    calls: Counts | None = None
    """Per client. By default they go on while the scenario has more to come, and then make three
    more."""
    semantics: Annotated[tuple[str, ...], BeforeValidator(_parse_semantics)] = ("mixed",)
    """`maybe`, `at-least-once`, `at-most-once`, `exactly-once`, or `mixed`, with which each call
    draws its own. A list is dealt out to the clients."""
    amount: Annotated[int, Field(ge=-(10**9), le=10**9)] | None = None
    """Of every order. If not given, there are deposits and withdrawals, and the bank refuses some.
    Each client has an account of its own."""
    think: DurationSpan = (0.0, 0.02)
    """Before each call."""
    in_turn: bool = False
    """The clients take turns, so that a fault meets one call only."""
    first_delay: Duration | None = None
    """What clients send in the first 60 ms is under way for this long."""

    def simpler(self) -> Iterator[Self]:
        least, most = self.calls or (_USUAL_CALLS, 8)
        for fewer in sorted({1, most // 2, most - 1} - {0, most}):
            yield self.model_copy(update={"calls": (min(least, fewer), fewer)})


class _Users:
    def __init__(self, client: Client, settings: Workload) -> None:
        self._client, self._settings = client, settings
        self._comebacks = Comebacks(client)
        self._semantics = dict(zip(client.nodes[1:], cycle(settings.semantics), strict=False))
        self._made = dict.fromkeys(self._semantics, client.first_number - 1)
        self._left = {
            node: self._choices(node).between(*settings.calls) if settings.calls else _USUAL_CALLS
            for node in self._semantics
        }
        self._unexecuted: set[str] = set()
        client.listeners.append(self._hear)

    def _choices(self, node: int) -> Stream:
        return self._client.stream("client {}", node)

    def _hear(self, report: Report) -> None:
        """Each order's first execution is progress, so that a long queue is no deadlock."""
        if report.type == "Execute":
            client, memo = self._client, parse(pb.Execute, report.data).order.memo
            if memo in self._unexecuted:
                self._unexecuted.remove(memo)
                done_s = client.now() + client.scenario.params["work"]
                client.progress_s = max(client.progress_s, done_s)

    async def play(self, nodes: Sequence[int]) -> None:
        while busy := [node for node in nodes if self._left[node]]:
            for node in busy:
                await self._client.sleep(self._choices(node).seconds(self._settings.think))
                if self._client.time_is_up:
                    return
                if self._settings.calls or not self._client.more_to_come:
                    self._left[node] -= 1
                await self._comebacks.call(node, "Submit", self._submission(node))

    def _submission(self, node: int) -> pb.Submission:
        choices, amount = self._choices(node), self._settings.amount
        self._made[node] += 1
        self._unexecuted.add(memo := f"o{node}.{self._made[node]}")
        if (word := self._semantics[node]) == "mixed":
            word = choices.pick(list(SEMANTICS))
        amount = choices.pick(_AMOUNTS) if amount is None else amount
        order = pb.Order(memo=memo, account=f"a{node}", amount=amount)
        return pb.Submission(semantics=SEMANTICS[word], order=order)


async def play(client: Client, settings: Workload) -> None:
    users, (server, *nodes) = _Users(client, settings), client.nodes
    if late_s := settings.first_delay:
        for node in nodes:
            slow = Fault("delay", link=(node, server), delay=(late_s, late_s), lasts_s=_FIRST_S)
            await client.inject(slow)
    groups = [nodes] if settings.in_turn else [[node] for node in nodes]
    await client.together(map(users.play, groups))


def vary(choices: Stream, nodes: Sequence[int], pause_s: float) -> Workload:
    calls = choices.pick([(1, 1), (2, 2), (1, 3), (3, 4), None, None])
    return Workload.model_construct(
        calls=calls,
        semantics=(choices.pick(["mixed", "mixed", *SEMANTICS]),),
        think=(0.0, round(choices.pick([0, 1, 4 if pause_s < 1 else 1]) * pause_s, 6)),
    )


def burst(callers: tuple[int, ...], count: int, think_s: float) -> Workload:
    """A copy of each client's first request comes when most of the others are done."""
    return Workload.model_construct(
        calls=(count, count),
        semantics=("at-most-once", "exactly-once"),
        think=(0.0, think_s / 10),
        first_delay=round(count * think_s, 3),
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    for count in (1, 2):
        for word in SEMANTICS:
            yield Workload.model_construct(calls=(count, count), semantics=(word,), amount=10)
