"""What a report shows of an election: whom each node takes for the leader."""

from collections.abc import Iterator

from partita.kit import History, parse
from partita.kit.figures import Phase
from partita.kit.trace import Report
from partita.v1.election.election_pb2 import Leader


def phases(history: History) -> Iterator[Phase]:
    for position, report in history.all(Report):
        leader = parse(Leader, report.data).id
        leads = leader == report.node
        yield Phase(position, report.node, "leads" if leads else f"follows {leader}", strong=leads)
