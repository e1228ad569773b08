"""Changes a solution's source in memory, and fails loudly where a change no longer fits.

A patch is a unified diff whose line numbers do not count: the old lines of each hunk must stand
in its file exactly once. So a patch outlasts edits elsewhere, and `git diff` writes one.
"""

from dataclasses import dataclass, field, replace

from partita.engine.source import read_solution
from partita.problems import find


class StalePatch(Exception):
    """A change does not fit the source at exactly one place."""


@dataclass
class Hunk:
    path: str
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)

    def start_in(self, lines):
        size = len(self.old)
        starts = [at for at in range(len(lines)) if lines[at : at + size] == self.old]
        if len(starts) != 1:
            shown = "\n".join(self.old)
            raise StalePatch(f"{self.path} has these lines {len(starts)} times:\n{shown}")
        return starts[0]


def parse_hunks(diff):
    path, hunks = None, []
    for line in diff.rstrip("\n").splitlines():
        if line.startswith("--- "):
            path = line.removeprefix("--- ")
        elif line.startswith(("diff --git ", "index ", "+++ ")):
            continue
        elif line.startswith("@@") and path:
            hunks.append(Hunk(path))
        elif hunks and line[:1] in ("", " ", "-", "+"):  # An editor may strip a blank line's space.
            if not line.startswith("+"):
                hunks[-1].old.append(line[1:])
            if not line.startswith("-"):
                hunks[-1].new.append(line[1:])
        else:
            raise StalePatch(f"this line belongs to no hunk: {line}")
    return hunks


def apply_diff(solution, diff):
    """Returns the solution with the diff applied. A path in it ends with the name of a file."""
    hunks_by_file = {}
    for hunk in parse_hunks(diff):
        names = [name for name in solution.files if f"/{hunk.path}".endswith(f"/{name}")]
        if not names:
            raise StalePatch(f"there is no {hunk.path}, only {', '.join(solution.files)}")
        hunks_by_file.setdefault(max(names, key=len), []).append(hunk)

    files = dict(solution.files)
    for name, hunks in hunks_by_file.items():
        lines = files[name].decode().splitlines()
        patched, copied = [], 0
        for hunk in sorted(hunks, key=lambda hunk: hunk.start_in(lines)):
            start = hunk.start_in(lines)
            if start < copied:
                raise StalePatch(f"two hunks change line {start + 1} of {name}")
            patched += lines[copied:start] + hunk.new
            copied = start + len(hunk.old)
        files[name] = "\n".join([*patched, *lines[copied:], ""]).encode()
    if files == solution.files:
        raise StalePatch("it changes nothing")
    return replace(solution, files=files)


def replace_texts(solution, replacements):
    """Returns the solution with each text replaced. Each must stand once in all of its files."""
    files = dict(solution.files)
    for old, new in replacements.items():
        count = sum(data.count(old.encode()) for data in files.values())
        if count != 1:
            raise StalePatch(f"{solution.main} and its helpers have this {count} times:\n{old}")
        files = {name: data.replace(old.encode(), new.encode()) for name, data in files.items()}
    return replace(solution, files=files)


def reference_with(algorithm, replacements, *, appended=""):
    """Returns a reference with changes that one test works out, or that only it has a use for."""
    solution = replace_texts(read_solution(find(algorithm).reference), replacements)
    main = solution.files[solution.main] + appended.encode()
    return replace(solution, files={**solution.files, solution.main: main})
