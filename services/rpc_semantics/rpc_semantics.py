"""A remote call under four semantics: what the client sends again, and what the server keeps."""

import asyncio

from partita import Node
from partita.v1.rpc_semantics.rpc_semantics_pb2 import (
    AT_LEAST_ONCE,
    AT_MOST_ONCE,
    EXACTLY_ONCE,
    MAYBE,
    Execute,
    Outcome,
    Recall,
    Reply,
    Request,
    Result,
    Submission,
)


def result_of(message: Outcome | Reply) -> Result | None:
    return message.result if message.HasField("result") else None


class RpcSemantics(Node):
    def __init__(self) -> None:
        (self.server,) = self.nodes_with("server")
        self.replies: dict[int, asyncio.Future[Reply]] = {}  # The client's open calls, by number.
        self.turn = asyncio.Lock()  # The server's requests queue for it.
        self.results: dict[str, Result | None] = {}  # What it has replied in this boot.
        self.answers: asyncio.Queue[Outcome] = asyncio.Queue()  # From the bank.

    # The client's stub.

    async def submit(self, request: Submission) -> Outcome:
        number = self.disk.get("number", 0) + 1
        self.disk["number"] = number
        reply = self.replies[number] = asyncio.get_running_loop().create_future()
        message = Request(number=number, semantics=request.semantics, order=request.order)
        while not reply.done():
            self.send(self.server, message)
            await asyncio.wait([reply], timeout=self.params["timeout"])
            if request.semantics == MAYBE:
                break
        self.replies.pop(number, None)
        return Outcome(result=result_of(reply.result()) if reply.done() else None)

    def on_reply(self, sender: int, message: Reply) -> None:
        if reply := self.replies.pop(message.number, None):
            reply.set_result(message)

    # The server's stub.

    async def on_request(self, sender: int, message: Request) -> None:
        key = f"{sender}/{message.number}"
        async with self.turn:  # A copy waits here, and then finds the first one's result.
            if message.semantics == AT_LEAST_ONCE:
                result = await self.ask_bank(Execute(order=message.order))
            elif key in self.results:
                result = self.results[key]
            else:
                result = self.results[key] = await self.first_in_this_boot(key, message)
        self.send(sender, Reply(number=message.number, result=result))

    async def first_in_this_boot(self, key: str, request: Request) -> Result | None:
        if request.semantics == EXACTLY_ONCE:
            filed = await self.ask_bank(Recall(record=key))
            return filed or await self.ask_bank(Execute(order=request.order, record=key))
        if request.semantics == AT_MOST_ONCE:
            if key in self.disk:
                return None  # An earlier boot got this far. Did it take the next step?
            self.disk[key] = "begun"
        return await self.ask_bank(Execute(order=request.order))

    async def ask_bank(self, question: Execute | Recall) -> Result | None:
        self.report(question)
        return result_of(await self.answers.get())

    def executed(self, request: Outcome) -> None:
        self.answers.put_nowait(request)

    def recalled(self, request: Outcome) -> None:
        self.answers.put_nowait(request)
