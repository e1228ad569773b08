import pytest

from tests.probing import FIRST_LINE, notes, prober


@pytest.fixture(scope="module")
def probe(course):
    with prober("sim") as probe:
        yield probe


EVERY_SOURCE = """
async def start(self):
    import datetime, os, random, secrets, time, uuid
    async def soon(n):
        return n
    ballast = [object() for _ in range(os.getpid() % 97)]
    tasks = {asyncio.create_task(soon(n)) for n in range(20)}
    futures = {asyncio.Future(): n for n in range(20)}
    done, _ = await asyncio.wait(tasks)
    self.note(
        [task.result() for task in done],
        [futures[future] for future in set(futures)],
        [await next_one for next_one in asyncio.as_completed([soon(n) for n in range(20)])],
        list({"a", "b", "c", "d", "e"}),
    )
    for value in (
        self.random.random(), random.random(), random.Random().random(), uuid.uuid4(),
        os.urandom(4), secrets.token_hex(4), time.time(), self.now(), datetime.datetime.now(),
    ):
        self.note(value)
    await asyncio.sleep(0.25)
    self.note(time.monotonic(), isinstance(asyncio.current_task(), asyncio.Future))
"""


def test_one_seed_gives_one_run_and_another_seed_another(probe, monkeypatch):
    first = probe(EVERY_SOURCE, seed=1)
    monkeypatch.setenv("PYTHONHASHSEED", "123")
    assert probe(EVERY_SOURCE, seed=1).events == first.events
    mine, other = notes(first, 1), notes(probe(EVERY_SOURCE, seed=2), 1)
    assert all(a != b for a, b in zip(mine[1:-1], other[1:-1], strict=True))
    assert all(a != b for a, b in zip(mine[1:7], notes(first, 2)[1:7], strict=True))
    assert mine[-1] == "0.25 True"


def test_each_node_has_its_own_random_module(probe):
    run = probe("def start(self):\n import random\n random.seed(1)\n self.note(random.random())")
    assert notes(run, 1) == notes(run, 2) == ["0.13436424411240122"]


@pytest.mark.parametrize("pause", [0, 1e-9, 0.01])
def test_polling_lets_time_pass(probe, pause):
    methods = f"""
    async def poke(self, request):
        self.heard = False
        self.send(2, Ping())
        while not self.heard:
            await asyncio.sleep({pause})
        self.note("heard")
        return Poked()
    def on_ping(self, sender, message): self.send(sender, Pong())
    def on_pong(self, sender, message): self.heard = True
    """
    assert notes(probe(methods, 1, network={"delay": "0.4s"}), 1) == ["heard"]


@pytest.mark.parametrize(
    "escape",
    [
        "__import__('threading').Thread().start()",
        "await asyncio.to_thread(print)",
        "__import__('socket').socket()",
        "__import__('subprocess').run('true')",
    ],
)
def test_an_escape_from_the_simulation_is_said_plainly(probe, escape):
    reason = probe(f"async def start(self):\n    {escape}", verdict="inconclusive").judgement.reason
    assert reason.startswith(f"solution.py:{FIRST_LINE + 1} uses ")
    assert "--backend process" in reason


@pytest.mark.soak
def test_a_run_that_uses_up_its_steps_is_no_pass(probe):
    methods = """
    def start(self):
        for _ in range(1000):
            self.tick()
    def tick(self):
        asyncio.get_running_loop().call_later(0, self.tick)
    """
    assert "steps" in probe(methods, verdict="inconclusive").judgement.reason
