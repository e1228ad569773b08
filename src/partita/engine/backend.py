"""Defines the interface of the `sim`, `process` and `compose` backends, and chooses among them.

Workloads and the orchestrator wait only through it, never through asyncio. That lets the simulator
run them without an event loop, and decide when each client moves.
"""

import os
import shutil
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar

from partita.engine.python_programs import starts_python
from partita.model.choices import Tape
from partita.model.errors import InputError
from partita.model.faults import Fault
from partita.model.scenario import Scenario
from partita.model.setup import DOCKERFILE, Setup, Solution
from partita.model.trace import Event, Send

T = TypeVar("T")
Work = Coroutine[Any, Any, None]
"""A coroutine of a workload."""
Listener = Callable[[Event], None]
"""Hears at least each Report, Inject, Failure and Trouble, as it happens."""


def needs_containers(solution: Solution, scenario: Scenario | None = None) -> str:
    """Returns, in words, what makes this run need containers. Empty if nothing does."""
    if scenario and scenario.system:
        return "a system from a Compose file"
    if solution.plain:
        return "a solution with a Dockerfile"
    if program := solution.program:
        if not program.command:
            return "a program whose partita.yaml has no `command`"
        if program.port:
            return "a program with a fixed `port`"
        if os.name == "nt":
            return "on Windows, an ordinary program"
    return "`mode: direct`" if scenario and scenario.network.direct else ""


def usual_backend(solution: Solution, scenario: Scenario | None = None) -> str:
    """Returns the backend for a command that names none."""
    backend, program = real_backend(solution, scenario), solution.program
    return "sim" if backend == "process" and (not program or starts_python(program)) else backend


def real_backend(solution: Solution, scenario: Scenario | None = None) -> str:
    """Returns the usual backend for a run that the simulator cannot make."""
    if needs_containers(solution, scenario):
        return "compose"
    has_image = solution.program and (solution.program.image or DOCKERFILE in solution.files)
    return "compose" if has_image and shutil.which("docker") else "process"


@dataclass(frozen=True, slots=True)
class Backends:
    """Where a command runs a solution."""

    first: str
    fallback: str | None = None
    """Where an ordinary program goes if the simulator cannot run it."""

    @classmethod
    def choose(
        cls, named: str | None, solution: Solution, scenario: Scenario | None = None
    ) -> Self:
        """Chooses the backends. One that the user has named is the only one.

        Raises InputError if it cannot run the solution.
        """
        first = named or usual_backend(solution, scenario)
        require_fit(first, solution, scenario)
        may_leave = first == "sim" and solution.program and not named
        return cls(str(first), real_backend(solution, scenario) if may_leave else None)


def require_fit(backend: str, solution: Solution, scenario: Scenario | None = None) -> None:
    if solution.program and scenario and scenario.network.direct and not scenario.system:
        raise InputError("an ordinary program's calls go through the hub: use `mode: relay`.")
    if backend != "compose" and (what := needs_containers(solution, scenario)):
        raise InputError(f"{what} runs only in containers: use the compose backend, not {backend}.")
    steps = (planned.after.step for planned in scenario.faults if planned.after) if scenario else ()
    if solution.program and backend != "sim" and "writes" in steps:
        raise InputError(
            "only the simulator sees an ordinary program's writes. "
            "On real nodes, let the fault wait for a message or a report."
        )


@dataclass(frozen=True, slots=True)
class Activity:
    """What is still under way in a cluster, which tells whether its run may end."""

    idle: bool
    """Nothing will happen until a client call or a fault. False may mean unknown."""
    last_fault_s: float
    """From now to the last fault: negative, unless one has yet to undo itself."""
    last_arrival_s: float
    """From now to the arrival of the last slow message."""


@dataclass(frozen=True, slots=True)
class Pattern:
    """Selects messages by sender, receiver and type. None matches any."""

    sender: int | None = None
    to: int | None = None
    type: str | None = None

    def matches(self, send: Send) -> bool:
        return (
            self.sender in (None, send.node)
            and self.to in (None, send.to)
            and self.type in (None, send.type)
        )


@dataclass(frozen=True, slots=True)
class Recording:
    events: list[Event]
    tape: Tape


class Backend(Protocol):
    events: list[Event]
    """The trace so far."""
    poll_s: float
    """How often `activity` is worth asking while waiting."""
    longest_think_s: float
    """A client's pause is cut to this."""

    async def start(self, setup: Setup, listener: Listener) -> None:
        """Boots every node. Time zero is when this returns."""

    async def stop(self, *, settled: bool, idle: bool) -> Recording: ...

    # Waiting.

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> Awaitable[None]: ...

    def think(self, seconds: float) -> Awaitable[None]:
        """Waits out a client's pause, which a search may stretch or cut short."""

    def spawn(self, work: Work) -> None:
        """Runs `work` in the background, until the run stops."""

    def together(self, works: Sequence[Work]) -> Awaitable[None]: ...

    def within(self, work: Work, seconds: float) -> Awaitable[None]:
        """Waits for `work`, but at most `seconds`. It then goes on in the background."""

    async def until_halted(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Returns the result of `work`, or None as soon as there is a Failure or a Trouble."""

    # Acting.

    def call(self, node: int, rpc: str, request: bytes, number: int = 0) -> Awaitable[bytes | None]:
        """Makes a client call. Returns None if the node was down or went down.

        The tries of one request share a `number`, which goes into the trace.
        """

    async def inject(self, fault: Fault) -> None:
        """Returns once the fault holds: after a restart, the node has started."""

    async def calm(self) -> None:
        """Ends delay, loss, duplication and reordering."""

    async def activity(self) -> Activity: ...

    # Choosing the order of deliveries by hand.

    async def hold(self, pattern: Pattern) -> None:
        """Makes matching messages wait at their receiver from now on."""

    async def held(self) -> list[Send]: ...

    async def admit(self, message: int) -> None:
        """Delivers one held message, now or when it arrives."""

    async def release(self) -> None:
        """Stops holding messages, and delivers all that wait."""
