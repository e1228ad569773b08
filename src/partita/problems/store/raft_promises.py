"""What a node's own messages show that it holds, and whether its later ones keep to that."""

from collections import defaultdict
from dataclasses import dataclass, field

from partita.kit import CheckResult, Finding, History, NotJudged, Property, per_history
from partita.problems.store.raft_logs import Commit, logs_of
from partita.problems.store.raft_trace import Step, several_nodes, steps_of


@dataclass(frozen=True, slots=True)
class _Held:
    """An entry that a node has acknowledged, or has counted itself for as a leader."""

    by: int
    """The term in which it did."""
    index: int
    term: int
    at: int

    def __str__(self) -> str:
        return f"entry {self.index} of term {self.term}"


@dataclass(slots=True)
class _Record:
    held: _Held | None = None
    heard: int = 0
    """The latest term of a leader that has reached it. A later leader may overwrite `held`."""
    promised: Step | None = None
    """Its vote or acknowledgement of the latest term."""
    crashed_at: int = -1
    owed: int = 0
    """AppendEntries that it has not answered. It may answer them in any order, or never."""
    fitting: set[int | None] = field(default_factory=set)
    """For each since it last owed none: its term if it follows on from `held`, and else None."""

    def sure_of(self, term: int) -> _Held | None:
        """What its log must still hold as it takes part in that term's election."""
        return self.held if self.held and self.heard <= self.held.by < term else None

    def ask(self, since: int) -> str:
        if self.crashed_at > since:
            return "It crashed in between: was that on its disk?"
        return "Only a conflict with a later leader's entry may shorten a log"


class _Promises:
    def __init__(self, history: History) -> None:
        self.forgotten: Finding | None = None
        self.outdated: Finding | None = None
        self.asked_while_holding = False
        """A node that held an entry got a RequestVote."""
        self.heard_after_crash = False
        """A node that had promised something crashed, and sent a message after its restart."""
        self._logs = logs_of(history)
        self._repeats = history.of_program
        """A reply may be sent again when its call fails, so replies cannot be counted off."""
        self._records: defaultdict[int, _Record] = defaultdict(_Record)
        self._ends: dict[tuple[int, int], tuple[int, int]] = {}
        """By candidate and term: the term and index at which its log ended."""
        commits: dict[int, Commit] = {
            each.at: each for each in sorted(self._logs.commits.values()) if each.term == each.by
        }
        for step in steps_of(history):
            record = self._records[step.node]
            if step.verb == "crashes":
                record.crashed_at, record.owed, record.fitting = step.at, 0, set()
            elif step.verb == "sends":
                self._send(step, record)
            elif step.type == "RequestVote":
                self.asked_while_holding |= record.held is not None
            elif step.type == "AppendEntries":
                self._receive(step, record)
            elif commit := commits.get(step.at):
                self._hold(record, _Held(commit.by, commit.index, commit.term, step.at))

    @staticmethod
    def _hold(record: _Record, held: _Held) -> None:
        if not record.held or (held.by, held.index) > (record.held.by, record.held.index):
            record.held = held

    @staticmethod
    def _receive(step: Step, record: _Record) -> None:
        term, held = step.message.term, record.held
        fits = held and held.by == term and step.message.prev_log_index <= held.index
        record.heard, record.owed = max(record.heard, term), record.owed + 1
        record.fitting.add(term if fits else None)

    def _send(self, step: Step, record: _Record) -> None:
        message, binding = step.message, True
        if record.promised and record.promised.at < record.crashed_at:
            self.heard_after_crash = True
        if step.type == "AppendReply":
            binding = message.success
            self._reply(step, record)
        elif step.type == "RequestVote":
            self._stand(step, record)
        elif step.type == "Vote" and (binding := message.granted):
            self._vote(step, record)
        if not binding:
            return
        before = record.promised
        if not before or message.term > before.message.term:
            record.promised = step
        elif message.term < before.message.term and before.at < record.crashed_at:
            self.forgotten = self.forgotten or Finding(
                f"node {step.node} sent {before.type} in term {before.message.term}, and later "
                f"{step.type} in term {message.term}. {record.ask(before.at)}",
                (before.at, step.at),
            )

    def _reply(self, step: Step, record: _Record) -> None:
        message, held = step.message, record.held
        if message.success:
            if term := self._logs.terms[message.term].get(message.match_index):
                self._hold(record, _Held(message.term, message.match_index, term, step.at))
        elif held and record.owed > 0 and record.fitting == {message.term}:
            self.forgotten = self.forgotten or Finding(
                f"node {step.node} acknowledged {held}, but later in term {held.by} it rejected an "
                f"AppendEntries that needed no more. {record.ask(held.at)}",
                (held.at, step.at),
            )
        record.owed = max(0, record.owed - 1)
        if not record.owed and not self._repeats:
            record.fitting.clear()

    def _stand(self, step: Step, record: _Record) -> None:
        message = step.message
        end = self._ends[step.node, message.term] = message.last_log_term, message.last_log_index
        if (held := record.sure_of(message.term)) and end < (held.term, held.index):
            self.forgotten = self.forgotten or Finding(
                f"node {step.node} held {held}, but then stood for election with a log that ends "
                f"at index {end[1]} of term {end[0]}. {record.ask(held.at)}",
                (held.at, step.at),
            )

    def _vote(self, step: Step, record: _Record) -> None:
        end, held = (
            self._ends.get((step.peer, step.message.term)),
            record.sure_of(step.message.term),
        )
        if end and held and end < (held.term, held.index):
            crashed = f". {record.ask(held.at)}" * (record.crashed_at > held.at)
            self.outdated = self.outdated or Finding(
                f"node {step.node} held {held}, but voted for node {step.peer}, whose log ends at "
                f"index {end[1]} of term {end[0]}{crashed}",
                (held.at, step.at),
            )


_promises_of = per_history(_Promises)


def _outdated_vote(history: History) -> CheckResult:
    promises = _promises_of(history)
    if promises.outdated or promises.asked_while_holding:
        return promises.outdated
    return NotJudged("no node that held an entry was asked for its vote")


def _forgotten(history: History) -> CheckResult:
    promises = _promises_of(history)
    if promises.forgotten or promises.heard_after_crash:
        return promises.forgotten
    return NotJudged("no node came back from a crash")


UP_TO_DATE = Property(
    "up-to-date",
    "A node votes for no candidate whose log is behind its own: by the last entry's term, and then "
    "by length.",
    _outdated_vote,
    from_boot=True,
    needs=(several_nodes,),
)

DURABILITY = Property(
    "durability",
    "A node keeps each entry that it has acknowledged, until a later leader overwrites it. After a "
    "restart it never goes back to an earlier term.",
    _forgotten,
    from_boot=True,
    needs=(several_nodes,),
)
