"""The clients of a directory: sessions that begin, change and end, at the pace of its timers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from partita.kit import Client, Duration, Fault, KeyProblem, NodeId, Settings, Stream, Workload
from partita.problems.routing.floods import MAX_TTL
from partita.problems.routing.network import longest_hop_s
from partita.problems.routing.waiting import REAL_PAUSE_S, let_timers_run, sleep_until
from partita.problems.session_directory.run import LONGEST, PERIOD, TIMEOUT
from partita.v1.session_directory.session_directory_pb2 import Session, WithdrawRequest

_SCOPES = (0, 1, 2, 3, MAX_TTL, MAX_TTL, MAX_TTL, MAX_TTL)
"""The borders of a searched network have the thresholds 2 and 3."""
_WAITS = (0, 5, 100, 350, 700)


class Step(Settings):
    """One call of a client about one of its sessions."""

    wait: Duration = 0.0
    node: NodeId
    name: Annotated[str, Field(min_length=1, max_length=100)] = "talk"
    scope: Annotated[int, Field(ge=0, le=MAX_TTL)] | None = None
    withdraw: bool = False


class SessionWorkload(Workload):
    """Clients announce and withdraw sessions, and then the timers run on."""

    smallest_in_words = "the first node announces a session"

    steps: Annotated[tuple[Step, ...], Field(max_length=1_000)] | None = None
    """In order, like `{wait: 1s, node: 2, name: talk, scope: 32}`. Each announces that session with
    a new description, or ends it with `withdraw: true`. A session keeps one scope, by default 255.
    Without steps, the first and the last node each announce one, and the last withdraws it."""
    watch: Duration | None = None
    """How long the timers run on after the last step or fault, unless the scenario has a duration.
    By default, 4,000 of the protocol's seconds, in which a dead session expires."""
    again: bool = False
    """The client of a node that restarts announces its sessions again."""

    @model_validator(mode="after")
    def _one_scope(self) -> Self:
        scopes = self.scopes()
        for index, step in enumerate(self.steps or ()):
            if step.scope not in (None, scope := scopes.get((step.node, step.name))):
                message = f"a session keeps one scope, and a later step gives this one {scope}."
                raise KeyProblem(message, "steps", index, "scope")
        return self

    def scopes(self) -> dict[tuple[int, str], int]:
        """Returns the scope that the steps give each session, by its node and name."""
        steps = self.steps or ()
        return {(step.node, step.name): step.scope for step in steps if step.scope is not None}

    async def run(self, client: Client) -> None:
        second_s, steps = client.scenario.params["second"], self.steps
        if steps is None:
            first, last = client.nodes[0], client.nodes[-1]
            end = Step(wait=2 * PERIOD * second_s, node=last, withdraw=True)
            steps = (Step(node=first), Step(node=last), end)
        origins = _Origins(client, self.scopes())
        if self.again:
            client.watch(origins.on_fault)
        for step in steps:
            if not client.time_is_up:
                await sleep_until(client, client.now() + step.wait)
            await origins.take(step)
        default_s = (TIMEOUT + LONGEST) * second_s
        await let_timers_run(client, default_s if self.watch is None else self.watch)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws few origins and names, so that sessions meet again after a change or a restart."""
        patient = pause_s > REAL_PAUSE_S
        second_s = params["second"]
        origins = choices.sample(nodes, min(len(nodes), choices.pick([1, 2, 2])))
        scopes: dict[tuple[int, str], int] = {}
        steps = []
        for _ in range(choices.between(1, 5)):
            node, name = choices.pick(origins), choices.pick(["talk", "talk", "radio"])
            withdraw = choices.chance(0.45 if (node, name) in scopes else 0.05)
            wait_s = round(second_s * choices.pick(_WAITS if patient else _WAITS[:-1]), 3)
            scope = scopes.setdefault((node, name), choices.pick(_SCOPES))
            steps.append(
                Step.model_construct(
                    wait=wait_s, node=node, name=name, scope=scope, withdraw=withdraw
                )
            )
        seconds = choices.pick([0, 500, 500, TIMEOUT + LONGEST]) if patient else 0
        return cls.model_construct(
            steps=tuple(steps), watch=round(seconds * second_s, 3), again=choices.chance(0.7)
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        yield cls(steps=(Step(node=nodes[0]),), watch=0)

    def simpler(self) -> Iterator[Self]:
        yield from super().simpler()
        if self.watch:
            yield self.but(watch=float(self.watch // 2))


class _Origins:
    """Makes the calls of the steps, and remembers which sessions are live."""

    def __init__(self, client: Client, scopes: Mapping[tuple[int, str], int]) -> None:
        self._client, self._scopes = client, scopes
        self._numbers = count(client.first_number)
        self._live: dict[tuple[int, str], Step] = {}

    async def take(self, step: Step) -> None:
        client = self._client
        if client.time_is_up:
            return
        key, name = (step.node, step.name), client.fresh_name(step.name)
        if step.withdraw:
            self._live.pop(key, None)
            await client.call_if_up(step.node, "Withdraw", WithdrawRequest(name=name))
        else:
            self._live[key] = step
            description = f"d{next(self._numbers)}"
            session = Session(
                name=name, description=description, scope=self._scopes.get(key, MAX_TTL)
            )
            await client.call_if_up(step.node, "Announce", session)

    def on_fault(self, fault: Fault) -> None:
        if fault.kind == "restart":
            self._client.spawn(self._announce_again(fault.node))

    async def _announce_again(self, node: int | None) -> None:
        await self._client.sleep(longest_hop_s(self._client.scenario))
        for key in [key for key, step in self._live.items() if step.node == node]:
            if step := self._live.get(key):
                await self.take(step)
