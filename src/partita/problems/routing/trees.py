"""Whether the links that carried a packet make a tree of shortest paths, whatever the tie-break."""

from collections.abc import Collection, Iterable

import networkx

from partita.kit import Finding
from partita.kit.text import name_nodes
from partita.kit.topology import Link
from partita.problems.routing.trips import Hop, one_by_one
from partita.problems.routing.world import World


def off_tree(
    world: World, root: int, hops: Iterable[Hop], targets: Collection[int], *, two_way: bool = False
) -> Finding | None:
    """The hops should lead from `root` to the targets, each link once and none in vain. The message
    calls the packet "it". On a `two_way` tree, a packet may also climb toward the root.

    A host cannot know who listens, so its own send is never in vain.
    """
    far, carried = world.distances(root), dict[Link, Hop]()
    for hop in hops:
        link = world.links[hop.node].get(hop.link)
        if link and hop.node in far and (first := carried.setdefault(link, hop)) is not hop:
            senders = name_nodes(sorted({first.node, hop.node}))
            text = f"{link} carried it twice, from {senders}{one_by_one(first, hop)}"
            return Finding(text, (first.at, hop.at))
    reached = {node for hop in carried.values() for node in hop.to}
    needed = reached.intersection(targets) | {hop.node for hop in carried.values()}
    serves: dict[Link, list[int]] = {}
    for link, hop in carried.items():
        ends = [hop.node, *hop.to]
        top = min(far.get(node, far[hop.node]) for node in ends) if two_way else far[hop.node]
        serves[link] = [n for n in ends if n in needed and far.get(n) == top + link.weight]
    unserved = needed.difference([root], *serves.values())
    if two_way and needed:
        unserved.discard(min(needed, key=lambda node: far.get(node, 0)))
    for node in sorted(unserved & reached):
        hop = next(hop for hop in carried.values() if node in hop.to)
        return Finding(
            f"node {node} got it from node {hop.node}, which is on no shortest path from "
            f"node {root}",
            (hop.at,),
        )
    serves = {link: nodes for link, nodes in serves.items() if world.is_router(carried[link].node)}
    if spare := _spare(serves):
        hop = carried[spare]
        why = "has it by another link" if serves[spare] else "needs it from there"
        who = "every node there that needs it" if serves[spare] else "no node"
        return Finding(f"node {hop.node} sent it on {spare}, though {who} {why}", (hop.at,))
    return None


def _spare(serves: dict[Link, list[int]]) -> Link | None:
    """A link that is left over if each is to have a node of its own to serve."""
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
