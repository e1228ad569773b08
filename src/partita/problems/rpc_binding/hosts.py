"""The role of each node, and the nodes that it knows at boot."""

from collections.abc import Sequence

from partita.kit.roles import assign_roles, with_role
from partita.kit.topology import Topology

_FIRST = ("directory", "daemon", "server", "client", "client", "server")
_EACH_FURTHER_HOST = ("daemon", "server", "client", "server")


def roles(ids: Sequence[int]) -> dict[int, str]:
    return assign_roles(ids, _FIRST, _EACH_FURTHER_HOST)


def daemons(ids: Sequence[int]) -> dict[int, int]:
    """Returns the daemon on each server's host, which is the last daemon before that server."""
    by_server, daemon = {}, 0
    for node, role in roles(ids).items():
        if role == "daemon":
            daemon = node
        elif role == "server":
            by_server[node] = daemon
    return by_server


def topology(ids: Sequence[int]) -> Topology:
    """Puts the clients on one network with the directory, so a broadcast reaches just those."""
    directory, clients = ids[0], with_role(roles(ids), "client")
    peers: dict[int, tuple[int, ...]] = dict.fromkeys(ids, ())
    for server, daemon in daemons(ids).items():
        peers[server] = tuple(sorted((directory, daemon)))
    for client in clients:
        peers[client] = tuple(sorted({directory, *clients} - {client}))
    return Topology(peers, roles(ids))
