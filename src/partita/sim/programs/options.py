"""Reads the options of a simulated channel or server."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from partita.sim.programs.process import Process

_UNLIMITED = 1 << 62
_SIMULATED = re.compile(
    r"grpc\.(max_(send|receive)_message_length|(initial|max)_reconnect_backoff_ms"
    r"|use_local_subchannel_pool|service_config|enable_retries|max_concurrent_streams)"
)
_WITHOUT_EFFECT = re.compile(
    r"grpc\.(keepalive_\w+|http2\.\w+|min_reconnect_backoff_ms|so_reuseport|enable_http_proxy"
    r"|max_message_length|(primary|secondary)_user_agent|default_authority|optimization_target"
    r"|default_compression_\w+|dns_\w+|enable_channelz)|(?!grpc\.).*"
)
"""The hub answers every connection and every ping at once, so these change nothing behind it."""


class Limits(NamedTuple):
    """The most bytes in one message."""

    received: int = 4 << 20
    sent: int = _UNLIMITED


USUAL_LIMITS = Limits()


class Options:
    """The options of a channel or server. An unknown one takes the program out of the simulator."""

    def __init__(self, process: Process, pairs: Iterable[tuple[Any, Any]]) -> None:
        values: dict[str, int | str] = {}
        for name, value in pairs:
            values.setdefault(str(_plain(name)), _plain(value))  # The first of a name counts.
        for name, value in values.items():
            usual = (name, value) == ("grpc.lb_policy_name", "pick_first")
            if not (usual or _SIMULATED.fullmatch(name) or _WITHOUT_EFFECT.fullmatch(name)):
                process.escape(f"the gRPC option {name[:100]}")
        self._values = values
        self.identity = frozenset(values.items())
        self.limits = Limits(
            self.limit("grpc.max_receive_message_length", USUAL_LIMITS.received),
            self.limit("grpc.max_send_message_length"),
        )

    def number(self, name: str, default: int) -> int:
        value = self._values.get(name)
        return value if isinstance(value, int) else default

    def limit(self, name: str, default: int = _UNLIMITED) -> int:
        most = self.number(name, default)
        return _UNLIMITED if most < 0 else most

    def text(self, name: str) -> str:
        value = self._values.get(name)
        return value if isinstance(value, str) else ""


def _plain(value: Any) -> int | str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not (isinstance(value, str) or hasattr(value, "__int__")):
        raise TypeError(f"Expected int, bytes, or behavior, got {type(value)}")
    return value if isinstance(value, str) else int(value)
