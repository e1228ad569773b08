import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import psutil
import pytest

from partita.cluster import images, lifecycle
from partita.cluster.docker_engine import client
from tests.support import eventually, leftovers

PATIENCE_S = 600
"""A command may have to wait while another test builds the images."""


def _hear_signals():
    """A background job ignores Ctrl-C, and nohup a hang-up. So would all that they start."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Harness(subprocess.Popen):
    """A command in a process group of its own, and all that it starts."""

    def __init__(self, *arguments, program=("-m", "partita"), **env):
        self.mark, self.name = secrets.token_hex(8), None
        self.temp = Path(f"temp-{self.mark}").resolve()
        self.temp.mkdir()
        super().__init__(
            [sys.executable, *program, *map(str, arguments)],
            env=os.environ | {"TEST_MARK": self.mark, "TMPDIR": str(self.temp), **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=_hear_signals,
        )

    def processes(self, word=""):
        return [
            process
            for process in psutil.process_iter(["environ", "cmdline"])
            if (process.info["environ"] or {}).get("TEST_MARK") == self.mark
            and word in " ".join(process.info["cmdline"] or ())
        ]

    def await_reaper(self):
        eventually(lambda: bool(self.processes("cluster.reaper")), True, PATIENCE_S)
        (reaper,) = self.processes("cluster.reaper")
        self.name = reaper.cmdline()[-2]
        return reaper

    def await_part(self, word):
        self.await_reaper()
        eventually(lambda: any(word in part for part in leftovers(self.name)), True, PATIENCE_S)

    def signal_group(self, ending):
        os.killpg(self.pid, ending)

    def assert_leaves_nothing(self):
        assert "Traceback" not in self.communicate(timeout=PATIENCE_S)[1]
        eventually(self.processes, [])
        assert list(self.temp.iterdir()) == []
        assert not self.name or leftovers(self.name) == []


@pytest.fixture
def start():
    started = []

    def start(*arguments, **options):
        started.append(Harness(*arguments, **options))
        return started[-1]

    yield start
    for harness in started:
        with harness:
            for process in harness.processes():
                with suppress(psutil.Error):
                    process.kill()
        if harness.name:
            lifecycle.remove(harness.name)


@pytest.fixture
def build_image():
    """Builds on the node image, or on `base`. Each image differs from every other."""
    tags = []

    def build(tag, *steps, base=None):
        base = base or images.node_image(print)
        recipe = "\n".join([f"FROM {base}", f"LABEL test={secrets.token_hex(8)}", *steps])
        client().images.build(fileobj=BytesIO(recipe.encode()), tag=tag, forcerm=True)
        tags.append(tag)
        return tag

    yield build
    for tag in reversed(tags):
        if client().images.list(tag):
            client().images.remove(tag)
