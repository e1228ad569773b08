"""A search engine in three tiers. Only the last holds documents, so any middle node will do."""

import asyncio
import re

from partita import Node
from partita.v1.three_tier.three_tier_pb2 import (
    Address,
    Document,
    Page,
    Query,
    Request,
    Response,
    Rows,
    Select,
    Update,
)


class ThreeTier(Node):
    def __init__(self) -> None:
        self.processors = self.nodes_with("processing")
        self.servers = self.nodes_with("data")
        self.turn = self.nodes_with(self.role).index(self.id)  # Which processor to try first.
        self.pages: dict[int, asyncio.Future[Page]] = {}  # The open calls, by number.

    # The interface tier.

    async def store(self, request: Document) -> Page:
        return await self.ask(Request(store=request))

    async def fetch(self, request: Address) -> Page:
        return await self.ask(Request(fetch=request))

    async def search(self, request: Query) -> Page:
        return await self.ask(Request(search=request))

    async def ask(self, request: Request) -> Page:
        if self.role != "interface":
            return Page(error=f"this is a {self.role} node, and not an interface node")
        request.number = self.disk.get("number", 0) + 1
        self.disk["number"] = request.number
        page = self.pages[request.number] = asyncio.Future[Page]()
        turn = self.turn
        while True:
            self.send(self.processors[turn % len(self.processors)], request)
            await asyncio.wait([page], timeout=self.params["timeout"])
            if page.done():
                self.turn = turn
                return page.result()
            turn += 1

    def on_response(self, sender: int, message: Response) -> None:
        if page := self.pages.pop(message.number, None):
            page.set_result(message.page)

    # The processing tier.

    async def on_request(self, sender: int, message: Request) -> None:
        self.send(sender, Response(number=message.number, page=await self.process(sender, message)))

    async def process(self, origin: int, request: Request) -> Page:
        if request.HasField("search"):
            return await self.rank(request.search)
        url = request.store.url or request.fetch.url
        named = re.match(r"doc://(\d{1,10})/", url)
        if not named or (server := int(named[1])) not in self.servers:
            return Page(error=f"write a URL like doc://{self.servers[0]}/name, with a data node")
        if request.HasField("fetch"):
            return Page(documents=(await self.call(server, Select(url=url))).documents)
        await self.call(
            server, Update(origin=origin, number=request.number, document=request.store)
        )
        return Page()

    async def rank(self, query: Query) -> Page:
        if query.server not in (0, *self.servers):
            return Page(error=f"node {query.server} is no data node")
        servers = [query.server] if query.server else self.servers
        parts = await asyncio.gather(*(self.call(to, Select(word=query.word)) for to in servers))
        found = [document for rows in parts for document in rows.documents]
        found.sort(key=lambda each: (-each.text.split().count(query.word), each.url))
        return Page(documents=found)

    # The data tier. With each text goes the last number that each interface node wrote it under.

    def on_update(self, sender: int, message: Update) -> Rows:
        url = message.document.url
        origin = str(message.origin)
        written = self.disk[url]["written"] if url in self.disk else {}
        if message.number > written.get(origin, 0):
            written = {**written, origin: message.number}
            self.disk[url] = {"text": message.document.text, "written": written}
        return Rows()

    def on_select(self, sender: int, message: Select) -> Rows:
        if message.HasField("url"):
            urls = [message.url] if message.url in self.disk else []
        else:
            urls = [url for url, row in self.disk.items() if message.word in row["text"].split()]
        return Rows(documents=[Document(url=url, text=self.disk[url]["text"]) for url in urls])
