"""What every peer does, however it finds a file: it holds files, and moves them in chunks."""

from contextlib import suppress

from partita import Node
from partita.v1.file_sharing.file_sharing_pb2 import Chunk, Copy, Fetch, Sources


class Peer(Node):
    """A node that serves and downloads files. Subclasses add `publish`, `search` and `leave`."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    async def download(self, request: Sources) -> Copy:
        for holder in request.holders:
            with suppress(TimeoutError):
                if (content := await self.fetch(holder, request.name)) is not None:
                    return Copy(found=True, content=content)
        return Copy(found=False)

    async def fetch(self, holder: int, name: str) -> bytes | None:
        content = b""
        while True:
            piece = Fetch(name=name, offset=len(content))
            chunk: Chunk = await self.call(holder, piece, self.params["timeout"])
            if not chunk.found:
                return None
            content += chunk.data
            if len(content) >= chunk.size:
                return content

    def on_fetch(self, sender: int, message: Fetch) -> Chunk:
        if (content := self.files.get(message.name)) is None:
            return Chunk(found=False)
        data = content[message.offset : message.offset + self.params["chunk"]]
        return Chunk(found=True, data=data, size=len(content))
