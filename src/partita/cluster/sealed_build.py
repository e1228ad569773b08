"""Builds a Dockerfile that is not trusted, with no network and no image but those allowed.

The daemon itself fetches what FROM, COPY --from and ADD name, whatever network the steps have. So
each instruction is vetted, and Docker gets them one to a line, which leaves it nothing to read
differently.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from partita.cluster import images
from partita.cluster.claim import Claim
from partita.cluster.docker_engine import LABEL, trying_to
from partita.cluster.machines import BuildFailed
from partita.cluster.solution_build import build
from partita.model.limits import SANDBOX_BUILD_BYTES
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Blame, Frame

_FETCH_NOTHING = {
    *("ARG", "CMD", "ENTRYPOINT", "ENV", "EXPOSE", "HEALTHCHECK", "MAINTAINER", "RUN", "SHELL"),
    *("STOPSIGNAL", "USER", "VOLUME", "WORKDIR"),
}
_FROM = re.compile(r"(?:--platform=\S+\s+)?([\w./:@-]+)(?:\s+as\s+([a-z][\w.-]*))?", re.I | re.A)
_FLAG = re.compile(r"--(?:from=([\w./:@-]+)|(?:chown|chmod)=[\w.:${}-]+)\s+", re.A)
_LIMITS = {"memory": SANDBOX_BUILD_BYTES, "memswap": SANDBOX_BUILD_BYTES, "cpushares": 256}


class _Refused(Exception):
    pass


def build_sealed(
    claim: Claim, solution: Solution, allowed: Collection[str], say: images.Say
) -> str:
    """The image, and all that its build leaves, goes with the claim. Raises BuildFailed."""

    def image_for(name: str) -> str | None:
        listed = name.removesuffix(":latest") in (each.removesuffix(":latest") for each in allowed)
        return name if listed or name == "scratch" else images.language_image(name, say)

    with claim.on_all_that_starts():
        dockerfile = vetted(solution.files[DOCKERFILE], image_for, f"{LABEL}.cluster={claim.name}")
    tag = f"partita-graded:{claim.name}"
    with trying_to("build the solution"):
        build(
            replace(solution, files={**solution.files, DOCKERFILE: dockerfile.encode()}),
            tag,
            network_mode="none",
            nocache=True,  # No layer passes from one student to the next.
            use_config_proxy=False,
            container_limits=_LIMITS,
        )
    return tag


def vetted(dockerfile: bytes, image_for: Callable[[str], str | None], label: str) -> str:
    stages: list[str] = []
    lines = []

    def source(name: str) -> str:
        if found := name if name.lower() in stages else image_for(name):
            return found
        raise _Refused(
            f"this assignment does not allow the image {name[:100]}. "
            "Use partita-java, partita-python-grpc, or one that it lists"
        )

    for number, line in _instructions(dockerfile.decode("utf-8-sig", "replace")):
        word, rest = [*line.split(None, 1), ""][:2]
        word = word.upper()
        try:
            if word == "FROM" and (found := _FROM.fullmatch(rest)):
                stage = (found[2] or f"stage-{len(stages)}").lower()
                lines += [f"FROM {source(found[1])} AS {stage}", f"LABEL {label}"]
                stages.append(stage)
            elif word in ("COPY", "ADD"):
                flags = ""
                while flag := _FLAG.match(rest):
                    origin, rest = flag[1], rest[flag.end() :]
                    if origin and origin.isdecimal() and int(origin[:9]) < len(stages):
                        origin = stages[int(origin[:9])]
                    flags += f"--from={source(origin)} " if origin else f"{flag[0].rstrip()} "
                if rest.startswith("--") or (word == "ADD" and re.search(r"[:$\\@]", rest)):
                    raise _Refused("a graded build takes only the solution's own files")
                lines.append(f"{word} {flags}{rest}")
            elif word in _FETCH_NOTHING:
                lines.append(f"{word} {rest}")
            elif word != "LABEL":  # Ours must stand, and others do nothing.
                raise _Refused("a graded build cannot follow this instruction")
        except _Refused as refusal:
            frame = Frame(DOCKERFILE, number, text=line[:200])
            raise BuildFailed(Blame("load-error", str(refusal), (frame,))) from None
    return "\n".join(lines) + "\n"


def _instructions(text: str) -> Iterator[tuple[int, str]]:
    pieces: list[str] = []
    first = 0
    for number, line in enumerate([*text.splitlines(), None], 1):
        if line is not None:
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            first = first if pieces else number
            pieces.append(line.rstrip().removesuffix("\\"))
            if line.rstrip().endswith("\\"):
                continue
        if whole := " ".join("".join(pieces).split("\0")).strip().rstrip("\\ \t"):
            yield first, whole
        pieces = []
