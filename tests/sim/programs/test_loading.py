"""How a simulated program starts and ends, and that its boots share nothing."""

import pytest

from tests.sim.programs.running import preempted, program, simulate

RESTART = [{"at": 0.2, "crash": 1}, {"at": 0.5, "restart": 1}]
PROTO = 'syntax = "proto3"; message Note {{ string {} = 1; }} service S {{ rpc R(Note) returns (Note); }}'  # noqa: E501


def test_nodes_boots_and_runs_share_nothing():
    solution = program(
        """
        import functools, json, logging, queue, random, signal, sys, threading, helper
        import note_pb2, note_pb2_grpc
        class Counter:
            count = 0
        @functools.cache
        def cached():
            return ME
        owners = (Counter, helper, json, threading, threading.Thread, queue, queue.Queue, grpc, sys,
                  note_pb2, note_pb2.Note, note_pb2_grpc.SServicer, logging.getLogger("named"))
        print([owner for owner in owners if hasattr(owner, "mark")], helper.items)
        print(os.getenv("MARK"), sys.argv, logging.getLevelName(5), logging.root.handlers)
        print(signal.getsignal(signal.SIGTERM).name, threading.excepthook is print)
        for owner in owners:
            owner.mark = ME
        helper.items.append(ME)
        os.environ["MARK"] = str(ME)
        sys.argv.append(ME)
        logging.addLevelName(5, "TRACE")
        logging.basicConfig(format=f"{ME} %(message)s")
        signal.signal(signal.SIGTERM, print)
        threading.excepthook = print
        time.sleep(0.05)
        logging.error({cached(), int(os.environ["MARK"]), *(owner.mark for owner in owners)})
        """,
        {"helper.py": "items = []", "note.proto": PROTO.format("text")},
    )
    fresh = ["[] []", "None ['main.py'] Level 5 []", "SIG_DFL False"]
    for _ in range(2):
        run = simulate(solution, faults=RESTART)
        assert (run.log(1), run.log(2)) == ([*fresh, "1 {1}"] * 2, [*fresh, "2 {2}"])


def test_a_seed_gives_one_run_whatever_ran_before():
    solution = program("""
        import argparse, datetime, logging, random, secrets, tempfile, threading, uuid, warnings
        from concurrent.futures import Future
        logging.basicConfig(format="%(asctime)s %(relativeCreated)d %(process)d %(thread)d %(message)s")
        argparse.ArgumentParser().parse_args()
        warnings.warn("once")
        class Peer:
            pass
        kinds = (Peer, Future, threading.Lock, threading.Event, threading.Thread)
        things = {kind(): index for index, kind in enumerate(kinds * 5)}
        def work():
            for _ in range(3):
                logging.error([random.random(), secrets.token_hex(), uuid.uuid4(), uuid.uuid1()])
        for _ in range(3):
            threading.Thread(target=work).start()
        print([things[each] for each in set(things)], tempfile.mkstemp(dir=DATA)[1])
        print(datetime.datetime.strptime(time.strftime("%X"), "%X"), datetime.date.today())
        try:
            1 / 0
        except ZeroDivisionError:
            logging.exception("failed")
    """)  # noqa: E501
    first, other, again = (simulate(solution, preempted(n, by_line=True)) for n in (1, 2, 1))
    assert first.events == again.events
    assert first.log() != other.log()
    assert "    1 / 0" in first.log()


def test_nodes_that_seed_with_the_time_draw_different_numbers():
    run = simulate(program("\nimport random; random.seed(time.time()); print(random.random())"))
    assert run.log(1) != run.log(2)


@pytest.mark.parametrize(
    ("keys", "printed"),
    [
        ("command: python -u app/node.py {id}", "__main__ None ['app/node.py', '1'] far"),
        ("command: python3 -m app.node", "__main__ app ['app/node.py'] app.near"),
        ("command: python -m app", "__main__ app ['app/__main__.py'] app.near"),
        ("command: PYTHONPATH=. exec python app/node.py $NODE_ID", "['app/node.py', '1'] far"),
    ],
)
def test_ways_to_start_a_program(keys, printed):
    node = """
        import os, sys
        if __package__:
            from . import near as helper
        else:
            if "PYTHONPATH" not in os.environ:
                sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
            import far as helper, near
        from listening import server
        print(__name__, __package__, sys.argv, helper.NAME)
        assert sys.modules["__main__"].helper is helper
        server.wait_for_termination()
    """
    files = dict.fromkeys(["app/near.py", "far.py"], "NAME = __name__")
    files |= dict.fromkeys(["app/node.py", "app/__main__.py"], node)
    run = simulate(program("\n", files, keys))
    assert not run.ending
    assert run.log()[0].endswith(printed)


def test_programs_may_have_different_messages_of_one_name():
    for field in ("first", "second"):
        main = "\nimport note_pb2; print(list(note_pb2.Note.DESCRIPTOR.fields_by_name))"
        assert simulate(program(main, {"note.proto": PROTO.format(field)})).log() == [str([field])]


def test_a_module_from_protoc_3_19_and_an_edited_servicer():
    messages = r"""
        # Generated by the protocol buffer compiler.  DO NOT EDIT!
        from google.protobuf import descriptor_pool as _descriptor_pool
        from google.protobuf import message as _message
        from google.protobuf import reflection as _reflection
        from google.protobuf import symbol_database as _symbol_database
        _sym_db = _symbol_database.Default()
        DESCRIPTOR = _descriptor_pool.Default().AddSerializedFile(
            b'\n\nnote.proto"\x14\n\x04Note\x12\x0c\n\x04text\x18\x01 \x01(\tb\x06proto3')
        Note = _reflection.GeneratedProtocolMessageType("Note", (_message.Message,), {
            "DESCRIPTOR": DESCRIPTOR.message_types_by_name["Note"], "__module__": "note_pb2"})
        _sym_db.RegisterMessage(Note)
    """
    services = """
        # Generated by the gRPC Python protocol compiler plugin. DO NOT EDIT!
        import note_pb2 as note__pb2
        calls = []
        class SServicer(object):
            def R(self, request, context):
                calls.append(request)
                return note__pb2.Note(text=str(len(calls)))
    """
    main = """
        import pickle, note_pb2_grpc
        print(pickle.loads(pickle.dumps(note_pb2_grpc.SServicer().R(None, None))).text)
    """
    run = simulate(program(main, {"note_pb2.py": messages, "note_pb2_grpc.py": services}))
    assert run.log(1) == run.log(2) == ["1"]


def test_an_import_waits_for_the_thread_that_runs_the_module():
    main = """
        import threading
        def work():
            import slow
            print(slow.ready)
        for _ in range(2):
            threading.Thread(target=work).start()
    """
    run = simulate(program(main, {"slow.py": "import time; time.sleep(0.1); ready = True"}))
    assert run.log() == ["True", "True"]


def test_standard_input_is_empty_and_a_pause_lasts():
    run = simulate(
        program("""
            import signal
            try:
                input("> ")
            except EOFError:
                print("no input", flush=True)
            signal.pause()
            print("never")
        """)
    )
    assert (run.log(), run.ending) == (["> no input"], "")


def test_a_process_ends_after_its_threads_and_exit_handlers():
    run = simulate(
        program("""
            import atexit, sys, threading
            def outlive():
                threading.main_thread().join()
                try:
                    ThreadPoolExecutor().submit(print)
                except RuntimeError as error:
                    print(error)
            threading.Thread(target=outlive).start()
            threading.Thread(target=time.sleep, args=[100], daemon=True).start()
            atexit.register(print, "at exit")
            sys.excepthook = lambda kind, error, traceback: print("hook", error)
            raise KeyError(1)
        """)
    )
    late = "cannot schedule new futures after interpreter shutdown"
    assert run.log() == ["hook 1", late, "at exit"]
    assert run.ending == "failed: the node's process ended: KeyError: 1"
