"""Makes the harness's own calls on a node of a program."""

import asyncio
from contextlib import suppress

from partita.cluster.hub.programs import headers
from partita.cluster.hub.programs.node import CLIENT, Node
from partita.engine.calls.parts import Part
from partita.engine.calls.tunnel import Forward, Forwarded

_EXIT_S = 1.0
"""A connection breaks a little before its process is seen to have ended."""
_BROKEN = "the connection broke"


async def exchange(node: Node, call: Forward) -> Forwarded:
    """Makes one rpc, and collects all of its reply."""
    loop, stream = asyncio.get_running_loop(), node.open_stream(CLIENT)
    done: asyncio.Future[Forwarded] = loop.create_future()
    replies: list[bytes] = []

    def finish(code: str, details: str, last: Part) -> None:
        trailers = last.trailers or last.headers or ()
        metadata = {k.decode(errors="replace"): v.decode(errors="replace") for k, v in trailers}
        own = {k: v for k, v in metadata.items() if not k.startswith((":", "grpc-", "content-"))}
        if not done.done():
            done.set_result(Forwarded(tuple(replies), code, details, own))

    def hear(part: Part) -> None:
        if part.message is not None:
            replies.append(part.message)
        if part.end:
            finish(part.code, part.details, part)

    stream.on_part, stream.on_reset = hear, lambda: finish("UNAVAILABLE", _BROKEN, Part())
    metadata = [(key.encode(), value.encode()) for key, value in call.metadata.items()]
    if call.timeout_s is not None:
        metadata.append(headers.timeout_header(call.timeout_s))
    parts = [Part(message=message) for message in call.messages] or [Part()]
    parts[0].headers = headers.request_headers(call.path, metadata)
    parts[-1].end = True
    for part in parts:
        stream.send(part)
    try:
        answer = await asyncio.wait_for(done, call.timeout_s)
    except TimeoutError:
        return Forwarded(tuple(replies), "DEADLINE_EXCEEDED", "Deadline Exceeded")
    finally:
        stream.reset()
    if answer.code in ("UNAVAILABLE", "CANCELLED"):
        with suppress(TimeoutError):
            await asyncio.wait_for(
                node.ended.wait(), _EXIT_S if answer.details == _BROKEN else 0.05
            )
    return answer
