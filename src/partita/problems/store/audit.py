"""A workload that ends by crashing all nodes but one, to bring to light what the backups held."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from partita.kit import Client, Fault, History, Stream
from partita.problems.store.clients import StoreClients
from partita.problems.store.primaries import takeovers
from partita.problems.store.workload import StoreWorkload

_LATE_TRIES = 3


class AuditedWorkload(StoreWorkload):
    takeover_report = "Primary"

    audit: bool = False
    """If a node has crashed by the end, so does one primary after another, at times with other
    nodes, until one is left. Each successor gets reads, and late tries of old writes."""

    async def run(self, client: Client) -> None:
        clients, choices = StoreClients(client, self), client.stream("audit")
        await clients.run()
        if not self.audit:
            return
        await client.until(lambda: not (client.more_to_come or clients.probes.running))
        if len(History(client.scenario, client.events).running) == len(client.nodes):
            return  # The stages without crashes stay so.
        clients.probes.stop()  # A probe's write would hide what was there.
        while victims := _victims(History(client.scenario, client.events), choices):
            for node in victims:
                await client.inject(Fault("crash", node))
            await clients.read_all(choices.pick(client.nodes))
            await clients.repeat_old_writes(_LATE_TRIES, choices)

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        draw = cls.draw_with_readers if choices.chance(0.6) else cls.draw_without_readers
        return draw(choices, pause_s).but(audit=choices.chance(0.85))


def _victims(history: History, choices: Stream) -> list[int]:
    """Picks the primary and perhaps others, but never all that are up."""
    running = choices.shuffled(history.running)
    primaries = {each.node for each in takeovers(history.for_checkers)}
    running.sort(key=lambda node: node not in primaries)
    if len(running) < 2:
        return []
    count = choices.between(1, len(running) - 1) if choices.chance(0.3) else 1
    return running[:count]
