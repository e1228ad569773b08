from plumbing import sender_of, serve

from partita.v1.election.bully_pb2 import Answer, Coordinator, Election, Heartbeat
from partita.v1.election.bully_pb2_grpc import BullyServicer, BullyStub
from partita.v1.election.election_pb2 import Leader
from partita.v1.election.election_pb2_grpc import ElectionServicer


class Solution(ElectionServicer, BullyServicer):
    def __init__(self, host):
        self.host = host
        self.stubs = {peer: BullyStub(host.channel(peer)) for peer in host.peers}
        self.higher = [stub for peer, stub in self.stubs.items() if peer > host.id]
        self.lower = [stub for peer, stub in self.stubs.items() if peer < host.id]
        self.timeout = float(host.params["timeout"])
        self.heartbeat = float(host.params["heartbeat"])
        self.leader = self.timer = 0
        self.electing = False

    def start(self):
        self.hold_election()

    def Elect(self, request, context):
        if not self.electing:
            self.hold_election()

    def OnElection(self, request, context):
        stub = self.stubs[sender_of(context)]
        stub.OnAnswer(Answer())
        if not self.electing and self.leader == self.host.id:
            stub.OnCoordinator(Coordinator())
        elif not self.electing:
            self.hold_election()

    def OnAnswer(self, request, context):
        if self.electing:
            self.after(2 * self.timeout, self.hold_election)

    def OnCoordinator(self, request, context):
        self.follow(sender_of(context))

    def OnHeartbeat(self, request, context):
        if sender_of(context) >= self.leader:
            self.follow(sender_of(context))

    def hold_election(self):
        self.electing = True
        for stub in self.higher:
            stub.OnElection(Election())
        self.after(self.timeout if self.higher else 0, self.lead)

    def lead(self):
        self.name(self.host.id)
        for stub in self.lower:
            stub.OnCoordinator(Coordinator())
        self.after(self.heartbeat, self.beat)

    def beat(self):
        for stub in self.lower:
            stub.OnHeartbeat(Heartbeat())
        self.after(self.heartbeat, self.beat)

    def follow(self, leader):
        self.name(leader)
        self.after(self.heartbeat + self.timeout, self.hold_election)

    def name(self, leader):
        self.electing = False
        if leader != self.leader:
            self.leader = leader
            self.host.report(Leader(id=leader))

    def after(self, seconds, action):
        self.host.cancel_timer(self.timer)
        self.timer = self.host.set_timer(seconds, action)


if __name__ == "__main__":
    serve(Solution)
