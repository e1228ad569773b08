"""Plays a chaos stream against a standing cluster, in real time."""

import asyncio
import secrets
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import ceil
from time import monotonic
from typing import Self

from partita.cluster import commands
from partita.cluster.reaper import Reaper
from partita.model.errors import InputError
from partita.model.faults import Fault, FaultKind, NodeState
from partita.model.trace import Event, Inject
from partita.standing.chaos import Chaos, ending_of
from partita.standing.cluster import StandingCluster, connect

OnFault = Callable[[float, Fault], None]


class ChaosPlayer:
    def __init__(self, standing: StandingCluster, chaos: Chaos) -> None:
        self.chaos = chaos
        self.played: list[tuple[float, Fault]] = []
        """Each fault with the time for which it was planned, which a seed repeats."""
        self.undone: list[Fault] = []
        self.interrupted = asyncio.Event()
        self._owner = secrets.token_hex(8)
        self._standing = standing

    @classmethod
    async def on(
        cls, standing: StandingCluster, seed: int, kinds: Sequence[FaultKind] | None
    ) -> Self:
        traitors: list[Fault] = [fault for fault in standing.status.faults if fault.strategy]

        def note(event: Event) -> None:
            if isinstance(event, Inject) and event.fault.strategy:
                traitors.append(event.fault)

        await standing.read_lines(note, follow=False)
        chaos = Chaos(
            standing.algorithm,
            standing.scenario,
            seed,
            kinds,
            network_has_faults=any(fault.node is None for fault in standing.status.faults),
            has_traitors=bool(traitors),
            wrong_clocks={f.node for f in standing.status.faults if f.clock and f.node},
        )
        return cls(standing, chaos)

    async def play(self, duration_s: float, every_s: float, on_fault: OnFault) -> None:
        """Injects faults, and undoes them however it ends. A slow machine delays but skips none."""
        for ending in signal.Signals:
            asked_to_end = ending.name in ("SIGINT", "SIGTERM", "SIGHUP")
            if asked_to_end and signal.getsignal(ending) != signal.SIG_IGN:  # As under nohup.
                with suppress(NotImplementedError):
                    asyncio.get_running_loop().add_signal_handler(ending, self.interrupted.set)
        name = self._standing.session.machines.name
        reaper = Reaper(name, self._owner, module="partita.standing.chaos_reaper")
        try:
            await self._play(duration_s, every_s, on_fault)
            reaper.dismiss()
        finally:
            reaper.release()

    async def _play(self, duration_s: float, every_s: float, on_fault: OnFault) -> None:
        zero_s = monotonic()
        try:
            for step in range(ceil(round(duration_s / every_s, 6))):
                if not await self._sleep_until(zero_s + (at_s := round(step * every_s, 6))):
                    return
                fault = self.chaos.next(await self._node_states())
                if fault and await self._inject(fault):
                    self.played.append((at_s, fault))
                    on_fault(at_s, fault)
            await self._sleep_until(zero_s + duration_s)
        finally:
            for fault in self.chaos.endings(await self._node_states()):
                if await self._inject(fault):
                    self.undone.append(fault)

    async def _sleep_until(self, time_s: float) -> bool:
        """Returns False if it was interrupted."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.interrupted.wait(), time_s - monotonic())
        return not self.interrupted.is_set()

    async def _node_states(self) -> dict[int, NodeState]:
        """Catches up with what others have done, and returns the nodes' states."""
        self.chaos.keep_only(await _faults_of(self._standing, self._owner))
        status = await self._standing.session.ask(commands.GetStatus())
        return {node.id: node.state for node in status.nodes}

    async def _inject(self, fault: Fault) -> bool:
        """Injects a fault, and returns False if somebody else's is in the way."""
        try:
            await self._standing.inject(fault, self._owner)
        except InputError:
            if fault.node is None and fault.kind != "partition":
                raise
            return False
        self.chaos.applied(fault)
        return True


async def undo_abandoned(name: str, owner: str) -> None:
    """Undoes what a player left, which may have died half way through a restart or a resume."""
    async with connect(name) as standing:
        states = {node.id: node.state for node in standing.status.nodes}
        for fault in await _faults_of(standing, owner):
            if fault.node is None:
                continue
            if fault.kind == "resume" and states[fault.node] == "running":
                await asyncio.to_thread(standing.session.machines.resume, fault.node)
            elif fault.kind == "restart" and states[fault.node] == "starting":
                with suppress(InputError):  # Its process may never have been launched.
                    await standing.inject(Fault("crash", fault.node), owner)
        left = [fault for fault in await _faults_of(standing, owner) if not fault.mends]
        # A heal comes in any case, since it also tells routers of the last change.
        for ending in dict.fromkeys([Fault("heal"), *map(ending_of, left)]):
            with suppress(InputError):  # Somebody else has moved the node.
                await standing.inject(ending, owner)


async def _faults_of(standing: StandingCluster, owner: str) -> list[Fault]:
    return await standing.session.ask(commands.GetOwnedFaults(owner))
