"""Provides grpcio's server, for simulated threads."""

import contextvars
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import grpc
from greenlet import getcurrent
from grpc import StatusCode
from grpc._server import _HandlerCallDetails
from grpc._utilities import DictionaryGenericHandler

from partita.sim.programs import locks
from partita.sim.programs.calls import Incoming
from partita.sim.programs.connections import GrpcProcess
from partita.sim.programs.executors import ThreadPoolExecutor
from partita.sim.programs.grpc_context import Context, Requests
from partita.sim.programs.grpc_futures import Codec, private
from partita.sim.programs.kernel import CallbackThread, ProcessEnded
from partita.sim.programs.listener import Listener

_OK = StatusCode.OK
_DROPPED_S = 1.0
"""grpcio notices within this time that a server has been dropped."""


class Handlers:
    """The rpcs, interceptors and thread pool of a server, of threads or of asyncio."""

    def __init__(self, process: GrpcProcess, pool: Any, handlers: Any, interceptors: Any) -> None:
        self._process, self._pool, self._interceptors = process, pool, tuple(interceptors or ())
        self._generic, self._registered = list[Any](), dict[str, Any]()
        self._only_tables = True
        """No code of the program's has a say in finding a handler."""
        self.add_generic_rpc_handlers(handlers or ())

    def add_generic_rpc_handlers(self, generic_rpc_handlers: Iterable[Any]) -> None:
        for handler in generic_rpc_handlers:
            if not hasattr(handler, "service"):
                raise AttributeError(f'"{handler}" is no grpc.GenericRpcHandler')
            self._generic.append(handler)
            if type(handler) is not DictionaryGenericHandler:
                self._only_tables = False

    def register(self, by_path: Mapping[str, Any]) -> None:
        self._registered.update(by_path)

    def find(self, details: Any) -> Any:
        if handler := self._registered.get(details.method):
            return handler
        for generic in self._generic:
            if (handler := generic.service(details)) is not None:
                return handler
        return None

    @staticmethod
    def details_of(call: Incoming) -> Any:
        return _HandlerCallDetails(call.path, call.invocation_metadata())


class _Stopped(locks.Event):
    def __str__(self) -> str:
        return "its server to stop"


class Server(grpc.Server):
    """The program's handle on a server, which stops when the program drops it."""

    _state = private("_state")

    def __init__(
        self,
        process: GrpcProcess,
        thread_pool: Any,
        handlers: Any = None,
        interceptors: Any = None,
        options: Any = None,
        maximum_concurrent_rpcs: int | None = None,
        compression: object = None,
        xds: bool = False,
    ) -> None:
        self._process, self._stopped = process, _Stopped()
        self._dispatcher = _Dispatcher(
            process, thread_pool, handlers, interceptors, options, maximum_concurrent_rpcs
        )
        self._listener = self._dispatcher.listener

    def add_generic_rpc_handlers(self, generic_rpc_handlers: Iterable[Any]) -> None:
        self._dispatcher.add_generic_rpc_handlers(generic_rpc_handlers)

    def add_registered_method_handlers(
        self, service_name: str, method_handlers: Mapping[str, Any]
    ) -> None:
        if not self._listener.started:
            self._dispatcher.register(
                {f"/{service_name}/{name}": each for name, each in method_handlers.items()}
            )

    def add_insecure_port(self, address: str) -> int:
        if self._listener.started:
            self._process.escape("a port that is added to a running server")
        return self._listener.bind(address)

    def add_secure_port(self, address: str, server_credentials: object) -> int:
        self._process.escape("TLS")

    def start(self) -> None:
        self._listener.start()
        self._process.kernel.point()

    def stop(self, grace: float | None) -> Any:
        if self._stopped.is_set() or not self._listener.started:
            (done := locks.Event()).set()
            return done
        self._listener.stop(grace, partial(self._dispatcher.thread.post, self._stopped.set))
        if grace is None:
            self._stopped.wait()
        return self._stopped

    def wait_for_termination(self, timeout: float | None = None) -> bool:
        return not self._stopped.wait(timeout)

    def __del__(self) -> None:
        if hasattr(self, "_listener") and self._listener.started and not self._process.kernel.dead:
            self._process.kernel.call_later(_DROPPED_S, self._dispatcher.stop_as_dropped)


class _Dispatcher(Handlers):
    """Finds the handler of each call, and runs it in the pool."""

    def __init__(
        self,
        process: GrpcProcess,
        pool: Any,
        handlers: Any,
        interceptors: Any,
        options: Any,
        most_calls: int | None,
    ) -> None:
        super().__init__(process, pool, handlers, interceptors)
        self._is_plain = type(pool) is ThreadPoolExecutor and not self._interceptors
        self.listener = Listener(process, self._accept, options, most_calls)
        self.thread = CallbackThread(process.kernel, "gRPC's server thread")
        """It runs interceptors and callbacks. While one of them blocks, no new call is served."""

    def stop_as_dropped(self) -> None:
        if not (self.listener.stopping or self._process.kernel.dead):
            self._process.incarnation.log(
                "(its server stops: gRPC stops a server as soon as nothing refers to it. "
                "Keep it, or call its wait_for_termination)"
            )
            self.listener.close_ports()

    def _accept(self, call: Incoming) -> None:
        handler = self._registered.get(call.path)
        if self._is_plain and (handler or self._only_tables) and not self.thread.is_busy:
            self._submit(call, handler or self.find(self.details_of(call)), None)
        else:
            self.thread.post(partial(self._look_up, call))

    def _look_up(self, call: Incoming) -> None:
        variables = contextvars.Context()
        try:
            handler = variables.run(self._intercept, 0, self.details_of(call))
        except Exception as error:
            self._process.note_exception(f"looking {call.rpc} up", error)
            call.finish(StatusCode.UNKNOWN, "Error in service handler!")
        else:
            self._submit(call, handler, variables)

    def _intercept(self, index: int, details: Any) -> Any:
        if index == len(self._interceptors):
            return self.find(details)
        continuation = partial(self._intercept, index + 1)
        return self._interceptors[index].intercept_service(continuation, details)

    def _submit(self, call: Incoming, handler: Any, variables: contextvars.Context | None) -> None:
        if handler is None:
            call.finish(StatusCode.UNIMPLEMENTED, "Method not found!")
        elif self.listener.admit(call):
            work = partial(self._serve, call, handler, variables)
            try:
                if type(self._pool) is ThreadPoolExecutor:
                    self._pool.enqueue(work)
                else:
                    self._pool.submit(work)
            except (RuntimeError, AttributeError):
                self._process.machine.give_up(
                    f"the thread pool of node {self._process.view.id}'s server takes no work"
                )

    def _serve(self, call: Incoming, handler: Any, variables: contextvars.Context | None) -> None:
        kernel = self._process.kernel
        thread = kernel.current
        assert thread
        thread.serves, getcurrent().gr_context = call, variables
        if kernel.preempter:
            kernel.point()
        try:
            if handler.request_streaming:
                self._answer(call, handler, Requests(call, handler.request_deserializer))
            elif (request := _only_request(call, handler.request_deserializer)) is not None:
                self._answer(call, handler, request)
        except ProcessEnded:
            raise
        except BaseException as error:  # The pool swallows it, and the call stays open.
            self._process.note_exception(f"its handler for {call.rpc}", error)
        thread.serves = None
        self.listener.release(call)

    def _answer(self, call: Incoming, handler: Any, request: Any) -> None:
        context, doing = Context(call, self.thread), "calling application"
        try:
            if not handler.response_streaming:
                response = (handler.unary_unary or handler.stream_unary)(request, context)
                if self._process.kernel.preempter:
                    self._process.kernel.point()
                data = _serialized(call, context, response, handler.response_serializer)
                context.finish(_OK, "", data)
                return
            behavior = handler.unary_stream or handler.stream_stream
            send = _Sender(call, context, handler.response_serializer)
            if getattr(behavior, "experimental_non_blocking", False):
                behavior(request, context, send)
                return
            responses, doing = behavior(request, context), "iterating responses"
            while self._process.kernel.round():
                send(next(responses, None))
                if not call.is_active:
                    return
        except Exception as error:
            if call.is_active and not context.aborted:
                self._process.note_exception(f"its handler for {call.rpc}", error)
            context.finish(StatusCode.UNKNOWN, f"Exception {doing}: {error}")


class _Sender:
    """Sends one response of a stream, or ends the stream if that is None."""

    def __init__(self, call: Incoming, context: Context, serialize: Codec) -> None:
        self._call, self._context, self._serialize = call, context, serialize

    def __hash__(self) -> int:
        return hash(self._context)

    def __call__(self, response: Any) -> None:
        call, context = self._call, self._context
        if response is None:
            context.finish(_OK, "")
        elif (data := _serialized(call, context, response, self._serialize)) is not None:
            call.reply(data)
            call.process.kernel.point()


def _only_request(call: Incoming, parse: Codec) -> Any:
    """Waits for a unary request. Returns None if the call is over, so no handler runs."""
    while call.is_active:
        if call.messages:
            return call.read(parse)
        if call.half_closed:
            details = f'"{call.path}" requires exactly one request message.'
            call.finish(StatusCode.UNIMPLEMENTED, details)
        else:
            call.watch_deadline()
            call.wait()
    return None


def _serialized(call: Incoming, context: Context, response: Any, serialize: Codec) -> bytes | None:
    """Serialises a response. If that fails, it ends the call and returns None."""
    try:
        data = serialize(response) if serialize else response
    except Exception:
        data = None
    if isinstance(data, bytes):
        return data
    if data is not None:
        call.process.escape("a response that is not serialised")
    if context.code() is None:
        what = "None" if response is None else f"a {type(response).__name__}"
        call.process.incarnation.log(
            f"(its handler for {call.rpc} gave {what} in place of a message)"
        )
    context.finish(StatusCode.INTERNAL, "Failed to serialize response!")
    return None
