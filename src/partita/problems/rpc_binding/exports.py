"""What each server offered, and when. It is read from the clients' calls of Export."""

import hmac
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from partita.kit import Call, History, Injected, Returned, in_order, per_history
from partita.v1.rpc_binding.rpc_binding_pb2 import Offer, Request


def result_of(offer: Offer, text: str) -> str:
    """Returns what the offer's procedure gives for this text."""
    return hmac.digest(offer.secret.encode(), text.encode(), "sha256").hex()[:8]


def proof_of(key: str, request: Request) -> bytes:
    """Returns the proof that a user with this key must put into the Request."""
    signed = request.challenge + (request.interface + request.text).encode()
    return hmac.digest(key.encode(), signed, "sha256")


@dataclass(slots=True, eq=False)
class Export:
    """The offers of one call of Export.

    Their ports may be open from `at` to `closed_at`, and must be from the return to `replaced_at`.
    """

    at: int
    server: int
    offers: dict[str, Offer]
    """By interface."""
    returned_at: float = inf
    registered: bool = False
    replaced_at: float = inf
    """Where the next Export began, or the server crashed."""
    closed_at: float = inf
    """Where the next Export returned, or the server crashed."""


@per_history
def exports_of(history: History) -> list[Export]:
    calls = history.calls("Export")
    aborts = [_Aborted(call.aborted_at, call.node) for call in calls if call.aborted_at is not None]
    by_call: dict[object, Export] = {}
    open_at: defaultdict[int, list[Export]] = defaultdict(list)
    for record in in_order(calls, history.returns("Export"), aborts, history.faults("crash")):
        match record:
            case Call():
                for earlier in open_at[record.node]:
                    earlier.replaced_at = min(earlier.replaced_at, record.at)
                offers = {offer.interface: offer for offer in record.request.offers}
                by_call[record] = Export(record.at, record.node, offers)
                open_at[record.node].append(by_call[record])
            case Returned() if export := by_call.get(record.call):
                export.returned_at, export.registered = record.at, record.response.registered
                _close((each for each in open_at[record.node] if each is not export), record.at)
                open_at[record.node] = [export]
            case _Aborted() | Injected():
                _close(open_at.pop(record.node, []), record.at)
    return list(by_call.values())


class _Aborted(NamedTuple):
    at: int
    node: int


def _close(exports: Iterable[Export], at: int) -> None:
    for export in exports:
        export.replaced_at = min(export.replaced_at, at)
        export.closed_at = at


def is_fresh(history: History, interface: str) -> bool:
    """Returns True if the trace has all that nodes can know of the interface.

    A load exports interfaces of its own, but its nodes remember those of earlier loads.
    """
    return history.has_all_calls or interface in _exported_interfaces(history)


@per_history
def _exported_interfaces(history: History) -> set[str]:
    return {interface for export in exports_of(history) for interface in export.offers}


class ExportsSoFar:
    """The exports and crashes up to a position, for a checker that reads the trace in order."""

    def __init__(self, history: History) -> None:
        self._ahead = in_order(exports_of(history), history.faults("crash", "restart"))[::-1]
        self._by_server: defaultdict[int, list[Export]] = defaultdict(list)
        self._by_interface: defaultdict[str, dict[int, Export]] = defaultdict(dict)
        self._up_since: dict[int, float] = {}
        self.changed_at: float = -1
        """The position by which every Export so far had returned."""

    def advance_to(self, at: int) -> None:
        """Takes in all that happened up to this position."""
        while self._ahead and self._ahead[-1].at <= at:
            match record := self._ahead.pop():
                case Export():
                    self._by_server[record.server].append(record)
                    self.changed_at = max(self.changed_at, record.returned_at)
                    for interface in record.offers:
                        self._by_interface[interface][record.server] = record
                case Injected():
                    self._up_since[record.node] = inf if record.kind == "crash" else record.at

    def stayed_up(self, since: int, *nodes: int) -> bool:
        """Returns True if all these nodes have been up from that position until now."""
        return all(self._up_since.get(node, -1) < since for node in nodes)

    def open_since(self, server: int, since: int) -> Iterator[Offer]:
        """Yields what the server may have offered at some time from that position until now."""
        for export in reversed(self._by_server[server]):
            if export.closed_at < since:
                return
            yield from export.offers.values()

    def in_force(self, interface: str, since: int, now: int) -> Iterator[Export]:
        """Yields the exports of the interface that were registered and in force all the while."""
        for export in self._by_interface[interface].values():
            if export.registered and export.returned_at < since and now < export.replaced_at:
                yield export
