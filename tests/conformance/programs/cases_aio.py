"""`grpc.aio`: the four kinds of call, errors, cancellation, servers, channels and interceptors."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import echo_pb2_grpc
import grpc
from echo_pb2 import Note
from grpc import StatusCode, aio
from observing import Stopwatch, escapes, raised


class Echo(echo_pb2_grpc.EchoServicer):
    async def Unary(self, note, context):
        return note

    async def Download(self, note, context):
        for letter in note.text:
            yield Note(text=letter)

    async def Upload(self, notes, context):
        return Note(text="".join([note.text async for note in notes]))

    async def Chat(self, notes, context):
        while (note := await context.read()) is not aio.EOF:
            await context.write(note)


@asynccontextmanager
async def serving(client_interceptors=None, **keywords):
    """Yields a stub. A keyword that names an rpc is its handler, and others are the server's."""
    echo = Echo()
    vars(echo).update({name: keywords.pop(name) for name in list(keywords) if name.istitle()})
    server = aio.server(**keywords)
    echo_pb2_grpc.add_EchoServicer_to_server(echo, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    await server.start()
    async with aio.insecure_channel(address, interceptors=client_interceptors) as channel:
        stub = echo_pb2_grpc.EchoStub(channel)
        stub.server, stub.channel, stub.address = server, channel, address
        yield stub
    await server.stop(None)


async def outcome(awaitable):
    try:
        result = await awaitable
    except aio.AioRpcError as error:
        return error.code().name, error.details()
    except (Exception, asyncio.CancelledError) as error:
        return type(error).__name__, str(error)
    return getattr(result, "text", result)


async def code_of(awaitable):
    """For errors whose details gRPC's core words in more than one way."""
    return (await outcome(awaitable))[0]


async def texts(call):
    found = []

    async def read():
        async for note in call:
            found.append(note.text)

    return found, await outcome(read())


def notes(text):
    return [Note(text=letter) for letter in text]


class Stuck:
    """A handler that waits until it is let go, and tells how it has ended."""

    def __init__(self):
        self.began, self.go, self.endings = asyncio.Event(), asyncio.Event(), asyncio.Queue()

    async def handle(self, note, context):
        self.began.set()
        try:
            await self.go.wait()
        except asyncio.CancelledError:
            self.endings.put_nowait(("cancelled", context.cancelled(), context.done()))
            raise
        return note


async def case_four_kinds():
    async def slowly(text):
        for note in notes(text):
            await asyncio.sleep(0.01)
            yield note

    async with serving() as stub:
        call = stub.Unary(Note(text="a"))
        yield call.done(), call.time_remaining(), await outcome(call), await outcome(call)
        yield call.done(), call.cancel(), await call.code(), await call.details()
        yield await texts(stub.Download(Note(text="abc")))
        yield await outcome(stub.Upload(notes("abc"))), await outcome(stub.Upload(slowly("de")))
        yield await texts(stub.Chat(slowly("abc")))
        yield [note.text for note in await asyncio.gather(*map(stub.Unary, notes("abc")))]


async def case_read_and_write():
    async with serving() as stub:
        chat = stub.Chat()
        await chat.wait_for_connection()
        for note in notes("ab"):
            await chat.write(note)
            yield await outcome(chat.read())
        yield await outcome(texts(chat))
        await chat.done_writing()
        yield await chat.read(), await chat.read(), await chat.code()
        yield await outcome(chat.write(Note()))
        upload = stub.Upload()
        await upload.write(Note(text="c"))
        await upload.done_writing()
        yield await outcome(upload)


async def case_a_status_waits_behind_its_messages():
    ended = asyncio.Event()

    async def download(note, context):
        context.add_done_callback(lambda context: ended.set())
        yield Note(text="a")
        yield Note(text="b")
        await context.abort(StatusCode.ABORTED, "enough")

    async with serving(Download=download) as stub:
        call = stub.Download(Note())
        await ended.wait()
        await asyncio.sleep(0.05)
        yield call.done(), [await outcome(call.read()) for _ in range(3)]


async def case_how_a_handler_fails():
    async def unary(note, context):
        if "code" in note.text:
            context.set_code(StatusCode.NOT_FOUND)
            context.set_details("set")
        if "abort" in note.text:
            await context.abort(StatusCode.ABORTED, trailing_metadata=(("why", "so"),))
        if "raise" in note.text:
            raise KeyError("k")
        if "number" in note.text:
            context.set_details(5)
        return None if "none" in note.text else note

    async with serving(Unary=unary) as stub:
        for text in ("code", "abort", "code abort", "raise", "code raise", "code none", "number"):
            call = stub.Unary(Note(text=text))
            yield text, await outcome(call), list(await call.trailing_metadata())
        yield await code_of(stub.Unary(Note(text="none")))
        yield await outcome(stub.channel.unary_unary("/conformance.Echo/Other")(b""))
        yield await outcome(stub.Unary("no note"))


async def case_an_abort_that_is_not_awaited_does_nothing():
    async def unary(note, context):
        context.abort(StatusCode.ABORTED, "unheard").close()
        return note

    async with serving(Unary=unary) as stub:
        yield await outcome(stub.Unary(Note(text="a")))


async def case_handlers_of_the_wrong_kind():
    async def yields(note, context):
        yield note

    async def returns(note, context):
        return notes("ab")

    async with serving(Unary=yields, Download=returns) as stub:
        yield await code_of(stub.Unary(Note())), await texts(stub.Download(Note()))


async def case_metadata():
    async def unary(note, context):
        given = dict(context.invocation_metadata())
        await context.send_initial_metadata([("first", given["key"])])
        context.set_trailing_metadata([("last-bin", given["key-bin"])])
        again = await outcome(context.send_initial_metadata(()))
        return Note(text=f"{again} {context.peer()[:5]} {context.time_remaining()}")

    async with serving(Unary=unary) as stub:
        call = stub.Unary(Note(), metadata=aio.Metadata(("key", "a"), ("key-bin", b"\0")))
        yield await outcome(call)
        yield (await call.initial_metadata())["first"], list(await call.trailing_metadata())


async def case_a_deadline_cancels_the_handler():
    stuck = Stuck()
    async with serving(Unary=stuck.handle) as stub:
        watch = Stopwatch()
        yield await code_of(stub.Unary(Note(), timeout=0.05)), watch.shows(0.05)
        yield await code_of(stub.Unary(Note(), timeout=0))
    stuck = Stuck()
    async with serving(Unary=stuck.handle) as stub:
        while not stuck.began.is_set():
            code = await code_of(stub.Unary(Note(), timeout=0.2))
        yield code, await stuck.endings.get()


async def case_cancelling_reaches_the_handler():
    stuck = Stuck()

    async def close(call):
        await stub.channel.close()

    async def cancel(call):
        call.cancel()

    async with serving(Unary=stuck.handle) as stub:
        for end in (cancel, lambda call: outcome(asyncio.wait_for(call, 0.01)), close):
            stuck.began.clear()
            call = stub.Unary(Note())
            await stuck.began.wait()
            await end(call)
            yield await outcome(call), call.cancelled(), await call.details()
            yield await stuck.endings.get()
        yield raised(stub.Unary, Note()), stub.channel.get_state()


async def case_a_cancelled_stream_ends_its_handler():
    endings = asyncio.Queue()

    async def chat(notes, context):
        try:
            async for note in notes:
                yield note
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            endings.put_nowait("cancelled")
            raise

    async def download(note, context):
        try:
            while True:
                yield note
                await asyncio.sleep(0.01)
        finally:
            endings.put_nowait("closed")

    async with serving(Chat=chat, Download=download) as stub:
        call = stub.Chat()
        await call.write(Note(text="a"))
        yield await outcome(call.read()), call.cancel(), await outcome(call.read())
        yield await endings.get()
        call = stub.Download(Note(text="b"))
        yield await outcome(call.read()), call.cancel(), await endings.get()


async def case_a_failing_iterator_cancels_its_call():
    async def failing():
        yield Note()
        raise KeyError

    async with serving() as stub:
        call = stub.Upload(failing())
        yield await outcome(call), await call.code()


async def case_a_call_that_is_never_awaited_goes_on():
    heard = asyncio.Queue()

    async def unary(note, context):
        await asyncio.sleep(0.02)
        heard.put_nowait(note.text)
        return note

    async with serving(Unary=unary) as stub:
        stub.Unary(Note(text="dropped"))
        yield await heard.get()
        stub.Unary(Note(text="watched")).add_done_callback(lambda call: heard.put_nowait("done"))
        yield await heard.get(), await heard.get()
        echo_pb2_grpc.EchoStub(aio.insecure_channel(stub.address)).Unary(Note(text="no channel"))
        yield await heard.get()


async def case_sync_handlers():
    def unary(note, context):
        if note.text:
            context.abort(StatusCode.ABORTED, str(hasattr(context, "is_active")))
        return Note(text=threading.current_thread().name.partition("_")[0])

    def chat(notes, context):
        yield from notes
        raise KeyError("k")

    def upload(notes, context):
        return Note(text="".join(note.text for note in notes))

    for pool in (None, ThreadPoolExecutor(2, "own")):
        async with serving(
            Unary=unary, Chat=chat, Upload=upload, migration_thread_pool=pool
        ) as stub:
            yield await outcome(stub.Unary(Note())), await outcome(stub.Unary(Note(text="a")))
            yield await texts(stub.Chat(notes("ab"))), await outcome(stub.Upload(notes("cd")))


async def case_a_blocking_stub_blocks_its_own_server():
    async with serving() as stub:
        blocking = echo_pb2_grpc.EchoStub(grpc.insecure_channel(stub.address))
        yield (await asyncio.to_thread(blocking.Unary, Note(text="a"))).text
        try:
            blocking.Unary(Note(), timeout=0.1)
        except grpc.RpcError as error:
            yield error.code()


async def case_too_many_calls():
    stuck = Stuck()
    async with serving(Unary=stuck.handle, maximum_concurrent_rpcs=1) as stub:
        first = stub.Unary(Note(text="a"))
        await stuck.began.wait()
        yield await outcome(stub.Unary(Note()))
        stuck.go.set()
        yield await outcome(first)


async def case_stop_ends_calls_after_the_grace():
    for grace_s in (None, 0.1):
        stuck = Stuck()
        async with serving(Unary=stuck.handle) as stub:
            yield await stub.server.wait_for_termination(0.01)
            call = stub.Unary(Note())
            await stuck.began.wait()
            watch = Stopwatch()
            await stub.server.stop(grace_s)
            yield watch.shows(grace_s or 0), await code_of(call), await stuck.endings.get()
            yield await stub.server.wait_for_termination(), await code_of(stub.Unary(Note()))
            yield await outcome(stub.server.start())


async def case_stop_lets_a_call_finish():
    stuck = Stuck()
    async with serving(Unary=stuck.handle) as stub:
        call = stub.Unary(Note(text="a"))
        await stuck.began.wait()
        asyncio.get_running_loop().call_later(0.05, stuck.go.set)
        watch = Stopwatch()
        await stub.server.stop(60)
        yield watch.shows(0.05), await outcome(call)


async def case_a_server_that_starts_late():
    server = aio.server()
    echo_pb2_grpc.add_EchoServicer_to_server(Echo(), server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    async with aio.insecure_channel(address) as channel:
        stub = echo_pb2_grpc.EchoStub(channel)
        yield channel.get_state()
        call = stub.Unary(Note(text="a"), wait_for_ready=True)
        chat = stub.Chat(notes("b"), wait_for_ready=True)
        await asyncio.sleep(0.05)
        yield call.done()
        await server.start()
        await channel.channel_ready()
        yield channel.get_state(), await outcome(call), await texts(chat)
    await server.stop(None)


async def case_nobody_listens():
    async with aio.insecure_channel("127.0.0.1:1") as channel:
        stub = echo_pb2_grpc.EchoStub(channel)
        yield await code_of(stub.Unary(Note())), channel.get_state()
        yield await code_of(stub.Download(Note()).read()), await code_of(stub.Upload(notes("a")))
        yield await code_of(stub.Chat().write(Note()))
        yield await code_of(stub.Chat().wait_for_connection())
        yield await code_of(stub.Download(Note()).wait_for_connection())
        yield await code_of(stub.Unary(Note(), wait_for_ready=True, timeout=0.05))


def case_a_channel_belongs_to_its_first_loop():
    async def call():
        return (await outcome(stub.Unary(Note())))[0]

    asyncio.set_event_loop(asyncio.new_event_loop())
    stub = echo_pb2_grpc.EchoStub(aio.insecure_channel("127.0.0.1:1"))
    yield asyncio.run(call())


async def case_interceptors():
    order = []

    class Guard(aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            order.append(details.method)
            if ("token", "right") in details.invocation_metadata:
                return await continuation(details)
            return grpc.unary_unary_rpc_method_handler(self.refuse)

        async def refuse(self, request, context):
            await context.abort(StatusCode.UNAUTHENTICATED, "no token")

    class Retry(aio.UnaryUnaryClientInterceptor):
        async def intercept_unary_unary(self, continuation, details, request):
            order.append(await (await continuation(details, request)).code())
            metadata = aio.Metadata(("token", "right"))
            return await continuation(details._replace(metadata=metadata), request)

    class Upper(aio.StreamStreamClientInterceptor):
        async def intercept_stream_stream(self, continuation, details, requests):
            details.metadata.add("token", "right")
            call = await continuation(details, requests)
            return (Note(text=note.text.upper()) async for note in call)

    async with serving([Retry(), Upper()], interceptors=[Guard()]) as stub:
        yield await outcome(stub.Unary(Note(text="a"))), await texts(stub.Chat(notes("bc")))
        yield order


async def case_health():
    from grpc_health.v1 import health, health_pb2, health_pb2_grpc

    server, servicer = aio.server(), health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    async with aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        stub, request = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest
        yield (await stub.Check(request())).status, await code_of(stub.Check(request(service="x")))
        watch = stub.Watch(request())
        yield (await watch.read()).status
        await servicer.enter_graceful_shutdown()
        yield (await watch.read()).status
    await server.stop(None)


@escapes("two writes at once on one stream")
async def case_two_writes_at_once():
    async with serving() as stub:
        yield await asyncio.gather(*map(stub.Chat().write, notes("ab")))
