"""Makes the `_pb2` and `_pb2_grpc` modules that protoc would generate, from descriptors.

Generated code adds itself to protobuf's default pool, where two files cannot share a name.
These modules stay in the pool of their descriptors, and out of `sys.modules`.
"""

from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import grpc
from google.protobuf.descriptor import FileDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from partita.node.contract import module_name


def stub_modules(files: Iterable[FileDescriptor]) -> dict[str, ModuleType]:
    """Returns both modules of each file, by their dotted names."""
    modules = {}
    for file in files:
        name = module_name(file.name.replace("-", "_"))
        modules[name] = _messages_module(name, file)
        modules[f"{name}_grpc"] = stubs = ModuleType(f"{name}_grpc")
        for service in file.services_by_name.values():
            setattr(stubs, f"{service.name}Stub", _stub_class(service))
    return modules


def _messages_module(name: str, file: FileDescriptor) -> ModuleType:
    module = ModuleType(name)
    vars(module)["DESCRIPTOR"] = file
    for message in file.message_types_by_name.values():
        setattr(module, message.name, GetMessageClass(message))
    for enum in file.enum_types_by_name.values():
        setattr(module, enum.name, EnumTypeWrapper(enum))
        vars(module).update({value.name: value.number for value in enum.values})
    return module


def _stub_class(service: ServiceDescriptor) -> type:
    def connect(stub: object, channel: grpc.Channel) -> None:
        for method in service.methods:
            asks = "stream" if method.client_streaming else "unary"
            answers = "stream" if method.server_streaming else "unary"
            rpc = getattr(channel, f"{asks}_{answers}")(
                f"/{service.full_name}/{method.name}",
                request_serializer=_serializer(method),
                response_deserializer=GetMessageClass(method.output_type).FromString,
            )
            if not method.client_streaming:
                rpc = _CheckedRpc(rpc, _serializer(method))
            setattr(stub, method.name, rpc)

    return type(f"{service.name}Stub", (), {"__init__": connect})


def _serializer(method: MethodDescriptor) -> Callable[[Any], bytes]:
    wanted = method.input_type.full_name

    def serialize(request: Any) -> bytes:
        is_message = isinstance(request, Message)
        given = request.DESCRIPTOR.full_name if is_message else type(request).__name__
        if given != wanted:
            raise TypeError(f"{method.name} takes a {wanted}, not a {given}")
        data: bytes = request.SerializeToString()
        return data

    return serialize


class _CheckedRpc:
    """Raises TypeError for a wrong request, which gRPC would report as the status INTERNAL."""

    def __init__(self, rpc: Any, check: Callable[[Any], bytes]) -> None:
        self._rpc, self._check = rpc, check

    def __call__(self, request: Any, *args: Any, **options: Any) -> Any:
        self._check(request)
        return self._rpc(request, *args, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rpc, name)
