"""Threads, locks, queues and thread pools."""

import copy
import itertools
import queue
import sched
import sys
import threading
import time
from concurrent import futures

from observing import Stopwatch, alone, escapes, raised


def started(target, *args, **options):
    thread = threading.Thread(target=target, args=args, **options)
    thread.start()
    return thread


def in_a_thread(function):
    with futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def case_the_life_of_a_thread():
    go, seen = threading.Event(), []

    def work(number, *, word):
        go.wait()
        seen.append((number, word, threading.current_thread().name, threading.get_ident()))

    thread = threading.Thread(target=work, args=(1,), kwargs={"word": "a"}, name="w", daemon=True)
    yield thread.is_alive(), thread.ident, thread.daemon, raised(thread.join)
    thread.start()
    yield thread.is_alive(), thread in threading.enumerate(), raised(thread.start)
    yield raised(setattr, thread, "daemon", False)
    watch = Stopwatch()
    yield thread.join(0.1), thread.is_alive(), watch.shows(0.1)
    go.set()
    thread.join()
    yield thread.is_alive(), thread in threading.enumerate(), seen == [(1, "a", "w", thread.ident)]
    yield threading.Thread(target=work).name.partition(" ")[2]
    yield raised(threading.current_thread().join)


def case_a_subclass_of_thread():
    class Worker(threading.Thread):
        def __init__(self):
            super().__init__(daemon=True)
            self.stop, self.process, self.name = threading.Event(), [], "worker"

        def run(self):
            self.process.append(threading.current_thread() is self)
            self.process.append(threading.Thread().daemon)

        def finish(self):
            self.process.append("finished")

        _finish = finish

    class Forgetful(threading.Thread):
        def __init__(self):
            pass

    worker = Worker()
    worker.start()
    worker.join()
    yield worker.process, worker.name, raised(Forgetful().start)


def case_timers():
    fired, watch = queue.Queue(), Stopwatch()
    cancelled = threading.Timer(30, fired.put, ["cancelled"])
    timer = threading.Timer(0.2, fired.put, args=("fired",))
    cancelled.start()
    timer.start()
    cancelled.cancel()
    yield fired.get(), watch.shows(0.2)
    cancelled.join()
    timer.join()
    yield fired.empty(), timer.is_alive(), timer.finished.is_set(), raised(timer.start)

    class Repeating(threading.Timer):
        def run(self):
            while not self.finished.wait(self.interval):
                self.function(*self.args, **self.kwargs)

    repeating = Repeating(0.05, fired.put, [1])
    repeating.start()
    yield [fired.get() for _ in range(3)]
    repeating.cancel()


def case_a_lock():
    lock = threading.Lock()
    yield lock.locked(), raised(lock.release), lock.acquire(), lock.locked(), lock.acquire(False)
    watch = Stopwatch()
    yield lock.acquire(timeout=0.1), watch.shows(0.1), lock.acquire(timeout=0)
    yield raised(lock.acquire, False, 1), raised(lock.acquire, timeout=-2)[0]
    yield in_a_thread(lock.release), lock.locked()
    yield raised(copy.deepcopy, {"lock": lock})


def case_a_reentrant_lock():
    lock = threading.RLock()
    with lock, lock:
        yield in_a_thread(lambda: (lock.acquire(timeout=0.05), raised(lock.release)))
    yield raised(lock.release), in_a_thread(lambda: lock.acquire(blocking=False))


def case_a_worker_keeps_a_reentrant_lock_from_task_to_task():
    lock = threading.RLock()
    with futures.ThreadPoolExecutor(1) as pool:
        yield [pool.submit(lock.acquire, timeout=0.05).result() for _ in range(2)]


def case_a_lock_excludes():
    lock, count = threading.Lock(), [0]

    def add():
        for _ in range(20):
            with lock:
                before = count[0]
                time.sleep(0)
                count[0] = before + 1

    for thread in [started(add) for _ in range(4)]:
        thread.join()
    yield count


def case_a_waiter_is_not_starved():
    for guard in (threading.Lock(), threading.Semaphore()):
        done = threading.Event()

        def hog(guard=guard, done=done):
            while not done.is_set():
                with guard:
                    time.sleep(0.01)
                print(end="\n")

        hogger = started(hog)
        with guard:
            done.set()
        yield hogger.join()


def case_a_condition():
    changed, waiting, woken = threading.Condition(), [], queue.Queue()
    yield raised(changed.wait), raised(changed.notify), raised(changed.notify_all)
    with changed, changed:
        watch = Stopwatch()
        yield changed.wait(0.1), changed.wait_for(lambda: 0, 0.1), watch.shows(0.2)
        yield changed.wait(-1), changed.wait_for(lambda: "now", 0)

    def wait(number):
        with changed:
            waiting.append(number)
            woken.put((number, changed.wait()))

    for number in range(3):
        started(wait, number)
        while number not in waiting:
            time.sleep(0.001)
    with changed:
        changed.notify()
    yield woken.get(), raised(woken.get, timeout=0.05)
    with changed:
        changed.notify_all()
    yield sorted([woken.get(), woken.get()])


def case_conditions_that_share_a_lock():
    lock = threading.Lock()
    first, second = threading.Condition(lock), threading.Condition(lock)
    with lock:
        yield first.notify(), second.wait(0.01), first.acquire(False)
    with threading.Condition(first):
        yield lock.locked()


def case_events_and_semaphores():
    event = threading.Event()
    yield event.wait(0.01), event.wait(0), event.set(), event.wait(), event.clear(), event.is_set()
    yield raised(event.wait, float("inf"))[0]
    semaphore, bounded = threading.Semaphore(2), threading.BoundedSemaphore(1)
    yield [semaphore.acquire(timeout=0.01) for _ in range(3)], semaphore.acquire(False)
    threads = [started(semaphore.acquire) for _ in range(2)]
    semaphore.release(2)
    yield [thread.join() for thread in threads], raised(bounded.release)
    yield raised(threading.Semaphore, -1), raised(semaphore.acquire, False, 1)


def case_a_barrier():
    actions = []
    barrier = threading.Barrier(3, action=lambda: actions.append(1))
    with futures.ThreadPoolExecutor(3) as pool:
        yield sorted(pool.map(lambda _: barrier.wait(), range(3))), actions
    yield raised(barrier.wait, 0.05), barrier.broken


def case_thread_local_data():
    class Own(threading.local):
        shared = "class"

        def __init__(self, first):
            self.items = [first]

    plain, own = threading.local(), Own(1)
    plain.value = 1
    own.items.append(2)
    yield in_a_thread(lambda: (getattr(plain, "value", None), own.items, own.shared))
    yield plain.value, own.items, vars(plain)


@alone
def case_an_error_in_a_thread():
    heard, usual = [], threading.excepthook
    threading.excepthook = lambda it: heard.append((it.exc_type, str(it.exc_value), it.thread.name))
    started(lambda: {}["key"], name="failing").join()
    threading.excepthook = usual
    started(sys.exit, 3).join()
    yield heard, threading.current_thread() is threading.main_thread()


def case_queues():
    for kind in (queue.Queue, queue.LifoQueue, queue.PriorityQueue, queue.SimpleQueue):
        items = kind()
        for item in (2, 3, 1):
            items.put(item)
        yield items.qsize(), [items.get() for _ in range(3)], raised(items.get_nowait)
    small, watch = queue.Queue(1), Stopwatch()
    small.put(1)
    yield raised(small.put, 2, timeout=0.1), watch.shows(0.1), small.full()
    started(lambda: (small.get(), small.task_done()))
    yield small.join(), raised(small.task_done)


def case_futures():
    go = threading.Event()
    with futures.ThreadPoolExecutor(1, thread_name_prefix="pool") as pool:
        first = pool.submit(lambda: go.wait() and threading.current_thread().name)
        dropped, failing = pool.submit(print), pool.submit(int, "x")
        heard = queue.Queue()
        failing.add_done_callback(lambda future: heard.put(type(future.exception())))
        yield raised(first.result, 0.05), dropped.cancel(), dropped.cancelled(), failing.done()
        go.set()
        yield first.result(), first.cancel(), raised(failing.result), heard.get()
        yield raised(dropped.result), raised(first.set_result, 1)[0]
        yield list(pool.map(pow, [2, 3], [2, 2])), isinstance(first, futures.Future)
    yield raised(pool.submit, print), raised(futures.ThreadPoolExecutor, 0)


def case_waiting_for_several_futures():
    slow, quick, failing = futures.Future(), futures.Future(), futures.Future()
    names = {slow: "slow", quick: "quick", failing: "failing"}

    def waited(**options):
        return [sorted(names[each] for each in part) for part in futures.wait(names, **options)]

    yield waited(timeout=0.05)
    threading.Timer(0.05, quick.set_result, [1]).start()
    yield waited(return_when=futures.FIRST_COMPLETED)
    threading.Timer(0.05, failing.set_exception, [KeyError()]).start()
    yield waited(return_when=futures.FIRST_EXCEPTION)
    yield raised(list, futures.as_completed(names, 0.05))
    completed = futures.as_completed([slow, quick])
    yield names[next(completed)], slow.set_result(2), [names[each] for each in completed]


def case_a_waiter_does_not_wait_for_callbacks():
    lock, future = threading.Lock(), futures.Future()
    future.add_done_callback(lambda _: lock.acquire())
    with lock:
        started(future.set_result, 1)
        yield [each.result() for each in futures.as_completed([future])]


def case_a_pool_that_is_shut_down():
    go, running, prepared = threading.Event(), threading.Event(), threading.local()
    pool = futures.ThreadPoolExecutor(1, initializer=setattr, initargs=(prepared, "value", 7))
    first = pool.submit(lambda: (running.set(), go.wait(), prepared.value))
    second = pool.submit(print)
    running.wait()
    pool.shutdown(wait=False, cancel_futures=True)
    yield second.cancelled(), first.running()
    go.set()
    yield pool.shutdown(), first.result(0)


def case_a_scheduler():
    timers, order, watch = sched.scheduler(time.time, time.sleep), [], Stopwatch()
    timers.enter(0.2, 1, order.append, ("late",))
    timers.cancel(timers.enter(0.1, 1, order.append, ("never",)))
    timers.enter(0, 1, order.append, ("early",))
    yield timers.run(), order, watch.shows(0.2)


@alone
def case_loops_that_spin():
    state, lock = {"step": 0}, threading.Lock()

    def later(step):
        threading.Timer(0.1, state.update, kwargs={"step": step}).start()
        return Stopwatch()

    def has_reached(step):
        with lock:
            return state["step"] == step

    watch = later(1)
    while state["step"] != 1:
        pass
    yield watch.shows(0.1)
    watch, done = later(2), False
    while not done:
        done = has_reached(2)
    yield watch.shows(0.1)
    watch, rounds = later(3), 0
    while state["step"] != 3:
        rounds += 1
    yield watch.shows(0.1)
    watch = later(4)
    for _ in itertools.repeat(None):
        if state["step"] == 4:
            break
    yield watch.shows(0.1)
    watch, end = Stopwatch(), time.time() + 0.2
    while (now := time.time()) < end:
        pass
    yield watch.shows(0.2), now >= end


def case_loops_that_compute_take_little_time():
    class Log:
        def __init__(self):
            self.entries, self.inbox = [0] * 5_000, queue.Queue()

        def drop_one(self):
            return bool(self.entries) and self.entries.pop() == 0

    log, watch, items = Log(), Stopwatch(), iter([1] * 5_000)
    while log.drop_one():
        pass
    while next(items, None):
        pass
    log.inbox.queue.extend([0] * 300)
    while not log.inbox.empty():
        log.inbox.get()
    left = 50.0
    while left > 0:
        left -= 0.01
    yield watch.shows(0, 0.02)


def case_subclasses_of_an_event_and_a_pool():
    class Answer(threading.Event):
        def give(self, value):
            self._answer = value
            self.set()

    class Pool(futures.ThreadPoolExecutor):
        def submit(self, function, *args):
            return super().submit(function, *args, 5)

    answer = Answer()
    Pool(1).submit(answer.give)
    yield answer.wait(), answer._answer


@escapes("the name _queue in a subclass of ThreadPoolExecutor")
def case_a_pool_with_a_queue_of_its_own():
    class Pool(futures.ThreadPoolExecutor):
        def __init__(self):
            super().__init__()
            self._queue = []

    yield Pool()


@escapes("the name _wait in a subclass of Event")
def case_an_event_with_a_method_of_its_own():
    class Answer(threading.Event):
        def _wait(self):
            return self.wait()

    yield Answer()


@escapes("the insides of a ThreadPoolExecutor")
def case_a_bounded_pool():
    futures.ThreadPoolExecutor()._work_queue = queue.Queue(1)
    yield
