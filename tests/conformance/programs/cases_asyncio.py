"""asyncio as programs use it: its order, tasks, timeouts, locks, threads and loops."""

import asyncio
import contextvars
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from observing import Stopwatch, alone, escapes, raised


async def value_after(seconds, value):
    await asyncio.sleep(seconds)
    return value


async def fail(text):
    raise ValueError(text)


async def never():
    await asyncio.Event().wait()


async def case_callbacks_and_tasks_keep_their_order():
    loop, order = asyncio.get_running_loop(), []

    async def count(name):
        for number in range(30):
            order.append(f"{name}{number}")
            await asyncio.sleep(0)

    tasks = [asyncio.create_task(count(name)) for name in "ab"]
    for name in "xy":
        loop.call_soon(order.append, name)
    loop.call_soon(order.append, "cancelled").cancel()
    await asyncio.gather(*tasks)
    yield order


async def case_equal_sleeps_end_in_order():
    order = []

    async def sleep(number):
        await asyncio.sleep(0.05)
        order.append(number)

    await asyncio.gather(*map(sleep, range(12)))
    yield order


async def case_timers_follow_the_loops_clock():
    loop, watch, fired = asyncio.get_running_loop(), Stopwatch(), asyncio.Event()
    yield time.monotonic() <= loop.time() <= time.monotonic()
    cancelled = loop.call_later(0.01, fired.set)
    cancelled.cancel()
    timer = loop.call_at(due := loop.time() + 0.1, fired.set)
    await fired.wait()
    yield watch.shows(0.1), timer.when() == due, isinstance(timer, asyncio.TimerHandle)


async def case_gather_wait_and_as_completed():
    yield await asyncio.gather(value_after(0.02, 1), fail("two"), return_exceptions=True)
    slow, quick = asyncio.create_task(never()), asyncio.create_task(value_after(0, 2))
    done, pending = await asyncio.wait({slow, quick}, return_when=asyncio.FIRST_COMPLETED)
    yield done == {quick}, pending == {slow}
    watch = Stopwatch()
    yield await asyncio.wait([slow], timeout=0.05) == (set(), {slow}), watch.shows(0.05)
    works = [value_after(0, number) for number in (1, 2)]
    yield sorted([await each for each in asyncio.as_completed(works)])


async def case_timeouts_cancel():
    watch, task = Stopwatch(), asyncio.create_task(never())
    try:
        await asyncio.wait_for(task, 0.05)
    except TimeoutError:
        yield task.cancelled(), watch.shows(0.05)
    task = asyncio.create_task(never())
    try:
        async with asyncio.timeout(0.05) as limit:
            await asyncio.shield(task)
    except TimeoutError:
        yield limit.expired(), task.done(), watch.shows(0.1)


async def case_a_task_group_cancels_the_rest():
    try:
        async with asyncio.TaskGroup() as group:
            other = group.create_task(never())
            group.create_task(fail("one"))
    except* ValueError as errors:
        found = errors.exceptions
    yield found, other.cancelled()


async def case_locks_and_queues_are_fair():
    lock, queue, condition, order = asyncio.Lock(), asyncio.Queue(2), asyncio.Condition(), []

    async def produce(number):
        async with lock:
            await queue.put(number)
        async with condition:
            await condition.wait_for(lambda: len(order) >= 5)
            order.append(-number)

    async with asyncio.TaskGroup() as group:
        for number in range(5):
            group.create_task(produce(number))
        for _ in range(5):
            order.append(await queue.get())
        async with condition:
            condition.notify_all()
    yield order


async def case_tasks_know_themselves():
    variable = contextvars.ContextVar("variable", default="unset")

    async def look():
        variable.set(variable.get() + " and changed")
        time.sleep(0.01)
        return asyncio.current_task().get_name(), variable.get()

    variable.set("set")
    task = asyncio.create_task(look(), name="named")
    yield asyncio.all_tasks() == {task, asyncio.current_task()}
    yield isinstance(task, asyncio.Task), isinstance(task, asyncio.Future)
    yield await task, variable.get(), asyncio.current_task().get_name()[:5]
    yield await asyncio.Task(value_after(0, "made directly"))
    if sys.version_info >= (3, 12):
        asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        yield asyncio.create_task(look(), name="eager").result()


async def case_a_blocking_sleep_blocks_the_loop():
    order = []
    asyncio.get_running_loop().call_later(0.01, order.append, "timer")
    time.sleep(0.05)
    order.append("slept")
    await asyncio.sleep(0.001)
    yield order


async def case_polling_lets_time_pass():
    watch, flags = Stopwatch(), []
    asyncio.get_running_loop().call_later(0.1, flags.append, True)
    while not flags:
        await asyncio.sleep(0)
    yield watch.shows(0.1)
    end_s = time.monotonic() + 0.05
    while time.monotonic() < end_s:
        await asyncio.sleep(0)
    yield watch.shows(0.15)


async def case_much_work_takes_little_time():
    watch, queue = Stopwatch(), asyncio.Queue(1)

    async def consume():
        while await queue.get():
            pass

    consumer = asyncio.create_task(consume())
    for number in range(1_000, -1, -1):
        await queue.put(number)
    await consumer
    yield watch.shows(0, 0.3)


async def case_work_in_threads():
    loop, go = asyncio.get_running_loop(), threading.Event()
    waiting = asyncio.create_task(asyncio.to_thread(go.wait))
    yield (await asyncio.to_thread(lambda: threading.current_thread().name))[:8]
    yield await asyncio.to_thread(raised, asyncio.get_running_loop)
    yield await asyncio.to_thread(raised, lambda: asyncio.get_event_loop() and None) is not None
    go.set()
    yield await waiting
    with ThreadPoolExecutor(1) as pool:
        failing = loop.run_in_executor(pool, int, "x")
        yield await asyncio.gather(failing, return_exceptions=True)
        yield await asyncio.wrap_future(pool.submit(int, "7"))


async def case_a_thread_wakes_the_loop():
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    threading.Timer(0.02, loop.call_soon_threadsafe, [woken.set]).start()
    yield await woken.wait()


def case_a_loop_in_a_second_thread():
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    yield asyncio.run_coroutine_threadsafe(value_after(0.01, 3), loop).result()
    yield raised(asyncio.run_coroutine_threadsafe(fail("four"), loop).result)
    stuck = asyncio.run_coroutine_threadsafe(never(), loop)
    yield raised(stuck.result, 0.02), stuck.cancel(), loop.is_running()

    async def ask_the_other_loop():
        return asyncio.run_coroutine_threadsafe(value_after(0.01, 5), loop).result()

    yield asyncio.run(ask_the_other_loop())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
    yield loop.is_running(), raised(loop.call_soon, print)


@alone
def case_the_main_threads_loop():
    if sys.version_info >= (3, 14):
        yield raised(asyncio.get_event_loop)
        asyncio.set_event_loop(asyncio.new_event_loop())
    loop = asyncio.get_event_loop()
    early = asyncio.ensure_future(value_after(0.01, 1))
    yield loop is asyncio.get_event_loop(), loop.run_until_complete(asyncio.gather(early))
    loop.add_signal_handler(signal.SIGTERM, loop.stop)
    yield raised(loop.add_signal_handler, signal.SIGINT, never)
    yield loop.remove_signal_handler(signal.SIGTERM), loop.remove_signal_handler(signal.SIGTERM)
    loop.close()
    asyncio.run(value_after(0, None))
    yield raised(asyncio.get_event_loop)


def case_run_cleans_up():
    order, kept = [], []

    async def numbers():
        try:
            yield 1
        finally:
            await asyncio.sleep(0)
            order.append("generator closed")

    async def linger():
        try:
            await never()
        finally:
            order.append("task cancelled")

    async def main():
        kept.extend([asyncio.create_task(linger()), numbers()])
        await anext(kept[1])
        await asyncio.to_thread(time.sleep, 0.01)
        inner = value_after(0, None)
        order.append(raised(asyncio.run, inner))
        inner.close()

    asyncio.run(main())
    yield order


async def case_errors_that_nobody_awaits_reach_the_handler():
    loop, heard = asyncio.get_running_loop(), asyncio.Queue()
    loop.set_exception_handler(lambda loop, context: heard.put_nowait(context))
    loop.create_task(fail("lost"))
    context = await heard.get()
    yield context["message"], context["exception"]
    loop.call_soon(int, "x")
    yield (await heard.get())["exception"]


@escapes("the real network")
async def case_a_stream_server():
    yield await asyncio.start_server(print, "localhost", 0)


@escapes("another process")
async def case_a_subprocess():
    yield await asyncio.create_subprocess_exec("true")
