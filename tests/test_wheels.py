"""Installing needs no compiler: all that an installer would choose today has a wheel."""

import subprocess
import tomllib
from functools import cache
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from uv import find_uv_bin

from tests.support import ROOT

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
PLATFORMS = {
    "x86_64-apple-darwin": {"sys_platform": "darwin", "platform_machine": "x86_64"},
    "aarch64-apple-darwin": {"sys_platform": "darwin", "platform_machine": "arm64"},
    "x86_64-pc-windows-msvc": {"sys_platform": "win32", "platform_machine": "AMD64"},
    "x86_64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "x86_64"},
    "aarch64-manylinux_2_28": {"sys_platform": "linux", "platform_machine": "aarch64"},
}


def uv_pip(*arguments, **options):
    command = [find_uv_bin(), "pip", *arguments, "--no-config"]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def requirements(platform):
    """Without those of other platforms, whose bounds would hold this one's versions back."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    lines = [
        *settings["build-system"]["requires"],
        *settings["project"]["dependencies"],
        *settings["project"]["optional-dependencies"]["dask"],
        *settings["project"]["optional-dependencies"]["svg"],
    ]
    markers = {line: Requirement(line).marker for line in lines}
    return "\n".join(
        line for line, marker in markers.items() if not marker or marker.evaluate(platform)
    )


@cache
def newest_versions(needed):
    """A lock file for every Python. Wheels are not asked for, or it would take older versions."""
    options = "--universal", "--python-version", PYTHONS[0], "--format", "pylock.toml"
    return uv_pip("compile", *options, "-", input=needed)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_dependency_has_a_wheel(platform):
    Path("pylock.toml").write_text(newest_versions(requirements(PLATFORMS[platform])))
    pretend = "install", "--dry-run", "--offline", "--target", "nowhere", "-r", "pylock.toml"
    for python in PYTHONS:
        target = "--python-platform", platform, "--python-version", python
        uv_pip(*pretend, *target, "--only-binary", ":all:")
