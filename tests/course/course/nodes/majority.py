import asyncio
from contextlib import suppress

from course.protos.probe_pb2 import Ask, Poked, Told
from partita import Node


class Register(Node):
    async def poke(self, request):
        answers = {}

        async def ask(node):
            while node not in answers and 2 * len(answers) <= len(self.nodes):
                with suppress(TimeoutError):
                    answers[node] = (await self.call(node, Ask(n=request.n), timeout=wait_s)).n
                    done.set()

        done, wait_s = asyncio.Event(), 0.1
        for node in self.nodes:
            asyncio.create_task(ask(node))
        while 2 * len(answers) <= len(self.nodes):
            with suppress(TimeoutError):
                await asyncio.wait_for(done.wait(), wait_s)
            done.clear()
            wait_s += 0.1 * wait_s
        return Poked(n=max(answers.values()))

    def on_ask(self, sender, message):
        before = self.disk.get("highest", 0)
        self.disk["highest"] = max(before, message.n)
        return Told(n=before)

    def on_ping(self, sender, message):
        pass

    def on_pong(self, sender, message):
        pass
