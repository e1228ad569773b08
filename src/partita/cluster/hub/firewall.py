"""Direct mode's faults: rules in each node's network namespace, and proof that they bite."""

import asyncio
import json
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from partita.cluster.wire import warden_secret
from partita.node import channel

Losses = Mapping[tuple[int, int], float]
"""The share of packets that is lost from one seat to another. All of them is a cut."""
_PATIENCE_S = 60


class RuleFailed(Exception):
    """A fault could not be applied."""


class Firewall:
    def __init__(self, token: str, seats: list[int]) -> None:
        self.addresses: dict[int, str] = {}
        self._token, self._seats = token, seats
        self._wardens: dict[int, tuple[asyncio.StreamReader, asyncio.StreamWriter]] = {}
        self._losses: Losses = {}
        self._turn = asyncio.Lock()

    async def apply(self, losses: Losses) -> None:
        """Returns once each link that has changed was seen to behave as it should."""
        async with self._turn:
            try:
                async with asyncio.timeout(_PATIENCE_S):
                    await asyncio.gather(*map(self._connect, self._seats))
                    await self._change(losses)
            except (OSError, ValueError):
                raise RuleFailed("a node's firewall does not answer") from None

    async def _change(self, losses: Losses) -> None:
        links = losses.keys() | self._losses.keys()
        changed = [link for link in links if losses.get(link) != self._losses.get(link)]
        self._losses, where = losses, self.addresses

        async def set_rules(seat: int) -> None:
            rules = {where[source]: share for (source, to), share in losses.items() if to == seat}
            if error := (await self._ask(seat, rules=rules))["error"]:
                raise RuleFailed(f"nftables refused a rule: {error.splitlines()[0][:200]}")

        async def probe(seat: int) -> None:
            shares = {
                where[to]: losses.get((seat, to), 0) for source, to in changed if source == seat
            }
            if wrong := (await self._ask(seat, probe=shares))["wrong"]:
                to = next(each for each, address in where.items() if address == wrong[0])
                verb = "does not bite" if shares[wrong[0]] else "still bites"
                raise RuleFailed(f"the firewall rule from container {seat} to {to} {verb}")

        await asyncio.gather(*map(set_rules, {to for _, to in changed}))
        await asyncio.gather(*map(probe, {source for source, _ in changed}))

    async def _connect(self, seat: int) -> None:
        while seat not in self._wardens:
            with suppress(OSError):
                reader, writer = await asyncio.open_connection(
                    f"link-{seat}", channel.WARDEN_PORT, family=socket.AF_INET
                )
                writer.write(f"{warden_secret(self._token, seat)}\n".encode())
                self.addresses[seat] = writer.get_extra_info("peername")[0]
                self._wardens[seat] = reader, writer
                return
            await asyncio.sleep(0.05)

    async def _ask(self, seat: int, **request: object) -> Any:
        reader, writer = self._wardens[seat]
        writer.write(json.dumps(request).encode() + b"\n")
        return json.loads(await reader.readline())
