"""Reads an algorithm's rpcs and messages from its protobuf descriptors."""

import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.internal import builder
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from partita.model.setup import Api
from partita.node.base import MEMBERS
from partita.node.messages import message_class


@dataclass(frozen=True, slots=True)
class Rpc:
    name: str
    handler: str
    """The name of the solution's method."""
    request: type[Message]
    request_name: str
    response: type[Message]
    one_way: bool
    """It returns Empty."""


class Contract:
    """The rpcs that a node serves, and the messages that it may send and report.

    Raises ValueError for services that a `Node` could not serve without ambiguity.
    """

    def __init__(self, api: Api) -> None:
        for file in api.files:
            _provide_module(file)
        self.api = api
        self.client_rpcs = {rpc.name: rpc for rpc in _rpcs(api.client_service)}
        peer_rpcs = _rpcs(api.peer_service)
        self.peer_rpcs = {rpc.request_name: rpc for rpc in peer_rpcs}
        """By the name of the request type, which is all that `send` has to go on."""
        self.by_request = {rpc.request: rpc for rpc in peer_rpcs}
        self.reports = {_name(kind): kind for kind in map(message_class, api.reports)}
        self.rpcs = [*self.client_rpcs.values(), *peer_rpcs]

        if len(self.peer_rpcs) < len(peer_rpcs):
            raise ValueError(f"each rpc of {api.peer_service} needs a request type of its own")
        taken = set(MEMBERS)
        for rpc in self.rpcs:
            if rpc.handler in taken:
                raise ValueError(f"rename the rpc {rpc.name}: a node already has `{rpc.handler}`")
            taken.add(rpc.handler)

        self.peer_messages = {name: rpc.request for name, rpc in self.peer_rpcs.items()}
        """Requests and replies, by the short names that traces and scenarios use."""
        for reply in (rpc.response for rpc in peer_rpcs if not rpc.one_way):
            if self.peer_messages.setdefault(_name(reply), reply) is not reply:
                raise ValueError(f"two messages of {api.peer_service} are named {_name(reply)}")


@cache
def contract_of(api: Api) -> Contract:
    return Contract(api)


def module_name(proto_file: str) -> str:
    return proto_file.removesuffix(".proto").replace("/", ".").replace("-", "_") + "_pb2"


def _provide_module(serialized: bytes) -> None:
    """Imports a proto file's `_pb2` module, or builds it from its descriptor.

    An instructor's own contracts are not in the node image.
    """
    name = module_name(FileDescriptorProto.FromString(serialized).name)
    try:
        import_module(name)
    except ModuleNotFoundError:
        parts = name.split(".")
        for end in range(1, len(parts) + 1):
            dotted = ".".join(parts[:end])
            module = sys.modules.setdefault(dotted, ModuleType(dotted))
            if end > 1:
                setattr(sys.modules[".".join(parts[: end - 1])], parts[end - 1], module)
        file = vars(module)["DESCRIPTOR"] = descriptor_pool.Default().AddSerializedFile(serialized)
        builder.BuildTopDescriptorsAndMessages(file, name, vars(module))


def _name(kind: type[Message]) -> str:
    return str(kind.DESCRIPTOR.name)


def _rpcs(service: str) -> list[Rpc]:
    return rpcs_of(descriptor_pool.Default().FindServiceByName(service))


def rpcs_of(service: Any) -> list[Rpc]:
    return [
        Rpc(
            name=method.name,
            handler=re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", method.name).lower(),
            request=GetMessageClass(method.input_type),
            request_name=method.input_type.name,
            response=GetMessageClass(method.output_type),
            one_way=method.output_type.full_name == "google.protobuf.Empty",
        )
        for method in service.methods
    ]
