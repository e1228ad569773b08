"""Decides when each message arrives, how many copies of it do, and whether its link is cut."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from partita.model.choices import Choices
from partita.model.faults import CALM_DELAY, Fault, Network

_LEAST_HOLD_BACK_S = 0.02


def longest_hold_back_s(longest_delay_s: float) -> float:
    """Returns how long a reordered message may wait for others to pass it."""
    return max(5 * longest_delay_s, _LEAST_HOLD_BACK_S)


@dataclass(slots=True, eq=False)
class ActiveFault:
    """A fault that has been injected."""

    fault: Fault
    touched: int = 0
    _sides: dict[int, int] = field(init=False)

    def __post_init__(self) -> None:
        self._sides = {node: side for side, group in enumerate(self.fault.groups) for node in group}

    def covers(self, source: int, target: int) -> bool:
        if self._sides:  # The same answer, at a cost that does not grow with the groups.
            return self._sides.get(source) != self._sides.get(target)
        return self.fault.covers(source, target)


class DirectedLink:
    """One direction of one link."""

    __slots__ = (
        "_choices",
        "_delays",
        "_ends",
        "_fifo",
        "_last_due_s",
        "_least_s",
        "_network",
        "_plain",
        "_quality_faults",
        "_spread_us",
        "cuts",
        "kernel_loss",
    )  # fmt: skip

    def __init__(self, source: int, target: int, choices: Choices) -> None:
        self._ends, self._choices = (source, target), choices
        self._delays = choices.stream("delay {}>{}", source, target, paced=True)
        self._last_due_s = 0.0
        self.cuts: list[ActiveFault] = []

    def configure(self, network: Network, fifo: bool, faults: list[ActiveFault]) -> None:
        self.cuts, self._quality_faults = [], []
        for active in faults:
            fault = active.fault
            if fault.kind in ("partition", "cut"):
                self.cuts.append(active)
            else:
                self._quality_faults.append(active)
                change = {fault.kind: fault.delay or fault.rate}
                network = replace(network, **change)  # type: ignore[arg-type]
        self.kernel_loss = 1.0 if self.cuts else network.loss
        """The share of packets that direct mode's rules have to refuse."""
        if network.direct:
            network = Network((0, 0), reorder=0)
        self._network = network
        self._fifo = fifo or network.reorder == 0
        self._least_s, most_s = network.delay
        self._spread_us = round((most_s - self._least_s) * 1e6) + 1
        self._plain = not (
            self._quality_faults or network.loss or network.duplicate or network.reorder
        )

    def arrivals(self, now_s: float) -> tuple[float, ...]:
        """Returns the arrival time of each copy of a message sent now: none if it is lost."""
        due_s = now_s + self._least_s + self._delays.below(self._spread_us) / 1e6
        if not self._plain:
            return self._disturbed(due_s)
        if self._fifo:
            if due_s < self._last_due_s:
                return (self._last_due_s,)
            self._last_due_s = due_s
        return (due_s,)

    @staticmethod
    def align(links: Iterable["DirectedLink"], now_s: float) -> None:
        """Makes one send on a LAN reach all at the same moment, so all hear it in one order."""
        if plain := [link for link in links if link._plain]:
            (due_s,) = plain[0].arrivals(now_s)
            due_s = max([due_s, *(link._last_due_s for link in plain if link._fifo)])
            for link in plain:
                link._last_due_s = due_s

    def aligned_arrivals(self, now_s: float) -> tuple[float, ...]:
        """Returns the time that `align` chose, unless this link has faults of its own."""
        return (self._last_due_s,) if self._plain else self.arrivals(now_s)

    def _disturbed(self, due_s: float) -> tuple[float, ...]:
        network, fate = self._network, self._choices.stream("fate {}>{}", *self._ends)
        for active in self._quality_faults:
            active.touched += 1
        if fate.chance(network.loss):
            return ()
        copies = [due_s]
        if fate.chance(network.duplicate):
            copies.append(due_s + fate.seconds(network.delay))
        for index, copy_s in enumerate(copies):
            if fate.chance(network.reorder or 0):
                copies[index] += fate.seconds((0, longest_hold_back_s(network.delay[1])))
            elif self._fifo:
                copies[index] = self._last_due_s = max(copy_s, self._last_due_s)
        return tuple(copies)


class Links:
    """The directed links of a run, each made when first used, and the faults on them."""

    def __init__(self, network: Network, fifo: bool, choices: Choices) -> None:
        self._network, self._fifo, self._choices = network, fifo, choices
        self._links: dict[tuple[int, int], DirectedLink] = {}
        self.faults: list[ActiveFault] = []
        self.on_change: Callable[[], None] = lambda: None

    def between(self, source: int, target: int) -> DirectedLink:
        if (source, target) not in self._links:
            self._links[source, target] = DirectedLink(source, target, self._choices)
            self._configure(source, target)
        return self._links[source, target]

    def add(self, active: ActiveFault) -> None:
        """Applies a fault. A heal ends every fault, and a partition replaces the one before it."""
        if active.fault.kind == "heal":
            active.touched = len(self.faults)
            self._set([])
        elif active.fault.kind == "partition":
            self._set([*(a for a in self.faults if a.fault.kind != "partition"), active])
        else:
            self._set([*self.faults, active])

    def remove(self, active: ActiveFault) -> None:
        self._set([other for other in self.faults if other is not active])

    def lift(self, fault: Fault) -> None:
        """Ends the oldest fault that equals this one, since a trace names faults by value."""
        if active := next((each for each in self.faults if each.fault == fault), None):
            self.remove(active)

    def calm(self) -> bool:
        """Makes delays short and messages safe, but leaves cuts. Says if anything changed."""
        network, before = self._network, (self._network, self.faults)
        delay = network.delay if network.delay[1] <= CALM_DELAY[1] else CALM_DELAY
        reorder = 0 if network.reorder == 0 else None
        self._network = Network(delay, reorder=reorder, direct=network.direct)
        cuts = [a for a in self.faults if a.fault.kind in ("partition", "cut")]
        if (self._network, cuts) == before:
            return False
        self._set(cuts)
        return True

    def _set(self, faults: list[ActiveFault]) -> None:
        self.faults = faults
        for source, target in self._links:
            self._configure(source, target)
        self.on_change()

    def _configure(self, source: int, target: int) -> None:
        link = self._links[source, target]
        if source == target:
            link.configure(Network(delay=(0, 0)), True, [])
        else:
            covering = [a for a in self.faults if a.covers(source, target)] if self.faults else []
            link.configure(self._network, self._fifo, covering)
