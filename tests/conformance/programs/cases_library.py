"""Time, randomness, logging, the environment, imports and other parts of the standard library."""

# ruff: noqa: PTH118, PTH119, PTH120, PTH121, PTH123, PTH208
import argparse
import atexit
import copy
import dataclasses
import datetime
import enum
import functools
import gc
import io
import json
import logging
import logging.config
import logging.handlers
import os
import pickle
import queue
import random
import secrets
import signal
import socket
import sys
import threading
import time
import typing
import uuid
from concurrent import futures

import echo_pb2
from google.protobuf import any_pb2, json_format, timestamp_pb2
from observing import alone, escapes, raised


class Role(enum.Enum):
    FOLLOWER = enum.auto()
    LEADER = enum.auto()


@dataclasses.dataclass(frozen=True, order=True)
class Ballot:
    number: int
    node: "int"


@dataclasses.dataclass
class State:
    role: Role
    ballots: list[Ballot] = dataclasses.field(default_factory=list)
    made: typing.ClassVar[int] = 0


def case_classes_of_its_own():
    class Mixin:
        pass

    class Name(Mixin, str):
        pass

    state = State(Role.LEADER, [Ballot(1, 2)])
    yield state, pickle.loads(pickle.dumps(state)) == state, copy.deepcopy(state) == state
    yield len({Ballot(1, 2), Ballot(1, 2)}), {Ballot(1, 2): "found"}.get(Ballot(1, 2))
    yield Name("a") in {"a"}, raised(hash, state), len({Mixin(), Mixin()})
    yield typing.get_type_hints(Ballot), json.dumps(dataclasses.asdict(state.ballots[0]))


def case_messages():
    note, packed, stamp = echo_pb2.Note(text="a"), any_pb2.Any(), timestamp_pb2.Timestamp()
    yield pickle.loads(pickle.dumps([note])) == [note], copy.deepcopy(note) == note
    packed.Pack(note)
    yield json_format.MessageToDict(packed), json_format.MessageToJson(note, indent=None)
    stamp.GetCurrentTime()
    yield abs(stamp.seconds - time.time()) < 100


def case_all_clocks_agree():
    now = time.time()
    readings = [
        time.time_ns() / 1e9,
        datetime.datetime.now().timestamp(),
        datetime.datetime.today().timestamp(),
        datetime.datetime.now(datetime.UTC).timestamp(),
        time.mktime(time.localtime()),
        time.mktime(time.strptime(time.ctime())),
        time.mktime(time.strptime(time.asctime())),
        time.mktime(time.strptime(time.strftime("%Y-%m-%d %H:%M:%S"), "%Y-%m-%d %H:%M:%S")),
        logging.makeLogRecord({}).created,
    ]
    yield [abs(each - now) < 100 for each in readings]
    yield isinstance(datetime.datetime.now(), datetime.datetime), time.gmtime(0).tm_year
    yield pickle.loads(pickle.dumps(datetime.datetime(2000, 1, 2)))


def case_the_clock_moves():
    class Node:
        clock = time.monotonic

    for clock in (time.time, Node().clock, time.perf_counter_ns):
        first = clock()
        sum(range(1_000))
        yield clock() > first
    began = time.time()
    time.sleep(0.1)
    yield time.time() - began > 0.1, raised(time.sleep, -1), raised(time.sleep, "1")[0]


@alone
def case_randomness():
    random.seed(5)
    yield random.random(), random.randint(1, 100), random.Random(6).sample(range(9), 3)
    random.seed()
    yield len({random.random(), secrets.token_hex(), uuid.uuid4(), uuid.uuid1(), uuid.uuid1()})
    yield len(os.urandom(4)), random.SystemRandom().randrange(1)


def case_logging_from_threads():
    text, logger = io.StringIO(), logging.getLogger(f"{__name__}.threads")
    handler = logging.StreamHandler(text)
    handler.setFormatter(logging.Formatter("%(name)s %(threadName)s %(funcName)s %(message)s"))
    logger.addHandler(handler)
    logger.propagate = False

    def work():
        logger.info("hidden")
        logger.warning("shown %d", 1)

    thread = threading.Thread(target=work, name="worker")
    thread.start()
    thread.join()
    yield text.getvalue()


@alone
def case_logging_to_files():
    class Utc(logging.Formatter):
        converter = time.gmtime

    path = os.path.join(os.environ["DATA_DIR"], "rotating.log")
    yield logging.root.handlers, logging.getLevelName(25)
    logging.addLevelName(25, "NOTICE")
    handler = logging.handlers.RotatingFileHandler(path, maxBytes=40, backupCount=50)
    handler.setFormatter(Utc("%(levelname)s %(message)s%(asctime).0s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    with futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(functools.partial(logging.log, 25), range(20)))
    lines = []
    for name in os.listdir(os.environ["DATA_DIR"]):
        if name.startswith("rotating.log"):
            with open(os.path.join(os.environ["DATA_DIR"], name), encoding="utf-8") as file:
                lines += file
    yield sorted(lines)
    logging.config.dictConfig(
        {"version": 1, "disable_existing_loggers": False, "root": {"level": "WARNING"}}
    )
    yield logging.root.handlers


def case_logging_through_a_queue():
    records, text, logger = queue.Queue(), io.StringIO(), logging.Logger("queued")
    listener = logging.handlers.QueueListener(records, logging.StreamHandler(text))
    logger.addHandler(logging.handlers.QueueHandler(records))
    listener.start()
    logger.error("heard")
    listener.stop()
    yield text.getvalue()


@alone
def case_signals():
    def handler(number, frame):
        pass

    yield signal.signal(signal.SIGTERM, handler), signal.getsignal(signal.SIGTERM) is handler
    yield signal.signal(signal.SIGTERM, signal.SIG_DFL) is handler
    with futures.ThreadPoolExecutor(1) as pool:
        yield pool.submit(raised, signal.signal, signal.SIGINT, handler).result()
    yield atexit.register(handler, 1, 2) is handler, atexit.unregister(handler)


@alone
def case_arguments_and_variables():
    parser = argparse.ArgumentParser()
    parser.add_argument("module")
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--port", type=int, default=1)
    yield parser.parse_args().module, parser.prog, sys.argv[0]
    sys.argv += ["--port", "7"]
    yield parser.parse_args().port
    yield os.getenv("LATE"), os.environ.setdefault("LATE", "1"), os.environ.pop("LATE")


def case_names_of_modules():
    main = sys.modules["__main__"]
    yield __name__, __package__, sys.modules[__name__].Role is Role, hasattr(main, "tell")
    yield os.path.basename(__file__), os.path.samefile(os.path.dirname(__file__), sys.path[0])
    yield raised(__import__, "no_such_library")


def case_what_programs_do_as_they_start():
    import faulthandler
    import multiprocessing
    import platform
    import select  # noqa: F401
    import sqlite3  # noqa: F401
    import subprocess  # noqa: F401
    import warnings
    from http.server import BaseHTTPRequestHandler

    import numpy  # noqa: F401

    class Page(BaseHTTPRequestHandler):
        pass

    faulthandler.enable()
    warnings.filterwarnings("ignore", "nothing")
    sys.setrecursionlimit(5_000)
    sys.stdout.reconfigure(line_buffering=True)
    gc.collect()
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(("127.0.0.1", 9))
        yield probe.getsockname()[0], socket.gethostbyname("localhost")
    yield multiprocessing.cpu_count() > 0, platform.system(), os.getpid() > 0
    yield socket.gethostname() == platform.node(), sys.stdout.isatty()


def case_names_that_are_imported_and_never_used():
    from multiprocessing import Process, Queue, cpu_count
    from multiprocessing.pool import ThreadPool  # noqa: F401
    from select import select  # noqa: F401

    from numpy.linalg import LinAlgError

    def start_all(results: Queue):
        Process().start()

    try:
        yield 1 // 0
    except LinAlgError:
        start_all(Queue())
    except ZeroDivisionError:
        yield cpu_count() > 0


def case_a_deep_recursion():
    def depth(left):
        return left and 1 + depth(left - 1)

    yield depth(950), raised(depth, 10**5)[0]


def case_a_health_service():
    import grpc
    from grpc_health.v1 import health, health_pb2, health_pb2_grpc
    from grpc_reflection.v1alpha import reflection

    server, servicer = grpc.server(futures.ThreadPoolExecutor(2)), health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    reflection.enable_server_reflection([reflection.SERVICE_NAME], server)
    servicer.set("echo", health_pb2.HealthCheckResponse.NOT_SERVING)
    port = server.add_insecure_port("localhost:0")
    server.start()
    with grpc.insecure_channel(f"localhost:{port}") as channel:
        request = health_pb2.HealthCheckRequest(service="echo")
        yield health_pb2_grpc.HealthStub(channel).Check(request).status
    server.stop(None)


def case_metrics():
    import prometheus_client

    server, _ = prometheus_client.start_http_server(0, addr="127.0.0.1")
    calls = prometheus_client.Counter("calls", "Calls.", ["rpc"])
    with prometheus_client.Histogram("took", "Time.").time():
        calls.labels("Get").inc()
    yield prometheus_client.REGISTRY.get_sample_value("calls_total", {"rpc": "Get"})
    server.shutdown()


@escapes("uses a socket")
def case_a_socket():
    yield socket.socket()


@escapes("uses a socket")
def case_a_datagram():
    yield socket.socket(socket.AF_INET, socket.SOCK_DGRAM).sendto(b"", ("127.0.0.1", 9))


@escapes("uses a socket")
def case_a_socket_of_the_c_module():
    import _socket

    yield _socket.socket()


@escapes("uses a socket")
def case_an_http_server():
    from http.server import HTTPServer, SimpleHTTPRequestHandler

    yield HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)


@escapes("uses another process")
def case_a_subprocess_whose_errors_are_all_caught():
    import subprocess

    while True:
        try:
            yield subprocess.run(["true"])
        except:  # noqa: E722
            continue


@escapes("uses another process")
def case_a_process_pool():
    yield futures.ProcessPoolExecutor()


@escapes("uses multiprocessing.Process")
def case_multiprocessing():
    from multiprocessing import Process

    yield Process()


@escapes("uses multiprocessing.Process")
def case_a_subclass_of_process():
    from multiprocessing import Process

    class Node(Process):
        pass

    yield


@escapes("uses the library numpy")
def case_a_constant_of_another_library():
    from numpy import inf

    yield min(1, inf)


@escapes("uses the library numpy")
def case_another_library():
    import numpy

    yield numpy.zeros(1)


@escapes("uses sqlite3")
def case_sqlite():
    import sqlite3

    yield sqlite3.connect(":memory:")


@escapes("uses a signal")
def case_a_signal_to_itself():
    yield os.kill(os.getpid(), 0)


@escapes("uses the library _thread")
def case_a_real_lock():
    import _thread

    yield _thread.allocate_lock()
