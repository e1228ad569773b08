"""Broadcast on one spanning tree, which an echo from the root builds."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from partita.kit import Display, Finding, History, kept_if
from partita.kit.figures import Edge
from partita.kit.text import name_nodes, plural, tally
from partita.kit.topology import Routing
from partita.problems.routing import checks, evidence, problem
from partita.problems.routing.floods import AnyPath
from partita.problems.routing.network import NetworkState
from partita.problems.routing.protocol import Rooted
from partita.problems.routing.rules import Results
from partita.problems.routing.run import Run, read_run, rule
from partita.problems.routing.traffic import Hop, Steady
from partita.problems.routing.workload import RoutingWorkload
from partita.v1.routing.spanning_tree_pb2 import DESCRIPTOR, Answer


class SpanningTree(AnyPath, Rooted):
    service = DESCRIPTOR.services_by_name["SpanningTree"]
    routing = Routing(routes=False, special=("core",))

    def waste(self, steady: Steady) -> Finding | None:
        packet, network = steady.packet, steady.network
        most = len(network.distances(packet.source)) - 1
        if len(packet.hops) <= most or not network.reaches_root(packet.source):
            return None
        edges = f"a tree of {plural(most + 1, 'node')} has only {plural(most, 'edge')}"
        return Finding(edges, (packet.hops[most].at,))


class SpanningTreeWorkload(RoutingWorkload):
    protocol = SpanningTree


def _why_no_tree(network: NetworkState, answers: dict[int, Hop]) -> Finding | None:
    """Finds a node whose parents, by each node's latest Answer, do not lead to the root."""
    rooted = {network.root}
    for node in sorted(network.distances(network.root)):
        path: list[int] = []
        while node not in rooted:
            if node not in answers:
                return Finding(f"node {node} had sent no Answer, so it had no parent")
            if node in path:
                cycle = sorted(path[path.index(node) :])
                text = f"the parents of {name_nodes(cycle)} formed a cycle"
                return Finding(text, tuple(answers[each].at for each in cycle))
            path.append(node)
            answer = answers[node]
            if not network.graph.has_edge(node, parent := answer.send.to):
                text = f"node {node} still had node {parent} for its parent, which it had lost"
                return Finding(text, (answer.at,))
            node = parent
        rooted.update(path)
    return None


@rule("one-tree", from_boot=True)
def one_tree(run: Run) -> Results:
    """When a steady packet is sent, the latest Answers make one tree of all nodes that can reach
    the root. The packet passes only between parents and their children."""
    ahead = deque(run.traffic.hops(Answer))
    for hop in ahead:
        if len(hop.to) > 1:
            text = f"node {hop.node} sent an Answer to all of LAN {hop.link}, not to one parent"
            yield Finding(text, (hop.at,))
    answers: dict[int, Hop] = {}
    checked: NetworkState | None = None

    def is_child(node: int, parent: int) -> bool:
        return node in answers and answers[node].send.to == parent

    for steady in run.steady:
        packet, network = steady.packet, steady.network
        while ahead and ahead[0].at < packet.at:
            answer = ahead.popleft()
            answers[answer.node] = answer
            checked = None
        if not network.reaches_root(packet.source):
            continue
        if checked is not network and (flaw := _why_no_tree(network, answers)):
            yield Finding(
                f"when {packet} was sent, the network had long been still, but {flaw.message}",
                (*flaw.events, packet.at),
            )
        checked = network
        for hop in packet.hops:
            if not any(is_child(hop.node, to) or is_child(to, hop.node) for to in hop.to):
                shown = [answers[node].at for node in (hop.node, *hop.to) if node in answers]
                yield Finding(
                    f"node {hop.node} sent {packet} to {name_nodes(sorted(hop.to))}, off the tree: "
                    "by the latest Answers, neither its parent nor a child of it is there",
                    (*shown, hop.at),
                )
    tested = any(steady.network.reaches_root(steady.packet.source) for steady in run.steady)
    yield kept_if(tested, "no steady packet came from a node that could reach the root")


@rule("building-cost", from_boot=True)
def building_cost(run: Run) -> Results:
    """A run has at most 2E Explores and Answers for the boot, and as many for each Reroute at the
    root. E counts the pairs of neighbours."""
    history, root = run.history, run.protocol.intact.root
    reroutes = [call for call in history.calls("Reroute") if call.node == root]
    rounds = 1 + len(reroutes) + len(history.faults("restart"))
    per_round = history.scenario.link_count
    sends = [(at, send) for at, send in history.peer_sends if send.type != "Packet"]
    if len(sends) > rounds * per_round:
        first_too_many, _ = sends[rounds * per_round]
        yield Finding(
            f"{plural(len(sends), 'message')} built the tree, but the root had cause for "
            f"{plural(rounds, 'round')} of at most 2E = {per_round} ({tally(sends)})",
            (first_too_many,),
        )
    yield evidence.sent(run, "Explore", "Answer")


def _parents(history: History) -> Iterator[Edge]:
    """Draws the link from each node to its parent, until its next Answer."""
    later: dict[int, int] = {}
    for hop in reversed(read_run(history).traffic.hops(Answer)):
        yield Edge(hop.at, later.get(hop.node), hop.node, hop.send.to, "parent", "dashed")
        later[hop.node] = hop.at


ALGORITHM = problem.algorithm(
    __file__,
    SpanningTreeWorkload,
    title="Broadcast on one spanning tree",
    cost="per packet N−1, after 2E for the tree",
    properties=checks.properties(
        SpanningTree, "N−1 links, where N nodes can reach the root", one_tree, building_cost
    ),
    formula=problem.per_packet("N−1", lambda scenario: {"Packet": len(scenario.nodes) - 1}),
    display=Display(figures=_parents),
    search=replace(problem.SEARCH, runs={"calm": 80, "reordered": 150, "cuts": 700}),
)
