"""Active replication without total order: a replica applies operations as they arrive."""

from active_replication import ActiveReplica

from partita.v1.bank.active_replication_pb2 import Ordered


class UnorderedReplica(ActiveReplica):
    def on_ordered(self, sender: int, message: Ordered) -> None:
        self.apply(message)
