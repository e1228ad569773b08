"""Keeps one node's network namespace in direct mode. It runs alone, with the standard library.

The hub sends it one JSON request a line: rules to set, or links to probe. For plain gRPC nodes it
also opens a door, so that what a peer sends them passes these rules on its way to the hub.
"""

import asyncio
import errno
import hmac
import json
import os
import socket
import subprocess
from contextlib import suppress
from typing import Any

_NODE_PORT, _DOOR_PORT, _PROBE_PORT, _WARDEN_PORT = 50051, 50052, 50053, 7001
_HUB = ("hub", 7000)
_MILLION = 1_000_000
_CERTAINTY = 30


def ruleset(losses: dict[str, float]) -> str:
    """`losses` is the share of packets to refuse, by sender. All of them is a cut.

    A refusal is answered by ICMP, on which TCP does not back off (RFC 6069). After a silent drop
    it would wait about as long again as the fault had lasted.
    """
    lines = ["table ip partita", "delete table ip partita", "table ip partita {", "chain input {"]
    lines.append("type filter hook input priority 0; policy accept;")
    for sender, share in losses.items():
        chance = f"numgen random mod {_MILLION} < {round(share * _MILLION)}" if share < 1 else ""
        ports = f"tcp dport {_NODE_PORT}-{_PROBE_PORT}"
        lines.append(f"ip saddr {sender} {ports} {chance} reject with icmp type host-unreachable")
    return "\n".join([*lines, "}", "}", ""])


def refused(address: str) -> bool:
    """Nothing listens on the probe port, so an open link answers at once too."""
    with socket.socket() as probe:
        probe.settimeout(5)
        return probe.connect_ex((address, _PROBE_PORT)) == errno.EHOSTUNREACH


def as_expected(address: str, share: float) -> bool:
    if share in (0, 1):
        return refused(address) == bool(share)
    return any(refused(address) for _ in range(round(_CERTAINTY / share)))


def carry_out(request: dict[str, Any]) -> dict[str, Any]:
    if "rules" in request:
        done = subprocess.run(
            ["nft", "-f", "-"],
            input=ruleset(request["rules"]),
            capture_output=True,
            encoding="utf-8",
        )
        return {"error": (done.stderr.strip() or "nft failed") if done.returncode else ""}
    return {"wrong": [to for to, share in request["probe"].items() if not as_expected(to, share)]}


async def obey(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, ValueError):
        secret = (await reader.readline()).strip()
        if hmac.compare_digest(secret, os.environ["PARTITA_SECRET"].encode()):
            async for line in reader:
                answer = await asyncio.to_thread(carry_out, json.loads(line))
                writer.write(json.dumps(answer).encode() + b"\n")
    writer.close()


async def door(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()
        sink.close()

    with suppress(OSError):
        from_hub, to_hub = await asyncio.open_connection(*_HUB, family=socket.AF_INET)
        await asyncio.gather(copy(reader, to_hub), copy(from_hub, writer))
    writer.close()


async def main() -> None:
    await asyncio.start_server(door, "0.0.0.0", _DOOR_PORT)
    await (await asyncio.start_server(obey, "0.0.0.0", _WARDEN_PORT)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
