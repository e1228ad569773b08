"""Sessions that begin, change and end, at the pace of the protocol's timers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from partita.kit import Client, Duration, Fault, KeyProblem, NodeDown, NodeId, Settings, Stream
from partita.problems.routing.floods import MAX_TTL
from partita.problems.routing.unicast import sleep_until
from partita.problems.routing.watch import watch
from partita.problems.routing.workload import REAL_PAUSE_S
from partita.problems.session_directory.run import LONGEST, PERIOD, TIMEOUT, hop_s
from partita.v1.session_directory.session_directory_pb2 import Session, WithdrawRequest

_SCOPES = (0, 1, 2, 3, MAX_TTL, MAX_TTL, MAX_TTL, MAX_TTL)
"""The borders of a searched network have the thresholds 2 and 3."""
_WAITS = (0, 5, 100, 350, 700)


class Step(Settings):
    wait: Duration = 0.0
    node: NodeId
    name: Annotated[str, Field(min_length=1, max_length=100)] = "talk"
    scope: Annotated[int, Field(ge=0, le=MAX_TTL)] | None = None
    withdraw: bool = False


class Workload(Settings):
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
        return {(s.node, s.name): s.scope for s in self.steps or () if s.scope is not None}

    def named_nodes(self) -> Mapping[str, Iterable[int]]:
        return {"steps": [step.node for step in self.steps or ()]}

    def renamed(self, ids: Mapping[int, int]) -> Self:
        steps = self.steps and tuple(
            step.model_copy(update={"node": ids[step.node]})
            for step in self.steps
            if step.node in ids
        )
        return self.model_copy(update={"steps": steps})

    def simpler(self) -> Iterator[Self]:
        steps = self.steps or ()
        for index in reversed(range(len(steps))):
            yield self.model_copy(update={"steps": steps[:index] + steps[index + 1 :]})
        if self.watch:
            yield self.model_copy(update={"watch": float(self.watch // 2)})


class Clients:
    def __init__(self, client: Client, settings: Workload) -> None:
        self.client, self.settings = client, settings
        self._second_s, self._scopes = client.scenario.params["second"], settings.scopes()
        self._numbers = count(client.first_number)
        self._wanted: dict[tuple[int, str], Step] = {}
        """The sessions that have been announced and not withdrawn."""

    async def play(self) -> None:
        client, settings, steps = self.client, self.settings, self.settings.steps
        if steps is None:
            first, last = client.nodes[0], client.nodes[-1]
            end = Step(wait=2 * PERIOD * self._second_s, node=last, withdraw=True)
            steps = (Step(node=first), Step(node=last), end)
        if settings.again:
            client.watch(self._hear)
        for step in steps:
            if not client.time_is_up:
                await sleep_until(client, client.now() + step.wait)
            await self._take(step)
        usual_s = (TIMEOUT + LONGEST) * self._second_s
        await watch(client, usual_s if settings.watch is None else settings.watch)

    def _hear(self, fault: Fault) -> None:
        if fault.kind == "restart":
            self.client.spawn(self._announce_again(fault.node))

    async def _announce_again(self, node: int | None) -> None:
        await self.client.sleep(hop_s(self.client.scenario))
        for key in [key for key in self._wanted if key[0] == node]:
            if step := self._wanted.get(key):
                await self._take(step)

    async def _take(self, step: Step) -> None:
        key, name = (step.node, step.name), self.client.fresh_name(step.name)
        if self.client.time_is_up:
            return
        with suppress(NodeDown):
            if step.withdraw:
                self._wanted.pop(key, None)
                await self.client.call(step.node, "Withdraw", WithdrawRequest(name=name))
            else:
                self._wanted[key] = step
                scope, text = self._scopes.get(key, MAX_TTL), f"d{next(self._numbers)}"
                session = Session(name=name, description=text, scope=scope)
                await self.client.call(step.node, "Announce", session)


async def play(client: Client, settings: Workload) -> None:
    await Clients(client, settings).play()


def vary(
    choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
) -> Workload:
    """Few origins and names, so that sessions meet again after a change or a restart."""
    patient, second_s = pause_s > REAL_PAUSE_S, params["second"]
    origins = choices.sample(nodes, min(len(nodes), choices.pick([1, 2, 2])))
    scopes, steps = dict[tuple[int, str], int](), list[Step]()
    for _ in range(choices.between(1, 5)):
        key = choices.pick(origins), choices.pick(["talk", "talk", "radio"])
        withdraw = choices.chance(0.45 if key in scopes else 0.05)
        steps.append(
            Step.model_construct(
                wait=round(second_s * choices.pick(_WAITS if patient else _WAITS[:-1]), 3),
                node=key[0],
                name=key[1],
                scope=scopes.setdefault(key, choices.pick(_SCOPES)),
                withdraw=withdraw,
            )
        )
    seconds = choices.pick([0, 500, 500, TIMEOUT + LONGEST]) if patient else 0
    return Workload.model_construct(
        steps=tuple(steps), watch=round(seconds * second_s, 3), again=choices.chance(0.7)
    )


def smallest(nodes: Sequence[int]) -> Iterator[Workload]:
    yield Workload(steps=(Step(node=nodes[0]),), watch=0)
