"""Plays a load, which is a problem's workload on a cluster that is already up, and judges it."""

from collections.abc import Sequence
from dataclasses import replace

from partita.engine.backend import Backend
from partita.engine.history import History
from partita.engine.judge import judge_history
from partita.engine.orchestrator import Orchestrator
from partita.engine.requests import requests_in
from partita.engine.spec import Algorithm
from partita.model.choices import Choices, Schedule
from partita.model.faults import Fault
from partita.model.scenario import Scenario
from partita.model.trace import End, Event, Failure, Inject, Report, Trouble
from partita.model.units import name_nodes
from partita.model.verdict import Judgement, Violation

_NUMBERS_PER_TENTH = 10_000
"""More than a workload can use in a tenth of a second."""
_FIRST_WAIT_S = 0.05
_ROUNDING_S = 1e-6
_QUICK_S = 0.05


class Load:
    """Plays one load. The backend's clock and trace begin with it, at `began_s` of the cluster's.

    `holding` are the faults that the cluster had by then, and `reports` its nodes' latest.
    """

    def __init__(
        self,
        backend: Backend,
        algorithm: Algorithm,
        scenario: Scenario,
        began_s: float,
        holding: Sequence[Fault],
        reports: Sequence[Report],
    ) -> None:
        self._backend, self._algorithm, self._began_s = backend, algorithm, began_s
        self._scenario = replace(scenario, workload=scenario.workload.afresh())
        self._earlier: list[Event] = [Inject(began_s, fault) for fault in holding]
        self._reports = reports
        self._patience_s = algorithm.settle_for(scenario) + algorithm.grace_for(scenario)
        choices = Choices(Schedule(scenario.seed))
        self._orchestrator = Orchestrator(backend, algorithm, self._scenario, choices)
        self.client = self._orchestrator.client
        self.client.reports.update({(each.node, each.type): each for each in reports})
        self.client.first_number += _NUMBERS_PER_TENTH * round(10 * began_s)

    async def play(self) -> History:
        """Returns what happened. The caller has made the backend tell `client` of its events."""
        for event in self._earlier:
            self.client.hear(event)
        return await self._backend.until_halted(self._play()) or self._history(settled=False)

    async def _play(self) -> History:
        if await self._orchestrator.load():
            return await self._settle()
        return self._out_of_time()

    async def _settle(self) -> History:
        """Waits until the properties that are judged at the end hold, or their time has run out."""
        backend, algorithm, scenario = self._backend, self._algorithm, self._scenario
        final = [each for each in algorithm.judged_by(scenario) if each.at_end]
        deadline_s = backend.now() + self._patience_s
        history, wait_s = self._history(settled=True), _FIRST_WAIT_S
        while any(each.violation(history) for each in final):
            if backend.now() >= deadline_s - _ROUNDING_S:
                return self._out_of_time()
            await backend.sleep(min(wait_s, deadline_s - backend.now()))
            await backend.activity()  # Every node has now dealt with what it was sent.
            history, wait_s = self._history(settled=True), 2 * wait_s
        return history

    def _out_of_time(self) -> History:
        """Returns the trace after the longest wait, as settled unless something disturbed it."""
        history = self._history(settled=True)
        since_s = history.events[-1].time - self._patience_s
        faults = history.all(Inject)[len(self._earlier) :]
        disturbed = any(event.time > since_s for _, event in faults)
        if disturbed or not _has_quick_safe_links(self._algorithm, history):
            return self._history(settled=False)
        return history

    def _history(self, *, settled: bool) -> History:
        events = [*self._earlier, *self._backend.events]
        end_s = max([self._began_s + self._backend.now(), *(each.time for each in events[-1:])])
        events.append(End(end_s, settled))
        return History(self._scenario, events, from_boot=False, reports_before=self._reports)


def _has_quick_safe_links(algorithm: Algorithm, history: History) -> bool:
    """Whether liveness can be judged on this network, which a load cannot calm."""
    network, faults = history.scenario.network, [event.fault for _, event in history.all(Inject)]
    if network.loss or any(fault.kind == "loss" and fault.rate for fault in faults):
        return False
    longest_s = max([network.delay[1], *(fault.delay[1] for fault in faults if fault.delay)])
    if bound := algorithm.model.round_trip:
        return bool(2 * longest_s < history.scenario.params[bound])
    return longest_s <= _QUICK_S


def judge_load(algorithm: Algorithm, history: History) -> Judgement:
    """Judges a load as a run is judged. Clients that were left waiting rule out a pass."""
    judgement = judge_history(algorithm, history)
    if history.merged(Failure, Trouble) or judgement.worth_retrying:
        return judgement
    if not (waiting := _left_waiting(algorithm, history)):
        return judgement
    stuck = Violation("liveness", f"{waiting}; `partita status` shows any fault")
    faulty = any(not event.fault.mends for _, event in history.all(Inject))
    if faulty and not judgement.violations:  # No property says that they were owed an answer.
        return replace(judgement, verdict="inconclusive", reason=stuck.message)
    others = [each for each in judgement.violations if each.property != stuck.property]
    for each in judgement.violations:
        if each.property == stuck.property:  # The algorithm's own says more about the cause.
            stuck = replace(each, message=f"{stuck.message}. {each.message}")
    violations = (*others, stuck)
    return replace(judgement, verdict="fail", violations=violations, reason="", empty=False)


def _left_waiting(algorithm: Algorithm, history: History) -> str | None:
    if algorithm.problem.workload.retries:  # Clients that try again leave earlier calls open.
        requests = requests_in(history)
        answered = any(each.answered_s is not None for each in requests)
        return None if answered else "no request was answered"
    if nodes := sorted({invoke.node for _, invoke in history.open_calls}):
        return f"calls are still open at {name_nodes(nodes)}"
    return None
