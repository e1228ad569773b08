"""Fires the faults that wait for a step of a node."""

from collections.abc import Iterable
from dataclasses import dataclass

from partita.model.faults import ANY_NODE, PEER, SELF, Fault, Planned, Step, Trigger


@dataclass(slots=True)
class _Armed:
    trigger: Trigger
    faults: list[Fault]
    taken: int = 0
    """How many of its steps have been counted."""


class Triggers:
    """Counts the steps that faults wait for. A node's are counted across its restarts."""

    def __init__(self, plan: Iterable[Planned]) -> None:
        self._by_node: dict[int, dict[Trigger, _Armed]] = {}
        self._by_step: dict[tuple[Step, str], list[_Armed]] = {}
        for planned in plan:
            if after := planned.after:
                own = self._by_node.setdefault(after.node, {})
                if after not in own:
                    own[after] = _Armed(after, [])
                    self._by_step.setdefault((after.step, after.name), []).append(own[after])
                own[after].faults.append(planned.fault)

    def watches(self, node: int) -> bool:
        return node in self._by_node or ANY_NODE in self._by_node

    def due(self, node: int, step: Step, name: str, peer: int, now_s: float) -> list[Fault]:
        """Counts a step, and returns the faults that it sets off, with ids for their roles."""
        faults: list[Fault] = []
        for armed in self._by_step.get((step, name), ()):
            trigger = armed.trigger
            if trigger.node in (node, ANY_NODE) and now_s >= trigger.since_s:
                armed.taken += 1
                if armed.taken == trigger.count:
                    faults += [fault.renamed({SELF: node, PEER: peer}) for fault in armed.faults]
        return faults

    def unfired(self) -> list[str]:
        return [
            f"{fault} waited until {trigger}, but the count stopped at {armed.taken}"
            for own in self._by_node.values()
            for trigger, armed in own.items()
            if armed.taken < trigger.count
            for fault in armed.faults
        ]
