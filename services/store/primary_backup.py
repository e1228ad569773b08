"""Primary-backup. The highest id that is up serves, and answers once all backups have caught up."""

import asyncio

from partita import Node
from partita.v1.store.primary_backup_pb2 import (
    Ack,
    Forward,
    Heartbeat,
    Primary,
    Record,
    State,
    Update,
)
from partita.v1.store.store_pb2 import Command, Request, Result

from .machine import Store, ensure_session


class PrimaryBackup(Node):
    async def start(self) -> None:
        self.store = Store()
        self.number = 0
        self.acked = dict.fromkeys(self.peers, 0)
        """The peers that are up, each with the last number that it has acknowledged."""
        self.acked_changed = asyncio.Event()
        self.timers: dict[int, asyncio.TimerHandle] = {}
        for peer in self.peers:
            self.watch(peer)
        if self.primary == self.id:
            self.report(Primary(id=self.id))
        while True:
            self.send_to_live_peers(Heartbeat())
            await asyncio.sleep(self.params["heartbeat"])

    @property
    def primary(self) -> int:
        return max([self.id, *self.acked])

    def send_to_live_peers(self, message: Heartbeat | Update | State) -> None:
        for peer in self.acked:
            self.send(peer, message)

    # Crashes.

    def failure_timeout(self) -> float:
        """Returns the silence after which a peer is down, and all that it sent has arrived."""
        return float(self.params["heartbeat"] + self.params["timeout"])

    def watch(self, peer: int) -> None:
        self.timers[peer] = asyncio.get_running_loop().call_later(
            self.failure_timeout(), self.declare_failed, peer
        )

    def on_heartbeat(self, sender: int, message: Heartbeat) -> None:
        if sender in self.acked:
            self.timers[sender].cancel()
            self.watch(sender)

    def declare_failed(self, peer: int) -> None:
        before = self.primary
        del self.acked[peer]
        self.acked_changed.set()
        if before != self.id and self.primary == self.id:
            self.report(Primary(id=self.id))
            # The last Update of the old primary may have reached only some.
            self.replicate(self.state())

    # Replication.

    def state(self) -> State:
        records = [
            Record(session=session, sequence=sequence, result=result)
            for session, (sequence, result) in self.store.sessions.items()
        ]
        return State(values=self.store.values, records=records)

    def replicate(self, message: Update | State) -> None:
        self.number += 1
        message.number = self.number
        self.send_to_live_peers(message)

    def on_update(self, sender: int, message: Update) -> None:
        if sender in self.acked:
            self.store.apply(message.command)
            self.send(sender, Ack(number=message.number))

    def on_state(self, sender: int, message: State) -> None:
        if sender in self.acked:
            self.store.values = dict(sorted(message.values.items()))
            self.store.sessions = {r.session: (r.sequence, r.result) for r in message.records}
            self.send(sender, Ack(number=message.number))

    def on_ack(self, sender: int, message: Ack) -> None:
        if sender in self.acked:
            self.acked[sender] = message.number
            self.acked_changed.set()

    async def wait_for_backups(self, number: int) -> None:
        while any(acked < number for acked in self.acked.values()):
            self.acked_changed.clear()
            await self.acked_changed.wait()

    # Clients.

    async def get(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.GET, request=request))

    async def put(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.PUT, request=request))

    async def cas(self, request: Request) -> Result:
        return await self.serve(Command(kind=Command.CAS, request=request))

    async def serve(self, command: Command) -> Result:
        ensure_session(command.request, self.random)
        if self.primary == self.id:
            return await self.execute(command)
        try:
            patience = 2 * self.params["timeout"] + self.failure_timeout()
            result: Result = await self.call(self.primary, Forward(command=command), patience)
        except TimeoutError:
            return Result(refused=True, hint=self.primary)
        return result

    async def on_forward(self, sender: int, message: Forward) -> Result:
        if self.primary != self.id:
            return Result(refused=True, hint=self.primary)
        return await self.execute(message.command)

    async def execute(self, command: Command) -> Result:
        if command.kind == Command.GET:
            result = Result(value=self.store.values.get(command.request.key, ""))
        else:
            if not self.store.has_applied(command.request):
                self.replicate(Update(command=command))
            result = self.store.apply(command)
        # A read or a repeat waits too: it may show a write that is still on its way.
        await self.wait_for_backups(self.number)
        return result
