"""Which schedules the simulator can choose, what it says of a deadlock, and where it gives up."""

import io

import pytest

from partita.model.choices import Preemption, Schedule
from partita.model.trace import Preempted, Waiting
from partita.report.waits import may_be_stuck
from partita.runner.simulator_worker import SimulatorWorker
from tests.sim.programs.running import Run, preempted, program, simulate, trial_of


def outputs(solution, *, by_line=False):
    runs = (simulate(solution, preempted(seed, by_line=by_line)) for seed in range(20))
    return {" ".join(run.log()) for run in runs}


_REAL_LOCK = "lock = os.sys.modules['_thread'].allocate_lock(); lock.acquire()\nlock.acquire()"
ADDING = """
import threading
lock, total = threading.Lock(), 0
def add():
    global total
    for _ in range(3):
        {}
threads = [threading.Thread(target=add) for _ in range(2)]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
print(total)
"""


@pytest.mark.parametrize(
    ("adding", "by_line", "loses"),
    [
        ("before = abs(total)\n        total = before + 1", True, True),
        ("before = abs(total)\n        total = before + 1", False, False),
        ("with lock: before = total\n        with lock: total = before + 1", False, True),
        ("with lock:\n            before = total\n            total = before + 1", True, False),
        ("total += 1", True, False),
    ],
)
def test_updates_are_lost_only_where_a_thread_may_be_held_up(adding, by_line, loses):
    assert (outputs(program(ADDING.format(adding)), by_line=by_line) != {"6"}) == loses


def test_threads_held_at_one_place_go_on_together_at_all_nodes():
    solution = program("""
        def count():
            for number in range(40):
                time.sleep(0.007)
                latest = number
        count()
    """)
    schedule = Schedule(0, preemption=Preemption(1, 0.04, by_line=True, only_at="main.py:5"))
    held = simulate(solution, schedule).of_kind(Preempted)
    assert {(each.node, each.where) for each in held} == {(1, "main.py:5"), (2, "main.py:5")}
    for each in held:
        ticks = (each.time + each.seconds) / 0.04
        assert ticks == pytest.approx(round(ticks))


def test_any_waiter_may_get_a_lock():
    solution = program("""
        import threading
        lock = threading.Lock()
        with lock:
            for name in "abc":
                threading.Thread(target=lambda name=name: lock.acquire() and print(name)).start()
                time.sleep(0.1)
    """)
    assert (simulate(solution).log(), outputs(solution)) == (["a"], {"a", "b", "c"})


def test_a_loop_that_watches_the_clock_stays_punctual():
    solution = program("""
        import threading
        def beat():
            global heard
            while time.monotonic() < began + 30:
                heard = time.monotonic()
                time.sleep(0.9)
        began = heard = time.monotonic()
        threading.Thread(target=beat).start()
        while True:
            silence = time.monotonic() - heard
            if silence > 1:
                break
        print(round(time.monotonic() - began), silence < 1.07)
    """)
    assert simulate(solution, nodes=[1], duration=35).log() == ["31 True"]


def test_a_deadlock_names_threads_lines_locks_and_queues():
    run = simulate(
        program("""
            import queue, threading
            first = threading.Lock()
            second = threading.RLock()
            inbox, pool = queue.Queue(), ThreadPoolExecutor(1, "senders")
            def take(one, other):
                with one:
                    time.sleep(0.1)
                    other.acquire()
            threading.Thread(target=take, args=(first, second), name="A").start()
            threading.Thread(target=take, args=(second, first), name="B").start()
            pool.submit(lambda: inbox.get())
            pool.submit(print).result()
        """)
    )
    assert run.waits() == [
        ("main.py:13", "MainThread waits for a future to be done"),
        ("main.py:9", "A waits for the lock second, which B took at main.py:7 and still holds"),
        ("main.py:9", "B waits for the lock first, which A took at main.py:7 and still holds"),
        ("main.py:12", "senders_0 waits for an item from an empty queue"),
        ("", "the only thread of senders, made at main.py:5, is busy, with 1 more call queued"),
    ]


def test_an_error_that_a_pool_keeps_to_itself_is_noted():
    solution = program("""
        def fail(key):
            time.sleep(0.1)
            return {}[key]
        ThreadPoolExecutor().submit(fail, "unheard")
        ThreadPoolExecutor().submit(fail, "heard").exception()
    """)
    assert simulate(solution).log() == [
        "(a function that it gave to a thread pool raised KeyError: 'unheard' at main.py:4)"
    ]


def test_the_error_of_a_task_that_is_kept_and_never_awaited_is_noted():
    solution = program("""
        import asyncio
        async def fail(key):
            return {}[key]
        async def main():
            kept = asyncio.create_task(fail("unheard"), name="beat")
            await asyncio.gather(fail("heard"), return_exceptions=True)
            await asyncio.sleep(1e6)
        asyncio.run(main())
    """)
    assert simulate(solution).log() == ["(the task beat raised KeyError: 'unheard' at main.py:4)"]


def test_a_sleeper_is_listed_only_if_others_wait_for_it():
    solution = program("""
        import asyncio, threading
        def poll(*_):
            while True:
                time.sleep(0.3)
        async def tick():
            time.sleep(1e6)
        polling = grpc.server(ThreadPoolExecutor(1))
        rpcs = {"Poll": grpc.unary_unary_rpc_method_handler(poll)}
        polling.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Own", rpcs)])
        channel = grpc.insecure_channel(f"localhost:{polling.add_insecure_port('localhost:0')}")
        polling.start()
        call = channel.unary_unary("/Own/Poll").future(b"")
        threading.Thread(target=poll).start()
        asyncio.run(tick())
    """)
    waits = [each for each in simulate(solution).of_kind(Waiting) if each.node == 1]
    assert len(waits) == 3
    assert sorted(each.what for each in waits if may_be_stuck(each)) == [
        "Task-1 waits for the end of a sleep, which blocks the event loop",
        "ThreadPoolExecutor-1_0, serving Poll, waits for the end of a sleep",
    ]


def test_a_thread_that_catches_everything_still_ends_with_its_process():
    solution = program("""
        for _ in range(10**12):
            try:
                time.sleep(0.3)
                print("alive")
            except:
                pass
    """)
    run = simulate(solution, faults=[{"at": 0.5, "crash": 1}], duration=0.6)
    assert (run.log(), run.ending) == (["alive"], "")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("n = 0\nwhile True: n += 1", "main.py:3 uses a loop that computes for seconds"),
        pytest.param("sum(range(10**12))", "main.py:2", marks=pytest.mark.soak),
        pytest.param(_REAL_LOCK, "main.py:3", marks=pytest.mark.soak),
    ],
)
def test_what_would_hold_the_simulator_up_leaves_it(code, words):
    with SimulatorWorker("bully", program(f"\n{code}")) as worker:
        ending = Run(worker.simulate(trial_of(nodes=[1])).events).ending
    assert ending.startswith(f"left: {words}")


def test_a_breakpoint_stops_in_any_thread(monkeypatch, capsys):
    solution = program("""
        import threading
        def work(number):
            breakpoint()
            time.sleep(0.1)
            print("went on")
        if ME == 1:
            threading.Thread(target=work, args=[6], name="worker").start()
        for _ in range(9):
            time.sleep(0.03)
    """)
    commands = ["p number * 7", "next", "p threading.current_thread().name * 2", "where", "c"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(commands) + "\n"))
    with SimulatorWorker("bully", solution, debugging=True) as worker:
        run = Run(worker.simulate(trial_of(preempted(1, by_line=True))).events)
    shown = capsys.readouterr().err
    assert "s) 42" in shown and "(node 1 at 0.1" in shown and "workerworker" in shown
    assert "kernel.py" not in shown
    assert (run.log(), run.ending) == (["went on"], "")
