"""Rewrites or withholds the messages of Byzantine nodes, whose own code runs unchanged."""

from dataclasses import dataclass, field
from functools import cached_property

from partita.engine.forgery import Forger
from partita.engine.links import ActiveFault
from partita.model.choices import Choices
from partita.model.setup import Setup
from partita.model.trace import Send
from partita.node.contract import contract_of

_RANDOM_MOVES = ("honest", "lie", "lie", "silent")


@dataclass(slots=True)
class _Traitor:
    active: ActiveFault
    messages: int = 0
    audience: dict[int, int] = field(default_factory=dict)
    """For each node that it has written to, how many others came first."""


class Traitors:
    def __init__(self, setup: Setup, choices: Choices) -> None:
        self.by_node: dict[int, _Traitor] = {}
        self._setup, self._choices = setup, choices

    @cached_property
    def _forger(self) -> Forger:
        return Forger(contract_of(self._setup.api), self._setup.forgeable)

    @property
    def faults(self) -> list[ActiveFault]:
        return [traitor.active for _, traitor in sorted(self.by_node.items())]

    def turn(self, node: int, active: ActiveFault) -> None:
        """Makes a node Byzantine, or honest again. The fault replaces the node's earlier one."""
        if active.fault.mends:
            self.by_node.pop(node, None)
        else:
            self.by_node[node] = _Traitor(active)

    def withholds(self, send: Send) -> bool:
        """Whether a traitor withholds this message. If it forges it instead, `send` is changed."""
        if send.to == send.node or not self._forger.covers(send.type):
            return False
        traitor, choices = self.by_node[send.node], None
        strategy = traitor.active.fault.strategy
        move = strategy[traitor.messages % len(strategy)]
        traitor.messages += 1
        if move == "equivocate":
            rank = traitor.audience.setdefault(send.to, len(traitor.audience))
            move = "honest" if rank % 2 else "lie"
        elif move == "random":
            choices = self._choices.stream("treason {}>{}", send.node, send.to)
            move = choices.pick(_RANDOM_MOVES)
        if (
            move == "lie"
            and (lie := self._forger.forge(send.type, send.data, choices)) != send.data
        ):
            send.meant, send.data = send.data, lie
        if move == "silent" or send.meant is not None:
            traitor.active.touched += 1
        return move == "silent"
