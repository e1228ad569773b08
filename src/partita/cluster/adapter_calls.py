"""Carries an adapter's calls to a cluster, and has the hub record how each one ends."""

import asyncio
import json
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Self, cast

import grpc

from partita.adapter import Target
from partita.cluster.adapter_run import AdapterRun, Answer, RunOver
from partita.cluster.machines import state_folder
from partita.cluster.session import Session
from partita.cluster.tunnel import Tunnel
from partita.cluster.wire import Call, Closing, Forward, Forwarded
from partita.engine.adapter import AdapterError
from partita.model.codec import decode, encode
from partita.model.errors import InputError, MachineError
from partita.model.program import Adapter
from partita.model.setup import Api, Setup
from partita.model.trace import Blame
from partita.node import channel
from partita.node.contract import contract_of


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
            plan: Self = decode(cls, json.loads(_plan_file(cluster).read_bytes()))
        except FileNotFoundError:
            return None
        return plan

    def keep(self, cluster: str) -> None:
        """Stores it for later commands. It is code, so it stays out of the hub and the nodes."""
        _plan_file(cluster).write_text(json.dumps(encode(self)), encoding="utf-8")


def _plan_file(cluster: str) -> Path:
    return state_folder(cluster) / "adapter.json"


class AdapterCalls:
    """The client calls of one run, or of one command on a standing cluster."""

    def __init__(self, session: Session, plan: ClientPlan) -> None:
        self._session, self._plan = session, plan
        self._run = AdapterRun(plan.adapter, contract_of(plan.api))
        self._loop = asyncio.get_running_loop()
        self._peer_addresses = plan.addresses
        self._channels: dict[int, grpc.Channel] = {}
        self._lock = Lock()
        self._forwards: set[Future[Forwarded]] = set()
        self._closed = False

    async def call(self, call: Call) -> bytes | None:
        """Returns the reply, or None if there is none. Raises AdapterError."""
        self._run.require(call.rpc)
        if not self._peer_addresses:
            self._peer_addresses = await self._session.ask("addresses", None, dict[int, str])
        if not (number := await self._session.ask("open_call", call, int)):
            return None
        target = self._target(call.node)
        try:
            answer = await self._run.call(target, call.rpc, call.data, self._peer_addresses)
        except AdapterError:
            await self._session.ask("close_call", Closing(call.node, number))
            raise
        closing = self._closing(call, number, answer)
        reply: bytes | None = await self._session.ask("close_call", closing, bytes | None)
        return reply

    def _closing(self, call: Call, number: int, answer: Answer) -> Closing:
        """Judges an error as the hub judges one of a program that needs no adapter."""
        flaw = None
        if answer.flaw:
            flaw = Blame("exception", f"{call.rpc} failed: {answer.flaw}")
        elif answer.status.startswith("UNIMPLEMENTED"):
            if call.rpc in self._plan.optional_calls:
                return Closing(call.node, number, b"")
            message = f"node {call.node} lacks an rpc that a {call.rpc} needs ({answer.status})"
            flaw = Blame("load-error", message)
        elif answer.status and not self._plan.calls_may_fail:
            flaw = Blame("exception", f"{call.rpc} ended with {answer.status}")
        return Closing(call.node, number, answer.data, answer.status, flaw)

    def close(self) -> None:
        """Ends every thread that waits for a node."""
        self._run.close()
        with self._lock:
            self._closed = True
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
            if self._closed or self._loop.is_closed():
                raise RunOver
            asking = self._session.ask("forward", forward, Forwarded)
            answer: Future[Forwarded] = asyncio.run_coroutine_threadsafe(asking, self._loop)
            self._forwards.add(answer)
        try:
            return answer.result()
        except (CancelledError, MachineError, InputError):
            raise RunOver from None
        finally:
            with self._lock:
                self._forwards.discard(answer)
