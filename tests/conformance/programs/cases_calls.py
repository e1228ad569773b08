"""Calls of threaded grpcio, as their caller sees them."""

import collections
import queue
import threading
import time

import echo_pb2_grpc
import grpc
from echo_pb2 import Note
from observing import Stopwatch, escapes, raised
from serving import Gate, code_of, notes, outcome, serve, stub_at, stub_for, texts, vacant_address

HELLO = Note(text="hello")


def refuse(request, context):
    context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")


def case_all_four_kinds():
    stub = stub_for()
    yield stub.Unary(HELLO).text, stub.Unary(request=Note()).text
    for letters in ("abc", ""):
        yield texts(stub.Download(Note(text=letters)))
        yield stub.Upload(notes(letters)).text, stub.Upload.future(notes(letters)).result().text
        yield texts(stub.Chat(request_iterator=notes(letters)))


def case_a_conversation():
    outbox = queue.Queue()
    replies = stub_for().Chat(iter(outbox.get, None))
    for note in notes("ab"):
        outbox.put(note)
        yield next(replies).text, replies.is_active()
    outbox.put(None)
    yield list(replies), replies.code(), list(replies)


def case_with_call():
    stub = stub_for()
    for reply, call in (stub.Unary.with_call(HELLO, 600), stub.Upload.with_call(notes("ab"))):
        yield reply.text, call.code(), call.details(), call.result().text, str(call)
        yield call.is_active(), call.cancel(), call.time_remaining(), call.trailing_metadata()


def case_wrong_arguments():
    stub = stub_for()
    for request in (None, "text", Note):
        yield outcome(stub.Unary, request), outcome(stub.Unary.future, request)
        yield outcome(stub.Download, request), outcome(stub.Upload, iter([request]))
    yield outcome(stub.Unary), outcome(stub.Unary.future), outcome(stub.Unary, HELLO, deadline=1)
    yield outcome(stub.Unary, HELLO, timeout="1"), outcome(stub.Upload, [HELLO])
    yield hasattr(stub.Download, "future"), hasattr(stub.Chat, "with_call")


def case_the_error_of_a_blocking_call():
    try:
        stub_for(Unary=refuse).Unary(HELLO)
    except grpc.RpcError as error:
        kinds = grpc.Call, grpc.Future, grpc._channel._InactiveRpcError, grpc._channel._Rendezvous
        yield type(error).__name__, [isinstance(error, kind) for kind in kinds]
        yield str(error).splitlines()[:3], "debug_error_string" in repr(error)
        yield error.code(), error.details(), "no such thing" in error.debug_error_string()
        yield error.done(), error.cancelled(), error.cancel(), error.exception() is error
        yield error.initial_metadata(), error.trailing_metadata()


def case_the_error_of_a_future():
    future = stub_for(Unary=refuse).Unary.future(HELLO)
    yield future.exception() is future, outcome(future.result), future.traceback() is not None
    yield type(future).__name__, isinstance(future, grpc._channel._Rendezvous)
    yield str(future).splitlines()[:3], future.cancelled(), future.done()


def case_a_future_that_is_waiting():
    future = stub_for(Unary=(gate := Gate())).Unary.future(HELLO)
    gate.entered.acquire()
    yield future.done(), future.running(), future.is_active(), str(future), future.time_remaining()
    watch = Stopwatch()
    yield outcome(future.result, 0.1), outcome(future.exception, timeout=0), watch.shows(0.1)
    gate.opened.set()
    while not future.done():
        pass
    yield future.result().text, future.exception(), future.traceback(), future.cancel()


def case_cancelling_a_future():
    future = stub_for(Unary=(gate := Gate())).Unary.future(HELLO)
    gate.entered.acquire()
    heard, told = queue.Queue(), threading.Event()
    future.add_done_callback(lambda done: heard.put(done.cancelled()))
    yield gate.contexts[0].add_callback(told.set), future.cancel(), future.cancel()
    yield outcome(future.result), outcome(future.exception), future.code(), future.details()
    yield heard.get(), told.wait(), gate.contexts[0].is_active()


def case_done_callbacks():
    future, heard = stub_for(Unary=(gate := Gate())).Unary.future(HELLO), queue.Queue()
    caller = threading.current_thread()
    future.add_done_callback(lambda done: 1 / 0)
    future.add_done_callback(lambda done: heard.put(threading.current_thread() is caller))
    future.add_done_callback(lambda done: heard.put(done.result().text))
    yield future.add_callback(lambda: heard.put("last"))
    gate.opened.set()
    yield heard.get(), heard.get(), heard.get()
    future.add_done_callback(lambda done: heard.put(threading.current_thread() is caller))
    yield heard.get_nowait(), future.add_callback(print)


def case_a_callback_that_blocks_holds_up_the_futures_of_its_channel():
    address = serve(Unary=(gate := Gate()))
    stub, entered, release = stub_at(address), threading.Event(), threading.Event()
    stub.Unary.future(HELLO).add_done_callback(lambda done: (entered.set(), release.wait()))
    gate.opened.set()
    entered.wait()
    second = stub.Unary.future(HELLO)
    yield stub.Unary(HELLO).text, stub_at(address).Unary.future(HELLO).result().text
    yield outcome(second.result, 0.2), second.done()
    release.set()
    yield second.result().text


def case_a_dropped_future_is_cancelled():
    stub, told = stub_for(Unary=(gate := Gate())), threading.Event()
    future = stub.Unary.future(HELLO)
    gate.entered.acquire()
    gate.contexts[0].add_callback(told.set)
    yield told.wait(0.05)
    del future
    yield told.wait()


def case_a_dropped_future_that_is_not_yet_sent_never_is():
    address = vacant_address()
    stub = stub_at(address, [("grpc.initial_reconnect_backoff_ms", 100)])
    stub.Unary.future(Note(text="dropped"), wait_for_ready=True)
    (gate := Gate()).opened.set()
    serve(address, Unary=gate)
    yield stub.Unary(HELLO, wait_for_ready=True).text, gate.heard


def case_a_callback_keeps_its_future_and_its_channel():
    address, heard = serve(Unary=(gate := Gate())), queue.Queue()
    stub_at(address).Unary.future(HELLO).add_done_callback(lambda f: heard.put(outcome(f.result)))
    gate.entered.acquire()
    gate.opened.set()
    yield heard.get()


def case_leaving_a_stream_cancels_it():
    told = threading.Event()

    def endless(request, context):
        context.add_callback(told.set)
        while True:
            yield request
            time.sleep(0.01)

    for reply in stub_for(Download=endless).Download(HELLO):
        yield reply.text
        break
    yield told.wait()


def case_deadlines():
    stub = stub_for(Unary=Gate(), Download=Gate())
    for call in (stub.Unary, lambda *args: stub.Unary.future(*args).result()):
        watch = Stopwatch()
        yield code_of(call, HELLO, 0.2), watch.shows(0.2)
    yield code_of(list, stub.Download(HELLO, timeout=0.1))
    yield code_of(stub.Upload, iter(queue.Queue().get, None), timeout=0.1)
    yield [code_of(stub.Unary, HELLO, timeout=seconds) for seconds in (0, -1)]
    yield 0 < stub.Unary.future(HELLO, timeout=600).time_remaining() < 601


def case_deadlines_that_are_far_off():
    stub = stub_for()
    yield [code_of(stub.Unary, HELLO, timeout=s) for s in (1e6, 1e9, 1e10, 9e18, float("inf"))]


def case_a_stream_ends_only_once_it_is_read():
    ended = threading.Event()

    def download(request, context):
        context.add_callback(ended.set)
        return notes("ab")

    stub = stub_for(Download=download)
    replies = stub.Download(HELLO)
    ended.wait()
    yield outcome(replies.exception, 0.1), next(replies).text
    yield replies.cancel(), outcome(next, replies)
    replies = stub.Download(HELLO, timeout=0.2)
    yield replies.code(), code_of(next, replies)


def case_replies_before_an_error():
    def download(request, context):
        yield from notes("ab")
        refuse(request, context)

    replies = stub_for(Download=download).Download(HELLO)
    time.sleep(0.2)
    yield [outcome(next, replies) for _ in range(4)]


def case_an_iterator_of_requests_that_raises():
    def requests():
        yield HELLO
        raise ValueError

    stub = stub_for()
    yield outcome(stub.Upload, requests()), code_of(list, stub.Chat(requests()))


def case_requests_are_not_read_ahead_of_the_connection():
    taken = []
    requests = (taken.append(note.text) or note for note in notes("abcdef"))
    future = stub_at(vacant_address()).Upload.future(requests, wait_for_ready=True)
    yield outcome(future.result, 0.2), len(taken) <= 1


def case_messages_that_cannot_be_parsed():
    address = serve()
    channel, write = grpc.insecure_channel(address), Note.SerializeToString
    yield outcome(channel.unary_unary("/conformance.Echo/Unary"), b"\xff")
    yield outcome(channel.stream_unary("/conformance.Echo/Upload"), iter([b"\xff"]))
    method = channel.unary_unary("/conformance.Echo/Unary", write, lambda data: 1 / 0)
    yield outcome(method, HELLO), method.future(HELLO).code()
    method = channel.unary_stream("/conformance.Echo/Download", write, lambda data: 1 / 0)
    yield outcome(list, method(HELLO))
    yield outcome(channel.unary_unary("/conformance.Echo/Other"), b"")
    yield code_of(channel.stream_unary("/conformance.Echo/Unary"), iter([]))


def case_metadata_in_both_directions():
    def unary(request, context):
        given = context.invocation_metadata()
        context.send_initial_metadata([("first", "1")])
        context.set_trailing_metadata([("last", "2"), ("last-bin", b"\0")])
        own = [(each.key, each.value) for each in given if each.key != "user-agent"]
        agent = dict(given)["user-agent"].partition("/")[0]
        return Note(text=repr((own, agent, raised(context.send_initial_metadata, ()))))

    sent = ("a", "1"), ("b-bin", b"\xff"), ("a", "2"), (b"c", b"3"), ["d", ""]
    reply, call = stub_for(Unary=unary).Unary.with_call(HELLO, metadata=sent)
    yield reply.text, [tuple(each) for each in call.initial_metadata()]
    yield [(each.key, each.value) for each in call.trailing_metadata()]


def case_wrong_metadata():
    stub = stub_for()
    for pair in (("Id", "1"), ("id", 1), ("id", "é"), ("a b", "1"), ("", "1"), ("id-bin", "1")):
        yield pair, outcome(stub.Unary, HELLO, metadata=[pair])
    yield outcome(lambda: stub.Unary.future(HELLO, metadata=[("Id", "1")]).code())
    yield outcome(lambda: list(stub.Chat(notes("a"), metadata=[("Id", "1")])))
    yield [outcome(stub.Unary, HELLO, metadata=each) for each in ({"node": "1"}, ("node", "1"))]
    yield [outcome(stub.Unary, HELLO, metadata=[pair]) for pair in (("a", None), (1, "a"))]


def case_initial_metadata_comes_before_the_reply():
    gate = Gate()

    def unary(request, context):
        context.send_initial_metadata([("early", "yes")])
        return gate(request, context)

    future = stub_for(Upload=lambda _, context: unary(HELLO, context)).Upload.future(notes(""))
    yield dict(future.initial_metadata()), future.done()


def case_limits_on_messages():
    large, small = Note(text="x" * (4 << 20)), Note(text="x" * 200)
    yield code_of(stub_for().Unary, large)
    for way in ("send", "receive"):
        options = [(f"grpc.max_{way}_message_length", 100)]
        for stub in (stub_at(serve(), options), stub_for(settings={"options": options})):
            code, details = outcome(stub.Unary, small)
            yield way, code, "message larger than max (203 vs. 100)" in details
            yield stub.Unary(HELLO).text
            yield code_of(list, stub.Chat(iter([small])))
    options = [("grpc.max_receive_message_length", -1)]
    yield stub_at(serve(settings={"options": options}), options).Unary(large) == large


def case_limits_on_metadata():
    def unary(request, context):
        context.abort(grpc.StatusCode.ABORTED, request.text)

    stub = stub_for(Unary=unary)
    for text in ("x" * 7_000, "x" * 17_000):
        yield code_of(stub.Unary, Note(text=text)), code_of(stub.Unary, HELLO, None, [("a", text)])


def case_compression():
    channel = grpc.insecure_channel(serve(), compression=grpc.Compression.Gzip)
    yield echo_pb2_grpc.EchoStub(channel).Unary(HELLO, compression=grpc.Compression.Deflate).text


def case_client_interceptors():
    fields = "method timeout metadata credentials"
    Details, seen = collections.namedtuple("Details", fields), []

    class Tag(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
        def intercept_unary_unary(self, continuation, details, request):
            call = continuation(Details(details.method, None, [("tag", "t")], None), request)
            seen.append((details.method, details.timeout, call.code().name))
            return call

        def intercept_unary_stream(self, continuation, details, request):
            return (Note(text=each.text.upper()) for each in continuation(details, request))

    def unary(request, context):
        if not request.text:
            refuse(request, context)
        return Note(text=dict(context.invocation_metadata())["tag"])

    with grpc.intercept_channel(grpc.insecure_channel(serve(Unary=unary)), Tag()) as channel:
        stub = echo_pb2_grpc.EchoStub(channel)
        yield stub.Unary(HELLO, timeout=600).text, stub.Unary.future(HELLO).result().text
        yield outcome(stub.Unary, Note()), texts(stub.Download(HELLO)), stub.Upload(notes("a")).text
        yield seen, grpc.channel_ready_future(channel).result()


@escapes("_state")
def case_the_private_state_of_an_error():
    yield stub_for(Unary=refuse).Unary.future(HELLO)._state.code


@escapes("grpc.experimental.unary_unary")
def case_a_call_without_a_channel():
    yield echo_pb2_grpc.Echo.Unary(HELLO, serve(), insecure=True)
