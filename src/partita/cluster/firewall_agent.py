"""Keeps the firewall of one node's network namespace. It runs alone, with the standard library.

The hub sends it one JSON request a line: rules to set, or links to probe. In direct mode the rules
cover the nodes' own ports, and a proxy passes what peers send a plain gRPC node to the hub. For
an existing system they cover all traffic, and the agent listens only on a Unix socket.
"""

import asyncio
import errno
import hmac
import json
import os
import socket
import struct
import subprocess
from contextlib import suppress
from ipaddress import IPv4Interface, IPv6Address, IPv6Interface, ip_address
from pathlib import Path
from typing import Any, NamedTuple


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


_NODE_PORT, _PROXY_PORT, _PROBE_PORT, _FIREWALL_PORT = 50051, 50052, 50053, 7001
_SYSTEM_PROBE_PORT = 1
_HUB = ("hub", 7000)
_MILLION = 1_000_000
_CERTAINTY = 30
_SIOCGIFADDR, _SIOCGIFNETMASK = 0x8915, 0x891B
_RECEIVE_ERRORS = {4: (socket.IPPROTO_IP, 11), 6: (socket.IPPROTO_IPV6, 25)}
_REJECT = {
    4: "reject with icmp type host-unreachable",
    6: "reject with icmpv6 type addr-unreachable",
}


def _chance(share: float) -> str:
    return f"numgen random mod {_MILLION} < {round(share * _MILLION)}" if share < 1 else ""


def ruleset(losses: dict[str, float]) -> str:
    """Returns nftables rules that refuse a share of each sender's packets. All is a cut.

    A refusal is answered by ICMP, on which TCP does not back off (RFC 6069). After a silent drop
    it would wait about as long again as the fault had lasted.
    """
    lines = ["table ip partita", "delete table ip partita", "table ip partita {", "chain input {"]
    lines.append("type filter hook input priority 0; policy accept;")
    for sender, share in losses.items():
        ports = f"tcp dport {_NODE_PORT}-{_PROBE_PORT}"
        lines.append(f"ip saddr {sender} {ports} {_chance(share)} {_REJECT[4]}")
    return "\n".join([*lines, "}", "}", ""])


def system_ruleset(losses: dict[str, float], versions: set[int]) -> str:
    """Returns rules that lose that share of each sender's packets, on any port, and count them.

    The loss is silent to the program. Only probes and a cut's open TCP connections get an ICMP
    error, which the latter keep from the program. The counters outlast each change.
    """
    lines = []
    for version in sorted(versions):
        family, icmp = ("ip", "icmp") if version == 4 else ("ip6", "icmpv6")
        table, reject = f"{family} partita", _REJECT[version]
        lines += [
            f"add table {table}",
            f"flush table {table}",
            f"add chain {table} input {{ type filter hook input priority 0; policy accept; }}",
            f"add rule {table} input {icmp} type != echo-request accept",
            f"add rule {table} input tcp sport {_SYSTEM_PROBE_PORT} accept",
        ]
        for sender, share in losses.items():
            if ip_address(sender).version != version:
                continue
            name = f"from_{ip_address(sender).packed.hex()}"
            lines += [
                f"add counter {table} {name}",
                f"add chain {table} {name}",
                f"add rule {table} input {family} saddr {sender} {_chance(share)} jump {name}",
                f"add rule {table} {name} th dport {_SYSTEM_PROBE_PORT} {reject}",
                f"add rule {table} {name} counter name {name}",
            ]
            if share == 1:
                lines.append(f"add rule {table} {name} tcp flags & syn == 0 {reject}")
            lines.append(f"add rule {table} {name} drop")
    return "\n".join([*lines, ""])


def lost_packets() -> dict[str, int]:
    """Returns how many packets the rules of `system_ruleset` have lost so far, by sender."""
    listed = subprocess.run(["nft", "-j", "list", "counters"], capture_output=True)
    counters = [each["counter"] for each in json.loads(listed.stdout)["nftables"][1:]]
    return {
        str(ip_address(bytes.fromhex(each["name"].removeprefix("from_")))): each["packets"]
        for each in counters
        if each["table"] == "partita"
    }


def interfaces() -> list[IPv4Interface | IPv6Interface]:
    """Returns this namespace's address and subnet on each of its networks."""
    import fcntl  # Windows has none, and a hub there imports this module.

    found: list[IPv4Interface | IPv6Interface] = []
    with socket.socket() as any_socket:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # It has no IPv4 address.
                address, mask = (
                    fcntl.ioctl(any_socket, asked, struct.pack("256s", name.encode()))[20:24]
                    for asked in (_SIOCGIFADDR, _SIOCGIFNETMASK)
                )
                found.append(IPv4Interface((address, socket.inet_ntoa(mask))))
    with suppress(FileNotFoundError):
        for line in Path("/proc/net/if_inet6").read_text(encoding="ascii").splitlines():
            digits, _, prefix = line.split()[:3]
            found.append(IPv6Interface((IPv6Address(int(digits, 16)), int(prefix, 16))))
    return [each for each in found if not each.ip.is_loopback]


def refused(address: str, port: int, kind: socket.SocketKind) -> bool:
    """Returns whether a rule refuses a probe of that address.

    Nothing listens on the probe port, so an open link answers at once too.
    """
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind) as probe:
        probe.settimeout(5)
        if kind == socket.SOCK_DGRAM:  # Or the kernel would keep this error to itself.
            probe.setsockopt(*_RECEIVE_ERRORS[ip_address(address).version], 1)
        try:
            probe.connect((address, port))
            probe.send(b".")
            probe.recv(1)
        except OSError as error:
            return error.errno == errno.EHOSTUNREACH
    return False


def as_expected(address: str, share: float, port: int, kind: socket.SocketKind) -> bool:
    if share in (0, 1):
        return refused(address, port, kind) == bool(share)
    return any(refused(address, port, kind) for _ in range(round(_CERTAINTY / share)))


def _set_rules(rules: str) -> dict[str, str]:
    done = subprocess.run(["nft", "-f", "-"], input=rules, capture_output=True, encoding="utf-8")
    return {"error": (done.stderr.strip() or "nft failed") if done.returncode else ""}


def carry_out(request: dict[str, Any]) -> dict[str, Any]:
    if "rules" in request:
        return _set_rules(ruleset(request["rules"]))
    shares, probe = request["probe"], (_PROBE_PORT, socket.SOCK_STREAM)
    return {"wrong": [to for to, share in shares.items() if not as_expected(to, share, *probe)]}


def carry_out_for_system(request: dict[str, Any]) -> dict[str, Any]:
    own = interfaces()
    if "addresses" in request:
        return {"addresses": [str(each.ip) for each in own]}
    if "lost" in request:
        return {"lost": lost_packets()}
    if "rules" in request:
        return _set_rules(system_ruleset(request["rules"], {each.version for each in own}))
    subnets = [each.network for each in own if not each.is_link_local]
    wrong = [
        to
        for to, share in request["probe"].items()
        if any(ip_address(to) in subnet for subnet in subnets)
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM)
        if not as_expected(to, share, _SYSTEM_PROBE_PORT, kind)
    ]
    return {"wrong": wrong}


async def serve_requests(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    act = carry_out_for_system if "PARTITA_SOCKET" in os.environ else carry_out
    with suppress(OSError, ValueError):
        secret = (await reader.readline()).strip()
        if hmac.compare_digest(secret, os.environ["PARTITA_SECRET"].encode()):
            async for line in reader:
                if "connect" in (request := json.loads(line)):
                    await join(Stream(reader, writer), await _connect_to_node(request["connect"]))
                    break
                answer = await asyncio.to_thread(act, request)
                writer.write(json.dumps(answer).encode() + b"\n")
    writer.close()


async def _connect_to_node(port: int) -> Stream:
    """Connects to a port of the node, which may listen on only one of its addresses."""
    for address in ("127.0.0.1", *(str(each.ip) for each in interfaces())):
        with suppress(OSError):
            return Stream(*await asyncio.open_connection(address, port))
    return Stream(*await asyncio.open_connection("::1", port))


async def join(one: Stream, other: Stream) -> None:
    """Copies bytes both ways, until each side has ended its own or one has failed."""

    async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while data := await source.read(1 << 16):
                sink.write(data)
                await sink.drain()
            if not sink.is_closing():
                sink.write_eof()
        except OSError:
            close()

    def close() -> None:
        one.writer.close()
        other.writer.close()

    await asyncio.gather(copy(one.reader, other.writer), copy(other.reader, one.writer))
    close()


async def proxy_to_hub(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        hub = await asyncio.open_connection(*_HUB, family=socket.AF_INET)
        await join(Stream(reader, writer), Stream(*hub))
    writer.close()


async def main() -> None:
    if path := os.environ.get("PARTITA_SOCKET"):
        os.umask(0)  # The hub is another user.
        server = await asyncio.start_unix_server(serve_requests, path)
    else:
        await asyncio.start_server(proxy_to_hub, "0.0.0.0", _PROXY_PORT)
        server = await asyncio.start_server(serve_requests, "0.0.0.0", _FIREWALL_PORT)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
