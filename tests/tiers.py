"""A pytest plugin that chooses the tests of `make quick`, and lets `make soak` stop and go on."""

import os
import re
import subprocess
import sys
import threading
from collections import Counter
from functools import cache
from hashlib import sha256
from unittest.mock import patch

import pytest

from partita.model.shipped import shipped_scenarios
from partita.problems import names

QUICK_TESTS_PER_FILE = 3
CODE = ("compose", "examples", "protos", "scenarios", "scripts", "services", "src", "tests")
"""The folders whose files decide whether an earlier pass still counts."""


def pytest_addoption(parser):
    group = parser.getgroup("tiers")
    group.addoption("--quick", action="store_true", help="only a few tests of each file")
    group.addoption("--algorithm", help="only the tests of this algorithm")
    group.addoption("--resume", action="store_true", help="leave out what passed on this code")


def pytest_configure(config):
    if (name := config.getoption("algorithm")) and name not in names():
        raise pytest.UsageError(f"there is no algorithm {name}: see `partita list`")
    if config.getoption("resume"):
        config.pluginmanager.register(Resumption(config))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if name := config.getoption("algorithm"):
        _keep(config, items, [item for item in items if algorithm_of(item) == name])
    if config.getoption("quick"):
        _keep(config, items, list(_quick(items)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Under --quick, skips a test as it starts a process, unless it is marked `quick`.

    Starting Partita is what makes a test slow, so a new slow test cannot hold the tier up.
    """
    if not item.config.getoption("quick") or item.get_closest_marker("quick"):
        return (yield)
    from tests.simulator import shared_worker

    shared_worker()  # All tests may use this one.
    start = subprocess.Popen.__init__

    def skip_or_start(*arguments, **options):
        if threading.current_thread() is threading.main_thread():
            pytest.skip("starts a process")
        start(*arguments, **options)

    with patch.object(subprocess.Popen, "__init__", skip_or_start):
        return (yield)


def _keep(config, items, kept):
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = kept


def algorithm_of(item):
    """Returns the algorithm that a test's parameters or its file's name begin with, or ""."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    subject = item.path.stem.removeprefix("test_").replace("_", "-")
    for text in [*map(str, parameters), subject]:
        if text in _scenario_algorithms():
            return _scenario_algorithms()[text]
        if named := _algorithm_names().match(text):
            return named[1]
    return ""


@cache
def _algorithm_names():
    return re.compile(rf"({'|'.join(sorted(names(), key=len, reverse=True))})\b")


@cache
def _scenario_algorithms():
    return {
        name: re.search(r"^algorithm: (\S+)", path.read_text(encoding="utf-8"), re.MULTILINE)[1]
        for name, path in shipped_scenarios().items()
    }


def _quick(items):
    """Yields the first case of each file's first tests, and each algorithm's of a `quick` test.

    So the tier grows only with the number of files and algorithms, and leaves none of them out.
    """
    taken, per_file = set(), Counter()
    for item in items:
        if item.get_closest_marker("docker") or item.get_closest_marker("browser"):
            continue
        function = item.nodeid.partition("[")[0]
        if item.get_closest_marker("quick"):
            if (function, algorithm_of(item)) not in taken:
                taken.add((function, algorithm_of(item)))
                yield item
        elif function not in taken and per_file[item.path] < QUICK_TESTS_PER_FILE:
            taken.add(function)
            per_file[item.path] += 1
            yield item


class Resumption:
    """Notes each test that passes, and leaves it out of later runs until the code changes."""

    def __init__(self, config):
        self._config = config
        self._is_worker = hasattr(config, "workerinput")
        if self._is_worker:  # All of xdist's workers must collect the same tests.
            self._passed_before = set(config.workerinput["passed_before"])
            return
        self._journal = config.cache.mkdir("resume") / _fingerprint(config.rootpath)
        self._journal.touch()
        self._passed_before = set(self._journal.read_text(encoding="utf-8").splitlines())
        self._passed_call = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node):
        node.workerinput["passed_before"] = sorted(self._passed_before)

    def pytest_report_header(self):
        return f"resuming: {len(self._passed_before)} tests have already passed on this code"

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        left = [item for item in items if item.nodeid not in self._passed_before]
        _keep(self._config, items, sorted(left, key=algorithm_of))

    def pytest_runtest_logreport(self, report):
        if self._is_worker or not report.passed:
            return
        if report.when == "call":
            self._passed_call.add(report.nodeid)
        elif report.when == "teardown" and report.nodeid in self._passed_call:
            with self._journal.open("a", encoding="utf-8") as journal:
                journal.write(f"{report.nodeid}\n")

    def pytest_sessionfinish(self, session):
        if self._passed_before and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK


def _fingerprint(root):
    digest = sha256(repr((sys.version, bool(os.environ.get("DEEP")))).encode())
    paths = [path for folder in CODE for path in (root / folder).rglob("*")]
    for path in sorted([*paths, root / "pyproject.toml", root / "requirements-dev.txt"]):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.relative_to(root).as_posix().encode())
            digest.update(sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]
