"""Carries an adapter's calls to a cluster, and has the hub record how each one ends."""

import asyncio
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Self, cast

import grpc

from partita.adapter import Target
from partita.cluster import commands
from partita.cluster.machines import state_folder
from partita.cluster.session import Session
from partita.cluster.wire import Call
from partita.engine.adapter import AdapterError, load, unchanged
from partita.engine.adapter_run import AdapterRun, Answer
from partita.engine.calls.answers import Closing
from partita.engine.calls.tunnel import Forward, Forwarded, Tunnel
from partita.model.codec import from_json, to_json
from partita.model.errors import InputError, MachineError
from partita.model.program import Adapter
from partita.model.setup import Api, Setup
from partita.node import channel
from partita.node.contract import contract_of


class RunOver(BaseException):
    """Ends an adapter's thread. It is no Exception, so that a loop of retries lets it through."""


@dataclass(frozen=True)
class ClientPlan:
    """How the harness makes a cluster's client calls, where the hub does not make them."""

    api: Api
    adapter: Adapter | None
    addresses: dict[int, str]
    """For a system from a Compose file: where the harness reaches each node."""
    optional_calls: tuple[str, ...]
    calls_may_fail: bool

    @classmethod
    def of(cls, setup: Setup, session: Session, seats: dict[int, int]) -> Self | None:
        if not (program := setup.solution.program):
            return None
        address_of = getattr(session.machines, "client_address", lambda seat: "")
        addresses = {node: address for node, seat in seats.items() if (address := address_of(seat))}
        if not (program.adapter or addresses):
            return None
        return cls(
            setup.api, program.adapter, addresses, setup.optional_calls, setup.calls_may_fail
        )

    @classmethod
    def kept_for(cls, cluster: str) -> Self | None:
        """Returns what `keep` stored for a standing cluster."""
        try:
            plan: Self = from_json(cls, _plan_file(cluster).read_bytes())
        except FileNotFoundError:
            return None
        return plan

    def keep(self, cluster: str) -> None:
        """Stores it for later commands. It is code, so it stays out of the hub and the nodes."""
        _plan_file(cluster).write_text(to_json(self), encoding="utf-8")


def _plan_file(cluster: str) -> Path:
    return state_folder(cluster) / "adapter.json"


class AdapterCalls:
    """The client calls of one run, or of one command on a standing cluster."""

    def __init__(self, session: Session, plan: ClientPlan) -> None:
        self._session, self._plan = session, plan
        contract = contract_of(plan.api)
        adapter = load(plan.adapter, contract) if plan.adapter else unchanged(contract)
        self._run = AdapterRun(adapter, contract, self._sleep)
        self._loop = asyncio.get_running_loop()
        self._peer_addresses = plan.addresses
        self._channels: dict[int, grpc.Channel] = {}
        self._lock = Lock()
        self._forwards: set[Future[Forwarded]] = set()
        self._closed = Event()

    async def call(self, call: Call) -> bytes | None:
        """Returns the reply, or None if there is none. Raises AdapterError."""
        self._run.require(call.rpc)
        if not self._peer_addresses:
            self._peer_addresses = await self._session.ask(commands.GetAddresses())
        if not (number := await self._session.ask(commands.OpenCall(call))):
            return None
        try:
            answer = await self._on_own_thread(call)
        except AdapterError:
            await self._session.ask(commands.CloseCall(Closing(call.node, number)))
            raise
        closing = answer.closing(
            call.node,
            number,
            call.rpc,
            optional=call.rpc in self._plan.optional_calls,
            may_fail=self._plan.calls_may_fail,
        )
        return await self._session.ask(commands.CloseCall(closing))

    async def _on_own_thread(self, call: Call) -> Answer:
        """Runs the adapter on a new thread.

        A pool would fill up with calls that block, as Acquire does.
        """
        target, answer = self._target(call.node), Future[Answer]()
        answer.set_running_or_notify_cancel()

        def work() -> None:
            try:
                answer.set_result(self._run.call(target, call.rpc, call.data, self._peer_addresses))
            except RunOver:
                answer.set_result(Answer(status="CANCELLED: the run is over"))
            except BaseException as error:
                answer.set_exception(error)

        Thread(target=work, name=f"adapter {call.rpc}", daemon=True).start()
        return await asyncio.wrap_future(answer)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise RunOver

    def close(self) -> None:
        """Ends every thread that waits for a node."""
        with self._lock:
            self._closed.set()
            waiting = list(self._forwards)
        for forward in waiting:
            forward.cancel()
        for each in self._channels.values():
            each.close()

    def _target(self, node: int) -> Target:
        if not (address := self._plan.addresses.get(node)):
            return Target(node, cast(grpc.Channel, Tunnel(node, self._forward)))
        if node not in self._channels:
            self._channels[node] = grpc.insecure_channel(address, channel.OPTIONS)
        host, _, port = address.rpartition(":")
        return Target(node, self._channels[node], host, int(port))

    def _forward(self, forward: Forward) -> Forwarded:
        """Sends one rpc through the hub and waits for its end. It runs on an adapter's thread."""
        with self._lock:
            if self._closed.is_set() or self._loop.is_closed():
                raise RunOver
            asking = self._session.ask(commands.ForwardRpc(forward))
            answer: Future[Forwarded] = asyncio.run_coroutine_threadsafe(asking, self._loop)
            self._forwards.add(answer)
        try:
            return answer.result()
        except (CancelledError, MachineError, InputError):
            raise RunOver from None
        finally:
            with self._lock:
                self._forwards.discard(answer)
