"""Servers of threaded grpcio, their handlers and their thread pools."""

import contextvars
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import echo_pb2_grpc
import grpc
from echo_pb2 import Note, Number
from grpc import StatusCode
from observing import Stopwatch, escapes, raised
from serving import (
    Echo,
    Gate,
    code_of,
    notes,
    outcome,
    serve,
    start,
    stub_at,
    stub_for,
    texts,
    vacant_address,
)

HELLO = Note(text="hello")


def answer_of(handler):
    return outcome(stub_for(Unary=handler).Unary, HELLO)


def case_an_rpc_that_is_not_overridden():
    yield answer_of(echo_pb2_grpc.EchoServicer().Unary)


def case_handlers_that_go_wrong():
    async def coroutine(request, context):
        return request

    def generator(request, context):
        yield request

    yield answer_of(lambda request, context: {}["key"])
    yield answer_of(lambda request, context: next(iter(())))
    for reply in (None, "text", Number(value=1), Note):
        yield answer_of(lambda request, context, reply=reply: reply)
    yield answer_of(coroutine), answer_of(generator), code_of(answer_of, lambda request: request)


def case_a_handler_that_passes_a_failed_call_on():
    other = stub_at(vacant_address())
    code, details = answer_of(lambda request, context: other.Unary(request))
    yield code, details.splitlines()[:2]


def case_sys_exit_in_a_handler_leaves_its_call_open():
    stub = stub_for(workers=1, Unary=lambda request, context: sys.exit(1))
    yield code_of(stub.Unary, HELLO, timeout=0.3), stub.Upload(notes("ab")).text


def case_streaming_handlers_that_go_wrong():
    def after_one(last):
        def download(request, context):
            yield request
            yield last()

        return download

    handlers = [after_one(last) for last in (lambda: 1 / 0, lambda: None, lambda: "text")]
    handlers += [lambda request, context, reply=reply: reply for reply in (None, [HELLO])]
    for handler in handlers:
        yield outcome(texts, stub_for(Download=handler).Download(HELLO))


def case_statuses():
    def handler(code, details, then):
        def unary(request, context):
            if code is not None:
                context.set_code(code)
            if details is not None:
                context.set_details(details)
            return then()

        return unary

    for code in (None, StatusCode.ABORTED, 5):
        for details in (None, "why 100 % é", b"bytes", ValueError("no text")):
            yield [answer_of(handler(code, details, then)) for then in (Note, dict, lambda: 1 / 0)]
    yield answer_of(handler(StatusCode.OK, None, lambda: 1 / 0))


def case_abort():
    def caught(request, context):
        error = raised(context.abort, StatusCode.ABORTED, "caught")
        seen.append((error, context.code(), context.details(), context.is_active()))
        return request

    def with_trailers(request, context):
        context.set_trailing_metadata([("leader", "3")])
        context.abort(StatusCode.FAILED_PRECONDITION, "")

    seen = []
    yield answer_of(caught), seen
    yield answer_of(lambda request, context: context.abort(StatusCode.OK, "fine"))
    yield answer_of(lambda request, context: context.abort(StatusCode.INTERNAL, KeyError(1)))
    yield dict(stub_for(Unary=with_trailers).Unary.future(HELLO).trailing_metadata())
    yield code_of(answer_of, lambda request, context: context.cancel() or request)


def case_what_a_context_knows():
    stub = stub_for(Unary=(gate := Gate()))
    calls = []
    for timeout in (None, 600):
        calls.append(stub.Unary.future(HELLO, timeout))
        gate.entered.acquire()
    endless, limited = gate.contexts
    yield endless.time_remaining() > 1e18, 400 < limited.time_remaining() < 610
    yield endless.peer().rpartition(":")[0], endless.peer() == limited.peer()
    yield endless.code(), endless.details(), endless.trailing_metadata(), endless.is_active()
    yield endless.peer_identities(), endless.peer_identity_key()
    yield isinstance(endless, grpc.ServicerContext)


def case_callbacks_of_a_context():
    heard, contexts = queue.Queue(), []

    def unary(request, context):
        contexts.append(context)
        context.add_callback(lambda: 1 / 0)
        context.add_callback(lambda: heard.put(context.is_active()))
        context.add_callback(lambda: heard.put("second"))
        return request

    yield answer_of(unary), heard.get(), heard.get(), contexts[0].add_callback(print)


def case_a_handler_outlives_its_deadline():
    heard = queue.Queue()

    def unary(request, context):
        while context.is_active():
            time.sleep(0.01)
        heard.put(context.time_remaining() < 0.1)
        return request

    stub, timeout = stub_for(Unary=unary), 0.1
    while True:  # On a busy machine the deadline may pass before the handler begins.
        code, timeout = code_of(stub.Unary, HELLO, timeout), 2 * timeout
        if (seen := outcome(heard.get, timeout=timeout)) != "Empty":
            break
    yield code, seen


def case_a_stream_of_requests_that_is_cancelled():
    heard, told = queue.Queue(), threading.Event()

    def upload(requests, context):
        context.add_callback(told.set)
        heard.put(next(requests).text)
        told.wait()
        heard.put([raised(next, requests), raised(next, requests)])
        heard.put(raised(context.send_initial_metadata, ()))

    (outbox := queue.Queue()).put(HELLO)
    future = stub_for(Upload=upload).Upload.future(iter(outbox.get, None))
    yield heard.get(), future.cancel(), heard.get(), heard.get()


def case_requests_may_be_read_by_another_thread():
    def chat(requests, context):
        inbox = queue.Queue()
        threading.Thread(target=lambda: [*map(inbox.put, requests), inbox.put(None)]).start()
        yield from iter(inbox.get, None)

    yield texts(stub_for(Chat=chat).Chat(notes("abc")))


def case_an_answer_before_the_last_request():
    (outbox := queue.Queue()).put(HELLO)
    yield stub_for(Upload=lambda requests, _: next(requests)).Upload(iter(outbox.get, None)).text


def case_a_generator_is_closed_when_its_call_is_cancelled():
    closed = threading.Event()

    def download(request, context):
        try:
            while True:
                yield request
                time.sleep(0.01)
        finally:
            closed.set()

    replies = stub_for(Download=download).Download(HELLO)
    yield next(replies).text, replies.cancel(), closed.wait()


def case_a_full_pool_queues_calls_and_skips_those_that_have_ended():
    channel = grpc.insecure_channel(serve(workers=2, Unary=(gate := Gate())))
    stub = echo_pb2_grpc.EchoStub(channel)
    running = [stub.Unary.future(HELLO) for _ in range(2)]
    yield gate.entered.acquire(), gate.entered.acquire()
    queued, cancelled = map(stub.Unary.future, notes("qc"))
    yield code_of(stub.Unary, Note(text="expired"), timeout=0.2), cancelled.cancel()
    # Looking an rpc up takes no worker, and the server hears of these after the two endings.
    for _ in range(3):
        yield code_of(channel.unary_unary("/other/Rpc"), b"")
    gate.opened.set()
    yield [each.result().text for each in (*running, queued)], gate.heard


def case_a_handler_that_calls_its_own_full_server():
    def unary(request, context):
        return Note(text=code_of(stub.Upload, notes("a"), timeout=0.2))

    stub = stub_for(workers=1, Unary=unary)
    yield stub.Unary(HELLO).text


def case_an_open_stream_keeps_its_worker():
    stub, outbox = stub_for(workers=1), queue.Queue()
    replies = stub.Chat(iter(outbox.get, None))
    outbox.put(HELLO)
    yield next(replies).text, code_of(stub.Unary, HELLO, timeout=0.2)
    outbox.put(None)
    yield stub.Unary(HELLO).text


def case_maximum_concurrent_rpcs():
    stub = stub_for(Unary=(gate := Gate()), settings={"maximum_concurrent_rpcs": 1})
    first = stub.Unary.future(HELLO)
    gate.entered.acquire()
    yield outcome(stub.Unary, HELLO), first.cancel(), code_of(stub.Unary, HELLO)
    gate.opened.set()
    while code_of(stub.Unary, HELLO) == "RESOURCE_EXHAUSTED":
        time.sleep(0.01)
    yield "admitted"


def case_each_call_has_its_own_context_variables():
    variable, gate = contextvars.ContextVar("variable", default="unset"), Gate()

    def unary(request, context):
        before = variable.get()
        variable.set("set")
        gate(request, context)
        return Note(text=before)

    stub = stub_for(workers=1, Unary=unary)
    futures = [stub.Unary.future(HELLO) for _ in range(2)]
    time.sleep(0.05)
    gate.opened.set()
    yield [each.result().text for each in futures]


def case_server_interceptors():
    seen, user = [], contextvars.ContextVar("user")

    class Watch(grpc.ServerInterceptor):
        def intercept_service(self, continuation, details):
            seen.append((details.method, isinstance(details, grpc.HandlerCallDetails)))
            return continuation(details)

    class Guard(grpc.ServerInterceptor):
        def intercept_service(self, continuation, details):
            user.set(name := dict(details.invocation_metadata)["user"])
            if name == "stranger":
                return grpc.unary_unary_rpc_method_handler(
                    lambda request, context: context.abort(StatusCode.UNAUTHENTICATED, "who?")
                )
            return None if name == "nobody" else continuation(details)

    settings = {"interceptors": [Watch(), Guard()]}
    stub = stub_for(settings=settings, Unary=lambda request, context: Note(text=user.get()))
    for name in ("friend", "stranger", "nobody"):
        yield outcome(stub.Unary, HELLO, metadata=[("user", name)])
    yield outcome(stub.Unary, HELLO), seen


def case_a_callback_that_blocks_holds_up_the_whole_server():
    entered, release = threading.Event(), threading.Event()

    def upload(requests, context):
        context.add_callback(lambda: (entered.set(), release.wait()))
        return HELLO

    stub = stub_for(Upload=upload)
    future = stub.Upload.future(notes(""))
    yield entered.wait(), code_of(stub.Unary, HELLO, timeout=0.2)
    release.set()
    yield stub.Unary(HELLO).text, future.result().text


def case_handlers_as_older_stubs_register_them():
    handler = grpc.unary_unary_rpc_method_handler(
        Echo().Unary, Note.FromString, Note.SerializeToString
    )

    class Any(grpc.GenericRpcHandler):
        def service(self, details):
            return grpc.unary_unary_rpc_method_handler(lambda *_: details.method.encode())

    server = grpc.server(thread_pool=ThreadPoolExecutor(max_workers=2))
    named = grpc.method_handlers_generic_handler("old.Echo", {"Unary": handler})
    server.add_generic_rpc_handlers((named,))
    channel = grpc.insecure_channel(f"localhost:{server.add_insecure_port('localhost:0')}")
    server.start()
    method = channel.unary_unary(
        "/old.Echo/Unary",
        request_serializer=Note.SerializeToString,
        response_deserializer=Note.FromString,
    )
    yield method(HELLO).text, outcome(channel.unary_unary("/other/Rpc"), b"")
    server.add_generic_rpc_handlers([Any()])
    yield method(HELLO).text, outcome(channel.unary_unary("/other/Rpc"), b"")
    yield outcome(server.add_generic_rpc_handlers, [Echo()]), raised(server.start)


def case_several_ports_and_servers():
    server = grpc.server(ThreadPoolExecutor(1))
    echo_pb2_grpc.add_EchoServicer_to_server(Echo(), server)
    ports = [server.add_insecure_port("127.0.0.1:0") for _ in range(2)]
    server.start()
    other = stub_for(Unary=lambda request, context: Note(text="other"))
    yield [stub_at(f"localhost:{port}").Unary(HELLO).text for port in ports], len(set(ports))
    yield other.Unary(HELLO).text, isinstance(server, grpc.Server)


def case_a_port_that_is_bound_holds_calls_until_the_start():
    server = grpc.server(ThreadPoolExecutor(1))
    echo_pb2_grpc.add_EchoServicer_to_server(Echo(), server)
    channel = grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    future = echo_pb2_grpc.EchoStub(channel).Unary.future(HELLO)
    yield outcome(future.result, 0.1), outcome(grpc.channel_ready_future(channel).result, 0.1)
    server.start()
    yield outcome(future.result)


def case_stopping_at_once():
    server, address = start(vacant_address(), Unary=(gate := Gate()))
    stub = stub_at(address)
    future = stub.Unary.future(HELLO)
    gate.entered.acquire()
    watch = Stopwatch()
    yield server.wait_for_termination(0.1), watch.shows(0.1)
    yield server.stop(None).is_set(), server.wait_for_termination(), gate.contexts[0].is_active()
    yield future.code(), code_of(stub.Unary, HELLO), server.stop(5).is_set()


def case_stopping_with_a_grace_that_is_enough():
    server, address = start(vacant_address(), Unary=(gate := Gate()))
    future = stub_at(address).Unary.future(HELLO)
    gate.entered.acquire()
    stopped = server.stop(600)
    yield stopped.wait(0.1), code_of(stub_at(address).Unary, HELLO) in ("UNAVAILABLE", "CANCELLED")
    gate.opened.set()
    yield future.result().text, stopped.wait(100), server.wait_for_termination()


def case_stopping_with_a_grace_that_runs_out():
    server, address = start(Unary=(gate := Gate()))
    future = stub_at(address).Unary.future(HELLO)
    gate.entered.acquire()
    watch = Stopwatch()
    yield server.stop(grace=0.2).wait(), watch.shows(0.2), future.code()


def case_stopping_waits_for_calls_and_not_for_handlers():
    server, address = start(Unary=(gate := Gate()))
    future = stub_at(address).Unary.future(HELLO)
    gate.entered.acquire()
    stopped = server.stop(600)
    yield future.cancel(), stopped.wait(100)


def case_stopping_before_the_start():
    server = grpc.server(ThreadPoolExecutor(1))
    yield server.stop(0).is_set(), server.wait_for_termination(0.05)


def case_a_new_server_on_the_same_port():
    server, address = start(vacant_address())
    stub = stub_at(address)
    yield stub.Unary(HELLO).text, server.stop(0).wait()
    serve(address, Unary=lambda request, context: Note(text="new"))
    while (reply := code_of(stub.Unary, HELLO)) == "UNAVAILABLE":
        time.sleep(0.05)
    yield reply


def case_a_server_that_nothing_keeps_stops():
    stub = stub_at(start(vacant_address())[1])
    while code_of(stub.Unary, HELLO) != "UNAVAILABLE":
        time.sleep(0.1)
    yield "stopped"


def case_the_health_service():
    from grpc_health.v1 import health, health_pb2, health_pb2_grpc

    server, servicer = grpc.server(ThreadPoolExecutor(1)), health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    channel = grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    stub, request = health_pb2_grpc.HealthStub(channel), health_pb2.HealthCheckRequest
    yield stub.Check(request()).status, outcome(stub.Check, request(service="store"))
    changes = stub.Watch(request(service="store"))
    yield next(changes).status, stub.Check(request()).status
    servicer.set("store", health_pb2.HealthCheckResponse.NOT_SERVING)
    yield next(changes).status, changes.cancel()


def case_the_reflection_service():
    from grpc_reflection.v1alpha import reflection, reflection_pb2, reflection_pb2_grpc

    server = grpc.server(ThreadPoolExecutor(1))
    reflection.enable_server_reflection(["conformance.Echo", reflection.SERVICE_NAME], server)
    channel = grpc.insecure_channel(f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}")
    server.start()
    request = reflection_pb2.ServerReflectionRequest(list_services="")
    (reply,) = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(
        iter([request])
    )
    yield [each.name for each in reply.list_services_response.service]


@escapes("two servers on one port")
def case_a_port_that_is_shared():
    yield serve(serve())


@escapes("a server on 'unix:socket'")
def case_a_unix_socket():
    yield serve("unix:socket")


@escapes("grpc.max_connection_age_ms")
def case_a_server_that_ends_its_connections():
    yield serve(settings={"options": [("grpc.max_connection_age_ms", 100)]})
