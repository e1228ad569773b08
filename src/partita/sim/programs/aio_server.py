"""A stand-in for the compiled server beneath `grpc.aio.server`."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextvars import copy_context
from functools import partial
from types import FrameType
from typing import Any

from grpc import StatusCode, aio

from partita.sim.programs.aio_context import Context, Rpc, SyncContext
from partita.sim.programs.calls import Incoming
from partita.sim.programs.connections import GrpcProcess
from partita.sim.programs.event_loop import EventLoop, Task
from partita.sim.programs.grpc_server import Handlers
from partita.sim.programs.listener import Listener


class Server(Handlers):
    """Takes the place of `cygrpc.AioServer`. Each call is a task, which its caller can cancel."""

    def __init__(
        self,
        process: GrpcProcess,
        loop: EventLoop,
        pool: Any,
        handlers: Any,
        interceptors: Any,
        options: Any,
        most_calls: int | None,
    ) -> None:
        if most_calls is not None and most_calls <= 0:
            raise ValueError("maximum_concurrent_rpcs should be a positive integer")
        super().__init__(process, pool, handlers, interceptors)
        self._loop = loop
        self._listener = Listener(process, self._accept, options, most_calls)
        self._started = self._stopping = self._calls_ended = False
        self._tasks: dict[Task, Rpc] = {}
        self._stopped = loop.create_future()
        self._variables = copy_context()

    def add_registered_method_handlers(self, handlers: Mapping[str, Any]) -> None:
        if not self._started:
            self.register(handlers)

    def add_insecure_port(self, address: bytes) -> int:
        return self._listener.bind(address.decode())

    def add_secure_port(self, address: bytes, credentials: object) -> int:
        self._process.escape("TLS")

    def is_running(self) -> bool:
        return self._started and not (self._stopping or self._process.kernel.dead)

    async def start(self) -> None:
        if self._stopping:
            raise aio.UsageError("Server not in ready state")
        if not self._started:
            self._started, self._variables = True, copy_context()
            # It waits for the server's own loop, and so fails on any other, as grpcio's does.
            listening = self._loop.create_future()
            self._loop.call_soon(self._listen, listening)
            await listening

    def _listen(self, listening: asyncio.Future[None]) -> None:
        self._listener.start()
        if not listening.done():
            listening.set_result(None)

    async def shutdown(self, grace_s: float | None) -> None:
        if self._started:
            self._stopping = True
            self._listener.stop(grace_s, partial(self._loop.post, self._note_calls_ended))
            await self._stopped

    def _note_calls_ended(self) -> None:
        self._calls_ended = True
        self._stop_if_idle()

    def _stop_if_idle(self) -> None:
        if self._calls_ended and not (self._tasks or self._stopped.done()):
            self._stopped.set_result(None)

    async def wait_for_termination(self, timeout_s: float | None) -> bool:
        if timeout_s is None:
            await self._stopped
            return False
        done, _ = await asyncio.wait([self._stopped], timeout=timeout_s)
        return not done

    # One call.

    def _accept(self, call: Incoming) -> None:
        call.watch_deadline()
        self._loop.post(partial(self._begin, call))

    def _begin(self, call: Incoming) -> None:
        rpc = Rpc(self._loop, call)
        task = self._loop.create_task(self._serve(rpc), context=self._variables.copy())
        assert isinstance(task, Task)
        task.serves, self._tasks[task] = call, rpc
        task.add_done_callback(self._end)
        rpc.cancel_with_call(task)

    def _end(self, task: Any) -> None:
        rpc = self._tasks.pop(task)
        self._listener.release(rpc.call)
        self._stop_if_idle()
        try:
            while rpc.done_callbacks:
                rpc.done_callbacks.pop(0)()
        except Exception as error:
            self._process.note_exception(f"a callback of {rpc.call.rpc}", error)

    async def _serve(self, rpc: Rpc) -> None:
        """Serves one call. As in grpcio, a handler's CancelledError leaves its caller waiting."""
        call = rpc.call
        try:
            handler = self._registered.get(call.path)
            if self._interceptors or not handler:
                handler = await self._look_up(0, self.details_of(call))
            if handler is None:
                rpc.finish(StatusCode.UNIMPLEMENTED, "Method not found!")
            elif self._listener.admit(call):
                await self._answer(rpc, handler)
            if rpc.abort_error:
                raise rpc.abort_error
        except aio.AbortError:
            pass
        except asyncio.CancelledError as error:
            if call.is_active:
                self._process.note_exception(f"its handler for {call.rpc}", error)
        except Exception as error:
            if call.is_active:
                self._process.note_exception(f"its handler for {call.rpc}", error)
            code = StatusCode.UNKNOWN if rpc.code is StatusCode.OK else rpc.code
            rpc.finish(code, f"Unexpected {type(error)}: {error}")

    async def _look_up(self, index: int, details: Any) -> Any:
        if index == len(self._interceptors):
            return self.find(details)
        continuation = partial(self._look_up, index + 1)
        return await self._interceptors[index].intercept_service(continuation, details)

    async def _answer(self, rpc: Rpc, handler: Any) -> None:
        behavior = (
            handler.unary_unary
            or handler.unary_stream
            or handler.stream_unary
            or handler.stream_stream
        )
        context = Context(rpc, handler.request_deserializer, handler.response_serializer)
        is_coroutine = inspect.iscoroutinefunction(behavior)
        is_async = is_coroutine or inspect.isasyncgenfunction(behavior)
        request: Any
        if handler.request_streaming:
            request = _Requests(context) if is_async else self._blocking_requests(context)
        elif (data := await rpc.only_request()) is None:
            return
        else:
            request = context.parse(data)

        if handler.response_streaming:
            if is_coroutine:
                await behavior(request, context)
            elif is_async:
                responses = behavior(request, context)
                async for response in responses:
                    await context.write_from(self._line_of(responses.ag_frame), response)
            else:
                responses = behavior(request, SyncContext(context, self._loop))
                await self._in_pool(rpc, self._write_all, responses, context)
            rpc.require_open()
            rpc.finish(rpc.code, rpc.details)
            return

        if is_async:
            response = await behavior(request, context)
        else:
            sync_context = SyncContext(context, self._loop)
            response = await self._in_pool(rpc, behavior, request, sync_context)
            for callback in sync_context.callbacks:
                callback()
        rpc.require_open()
        message = context.serialize(response) if rpc.code is StatusCode.OK else None
        rpc.finish(rpc.code, rpc.details, message)

    def _line_of(self, frame: FrameType | None) -> str:
        return self._process.program.where(frame) if self._process.machine.detailed else ""

    # Handlers that are not coroutines.

    def _in_pool(self, rpc: Rpc, function: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        def serve() -> Any:
            thread = self._process.kernel.current
            assert thread
            thread.serves = rpc.call
            try:
                return function(*args)
            finally:
                thread.serves = None

        return self._loop.run_in_executor(self._pool, serve)

    def _blocking_requests(self, context: Context) -> Iterator[Any]:
        while True:
            request = asyncio.run_coroutine_threadsafe(context.read(), self._loop).result()
            if request is aio.EOF:
                return
            yield request

    def _write_all(self, responses: Iterator[Any], context: Context) -> None:
        for response in responses:
            where = self._line_of(getattr(responses, "gi_frame", None))
            asyncio.run_coroutine_threadsafe(
                context.write_from(where, response), self._loop
            ).result()


class _Requests(AsyncIterator[Any]):
    def __init__(self, context: Context) -> None:
        self._context = context

    async def __anext__(self) -> Any:
        if (request := await self._context.read()) is aio.EOF:
            raise StopAsyncIteration
        return request
