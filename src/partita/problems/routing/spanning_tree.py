from collections import deque
from collections.abc import Iterator, Set

from partita.kit import Finding, Formula, History
from partita.kit.figures import Edge
from partita.kit.text import name_nodes, plural, tally
from partita.kit.topology import Routing
from partita.kit.trace import Inject, Invoke
from partita.problems.routing import checks, evidence, problem
from partita.problems.routing.cases import Docket
from partita.problems.routing.evidence import Evidence
from partita.problems.routing.floods import AnyPath
from partita.problems.routing.trips import Hop, Trip, ledger
from partita.problems.routing.world import World
from partita.v1.routing.spanning_tree_pb2 import DESCRIPTOR


def _root(world: World) -> int:
    return world.with_role("core")[0]


def _is_rooted(world: World, trip: Trip) -> bool:
    return trip.source in world.distances(_root(world))


class SpanningTree(AnyPath):
    routing = Routing(routes=False, special=("core",))

    def audience(self, world: World, trip: Trip, members: Set[int]) -> Set[int]:
        """A failed link may leave a part without a tree. The root's crash is no such excuse."""
        if _is_rooted(world, trip) or _root(world) in world.down:
            return super().audience(world, trip, members)
        return members & {trip.source}

    def waste(self, world: World, trip: Trip, audience: Set[int]) -> Finding | None:
        most = len(world.distances(trip.source)) - 1
        if len(trip.hops) <= most or not _is_rooted(world, trip):
            return None
        edges = f"a tree of {plural(most + 1, 'node')} has only {plural(most, 'edge')}"
        return Finding(edges, (trip.hops[most].at,))


def _answers(history: History) -> list[Hop]:
    return ledger(history).control.get("Answer", [])


def _no_tree(world: World, answers: dict[int, Hop]) -> Finding | None:
    root = _root(world)
    rooted = {root}
    for node in sorted(world.distances(root)):
        path: list[int] = []
        while node not in rooted:
            if node not in answers:
                return Finding(f"node {node} had sent no Answer, so it had no parent")
            if node in path:
                ring = sorted(path[path.index(node) :])
                words = f"the parents of {name_nodes(ring)} formed a cycle"
                return Finding(words, tuple(answers[each].at for each in ring))
            path.append(node)
            answer = answers[node]
            if not world.graph.has_edge(node, parent := answer.send.to):
                words = f"node {node} still had node {parent} for its parent, which it had lost"
                return Finding(words, (answer.at,))
            node = parent
        rooted.update(path)
    return None


def _one_tree(history: History, found: Docket) -> Iterator[Finding]:
    for hop in _answers(history):
        if len(hop.to) > 1:
            yield Finding(
                f"node {hop.node} sent an Answer to all of LAN {hop.link}, not to one parent",
                (hop.at,),
            )
    waiting, answers, proven = deque(_answers(history)), dict[int, Hop](), None
    for case in found.cases:
        trip, world = case.trip, case.world
        while waiting and waiting[0].at < trip.at:
            answers[waiting[0].node], proven = waiting[0], None
            waiting.popleft()
        if not _is_rooted(world, trip):
            continue
        if proven is not world and (flaw := _no_tree(world, answers)):
            yield Finding(
                f"when {trip} was sent, the network had long been still, but {flaw.message}",
                (*flaw.events, trip.at),
            )
        proven = world
        for hop in trip.hops:
            pairs = [pair for to in hop.to for pair in ((hop.node, to), (to, hop.node))]
            if not any(a in answers and answers[a].send.to == b for a, b in pairs):
                yield Finding(
                    f"node {hop.node} sent {trip} to {name_nodes(sorted(hop.to))}, off the tree: "
                    "by the latest Answers, neither its parent nor a child of it is there",
                    (*(answers[n].at for n in (hop.node, *hop.to) if n in answers), hop.at),
                )


def _began_rooted(history: History, found: Docket) -> bool:
    return any(_is_rooted(case.world, case.trip) for case in found.cases)


def _building_cost(history: History, found: Docket) -> Iterator[Finding]:
    root, ends = _root(found.timeline.world_at(0)), history.scenario.link_count
    rounds = 1 + sum(e.node == root and e.rpc == "Reroute" for _, e in history.all(Invoke))
    rounds += sum(e.fault.kind == "restart" for _, e in history.all(Inject))
    sends = [pair for pair in history.peer_sends if pair[1].type != "Packet"]
    if len(sends) > rounds * ends:
        yield Finding(
            f"{plural(len(sends), 'message')} built the tree, but the root had cause for "
            f"{plural(rounds, 'round')} of at most 2E = {ends} ({tally(sends)})",
            (sends[rounds * ends][0],),
        )


def _parents(history: History) -> Iterator[Edge]:
    later: dict[int, int] = {}
    for hop in reversed(_answers(history)):
        yield Edge(hop.at, later.get(hop.node), hop.node, hop.send.to, "parent", "dashed")
        later[hop.node] = hop.at


ALGORITHM = problem.algorithm(
    __file__,
    SpanningTree,
    title="Broadcast on one spanning tree",
    service=DESCRIPTOR.services_by_name["SpanningTree"],
    cost="per packet N−1, after 2E for the tree",
    properties=checks.properties(
        SpanningTree,
        "N−1 links, where N nodes can reach the root",
        checks.judged(
            SpanningTree,
            "one-tree",
            "When a steady packet is sent, the latest Answers make one tree of all nodes that can "
            "reach the root. The packet passes only between parents and their children.",
            _one_tree,
            Evidence(_began_rooted, "no steady packet came from a node that could reach the root"),
        ),
        checks.judged(
            SpanningTree,
            "building-cost",
            "A run has at most 2E Explores and Answers for the boot, and as many for each Reroute "
            "at the root. E counts the pairs of neighbours.",
            _building_cost,
            evidence.sent("Explore", "Answer"),
        ),
    ),
    formula=Formula(
        "N−1",
        "packet",
        lambda history: len(ledger(history).trips),
        lambda scenario: {"Packet": len(scenario.nodes) - 1},
    ),
    figures=_parents,
    search_runs={"calm": 80, "reordered": 150, "cuts": 700},
)
