"""Which node is what, and whom it knows at boot."""

from collections.abc import Sequence

from partita.kit.topology import Topology
from partita.problems.callers import having, roles_in_turn

_FIRST = ("directory", "daemon", "server", "client", "client", "server")
_EACH_FURTHER_HOST = ("daemon", "server", "client", "server")


def roles(ids: Sequence[int]) -> dict[int, str]:
    return roles_in_turn(ids, _FIRST, _EACH_FURTHER_HOST)


def daemons(ids: Sequence[int]) -> dict[int, int]:
    """By server. Its host is that of the last daemon before it."""
    found, daemon = {}, 0
    for node, role in roles(ids).items():
        if role == "daemon":
            daemon = node
        elif role == "server":
            found[node] = daemon
    return found


def topology(ids: Sequence[int]) -> Topology:
    """The clients share a network with the directory, so a broadcast reaches just those."""
    directory, clients = ids[0], having(roles(ids), "client")
    peers: dict[int, tuple[int, ...]] = dict.fromkeys(ids, ())
    for server, daemon in daemons(ids).items():
        peers[server] = tuple(sorted((directory, daemon)))
    for client in clients:
        peers[client] = tuple(sorted({directory, *clients} - {client}))
    return Topology(peers, roles(ids))
