"""The workload of a store, and how a search varies it."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from partita.kit import Client, History, NotJudged, Request, Stream, Workload
from partita.problems.store.clients import StoreClients
from partita.problems.store.linearizability import search_for_order
from partita.problems.store.requests import requests_of
from partita.problems.store.settings import MOST_BATCHES, StoreSettings
from partita.v1.store.store_pb2 import Result

_MOST_CONTENDERS = 6
"""Their calls leave room for the peers' in the usual pool of ten threads."""
_THINK_S_PER_CLIENT = 0.06
"""Together, any number of clients then make about 30 requests a second."""


class StoreWorkload(StoreSettings, Workload):
    retries = True
    smallest_in_words = "one or two clients make one request each"

    @staticmethod
    def is_refusal(response: Result) -> bool:
        return response.refused

    async def run(self, client: Client) -> None:
        await StoreClients(client, self).run()

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        return cls.draw_without_readers(choices, pause_s)

    @classmethod
    def draw_without_readers(cls, choices: Stream, pause_s: float) -> Self:
        """Draws clients, some so impatient that most requests are under way at several nodes."""
        requests = choices.pick([(1, 2), (2, 4), (3, 5)]) if pause_s < 1 else (1, 2)
        clients = choices.pick([1, 2, 2, 3])
        if pause_s < 0.1 and choices.chance(0.05):
            clients, requests = 2, (13, 13)
        return cls.model_construct(
            clients=clients,
            requests=requests,
            keys=choices.pick([1, 1, 2]),
            reads=choices.pick([0.2, 0.4, 0.6]),
            think=(0.0, round(choices.pick([1, 4] if pause_s < 0.1 else [1]) * pause_s, 6)),
            timeout=choices.pick([0.5, 0.2, 0.05, 0.005] if cls.retries_writes else [0.5, 0.2]),
            late_tries=choices.pick([0, 0, 0, 2]) if cls.retries_writes else 0,
        )

    @classmethod
    def draw_with_readers(cls, choices: Stream, pause_s: float) -> Self:
        """Mostly draws few writes and many reads in a row, which show a half-finished write."""
        usual = cls.draw_without_readers(choices, pause_s)
        if pause_s >= 1 or choices.chance(0.3):
            return usual
        return usual.but(
            clients=choices.pick([1, 2, 2, 3]),
            requests=choices.pick([(1, 1), (1, 2), (2, 3)]),
            readers=choices.pick([1, 1, 2]),
            keys=1,
            reads=0.0,
            timeout=0.5,
        )

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for clients in (1, 2):
            yield cls.model_construct(clients=clients, requests=(1, 1), keys=1)

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self
        if not pause_s:
            return self.but(
                clients=_MOST_CONTENDERS,
                requests=(20, 20),
                think=(0.0, 0.0),
                readers=0,
                timeout=0.5,
            )
        clients = choices.pick([4, 5, _MOST_CONTENDERS]) - self.readers
        return self.but(
            clients=clients,
            requests=None,
            keys=choices.pick([1, 2, 3, 4]),
            reads=choices.pick([0.4, 0.5, 0.6]),
            think=(0.0, round(clients * _THINK_S_PER_CLIENT, 3)),
            timeout=max(self.timeout, 0.05),
        )

    def afresh(self) -> Self:
        return self.but(batch=1 + secrets.randbelow(MOST_BATCHES))

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        result = search_for_order(history)
        return result.reason if isinstance(result, NotJudged) else None

    @classmethod
    def timed_requests(cls, history: History) -> list[Request]:
        return [
            Request(each.time, each.answer.time if each.answer else None, each.rpc)
            for each in requests_of(history)
        ]
