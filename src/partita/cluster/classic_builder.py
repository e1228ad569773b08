"""Rewrites a Dockerfile that was written for BuildKit, so that Docker's classic builder takes it.

Only the classic builder runs each step in a container that can be watched and limited from outside.
"""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from partita.cluster.dockerfile import (
    HereDocument,
    Instruction,
    assignments,
    expand,
    json_list,
    parse,
    words,
)
from partita.model.setup import DOCKERFILE, Solution

_DOCUMENTS = ".here-documents"
_USUAL_SHELL = ("/bin/sh", "-c")
_NOT_EXPANDED = re.compile(r"(?<!\\)(`|\$\()")


def for_classic_builder(solution: Solution, processor: str) -> tuple[list[Instruction], Solution]:
    """Returns the new instructions, and the files that they need. Raises BuildFailed.

    `processor` is Docker's name for the daemon's, like `amd64`.
    """
    rewriter = _Rewriter(solution, processor)
    instructions = _needed_stages(parse(solution.files[DOCKERFILE]))
    rewritten = [new for old in instructions for new in rewriter.rewrite(old)]
    executables = tuple(sorted(rewriter.executables))
    return rewritten, replace(solution, files=rewriter.files, executables=executables)


def _needed_stages(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Empties the stages that the last does not use, such as one for tests. BuildKit skips them."""
    stages: list[list[Instruction]] = [[]]
    for instruction in instructions:
        if instruction.word == "FROM":
            stages.append([])
        stages[-1].append(instruction)
    used: set[str] = set()
    for index in reversed(range(1, len(stages))):
        start = stages[index][0]
        _, rest = start.flags()
        base, *alias = rest.lower().split() or [""]
        needed = used & {str(index - 1), *alias[1:]} or any("$" in name for name in used)
        if needed or index == len(stages) - 1:
            flags = " ".join(f"{n}={v}" for each in stages[index] for n, v in each.flags()[0])
            used |= {base, *re.findall(r"\bfrom=([^\s,]+)", flags.lower())}
        else:
            stages[index] = [replace(start, rest=" ".join(["scratch", *alias]))]
            stages[index].append(replace(start, word="ENV", rest="UNUSED=1"))
    return [instruction for stage in stages for instruction in stage]


class _Rewriter:
    def __init__(self, solution: Solution, processor: str) -> None:
        self.files, self.executables = dict(solution.files), set(solution.executables)
        facts = {"PLATFORM": f"linux/{processor}", "OS": "linux", "ARCH": processor}
        self._platform = {
            side + name: value for side in ("BUILD", "TARGET") for name, value in facts.items()
        }
        self._arguments = dict(self._platform)
        """Those from before the first FROM."""
        self._stage: str | None = None
        self._shells: dict[str | None, Sequence[str]] = {}

    def rewrite(self, old: Instruction) -> Iterator[Instruction]:
        if old.word == "FROM":
            yield self._from(old)
        elif old.word == "RUN":
            yield from self._run(old)
        elif old.word in ("COPY", "ADD"):
            yield from self._copy(old)
        elif old.word == "ARG":
            names = old.rest.split()
            if self._stage is None:
                given = assignments(old).items()
                self._arguments |= {name: expand(text, self._arguments) for name, text in given}
            if any(name in self._platform for name in names):
                for name in names:
                    value = self._platform.get(name)
                    yield replace(old, rest=f"{name}={value}" if value else name)
            else:
                yield old
        else:
            if old.word == "SHELL":
                self._shells[self._stage] = json_list(old.rest) or _USUAL_SHELL
            yield old

    def _from(self, old: Instruction) -> Instruction:
        flags, rest = old.flags()
        rest = expand(rest, self._arguments)
        base, *alias = rest.lower().split() or [""]
        self._stage = alias[-1] if alias else ""
        self._shells[self._stage] = self._shells.get(base, _USUAL_SHELL)
        kept = [(name, expand(value, self._arguments)) for name, value in flags]
        own = ("platform", self._platform["BUILDPLATFORM"])
        return replace(old, rest=_joined([flag for flag in kept if flag != own], rest))

    def _run(self, old: Instruction) -> Iterator[Instruction]:
        flags, rest = old.flags()
        for name, value in flags:
            if name == "mount":
                yield from _in_place_of_mount(old, value)
            elif name != "network" or value not in ("none", "default"):
                raise _needs_buildkit(old, f"RUN --{name}={value}")
        if not old.documents:
            yield replace(old, rest=rest)
            return
        first = old.documents[0]
        if len(rest.split()) > 1 and not re.fullmatch(r"<<-? \S+", rest):
            script = rest + "".join(f"\n{each.text}{each.name}" for each in old.documents) + "\n"
        elif first.text.startswith("#!"):
            script = f"/tmp/{_DOCUMENTS}"
            yield _made(old, "COPY", [self._as_file(first, executable=True), script])
        else:
            script = first.text
        yield _made(old, "RUN", [*self._shells.get(self._stage, _USUAL_SHELL), script])

    def _copy(self, old: Instruction) -> Iterator[Instruction]:
        flags, rest = old.flags()
        for name, _ in flags:
            if name in ("parents", "exclude"):
                raise _needs_buildkit(old, f"{old.word} --{name}")
        kept = [(name, value) for name, value in flags if name not in ("chmod", "link")]
        mode = dict(flags).get("chmod", "")
        # Of a mode, only the right to execute can matter: each run owns its copy of the files.
        executable = bool(re.search(r"[xX$]|[1357]\d\d$", mode))
        *sources, target = words(rest) or [""]
        sources = [source for source in sources if not (old.documents and "<<" in source)]
        if executable and "from" not in dict(flags):
            self.executables |= {name for name in self.files if _is_among(name, sources)}
        if not old.documents:
            yield replace(old, rest=_joined(kept, rest))
            return
        if sources:
            yield replace(old, rest=_joined(kept, json.dumps([*sources, target])), documents=())
        for document in old.documents:
            if document.quoted or "$" not in document.text:
                copied = json.dumps([self._as_file(document, executable=executable), target])
                yield replace(old, word="COPY", rest=_joined(kept, copied), documents=())
            else:
                yield _made(old, "RUN", [*_USUAL_SHELL, _writing(document, target, executable)])

    def _as_file(self, document: HereDocument, *, executable: bool) -> str:
        path = f"{_DOCUMENTS}/{len(self.files)}/{document.name.strip('.') or 'text'}"
        self.files[path] = document.text.encode()
        if executable:
            self.executables.add(path)
        return path


def _in_place_of_mount(old: Instruction, mount: str) -> Iterator[Instruction]:
    """Yields what replaces a `RUN --mount`.

    A cache is left out. What would be mounted is copied, and so stays in the stage.
    """
    options = dict(part.partition("=")[::2] for part in mount.replace('"', "").split(","))
    kind = options.get("type", "bind")
    target = options.get("target") or options.get("dst") or options.get("destination")
    if kind == "bind" and target:
        source = options.get("source") or options.get("src") or "."
        origin = [("from", options["from"])] if "from" in options else []
        yield Instruction(old.lines, "COPY", _joined(origin, json.dumps([source, target])))
    elif kind not in ("cache", "tmpfs"):
        raise _needs_buildkit(old, f"RUN --mount=type={kind}")


def _writing(document: HereDocument, target: str, executable: bool) -> str:
    """Returns a script that writes the document with its variables filled in, and runs nothing."""
    path = target + document.name if target.endswith("/") else target
    text = _NOT_EXPANDED.sub(r"\\\1", document.text)
    mode = "755" if executable else "644"
    return (
        f'set -e; mkdir -p "{posixpath.dirname(path) or "."}"\n'
        f'cat > "{path}" <<{document.name}\n{text}{document.name}\n'
        f'chmod {mode} "{path}"'
    )


def _is_among(name: str, sources: Sequence[str]) -> bool:
    for source in sources:
        pattern = posixpath.normpath(source).lstrip("/")
        if "$" in pattern or pattern in ("", "."):
            return True
        if fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*"):
            return True
    return False


def _made(old: Instruction, word: str, arguments: Sequence[str]) -> Instruction:
    return Instruction(old.lines, word, json.dumps(arguments))


def _joined(flags: Sequence[tuple[str, str]], rest: str) -> str:
    return "".join(f"--{name}={value} " for name, value in flags) + rest


def _needs_buildkit(old: Instruction, feature: str) -> Exception:
    return old.refused(
        f"`{feature[:100]}` needs BuildKit, which a graded build never has, "
        "and another only if `docker build` does. Do without it"
    )
