"""Reads a scenario's `topology`, checks it against the algorithm's model, and writes it back."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from partita.engine.link_schema import Edges, Ids, Lans, WrittenEdge, from_text
from partita.engine.settings import KeyProblem, NodeId, Settings
from partita.engine.spec import Algorithm
from partita.model.errors import InputError, resolve
from partita.model.limits import MAX_NODES
from partita.model.routing import LANDMARKS, SPECIAL, UNICAST, flaw
from partita.model.shapes import Shape, ShapeKind, heavy, no_way

_NAMED: dict[str, ShapeKind] = {kind: kind for kind in get_args(ShapeKind) if kind != "edges"}
_ALIASES: dict[str, ShapeKind] = {
    "full mesh": "mesh",
    "full": "mesh",
    "fully connected": "mesh",
    "complete": "mesh",
    "cycle": "ring",
    "chain": "line",
    "path": "line",
    "random graph": "random",
}
_ONE_WAY = re.compile(r"(one[\s_-]*way|directed|unidirectional)[\s_-]*", re.IGNORECASE)


def _parse_shape(value: object) -> Shape:
    word = str(value).strip()
    one_way = _ONE_WAY.match(word)
    word = word[one_way.end() :] if one_way else word
    for names in (_ALIASES, _NAMED):  # The last one's mistake is the one to show.
        try:
            return Shape((_NAMED | _ALIASES)[resolve(word, names, "shape")], bool(one_way))
        except InputError as error:
            mistake = str(error)
    raise ValueError(mistake)


class TopologySection(Settings):
    shape: Annotated[Shape, PlainValidator(_parse_shape)] | None = None
    edges: Edges | None = None
    links: Edges | None = None
    """Another word for `edges`."""
    directed: bool | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    width: Annotated[int, Field(ge=1, le=MAX_NODES)] | None = None
    routers: Ids | None = None
    hosts: Ids | None = None
    lans: Lans | None = None
    rendezvous: NodeId | None = None
    core: NodeId | None = None
    unicast: Ids | None = None

    @model_validator(mode="after")
    def _one_graph(self) -> Self:
        listed = self.edges is not None or self.links is not None
        if listed if self.shape else not (listed or self.lans):
            raise ValueError(
                "this needs either a `shape`, like ring, or a list of `edges` or of `lans`."
            )
        graph = self._bare()
        if self.seed is not None and graph.kind not in ("random", "campus"):
            raise KeyProblem("seed goes with the shape random or campus.", "seed")
        if self.width and graph.kind not in ("grid", "tree"):
            raise KeyProblem("width goes with the shape grid or tree.", "width")
        if graph.directed and graph.kind not in ("edges", "ring", "random"):
            raise ValueError(f"a {graph.kind} has links both ways. List the edges instead.")
        if graph.directed and self.directed is False:
            raise KeyProblem("this is false, but the graph has one-way links.", "directed")
        if graph.kind == "campus" and (self.routers or self.hosts or self.lans):
            raise ValueError("a campus has routers, hosts and LANs of its own.")
        if both := set(self.routers or ()).intersection(self.hosts or ()):
            raise KeyProblem(f"node {min(both)} is among the routers too.", "hosts")
        weights: dict[frozenset[int], int] = {}
        for a, b, _, weight in self._written:
            if weights.setdefault(frozenset((a, b)), weight) != weight:
                raise ValueError(f"the link {a}-{b} is listed twice, with different weights.")
        return self

    @property
    def _written(self) -> list[WrittenEdge]:
        return [*(self.edges or ()), *(self.links or ())]

    @property
    def _marks(self) -> tuple[tuple[str, int], ...]:
        single = [(kind, node) for kind in LANDMARKS if (node := getattr(self, kind))]
        return tuple(sorted([*single, *((UNICAST, node) for node in self.unicast or ())]))

    def named(self) -> set[int]:
        """Every id that is written here."""
        groups = [lan.members for lan in self.lans or ()]
        groups += [(edge.source, edge.target) for edge in self._written]
        marked = (node for _, node in self._marks)
        return set(marked).union(*groups, self.routers or (), self.hosts or ())

    def _bare(self) -> Shape:
        if self.shape:
            directed = self.shape.directed or bool(self.directed)
            return Shape(self.shape.kind, directed, self.seed or 0, self.width)
        written = self._written
        edges = [(a, b) for a, b, _, _ in written]
        if arrows := any(edge.arrow for edge in written) and not self.directed:
            edges += [(b, a) for a, b, arrow, _ in written if not arrow]
        weights = heavy((a, b, weight) for a, b, _, weight in written)
        return Shape("edges", arrows or bool(self.directed), edges=tuple(edges), weights=weights)

    def graph(self, nodes: tuple[int, ...]) -> Shape:
        """Returns the graph on these nodes. Beside hosts or LANs, a shape is the routers' alone."""
        graph = self._bare()
        if not (self.routers or self.hosts or self.lans):
            return replace(graph, marks=self._marks)
        others = set(nodes).difference(self.routers or nodes)
        hosts = others if self.hosts is None else set(self.hosts)
        if unsorted := others - hosts:
            raise InputError(f"node {min(unsorted)} is among neither the routers nor the hosts.")
        if not (routers := tuple(node for node in nodes if node not in hosts)):
            raise InputError("every node is a host, but the network needs a router.")
        graph = graph.spelt_out(nodes if graph.kind == "lan" else routers)
        lans = (*graph.lans, *(self.lans or ()))
        return replace(graph, lans=lans, hosts=tuple(sorted(hosts)), marks=self._marks)


def _in_full(value: object) -> object:
    """Expands the short forms: `ring`, `one-way ring`, a list of edges, and `1-2, 2->3`."""
    if value is None or isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return {"edges": value}
    return from_text(str(value)) or {"shape": value}


TopologyKey = Annotated[TopologySection | None, BeforeValidator(_in_full)]


def fitted(asked: Shape | None, algorithm: Algorithm, nodes: tuple[int, ...]) -> Shape | None:
    """Checks the graph against the model, and returns it, or None if the model has its own."""
    model = algorithm.model
    if asked is None:
        return next(iter(model.shapes), None)
    if asked.is_network and not model.routing:
        raise InputError(
            f"{algorithm.name} does no routing, so its graph has no hosts, LANs, weights or "
            "routers of special kinds."
        )
    peers = asked.peers(nodes)
    if not model.shapes:
        own = dict(model.topology(nodes).peers)
        if own not in (peers, replace(asked, directed=asked.kind == "ring").peers(nodes)):
            raise InputError(
                f"{algorithm.name} has its own topology ({model.topology_name}), which this "
                f"{asked} is not. Leave `topology` out: the order of `nodes` places the nodes."
            )
        return None
    if not any(shape.directed for shape in model.shapes):
        for node, peer in ((a, b) for a in nodes for b in peers[a] if a not in peers[b]):
            raise InputError(
                f"{algorithm.name} needs links that go both ways, "
                f"but node {peer} has none back to node {node}."
            )
    if model.routing and (why := flaw(asked, nodes)):
        raise InputError(why)
    if gap := no_way(peers):
        source, target = gap
        raise InputError(
            f"{algorithm.name} needs a path from every node to every other, "
            f"but none leads from node {source} to node {target}."
        )
    return asked


def topology_data(shape: Shape) -> dict[str, Any]:
    data: dict[str, Any] = {"shape": shape.kind}
    if shape.kind == "edges":
        weights = {frozenset((a, b)): weight for a, b, weight in shape.weights}
        edges = ((a, b, weights.get(frozenset((a, b)))) for a, b in shape.edges)
        data = {"edges": [{f"{a}-{b}": weight} if weight else [a, b] for a, b, weight in edges]}
    lans = {
        lan.name: {"members": list(lan.members), "weight": lan.weight}
        if lan.weight > 1
        else list(lan.members)
        for lan in shape.lans
    }
    options = {"directed": shape.directed, "seed": shape.seed, "width": shape.width}
    more = {"lans": lans, "hosts": list(shape.hosts), UNICAST: _marked(shape, UNICAST)}
    landmarks = {kind: node for kind, node in shape.marks if kind in LANDMARKS}
    return data | {key: value for key, value in (options | more).items() if value} | landmarks


def network_text(shape: Shape, nodes: tuple[int, ...]) -> str:
    """Writes a graph like `1–2, 2–3:5, lan a 1 3 4, hosts 4`, which `topology` reads too."""
    shape, items = shape.spelt_out(nodes), []
    for link in shape.links(nodes):
        ids = (" " if link.shared else "–").join(map(str, link.members))
        item = f"lan {link.name} {ids}" if link.shared else ids
        items.append(f"{item}:{link.weight}" if link.weight > 1 else item)
    named = {"hosts": list(shape.hosts)} | {kind: _marked(shape, kind) for kind in SPECIAL}
    items += [" ".join([word, *map(str, ids)]) for word, ids in named.items() if ids]
    return ", ".join(items)


def _marked(shape: Shape, kind: str) -> list[int]:
    return [node for its, node in shape.marks if its == kind]
