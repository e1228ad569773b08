"""Decides which libraries a solution may import: those that every backend and grader has."""

import sys
from functools import cache

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from partita.model.setup import Api
from partita.node.contract import module_name

MISSING_MODULE = (
    "A node has the standard library, Partita, gRPC, protobuf, prometheus_client, cryptography "
    "and the files in its solution's folder. Remove the import, or move your own module there"
)

_PACKAGES = {
    *sys.stdlib_module_names,
    *("partita.v1", "partita.node", "partita.model", "google.protobuf"),
    *("grpc", "prometheus_client", "cryptography", "typing_extensions"),
}
_LEFT_OUT = {
    # Only some systems or some builds of Python have these.
    *("tkinter", "_tkinter", "turtle", "turtledemo", "idlelib", "lib2to3", "ensurepip"),
    *("distutils", "dbm.gnu", "dbm.ndbm", "_gdbm", "_dbm", "_scproxy"),
    *("msvcrt", "msilib", "winreg", "winsound", "nt", "_winapi", "_overlapped", "_msi"),
    # Real nodes share no memory.
    "multiprocessing.shared_memory",
}


@cache
def is_available(module: str, api: Api) -> bool:
    parts = module.split(".")
    packages = {".".join(parts[:end]) for end in range(1, len(parts) + 1)}
    if packages & _LEFT_OUT:
        return False
    if packages & _PACKAGES:
        return True
    contracts = [module_name(FileDescriptorProto.FromString(file).name) for file in api.files]
    return any(f"{name}.".startswith(f"{module}.") for name in (*_PACKAGES, *contracts))
