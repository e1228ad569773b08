"""Runs an autograder as Gradescope does."""

import io
import json
import tarfile

from partita.cluster.docker_engine import client
from partita.cluster.python_image import python_image
from partita.grading.assignment import DEFAULT_PYTHON
from tests.grading.classroom import encoded


def on_gradescope(bundle, submission):
    """Its layout and its default limits, with no network."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        files = {f"source/{name}": bundle.read(name) for name in bundle.namelist()}
        files["run_autograder"] = files["source/run_autograder"]
        files |= {f"submission/{name}": data for name, data in encoded(submission).items()}
        for name, data in files.items():
            member = tarfile.TarInfo(f"autograder/{name}")
            member.size, member.mode = len(data), 0o755
            tar.addfile(member, io.BytesIO(data))
    steps = "source/setup.sh >&2 && ./run_autograder >&2 && cat results/results.json"
    container = client().containers.create(
        python_image(DEFAULT_PYTHON, print),
        ["timeout", "600", "bash", "-c", f"cd /autograder && {steps}"],
        network_mode="none",
        nano_cpus=500_000_000,
        mem_limit="768m",
    )
    try:
        container.put_archive("/", archive.getvalue())
        container.start()
        assert container.wait(timeout=700)["StatusCode"] == 0, container.logs()
        return json.loads(container.logs(stderr=False))
    finally:
        container.remove(force=True)
