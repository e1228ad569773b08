"""Chandy–Lamport snapshots: a marker on each FIFO link parts the messages before and after."""

from typing import TypeVar

from google.protobuf.message import Message

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    Formula,
    History,
    Model,
    NotJudged,
    Scenario,
    Search,
    Sent,
    kept_if,
    liveness,
    safety,
    still_sending,
)
from partita.kit.text import name_nodes, plural
from partita.kit.topology import STRONGLY_CONNECTED
from partita.kit.trace import Waiting
from partita.problems import files
from partita.problems.snapshot import checks
from partita.problems.snapshot.bank_log import BankLog, SnapshotId, bank_logs, snapshot_id
from partita.problems.snapshot.problem import SNAPSHOT, Params
from partita.v1.snapshot.chandy_lamport_pb2 import DESCRIPTOR, Marker
from partita.v1.snapshot.snapshot_pb2 import Piece

M = TypeVar("M", bound=Message)
_QUIET_S = 1.0


def _settle_s(scenario: Scenario) -> float:
    """Allows for markers out and pieces back at half a second a hop, and for a quiet time."""
    return 4.0 + len(scenario.nodes)


def _sends_during(history: History, log: BankLog, kind: type[M]) -> list[Sent[M]]:
    return [sent for sent in history.sends_to_peers(kind) if log.start <= sent.at < log.end]


def _count_snapshots(history: History) -> int:
    return len(history.calls("TakeSnapshot"))


@safety("message-cost")
def marker_cost(history: History) -> CheckResult:
    """A snapshot sends at most one Marker on each directed link. Money and pieces are free."""
    markers = []
    for log in bank_logs(history):
        first_at: dict[tuple[SnapshotId, int, int], int] = {}
        for marker in _sends_during(history, log, Marker):
            markers.append(marker)
            id = SnapshotId.of(marker.message)
            if (at := first_at.setdefault((id, marker.node, marker.to), marker.at)) != marker.at:
                text = f"node {marker.node} sent node {marker.to} a second Marker for {id}"
                return Finding(text, (at, marker.at))
    if not markers:
        return NotJudged("no Marker was sent")
    snapshots, links = _count_snapshots(history), history.scenario.link_count
    if len(markers) <= (most := snapshots * links):
        return None
    return Finding(
        f"{plural(len(markers), 'Marker')} for {plural(snapshots, 'snapshot')} on "
        f"{plural(links, 'link')}, but the limit is {most:,}",
        (markers[most].at,),
    )


@liveness("termination")
def termination(history: History) -> CheckResult:
    """Every TakeSnapshot and Restore returns, and then the messages end."""
    places = {wait.call: f" at {wait.where}" for _, wait in history.all(Waiting)}
    excused = {"Transfer", "TakeSnapshot"} if checks.held_link(history) else {"Transfer"}
    for at, call in history.open_calls:
        if call.rpc not in excused and call.node in history.running:
            text = (
                f"{call.rpc} at node {call.node} still waits{places.get(call.call, '')} "
                "when the cluster has settled"
            )
            if call.rpc == "TakeSnapshot":
                text += f": {_why_stuck(history, call.node)}"
            return Finding(text, (at,))
    if finding := still_sending(history, _QUIET_S, "the messages never end"):
        return finding
    return kept_if(checks.any_returned(history), "no snapshot had to end")


def _why_stuck(history: History, initiator: int) -> str:
    """Names the first step that was not taken in the initiator's oldest unfinished snapshot."""
    if stopped := sorted(set(history.nodes).difference(history.running)):
        return f"it needs every node, but {name_nodes(stopped)} stopped"
    log = bank_logs(history)[-1]
    done = {snapshot_id(result) for result in log.results}
    id = next((id for id in log.snapshots if id.initiator == initiator and id not in done), None)
    if id is None:
        return f"node {initiator} has not reported Recorded for a new snapshot of its own"
    return _missing_marker(history, log, id) or _missing_piece(history, log, id)


def _missing_marker(history: History, log: BankLog, id: SnapshotId) -> str | None:
    cut = log.snapshots[id].cut
    markers = {
        (marker.node, marker.to): marker
        for marker in _sends_during(history, log, Marker)
        if SnapshotId.of(marker.message) == id
    }
    for node in cut:
        for peer in history.scenario.peers[node]:
            if not (marker := markers.get((node, peer))):
                return f"node {node} recorded for {id}, but sent node {peer} no Marker"
            if marker.event.message not in history.delivered_at:
                return f"the Marker of {id} from node {node} never reached node {peer}"
            if peer not in cut:
                return f"node {peer} got a Marker of {id}, but never reported Recorded"
    return None


def _missing_piece(history: History, log: BankLog, id: SnapshotId) -> str:
    arrived = {each.sent for each in history.deliveries(Piece)}
    pieces = [s for s in _sends_during(history, log, Piece) if SnapshotId.of(s.message) == id]
    others = log.snapshots[id].cut.keys() - {id.initiator}
    if silent := others - {piece.message.node for piece in pieces}:
        return f"every Marker of {id} arrived, but {name_nodes(sorted(silent))} sent no Piece"
    collected = {
        each.message.node for each in pieces if each.to == id.initiator and each in arrived
    }
    if lost := others - collected:
        return f"no Piece of {name_nodes(sorted(lost))} reached it for {id}"
    return f"every Marker of {id} arrived, and so did every other node's Piece"


ALGORITHM = Algorithm(
    name="chandy-lamport",
    title="Chandy–Lamport snapshots",
    problem=SNAPSHOT,
    service=DESCRIPTOR.services_by_name["ChandyLamport"],
    model=Model(
        topology_name="strongly connected graph", fifo=True, min_nodes=2, shapes=STRONGLY_CONNECTED
    ),
    cost="one Marker per directed link and snapshot",
    formula=Formula(
        "one Marker per directed link",
        "snapshot",
        _count_snapshots,
        lambda scenario: {"Marker": scenario.link_count},
        "only Markers count, not Money or Pieces.",
    ),
    properties=(*checks.PROPERTIES, termination, marker_cost),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        nodes=(2, 6),
        params=({"balance": 100}, {"balance": 100}, {"balance": 3}),
        runs={"calm": 300, "reordered": 1_500},
        alike_ids=True,
    ),
)
