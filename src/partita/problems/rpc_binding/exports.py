"""What each server was given, and when, read from the harness's own calls."""

import hmac
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Inject, Invoke, Return
from partita.v1.rpc_binding.rpc_binding_pb2 import Exported, Offer, Offers, Request


def result_of(offer: Offer, text: str) -> str:
    return hmac.digest(offer.secret.encode(), text.encode(), "sha256").hex()[:8]


def proof_of(key: str, request: Request) -> bytes:
    signed = request.challenge + (request.interface + request.text).encode()
    return hmac.digest(key.encode(), signed, "sha256")


@dataclass(slots=True, eq=False)
class Export:
    """Its ports may be open from `at` to `gone_at`, and must be from its return to `ousted_at`."""

    at: int
    server: int
    offers: dict[str, Offer]
    """By interface."""
    returned_at: float = inf
    registered: bool = False
    ousted_at: float = inf
    """The next Export began, or the server crashed."""
    gone_at: float = inf
    """The next Export returned, or the server crashed."""


@per_history
def exports_of(history: History) -> list[Export]:
    by_id: dict[int, Export] = {}
    live: defaultdict[int | None, list[Export]] = defaultdict(list)
    for position, event in history.merged(Invoke, Return, Abort, Inject):
        if isinstance(event, Invoke) and event.rpc == "Export":
            for earlier in live[event.node]:
                earlier.ousted_at = min(earlier.ousted_at, position)
            offers = {offer.interface: offer for offer in parse(Offers, event.data).offers}
            by_id[event.call] = Export(position, event.node, offers)
            live[event.node].append(by_id[event.call])
        elif isinstance(event, Return) and (export := by_id.get(event.call)):
            export.returned_at = position
            export.registered = parse(Exported, event.data).registered
            _close([each for each in live[export.server] if each is not export], position)
            live[export.server] = [export]
        elif isinstance(event, Abort) and event.call in by_id:
            _close(live.pop(event.node, []), position)
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            _close(live.pop(event.fault.node, []), position)
    return list(by_id.values())


def is_fresh(history: History, interface: str) -> bool:
    """The trace has all that nodes can know of it. A load exports interfaces of its own."""
    return history.has_all_calls or interface in _exported(history)


@per_history
def _exported(history: History) -> set[str]:
    return {interface for export in exports_of(history) for interface in export.offers}


def _close(exports: list[Export], position: int) -> None:
    for export in exports:
        export.ousted_at, export.gone_at = min(export.ousted_at, position), position


class Timeline:
    """The exports and crashes so far, for a checker that goes through the trace in order."""

    def __init__(self, history: History) -> None:
        self._exports = {export.at: export for export in exports_of(history)}
        self._by_server: defaultdict[int, list[Export]] = defaultdict(list)
        self._offering: defaultdict[str, dict[int, Export]] = defaultdict(dict)
        self._up_since: dict[int | None, float] = {}
        self.changed_at: float = -1
        """When every Export so far had returned."""

    def hear(self, position: int, event: object) -> None:
        if export := self._exports.get(position):
            self._by_server[export.server].append(export)
            self.changed_at = max(self.changed_at, export.returned_at)
            for interface in export.offers:
                self._offering[interface][export.server] = export
        elif isinstance(event, Inject) and event.fault.kind in ("crash", "restart"):
            self._up_since[event.fault.node] = inf if event.fault.kind == "crash" else position

    def stayed_up(self, since: int, *nodes: int) -> bool:
        return all(self._up_since.get(node, -1) < since for node in nodes)

    def open_since(self, server: int, since: int) -> Iterator[Offer]:
        """What the server may have offered at some time from then to now."""
        for export in reversed(self._by_server[server]):
            if export.gone_at < since:
                return
            yield from export.offers.values()

    def steady(self, interface: str, since: int, now: int) -> Iterator[Export]:
        """Those that were registered and in force all the while."""
        for export in self._offering[interface].values():
            if export.registered and export.returned_at < since and now < export.ousted_at:
                yield export
