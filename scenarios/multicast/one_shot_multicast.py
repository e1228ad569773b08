"""Multicast without retransmission: a message that a link loses is gone."""

from ack_multicast import AckMulticast

from partita.v1.multicast.ack_multicast_pb2 import Data


class OneShotMulticast(AckMulticast):
    async def retransmit(self, message: Data) -> None:
        pass
