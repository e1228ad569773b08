"""`partita up` and `partita load` in the simulator: the same load code, quick and repeatable."""

from partita.engine.client import Client
from partita.engine.load import Load, judge_load
from partita.engine.source import read_solution
from partita.model.choices import Choices
from partita.model.trace import Inject, Report
from partita.node.program import Program
from partita.problems import find
from partita.sim.fibers import suspend
from tests.simulator import shared_worker
from tests.support import trial


def simulated_loads(algorithm, solution=None, loads=2, between=(), **scenario):
    """The judgement of each load on one cluster. The faults `between` come after the first."""
    solution = solution or read_solution(find(algorithm).reference)
    made = trial(algorithm=algorithm, **{"duration": "2s", **scenario})
    return list(shared_worker().stream(_loads, made, solution, loads, between))


class _SinceNow:
    """A backend as a load sees it: its clock and its trace begin now."""

    poll_s = 0.05
    exited = False

    def __init__(self, backend):
        self._backend, self._zero_s, self._first = backend, backend.now(), len(backend.events)

    def __getattr__(self, name):
        return getattr(self._backend, name)

    @property
    def events(self):
        return self._backend.events[self._first :]

    def call(self, *arguments):
        """What a load leaves running makes no more calls once the command has exited."""
        return suspend(lambda fiber: None) if self.exited else self._backend.call(*arguments)

    def now(self):
        return self._backend.now() - self._zero_s


def _latest(backend):
    """Each node's latest report of each type since it booted, as the hub keeps them."""
    latest = {}
    for event in backend.events:
        if isinstance(event, Report):
            latest[event.node, event.type] = event
        elif isinstance(event, Inject) and event.fault.kind == "crash":
            latest = {key: each for key, each in latest.items() if each.node != event.fault.node}
    return list(latest.values())


def _loads(runner, made, solution, loads, between):
    algorithm, scenario = find(made.scenario.algorithm), made.scenario
    runner.program = Program(solution)
    simulator, orchestrator = runner.open(made, detailed=False)
    clients, judgements, holding = [orchestrator.client], [], []
    if algorithm.problem.workload.defines("listen"):
        clients.append(Client(simulator, algorithm.contract, scenario, Choices(made.schedule)))
        algorithm.problem.workload.listen(clients[-1])

    def hear(event):
        for client in clients:
            client.hear(event)

    async def play():
        await simulator.start(
            algorithm.setup(scenario, solution, made.schedule, standing=True), hear
        )
        await simulator.within(orchestrator.open(), 30)
        clients.remove(orchestrator.client)
        for _ in range(loads):
            await simulator.sleep(1)
            view = _SinceNow(simulator)
            load = Load(view, algorithm, scenario, simulator.now(), holding, _latest(simulator))
            clients.append(load.client)
            judgements.append(judge_load(algorithm, await load.play()))
            clients.remove(load.client)
            view.exited = True
            for fault in [each for each in between if each not in holding]:
                await inject(fault)

    async def inject(fault):
        await simulator.inject(fault)
        holding.append(fault)
        for node, rpc, request in scenario.workload.notices(scenario, holding):
            await simulator.call(node, rpc, request.SerializeToString())

    try:
        simulator.drive(play())
    finally:
        simulator.close()
    yield from judgements
