"""Who votes for whom, and who leads."""

from collections import defaultdict

from partita.kit import CheckResult, Finding, History, NotJudged, Property, per_history
from partita.kit.text import name_nodes
from partita.problems.store.raft_trace import Step, steps_of


def _claimed(step: Step) -> int:
    """The leader of the step's term, if the step shows one."""
    if step.type == "AppendEntries" and step.verb == "sends":
        return step.node
    return int(step.message.id) if step.type == "Leader" else 0


def _how(step: Step) -> str:
    if step.verb == "sends":
        return f"node {step.node} sent AppendEntries"
    return f"node {step.node} reported Leader {step.message.id}"


@per_history
def leaders_of(history: History) -> dict[int, Step]:
    """By term, the first step that a node took as its leader."""
    leaders: dict[int, Step] = {}
    for step in steps_of(history):
        if _claimed(step) == step.node:
            leaders.setdefault(step.message.term, step)
    return leaders


def _wrong_leader(history: History) -> CheckResult:
    first: dict[int, Step] = {}
    voters: defaultdict[tuple[int, int], set[int]] = defaultdict(set)
    size = len(history.scenario.nodes)
    for step in steps_of(history):
        if step.type == "Vote" and step.verb == "receives" and step.message.granted:
            voters[step.node, step.message.term].add(step.peer)
        elif leader := _claimed(step):
            term = step.message.term
            earlier = first.setdefault(term, step)
            if _claimed(earlier) != leader:
                text = f"term {term} has two leaders: {_how(earlier)}, and {_how(step)}"
                return Finding(text, (earlier.at, step.at))
            if earlier is step and history.from_boot and len(voters[leader, term]) < size // 2:
                backers = name_nodes(sorted({leader, *voters[leader, term]}))
                return Finding(
                    f"{_how(step)} in term {term}, but the only votes that node {leader} had in "
                    f"that term were from {backers}. That is no majority of {size}",
                    (step.at,),
                )
    return None if first else NotJudged("no node led")


ONE_LEADER = Property(
    "one-leader",
    "In each term at most one node sends `AppendEntries` or is reported as `Leader`, and only once "
    "it has the votes of a majority in that term.",
    _wrong_leader,
)


def _second_vote(history: History) -> CheckResult:
    votes: dict[tuple[int, int], tuple[int, int]] = {}
    crashed_at: dict[int, int] = {}
    for at, node, verb, type, message, peer in steps_of(history):
        if verb == "crashes":
            crashed_at[node] = at
        elif verb == "sends" and (type == "RequestVote" or (type == "Vote" and message.granted)):
            choice = peer if type == "Vote" else node
            first_at, first = votes.setdefault((node, message.term), (at, choice))
            if first != choice:
                names = ["itself" if each == node else f"node {each}" for each in (first, choice)]
                text = f"in term {message.term}, node {node} voted for {' and for '.join(names)}"
                if crashed_at.get(node, -1) > first_at:
                    text += ". It crashed in between: was the first vote on its disk?"
                return Finding(text, (first_at, at))
    return None if votes else NotJudged("no node voted")


ONE_VOTE = Property(
    "one-vote",
    "A node votes for one candidate in a term, even if it restarts. A `RequestVote` is a vote for "
    "its sender.",
    _second_vote,
)
