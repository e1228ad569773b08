"""Start-up time of a Compose cluster beside bare Compose, and a node's memory.

The baseline is `compose up` of idle gRPC servers on the same image, until each answers a health
check. Partita's time is the whole `partita up` command, with its hub and Prometheus.
"""

import argparse
import json
import os
import secrets
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import grpc

from partita.cluster import images
from partita.cluster.docker_engine import client, compose_command
from partita.node.channel import OPTIONS

IDLE_SERVER = """
import concurrent.futures, grpc
from grpc_health.v1 import health, health_pb2_grpc
server = grpc.server(concurrent.futures.ThreadPoolExecutor(1))
health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
server.add_insecure_port("0.0.0.0:50051")
server.start()
server.wait_for_termination()
"""


def bare_s(nodes: int, image: str) -> float:
    """Needs a host that can reach container addresses, as Linux can."""
    name = f"partita-bare-{secrets.token_hex(3)}"
    service = {"image": image, "command": ["python3", "-c", IDLE_SERVER], "stop_signal": "SIGKILL"}
    with TemporaryDirectory() as folder:
        file = Path(folder, "compose.yaml")
        file.write_text(json.dumps({"services": {f"n{n}": service for n in range(nodes)}}))
        compose = [*compose_command(), "--project-name", name, "--file", str(file)]
        try:
            began_s = perf_counter()
            subprocess.run([*compose, "up", "--detach"], check=True, capture_output=True)
            label = f"com.docker.compose.project={name}"
            for container in client().api.containers(filters={"label": label}):
                (network,) = container["NetworkSettings"]["Networks"].values()
                with grpc.insecure_channel(f"{network['IPAddress']}:50051", OPTIONS) as channel:
                    check = channel.unary_unary("/grpc.health.v1.Health/Check", bytes, bytes)
                    check(b"", timeout=120, wait_for_ready=True)
            return perf_counter() - began_s
        finally:
            subprocess.run([*compose, "down"], check=True, capture_output=True)


def partita_s(nodes: int) -> tuple[float, float, float]:
    """Seconds until ready; after some load, the largest node's container and process in MiB."""
    name = f"bench-{secrets.token_hex(3)}"

    def partita(*arguments: str) -> None:
        command = [sys.executable, "-m", "partita", *arguments, "--name", name]
        subprocess.run(command, check=True, capture_output=True)

    try:
        began_s = perf_counter()
        partita("up", "ricart-agrawala", "--nodes", str(nodes))
        took_s = perf_counter() - began_s
        partita("load", "--set", "entries=1")
        containers, resident = [], []
        for container in client().containers.list(filters={"label": f"partita.cluster={name}"}):
            if container.labels["partita.member"].isdecimal():
                stats = client().api.stats(container.short_id, stream=False, one_shot=True)
                memory = stats["memory_stats"]
                cache = memory["stats"].get("total_inactive_file", memory["stats"]["inactive_file"])
                containers.append((memory["usage"] - cache) / 2**20)
                rows = container.top(ps_args="-o pid,rss")["Processes"]
                resident.append(max(int(row[1]) for row in rows) / 2**10)
        return took_s, max(containers), max(resident)
    finally:
        partita("down")


def verdict(nodes: int) -> str:
    with TemporaryDirectory() as folder:
        Path(folder, "s.yaml").write_text(f"algorithm: ricart-agrawala\nnodes: {nodes}")
        command = [sys.executable, "-m", "partita", "run", "s.yaml", "--backend=compose", "--json"]
        began_s = perf_counter()
        result = json.loads(subprocess.run(command, capture_output=True, cwd=folder).stdout)
    took_s = perf_counter() - began_s
    return f"{result['verdict']} after {took_s:.0f}s, {result['messages']:,} messages"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[5, 20, 50])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    image = images.node_image(print)
    images.prometheus_image(print)
    for nodes in options.nodes:
        rounds = [(bare_s(nodes, image), *partita_s(nodes)) for _ in range(options.rounds)]
        bare, ours, container, resident = zip(*rounds, strict=True)
        ratio, target = median(ours) / median(bare), 2 if nodes < 20 else 1.3
        print(f"{nodes} nodes, {os.cpu_count()} cores, {' '.join(compose_command())}, medians")
        print(f"  bare compose up  {median(bare):.2f}s")
        print(f"  partita up       {median(ours):.2f}s  {ratio:.2f}× (target: {target}×)")
        print(f"  largest node     {max(container):.0f} MiB in `docker stats` (target: 50 MiB)")
        print(f"                   {max(resident):.0f} MiB resident, with shared libraries")
        print(f"  partita run      {verdict(nodes)}", flush=True)


if __name__ == "__main__":
    main()
