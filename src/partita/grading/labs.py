"""What a sandbox needs of an instructor's own package, which never includes its references."""

import sys
from collections.abc import Iterable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from partita.cluster.libraries import lab_requirements
from partita.node.contract import module_name
from partita.problems import GROUP, built_in, find


def _entry_points(algorithms: Iterable[str]) -> list[EntryPoint]:
    return [entry_points(group=GROUP)[name] for name in sorted(set(algorithms) - built_in().keys())]


def lab_files(algorithms: Iterable[str]) -> dict[str, bytes]:
    """The modules that defining these algorithms imports, by path in a folder of libraries."""
    if not (entries := _entry_points(algorithms)):
        return {}
    packages, references = set(), set()
    for entry in entries:
        algorithm = find(entry.name)
        protos = (FileDescriptorProto.FromString(file).name for file in algorithm.api.files)
        modules = [entry.module, *map(module_name, protos)]
        packages |= {name.partition(".")[0] for name in modules} - {"partita", "google"}
        references.add(algorithm.reference.resolve())
    files = {}
    for name, module in sorted(sys.modules.items()):
        if name.partition(".")[0] in packages and (file := getattr(module, "__file__", None)):
            path = name.replace(".", "/") + (
                "/__init__.py" if hasattr(module, "__path__") else ".py"
            )
            if not any(map(Path(file).resolve().is_relative_to, references)):
                files[path] = Path(file).read_bytes()
    listed = "".join(f"{entry.name} = {entry.value}\n" for entry in entries)
    return files | {
        "partita_labs-0.dist-info/METADATA": b"Name: partita-labs\nVersion: 0\n",
        "partita_labs-0.dist-info/entry_points.txt": f"[{GROUP}]\n{listed}".encode(),
    }


def lab_pins(algorithms: Iterable[str]) -> list[str]:
    """What those packages depend on, as requirements for pip."""
    return lab_requirements(entry.dist for entry in _entry_points(algorithms) if entry.dist)


def lab_versions(algorithms: Iterable[str]) -> dict[str, str]:
    return {e.dist.name: e.dist.version for e in _entry_points(algorithms) if e.dist}
