"""The `cluster` fixture's class. Its methods return once their effects have played out."""

import io
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from google.protobuf.message import Message
from rich.console import Console

from partita.engine.backend import Backends, Pattern
from partita.engine.client import NodeDown
from partita.engine.history import parse
from partita.engine.orchestrator import Orchestrator
from partita.engine.program_fit import fitted, message_types
from partita.engine.scenario_file import check_fault, parse_scenario
from partita.engine.scenario_schema import beyond_the_kernel, parse_strategy
from partita.engine.source import read_solution
from partita.engine.variants import reference_for
from partita.model.choices import Choices, Schedule
from partita.model.errors import InputError, MachineError, resolve
from partita.model.faults import STRATEGIES, Fault
from partita.model.trace import End, Event, Failure, Report, Send, Trouble
from partita.model.verdict import Violation
from partita.problems import find, find_or_load
from partita.report import summary
from partita.report.own_rpcs import own_message
from partita.report.text import printable
from partita.runner.fallback import explained, notice, why_left
from partita.runner.simulator_worker import SimulatorDied, SimulatorWorker
from partita.runner.trial import Trial, judged
from partita.testing.driver import CommandDriver, in_worker

_TIMEOUT_S = 10.0
_WIDTH = 120
_SCENARIO_KEYS = {
    *("nodes", "topology", "params", "network", "seed"),
    *("own_protocol", "settle", "program"),
}


@dataclass(frozen=True)
class Sent:
    sender: int
    to: int
    message: Message


class Call:
    """A client call that has begun."""

    def __init__(self, what: str, ask: Callable[[float], list[Any]]) -> None:
        self._what, self._ask = what, ask

    @property
    def done(self) -> bool:
        return bool(self._ask(0))

    def result(self, timeout: float = _TIMEOUT_S) -> Any:
        """Waits for the response. Raises TimeoutError, or NodeDown if its node crashed."""
        if not (answers := self._ask(timeout)):
            raise TimeoutError(f"{self._what} did not return in {timeout:g}s")
        if answers[0] is None:
            raise NodeDown(f"{self._what} met a crashed node")
        return answers[0]


class Cluster:
    """A cluster that a test steers by hand.

    Any method raises AssertionError, with the run drawn, if the solution throws or loops.
    """

    def __init__(self, backend: str | None = None, impl: Path | None = None) -> None:
        """With no `backend`, it uses the simulator or, if that cannot run a program, real nodes."""
        self._chosen, self.backend = backend, backend or "sim"
        self.events: list[Event] = []
        """The trace so far."""
        self._impl, self._stack = impl, ExitStack()
        self._send: Callable[..., tuple[Any, list[Event]]] | None = None
        self._fallback: str | None = None
        self._commands: list[tuple[Any, ...]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._send = None
        self._stack.close()

    def start(
        self, algorithm: str, path: str | Path | None = None, *, hold: bool = False, **scenario: Any
    ) -> None:
        """Boots the solution at `path`, or the reference. With `hold`, even start()'s sends wait.

        `scenario` takes a scenario file's `nodes`, `topology`, `params`, `network`, `seed`,
        `own_protocol`, `settle` and `program`.
        """
        if extra := scenario.keys() - _SCENARIO_KEYS:
            raise InputError(f"start() takes no {min(extra)}: the test itself does that.")
        self.__exit__()
        plan = parse_scenario({"algorithm": algorithm, **scenario}, find_or_load)
        self._algorithm = find(plan.algorithm)
        if path := self._impl or path or (plan.program.folder if plan.program else None):
            solution = read_solution(
                Path(path),
                plan.program,
                self._algorithm,
                trusted=True,
                own_protocol=plan.own_protocol,
            )
        else:
            solution = reference_for(self._algorithm, plan)
        plan, self._program = fitted(plan, solution, self._algorithm), solution.program
        self._trial, self._solution = Trial(plan, Schedule(plan.seed)), solution
        named = self._chosen or (None if solution.program else "sim")
        backends = Backends.choose(named, solution, plan)
        if hold and plan.network.direct:
            raise InputError(beyond_the_kernel("holding of messages"))
        self._connect(backends)
        self._do("start", solution, hold)

    def _connect(self, backends: Backends) -> None:
        self.backend, self._fallback = backends.first, backends.fallback
        self.events, self._commands = [], []
        trial, plan, solution = self._trial, self._trial.scenario, self._solution
        if self.backend == "sim":
            worker = self._stack.enter_context(SimulatorWorker(plan.algorithm, solution))
            self._send = partial(worker.call, in_worker, trial)
        else:
            from partita.cluster.machines import BuildFailed, ClusterSpec
            from partita.runner.cluster import ClusterRunner  # The simulator needs no gRPC.

            runner = self._stack.enter_context(
                ClusterRunner(self.backend, plan.nodes, lambda _: None)
            )
            try:
                loop, real = runner.warm(ClusterSpec.of(solution, plan))
            except BuildFailed as failure:
                raise AssertionError(f"load-error: {failure}") from None
            driver = CommandDriver(
                real, Orchestrator(real, self._algorithm, plan, Choices(trial.schedule)), trial
            )
            self._send = lambda *command: loop.run(driver.do(*command))

    def begin(self, node: int, rpc: str, request: Message | None = None) -> Call:
        """Makes a client call without waiting for its return."""
        self._require(Fault("crash", node))
        rpcs = self._algorithm.contract.client_rpcs
        chosen = rpcs[resolve(rpc, rpcs, "rpc")]
        number = self._do(
            "begin", node, chosen.name, request.SerializeToString() if request else b""
        )

        def ask(timeout_s: float) -> list[Any]:
            answers = self._do("response", number, timeout_s)
            return [None if data is None else chosen.response.FromString(data) for data in answers]

        return Call(f"{chosen.name} at node {node}", ask)

    def call(
        self, node: int, rpc: str, request: Message | None = None, timeout: float = _TIMEOUT_S
    ) -> Any:
        return self.begin(node, rpc, request).result(timeout)

    def wait(self, seconds: float) -> None:
        self._do("wait", seconds)

    def crash(self, node: int) -> None:
        self._inject(Fault("crash", node))

    def restart(self, node: int) -> None:
        self._inject(Fault("restart", node))

    def pause(self, node: int) -> None:
        self._inject(Fault("pause", node))

    def resume(self, node: int) -> None:
        self._inject(Fault("resume", node))

    def byzantine(self, node: int, strategy: str | Sequence[str] = STRATEGIES[0]) -> None:
        """Forges or withholds what the node sends from now on. `honest` ends that."""
        try:
            moves = parse_strategy(strategy)
        except ValueError as error:
            raise InputError(str(error)) from None
        self._inject(Fault("byzantine", node, strategy=moves))

    def partition(self, *groups: Sequence[int]) -> None:
        self._inject(Fault("partition", groups=tuple(map(tuple, groups))))

    def cut(self, sender: int, to: int, *, both: bool = False) -> None:
        self._inject(Fault("cut", link=(sender, to), both_ways=both))

    def heal(self) -> None:
        self._inject(Fault("heal"))

    def hold(
        self, type: str | None = None, sender: int | None = None, to: int | None = None
    ) -> None:
        """Holds such messages, sent from now on, until they are delivered or released."""
        if self._send and self._trial.scenario.network.direct:
            raise InputError(beyond_the_kernel("holding of messages"))
        self._do("hold", self._pattern(type, sender, to))

    @property
    def held(self) -> list[Sent]:
        """The messages that are held, in the order in which they were sent."""
        return [self._sent(s) for s in sorted(self._do("held"), key=lambda send: send.message)]

    def deliver(
        self, type: str | None = None, sender: int | None = None, to: int | None = None
    ) -> Sent:
        """Lets in the oldest such message that is held, even past others on a FIFO link."""
        if send := self._do("deliver", self._pattern(type, sender, to), _TIMEOUT_S):
            return self._sent(send)
        raise AssertionError(f"no such message is held. Held: {self.held}")

    def release(self) -> None:
        """Stops holding, and lets in all that waits."""
        self._do("release")

    def reports(self, node: int) -> list[Any]:
        """Returns all that the node has reported so far, oldest first."""
        kinds = self._algorithm.contract.reports
        own = [e for e in self.events if isinstance(e, Report) and e.node == node]
        return [parse(kinds[report.type], report.data) for report in own]

    def violations(self) -> list[Violation]:
        """Returns the safety properties that are broken so far."""
        return list(judged(self._trial, self.events, None).judgement.violations)

    def check(self) -> None:
        """Ends the run: releases what is held, lets the cluster settle and judges it."""
        self._do("finish")
        self._send = None
        self._assert_passed()
        if isinstance(end := self.events[-1], End) and end.unfired:
            raise InputError(f"{end.unfired[0]}.")

    def _do(self, *command: Any) -> Any:
        if self._send is None:
            raise InputError("the cluster is not running. Call cluster.start(...) first.")
        try:
            result, news = self._send(*command)
        except SimulatorDied as death:
            result, news = None, death.during(self._trial).events[-1:]
        self.events += news
        self._commands.append(command)
        if any(isinstance(event, Failure | Trouble) for event in news):
            self._send = None
            if self._fallback and (why := why_left(judged(self._trial, self.events, None))):
                return self._start_over(self._fallback, why)
            self._assert_passed()
        return result

    def _start_over(self, backend: str, why: str) -> Any:
        """Carries out the test's commands so far on real nodes, and returns the last result."""
        print(printable(notice(why, backend)), file=sys.stderr)
        commands = self._commands
        self.__exit__()
        self._connect(Backends(backend))
        return [self._do(*command) for command in commands][-1]

    def _assert_passed(self) -> None:
        __tracebackhide__ = True
        outcome = judged(self._trial, self.events, None)
        if self.backend == "sim":
            outcome = explained(outcome)
        if outcome.judgement.verdict == "inconclusive":
            raise MachineError(f"inconclusive: {outcome.judgement.reason}")
        if outcome.judgement.verdict == "fail":
            console = Console(file=(text := io.StringIO()), width=_WIDTH, markup=False)
            for part in (
                *summary.headline(outcome.judgement, ""),
                *summary.evidence(self._algorithm, outcome, _WIDTH),
            ):
                console.print(part)
            raise AssertionError(text.getvalue())

    def _require(self, fault: Fault) -> None:
        if self._send:
            check_fault(fault, self._algorithm, self._trial.scenario)

    def _inject(self, fault: Fault) -> None:
        self._require(fault)
        self._do("inject", fault)

    def _pattern(self, type: str | None, sender: int | None, to: int | None) -> Pattern:
        for node in filter(None, (sender, to)):
            self._require(Fault("crash", node))
        own_protocol = self._trial.scenario.own_protocol
        names = message_types(self._program, self._algorithm, own_protocol=own_protocol)
        if type and names is not None:
            type = resolve(type, names, "message")
        return Pattern(sender, to, type)

    def _sent(self, send: Send) -> Sent:
        contract = self._algorithm.contract
        if send.rpc and self._program:
            return Sent(send.node, send.to, own_message(contract, self._program.protos, send))
        return Sent(send.node, send.to, parse(contract.peer_messages[send.type], send.data))
