"""Builds the images that the container tests use, side by side, so that no test waits for one."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import yaml

from partita.cluster import images
from partita.cluster.bases import Base

_ETCD = Path(__file__).parents[1] / "examples/etcd"


def _etcd_image() -> str:
    services = yaml.safe_load((_ETCD / "compose.yaml").read_bytes())["services"]
    keys = yaml.safe_load((_ETCD / "stale-reads.yaml").read_bytes())["compose"]
    return Base(services["etcd1"]["image"], tuple(keys["debian_packages"])).get(print)


def main() -> None:
    with ThreadPoolExecutor(max_workers=9) as pool:
        builds: list[Future[object]] = [
            pool.submit(images.language_image, "partita-go", print),
            pool.submit(images.node_image, print),
            pool.submit(images.prometheus_image, print),
            pool.submit(images.firewall_image, print),
            pool.submit(images.supervisor_image, print),
            pool.submit(_etcd_image),
            pool.submit(images.simulator_image, {}, (), print),
            pool.submit(images.language_image, "partita-python-grpc", print),
            pool.submit(images.language_image, "partita-java", print),
        ]
    for build in builds:
        build.result()


if __name__ == "__main__":
    main()
