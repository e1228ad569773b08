"""The base class of a problem's workload: its scenario keys, and what its clients do."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from google.protobuf.message import Message

from partita.engine.client import Client
from partita.engine.history import History
from partita.engine.settings import Settings, declared_variations
from partita.model.choices import Stream
from partita.model.faults import Fault
from partita.model.scenario import Scenario
from partita.model.trace import Invoke, Return


class Request(NamedTuple):
    """What a client asked for once, however many calls it then took."""

    began_s: float
    answered_s: float | None
    rpc: str = "request"


class Workload(Settings):
    """Says what a problem's clients do. Its fields are the keys under a scenario's `workload`.

    A subclass must define `run`. Every other method has a default that suits most problems.
    """

    smallest_in_words: ClassVar[str] = ""
    """Describes `smallest`, for the output of `check --exhaustive`."""
    retries: ClassVar[bool] = False
    """Whether clients give calls up and try again. An open call is then no sign of trouble."""
    harness_calls: ClassVar[frozenset[str]] = frozenset()
    """The rpcs through which the harness plays a part of its own. Latencies leave them out."""
    local_calls: ClassVar[frozenset[str]] = frozenset()
    """The rpcs whose start no property compares with other nodes' steps. `check --exhaustive`
    need not try their orders."""

    async def run(self, client: Client) -> None:
        """Makes the clients' calls. It waits only through `client`, never through asyncio."""
        raise NotImplementedError(f"{type(self).__name__} needs a method `run`.")

    @classmethod
    def draw(
        cls, choices: Stream, nodes: Sequence[int], pause_s: float, params: Mapping[str, Any]
    ) -> Self:
        """Returns the settings for one run of a search, in which clients pause for about `pause_s`.

        By default it draws each field that is marked `Varies` or `Pauses`, in their order.
        """
        drawn = {name: mark.draw(choices, pause_s) for name, mark in declared_variations(cls)}
        return cls.model_construct(**drawn)

    @classmethod
    def smallest(cls, nodes: Sequence[int]) -> Iterable[Self]:
        """Returns the workloads that `check --exhaustive` covers on these nodes, smallest first.

        By default there is one, with the first option of each field that is marked `Varies`.
        """
        return [
            cls.model_construct(**{name: mark.first for name, mark in declared_variations(cls)})
        ]

    @classmethod
    def burst(cls, nodes: tuple[int, ...], calls: int, think_s: float) -> Self:
        """Returns a workload in which these nodes make so many calls each, `think_s` apart at most.

        If a subclass defines it, a search has a few long runs, which catch solutions that forget
        old messages.
        """
        raise NotImplementedError

    @staticmethod
    def is_refusal(response: Any) -> bool:
        """Returns True for a response that is no answer, such as "I am not the leader".

        A `Session` then tries another node. By default, every response is an answer.
        """
        return False

    @staticmethod
    def hint_in(refusal: Any) -> int:
        """Returns the node to which a refusal sends the client, or 0 if it names none."""
        return 0

    def contended(self, choices: Stream, pause_s: float) -> Self:
        """Returns these settings fitted to a search in real time, whose few runs must each do much.

        Clients should compete, and go on until the scenario's duration. With a `pause_s` of 0 as
        many as possible call at once. With a second or more, they keep each other waiting so long.
        """
        return self

    def afresh(self) -> Self:
        """Returns these settings fitted to a standing cluster, which remembers earlier loads."""
        return self

    def named_links(self) -> Mapping[str, Iterable[tuple[int, int]]]:
        """Returns the links that these settings name, by key. The scenario must have them."""
        return {}

    @classmethod
    async def set_up(cls, client: Client) -> None:
        """Makes the calls that a new cluster needs: before `run`, and once under `partita up`."""

    @classmethod
    def listen(cls, client: Client) -> None:
        """Adds listeners that play a part of the harness, such as a device that answers reports.

        They also serve a standing cluster, which has no workload. Their calls prolong no run.
        """

    @classmethod
    def notices(
        cls, scenario: Scenario, faults: Sequence[Fault]
    ) -> Iterable[tuple[int, str, Message]]:
        """Returns the calls (node, rpc, request) that tell a standing cluster of its `faults`."""
        return ()

    @classmethod
    def why_unfinished(cls, history: History) -> str | None:
        """Says why the clients could not go on, if so. A run that broke nothing is inconclusive."""
        return None

    @classmethod
    def timed_requests(cls, history: History) -> Sequence[Request]:
        """Returns the requests whose latency is reported. By default, each call is one."""
        answered_s = {event.call: event.time for _, event in history.all(Return)}
        return [
            Request(invoke.time, answered_s.get(invoke.call), invoke.rpc)
            for _, invoke in history.all(Invoke)
            if invoke.rpc not in cls.harness_calls
        ]

    @classmethod
    def defines(cls, method: str) -> bool:
        """Returns True if this workload has a version of the method other than the default."""
        return any(method in vars(base) for base in cls.__mro__ if base is not Workload)
