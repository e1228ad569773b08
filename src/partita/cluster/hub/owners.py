"""Tells the faults of each `chaos` command from all others, so that only its own are undone."""

from collections.abc import Iterable

from partita.cluster.commands import InjectOwnedFault
from partita.engine.fabric import Fabric
from partita.engine.links import ActiveFault
from partita.model.errors import InputError
from partita.model.faults import NODE_MOVES, Fault


class Owners:
    """Knows who injected each fault.

    A fault is its owner's until it ends or somebody replaces it.
    """

    def __init__(self) -> None:
        self._on_network: dict[ActiveFault, str] = {}
        self._on_nodes: dict[tuple[int | None, str], InjectOwnedFault] = {}

    def faults_of(self, owner: str, fabric: Fabric) -> list[Fault]:
        """Returns an owner's network faults, and its latest on each state, clock and strategy."""
        return [
            *(active.fault for active in self._network_faults_of(owner, fabric)),
            *(owned.fault for owned in self._on_nodes.values() if owned.owner == owner),
        ]

    def set_by_hand(self, fault: Fault) -> None:
        self._on_nodes.pop(_subject(fault), None)

    def apply(self, owned: InjectOwnedFault, fabric: Fabric, holding: Iterable[Fault]) -> None:
        """Applies a fault and notes its owner.

        Raises InputError if the fault would end or replace one that is not its owner's.
        """
        fault = owned.fault
        if fault.kind == "heal":
            self._heal(owned, fabric)
        elif fault.node is None:
            self._add_to_network(owned, fabric)
        else:
            latest = self._on_nodes.get(_subject(fault))
            is_own = latest is not None and latest.owner == owned.owner
            if not is_own and (fault.mends or _subject(fault) in map(_subject, holding)):
                raise InputError(f"somebody else has changed node {fault.node}.")
            fabric.apply(fault)
            self._on_nodes[_subject(fault)] = owned

    def _network_faults_of(self, owner: str, fabric: Fabric) -> list[ActiveFault]:
        return [active for active in fabric.links.faults if self._on_network.get(active) == owner]

    def _heal(self, owned: InjectOwnedFault, fabric: Fabric) -> None:
        own = self._network_faults_of(owned.owner, fabric)
        if own and own == fabric.links.faults:
            fabric.apply(owned.fault)
        else:
            for active in own:
                fabric.lift(active)

    def _add_to_network(self, owned: InjectOwnedFault, fabric: Fabric) -> None:
        faults = fabric.links.faults
        if owned.fault.kind == "partition" and any(a.fault.kind == "partition" for a in faults):
            raise InputError("the network has a partition already.")
        self._on_network = {a: owner for a, owner in self._on_network.items() if a in faults}
        fabric.apply(owned.fault)
        self._on_network[fabric.links.faults[-1]] = owned.owner


def _subject(fault: Fault) -> tuple[int | None, str]:
    """Returns what a fault sets. A later one with the same subject takes its place."""
    return fault.node, "state" if fault.kind in NODE_MOVES else fault.kind
