"""Makes one run's client calls through an adapter, and interprets how each one ended."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any
from urllib.error import URLError

import grpc
from google.protobuf.message import Message

from partita.adapter import Flaw, Refused, Target, Unknown
from partita.engine.adapter import ONLY_CONFIRMED, AdapterError, LoadedAdapter, adapter_error
from partita.engine.calls.answers import Closing
from partita.engine.calls.parts import status_text
from partita.model.trace import Blame
from partita.node.contract import Contract, Rpc

_REFUSAL_PAUSE_S = 0.05
_MAX_QUOTED_CHARS = 500
_NO_ANSWER = (Unknown, ConnectionError, TimeoutError, URLError, HTTPException)
_NEVER_A_FAILURE = (
    grpc.StatusCode.UNAVAILABLE,  # A fault can cause these two, whatever the program does.
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.UNIMPLEMENTED,  # This has a message of its own.
)


@dataclass(frozen=True, slots=True)
class Answer:
    """How a call ended. Exactly one field is set."""

    data: bytes | None = None
    status: str = ""
    """The error that leaves the outcome unknown, like `UNAVAILABLE: no leader`."""
    flaw: str = ""

    def closing(
        self, node: int, number: int, rpc: str, *, optional: bool, may_fail: bool
    ) -> Closing:
        """Judges the answer by the same rules as that of a program which needs no adapter."""
        flaw = None
        if self.flaw:
            flaw = Blame("exception", f"{rpc} failed: {self.flaw}")
        elif self.status.startswith("UNIMPLEMENTED"):
            if optional:
                return Closing(node, number, b"")
            message = f"node {node} lacks an rpc that a {rpc} needs ({self.status})"
            flaw = Blame("load-error", message)
        elif self.status and not may_fail:
            flaw = Blame("exception", f"{rpc} ended with {self.status}")
        return Closing(node, number, self.data, self.status, flaw)


class AdapterRun:
    def __init__(
        self, adapter: LoadedAdapter, contract: Contract, sleep: Callable[[float], None]
    ) -> None:
        """`sleep` blocks the calling thread, and raises a BaseException once the run is over."""
        self._adapter, self._rpcs, self._sleep = adapter, contract.client_rpcs, sleep

    def require(self, rpc: str) -> None:
        """Raises AdapterError unless the adapter has a function for that rpc."""
        if rpc not in self._adapter.functions:
            main, name = self._adapter.source.main, self._rpcs[rpc].handler
            raise AdapterError(f"{main} has no `def {name}(node, request)`, so it cannot {rpc}.")

    def call(
        self, target: Target, rpc: str, request: bytes, addresses: Mapping[int, str]
    ) -> Answer:
        """Makes one of the problem's calls, and blocks until it ends. Raises AdapterError.

        `addresses` tells which node a hint names.
        """
        self.require(rpc)
        try:
            return self._call(target, self._rpcs[rpc], request, addresses)
        except AdapterError:
            raise
        except (Exception, SystemExit) as error:
            raise adapter_error(self._adapter.source, error) from None

    def _call(self, target: Target, rpc: Rpc, data: bytes, addresses: Mapping[int, str]) -> Answer:
        function = self._adapter.functions[rpc.name]
        while True:
            try:
                return Answer(self._reply(rpc, function(target, rpc.request.FromString(data))))
            except Refused as refusal:
                if "refused" in rpc.response.DESCRIPTOR.fields_by_name:
                    return Answer(_refusal(rpc, _hinted(refusal.hint, addresses)))
            except Flaw as flaw:
                return Answer(flaw=_short(str(flaw)) or "its answer breaks the API")
            except grpc.RpcError as error:
                return self._failed(error)
            except _NO_ANSWER as error:
                return Answer(status=status_text("UNKNOWN", str(error) or type(error).__name__))
            self._sleep(_REFUSAL_PAUSE_S)

    def _failed(self, error: grpc.RpcError) -> Answer:
        if not isinstance(error, grpc.Call):
            return Answer(status="UNKNOWN")
        code = error.code()
        status = status_text(code.name, error.details())
        if code in self._adapter.unknown or code in _NEVER_A_FAILURE:
            return Answer(status=status)
        return Answer(flaw=f"it ended with {status}, which this API does not allow")

    def _reply(self, rpc: Rpc, result: Any) -> bytes:
        if rpc.one_way or (result is None and rpc.name in ONLY_CONFIRMED):
            return b""
        wanted = rpc.response.DESCRIPTOR
        if isinstance(result, Message) and result.DESCRIPTOR.full_name == wanted.full_name:
            return result.SerializeToString()
        problem = f"it returned {'nothing' if result is None else f'a {type(result).__name__}'}"
        if isinstance(result, Mapping):
            try:
                return rpc.response(**result).SerializeToString()
            except (TypeError, ValueError) as error:
                problem = f"it returned {_short(repr(result))} ({error})"
        code = getattr(self._adapter.functions[rpc.name], "__code__", None)
        place = f"{code.co_filename}:{code.co_firstlineno}" if code else self._adapter.source.main
        raise AdapterError(
            f"the adapter is wrong: {place}: `{rpc.handler}` must return a dict with fields of "
            f"{wanted.name} ({', '.join(wanted.fields_by_name)}), but {problem}."
        )


def _refusal(rpc: Rpc, hint: int) -> bytes:
    fields: dict[str, int] = {"refused": True}
    if "hint" in rpc.response.DESCRIPTOR.fields_by_name:
        fields["hint"] = hint
    return rpc.response(**fields).SerializeToString()


def _hinted(hint: int | str | None, addresses: Mapping[int, str]) -> int:
    """Returns the node that a hint names, or 0. The hint is the program's, so it may be wrong."""
    named = str(hint).strip()
    return next((node for node, address in addresses.items() if named in (str(node), address)), 0)


def _short(text: str) -> str:
    return text[:_MAX_QUOTED_CHARS]
