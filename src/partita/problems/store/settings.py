"""What a scenario may say of a store's clients, and how a search varies it."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field

from partita.kit import Counts, Duration, DurationSpan, Rate, Settings, Stream

KEYS = "xyzuvw"
_MOST_BATCHES = 10**6
_MOST_CONTENDERS = 6
"""Their calls leave room for the peers' in the usual pool of ten threads."""
_THINK_S_PER_CLIENT = 0.06
"""Together, any number of clients then make about 30 requests a second."""


class Workload(Settings):
    writes: ClassVar[tuple[str, ...]] = ("Put", "Cas")
    """The rpcs that clients write with."""
    retries_writes: ClassVar[bool] = True
    """If not, a client gives a write up after one try."""
    calls_twice: ClassVar[bool] = True
    """If not, a request makes no try at a node that still has one open."""
    heralds: ClassVar[tuple[str, ...]] = ("Leader",)
    """Reports that a node has taken over. After a fault, a probe reads at that node at once."""

    clients: Annotated[int, Field(ge=1, le=26)] = 3
    """Each has a session of its own, and makes one request at a time."""
    requests: Counts | None = None
    """Per client. By default four, and more while the scenario has more to come."""
    readers: Annotated[int, Field(ge=0, le=26)] = 0
    """More clients, which only read, at one node after another. With any, a last one reads every
    key at every node once all are done."""
    keys: Annotated[int, Field(ge=1, le=len(KEYS))] = 2
    """How many keys the clients share."""
    reads: Rate = 0.4
    """The share of requests that are a `Get`."""
    think: DurationSpan = (0.0, 0.1)
    """Before each request."""
    timeout: Annotated[Duration, Field(ge=0.001)] = 0.5
    """How long a client waits before it tries another node. It doubles each time, up to 1 s."""
    late_tries: Annotated[int, Field(ge=0, le=100)] = 0
    """Once all are done, an old try of so many writes arrives, and a client reads every key."""
    probes: bool = True
    """After each fault, one more client writes a key, and then reads it at every node."""
    batch: Annotated[int, Field(ge=0, le=_MOST_BATCHES)] = 0
    """Another number gives other keys and sessions. Each `partita load` draws its own."""

    @property
    def key_names(self) -> list[str]:
        return [f"{key}{self.batch or ''}" for key in KEYS[: self.keys]]

    def afresh(self) -> Self:
        return self.model_copy(update={"batch": 1 + secrets.randbelow(_MOST_BATCHES)})

    def contended(self, choices: Stream, pause_s: float) -> Self:
        if pause_s >= 1:
            return self
        if not pause_s:
            rush = {"clients": _MOST_CONTENDERS, "requests": (20, 20), "think": (0.0, 0.0)}
            return self.model_copy(update={**rush, "readers": 0, "timeout": 0.5})
        clients = choices.pick([4, 5, _MOST_CONTENDERS]) - self.readers
        steady = {
            "clients": clients,
            "requests": None,
            "keys": choices.pick([1, 2, 3, 4]),
            "reads": choices.pick([0.4, 0.5, 0.6]),
            "think": (0.0, round(clients * _THINK_S_PER_CLIENT, 3)),
            "timeout": max(self.timeout, 0.05),
        }
        return self.model_copy(update=steady)

    def simpler(self) -> Iterator[Self]:
        if self.probes:
            yield self.model_copy(update={"probes": False})
        if self.late_tries:
            yield self.model_copy(update={"late_tries": self.late_tries - 1})
        if self.clients > 1:
            yield self.model_copy(update={"clients": self.clients - 1})
        if self.readers:
            yield self.model_copy(update={"readers": self.readers - 1})
        least, most = self.requests or (0, 1)
        for fewer in sorted({most // 2, most - 1} - {0}):
            yield self.model_copy(update={"requests": (min(least, fewer), fewer)})
        if self.keys > 1:
            yield self.model_copy(update={"keys": 1})

    @classmethod
    def varied(cls, choices: Stream, nodes: Sequence[int], pause_s: float) -> Self:
        """Some clients are so impatient that most requests are under way at several nodes."""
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
    def with_readers(cls, choices: Stream, nodes: Sequence[int], pause_s: float) -> Self:
        """A write that only some nodes hold shows to reads in a row, unless another hides it."""
        usual = cls.varied(choices, nodes, pause_s)
        if pause_s >= 1 or choices.chance(0.3):
            return usual
        crowd = {
            "clients": choices.pick([1, 2, 2, 3]),
            "requests": choices.pick([(1, 1), (1, 2), (2, 3)]),
            "readers": choices.pick([1, 1, 2]),
            "keys": 1,
            "reads": 0.0,
            "timeout": 0.5,
        }
        return usual.model_copy(update=crowd)

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterator[Self]:
        for clients in (1, 2):
            yield cls.model_construct(clients=clients, requests=(1, 1), keys=1)
