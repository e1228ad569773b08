"""Whatever a client has been shown must outlast the crash of all other nodes but any one."""

from bisect import bisect_right
from collections import defaultdict

from partita.kit import CheckResult, Finding, History, NotJudged, Property, parse, sends_in_order
from partita.kit.text import name_nodes
from partita.kit.trace import Inject
from partita.problems.store.requests import Asked, quoted, requests_of, writes_of
from partita.v1.store.primary_backup_pb2 import Forward, Update

_CARRIERS: dict[str, type[Update | Forward]] = {"Update": Update, "Forward": Forward}


class _Spread:
    """Which nodes can have had a write. A message counts once it is sent, since it will arrive."""

    def __init__(self, history: History) -> None:
        self._firsts: dict[tuple[int, str, str], int] = {}
        self._states: defaultdict[int, list[int]] = defaultdict(list)
        for at, send in history.peer_sends:
            if send.type == "State":
                self._states[send.node].append(at)
                self._states[send.to].append(at)
            elif kind := _CARRIERS.get(send.type):
                message: Update | Forward = parse(kind, send.data)
                request = message.command.request
                for node in (send.node, send.to) if kind is Update else (send.to,):
                    self._firsts.setdefault((node, request.key, request.value), at)

    def reached(self, node: int, write: Asked, by: int) -> bool:
        states, request = self._states[node], write.request
        in_state = bisect_right(states, write.at) < bisect_right(states, by)
        return in_state or self._firsts.get((node, request.key, request.value), by) < by


def _unreplicated(history: History) -> CheckResult:
    spread, writes = _Spread(history), writes_of(history)
    crashes = [(at, e.fault.node) for at, e in history.all(Inject) if e.fault.kind == "crash"]
    tested = False
    for asked in filter(lambda each: each.answers, requests_of(history)):
        answer = asked.answers[0]
        value = asked.shown(answer)
        if not (write := writes.get((asked.request.key, value))):
            continue
        excused = {answer.node, *(node for at, node in crashes if at < answer.at)}
        nodes = [node for node in history.scenario.nodes if node not in excused]
        tested = tested or bool(nodes)
        if lacking := [node for node in nodes if not spread.reached(node, write, answer.at)]:
            return Finding(
                f"{asked} {asked.outcome(answer)} at node {answer.node} at "
                f"{history.events[answer.at].time:.3f}s, but no Update or State had taken "
                f"{quoted(value)} to {name_nodes(sorted(lacking))}. Had all others crashed then, "
                "the write would have been lost",
                (write.at, answer.at),
            )
    return None if tested else NotJudged("no write was shown while a backup was up")


def _sends_precede_answers(history: History) -> str | None:
    """A program's crash loses what waits in its own queues, so it may not answer before that."""
    return None if history.of_program else sends_in_order(history)


REPLICATION = Property(
    "replication",
    "No answer confirms or shows a write until each other node that is up has been sent it, in an "
    "`Update`, a `State` or a `Forward`. So f+1 nodes mask f crashes.",
    _unreplicated,
    needs=(_sends_precede_answers,),
)
