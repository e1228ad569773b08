"""Defines a scenario as it is once its file has been read and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from partita.model.faults import Network, Planned
from partita.model.program import ProgramKeys
from partita.model.shapes import Peers, Shape
from partita.model.system import System


@dataclass(frozen=True, slots=True)
class Scenario:
    """One experiment: an algorithm, its nodes, a workload, a network and some faults."""

    algorithm: str
    nodes: tuple[int, ...]
    params: Mapping[str, Any]
    workload: Any
    """The problem's own settings."""
    network: Network = field(default_factory=Network)
    faults: tuple[Planned, ...] = ()
    duration_s: float | None = None
    violates: str | None = None
    """The property that is expected to fall, if any."""
    seed: int = 0
    topology: Shape | None = None
    """None where the algorithm's model leaves no choice."""
    own_protocol: bool = False
    """Only what clients and reports show is judged, so peers may speak any protocol."""
    settle_s: float | None = None
    """The time that the cluster gets to settle, in place of the usual one."""
    missing_calls: tuple[str, ...] = ()
    """The client rpcs that the program's adapter lacks. The workload does without them."""
    sessions: bool = True
    """False if the system cannot tell a repeated request from a new one. A write whose outcome is
    unknown is then never sent again."""
    program: ProgramKeys | None = None
    """If the scenario says that its solution is an ordinary program: what it says of it."""
    system: System | None = None
    """If the nodes are services of an existing Compose file: that system."""
    client_service: str = ""
    """The full name of the problem's gRPC service, by which a `History` decodes client calls."""

    @property
    def peers(self) -> Peers:
        """For each node, the ids that `topology` links it to."""
        return (self.topology or Shape("mesh")).peers(self.nodes)

    @property
    def link_count(self) -> int:
        """The number of links between nodes. Each direction counts as one."""
        return sum(map(len, self.peers.values()))

    @property
    def longest_delay_s(self) -> float:
        slowed = [planned.fault.delay for planned in self.faults if planned.fault.delay]
        return max(longest_s for _, longest_s in [self.network.delay, *slowed])
