"""Builds a solution's Dockerfile, and says whose fault it is if that fails."""

import posixpath
import re
import tarfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from io import BytesIO
from typing import Any

from docker.errors import APIError

from partita.cluster import buildkit
from partita.cluster.classic_builder import for_classic_builder
from partita.cluster.docker_engine import LABEL, client
from partita.cluster.dockerfile import parse, text_of
from partita.cluster.machines import BuildFailed
from partita.model.errors import MachineError
from partita.model.limits import MAX_BUILD_S
from partita.model.setup import DOCKERFILE, Solution
from partita.model.trace import Blame, Frame

Progress = Iterable[dict[str, Any]]
"""The entries of Docker's answer to a build."""
IMAGE_LABELS = {f"{LABEL}.image": "1"}
_KEPT_CHARS = 1 << 20
_SHOWN_LINES = 12
_STEP = re.compile(r"Step \d+/\d+ : (.*)")
_NOISE = re.compile(r" ---> |Removing intermediate container |\s*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PLACE = re.compile(r'([\w./-]+):\[?(\d+)(?:[:,]\d+)?\]?:?|File "([^"]+)", line (\d+)')
_MACHINE = re.compile(r"no space left on device|OCI runtime", re.IGNORECASE)
_NETWORK = re.compile(
    r"temporary failure (in name resolution|resolving)"
    r"|could(n't| not) resolve host|network is unreachable|dial tcp",
    re.IGNORECASE,
)


def build(solution: Solution, tag: str) -> None:
    """Builds the user's own Dockerfile, with the network and Docker's cache.

    The classic builder takes over where BuildKit is missing, or does not work here.
    """
    failure = buildkit.build(archive(solution).getvalue(), tag, IMAGE_LABELS)
    if failure is None:
        return
    if failure.is_final:
        raise explain(solution, *failure)
    instructions, rewritten = for_classic_builder(solution, processor())
    if instructions != parse(solution.files[DOCKERFILE]):
        solution = replace(rewritten, files={**rewritten.files, DOCKERFILE: text_of(instructions)})

    def start() -> Progress:
        return client().api.build(
            fileobj=archive(solution),
            custom_context=True,
            tag=tag,
            labels=IMAGE_LABELS,
            rm=True,
            forcerm=True,
            decode=True,
            timeout=MAX_BUILD_S,
        )

    follow(solution, start)


def processor() -> str:
    """Returns the daemon's kind of processor, like `amd64`."""
    return str(client().version()["Arch"])


def follow(solution: Solution, start: Callable[[], Progress], *, offline: bool = False) -> None:
    """Starts a build and reads what Docker says of it. Raises BuildFailed or MachineError."""
    step, output, deadline = "", "", time.monotonic() + MAX_BUILD_S
    try:
        for entry in start():
            if "error" in entry:
                raise explain(solution, step, output, entry["error"], offline=offline)
            if begun := _STEP.match(text := entry.get("stream", "")):
                step, output = begun[1], ""
            elif len(output) < _KEPT_CHARS:
                output += text
            if time.monotonic() > deadline:
                raise TimeoutError
    except APIError as error:
        reason = str(error.explanation)
        if error.is_client_error() or "dockerfile" in reason.lower():
            raise explain(solution, "", "", reason) from None
        raise
    except Exception:
        # A silent step ends in whichever timeout the transport to this daemon raises.
        if time.monotonic() <= deadline:
            raise
        raise MachineError(f"the build took over {MAX_BUILD_S}s, at `{step[:200]}`.") from None


def explain(
    solution: Solution, step: str, output: str, error: str, *, offline: bool = False
) -> BuildFailed | MachineError:
    """Returns the error for a failed step, from its output and what Docker said of it."""
    lines = output_lines(output)
    if step.upper().startswith("FROM") and "invalid reference" not in error:
        return MachineError(f"Docker could not get the image for `{step}`: {error[:300]}")
    if found := first_error(solution, lines):
        return BuildFailed(found)
    for line in (error, *lines[-_SHOWN_LINES:]):
        if offline and _NETWORK.search(line):
            message = f"a graded build has no network, but `{step[:200]}` needs one: {line[:300]}"
            return BuildFailed(Blame("load-error", message))
        if _MACHINE.search(line) or _NETWORK.search(line):
            return MachineError(f"the machine failed the build at `{step[:200]}`: {line[:300]}")
    if parsed := re.search(r"parse error (?:on )?line (\d+): (.*)", error):
        frame = _frame(solution, DOCKERFILE, int(parsed[1]))
        return BuildFailed(Blame("load-error", parsed[2], (frame,)))
    message = "\n".join([f"the image does not build: {error[:300]}", *lines[-_SHOWN_LINES:]])
    return BuildFailed(Blame("load-error", message))


def output_lines(output: str) -> list[str]:
    return [line[:300] for line in _COLOUR.sub("", output).splitlines() if not _NOISE.match(line)]


def first_error(solution: Solution, lines: Sequence[str]) -> Blame | None:
    """Returns the first error in a solution's file. A compiler's later ones often only follow."""
    for index, line in enumerate(lines):
        # Rust names the place on the line after the message.
        start = index - 1 if index and line.lstrip().startswith("-->") else index
        if not (place := _PLACE.search(line)) or re.search(r"(?i)\bwarning\b:", lines[start]):
            continue
        path, number = place[1] or place[3], int(place[2] or place[4])
        if not (name := _own_file(solution, path)):
            continue
        shown = list(lines[start : start + _SHOWN_LINES])
        if place[3]:  # Python says what is wrong below the place.
            shown = [next((each for each in lines[index:] if re.match(r"\w+: ", each)), lines[-1])]
        elif start == index:
            shown[0] = line[place.end() :].strip()
        return Blame("load-error", "\n".join(shown), (_frame(solution, name, number),))
    return None


def _own_file(solution: Solution, path: str) -> str | None:
    """Returns the solution's file that a path in the build's output means.

    The build may have copied it anywhere, and may name it from any folder.
    """
    path = "/" + path.removeprefix("./").lstrip("/")
    names = (n for n in solution.files if path.endswith(f"/{n}") or f"/{n}".endswith(path))
    return min(names, key=lambda name: abs(len(name) + 1 - len(path)), default=None)


def _frame(solution: Solution, name: str, line: int) -> Frame:
    text = b"".join(solution.files[name].splitlines()[line - 1 : line])
    return Frame(name, line, text=text.decode(errors="replace").strip()[:200])


def archive(solution: Solution, folder: str = "") -> BytesIO:
    packed = BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, data in solution.files.items():
            member = tarfile.TarInfo(posixpath.join(folder, name))
            member.size = len(data)
            member.mode = 0o755 if name in solution.executables else 0o644
            tar.addfile(member, BytesIO(data))
    packed.seek(0)
    return packed
