"""grpcio's server, for simulated threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import grpc
from grpc import StatusCode

from partita.sim.programs import locks
from partita.sim.programs.calls import Incoming, Metadata, checked_metadata
from partita.sim.programs.executors import ThreadPoolExecutor
from partita.sim.programs.grpc_client import converted
from partita.sim.programs.listener import Listener

if TYPE_CHECKING:
    from partita.sim.programs.process import Process

_NO_DEADLINE_S = 9.223372035e18


class Context(grpc.ServicerContext):
    _code: StatusCode | None = None
    _details: str | None = None
    _trailers: Metadata = ()
    aborted = False

    def __init__(self, call: Incoming) -> None:
        self._call = call

    def is_active(self) -> bool:
        self._call.process.kernel.point()
        return self._call.is_active

    def time_remaining(self) -> float:
        left_s = self._call.time_remaining()
        return _NO_DEADLINE_S if left_s is None else left_s

    def cancel(self) -> Any:
        self._call.finish(StatusCode.CANCELLED, "CANCELLED")

    def add_callback(self, callback: Callable[[], None]) -> bool:
        call = self._call

        def hear() -> None:
            if call.is_active:
                call.watchers.append(hear)
            else:
                call.process.kernel.spawn(callback, "gRPC's server thread")

        if call.is_active:
            call.watch_deadline()
            call.watchers.append(hear)
        return call.is_active

    def invocation_metadata(self) -> Any:
        return self._call.invocation_metadata()

    def peer(self) -> str:
        return f"ipv4:127.0.0.1:{40_000 + self._call.sender % 20_000}"

    def peer_identities(self) -> None:
        return None

    def peer_identity_key(self) -> None:
        return None

    def auth_context(self) -> Any:
        return {}

    def set_compression(self, compression: object) -> None:
        pass

    def disable_next_message_compression(self) -> None:
        pass

    def send_initial_metadata(self, initial_metadata: Any) -> None:
        if self._call.has_replied:
            raise ValueError("Initial metadata no longer allowed!")
        self._call.reply(None, checked_metadata(initial_metadata))

    def set_trailing_metadata(self, trailing_metadata: Any) -> None:
        self._trailers = checked_metadata(trailing_metadata)

    def trailing_metadata(self) -> Any:
        return self._trailers

    def abort(self, code: StatusCode, details: str) -> Any:
        self._code, self._details = (
            (StatusCode.UNKNOWN, "") if code is StatusCode.OK else (code, details)
        )
        self.aborted = True
        raise Exception

    def abort_with_status(self, status: Any) -> Any:
        self.set_trailing_metadata(status.trailing_metadata)
        self.abort(status.code, status.details)

    def set_code(self, code: StatusCode) -> None:
        self._code = code

    def code(self) -> Any:
        return self._code

    def set_details(self, details: str) -> None:
        self._details = details

    def details(self) -> Any:
        return None if self._details is None else str(self._details).encode()

    def finish(self, code: StatusCode, details: str, message: bytes | None = None) -> None:
        """Ends the call with that status, unless the handler has set another."""
        if self._code is not None:
            code = self._code if isinstance(self._code, StatusCode) else StatusCode.UNKNOWN
        details = details if self._details is None else str(self._details)
        self._call.finish(code, details, self._trailers, message)


class _Details(NamedTuple):
    method: str
    invocation_metadata: Any


class Handlers:
    """The rpcs of a server, of threads or of asyncio."""

    def __init__(self, handlers: Iterable[grpc.GenericRpcHandler] | None) -> None:
        self._generic, self._registered = list(handlers or ()), dict[str, Any]()

    def add_generic_rpc_handlers(self, generic_rpc_handlers: Iterable[Any]) -> None:
        self._generic += generic_rpc_handlers

    def add_registered_method_handlers(
        self, service_name: str, method_handlers: Mapping[str, Any]
    ) -> None:
        for name, handler in method_handlers.items():
            self._registered[f"/{service_name}/{name}"] = handler

    def find(self, details: Any) -> Any:
        if handler := self._registered.get(details.method):
            return handler
        return next(filter(None, (each.service(details) for each in self._generic)), None)

    @staticmethod
    def details_of(call: Incoming) -> Any:
        return _Details(call.path, call.invocation_metadata())


class Server(Handlers, grpc.Server):
    def __init__(
        self,
        process: Process,
        thread_pool: Any,
        handlers: Any = None,
        interceptors: Any = None,
        options: Any = None,
        maximum_concurrent_rpcs: int | None = None,
        compression: object = None,
        xds: bool = False,
    ) -> None:
        super().__init__(handlers)
        self._process, self._pool = process, thread_pool
        self._interceptors = tuple(interceptors or ())
        self._listener = Listener(process, self._accept, options, maximum_concurrent_rpcs)
        self._stopped = locks.Event()

    def add_insecure_port(self, address: str) -> int:
        return self._listener.bind(address)

    def add_secure_port(self, address: str, server_credentials: object) -> int:
        self._process.escape("TLS")

    def start(self) -> None:
        self._listener.start()
        self._process.kernel.point()

    def stop(self, grace: float | None) -> Any:
        self._listener.stop(grace, self._announce_stop)
        return self._stopped

    def _announce_stop(self) -> None:
        self._process.kernel.spawn(self._stopped.set, "gRPC's server thread")

    def wait_for_termination(self, timeout: float | None = None) -> bool:
        return not self._stopped.wait(timeout)

    def _accept(self, call: Incoming) -> None:
        handler = self._registered.get(call.path)
        if handler and not self._interceptors and type(self._pool) is ThreadPoolExecutor:
            self._submit(call, handler)
        else:  # The program's own code has a say, and that needs a thread.
            self._process.kernel.spawn(partial(self._look_up, call), "gRPC's server thread")

    def _look_up(self, call: Incoming) -> None:
        def continue_from(index: int, details: Any) -> Any:
            if index == len(self._interceptors):
                return self.find(details)
            return self._interceptors[index].intercept_service(
                partial(continue_from, index + 1), details
            )

        try:
            handler = continue_from(0, self.details_of(call))
        except Exception as error:
            self._process.note_exception(f"looking {call.rpc} up", error)
            call.finish(StatusCode.UNKNOWN, "Error in service handler!")
            return
        if handler is None:
            call.finish(StatusCode.UNIMPLEMENTED, "Method not found!")
        else:
            self._submit(call, handler)

    def _submit(self, call: Incoming, handler: Any) -> None:
        if not self._listener.admit(call):
            return
        work = partial(self._serve, call, handler)
        try:
            if type(self._pool) is ThreadPoolExecutor:
                self._pool.enqueue(work)
            else:
                self._pool.submit(work)
        except (RuntimeError, AttributeError):
            self._process.escape("a server whose thread pool takes no work")

    def _serve(self, call: Incoming, handler: Any) -> None:
        kernel = self._process.kernel
        thread = kernel.current
        assert thread
        thread.serves = call
        kernel.point()
        try:
            request = (
                _requests(call, handler) if handler.request_streaming else _request(call, handler)
            )
            if request is not None:
                self._answer(call, handler, request)
        finally:
            thread.serves = None
            self._listener.release(call)

    def _answer(self, call: Incoming, handler: Any, request: Any) -> None:
        context, serialize = Context(call), handler.response_serializer
        behavior = (
            handler.unary_unary
            or handler.unary_stream
            or handler.stream_unary
            or handler.stream_stream
        )
        doing = "calling application"
        try:
            response = behavior(request, context)
            if handler.response_streaming:
                doing = "iterating responses"
                self._stream(call, context, response, serialize)
                return
        except Exception as error:
            if not (context.aborted or call.cancelled):
                self._process.note_exception(f"its handler for {call.rpc}", error)
            context.finish(StatusCode.UNKNOWN, f"Exception {doing}: {error}")
            return
        self._process.kernel.point()
        if isinstance(data := converted(response, serialize), bytes):
            context.finish(StatusCode.OK, "", data)
        else:
            context.finish(StatusCode.INTERNAL, "Failed to serialize response!")

    def _stream(
        self, call: Incoming, context: Context, responses: Iterator[Any], serialize: Any
    ) -> None:
        kernel = self._process.kernel
        while call.is_active and kernel.round():
            if (response := next(responses, None)) is None:
                context.finish(StatusCode.OK, "")
            elif isinstance(data := converted(response, serialize), bytes):
                call.reply(data)
                kernel.point()
            else:
                context.finish(StatusCode.INTERNAL, "Failed to serialize response!")


def _request(call: Incoming, handler: Any) -> Any:
    """Returns None for a call that is over, so that its handler does not run."""
    while call.is_active and not (call.messages or call.half_closed):
        call.wait()
    if not call.is_active:
        return None
    if not call.messages:
        call.finish(
            StatusCode.UNIMPLEMENTED, f'"{call.path}" requires exactly one request message.'
        )
        return None
    return call.read(handler.request_deserializer)


def _requests(call: Incoming, handler: Any) -> Iterator[Any]:
    call.watch_deadline()
    while True:
        call.process.kernel.point()
        while call.is_active and not (call.messages or call.half_closed):
            call.wait()
        if call.cancelled:
            raise grpc.RpcError
        if not (call.is_active and call.messages):
            return
        if (request := call.read(handler.request_deserializer)) is not None:
            yield request
