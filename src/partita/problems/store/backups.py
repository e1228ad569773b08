"""The `replication` property of primary-backup: what a client was shown outlasts the primary."""

from bisect import bisect_right
from collections import defaultdict

from partita.kit import (
    CheckResult,
    Finding,
    History,
    NotJudged,
    Sent,
    in_order,
    safety,
    sends_in_order,
)
from partita.kit.text import name_nodes, quoted
from partita.problems.store.requests import StoreRequest, requests_of, writes_of
from partita.v1.store.primary_backup_pb2 import Forward, State, Update


class _Copies:
    """Which nodes can have had a write. A message counts once it is sent, since it will arrive."""

    def __init__(self, history: History) -> None:
        self._first_at: dict[tuple[int, str, str], int] = {}
        """By node, key and value: the first message that shows the write at that node."""
        self._states_at: defaultdict[int, list[int]] = defaultdict(list)
        """By node, each State that it sent or was sent."""
        for state in history.sends_to_peers(State):
            self._states_at[state.node].append(state.at)
            self._states_at[state.to].append(state.at)
        sends: list[Sent[Update | Forward]] = in_order(
            history.sends_to_peers(Update), history.sends_to_peers(Forward)
        )
        for sent in sends:
            request = sent.message.command.request
            holders = (sent.node, sent.to) if isinstance(sent.message, Update) else (sent.to,)
            for node in holders:
                self._first_at.setdefault((node, request.key, request.value), sent.at)

    def reached(self, node: int, write: StoreRequest, by: int) -> bool:
        states_at = self._states_at[node]
        in_state = bisect_right(states_at, write.at) < bisect_right(states_at, by)
        return in_state or self._first_at.get((node, write.key, write.value), by) < by


def _sends_precede_answers(history: History) -> str | None:
    """Needs sends in order, but not of a program: a crash loses what waits in its own queues."""
    return None if history.of_program else sends_in_order(history)


@safety("replication", needs=(_sends_precede_answers,))
def replication(history: History) -> CheckResult:
    """No answer confirms or shows a write until each other node that is up has been sent it, in an
    `Update`, a `State` or a `Forward`. So f+1 nodes mask f crashes."""
    copies, crashes, tested = _Copies(history), history.faults("crash"), False
    for request in requests_of(history):
        if not (answer := request.answer):
            continue
        value = request.shown(answer)
        if not (write := writes_of(history).get((request.key, value))):
            continue
        excused = {answer.node, *(crash.node for crash in crashes if crash.at < answer.at)}
        backups = [node for node in history.nodes if node not in excused]
        tested = tested or bool(backups)
        if lacking := [node for node in backups if not copies.reached(node, write, answer.at)]:
            return Finding(
                f"{request.describe(answer)} at {answer.time:.3f}s, but no Update or State had "
                f"taken {quoted(value)} to {name_nodes(sorted(lacking))}. Had all others crashed "
                "then, the write would have been lost",
                (write.at, answer.at),
            )
    return None if tested else NotJudged("no write was shown while a backup was up")
