"""Builds this installation as a wheel without its references, for an instructor to hand out."""

import re
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.metadata import distribution
from pathlib import Path

import partita
from partita.engine.program_source import read_program_files
from partita.engine.source import grpc_reference, read_reference
from partita.engine.spec import Algorithm
from partita.grading.exports import zipped
from partita.model.errors import InputError
from partita.model.shipped import shipped

_WHEEL = b"Wheel-Version: 1.0\nGenerator: partita\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def student_wheel(examples: Iterable[Algorithm]) -> tuple[str, bytes]:
    """Returns the wheel's name and content. The references of `examples` stay in."""
    files = package_files("partita", Path(partita.__file__).parent)
    for folder in ("compose", "protos", "scenarios"):
        files |= package_files(f"partita_{folder}", shipped(folder))
    files["partita_references/__init__.py"] = b""
    for algorithm in examples:
        reference, root = read_reference(algorithm), shipped("references").resolve()
        if not Path(reference.folder).is_relative_to(root):
            raise InputError(f"{algorithm.name} comes from another package, not from this wheel.")
        home = Path(reference.folder).relative_to(root).as_posix()
        files |= {f"partita_references/{home}/{n}": data for n, data in reference.files.items()}
        if service_folder := grpc_reference(algorithm):
            home = service_folder.resolve().relative_to(root).as_posix()
            service, _ = read_program_files(service_folder)
            files |= {f"partita_references/{home}/{n}": data for n, data in service.items()}

    installed = distribution("partita")
    version = installed.version.partition("+")[0] + "+students"
    metadata = installed.read_text("METADATA") or installed.read_text("PKG-INFO") or ""
    info = f"partita-{version}.dist-info"
    files |= {
        f"{info}/METADATA": re.sub("(?m)^Version: .*", f"Version: {version}", metadata).encode(),
        f"{info}/entry_points.txt": (installed.read_text("entry_points.txt") or "").encode(),
        f"{info}/licenses/LICENSE": (installed.read_text("licenses/LICENSE") or "").encode(),
        f"{info}/WHEEL": _WHEEL,
    }
    record = "".join(f"{name},sha256={_hash(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return f"partita-{version}-py3-none-any.whl", zipped(files)


def package_files(name: str, folder: Path) -> dict[str, bytes]:
    """Returns an installed package's files, by their paths in a folder of libraries."""
    return {
        f"{name}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def _hash(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
