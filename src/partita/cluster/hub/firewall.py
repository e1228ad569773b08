"""Sets firewall rules in each node's network namespace, and checks that they work."""

import asyncio
import json
import socket
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from partita.cluster.firewall_agent import Stream
from partita.cluster.wire import firewall_secret
from partita.node import channel

Losses = Mapping[tuple[int, int], float]
"""The share of packets that is lost from one seat to another. All of them is a cut."""
_TIMEOUT_S = 60
_SOCKETS = "/run/wardens"


class RuleFailed(Exception):
    """A fault could not be applied."""


class Firewall:
    """The hub's connections to the firewall agents of all seats."""

    def __init__(self, token: str, seats: list[int]) -> None:
        self.addresses: dict[int, list[str]] = {}
        """Of each seat, on each of its networks."""
        self._token, self._seats = token, seats
        self._agents: dict[int, Stream] = {}
        self._losses: Losses = {}
        self._turn = asyncio.Lock()

    async def apply(self, losses: Losses) -> None:
        """Returns once each link that has changed was seen to behave as it should."""
        async with self._connected():
            await self._change(losses)

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[None]:
        """Gives one caller at a time the use of the agents."""
        async with self._turn:
            try:
                async with asyncio.timeout(_TIMEOUT_S):
                    await asyncio.gather(*map(self._connect, self._seats))
                    yield
            except (OSError, ValueError):
                raise RuleFailed("a node's firewall does not answer") from None

    async def _change(self, losses: Losses) -> None:
        links = losses.keys() | self._losses.keys()
        changed = [link for link in links if losses.get(link) != self._losses.get(link)]
        self._losses, where = losses, self.addresses

        async def set_rules(seat: int) -> None:
            rules = {
                address: share
                for (source, to), share in losses.items()
                if to == seat
                for address in where[source]
            }
            if error := (await self._ask(seat, rules=rules))["error"]:
                raise RuleFailed(f"nftables refused a rule: {error.splitlines()[0][:200]}")

        async def probe(seat: int) -> None:
            shares = {
                address: losses.get((seat, to), 0)
                for source, to in changed
                if source == seat
                for address in where[to]
            }
            if wrong := (await self._ask(seat, probe=shares))["wrong"]:
                to = next(each for each, addresses in where.items() if wrong[0] in addresses)
                verb = "does not bite" if shares[wrong[0]] else "still bites"
                raise RuleFailed(f"the firewall rule from container {seat} to {to} {verb}")

        await asyncio.gather(*map(set_rules, {to for _, to in changed}))
        await asyncio.gather(*map(probe, {source for source, _ in changed}))

    async def _connect(self, seat: int) -> None:
        while seat not in self._agents:
            with suppress(OSError):
                self._agents[seat] = await self.open_stream(seat)
                self.addresses[seat] = await self._addresses_of(seat)
                return
            await asyncio.sleep(0.05)

    async def open_stream(self, seat: int) -> Stream:
        """Returns a new connection to a seat's agent, which has been shown its secret."""
        reader, writer = await self._dial(seat)
        writer.write(f"{firewall_secret(self._token, seat)}\n".encode())
        return Stream(reader, writer)

    async def _dial(self, seat: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        host = f"link-{seat}"
        return await asyncio.open_connection(host, channel.FIREWALL_PORT, family=socket.AF_INET)

    async def _addresses_of(self, seat: int) -> list[str]:
        return [self._agents[seat].writer.get_extra_info("peername")[0]]

    async def _ask(self, seat: int, **request: object) -> Any:
        reader, writer = self._agents[seat]
        writer.write(json.dumps(request).encode() + b"\n")
        return json.loads(await reader.readline())


class SystemFirewall(Firewall):
    """The firewall of an existing system, whose agents listen on Unix sockets."""

    async def lost_packets(self) -> Counter[tuple[int, int]]:
        """Returns how many packets the rules have lost so far on each link."""
        lost: Counter[tuple[int, int]] = Counter()
        async with self._connected():
            seats = {each: seat for seat, addresses in self.addresses.items() for each in addresses}
            answers = await asyncio.gather(*(self._ask(seat, lost=True) for seat in self._seats))
        for seat, answer in zip(self._seats, answers, strict=True):
            for address, packets in answer["lost"].items():
                lost[seats[address], seat] += packets
        return lost

    async def _dial(self, seat: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_unix_connection(f"{_SOCKETS}/{seat}")

    async def _addresses_of(self, seat: int) -> list[str]:
        return list((await self._ask(seat, addresses=True))["addresses"])
