"""The memory of the hub and the nodes during a long Ricart–Agrawala run in containers."""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client

SAMPLES = 10


def resident_mib(harness: int) -> dict[str, float]:
    sizes = {}
    for container in client().api.containers(filters={"label": "partita.claim"}):
        claim = Claim.parse(container["Labels"]["partita.claim"])
        if claim and claim.harness_pid == harness:
            rows = client().api.top(container["Id"], ps_args="-o pid,rss")["Processes"]
            sizes[container["Labels"]["partita.member"]] = sum(int(row[1]) for row in rows) / 2**10
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    seconds = 60 * parser.parse_args().minutes
    with TemporaryDirectory() as folder:
        Path(folder, "long.yaml").write_text(
            f"algorithm: ricart-agrawala\nduration: {seconds + 20}\n"
            "network: {delay: 0s..1ms}\nworkload: {think: 0s, hold: 0s}\n"
        )
        command = [sys.executable, "-m", "partita", "run", "long.yaml", "--backend", "compose"]
        with subprocess.Popen(command, cwd=folder) as run:
            print("minute  hub MiB  largest node MiB  harness MiB")
            for sample in range(1, SAMPLES + 1):
                try:
                    sys.exit(run.wait(seconds / SAMPLES) or "the run ended early")
                except subprocess.TimeoutExpired:
                    sizes, own = resident_mib(run.pid), psutil.Process(run.pid).memory_info().rss
                node = max(size for member, size in sizes.items() if member.isdecimal())
                minute = sample * seconds / SAMPLES / 60
                print(
                    f"{minute:6.1f} {sizes['hub']:8.1f} {node:17.1f} {own / 2**20:12.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
