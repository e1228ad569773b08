"""Each request of a run, with all of its tries and answers."""

from dataclasses import dataclass, field
from typing import NamedTuple

from partita.kit import History, parse, per_history
from partita.kit.trace import Abort, Invoke, Return
from partita.problems.store.settings import Workload
from partita.v1.store.store_pb2 import Request, Result

_QUOTED_CHARS = 40


def quoted(value: str) -> str:
    return repr(value[:_QUOTED_CHARS])


class Answer(NamedTuple):
    at: int
    node: int
    value: str
    swapped: bool


@dataclass(slots=True, eq=False)
class Asked:
    rpc: str
    request: Request
    at: int
    """The position of its first try."""
    tries: list[Invoke] = field(default_factory=list)
    refusals: int = 0
    errors: list[str] = field(default_factory=list)
    """The statuses with which an ordinary program ended its tries."""
    answers: list[Answer] = field(default_factory=list)
    """The first, and any that came before the session's next request."""

    @property
    def wrote(self) -> bool:
        """Its client was told so."""
        return bool(self.answers) and (
            self.rpc == "Put" or (self.rpc == "Cas" and self.answers[0].swapped)
        )

    def shown(self, answer: Answer) -> str:
        """The value that the key held, as far as this answer tells."""
        return self.request.value if self.wrote else answer.value

    def outcome(self, answer: Answer) -> str:
        if self.rpc == "Get":
            return f"read {quoted(answer.value)}"
        if self.rpc == "Put":
            return "was done"
        return "swapped" if answer.swapped else f"failed, finding {quoted(answer.value)}"

    def __str__(self) -> str:
        request = self.request
        values = {"Put": [request.value], "Cas": [request.expected, request.value]}
        change = " → ".join(map(quoted, values.get(self.rpc, ())))
        return f"{self.rpc}({request.key}{', ' * bool(change)}{change})"


def settings_of(history: History) -> Workload:
    settings = history.scenario.workload
    assert isinstance(settings, Workload)
    return settings


@per_history
def requests_of(history: History) -> list[Asked]:
    """Only those on the workload's keys: others may call a standing cluster during a load."""
    keys = set(settings_of(history).key_names)
    requests: dict[tuple[int, int], Asked] = {}
    by_call: dict[int, Asked] = {}
    latest: dict[int, Asked] = {}
    for position, event in history.merged(Invoke, Return, Abort):
        if isinstance(event, Invoke) and (request := parse(Request, event.data)).key in keys:
            name = (request.session, request.sequence if request.session else position)
            if name not in requests:
                requests[name] = latest[request.session] = Asked(event.rpc, request, position)
            by_call[event.call] = requests[name]
            requests[name].tries.append(event)
        elif isinstance(event, Abort) and event.status and event.call in by_call:
            by_call[event.call].errors.append(event.status)
        elif isinstance(event, Return) and (asked := by_call.get(event.call)):
            result = parse(Result, event.data)
            if result.refused:
                asked.refusals += 1
            elif not asked.answers or latest[asked.request.session] is asked:
                asked.answers.append(Answer(position, event.node, result.value, result.swapped))
    return list(requests.values())


@per_history
def writes_of(history: History) -> dict[tuple[str, str], Asked]:
    """By key and value."""
    writes = (asked for asked in requests_of(history) if asked.rpc != "Get")
    return {(asked.request.key, asked.request.value): asked for asked in writes}
