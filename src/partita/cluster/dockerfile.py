"""Splits a Dockerfile into its instructions."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from partita.cluster.machines import BuildFailed
from partita.model.setup import DOCKERFILE
from partita.model.trace import Blame, Frame

HERE_DOCUMENT = re.compile(
    r"""\\.|"(?:\\.|[^"\\])*"|'[^']*'"""  # What is quoted opens none.
    r"""|(?<!\S)\d*<<(?P<dash>-?) ?(?P<quote>["']?)(?P<name>[\w.-]+)(?P=quote)"""
)
_FLAG = re.compile(r"--([a-z-]+)(?:=(\S*))?\s+", re.A)
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^}]*))?\})", re.A)


@dataclass(frozen=True)
class HereDocument:
    name: str
    text: str
    quoted: bool
    """No variable in it is expanded."""


@dataclass(frozen=True)
class Instruction:
    lines: range
    """The numbers of its lines, from 1."""
    word: str
    """In capitals."""
    rest: str
    documents: tuple[HereDocument, ...] = ()

    def __str__(self) -> str:
        return f"{self.word} {self.rest}"

    def flags(self) -> tuple[list[tuple[str, str]], str]:
        """Returns the name and value of each leading flag, and what follows them."""
        flags, rest = [], self.rest
        while found := _FLAG.match(rest):
            flags.append((found[1], found[2] or ""))
            rest = rest[found.end() :]
        return flags, rest

    def refused(self, reason: str) -> BuildFailed:
        frame = Frame(DOCKERFILE, self.lines.start, text=str(self)[:200])
        return BuildFailed(Blame("load-error", reason, (frame,)))


def parse(dockerfile: bytes) -> list[Instruction]:
    return list(_instructions(_lines(dockerfile)))


def text_of(instructions: Sequence[Instruction]) -> bytes:
    """Writes each on one line, and at its own number if that is free, since errors name it."""
    lines: list[str] = []
    for instruction in instructions:
        lines += [""] * (instruction.lines.start - 1 - len(lines))
        lines.append(str(instruction))
    return "".join(f"{line}\n" for line in lines).encode()


def words(text: str) -> list[str]:
    """Reads the arguments of COPY or VOLUME, which may be a JSON list."""
    return json_list(text) or [word.strip("\"'") for word in text.split()]


def json_list(text: str) -> list[str] | None:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, list) and all(isinstance(w, str) for w in found) else None


def expand(text: str, values: dict[str, str]) -> str:
    """Fills in the variables that have a value or a default, and leaves the others."""
    return _VARIABLE.sub(lambda m: values.get(m[1] or m[2]) or m[3] or m[0], text)[:10_000]


def assignments(instruction: Instruction) -> dict[str, str]:
    """Returns what an ARG sets."""
    pairs = (word.partition("=") for word in instruction.rest.split())
    return {name: value.strip("\"'") for name, equals, value in pairs if equals}


def without_volumes(dockerfile: bytes) -> tuple[bytes, list[str]]:
    """Empties the lines of each VOLUME. Also returns the paths that they named."""
    lines, paths = _lines(dockerfile), []
    for instruction in list(_instructions(lines)):
        if instruction.word == "VOLUME":
            paths += words(instruction.rest)
            for number in instruction.lines:
                lines[number - 1] = ""
    return ("\n".join(lines).encode() + b"\n" if paths else dockerfile), paths


def _lines(dockerfile: bytes) -> list[str]:
    return dockerfile.decode("utf-8-sig", "replace").replace("\0", " ").splitlines()


def _instructions(lines: Sequence[str]) -> Iterator[Instruction]:
    last_seen = {line.lstrip("\t"): number for number, line in enumerate(lines, 1)}
    number = 0
    while number < len(lines):
        pieces: list[str] = []
        first = 0
        while number < len(lines):
            line, number = lines[number].rstrip(), number + 1
            if not line or line.lstrip().startswith("#"):
                continue
            first = first or number
            pieces.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                break
        if not (whole := "".join(pieces).strip().rstrip("\\ \t")):
            continue
        word, rest = [*whole.split(None, 1), ""][:2]
        documents = []
        may_have_documents = word.upper() in ("RUN", "COPY", "ADD")
        for found in HERE_DOCUMENT.finditer(rest) if may_have_documents else ():
            if found["name"] and last_seen.get(found["name"], 0) > number:
                text, number = _body(lines, number, found["name"], strip_tabs=bool(found["dash"]))
                documents.append(HereDocument(found["name"], text, bool(found["quote"])))
        yield Instruction(range(first, number + 1), word.upper(), rest, tuple(documents))


def _body(lines: Sequence[str], start: int, name: str, *, strip_tabs: bool) -> tuple[str, int]:
    """Returns the text of a here-document, and the number of the line that ends it."""
    body = []
    for index in range(start, len(lines)):
        line = lines[index].lstrip("\t") if strip_tabs else lines[index]
        if line == name:
            break
        body.append(f"{line}\n")
    return "".join(body), index + 1
