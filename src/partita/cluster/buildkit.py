"""Builds with BuildKit. Docker's SDK cannot, so this runs the `docker` command."""

import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from partita.cluster.docker_engine import compose_environment
from partita.model.errors import MachineError
from partita.model.limits import MAX_BUILD_S

_LINE = re.compile(r"#(\d+) (.*)")
_STEP = re.compile(r"\[[^\]]*\] (.*)")
_OUTPUT = re.compile(r"\d+\.\d+ (.*)")
_RUNTIME = re.compile(r"runc run failed|container_linux\.go")
_METADATA = "load metadata for "


class Failure(NamedTuple):
    """What BuildKit said of a build that failed."""

    step: str
    """The instruction that failed. Empty if BuildKit did not get as far as the Dockerfile's own."""
    output: str
    error: str

    @property
    def is_final(self) -> bool:
        """Whether any builder would fail: a base image is missing, or a command ran and failed."""
        ran = "exit code" in self.error and not _RUNTIME.search(self.output)
        return self.step.startswith("FROM ") or bool(self.step and ran)


def build(context: bytes, tag: str, labels: Mapping[str, str]) -> Failure | None:
    """Builds a tar archive into the daemon's own images. Returns None if that worked."""
    if not (docker := shutil.which("docker")):
        return Failure("", "", "there is no docker command")
    env = {**compose_environment(), "DOCKER_BUILDKIT": "1"}
    env.pop("BUILDX_BUILDER", None)  # Another builder would not see Partita's base images.
    options = [f"--label={name}={value}" for name, value in labels.items()]
    try:
        done = subprocess.run(
            [docker, "build", "--progress=plain", f"--tag={tag}", *options, "-"],
            input=context,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
            timeout=MAX_BUILD_S,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(f"the build took over {MAX_BUILD_S}s.") from None
    return failure_in(done.stdout.decode(errors="replace")) if done.returncode else None


def failure_in(progress: str) -> Failure:
    """Reads BuildKit's plain progress, in which steps that run at once take turns."""
    steps: dict[str, str] = {}
    output: defaultdict[str, list[str]] = defaultdict(list)
    for line in progress.split("\n"):
        if not (found := _LINE.match(line)):
            continue
        number, text = found.groups()
        if printed := _OUTPUT.match(text):
            output[number].append(printed[1])
        elif step := _STEP.match(text):
            steps.setdefault(number, step[1].replace(_METADATA, "FROM "))
        elif text.startswith("ERROR: ") and "context canceled" not in text:
            name = steps.get(number, "")
            is_instruction = name.partition(" ")[0].isupper()
            return Failure(name if is_instruction else "", "\n".join(output[number]), text[7:])
    return Failure("", "", progress.strip().rpartition("\n")[2])
