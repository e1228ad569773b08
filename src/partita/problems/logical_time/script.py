"""Events that a scenario spells out, one by one."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from partita.kit import Client, Duration, History, KeyProblem, NodeDown, NodeId, Settings, parse
from partita.kit.trace import Invoke, Report, Return
from partita.v1.logical_time.logical_time_pb2 import PostRequest, StepRequest

RETRY_S = 0.25
_TRIES = 40

Name = Annotated[str, Field(min_length=1, max_length=40)]
Key = tuple[int, str]
"""A node, and the name under which it reports an event."""


def name_in(data: bytes) -> str:
    """Field 1 of each request for an event, of each Note and of each Event."""
    return parse(StepRequest, data).name


class Line(Settings):
    node: NodeId
    event: Name
    """Its name. With neither `to` nor `receives`, it is a local event."""
    to: NodeId | None = None
    """It is the send of a Note to this peer."""
    receives: Name | None = None
    """It is the receipt of that earlier line's Note. The script waits for it, but the Note may
    have been taken in sooner."""
    after: Name | None = None
    """The client has heard of that earlier line's event, by a way that no node sees."""
    at: Duration | None = None
    """The client waits until this time."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        for key in ("to", "after", "at") if self.receives else ():
            if getattr(self, key) is not None:
                raise KeyProblem(f"no client asks for a receipt, so it takes no `{key}`.", key)
        if self.to == self.node:
            raise KeyProblem("a Note goes to another node.", "to")
        return self

    @property
    def key(self) -> Key:
        return self.node, self.receives or self.event

    @property
    def needs(self) -> str | None:
        return self.receives or self.after


def _consistent(lines: list[Line]) -> list[Line]:
    earlier: dict[str, Line] = {}
    keys: set[Key] = set()
    for index, line in enumerate(lines):
        key = "receives" if line.receives else "after"
        if line.event in earlier:
            raise KeyProblem(f"two events are named {line.event}.", index, "event")
        if line.needs and line.needs not in earlier:
            raise KeyProblem(f"no earlier line has the event {line.needs}.", index, key)
        if line.receives and earlier[line.receives].to != line.node:
            raise KeyProblem(f"{line.receives} sends nothing to node {line.node}.", index, key)
        if line.key in keys:
            raise KeyProblem(f"{line.receives} is received twice.", index, key)
        earlier[line.event] = line
        keys.add(line.key)
    return lines


Script = Annotated[list[Line], AfterValidator(_consistent)]


def pruned(lines: Iterable[Line]) -> list[Line]:
    """Without the lines that need an event which is gone."""
    kept: dict[str, Line] = {}
    for line in lines:
        if not line.needs or line.needs in kept:
            kept[line.event] = line
    return list(kept.values())


def renamed(lines: Iterable[Line], ids: Mapping[int, int]) -> list[Line]:
    return pruned(
        line.model_copy(update={"node": ids[line.node], "to": line.to and ids[line.to]})
        for line in lines
        if line.node in ids and (line.to or line.node) in ids
    )


async def ask_for(client: Client, node: int, name: str, to: int | None) -> None:
    if to:
        await client.call(node, "Post", PostRequest(name=name, to=to))
    else:
        await client.call(node, "Step", StepRequest(name=name))


async def _insist(client: Client, line: Line, reported: set[Key]) -> bool:
    for _ in range(_TRIES):
        with suppress(NodeDown):
            if line.key not in reported:
                await ask_for(client, line.node, line.event, line.to)
            return True
        await client.sleep(RETRY_S)
    return False


async def play(client: Client, lines: Sequence[Line]) -> None:
    """A line begins once the event before it has been reported. One whose node stays down for ten
    seconds is left out, with those that need it."""
    reported: set[Key] = set()
    played: set[str] = set()

    def hear(report: Report) -> None:
        reported.add((report.node, name_in(report.data)))

    async def play_one(line: Line) -> None:
        if line.at and (wait_s := line.at - client.now()) > 0:
            await client.sleep(wait_s)
        if line.receives or await _insist(client, line, reported):
            await client.until(lambda: line.key in reported)
            played.add(line.event)

    client.listeners.append(hear)
    try:
        for line in lines:
            if not client.time_is_up and (not line.needs or line.needs in played):
                await play_one(line)
    finally:
        client.listeners.remove(hear)


def stranded(history: History) -> str | None:
    """The event for which `play` waited in vain, since its Note was lost or its node went down."""
    if not (lines := history.scenario.workload.script):
        return None
    reported = {(report.node, name_in(report.data)) for _, report in history.all(Report)}
    taken = {reply.call for _, reply in history.all(Return)}
    taken |= {invoke.call for _, invoke in history.open_calls}
    asked = {(e.node, name_in(e.data)) for _, e in history.all(Invoke) if e.call in taken}
    played: set[str] = set()
    for line in lines:
        if line.needs and line.needs not in played:
            continue
        if line.key in reported:
            played.add(line.event)
        elif line.receives or line.key in asked:
            what = f"took in the Note {line.receives}" if line.receives else "reported it"
            return f"the script stopped at {line.event}: node {line.node} never {what}"
    return None
