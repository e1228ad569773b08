"""The whole stack as one class, with random nonces."""

import asyncio
import os
from collections import defaultdict
from itertools import count

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from partita import Node
from partita.v1.multicast.group_stack_pb2 import Heartbeat, Packet, Sealed, Turn
from partita.v1.multicast.multicast_pb2 import Delivery
from partita.v1.multicast.view_pb2 import View


class OneClassStack(Node):
    async def start(self):
        self.layers = self.params["layers"].split()
        self.counters = defaultdict(lambda: count(1))
        self.outbox, self.seen, self.waiting = {}, set(), []
        self.vector = dict.fromkeys(self.nodes, 0)
        self.texts, self.turns, self.place = {}, {}, 1
        self.number, self.members, self.highest = 1, self.nodes, 1
        self.heard, self.beats = dict.fromkeys(self.nodes, 0), 0
        if self.has("membership"):
            self.install(1, self.nodes)
        while self.has("membership"):
            self.beat()
            await asyncio.sleep(self.params["heartbeat"])

    def has(self, layer):
        return layer in self.layers

    def next(self, *counter):
        return next(self.counters[counter])

    def is_new(self, *key):
        return key not in self.seen and not self.seen.add(key)

    def multicast(self, request):
        self.cast(text=request.text, total_number=self.next("texts"))

    def cast(self, **fields):
        n = self.next("casts")
        packet = Packet(origin=self.id, fifo_number=n, relay_number=n, **fields)
        if self.has("causal"):
            packet.vector.update(self.vector)
        for peer in self.peers:
            self.post(peer, packet)
        self.send(self.id, packet)

    def post(self, peer, packet):
        if not self.has("reliability"):
            return self.emit(peer, packet)
        key = peer, self.next("link", peer)
        self.outbox[key] = self.numbered(packet, key[1])
        return asyncio.create_task(self.insist(key))

    def numbered(self, packet, number):
        own = Packet.FromString(packet.SerializeToString())
        own.link_number = number
        return own

    async def insist(self, key):
        while key in self.outbox:
            if key[0] in self.members:
                self.emit(key[0], self.outbox[key])
            await asyncio.sleep(self.params["retry"])

    def emit(self, peer, packet):
        self.send(peer, self.seal(packet) if self.has("encryption") else packet)

    def cipher(self):
        return AESGCM(bytes.fromhex(self.params["key"]))

    def nonce(self, packet):
        return os.urandom(12)

    def seal(self, packet):
        nonce, data = self.nonce(packet), packet.SerializeToString(deterministic=True)
        return Sealed(nonce=nonce, ciphertext=self.cipher().encrypt(nonce, data, None))

    def unseal(self, message):
        return self.cipher().decrypt(message.nonce, message.ciphertext, None)

    def on_sealed(self, sender, message):
        self.on_packet(sender, Packet.FromString(self.unseal(message)))

    def on_packet(self, sender, packet):
        if sender == self.id:
            self.order(packet)
        elif packet.ack:
            self.outbox.pop((sender, packet.ack), None)
        elif not packet.link_number or self.acknowledge(sender, packet.link_number):
            if not self.has("relay"):
                self.order(packet)
            elif self.is_new("relay", packet.origin, packet.relay_number):
                for peer in sorted(set(self.peers) - {packet.origin}):
                    self.relay(peer, packet)
                self.order(packet)

    def acknowledge(self, sender, number):
        self.emit(sender, Packet(ack=number))
        return self.is_new("link", sender, number)

    def relay(self, peer, packet):
        self.post(peer, packet)

    def order(self, packet):
        self.waiting.append(packet)
        while ready := [each for each in self.waiting if self.is_ready(each)]:
            self.waiting.remove(ready[0])
            self.vector[ready[0].origin] += 1
            (self.sequence if self.has("total") else self.deliver)(ready[0])

    def is_ready(self, packet):
        if not (self.has("fifo") or self.has("causal")):
            return True
        return packet.fifo_number == self.vector[packet.origin] + 1 and self.has_causes(packet)

    def has_causes(self, packet):
        return not any(self.vector[node] < n for node, n in packet.vector.items())

    def sequence(self, packet):
        if packet.turn.place:
            self.note_turn(packet.turn)
        else:
            self.texts[packet.origin, packet.total_number] = packet
            if self.id == self.sequencer():
                key = {"origin": packet.origin, "total_number": packet.total_number}
                self.cast(turn=Turn(place=self.next("turns"), **key))
        while text := self.texts.pop(self.turns.get(self.place), None):
            self.place += 1
            self.deliver(text)

    def sequencer(self):
        return min(self.nodes)

    def note_turn(self, turn):
        self.turns[turn.place] = turn.origin, turn.total_number

    def deliver(self, packet):
        self.report(Delivery(origin=packet.origin, text=packet.text))

    def beat(self):
        self.heard[self.id] = self.beats = self.beats + 1
        alive = self.alive()
        if self.id == min(alive) and (alive, self.highest) != (self.members, self.number):
            self.install(self.fresh_number(), alive)
        self.broadcast(Heartbeat(number=self.number, members=self.members))

    def alive(self):
        return [node for node, beat in self.heard.items() if self.beats - beat <= 4]

    def fresh_number(self):
        own = self.nodes.index(self.id)
        return next(n for n in count(self.highest + 1) if n % len(self.nodes) == own)

    def on_heartbeat(self, sender, message):
        self.heard[sender], self.highest = self.beats, max(message.number, self.highest)
        if self.id in message.members and self.number < message.number:
            self.install(message.number, list(message.members))

    def install(self, number, members):
        self.report(View(number=number, members=members))
        self.number, self.members, self.highest = number, members, max(number, self.highest)
