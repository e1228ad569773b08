"""The users of the bank, one at each client node."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Annotated, Self

from pydantic import BeforeValidator

from partita.kit import (
    Client,
    Counts,
    Duration,
    DurationSpan,
    Fault,
    Field,
    Fixed,
    Stream,
    Varies,
    Workload,
    parse,
)
from partita.kit.client_nodes import ShortPauses, call_patiently
from partita.kit.trace import Report
from partita.problems.rpc_semantics.bank import Bank
from partita.v1.rpc_semantics import rpc_semantics_pb2 as pb

SEMANTICS = {
    "maybe": pb.MAYBE,
    "at-least-once": pb.AT_LEAST_ONCE,
    "at-most-once": pb.AT_MOST_ONCE,
    "exactly-once": pb.EXACTLY_ONCE,
}
_ANY_SEMANTICS = Varies(*((name,) for name in ("mixed", "mixed", *SEMANTICS)))
_FINAL_CALLS = 3
_AMOUNTS = (10, 10, 5, -15)
_FIRST_DELAY_LASTS_S = 0.06


def _parse_semantics(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list | tuple) else str(value).split(",")
    words = tuple(str(item).strip().lower().replace("_", "-") for item in items)
    if not words or not set(words) <= {*SEMANTICS, "mixed"}:
        raise ValueError(f"write {', '.join(SEMANTICS)} or mixed, or a list of them.")
    return words


class OrderWorkload(Workload):
    """Each client submits one order after another, and the harness plays the bank."""

    smallest_in_words = "each client calls once or twice, under each of the semantics"
    harness_calls = frozenset({"Executed", "Recalled"})

    calls: Annotated[Counts | None, Varies((1, 1), (2, 2), (1, 3), (3, 4), None, None)] = None
    """Per client. By default they go on while the scenario has more to come, and then make three
    more."""
    semantics: Annotated[tuple[str, ...], BeforeValidator(_parse_semantics), _ANY_SEMANTICS] = (
        "mixed",
    )
    """`maybe`, `at-least-once`, `at-most-once`, `exactly-once`, or `mixed`, with which each call
    draws its own. A list is dealt out to the clients."""
    amount: Annotated[Annotated[int, Field(ge=-(10**9), le=10**9)] | None, Fixed] = None
    """Of every order. If not given, there are deposits and withdrawals, and the bank refuses some.
    Each client has an account of its own."""
    think: Annotated[DurationSpan, ShortPauses()] = (0.0, 0.02)
    """Before each call."""
    in_turn: Annotated[bool, Fixed] = False
    """The clients take turns, so that a fault meets one call only."""
    first_delay: Duration | None = None
    """What clients send in the first 60 ms is under way for this long."""

    async def run(self, client: Client) -> None:
        users = _Users(client, self)
        server, *nodes = client.nodes
        if self.first_delay:
            delay = self.first_delay, self.first_delay
            for node in nodes:
                await client.inject(
                    Fault("delay", link=(node, server), delay=delay, lasts_s=_FIRST_DELAY_LASTS_S)
                )
        groups = [nodes] if self.in_turn else [[node] for node in nodes]
        await client.together(map(users.submit_in_turn, groups))

    @classmethod
    def listen(cls, client: Client) -> None:
        client.listeners.append(Bank(client).on_report)

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        """Delays a copy of each client's first Request until most of the others are done."""
        return cls.model_construct(
            calls=(calls, calls),
            semantics=("at-most-once", "exactly-once"),
            think=(0.0, think_s / 10),
            first_delay=round(calls * think_s, 3),
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for count in (1, 2):
            for name in SEMANTICS:
                yield cls.model_construct(calls=(count, count), semantics=(name,), amount=10)

    def simpler(self) -> Iterator[Self]:
        """Also tries a fixed number of calls in place of an open-ended one."""
        if self.calls is None:
            yield from (self.but(calls=calls) for calls in [(1, 1), (3, 4), (3, 7)])
        yield from super().simpler()


class _Users:
    def __init__(self, client: Client, workload: OrderWorkload) -> None:
        self._client, self._workload = client, workload
        self._semantics = dict(zip(client.nodes[1:], cycle(workload.semantics), strict=False))
        self._last_number = dict.fromkeys(self._semantics, client.first_number - 1)
        self._calls_left = {
            node: self._choices(node).between(*workload.calls) if workload.calls else _FINAL_CALLS
            for node in self._semantics
        }
        self._unexecuted: set[str] = set()
        client.listeners.append(self._on_report)

    async def submit_in_turn(self, nodes: Sequence[int]) -> None:
        """Makes all calls of these nodes, one at a time."""
        while busy := [node for node in nodes if self._calls_left[node]]:
            for node in busy:
                await self._client.sleep(self._choices(node).seconds(self._workload.think))
                if self._client.time_is_up:
                    return
                if self._workload.calls or not self._client.more_to_come:
                    self._calls_left[node] -= 1
                await call_patiently(self._client, node, "Submit", self._next_submission(node))

    def _choices(self, node: int) -> Stream:
        return self._client.stream("client {}", node)

    def _next_submission(self, node: int) -> pb.Submission:
        choices = self._choices(node)
        self._last_number[node] += 1
        memo = f"o{node}.{self._last_number[node]}"
        self._unexecuted.add(memo)
        if (semantics := self._semantics[node]) == "mixed":
            semantics = choices.pick(list(SEMANTICS))
        if (amount := self._workload.amount) is None:
            amount = choices.pick(_AMOUNTS)
        order = pb.Order(memo=memo, account=f"a{node}", amount=amount)
        return pb.Submission(semantics=SEMANTICS[semantics], order=order)

    def _on_report(self, report: Report) -> None:
        """Counts each order's first execution as progress, so that a long queue is no deadlock."""
        if report.type == "Execute":
            client, memo = self._client, parse(pb.Execute, report.data).order.memo
            if memo in self._unexecuted:
                self._unexecuted.remove(memo)
                done_s = client.now() + client.scenario.params["work"]
                client.progress_s = max(client.progress_s, done_s)
