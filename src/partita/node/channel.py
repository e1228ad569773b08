"""Holds the ports, metadata keys and gRPC options that the hub and its clients share."""

from typing import Any

SERVICE = "partita.v1.hub.Hub"
SEAT_KEY, SECRET_KEY = "partita-seat", "partita-secret"
SENDER_KEY, SLOT_KEY = "partita-sender", "partita-slot"
MAX_BATCH_BYTES = 1 << 20

# In containers.
HUB_PORT = 7000
LOCKSTEP_PORT = 7002
NODE_PORT = 50051
METRICS_PORT = 9100
# cluster/firewall_agent.py, which imports nothing of Partita's, repeats these two.
PROXY_PORT = 50052
FIREWALL_PORT = 7001

# In the sandbox, each node shares one folder of Unix sockets with the hub.
SOCKETS, SEAT_SOCKETS = "/run/partita", "/run/seats/{}"
PROGRAM_SETTINGS = "PARTITA_PROGRAM"  # The hub's variable, for an ordinary program in containers.

OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", 256 << 20),
    ("grpc.so_reuseport", 0),  # or two servers could share one port in silence
    ("grpc.enable_http_proxy", 0),  # or http_proxy would divert even loopback calls
    ("grpc.initial_reconnect_backoff_ms", 50),
    ("grpc.max_reconnect_backoff_ms", 100),
    ("grpc.min_reconnect_backoff_ms", 2000),  # really the connect timeout
]
