"""Multicast without holding back: a message is delivered on arrival, even before its causes."""

from causal_multicast import CausalMulticast

from partita.v1.multicast.causal_multicast_pb2 import Data
from partita.v1.multicast.multicast_pb2 import Delivery


class OptimisticMulticast(CausalMulticast):
    def on_data(self, sender: int, message: Data) -> None:
        self.report(Delivery(origin=sender, text=message.text))
