"""Matches the files that a program's command names to the names that students hand in."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from partita.model.program import PROGRAM_FILE, Program
from partita.model.setup import DOCKERFILE

SOURCE = re.compile(r".*\.(py|go|java|kt|scala|rs|c|cc|cpp|cs|js|mjs|ts|rb|exs?|sh)", re.IGNORECASE)
GENERATED = re.compile(r".*(_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h))", re.IGNORECASE)
_COPY_NUMBER = re.compile(r"(-[1-7]| ?\(\d{1,2}\)|-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})+$")
_MANIFESTS = {
    "make": ("Makefile",),
    "cmake": ("CMakeLists.txt",),
    "go": ("go.mod",),
    "mvn": ("pom.xml",),
    "mvnw": ("pom.xml",),
    "gradle": ("build.gradle", "build.gradle.kts"),
    "gradlew": ("build.gradle", "build.gradle.kts"),
    "cargo": ("Cargo.toml",),
    "npm": ("package.json",),
}
"""The file that each build tool looks for in its working folder."""


def without_copy_number(name: str) -> str:
    """Returns `raft.py` for `raft-1.py`, as Canvas renames it, or a browser's `raft (1).py`."""
    stem, dot, suffix = name.partition(".")
    return (_COPY_NUMBER.sub("", stem) or stem) + dot + suffix


def same_name(one: str, other: str) -> bool:
    """Says whether two paths differ only in letter case and in the file's copy number."""

    def usual(text: str) -> PurePosixPath:
        path = PurePosixPath(text.lower())
        return path.parent / without_copy_number(path.name)

    return usual(one) == usual(other)


def is_copy_of(path: str, original: str) -> bool:
    """Like `same_name`, but a number in the original counts: `node-2.json` is no `node-1.json`."""
    stem = PurePosixPath(original.lower()).name.partition(".")[0]
    return same_name(path, original) and PurePosixPath(path.lower()).name.startswith(stem)


def matches(name: str, wanted: str) -> bool:
    """Compares a file's name with one that a command gives, which may have a `*`."""
    return fnmatchcase(name, wanted) if "*" in wanted else same_name(name, wanted)


def is_program_file(name: str) -> bool:
    """Says whether a file is `partita.yaml`, under any name that people save that as."""
    spellings = (PROGRAM_FILE, "partita.yml", f"{PROGRAM_FILE}.txt")
    return without_copy_number(name.lower()) in spellings


def named_files(program: Program) -> list[str]:
    """Returns the files that a program's build and command may need, the most telling first."""
    if not program.command:
        return [DOCKERFILE]
    command, build = _words(" ".join(program.command)), _words(program.build)
    tools = (PurePosixPath(word).name for word in (*build, *command[:1]))
    names = [manifest for tool in tools for manifest in _MANIFESTS.get(tool, ())]
    for words in (command, build):
        for before, word in zip(["", *words], words, strict=False):
            if before == "-m":
                module = word.replace(".", "/")
                names += [f"{module}.py", f"{module}/__main__.py"]
            elif SOURCE.fullmatch(word):
                names.append(word)
    if not build:  # Then nothing makes these, and they must be handed in.
        names += [word for word in command[:1] if "/" in word]
        names += [word for word in command if word.endswith(".jar")]
    paths = (PurePosixPath(name) for name in names)
    inside = (path for path in paths if path.name and not path.anchor and ".." not in path.parts)
    return list(dict.fromkeys(map(str, inside)))


def _words(text: str) -> list[str]:
    """Splits a command line. Words with a placeholder or a variable name no fixed file."""
    return [word for word in re.findall(r"""[^\s"'=;&|<>]+""", text) if not set(word) & set("{$")]
