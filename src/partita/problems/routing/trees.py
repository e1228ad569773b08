"""Checks that the links of a packet make a tree of shortest paths, whatever the tie-break."""

from collections.abc import Collection, Iterable

import networkx

from partita.kit import Finding
from partita.kit.text import name_nodes
from partita.kit.topology import Link
from partita.problems.routing.network import NetworkState
from partita.problems.routing.traffic import Hop, lan_hint


def off_tree(
    network: NetworkState,
    root: int,
    hops: Iterable[Hop],
    targets: Collection[int],
    *,
    two_way: bool = False,
) -> Finding | None:
    """Finds how the hops fail to lead from `root` to the targets, each link once and none in vain.

    The message calls the packet "it". On a `two_way` tree, a packet may also climb toward the root.
    A host cannot know who listens, so its own send is never in vain.
    """
    distances = network.distances(root)
    carried: dict[Link, Hop] = {}
    for hop in hops:
        link = network.links[hop.node].get(hop.link)
        if link and hop.node in distances and (first := carried.setdefault(link, hop)) is not hop:
            senders = name_nodes(sorted({first.node, hop.node}))
            text = f"{link} carried it twice, from {senders}{lan_hint(first, hop)}"
            return Finding(text, (first.at, hop.at))
    reached = {node for hop in carried.values() for node in hop.to}
    needed = reached.intersection(targets) | {hop.node for hop in carried.values()}

    # A link serves the needed nodes for which it is the last step of a shortest path.
    serves: dict[Link, list[int]] = {}
    for link, hop in carried.items():
        ends = [node for node in (hop.node, *hop.to) if node in distances]
        top = min(distances[node] for node in ends) if two_way else distances[hop.node]
        serves[link] = [
            node for node in ends if node in needed and distances[node] == top + link.weight
        ]
    unserved = needed.difference([root], *serves.values())
    if two_way and needed:
        unserved.discard(min(needed, key=lambda node: distances.get(node, 0)))
    if unserved & reached:
        node = min(unserved & reached)
        hop = next(hop for hop in carried.values() if node in hop.to)
        return Finding(
            f"node {node} got it from node {hop.node}, which is on no shortest path from "
            f"node {root}",
            (hop.at,),
        )

    serves = {
        link: nodes for link, nodes in serves.items() if network.is_router(carried[link].node)
    }
    if spare := _spare_link(serves):
        hop = carried[spare]
        why = "no node needs it from there"
        if serves[spare]:
            why = "every node there that needs it has it by another link"
        return Finding(f"node {hop.node} sent it on {spare}, though {why}", (hop.at,))
    return None


def _spare_link(serves: dict[Link, list[int]]) -> Link | None:
    """Returns a link that is left over if each is to have a node of its own to serve."""
    for link, nodes in serves.items():
        if not nodes:
            return link
    if len({nodes[0] for nodes in serves.values()}) == len(serves):
        return None
    # Whole numbers hash alike in every process, so the same link is named each time.
    links = {-index: link for index, link in enumerate(serves, 1)}
    graph = networkx.Graph([(key, node) for key, link in links.items() for node in serves[link]])
    matched = networkx.bipartite.hopcroft_karp_matching(graph, list(links))
    return next((link for key, link in links.items() if key not in matched), None)
