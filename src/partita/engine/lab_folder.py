"""Loads a lab from a folder: `lab.py`, its `.proto` files, a handout and a reference.

The folder is made to look like an installed package. A small folder in the user's cache holds its
generated modules and an entry point, and goes on `sys.path` and `PYTHONPATH`. So worker processes,
the sandbox and Gradescope treat both kinds of lab alike.

Stored files hold only a lab's name. The folder in which the user last named it is remembered, so
that a stored run from somebody else cannot make Partita run code from a folder of its choice.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from tempfile import NamedTemporaryFile

from platformdirs import user_cache_path, user_state_path

from partita.engine.lab_checks import mistakes
from partita.engine.lab_errors import PACKAGE_PREFIX, describe_mistake
from partita.engine.protoc import compile_protos
from partita.engine.spec import GROUP, Algorithm
from partita.model.digest import digest
from partita.model.errors import InputError, MachineError
from partita.node.contract import module_name

LAB_FILE = "lab.py"
COPIES = "labs"
"""The subfolder of a student's folder that holds the copies of labs."""
NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")
"""What a lab may be called."""
_PACKAGE_SOURCE = """\
# The lab's .proto files have the digest {protos}.
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
"""


@dataclass(frozen=True)
class LabFolder:
    """A lab that this process has loaded from a folder."""

    folder: Path
    package: str
    algorithm: Algorithm

    def modules(self) -> list[Path]:
        """Returns the files of the lab's own modules that have been imported."""
        return [
            Path(module.__file__)
            for name, module in list(sys.modules.items())
            if name.startswith(f"{self.package}.") and module.__file__
        ]

    def public_files(self) -> dict[str, str]:
        """Returns what students need, by path in the folder. The reference is never among it."""
        handouts = filter(None, (self.algorithm.handout, self.algorithm.problem.handout))
        return {
            path.relative_to(self.folder).as_posix(): path.read_text(encoding="utf-8-sig")
            for path in sorted([*self.folder.glob("*.proto"), *handouts, *self.modules()])
            if path.is_relative_to(self.folder)
        }


loaded: dict[str, LabFolder] = {}
"""By the algorithm's name."""


def is_lab(folder: Path) -> bool:
    """Returns True if the folder has a lab.py."""
    return os.path.isfile(folder / LAB_FILE)  # noqa: PTH113  (It does not raise for a long name.)


def load(folder: Path, taken: frozenset[str]) -> Algorithm:
    """Runs the folder's lab.py, and returns its ALGORITHM, whose name must not be `taken`."""
    folder = folder.resolve()
    for lab in loaded.values():
        if lab.folder == folder:
            return lab.algorithm
    package = PACKAGE_PREFIX + digest([os.fsencode(folder)])[:12]
    try:
        site = _install(folder, package)
    except OSError as error:
        raise MachineError(
            f"cannot compile the lab into {error.filename}: {error.strerror}."
        ) from None
    with _noting_opened_files() as opened:
        algorithm = _import_algorithm(folder, package)
    name, lab = algorithm.name, LabFolder(folder, package, algorithm)
    _require_free_name(name, folder / LAB_FILE, taken)
    # A virtual environment may lie in the lab's folder.
    own_files = [path for path in opened if not path.is_relative_to(Path(sys.prefix).resolve())]
    data_files = [path for path in own_files if "__pycache__" not in path.parts]
    if mistake := next(mistakes(algorithm, folder, lab.modules(), data_files), None):
        raise InputError(f"{folder / LAB_FILE}: {mistake}")
    metadata = site / f"{package}-0.dist-info"
    _write(metadata / "METADATA", f"Name: {package}\nVersion: 0\n".encode())
    entry_point = f"[{GROUP}]\n{name} = {package}.lab:ALGORITHM\n"
    _write(metadata / "entry_points.txt", entry_point.encode())
    invalidate_caches()
    _remember(lab)
    loaded[name] = lab
    return algorithm


def remembered(name: str) -> Path | None:
    """Returns the folder in which the user last named this lab, if a lab is still there."""
    with suppress(OSError):
        if NAME.fullmatch(name):
            folder = Path(os.fsdecode(_record_of(name).read_bytes()))
            return folder if is_lab(folder) else None
    return None


def _require_free_name(name: str, file: Path, taken: frozenset[str]) -> None:
    if not NAME.fullmatch(name):
        raise InputError(f"{file}: a name has lower-case letters, digits and hyphens.")
    if name in taken:
        raise InputError(f"{file}: Partita has a lab named {name}. Rename yours.")
    if name in loaded:
        raise InputError(f"{file}: {loaded[name].folder} has the name {name} too. Rename one.")


def _remember(lab: LabFolder) -> None:
    """Notes the lab's folder. A student's copy never takes the place of one with the reference."""
    name, reference = lab.algorithm.name, lab.algorithm.reference
    known = None if reference.exists() else remembered(name)
    if known and (known / os.path.relpath(reference, lab.folder)).exists():
        return
    with suppress(OSError):  # Only a later replay or report needs it.
        _write(_record_of(name), os.fsencode(lab.folder))


@contextmanager
def _noting_opened_files() -> Iterator[list[Path]]:
    """Gives a list that grows by each file which the block opens."""
    opened: list[Path] = []
    listening = True

    def hear(event: str, arguments: tuple[object, ...]) -> None:
        if listening and event == "open" and isinstance(path := arguments[0], str | PathLike):
            opened.append(Path(path).absolute())

    sys.addaudithook(hear)  # Python cannot remove it again.
    try:
        yield opened
    finally:
        listening = False


def _record_of(name: str) -> Path:
    return user_state_path("partita-labs") / name


def _install(folder: Path, package: str) -> Path:
    """Compiles the lab's protos unless that has been done, and makes its modules importable."""
    protos = {path.name: path.read_bytes() for path in sorted(folder.glob("*.proto"))}
    key = digest([version("grpcio-tools"), *protos, *protos.values()])[:12]
    site = user_cache_path("partita") / "labs" / f"{package}-{key}"
    for name, text in protos.items():
        _require_no_clash(folder / name, text)
    marker = site / f"{package}.pkg"  # `extend_path` reads the lab's folder from it.
    if not marker.exists():
        for name, compiled in compile_protos(protos).items():
            if problem := compiled.problem:
                frame = problem.frames[0]
                raise InputError(f"{folder / frame.file}:{frame.line}: {problem.message}")
            _write(site / f"{module_name(name)}.py", compiled.messages.encode())
            _write(site / name, protos[name])
        _write(site / package / "__init__.py", _PACKAGE_SOURCE.format(protos=key).encode())
        _write(marker, os.fsencode(folder))
    sys.path.insert(0, str(site))
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), inherited]))
    return site


def _require_no_clash(proto: Path, text: bytes) -> None:
    """Refuses a proto whose module name another lab of this process has used for other text."""
    for lab in loaded.values():
        other = lab.folder / proto.name
        if other.exists() and other.read_bytes() != text:
            raise InputError(f"{proto} and {other} differ, but have one name. Rename one.")


def _import_algorithm(folder: Path, package: str) -> Algorithm:
    file = folder / LAB_FILE
    try:
        module = import_module(f"{package}.lab")
    except SyntaxError as error:
        raise InputError(f"{error.filename}:{error.lineno}: {error.msg}.") from None
    except Exception as error:
        message = describe_mistake(error) or f"{file}: {error}"
        if isinstance(error, ImportError):
            message += (
                ". A file `vote.proto` is imported as `import vote_pb2`, and a module of the lab's "
                "folder as `from . import helpers`."
            )
        elif "duplicate symbol" in message:
            message += ". Give each lab's protos a `package` of their own."
        raise InputError(message) from None
    algorithm = getattr(module, "ALGORITHM", None)
    if not isinstance(algorithm, Algorithm):
        raise InputError(f"{file} must define `ALGORITHM = Algorithm(...)`.")
    return algorithm


def _write(path: Path, data: bytes) -> None:
    """Replaces a file in one step, since other commands may be reading it."""
    with suppress(OSError):
        if path.read_bytes() == data:
            return
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)
