from course.protos.snapshot_pb2 import Marker, Piece, Transfer
from partita import Node


class ChandyLamport(Node):
    def __init__(self):
        self.balance, self.piece, self.recording = 100, None, set()

    def pay(self, request):
        self.balance -= request.amount
        self.send(self.random.choice(self.peers), Transfer(amount=request.amount))

    def snapshot(self, request):
        self.piece, self.recording = Piece(balance=self.balance), set(self.incoming)
        self.broadcast(Marker())

    def on_transfer(self, sender, message):
        self.balance += message.amount
        if sender in self.recording:
            self.piece.in_flight[sender] += message.amount

    def on_marker(self, sender, message):
        if self.piece is None:
            self.snapshot(None)
        self.recording.remove(sender)
        if not self.recording:
            self.report(self.piece)
