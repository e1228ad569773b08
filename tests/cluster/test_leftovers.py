"""Nothing of a run remains, however its harness ends."""

import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import REAL_BACKENDS, eventually, leftovers


def as_in_a_terminal():
    """A shell's background job ignores Ctrl-C, and so would every process that it starts."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("backend", REAL_BACKENDS)
def test_an_interrupted_run_leaves_nothing(backend, ending):
    Path("s.yaml").write_text(
        "algorithm: bully\nnodes: 2\nduration: 5m\nfaults: [{at: 0s, pause: 1}]"
    )
    command = [sys.executable, "-m", "partita", "run", "s.yaml", "--backend", backend]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as harness:
        try:
            assert any(line.startswith("Running") for line in harness.stderr)
            commands = [child.cmdline() for child in psutil.Process(harness.pid).children()]
            (name,) = (words[-2] for words in commands if "partita.cluster.reaper" in words)
            eventually(lambda: any("paused" in each for each in leftovers(name)), True)
        finally:
            harness.send_signal(ending)
        assert "Traceback" not in harness.stderr.read()
    assert harness.returncode in (128 + ending, -ending)
    eventually(lambda: leftovers(name), [])
