"""Records the end of a client call as a return, an unknown outcome or a failure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from partita.engine.calls.parts import status_text
from partita.engine.incarnation import Incarnation
from partita.model.setup import Setup
from partita.model.trace import Blame, Invoke

_NO_SUCH_RPC = re.compile(r"^$|not found|unknown (service|method)|does not implement", re.I)
"""What gRPC's libraries say of an rpc that no handler is registered for."""


@dataclass(frozen=True, slots=True)
class Closing:
    """How a client call that an adapter made has ended."""

    node: int
    call: int
    data: bytes | None = None
    """The response. None leaves the outcome unknown."""
    status: str = ""
    """The error that left the outcome unknown."""
    flaw: Blame | None = None


def record_answer(
    setup: Setup,
    incarnation: Incarnation,
    invoke: Invoke,
    replies: Sequence[bytes],
    code: str,
    details: str,
) -> None:
    """Ends a client call as its status says: with a return, an unknown outcome or a failure."""
    status = status_text(code, details)
    if not status and len(replies) == 1:
        incarnation.returned(invoke.call, replies[0])
    elif code == "UNIMPLEMENTED" and invoke.rpc in setup.optional_calls:
        incarnation.returned(invoke.call, b"")
    elif code == "UNIMPLEMENTED":
        rpc = f"{setup.api.client_service}/{invoke.rpc}"
        message = f"node {incarnation.node} does not serve {rpc} ({status})"
        if _NO_SUCH_RPC.search(details):
            message += ". A program with a client .proto of its own needs an adapter"
        incarnation.fail(Blame("load-error", message))
    elif status and setup.calls_may_fail:
        incarnation.aborted(invoke.call, status)
        return
    else:
        ending = status or f"{len(replies)} replies"
        incarnation.fail(Blame("exception", f"{invoke.rpc} ended with {ending}"))
    if setup.standing:  # There a failure does not end the run, and somebody waits for the call.
        incarnation.aborted(invoke.call, status)


def record_closing(incarnation: Incarnation, closing: Closing, *, standing: bool) -> None:
    """Ends a client call that an adapter has made."""
    if closing.flaw:
        incarnation.fail(closing.flaw)
    if closing.data is not None:
        incarnation.returned(closing.call, closing.data)
    elif standing or not closing.flaw:
        incarnation.aborted(closing.call, closing.status)
