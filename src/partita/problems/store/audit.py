"""A run's last act: nodes crash until one is left, so that what the backups held comes to light."""

from collections.abc import Iterator, Sequence
from typing import Self

from partita.kit import Client, Fault, History, Stream
from partita.problems.store.primaries import takeovers
from partita.problems.store.settings import Workload
from partita.problems.store.workload import Crowd

_LATE_TRIES = 3


class Audited(Workload):
    heralds = ("Primary",)

    audit: bool = False
    """If a node has crashed by the end, so does one primary after another, at times with other
    nodes, until one is left. Each successor gets reads, and late tries of old writes."""

    def simpler(self) -> Iterator[Self]:
        if self.audit:
            yield self.model_copy(update={"audit": False})
        yield from super().simpler()

    @classmethod
    def with_audit(cls, choices: Stream, nodes: Sequence[int], pause_s: float) -> Self:
        workload = (cls.with_readers if choices.chance(0.6) else cls.varied)(
            choices, nodes, pause_s
        )
        return workload.model_copy(update={"audit": choices.chance(0.85)})


async def play(client: Client, settings: Audited) -> None:
    crowd, choices = Crowd(client, settings), client.stream("audit")
    await crowd.play()
    if not settings.audit:
        return
    await client.until(lambda: not (client.more_to_come or crowd.probes))
    if len(History(client.scenario, client.events).running) == len(client.nodes):
        return  # The stages without crashes stay so.
    crowd.probing = False  # A probe's write would hide what was there.
    while victims := _victims(History(client.scenario, client.events), choices):
        for node in victims:
            await client.inject(Fault("crash", node))
        await crowd.read_all(choices.pick(client.nodes))
        await crowd.try_late(_LATE_TRIES, choices)


def _victims(history: History, choices: Stream) -> list[int]:
    """The primary and perhaps others, but never all that are up."""
    running = choices.shuffled(history.running)
    primaries = {each.node for each in takeovers(history.for_checkers)}
    running.sort(key=lambda node: node not in primaries)
    if len(running) < 2:
        return []
    return running[: choices.between(1, len(running) - 1) if choices.chance(0.3) else 1]
