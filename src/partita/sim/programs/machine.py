"""Holds what all processes of one simulated run share: the clock, the ports and the fabric."""

from abc import ABC, abstractmethod
from functools import lru_cache

from partita.engine.calls.network import Network
from partita.engine.fabric import Fabric
from partita.engine.launch import Place
from partita.model.choices import Choices
from partita.model.setup import Setup
from partita.node.contract import contract_of
from partita.sim.loop import Scheduler
from partita.sim.programs.disk import DATA_DIR
from partita.sim.programs.script import Script

_FIRST_PORT, _PORTS_PER_NODE = 20_000, 4


class Machine(ABC):
    """The simulated machine on which every node of a program runs.

    With `detailed`, the trace also gets each send's line.
    """

    fabric: Fabric

    def __init__(
        self,
        scheduler: Scheduler,
        script: Script,
        setup: Setup,
        choices: Choices,
        *,
        detailed: bool,
    ) -> None:
        self.scheduler, self.script, self.choices = scheduler, script, choices
        self.contract = contract_of(setup.api)
        self.rpcs = script.rpcs(setup)
        self.preemption = setup.schedule.preemption
        self.detailed = detailed
        self.halted = False
        self.places = _places(tuple(sorted(setup.views)))
        self.node_at = {place.port - 1: node for node, place in self.places.items()}
        """The nodes by the port in their address, which is one below that of their own server."""
        self._queue = scheduler.queue
        self._start_s = 1_000.0
        """What the nodes' monotonic clocks read at time zero."""

    @property
    @abstractmethod
    def network(self) -> Network:
        """The open calls between the nodes."""

    def now(self) -> float:
        return self._start_s + self._queue.now

    def give_up(self, reason: str) -> None:
        """Ends the run, since the simulator cannot run this program."""
        if not self.halted:
            self.fabric.trouble(reason)


@lru_cache(maxsize=1024)
def _places(nodes: tuple[int, ...]) -> dict[int, Place]:
    ports = {node: _FIRST_PORT + _PORTS_PER_NODE * index for index, node in enumerate(nodes)}
    return {
        node: Place(f"127.0.0.1:{port}", port + 1, port + 2, DATA_DIR)
        for node, port in ports.items()
    }
