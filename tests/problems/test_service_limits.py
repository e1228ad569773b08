"""Solutions that sit exactly on a limit which their handout states, and some that are past it."""

import pytest

from tests.patches import reference_with
from tests.simulator import assert_check_names, assert_check_passes

NOW = "asyncio.get_running_loop().time()"
TIMEOUT = "self.params['timeout']"
DEADLINE = "self.params['deadline']"
ROUND = f"(self.params['heartbeat'] + {TIMEOUT})"


def returns_after(handler, seconds):
    """The handler does its work, and returns so long after it was called."""
    name = handler.partition("(")[0].split()[-1]
    return {
        f"    {handler}": f"""\
    async def {name}(self, request):
        due = {NOW} + {seconds}
        result = await self.quick_{name}(request)
        await asyncio.sleep(due - {NOW})
        return result

    {handler.replace(name, f"quick_{name}")}"""
    }


def with_asyncio(line):
    return {line: f"import asyncio\n{line}"}


def resends_after(seconds):
    wait = 'timeout=self.params["timeout"])'
    return {wait: f"timeout={TIMEOUT} if request.semantics == MAYBE else {seconds})"}


def tries_after(timeouts):
    return {'timeout=self.params["timeout"])': f"timeout={timeouts} * {TIMEOUT})"}


def keeper_waits(seconds):
    return {
        f"{first}\n        box": f"{first}\n        await asyncio.sleep({seconds})\n        box"
        for first in ("message: Posting) -> Posted:", "message: Wish) -> Letter:")
    }


def counts_after(deadlines):
    head = "    def on_result(self, sender: int, message: Result) -> None:\n"
    return {
        head: f"""{head}\
        asyncio.get_running_loop().call_later({deadlines} * {DEADLINE}, self.count, sender, message)
        self.on_fetch(sender, Fetch())

    def count(self, sender, message):
""",
        "        self.on_fetch(sender, Fetch())\n\n    # A worker.": "\n    # A worker.",
    }


def server_polls(deadlines):
    return {
        "    def hand_out(self) -> None:\n": f"""\
    def hand_out(self):
        if not getattr(self, 'ticking', False) and self.open:
            self.ticking = True
            asyncio.get_running_loop().call_later({deadlines} * {DEADLINE}, self.tick)

    def tick(self):
        self.ticking = False
        self.deal()

    def deal(self):
"""
    }


def commit_repeats_after(seconds):
    wait = 'await asyncio.sleep(self.params["timeout"])'
    return {
        f"{wait}\n\n    def on_ack": f"await asyncio.sleep({seconds})\n\n    def on_ack",
        f"{wait}\n        while": f"await asyncio.sleep({seconds})\n        while",
        f"{wait}\n\n    def on_decision": f"await asyncio.sleep({seconds})\n\n    def on_decision",
    }


GENERALS_QUEUE = with_asyncio("from itertools import permutations") | {
    f"    def {name}(self, {arguments}": f"""\
    async def {name}(self, *arguments):
        await asyncio.sleep(20)
        return self.now_{name}(*arguments)

    def now_{name}(self, {arguments}"""
    for name, arguments in [
        ("command", "request"),
        ("end_round", "request"),
        ("decide", "request"),
        ("on_relay", "sender"),
    ]
}
SEARCH = "async def search(self, request: Wanted)"
DOWNLOAD = "async def download(self, request: Sources)"

ON_THE_LIMIT = {
    "rpc-binding returns after N + 8 timeouts": returns_after(
        "async def ask(self, request: wire.Question)", f"(4 + 8) * {TIMEOUT}"
    ),
    "rpc-semantics resends after 10 s more": resends_after(f"{TIMEOUT} + 10"),
    "rpc-semantics takes half a timeout over a reply": {
        "    def on_reply(self, sender: int, message: Reply) -> None:\n": f"""\
    async def on_reply(self, sender, message):
        await asyncio.sleep({TIMEOUT} / 2)
"""
    },
    "rpc-stubs returns after 25 s": with_asyncio("from copy import copy")
    | returns_after("async def run(self, request: Invocation)", 25),
    "rmi returns after 25 s": returns_after("async def invoke(self, request: wire.Invocation)", 25),
    "three-tier waits four timeouts": tries_after(4),
    "napster searches for a second and a hop": with_asyncio("from typing import Any")
    | returns_after(SEARCH, f"1 + {TIMEOUT}"),
    "napster downloads for a second and a timeout a holder": with_asyncio(
        "from contextlib import suppress"
    )
    | returns_after(DOWNLOAD, f"1 + (len(request.holders) + 1) * {TIMEOUT}"),
    "gnutella searches for a second and its hops": returns_after(
        SEARCH, f"1 + self.params['ttl'] * {TIMEOUT}"
    ),
    "gnutella takes a whole round each time": {
        "self.heard = set()": f"self.heard, due = set(), {NOW} + {ROUND}",
        'asyncio.sleep(self.params["heartbeat"])': f"asyncio.sleep(due - {NOW})",
    },
    "super-peer takes a whole round each time": {
        """\
            if await self.register():
                await asyncio.sleep(self.params["heartbeat"])
""": f"""\
            due = {NOW} + {ROUND}
            await self.register()
            await asyncio.sleep(due - {NOW})
"""
    },
    "mailbox queues for half a second": keeper_waits(0.5),
    "group-call returns after 25 s": returns_after("async def ask(self, request: Question)", 25),
    "active-replication returns after 25 s": returns_after(
        "async def execute(self, request: Operation)", 25
    ),
    "volunteer-computing counts after half a deadline": counts_after(0.5),
    "volunteer-computing looks four times in a deadline": server_polls(0.25),
    "volunteer-computing returns after 20 s": {
        "        return Total(": "        await asyncio.sleep(20)\n        return Total("
    },
    "two-phase-commit repeats after half a timeout": commit_repeats_after(f"{TIMEOUT} / 2"),
    "two-phase-commit repeats after 10 s": commit_repeats_after(9.9),
    "three-phase-commit takes six timeouts a turn": {"TURN = 3 ": "TURN = 6 "},
    "byzantine-generals queues everything for 20 s": GENERALS_QUEUE,
    "chandy-lamport returns after a second a node": returns_after(
        "async def take_snapshot(self, request: SnapshotRequest)", "len(self.nodes)"
    ),
    "chord takes a period and a timeout each round": {
        "        for rounds in count(1):\n": f"""\
        for rounds in count(1):
            due = {NOW} + self.params['period'] + {TIMEOUT}
""",
        '            await asyncio.sleep(self.params["period"])\n\n    async def adopt': f"""\
            await asyncio.sleep(due - {NOW})

    async def adopt""",
    },
}

PAST_THE_LIMIT = {
    "rpc-binding liveness": returns_after(
        "async def ask(self, request: wire.Question)", f"(8 + 9) * {TIMEOUT}"
    ),
    "three-tier message-cost": tries_after(0.02),
    "volunteer-computing late-results": counts_after(0.6),
    "group-call liveness": returns_after("async def ask(self, request: Question)", 60),
}


def solution_of(case, cases):
    name = case.split()[0]
    return name, reference_with(name, cases[case])


@pytest.mark.parametrize("case", ON_THE_LIMIT)
def test_a_solution_on_the_limit_passes_a_short_search(case):
    assert_check_passes(*solution_of(case, ON_THE_LIMIT), runs=12)


@pytest.mark.parametrize("case", PAST_THE_LIMIT)
def test_a_solution_past_the_limit_fails(case):
    _, broken = case.split()
    assert_check_names({broken}, *solution_of(case, PAST_THE_LIMIT))


@pytest.mark.soak
@pytest.mark.parametrize("case", ON_THE_LIMIT)
def test_a_solution_on_the_limit_passes_a_default_check(case):
    assert_check_passes(*solution_of(case, ON_THE_LIMIT))
