"""Gives the names that protoc's Go plugins generate for a contract."""

import re
from collections.abc import Iterable
from typing import Any

from partita.starters.contracts import flat_name

_MODULE = "lab/"
_WELL_KNOWN = "google.golang.org/protobuf/types/known/"


def import_path(file: Any) -> str:
    """Returns the import path of a .proto file's package, in the starter's module."""
    declared = str(file.GetOptions().go_package)
    if declared.startswith((_MODULE, _WELL_KNOWN)) and ";" not in declared:
        return declared
    last = (file.package or flat_name(file.name).removesuffix(".proto")).rpartition(".")[2]
    return f"{_MODULE}pb/{re.sub('[^a-z0-9]', '', last.lower())}pb"


def package(file: Any) -> str:
    return import_path(file).rpartition("/")[2]


def mappings(files: Iterable[Any]) -> list[str]:
    """protoc's `M` options, for the files whose own `go_package` does not suit the module."""
    return [
        f"M{flat_name(file.name)}={import_path(file)};{package(file)}"
        for file in files
        if import_path(file) != file.GetOptions().go_package
    ]


def exported(name: str) -> str:
    """A message's, service's or rpc's name in Go, where `Outer.Inner` is `Outer_Inner`."""
    cased = re.sub(r"(?:^|[_.]|(?<=\d))([a-z])", lambda word: word[1].upper(), name)
    return cased.replace(".", "_")


def type_name(message: Any) -> str:
    kind = message.DESCRIPTOR
    return f"{package(kind.file)}.{exported(kind.full_name.removeprefix(f'{kind.file.package}.'))}"
