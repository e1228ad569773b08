"""Nothing of a run remains, however and whenever its harness ends."""

import json
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import psutil
import pytest

from partita.cluster import images, lifecycle
from partita.cluster.docker_engine import client
from partita.cluster.machines import state_folder
from tests.support import REAL_BACKENDS, ROOT, eventually, leftovers, partita, partita_json

PAUSED = "algorithm: bully\nnodes: 2\nduration: 5m\nfaults: [{at: 0s, pause: 1}]"

# One child leaves the node's session, one forgets the environment, and both outlive their parent.
BREEDER = """
import subprocess, tempfile
from partita import Node

class Breeder(Node):
    def start(self):
        tempfile.mkdtemp()
        subprocess.run("sleep 600 &", shell=True, start_new_session=True)
        subprocess.run("env -i TEST_MARK=$TEST_MARK sleep 601 &", shell=True)
"""


def on_compose(*values):
    return pytest.param("compose", *values, marks=pytest.mark.docker)


def with_patch(patch):
    """The command line, after `patch` has fixed the moment at which it will be ended."""
    return "-c", f"{patch}\nfrom partita.cli.main import main\nmain()"


@pytest.fixture(autouse=True)
def _scenario(_in_a_scratch_folder):
    Path("s.yaml").write_text(PAUSED)


@pytest.mark.parametrize(
    ("backend", "ending"),
    [*(("process", ending) for ending in (SIGINT, SIGHUP, SIGKILL)), on_compose(SIGINT)],
)
def test_a_run_that_is_ended_with_a_paused_node(start, backend, ending):
    harness = start("run", "s.yaml", "--backend", backend)
    harness.await_part("paused")
    harness.signal_group(ending)
    harness.assert_leaves_nothing()
    assert harness.returncode in (128 + ending, -ending)


@pytest.mark.parametrize("key", ["build", "command"])
def test_a_program_that_is_building_or_has_a_detached_child(start, key):
    shutil.copytree(ROOT / "tests/programs/minimal", "lab")
    detach = "python -c 'import os, time; os.setsid(); time.sleep(602)'"
    scripts = {"build": detach, "command": f"{detach} & python server.py {{id}} {{peers}}"}
    Path("keys.yaml").write_text(f"{key}: {json.dumps(scripts[key])}")
    harness = start(
        *("run", "s.yaml", "--backend", "process", "--own-protocol"),
        *("--impl", "lab", "--program", "keys.yaml"),
    )
    harness.await_reaper()
    eventually(lambda: bool(harness.processes("sleep(602)")), True, 300)
    harness.signal_group(SIGKILL)
    harness.assert_leaves_nothing()


def test_a_logout_that_signals_the_reaper_too(start):
    harness = start("run", "s.yaml", "--backend", "process")
    harness.await_part("paused")
    for process in harness.processes():
        with suppress(psutil.NoSuchProcess):
            process.send_signal(SIGTERM)
    harness.assert_leaves_nothing()


@pytest.mark.parametrize(("backend", "second"), [("process", SIGINT), on_compose(SIGKILL)])
def test_a_second_signal_during_the_clean_up(start, backend, second):
    step = {"process": "process_parts.kill", "compose": "docker_parts._remove_part"}[backend]
    patch = "import os\nfrom partita.cluster import docker_parts, process_parts\n"
    patch += f"{step} = lambda _: os.kill(os.getpid(), {second:d})"
    harness = start("run", "s.yaml", "--backend", backend, program=with_patch(patch))
    harness.await_part("paused")
    harness.signal_group(SIGINT)
    harness.assert_leaves_nothing()
    assert harness.returncode in (128 + second, -second)


def test_a_kill_between_spawning_a_process_and_noting_its_pid(start, cluster_name):
    patch = (
        "import os\nfrom partita.cluster import process\nwrite = process._write\n"
        "process._write = lambda path, text: "
        "os.kill(os.getpid(), 9) if path.name == '1.pid' else write(path, text)"
    )
    harness = start("up", "lcr", "--backend", "process", program=with_patch(patch))
    harness.name = cluster_name
    harness.assert_leaves_nothing()
    assert harness.returncode == -SIGKILL


def test_a_nodes_children_and_temporary_files(start, cluster_name):
    Path("a.py").write_text(BREEDER)
    harness = start("up", "lcr", "--nodes", 2, "--impl", "a.py", "--backend", "process")
    assert harness.wait() == 0
    assert len(harness.processes("sleep 60")) == 4
    partita("crash", 1)
    assert len(harness.processes("sleep 601")) == 1
    partita("down")
    harness.name = cluster_name
    harness.assert_leaves_nothing()


@pytest.mark.parametrize("at_work", [False, True])
def test_simulator_workers(start, at_work):
    harness = start("check", "ricart-agrawala", "--runs", 10**8, "--jobs", 2)
    least_s = 1.5 if at_work else 0

    def workers():
        return [p for p in harness.processes("runner.simulator") if p.cpu_times().user >= least_s]

    eventually(lambda: bool(workers()), True)
    harness.kill()
    harness.assert_leaves_nothing()


@pytest.mark.docker
def test_a_kill_during_compose_up(start):
    harness = start("run", "s.yaml", "--backend", "compose")
    harness.await_part("_default")
    harness.kill()
    harness.assert_leaves_nothing()


@pytest.mark.docker
def test_a_kill_during_an_image_build(start, build_image):
    base = build_image(f"test-base:{secrets.token_hex(4)}")
    Path("Dockerfile").write_text(f"FROM {base}\nRUN sleep 600")
    patch = (
        "import subprocess, tempfile\nfrom partita.cluster import docker_engine, images\n"
        "def build(say, python):\n"
        "    subprocess.Popen(['sleep', '600'], cwd=tempfile.mkdtemp(), stdout=-3, stderr=-3)\n"
        "    docker_engine.client().images.build(path='.', forcerm=True)\n"
        "images.node_image = build"
    )

    def builders():
        return len(client().api.containers(all=True, filters={"ancestor": base}))

    harness = start("run", "s.yaml", "--backend", "compose", program=with_patch(patch))
    harness.await_reaper()
    eventually(builders, 1)
    harness.kill()
    harness.assert_leaves_nothing()
    eventually(builders, 0)


def test_the_name_of_a_killed_up_is_free_at_once_and_a_finished_up_stays(start, cluster_name):
    hang = "import time\nfrom partita.standing import cluster as standing\n"
    hang += "standing.begin = lambda *_: print(flush=True) or time.sleep(600)"
    killed = start("up", "lcr", "--nodes", 2, "--backend", "process", program=with_patch(hang))
    killed.stdout.readline()
    reaper = killed.await_reaper()
    reaper.suspend()
    killed.signal_group(SIGKILL)

    second = start("up", "bully", "--nodes", 2, "--backend", "process")
    lock = str(state_folder(".up.lock"))
    opened = psutil.Process(second.pid).open_files
    eventually(lambda: lock in [file.path for file in opened()], True, patience_s=600)
    reaper.resume()
    assert "bully is up" in second.stdout.readline()
    os.kill(second.pid, SIGKILL)
    eventually(lambda: killed.processes() + second.processes("cluster.reaper"), [])
    assert [node["state"] for node in partita_json("status")["nodes"]] == ["running"] * 2


@pytest.mark.parametrize("backend", REAL_BACKENDS)
def test_down_needs_no_state_folder(backend, cluster_name):
    partita("up", "lcr", "--nodes", 2, "--backend", backend)
    lifecycle.find(cluster_name).pause(1)
    shutil.rmtree(state_folder(cluster_name))
    assert partita("down").stdout == "The cluster is down.\n"
    assert leftovers(cluster_name) == []


@pytest.mark.docker
def test_down_removes_anonymous_volumes_and_a_lone_network(cluster_name):
    api, labels = client().api, {"partita.cluster": cluster_name}
    network = api.create_network(cluster_name, labels=labels)["Id"]
    assert lifecycle.remove(cluster_name)
    assert api.networks(ids=[network]) == []

    container = api.create_container(images.node_image(print), "true", volumes="/v", labels=labels)
    (mount,) = api.inspect_container(container)["Mounts"]
    assert lifecycle.remove(cluster_name)
    assert not api.volumes({"name": mount["Name"]})["Volumes"]
