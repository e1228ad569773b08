"""The scenario keys of a store's clients."""

from typing import Annotated, ClassVar

from partita.kit import Counts, Duration, DurationSpan, Field, Fixed, Rate, Settings

MOST_BATCHES = 10**6
_KEYS = "xyzuvw"


class StoreSettings(Settings):
    writes: ClassVar[tuple[str, ...]] = ("Put", "Cas")
    """The rpcs that clients write with."""
    retries_writes: ClassVar[bool] = True
    """If not, a client gives a write up after one try."""
    calls_twice: ClassVar[bool] = True
    """If not, a request makes no try at a node that still has one open."""
    takeover_report: ClassVar[str] = "Leader"
    """The report that a node has taken over. After a fault, a probe reads at that node at once."""

    clients: Annotated[int, Field(ge=1, le=26)] = 3
    """Each has a session of its own, and makes one request at a time."""
    requests: Counts | None = None
    """Per client. By default four, and more while the scenario has more to come."""
    readers: Annotated[int, Field(ge=0, le=26)] = 0
    """More clients, which only read, at one node after another. With any, a last one reads every
    key at every node once all are done."""
    keys: Annotated[int, Field(ge=1, le=len(_KEYS))] = 2
    """How many keys the clients share."""
    reads: Annotated[Rate, Fixed] = 0.4
    """The share of requests that are a `Get`."""
    think: DurationSpan = (0.0, 0.1)
    """Before each request."""
    timeout: Annotated[Duration, Field(ge=0.001)] = 0.5
    """How long a client waits before it tries another node. It doubles each time, up to 1 s."""
    late_tries: Annotated[int, Field(ge=0, le=100)] = 0
    """Once all are done, an old try of so many writes arrives, and a client reads every key."""
    probes: bool = True
    """After each fault, one more client writes a key, and then reads it at every node."""
    batch: Annotated[int, Field(ge=0, le=MOST_BATCHES), Fixed] = 0
    """Another number gives other keys and sessions. Each `partita load` draws its own."""

    @property
    def key_names(self) -> list[str]:
        return [f"{key}{self.batch or ''}" for key in _KEYS[: self.keys]]
