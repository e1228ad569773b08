from collections.abc import Iterator

from partita.kit import (
    Algorithm,
    CheckResult,
    Finding,
    Formula,
    History,
    Model,
    NotJudged,
    Property,
    Scenario,
    parse,
)
from partita.kit.text import name_nodes, plural
from partita.kit.topology import STRONGLY_CONNECTED
from partita.kit.trace import Deliver, Invoke, Send
from partita.problems import files
from partita.problems.snapshot import checks
from partita.problems.snapshot.ledger import Ledger, Name, label, ledgers
from partita.problems.snapshot.problem import SNAPSHOT, Params
from partita.v1.snapshot import chandy_lamport_pb2
from partita.v1.snapshot.snapshot_pb2 import Piece

_QUIET_S = 1.0


def _settle_s(scenario: Scenario) -> float:
    """Markers out and pieces back at half a second a hop, and time to see that all is quiet."""
    return 4.0 + len(scenario.nodes)


def _sends(history: History, ledger: Ledger, type: str) -> Iterator[tuple[int, Send]]:
    for at, send in history.peer_sends:
        if send.type == type and ledger.start <= at < ledger.end:
            yield at, send


def _name(send: Send) -> Name:
    marker = parse(chandy_lamport_pb2.Marker, send.data)
    return marker.initiator, marker.number


def _snapshots(history: History) -> int:
    return sum(invoke.rpc == "TakeSnapshot" for _, invoke in history.all(Invoke))


def _extra_marker(history: History) -> CheckResult:
    markers = []
    for ledger in ledgers(history):
        first: dict[tuple[Name, int, int], int] = {}
        for at, send in _sends(history, ledger, "Marker"):
            markers.append(at)
            if (before := first.setdefault((_name(send), send.node, send.to), at)) != at:
                message = f"node {send.node} sent node {send.to} a second Marker"
                return Finding(f"{message} for {label(_name(send))}", (before, at))
    snapshots, links = _snapshots(history), history.scenario.link_count
    if not markers:
        return NotJudged("no Marker was sent")
    if len(markers) <= (most := snapshots * links):
        return None
    return Finding(
        f"{plural(len(markers), 'Marker')} for {plural(snapshots, 'snapshot')} on "
        f"{plural(links, 'link')}, but the limit is {most:,}",
        (markers[most],),
    )


def _what_is_missing(history: History, ledger: Ledger, call: Invoke) -> str:
    """The first step that was not taken, for the caller's oldest unfinished snapshot."""
    if stopped := sorted(set(history.scenario.nodes).difference(history.running)):
        return f"it needs every node, but {name_nodes(stopped)} stopped"
    done = {result.name for result in ledger.results}
    own = [name for name in ledger.snapshots if name[0] == call.node and name not in done]
    if not own:
        return f"node {call.node} has not reported Recorded for a new snapshot of its own"
    name, scenario = own[0], history.scenario
    cut, arrived = ledger.snapshots[name].cut, {e.message for _, e in history.all(Deliver)}
    markers = {(s.node, s.to): s for _, s in _sends(history, ledger, "Marker") if _name(s) == name}
    for node, peer in [(a, b) for a in cut for b in scenario.peers[a]]:
        if not (marker := markers.get((node, peer))):
            return f"node {node} recorded for {label(name)}, but sent node {peer} no Marker"
        if marker.message not in arrived:
            return f"the Marker of {label(name)} from node {node} never reached node {peer}"
        if peer not in cut:
            return f"node {peer} got a Marker of {label(name)}, but never reported Recorded"
    sent, home = {call.node}, {call.node}
    for _, send in _sends(history, ledger, "Piece"):
        piece = parse(Piece, send.data)
        if (piece.initiator, piece.number) == name:
            sent.add(piece.node)
            if send.to == call.node and send.message in arrived:
                home.add(piece.node)
    if silent := sorted(cut.keys() - sent):
        return f"every Marker of {label(name)} arrived, but {name_nodes(silent)} sent no Piece"
    if lost := sorted(cut.keys() - home):
        return f"no Piece of {name_nodes(lost)} reached it for {label(name)}"
    return f"every Marker of {label(name)} arrived, and so did every other node's Piece"


ALGORITHM = Algorithm(
    name="chandy-lamport",
    title="Chandy–Lamport snapshots",
    problem=SNAPSHOT,
    service=chandy_lamport_pb2.DESCRIPTOR.services_by_name["ChandyLamport"],
    model=Model(
        topology_name="strongly connected graph", fifo=True, min_nodes=2, shapes=STRONGLY_CONNECTED
    ),
    cost="one Marker per directed link and snapshot",
    properties=(
        *checks.PROPERTIES,
        checks.termination(_what_is_missing, _QUIET_S),
        Property(
            "message-cost",
            "A snapshot sends at most one Marker on each directed link. Money and pieces are free.",
            _extra_marker,
        ),
    ),
    settle_s=_settle_s,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    vary_params=({"balance": 100}, {"balance": 100}, {"balance": 3}),
    search_nodes=(2, 6),
    alike_ids=True,
    search_runs={"calm": 300, "reordered": 1_500},
    formula=Formula(
        "one Marker per directed link",
        "snapshot",
        _snapshots,
        lambda scenario: {"Marker": scenario.link_count},
        "only Markers count, not Money or Pieces.",
    ),
)
