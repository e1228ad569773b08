"""The workload of file sharing, and how a search varies it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from partita.kit import Client, Finding, History, Stream, Workload
from partita.problems.file_sharing.checks import any_holder_found, availability
from partita.problems.file_sharing.clients import PeerClients
from partita.problems.file_sharing.settings import FileSharingSettings

_LARGEST_DRAWN = 100
_ALIKE_IDS = (1, 11)
"""If both count their searches past ten, an id and a count that are run together collide."""


class FileSharingWorkload(FileSharingSettings, Workload):
    """Each algorithm has a subclass, which sets `model`."""

    smallest_in_words = "one search for a file that one or two peers share"

    async def run(self, client: Client) -> None:
        await PeerClients(client, self).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Draws few files, so that searches come back to one whose holders have changed.

        Some files are empty or end where a chunk does, and some searches meet a mended overlay.
        """
        any_size, two_chunks = (0, _LARGEST_DRAWN), min(2 * params["chunk"], _LARGEST_DRAWN)
        size = choices.pick([any_size, any_size, (0, 1), (two_chunks, two_chunks)])
        late_searches = choices.pick([0, 4, 4] if "heartbeat" in params else [0, 1])
        alike = set(nodes) >= set(_ALIKE_IDS) and choices.chance(0.2)
        workload = cls.model_construct(
            size=size,
            late_searches=late_searches,
            late_after=round(4 * params.get("heartbeat", 0) + 5 * params["timeout"], 6),
            think=(0.0, round(choices.pick([0, 1, 4]) * pause_s, 6)),
            items=choices.pick([1, 2, 3]),
            copies=choices.pick([(1, 1), (1, 3), (2, 3), (len(nodes), len(nodes))]),
            searches=choices.pick([1, 3, 3, 6, 6, 14]),
            misses=choices.pick([0.0, 0.0, 0.2]),
            joins=choices.pick([None, (0.0, round(4 * pause_s, 6))]),
            leavers=choices.pick([0, 0, 1]),
            stop_leavers=False,
            republish=choices.chance(0.4),
        )
        if alike:
            return workload.but(searchers=_ALIKE_IDS, searches=26, items=6, late_searches=0)
        return workload

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for copies in (1, 2):
            yield cls.model_construct(items=1, copies=(copies, copies), size=(1, 1), searches=1)

    def simpler(self) -> Iterator[Self]:
        """Also lets the latecomers join before the searches."""
        yield from super().simpler()
        if self.joins:
            yield self.but(joins=None)

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        """Says so if a load found nothing. It cannot tell who is to blame for the overlay."""
        if history.from_boot or history.faults() or any_holder_found(history):
            return None
        if isinstance(availability.check(history), Finding):
            return "no search found a holder, and a load cannot tell what became of the overlay"
        return None
