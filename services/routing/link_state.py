"""Link state: every router floods its links, so all have one map, and compute the same trees."""

from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from typing import Any

from partita import Link
from partita.v1.routing.link_state_pb2 import Advertisement, Attachment
from partita.v1.routing.routing_pb2 import Packet

from .station import Flow, MemberStation

Record = Any  # A message with an `origin` and a `serial`.
Tree = dict[int, tuple[int, str]]  # Each node's parent, and the name of the link to it.


class LinkState(MemberStation):
    def start(self) -> None:
        self.database: dict[tuple[type, int], Record] = {}
        self.cache: dict[Flow, tuple[str, list[Link]]] = {}
        self.out_of_sync: set[int] = set()  # The neighbours that may have missed something.
        if not self.is_host:
            self.advertise()

    # The database.

    def advertise(self) -> None:
        attachments = [
            Attachment(name=link.name, weight=link.weight, neighbours=self.neighbours_on(link))
            for link in self.links
        ]
        self.issue(Advertisement(origin=self.id, attachments=attachments))

    def issue(self, record: Record) -> None:
        """Floods a record of this router's own, unless it says nothing new."""
        held = self.database.get((type(record), self.id)) or type(record)(origin=self.id)
        record.serial = held.serial
        if record != held:
            record.serial += 1
            self.install(record, None)

    def on_advertisement(self, sender: int, advertisement: Advertisement) -> None:
        self.hear(sender, advertisement)

    def hear(self, sender: int, record: Record) -> None:
        held = self.database.get((type(record), record.origin))
        if not self.is_host and (held is None or self.supersedes(record, held)):
            self.install(record, self.link_to[sender])
            if record.origin == self.id:  # From before a crash: the next must outnumber it.
                self.advertise()

    def supersedes(self, record: Record, held: Record) -> bool:
        if record.origin == self.id and record.serial == held.serial:
            return bool(record != held)
        return bool(record.serial > held.serial)

    def install(self, record: Record, came_by: Link | None) -> None:
        self.database[type(record), record.origin] = record
        self.forget_routes()
        for link in self.links:
            if link is not came_by and self.routers_on(link):
                self.send(link, record)

    def rerouted(self) -> None:
        regained = self.out_of_sync - self.lost
        self.out_of_sync = self.lost
        for link in self.links:
            if regained.intersection(self.routers_on(link)):
                self.synchronise(link)
        self.advertise()
        self.members_changed()

    def synchronise(self, link: Link) -> None:
        for record in self.database.values():
            self.send(link, record)

    # Trees.

    def reachable(self) -> dict[int, Sequence[Attachment]]:
        """Returns the links of each router in reach. What others said may be out of date."""
        found: dict[int, Sequence[Attachment]] = {}
        waiting = [self.id]
        while waiting:
            node = waiting.pop()
            if node not in found and (held := self.database.get((Advertisement, node))):
                found[node] = held.attachments
                waiting += [other for link in held.attachments for other in link.neighbours]
        return found

    def tree(self, source: int) -> Tree:
        """Runs Dijkstra's algorithm. The lowest id wins a tie, at every router alike."""
        routers = self.reachable()
        tree: Tree = {}
        waiting = [(0, source, source, "")]
        if source not in routers:  # A host advertises nothing, but its routers name it.
            routers[source] = [
                Attachment(name=link.name, weight=link.weight, neighbours=[node, *link.neighbours])
                for node, links in routers.items()
                for link in links
                if source in link.neighbours
            ]
        while waiting:
            distance, parent, node, name = heappop(waiting)
            if node not in tree:
                tree[node] = parent, name
                for link in routers.get(node, ()):
                    for other in link.neighbours:
                        heappush(waiting, (distance + link.weight, node, other, link.name))
        return tree

    def members(self) -> list[tuple[int, int]]:
        """Returns each (node, group) of this router and of the hosts that it hears."""
        groups_of = {**self.groups_of, self.id: self.groups}
        return sorted((n, group) for n in groups_of.keys() - self.lost for group in groups_of[n])

    def targets(self, tree: Tree, group: int) -> Iterable[int]:
        """Yields the nodes that a packet must reach. Any router may have a member."""
        yield from (node for node in tree if (Advertisement, node) in self.database)
        yield from (node for node, its in self.members() if its == group)

    def branches(self, tree: Tree, targets: Iterable[int]) -> list[Link]:
        """Returns this router's links that lead down to a target."""
        needed: set[int] = set()
        for node in targets:
            while node in tree and node not in needed:
                needed.add(node)
                node, _ = tree[node]
        edges = {tree[node] for node in needed}
        return [link for link in self.links if (self.id, link.name) in edges]

    # Data.

    def members_changed(self) -> None:
        self.forget_routes()

    def forget_routes(self) -> None:
        self.cache.clear()

    def route(self, packet: Packet, sender: int | None) -> None:
        flow = Flow(packet.source, packet.group)
        if flow not in self.cache:
            tree = self.tree(packet.source)
            _, incoming = tree.get(self.id, (0, ""))
            self.cache[flow] = incoming, self.branches(tree, self.targets(tree, packet.group))
        incoming, outgoing = self.cache[flow]
        if sender is not None:
            if self.link_to[sender].name != incoming:
                return
            self.deliver(packet)
        for link in outgoing:
            self.send(link, packet)
