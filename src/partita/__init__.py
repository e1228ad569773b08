"""A testbed for distributed algorithms. A solution subclasses `Node`."""

from partita.model.topology import Link
from partita.node.base import Node

__all__ = ["Link", "Node"]
