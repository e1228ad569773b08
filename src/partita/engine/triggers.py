"""Faults that wait for a step of one node."""

from collections import Counter
from collections.abc import Iterable

from partita.model.faults import Fault, Planned, Step, Trigger


class Triggers:
    """One node's steps are counted across its restarts."""

    def __init__(self, node: int) -> None:
        self._node = node
        self._taken: Counter[tuple[Step, str]] = Counter()
        self._armed: dict[tuple[Step, str, int], list[Fault]] = {}

    def arm(self, trigger: Trigger, fault: Fault) -> None:
        self._armed.setdefault((trigger.step, trigger.name, trigger.count), []).append(fault)

    def due(self, step: Step, name: str) -> list[Fault]:
        self._taken[step, name] += 1
        return self._armed.pop((step, name, self._taken[step, name]), [])

    def unfired(self) -> list[str]:
        return [
            f"{fault} waited until {Trigger(self._node, step, name, count)}, "
            f"but the count stopped at {self._taken[step, name]}"
            for (step, name, count), faults in self._armed.items()
            for fault in faults
        ]


def by_node(plan: Iterable[Planned]) -> dict[int, Triggers]:
    triggers: dict[int, Triggers] = {}
    for planned in plan:
        if after := planned.after:
            triggers.setdefault(after.node, Triggers(after.node)).arm(after, planned.fault)
    return triggers
