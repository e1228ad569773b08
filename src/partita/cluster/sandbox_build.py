"""Builds a Dockerfile that is not trusted, with no network and no image but those allowed.

The daemon itself fetches what FROM, COPY --from and ADD name, whatever network the steps have. So
each instruction is vetted, and Docker gets them one to a line, which leaves it nothing to read
differently.
"""

import json
import re
from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from docker.errors import APIError

from partita.cluster import images
from partita.cluster.build_limits import (
    BuildMonitor,
    api_url,
    archive_problem,
    build_options,
    limit_behind,
)
from partita.cluster.claim import Claim
from partita.cluster.classic_builder import for_classic_builder
from partita.cluster.docker_engine import LABEL, client, trying_to
from partita.cluster.dockerfile import Instruction
from partita.cluster.machines import BuildFailed
from partita.cluster.program_image import base_name, build_context
from partita.cluster.solution_build import IMAGE_LABELS, archive, follow, processor
from partita.model.limits import MAX_BUILD_S
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Blame

_FETCH_NOTHING = {
    *("ARG", "CMD", "ENTRYPOINT", "ENV", "EXPOSE", "HEALTHCHECK", "MAINTAINER", "RUN", "SHELL"),
    *("STOPSIGNAL", "USER", "WORKDIR"),
}
_FROM = re.compile(r"(?:--platform=\S+\s+)?([\w./:@-]+)(?:\s+as\s+([a-z][\w.-]*))?", re.I | re.A)
_FLAG = re.compile(r"--(?:from=([\w./:@-]+)|(?:chown|chmod)=[\w.:${}-]+)\s+", re.A)


def build_in_sandbox(
    claim: Claim, solution: Solution, allowed: Collection[str], say: images.Say
) -> str:
    """Returns the image of a plain solution or a program. Raises BuildFailed.

    What is built, and all that its build leaves, goes with the claim.
    """

    def image_for(name: str) -> str | None:
        listed = name.removesuffix(":latest") in (each.removesuffix(":latest") for each in allowed)
        if listed or name == "scratch":
            return name
        with claim.on_all_that_starts():
            return images.language_image(name, say, solution.python)

    if solution.program:
        name = base_name(solution)
        base = name and name != "scratch" and image_for(name)
        if name and not base:
            raise BuildFailed(Blame("load-error", f"{_not_allowed(name)}."))
        if not (context := build_context(solution)):
            return str(base)
        solution = context
    say("Building the solution's image")
    label, tag = f"{LABEL}.cluster={claim.name}", f"partita-graded:{claim.name}"
    with trying_to("build the solution"):
        instructions, solution = for_classic_builder(solution, processor())
    dockerfile = vetted(instructions, image_for, label)
    if "\nADD " in dockerfile and (problem := archive_problem(solution.files.items())):
        raise BuildFailed(Blame("load-error", problem))
    solution = replace(solution, files={**solution.files, DOCKERFILE: dockerfile.encode()})
    monitor = BuildMonitor(label)
    with (
        trying_to("build the solution"),
        monitor.watching(),
        closing(_progress(solution, tag, monitor)) as progress,
    ):
        try:
            follow(solution, lambda: progress, offline=True)
        except BuildFailed as failure:
            if limit := limit_behind(message := failure.blame.message):
                raise BuildFailed(replace(failure.blame, message=f"{limit}\n{message}")) from None
            raise
    return tag


def _progress(
    solution: Solution, tag: str, monitor: BuildMonitor
) -> Generator[dict[str, Any], None, None]:
    """Runs the build. Closing the generator closes the connection, which cancels it.

    The SDK's own method takes no ulimits, and would send the user's registry passwords.
    """
    options = {
        "t": tag,
        "labels": json.dumps(IMAGE_LABELS),
        "networkmode": "none",
        "nocache": True,  # No layer passes from one student to the next.
        "forcerm": True,
        **build_options(),
    }
    with client().api.post(
        api_url("build"),
        params=options,
        data=archive(solution),
        headers={"Content-Type": "application/x-tar"},
        stream=True,
        timeout=MAX_BUILD_S,
    ) as answer:
        if not answer.ok:
            raise APIError(answer.reason, answer, answer.json()["message"])
        for line in filter(None, answer.iter_lines()):
            if monitor.must_cancel:
                return
            yield json.loads(line)


def vetted(
    instructions: Iterable[Instruction], image_for: Callable[[str], str | None], label: str
) -> str:
    stages: list[str] = []
    lines = []
    # A step's writes to a volume could not be measured, so volumes are declared last.
    volumes: dict[str, list[str]] = {}

    def source(name: str, instruction: Instruction) -> str:
        if found := name if name.lower() in stages else image_for(name):
            return found
        raise instruction.refused(_not_allowed(name))

    for instruction in instructions:
        word, rest = instruction.word, instruction.rest
        if word == "FROM" and (found := _FROM.fullmatch(rest)):
            stage = (found[2] or f"stage-{len(stages)}").lower()
            lines += [f"FROM {source(found[1], instruction)} AS {stage}", f"LABEL {label}"]
            volumes[stage] = list(volumes.get(found[1].lower(), ()))
            stages.append(stage)
        elif word == "VOLUME" and stages:
            volumes[stages[-1]].append(f"VOLUME {rest}")
        elif word in ("COPY", "ADD"):
            flags = []
            while flag := _FLAG.match(rest):
                origin, rest = flag[1], rest[flag.end() :]
                if origin and origin.isdecimal() and int(origin[:9]) < len(stages):
                    origin = stages[int(origin[:9])]
                flags.append(
                    f"--from={source(origin, instruction)}" if origin else flag[0].rstrip()
                )
            if rest.startswith("--") or (word == "ADD" and re.search(r"[:$\\@]", rest)):
                raise instruction.refused("a graded build takes only the solution's own files")
            lines.append(" ".join([word, *flags, rest]))
        elif word in _FETCH_NOTHING:
            lines.append(f"{word} {rest}")
        elif word != "LABEL":  # Ours must stand, and others do nothing.
            raise instruction.refused("a graded build cannot follow this instruction")
    if stages:
        lines += volumes[stages[-1]]
    return "\n".join(lines) + "\n"


def _not_allowed(name: str) -> str:
    return (
        f"this assignment does not allow the image {name[:100]}. "
        "Use partita-go, partita-java, partita-python-grpc, or one that it lists"
    )
