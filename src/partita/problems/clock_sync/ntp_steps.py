"""Decodes NTP's Answers, and lists the steps at which a node's stratum or estimate can change."""

from typing import NamedTuple

from partita.kit import History, Injected, in_order, parse
from partita.problems.clock_sync.sync_log import Exchange, Sync, SyncLog, sync_log
from partita.v1.clock_sync.clock_sync_pb2 import SyncResult
from partita.v1.clock_sync.ntp_pb2 import Answer

UNSYNCHRONISED = 16


def answer_of(exchange: Exchange) -> Answer:
    return parse(Answer, exchange.answer.data if exchange.answer else b"")


def is_usable(exchange: Exchange) -> bool:
    """Returns True if the Answer's stratum is low enough for its sender to be a server."""
    return answer_of(exchange).stratum + 1 < UNSYNCHRONISED


def stated_turnaround_s(log: SyncLog, exchange: Exchange) -> float:
    """Returns how long the server says that it took over the Poll."""
    answer = answer_of(exchange)
    return log.clocks.run_duration(answer.t3 - answer.t2)


class SyncBegan(NamedTuple):
    at: int
    sync: Sync


class SyncReturned(NamedTuple):
    at: int
    sync: Sync
    result: SyncResult


class AnswerSent(NamedTuple):
    at: int
    exchange: Exchange


Step = SyncBegan | SyncReturned | AnswerSent | Injected


def steps(history: History) -> list[Step]:
    """Returns the start and return of each Sync, each Answer as it leaves, and each restart."""
    log = sync_log(history)
    return in_order(
        (SyncBegan(sync.began_at, sync) for sync in log.syncs),
        (SyncReturned(s.ended_at, s, s.result) for s in log.syncs if s.result is not None),
        (AnswerSent(exchange.answer_at, exchange) for exchange in log.exchanges),
        history.faults("restart"),
    )
