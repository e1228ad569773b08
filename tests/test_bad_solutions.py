"""Whatever a solution does wrong, the verdict names its own file and line."""

import pytest

from tests.probing import FIRST_LINE, notes, prober
from tests.support import BACKENDS, partita, partita_json

# Each marks the line to blame with "# here".
CASES = {
    "syntax error": ("load-error", "SyntaxError", "def poke(self, request)  # here\n    pass"),
    "missing library": ("load-error", "No module named 'nope'", "import nope  # here"),
    "misspelt handler": (
        "load-error",
        "Did you mean on_pong?",
        "def on_pnog(self, sender, message): pass  # here",
    ),
    "misspelt start": ("load-error", "Did you mean start?", "def on_start(self): pass  # here"),
    "wrong signature": ("exception", "TypeError", "def poke(self): pass  # here"),
    "wrong return": (
        "exception",
        "must return a Poked",
        "def poke(self, request): return 3  # here",
    ),
    "in __init__": ("exception", "ZeroDivisionError", "def __init__(self):\n    1 / 0  # here"),
    "in a handler": (
        "exception",
        "KeyError: 1",
        "async def poke(self, request):\n    {}[1]  # here",
    ),
    "in a callback": (
        "exception",
        "ZeroDivisionError",
        "def start(self):\n    asyncio.get_running_loop().call_later(0.01, lambda: 1 / 0)  # here",
    ),
    "in a dropped task": (
        "exception",
        "ValueError: oops",
        "def start(self):\n    asyncio.create_task(self.work())\n"
        "async def work(self):\n    raise ValueError('oops')  # here",
    ),
    "in a kept task": (
        "exception",
        "ValueError: oops",
        "def start(self):\n    self.task = asyncio.ensure_future(self.work())\n"
        "async def work(self):\n    raise ValueError('oops')  # here",
    ),
    "in a gather that nobody awaits": (
        "exception",
        "ValueError: oops",
        "def start(self):\n    self.both = asyncio.gather(self.work(), self.work())\n"
        "async def work(self):\n    raise ValueError('oops')  # here",
    ),
    "no such link": (
        "exception",
        "no link to 9",
        "def start(self):\n    self.send(9, Ping())  # here",
    ),
    "class for message": (
        "exception",
        "Write Ping()",
        "def start(self):\n    self.send(2, Ping)  # here",
    ),
    "disk changed in place": (
        "exception",
        "write it back",
        "def start(self):\n    self.disk['log'] = []\n    self.disk['log'].append(1)  # here",
    ),
    "callback called too soon": (
        "exception",
        "without calling it",
        "def start(self):\n    asyncio.get_running_loop().call_later(1, print())  # here",
    ),
    "loop.stop": (
        "exception",
        "must not stop",
        "def start(self):\n    asyncio.get_running_loop().stop()  # here",
    ),
    "time.sleep": (
        "exception",
        "await asyncio.sleep",
        "def start(self):\n    __import__('time').sleep(1000)  # here",
    ),
    "sys.exit": (
        "exit",
        "status 0",
        "async def start(self):\n    __import__('sys').exit()  # here",
    ),
    "os._exit": ("exit", "status 7", "def start(self):\n    __import__('os')._exit(7)  # here"),
    "abort": ("exit", "Aborted", "def start(self):\n    __import__('os').abort()  # here"),
    "endless loop": (
        "endless-loop",
        "without giving way",
        "def poke(self, request):\n    while True: pass  # here",
    ),
    "endless loop on import": ("endless-loop", "without giving way", "while True: pass  # here"),
    "endless loop in C": (
        "endless-loop",
        "without giving way",
        "def poke(self, request):\n    sum(range(10**15))  # here",
    ),
    "blocking wait": (
        "endless-loop",
        "blocked the whole node",
        "def poke(self, request):\n    __import__('queue').Queue().get()  # here",
    ),
    "storm of echoes": (
        "message-storm",
        "Ping",
        "def start(self): self.on_ping(0, None)\n"
        "def on_ping(self, sender, message):\n    self.broadcast(Ping())  # here",
    ),
    "storm to itself": (
        "message-storm",
        "Ping",
        "def start(self): self.on_ping(0, None)\n"
        "def on_ping(self, sender, message):\n"
        "    for _ in range(2): self.send(self.id, Ping())  # here",
    ),
}
IN_CONTAINERS = {"syntax error", "in a kept task", "abort", "endless loop in C", "storm of echoes"}


@pytest.mark.parametrize(
    ("backend", "case"),
    [
        *((backend, case) for backend in ("sim", "process") for case in CASES),
        *(
            pytest.param("compose", case, marks=pytest.mark.docker)
            for case in sorted(IN_CONTAINERS)
        ),
    ],
)
def test_the_verdict_names_the_line(course, backend, case):
    kind, words, methods = CASES[case]
    line = FIRST_LINE + next(i for i, text in enumerate(methods.splitlines()) if "# here" in text)
    with prober(backend) as probe:
        (violation,) = probe(
            methods, 1, nodes=2 + ("echo" in case), verdict="fail"
        ).judgement.violations
    assert violation.property == kind
    assert violation.message.startswith(f"solution.py:{line}: ")
    assert words in violation.message


@pytest.mark.parametrize("backend", BACKENDS)
def test_exceptions_that_are_handled_or_harmless_pass(course, backend):
    methods = """
    async def boom(self): raise ValueError
    def on_timeout(self): pass
    async def poke(self, request):
        late = asyncio.create_task(self.boom())
        asyncio.create_task(asyncio.sleep(60)).cancel()
        await asyncio.sleep(0.05)
        await asyncio.gather(late, self.boom(), return_exceptions=True)
        self.note("fine")
        return Poked()
    """
    with prober(backend) as probe:
        assert notes(probe(methods, 1), 1) == ["fine"]


def test_the_untouched_starter_says_what_is_missing():
    partita("new", "ricart-agrawala", "lab")
    text = partita("check", "ricart-agrawala", "lab", status=1).stdout
    assert all(name in text for name in ("acquire", "release", "on_request", "on_reply"))
    assert "not written yet" in text


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("", "solution.py:1: no class here extends Node"),
        ("from partita import Node\nclass A(Node): pass\nclass B(Node): pass", "py:3: A and B"),
        ("from partita import Node\n\nclass A(Node): pass", "py:3: A needs a method elect"),
        ("x = 1\0", "solution.py:1: "),
        (
            "from partita import Node\nimport os\nclass A(Node):\n  def start(self): os.abort()",
            "solution.py:4: the node's process died",
        ),
    ],
)
def test_a_solution_that_cannot_work_has_failed(tmp_path, source, words):
    (tmp_path / "solution.py").write_text(source)
    result = partita_json("check", "lcr", tmp_path, status=1)
    assert words in result["violations"][0]["message"]
    assert partita_json("replay", result["counterexample"]["path"], status=1)["verdict"] == "fail"
