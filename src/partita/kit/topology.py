"""Graphs, roles and networks of routers, for a `Model`."""

from partita.engine.assumptions import views
from partita.engine.spec_parts import NEEDS_LANS
from partita.model.limits import MAX_NODES
from partita.model.routing import HOST, LANDMARKS, UNICAST, Routing, Table
from partita.model.shapes import STRONGLY_CONNECTED, Peers, Shape, ShapeKind, diameter, hops
from partita.model.topology import (
    Link,
    Topology,
    first_coordinates,
    full_mesh,
    led_by_first,
    one_way_ring,
)

__all__ = [
    "HOST",
    "LANDMARKS",
    "MAX_NODES",
    "NEEDS_LANS",
    "STRONGLY_CONNECTED",
    "UNICAST",
    "Link",
    "Peers",
    "Routing",
    "Shape",
    "ShapeKind",
    "Table",
    "Topology",
    "diameter",
    "first_coordinates",
    "full_mesh",
    "hops",
    "led_by_first",
    "one_way_ring",
    "views",
]
