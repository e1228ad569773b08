"""Gathers the descriptors of a program's services, for the trace to decode its calls with."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from partita.engine.protoc import compile_protos, handed_in

_WELL_KNOWN = (
    *("any", "api", "descriptor", "duration", "empty", "field_mask", "source_context"),
    *("struct", "timestamp", "type", "wrappers"),
)


def descriptor_set(files: Mapping[str, bytes]) -> bytes:
    """Returns a serialised FileDescriptorSet for one pool, each file after its imports.

    Of two files that define one name, a module that was handed in wins, since it is what runs.
    """
    modules = list(handed_in(files).values())
    compiled = [each.descriptors for each in compile_protos(files).values() if each.descriptors]
    compiled.sort(key=lambda group: -sum(len(each.method) for each in group[-1].service))
    known: dict[str, FileDescriptorProto] = {}
    for descriptor in (*modules, *(each for group in compiled for each in group)):
        known.setdefault(descriptor.name, descriptor)
    pool, tried, kept = DescriptorPool(), set(), []

    def add(name: str) -> None:
        if name in tried or not (descriptor := known.get(name) or _well_known().get(name)):
            return
        tried.add(name)
        for imported in descriptor.dependency:
            add(imported)
        try:
            pool.Add(descriptor)
        except TypeError:  # It repeats a name, or lacks an import.
            return
        kept.append(descriptor)

    for name in known:
        add(name)
    return FileDescriptorSet(file=kept).SerializeToString()


@cache
def _well_known() -> dict[str, FileDescriptorProto]:
    files = (import_module(f"google.protobuf.{name}_pb2").DESCRIPTOR for name in _WELL_KNOWN)
    return {file.name: FileDescriptorProto.FromString(file.serialized_pb) for file in files}
