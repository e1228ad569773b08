import asyncio
from contextlib import suppress

from course.protos.commit_pb2 import Decided, Inquiry, Outcome, Prepare, Vote
from partita import Node


class TwoPhaseCommit(Node):
    willing = False

    async def start(self):
        if self.role == "coordinator" and "began" in self.disk and "commit" not in self.disk:
            self.decide(False)
        elif "vote" in self.disk:
            await self.learn_outcome()

    def set_vote(self, request):
        self.willing = request.yes

    async def begin(self, request):
        self.disk["began"] = True
        asks = [self.call(node, Prepare(), timeout=0.5) for node in self.nodes_with("participant")]
        votes = await asyncio.gather(*asks, return_exceptions=True)
        self.decide(all(vote == Vote(yes=True) for vote in votes))

    def on_prepare(self, sender, message):
        if "vote" not in self.disk:
            self.disk["vote"] = Vote(yes=self.willing)
            asyncio.create_task(self.learn_outcome())
        return self.disk["vote"]

    def on_inquiry(self, sender, message):
        return Outcome(commit=self.disk.get("commit"))

    async def learn_outcome(self):
        while "commit" not in self.disk:
            await asyncio.sleep(0.1)
            with suppress(TimeoutError):
                outcome = await self.call(self.nodes_with("coordinator")[0], Inquiry(), timeout=0.3)
                if outcome.HasField("commit"):
                    self.decide(outcome.commit)

    def decide(self, commit):
        self.disk["commit"] = commit
        self.report(Decided(commit=commit))
