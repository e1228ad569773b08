"""Reads a user's `.proto` descriptors into a pool of their own, where no name can clash."""

from contextlib import suppress
from functools import lru_cache

from google.protobuf.descriptor import FileDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError


@lru_cache(maxsize=16)
def files_of(serialised: bytes) -> tuple[FileDescriptor, ...]:
    """Builds the files of a FileDescriptorSet, and leaves out those that are not sound."""
    try:
        waiting = list(FileDescriptorSet.FromString(serialised).file)
    except DecodeError:
        return ()
    pool, built = DescriptorPool(), dict[str, FileDescriptor]()
    while ready := [file for file in waiting if built.keys() >= set(file.dependency)]:
        waiting = [file for file in waiting if not built.keys() >= set(file.dependency)]
        for file in ready:
            with suppress(TypeError, ValueError):
                built[file.name] = pool.AddSerializedFile(file.SerializeToString())
    return tuple(built.values())
