"""The limits of a graded build, lowered so that small builds which end by themselves pass them."""

import tarfile
from io import BytesIO

import pytest

from partita.cluster import build_limits, lifecycle
from partita.cluster.docker_engine import client
from partita.cluster.dockerfile import parse
from partita.cluster.machines import BuildFailed
from partita.cluster.sandbox_build import build_in_sandbox, vetted
from partita.model import limits
from partita.model.errors import MachineError
from partita.model.setup import Solution
from tests.support import eventually

DISK = "may write at most 8 MiB"
PROCESSES = "below 20 processes"
soak = pytest.mark.soak


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(limits, "SANDBOX_BUILD_DISK_BYTES", 8 << 20)
    monkeypatch.setattr(limits, "SANDBOX_BUILD_PROCESSES", 20)


def build(*steps, **files):
    """Builds, and checks that no container or layer stays, however the build ends."""
    dockerfile = "\n".join(["FROM partita-python-grpc", *steps]).encode()
    solution = Solution("/lab", "Dockerfile", {"Dockerfile": dockerfile, **files})
    try:
        with lifecycle.claimed("compose") as claim:
            return client().images.get(build_in_sandbox(claim, solution, (), print)).attrs["Config"]
    finally:
        ours = {"label": f"partita.cluster={claim.name}"}
        eventually(lambda: client().api.containers(all=True, filters=ours), [])
        eventually(lambda: client().api.images(all=True, filters=ours), [])


def python(*lines):
    return 'RUN python3 -c "import subprocess, time; ' + "; ".join(lines) + '"'


def writes(path, mib):
    return f"open('{path}', 'wb').write(bytes({mib} << 20))"


def sleepers(count):
    return f"all = [subprocess.Popen(['sleep', '20']) for _ in range({count})]"


@pytest.mark.docker
@pytest.mark.parametrize(
    ("steps", "limit"),
    [
        ([python(writes("/a", 5), writes("/b", 5), "time.sleep(60)", "exit(1)")], DISK),
        ([python("time.sleep(1)", sleepers(40), "time.sleep(20)")], PROCESSES),
        pytest.param([python(writes("/a", 9))], DISK, marks=soak),
        pytest.param([python(writes("/a", 5)), python(writes("/a", 5))], DISK, marks=soak),
        pytest.param(
            [python(writes("/a", 5)), "FROM scratch", "COPY --from=0 /a /a"], DISK, marks=soak
        ),
        pytest.param(
            ["VOLUME /data", "WORKDIR /data", python(writes("a", 5), writes("b", 5))],
            DISK,
            marks=soak,
        ),
    ],
)
def test_a_build_past_a_limit_fails_and_leaves_nothing(steps, limit):
    with pytest.raises(BuildFailed, match=limit):
        build(*steps)


@soak
@pytest.mark.docker
def test_a_build_within_the_limits_is_left_alone():
    config = build("VOLUME /data", python(writes("/a", 6), sleepers(10), "time.sleep(2)"))
    assert config["Volumes"] == {"/data": {}}


@soak
@pytest.mark.docker
def test_a_build_is_stopped_without_blame_when_the_disk_is_nearly_full(monkeypatch):
    class Disk:
        f_frsize, f_favail = 4096, 0

        def __init__(self, folder):
            self.f_bavail = next(free_blocks, 10)

    free_blocks = iter([1_000_000])
    monkeypatch.setattr(build_limits.os, "statvfs", Disk)
    with pytest.raises(MachineError, match="nearly full"):
        build("RUN sleep 20")


def archive(compression, mib):
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as tar:
        member = tarfile.TarInfo("zeros")
        member.size = mib << 20
        tar.addfile(member, BytesIO(bytes(member.size)))
    return packed.getvalue()


@pytest.mark.parametrize("compression", ["gz", "bz2"])
def test_archives_are_measured_before_docker_unpacks_them(compression):
    files = [("Main.java", b"class Main {}"), ("a", archive(compression, 5))]
    assert build_limits.archive_problem(files) is None
    assert "b unpacks to more" in build_limits.archive_problem([*files, ("b", files[1][1])])


def test_volumes_are_declared_after_the_last_step_and_pass_to_later_stages():
    dockerfile = b"FROM x AS a\nVOLUME /a\nFROM x\nVOLUME /other\nFROM a\nVOLUME /b\nRUN make"
    lines = vetted(parse(dockerfile), lambda name: name, "k=v").splitlines()
    assert lines[-3:] == ["RUN make", "VOLUME /a", "VOLUME /b"]
    assert sum("VOLUME" in line for line in lines) == 2
