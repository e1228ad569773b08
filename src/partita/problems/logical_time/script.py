"""Checks and plays a script: events that a scenario spells out, one by one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from partita.kit import Client, Duration, History, KeyProblem, NodeDown, NodeId, Settings, parse
from partita.kit.trace import Report
from partita.v1.logical_time.logical_time_pb2 import PostRequest, StepRequest

RETRY_S = 0.25
_TRIES = 40

Name = Annotated[str, Field(min_length=1, max_length=40)]
EventKey = tuple[int, str]
"""A node, and the name under which it reports an event."""


def name_in(data: bytes) -> str:
    """Returns the name in any algorithm's Note or Event. All have it as field 1."""
    return parse(StepRequest, data).name


class ScriptLine(Settings):
    """One event of a script."""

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
        for key in ("to", "after", "at"):
            if self.receives and getattr(self, key) is not None:
                raise KeyProblem(f"no client asks for a receipt, so it takes no `{key}`.", key)
        if self.to == self.node:
            raise KeyProblem("a Note goes to another node.", "to")
        return self

    @property
    def key(self) -> EventKey:
        return self.node, self.receives or self.event

    @property
    def needs(self) -> str | None:
        """The earlier event without which this line cannot be played."""
        return self.receives or self.after


def _check_script(lines: tuple[ScriptLine, ...]) -> tuple[ScriptLine, ...]:
    earlier: dict[str, ScriptLine] = {}
    keys: set[EventKey] = set()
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


Script = Annotated[tuple[ScriptLine, ...], AfterValidator(_check_script)]


def playable_lines(lines: Iterable[ScriptLine]) -> Script:
    """Returns the lines without those that need an event which is gone."""
    kept: dict[str, ScriptLine] = {}
    for line in lines:
        if not line.needs or line.needs in kept:
            kept[line.event] = line
    return tuple(kept.values())


async def request_event(client: Client, node: int, name: str, to: int | None) -> None:
    """Calls Post if there is a peer to send to, and otherwise Step."""
    if to:
        await client.call(node, "Post", PostRequest(name=name, to=to))
    else:
        await client.call(node, "Step", StepRequest(name=name))


async def play_script(client: Client, lines: Sequence[ScriptLine]) -> None:
    """Plays each line once the event before it has been reported.

    A line whose node stays down for ten seconds is left out, with those that need it.
    """
    reported: set[EventKey] = set()
    played: set[str] = set()

    def on_report(report: Report) -> None:
        reported.add((report.node, name_in(report.data)))

    async def play_line(line: ScriptLine) -> None:
        if line.at and (wait_s := line.at - client.now()) > 0:
            await client.sleep(wait_s)
        if line.receives or await _request_with_retries(client, line, reported):
            await client.until(lambda: line.key in reported)
            played.add(line.event)

    client.listeners.append(on_report)
    try:
        for line in lines:
            if not client.time_is_up and (not line.needs or line.needs in played):
                await play_line(line)
    finally:
        client.listeners.remove(on_report)


async def _request_with_retries(client: Client, line: ScriptLine, reported: set[EventKey]) -> bool:
    """Asks for a line's event, and returns False if its node stays down."""
    for _ in range(_TRIES):
        with suppress(NodeDown):
            if line.key not in reported:
                await request_event(client, line.node, line.event, line.to)
            return True
        await client.sleep(RETRY_S)
    return False


def why_script_stopped(history: History, lines: Sequence[ScriptLine]) -> str | None:
    """Names the event that was awaited in vain, since its Note was lost or its node went down."""
    reported = {(report.node, name_in(report.data)) for _, report in history.all(Report)}
    calls = history.calls("Step", "Post")
    requested = {(call.node, call.request.name) for call in calls if not call.aborted}
    played: set[str] = set()
    for line in lines:
        if line.needs and line.needs not in played:
            continue
        if line.key in reported:
            played.add(line.event)
        elif line.receives or line.key in requested:
            what = f"took in the Note {line.receives}" if line.receives else "reported it"
            return f"the script stopped at {line.event}: node {line.node} never {what}"
    return None
