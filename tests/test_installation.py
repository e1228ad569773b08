"""The package works in a clean environment outside the checkout, however it got there."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from uv import find_uv_bin

from partita.problems import built_in
from tests.grading.classroom import LCR, RIGHT, write
from tests.support import ROOT, partita, partita_json

# Without bytecode, each command would compile every library that it imports.
CLEAN = {
    key: value
    for key, value in os.environ.items()
    if key not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
}
SHIPPED = {
    "src/partita": "partita",
    "compose": "partita_compose",
    "protos": "partita_protos",
    "scenarios": "partita_scenarios",
    "services": "partita_references",
}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def newest_python():
    """Of those on the PATH and pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/*/bin")]
    found = [
        (int(minor[1]), str(path))
        for folder in folders
        for path in folder.glob("python3.*")
        if (minor := re.fullmatch(r"python3\.(\d+)", path.name)) and folder.name != "shims"
    ]
    return max([(sys.version_info.minor, sys.executable), *found], key=lambda pair: pair[0])[1]


def own_files(*folders):
    listed = run("git", "ls-files", "-co", "--exclude-standard", *folders, cwd=ROOT).splitlines()
    return [name for name in listed if (ROOT / name).is_file()]


def copy_of_the_checkout():
    return write("source", {name: (ROOT / name).read_bytes() for name in own_files()}).resolve()


class Installation:
    """Made as the manual says, with `uv tool install`."""

    def __init__(self, package, *more_options, python=sys.executable):
        home = Path("tools").resolve()
        places = {"UV_TOOL_DIR": str(home), "UV_TOOL_BIN_DIR": str(home / "bin")}
        options = "--python", python, "--no-python-downloads", "--no-config", *more_options
        pins = "--constraints", ROOT / "requirements-dev.txt"
        run(find_uv_bin(), "tool", "install", *options, *pins, package, env=CLEAN | places)
        shutil.rmtree("source", ignore_errors=True)
        (self.site,) = home.glob("partita/lib/python*/site-packages")
        self.tell = partial(partita, command=[home / "bin/partita"], env=CLEAN)
        self.ask = partial(partita_json, command=[home / "bin/partita"], env=CLEAN)

    def lacks(self):
        return [
            name
            for folder, package in SHIPPED.items()
            for name in own_files(folder)
            if not (self.site / package / Path(name).relative_to(folder)).is_file()
        ]


@pytest.fixture
def from_git():
    source = copy_of_the_checkout()
    run("git", "init", source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test", cwd=source)
    return Installation(f"git+{source.as_uri()}", python=newest_python())


def use(installed, backend):
    ask = installed.ask
    assert installed.lacks() == []
    assert [each["name"] for each in ask("list")] == list(built_in())
    ask("new", "bully", "lab")
    assert ask("check", "bully", "lab", status=1)["verdict"] == "fail"
    assert ask("check", "group-stack", "--runs", 5)["verdict"] == "pass"
    write(".", {"lab.yaml": LCR, "class/ada/solution.py": "oops("})
    ask("grade", "lab.yaml", "class", "--out", "out", *["--trust"] * (backend == "process"))
    assert "SyntaxError" in Path("out/feedback/ada/feedback.html").read_text(encoding="utf-8")
    ask("up", "lcr", "--nodes", 2, "--backend", backend)
    assert [node["state"] for node in ask("status")["nodes"]] == ["running"] * 2
    installed.tell("down")


@pytest.mark.soak
def test_from_git_on_the_newest_python(from_git, cluster_name):
    use(from_git, "process")
    assert from_git.ask("run", "lcr-worst-case")["messages"] == 44
    refusal = from_git.tell("check", "lcr", "--scheduler", "127.0.0.1:1", status=2).stderr
    assert "partita[dask]" in refusal
    refusal = from_git.tell("report", "--svg", "diagram.svg", status=2).stderr
    assert "uv tool install" in refusal and "partita[svg] @ git+file://" in refusal


@pytest.mark.docker
def test_from_a_wheel(cluster_name):
    """It is built from the source archive, so that one is whole too."""
    run(find_uv_bin(), "build", "--no-config", "--out-dir", "dist", copy_of_the_checkout())
    (wheel,) = Path("dist").glob("*.whl")
    use(Installation(f"{wheel}[dask]", "--with-executables-from", "dask"), "compose")
    assert "scheduler" in run("tools/bin/dask", "--help", env=CLEAN)


def test_students_get_all_but_the_references_on_the_newest_python():
    wheel = partita_json("wheel", "--keep", "bully")["path"]
    installed = Installation(wheel, python=newest_python())
    kept = {"services/__init__.py", "services/election/bully.py"}
    kept |= set(own_files("services/election/bully_grpc"))
    assert set(installed.lacks()) == set(own_files("services")) - kept
    assert installed.ask("doctor")["backends"]["process"]["works"]
    assert "no reference for lcr" in installed.tell("check", "lcr", status=2).stderr
    assert installed.ask("check", "bully", "--runs", 4)["verdict"] == "pass"
    write(".", {"lab.yaml": LCR})
    installed.ask("new", "lab.yaml", "lab")
    write("lab", {"solution.py": RIGHT})
    assert installed.ask("check", "lcr", "lab", "--runs", 10)["verdict"] == "pass"
    assert installed.ask("pack", "lab/assignment.yaml", "lab")["path"]


@pytest.mark.soak
def test_every_algorithm_on_the_newest_python(from_git):
    for name in built_in():
        assert from_git.ask("check", name, "--runs", 20, "--jobs", 1)["verdict"] == "pass"
