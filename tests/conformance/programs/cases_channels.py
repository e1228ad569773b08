"""Channels of threaded grpcio: how they connect, back off, retry and close."""

import json
import queue
import time

import echo_pb2_grpc
import grpc
from echo_pb2 import Note
from grpc import ChannelConnectivity, StatusCode
from observing import Stopwatch, escapes, raised
from serving import Gate, code_of, notes, outcome, serve, start, stub_at, texts, vacant_address

HELLO = Note(text="hello")
QUICK = [("grpc.initial_reconnect_backoff_ms", 100), ("grpc.max_reconnect_backoff_ms", 100)]
SLOW = [("grpc.initial_reconnect_backoff_ms", 100_000)]


def case_nobody_listens():
    stub = stub_at(vacant_address())
    code, details = outcome(stub.Unary, HELLO)
    yield code, details.startswith("failed to connect to all"), "Connection refused" in details
    yield stub.Unary.future(HELLO).code(), code_of(list, stub.Download(HELLO))
    yield code_of(stub.Upload, notes("a")), code_of(list, stub.Chat(notes("a")))


def case_spellings_of_an_address():
    port = serve().rpartition(":")[2]
    for host in ("localhost", "dns:///localhost", "ipv4:127.0.0.1", "dns:127.0.0.1"):
        yield stub_at(f"{host}:{port}").Unary(HELLO).text


def case_wait_for_ready():
    stub, watch = stub_at(address := vacant_address(), QUICK), Stopwatch()
    yield code_of(stub.Unary, HELLO, timeout=0.2, wait_for_ready=True), watch.shows(0.2)
    future = stub.Unary.future(HELLO, wait_for_ready=True)
    replies = stub.Chat(notes("ab"), wait_for_ready=True)
    yield outcome(future.result, 0.1)
    serve(address)
    yield future.result().text, texts(replies)


def case_the_usual_back_off():
    stub, watch = stub_at(address := vacant_address()), Stopwatch()
    yield code_of(stub.Unary, HELLO)
    serve(address)
    yield stub.Unary(HELLO, wait_for_ready=True).text, watch.shows(0.8, 1.2)


def case_options_for_the_back_off():
    first, longest = "grpc.initial_reconnect_backoff_ms", "grpc.max_reconnect_backoff_ms"
    for options, seconds in (
        ([(first, 1)], 0.1),
        ([(longest, 200)], 0.2),
        ([(first, 300), (first, 100)], 0.3),
        ([(first, "100"), ("grpc.min_reconnect_backoff_ms", 100)], 1.0),
    ):
        stub, watch = stub_at(address := vacant_address(), options), Stopwatch()
        code_of(stub.Unary, HELLO)
        serve(address)
        stub.Unary(HELLO, wait_for_ready=True)
        yield watch.shows(0.8 * seconds, 1.2 * seconds)
    yield outcome(stub_at, address, {first: 5}), outcome(stub_at, address, [(first, None)])


def case_channels_that_are_alike_share_their_back_off():
    failed = stub_at(address := vacant_address(), SLOW)
    yield code_of(failed.Unary, HELLO)
    serve(address)
    yield code_of(failed.Unary, HELLO), code_of(stub_at(address, SLOW).Unary, HELLO)
    yield code_of(stub_at(address).Unary, HELLO)


def case_a_channel_with_a_pool_of_its_own():
    options = [*SLOW, ("grpc.use_local_subchannel_pool", 1)]
    failed = stub_at(address := vacant_address(), options)
    yield code_of(failed.Unary, HELLO)
    serve(address)
    yield code_of(stub_at(address, options).Unary, HELLO)


def case_a_channel_for_each_call_has_no_back_off():
    def closed():
        with grpc.insecure_channel(address, SLOW) as channel:
            return echo_pb2_grpc.EchoStub(channel).Unary(HELLO)

    def dropped():
        return stub_at(address, SLOW).Unary(HELLO)

    for call in (closed, dropped):
        unused = grpc.insecure_channel(address := vacant_address(), SLOW)
        yield code_of(call)
        serve(address)
        watch = time.monotonic()
        while code_of(call) == "UNAVAILABLE":  # gRPC frees a channel in the background.
            time.sleep(0.1)
        yield time.monotonic() - watch < 60, unused.close()


def case_closing():
    with grpc.insecure_channel(serve(Unary=(gate := Gate()))) as channel:
        stub = echo_pb2_grpc.EchoStub(channel)
        future, replies, heard = stub.Unary.future(HELLO), stub.Download(HELLO), queue.Queue()
        future.add_done_callback(lambda done: heard.put(done.code()))
        gate.entered.acquire()
        yield next(replies).text
    yield outcome(future.result), future.cancelled(), heard.get(), replies.code()
    yield code_of(next, replies), channel.close(), isinstance(channel, grpc.Channel)
    yield raised(stub.Unary, HELLO), raised(stub.Unary.future, HELLO), raised(stub.Download, HELLO)


def case_closing_one_channel_leaves_the_others_open():
    kept = stub_at(address := serve(Unary=(gate := Gate())))
    future = kept.Unary.future(HELLO)
    with grpc.insecure_channel(address) as channel:
        yield echo_pb2_grpc.EchoStub(channel).Upload(notes("a")).text
    gate.opened.set()
    yield future.result().text


def case_channel_ready_future():
    channel, heard = grpc.insecure_channel(address := vacant_address(), QUICK), queue.Queue()
    ready, given_up = grpc.channel_ready_future(channel), grpc.channel_ready_future(channel)
    ready.add_done_callback(lambda done: heard.put(done is ready))
    watch = Stopwatch()
    yield outcome(ready.result, timeout=0.2), watch.shows(0.2), ready.done(), ready.running()
    yield given_up.cancel(), outcome(given_up.result)
    serve(address)
    yield ready.result(), heard.get(), ready.cancel(), grpc.channel_ready_future(channel).result()


def case_subscribe():
    def next_state():
        state = states.get()
        return next_state() if state is ChannelConnectivity.CONNECTING else state  # It is brief.

    channel, states = grpc.insecure_channel(address := vacant_address(), QUICK), queue.Queue()
    channel.subscribe(states.put)
    yield next_state(), outcome(states.get, timeout=0.1)
    yield code_of(echo_pb2_grpc.EchoStub(channel).Unary, HELLO), next_state()
    server, _ = start(address)
    yield next_state()
    other = grpc.insecure_channel(address, QUICK)
    other.subscribe(states.put)
    yield next_state(), other.unsubscribe(states.put)
    server.stop(None)
    yield next_state(), channel.unsubscribe(states.put), channel.unsubscribe(print)
    yield code_of(echo_pb2_grpc.EchoStub(channel).Unary, HELLO), outcome(states.get, timeout=0.1)


def case_options_that_change_nothing_here():
    options = [
        ("grpc.keepalive_time_ms", 100_000),
        ("grpc.keepalive_timeout_ms", 50_000),
        ("grpc.keepalive_permit_without_calls", True),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.enable_http_proxy", 0),
        ("grpc.enable_retries", 0),
        ("grpc.lb_policy_name", "pick_first"),
        ("grpc.so_reuseport", 0),
        ("grpc.max_concurrent_streams", 100),
    ]
    yield stub_at(serve(settings={"options": options}), options).Unary(HELLO).text


def configured(address, *options, name=None, **config):
    config = {"methodConfig": [{"name": [name or {}], **config}]}
    return stub_at(address, [("grpc.service_config", json.dumps(config)), *options])


RETRY = {
    "maxAttempts": 3,
    "initialBackoff": "0.05s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}


def case_a_retry_policy():
    def unary(request, context):
        attempts.append(request.text)
        if request.text == "committed":
            context.send_initial_metadata([("a", "b")])
        if request.text == "other":
            context.abort(StatusCode.ABORTED, "")
        if request.text != "twice" or len(attempts) < 3:
            context.abort(StatusCode.UNAVAILABLE, "")
        return request

    address = serve(Unary=unary, Upload=lambda all, c: unary(Note(text="".join(texts(all))), c))
    stub, attempts, watch = configured(address, retryPolicy=RETRY), [], Stopwatch()
    yield code_of(stub.Upload, notes("twice")), attempts, watch.shows(0.12, 0.18)
    for text in ("twice", "always", "other", "committed"):
        attempts = []
        yield code_of(stub.Unary, Note(text=text)), attempts
    for other in (
        configured(address, ("grpc.enable_retries", 0), retryPolicy=RETRY),
        configured(address, name={"service": "other.Service"}, retryPolicy=RETRY),
        configured(address, name={"service": "conformance.Echo"}, retryPolicy=RETRY),
        configured(address, retryPolicy={**RETRY, "maxAttempts": 9, "maxBackoff": "0.01s"}),
    ):
        attempts = []
        yield code_of(other.Unary, HELLO), len(attempts)


def case_a_retry_policy_where_nobody_listens():
    stub, watch = configured(vacant_address(), retryPolicy=RETRY), Stopwatch()
    yield code_of(stub.Unary, HELLO), watch.shows(0.12, 0.18)
    stub = configured(vacant_address(), retryPolicy={**RETRY, "initialBackoff": "1s"})
    yield code_of(stub.Unary, HELLO, timeout=0.1)


def case_wait_for_ready_in_a_service_config():
    stub = configured(vacant_address(), waitForReady=True)
    yield code_of(stub.Unary, HELLO, timeout=0.2), code_of(stub.Unary, HELLO, wait_for_ready=False)


@escapes("grpc.service_config")
def case_hedging():
    yield configured(serve(), hedgingPolicy={"maxAttempts": 2})


@escapes("TLS")
def case_a_secure_channel():
    yield grpc.secure_channel("localhost:1", None)


@escapes("the address 'node2:50051'")
def case_a_host_that_is_no_node():
    yield stub_at("node2:50051").Unary(HELLO)


@escapes("grpc.lb_policy_name")
def case_load_balancing():
    yield stub_at(serve(), [("grpc.lb_policy_name", "round_robin")])


@escapes("_channel")
def case_the_private_state_of_a_channel():
    yield grpc.insecure_channel(serve())._channel.check_connectivity_state(True)


@escapes("_channel")
def case_the_private_channel_of_a_stub():
    yield stub_at(serve()).Unary._channel.target()
