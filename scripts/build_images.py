"""Builds the images that the container tests use, side by side, so that no test waits for one."""

from concurrent.futures import Future, ThreadPoolExecutor

from partita.cluster import images


def main() -> None:
    with ThreadPoolExecutor(max_workers=6) as pool:
        builds: list[Future[object]] = [
            pool.submit(images.node_image, print),
            pool.submit(images.prometheus_image, print),
            pool.submit(images.warden_image, print),
            pool.submit(images.simulator_image, {}, (), print),
            pool.submit(images.language_image, "partita-python-grpc", print),
            pool.submit(images.language_image, "partita-java", print),
        ]
    for build in builds:
        build.result()


if __name__ == "__main__":
    main()
