"""Lists the folders of a submission that could be an ordinary program, and reads their files.

Nothing here parses what a student wrote. That is left to the exam, which has a time limit.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from partita.engine.program_source import read_program_files
from partita.grading.archives import Entry, folder_entries, without_junk
from partita.grading.assignment import PUBLIC_COPY
from partita.grading.found import FOLDER, Found, NotFound, is_set_aside, lies_in_folder_of
from partita.grading.part import Part
from partita.grading.program_names import (
    GENERATED,
    SOURCE,
    is_program_file,
    matches,
    named_files,
    same_name,
    without_copy_number,
)
from partita.model.errors import InputError
from partita.model.limits import MAX_CANDIDATES, MAX_CONTEXT_BYTES, MAX_CONTEXT_FILES
from partita.model.program import PROGRAM_FILE, Program
from partita.model.setup import DOCKERFILE, Solution

_OUTPUT_FOLDERS = {"build", "dist", "target", "out", "bin", "vendor", "node_modules"}
_OUR_OWN = ("runs", "submission.zip", PUBLIC_COPY)
"""What Partita's commands leave in a student's folder."""
_STARTS_A_SERVER = re.compile(
    rb"\.add_(in)?secure_port\(|grpc\.NewServer\(|ServerBuilder|new grpc\.Server\(|Server::builder"
)
_MOST_SOURCE_BYTES = 1 << 20


class ProgramFinder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read = cache(lambda path: self._entries[path].read())

    def with_own_file(self) -> list[Found]:
        """Returns a candidate for each `partita.yaml`."""
        paths = [path for path in self._entries if is_program_file(path.name)]
        return self._candidates([(path, PROGRAM_FILE) for path in paths])

    def with_dockerfile(self, home: PurePosixPath) -> Found:
        """Takes a Dockerfile's folder as a program whose image has the command."""
        main = next(p for p in self._entries if p.parent == home and same_name(p.name, DOCKERFILE))
        return self._found(main, DOCKERFILE, home)

    def for_command(self, part: Part, chosen: Collection[str]) -> list[Found]:
        """Returns a candidate for each folder in which the part's `program` could run."""
        names = self.needed(part)
        if self._needs_no_file(part, names):
            return self._around_the_source(part)
        for name in names:
            wanted = PurePosixPath(name).name
            if mains := [path for path in self._entries if matches(path.name, wanted)]:
                placed = [path for path in mains if _home(path, name) is not None]
                break
        else:
            name, mains, placed = names[0], [], []
        picked = [path for path in self._entries if str(path) in chosen]
        # A file that was chosen for another part is no reason to leave this one's usual file.
        mains = [path for path in picked if path in mains] or placed or mains
        mains = mains or [path for path in picked if path.suffix == PurePosixPath(name).suffix]
        found = self._candidates([(path, name) for path in mains])
        return found if name == DOCKERFILE else list(map(_without_dockerfile, found))

    def needed(self, part: Part) -> list[str]:
        """Returns the files that the part's command looks for: those not provided, if any."""
        if not part.has_command:
            return []
        if part.asks_for_dockerfile:
            return [DOCKERFILE]
        names = named_files(part.given_program)
        return [name for name in names if name not in part.provided] or names

    def _needs_no_file(self, part: Part, names: list[str]) -> bool:
        """Says whether the submission has none of these files, and the course's own will do.

        A provided server is a skeleton to fill in, if the student has a server of their own.
        """
        sent = (matches(path.name, PurePosixPath(n).name) for n in names for path in self._entries)
        if not set(names) <= set(part.provided) or any(sent):
            return False
        has_skeleton = any(_STARTS_A_SERVER.search(part.provided[name]) for name in names)
        return not (has_skeleton and self.servers())

    def sources(self) -> list[PurePosixPath]:
        """Returns the files of source code that are neither generated nor named as old."""
        return [
            path
            for path in self._entries
            if SOURCE.fullmatch(path.name)
            and not (GENERATED.fullmatch(path.name) or is_set_aside(path))
            and not _OUTPUT_FOLDERS.intersection(path.parts[:-1])
        ]

    def servers(self) -> list[PurePosixPath]:
        """Returns the source files that start a gRPC server."""
        small = (each for each in self.sources() if self._entries[each].size < _MOST_SOURCE_BYTES)
        return [path for path in small if _STARTS_A_SERVER.search(self._read(path))]

    @cached_property
    def _entries(self) -> dict[PurePosixPath, Entry]:
        entries = (each for each in folder_entries(self._folder) if each.name[0] not in _OUR_OWN)
        return {PurePosixPath(*e.name): e for e in without_junk(entries) if e.kind == "file"}

    def _candidates(self, mains: list[tuple[PurePosixPath, str]]) -> list[Found]:
        """Makes a candidate of each file in `mains`, given with the path that the program needs."""
        homes = {path: _home(path, name) or path.parent for path, name in mains}
        by_home = {homes[path]: (path, name) for path, name in reversed(mains) if "*" in name}
        mains = list(by_home.values()) or mains
        if len(mains) > MAX_CANDIDATES:
            raise NotFound("ambiguous", f"over {MAX_CANDIDATES} files could be the solution")
        return [
            self._found(path, name, homes[path])
            for path, name in mains
            if not any(_is_output(homes[path], other, name) for other in homes.values())
        ]

    def _found(self, main: PurePosixPath, name: str, home: PurePosixPath) -> Found:
        # A student may hand in what is inside `src/`, where the command says `src/server.py`.
        lacking = PurePosixPath(name if _home(main, name) is None else "").parent
        below = self._below(home, as_check_does=name in (PROGRAM_FILE, DOCKERFILE))
        paths = {str(lacking / path.relative_to(home)): path for path in below}
        if "*" not in name:
            copies = [each for each in paths if same_name(each, name) and each != name]
            if not name.endswith(".py"):  # Python may import the file under the name that it has.
                copies += [each for each in paths if paths[each] == main]
                paths = {each: path for each, path in paths.items() if each not in copies}
            paths[name] = main
        for each in [each for each in paths if is_program_file(each) and each != PROGRAM_FILE]:
            paths.setdefault(PROGRAM_FILE, paths.pop(each))
        files = {each: self._read(path) for each, path in sorted(paths.items())}
        executables = tuple(each for each in files if self._entries[paths[each]].executable)
        solution = Solution(FOLDER, PROGRAM_FILE, files, executables, program=Program())
        others = (str(paths[each]) for each in _other_copies(files) if not same_name(each, name))
        return Found(main, solution, home, tuple(others))

    def _below(self, home: PurePosixPath, *, as_check_does: bool) -> list[PurePosixPath]:
        """Lists a program's files. One that the part's command starts has no `.dockerignore`."""
        inside = (path for path in self._entries if path.is_relative_to(home))
        paths = [path for path in inside if path.relative_to(home).parts[0] not in _OUR_OWN]
        if as_check_does:
            try:
                files, _ = read_program_files(self._folder / home)
            except (InputError, OSError) as error:
                why = str(error).replace(f"{self._folder.resolve()}{os.sep}", "")
                raise NotFound("refused", why) from None
            kept = set(map(str.lower, files))
            return [path for path in paths if str(path.relative_to(home)).lower() in kept]
        where = f"the folder {home}" if home.name else "the program's folder"
        if len(paths) > MAX_CONTEXT_FILES:
            raise NotFound("refused", f"{where} has more than {MAX_CONTEXT_FILES:,} files")
        if sum(self._entries[path].size for path in paths) > MAX_CONTEXT_BYTES:
            raise NotFound("refused", f"{where} has more than {MAX_CONTEXT_BYTES >> 20} MiB")
        return paths

    def _around_the_source(self, part: Part) -> list[Found]:
        """Returns the folder that holds all the source, for a command that names no file."""
        sources = self.sources()
        sources = [path for path in sources if lies_in_folder_of(part, path)] or sources
        if not sources:
            return []
        home = PurePosixPath(posixpath.commonpath(str(path.parent) for path in sources))
        main = next((path for path in self.servers() if path in sources), sources[0])
        found = self._found(main, str(main.relative_to(home)), home)
        return [_without_dockerfile(found)]


def _home(path: PurePosixPath, name: str) -> PurePosixPath | None:
    """Returns the folder from which the file lies in the folders of `name`, if there is one."""
    wanted = PurePosixPath(name.lower()).parts[:-1]
    if len(path.parents) <= len(wanted):
        return None
    home = path.parents[len(wanted)]
    return home if tuple(map(str.lower, path.parent.relative_to(home).parts)) == wanted else None


def _is_output(home: PurePosixPath, other: PurePosixPath, name: str) -> bool:
    """Says whether a candidate is only a piece of another: its build's copy, or a subproject."""
    if other not in home.parents:
        return False
    is_script = name in (PROGRAM_FILE, DOCKERFILE) or ("*" not in name and SOURCE.fullmatch(name))
    return not is_script or bool(_OUTPUT_FOLDERS.intersection(home.relative_to(other).parts))


def _other_copies(files: dict[str, bytes]) -> Iterator[str]:
    """Yields source files like `raft-1.py` that lie beside a different `raft.py`."""
    for name in (each for each in files if SOURCE.fullmatch(each) or each.endswith(".proto")):
        folder, file = posixpath.split(name)
        if files.get(posixpath.join(folder, without_copy_number(file)), files[name]) != files[name]:
            yield name


def _without_dockerfile(found: Found) -> Found:
    """Leaves out a Dockerfile, since the part's command runs in the part's own image."""
    files = {n: data for n, data in found.solution.files.items() if not same_name(n, DOCKERFILE)}
    executables = tuple(name for name in found.solution.executables if name in files)
    return replace(found, solution=replace(found.solution, files=files, executables=executables))
