"""Gives the names that protoc and grpc-java generate for a contract."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import Message

from partita.node.contract import Rpc

_KEYWORDS = re.compile(
    "abstract|assert|boolean|break|byte|case|catch|char|class|const|continue|default|do|double|else"
    "|enum|extends|false|final|finally|float|for|goto|if|implements|import|instanceof|int|interface"
    "|long|native|new|null|package|private|protected|public|return|short|static|strictfp|super"
    "|switch|synchronized|this|throw|throws|transient|true|try|void|volatile|while"
)


class JavaNames:
    def __init__(self, messages: Iterable[type[Message]], taken: Iterable[str]) -> None:
        """`taken` are the names that the starter needs for other things."""
        kinds = set(messages)
        uses = Counter([*(kind.__name__ for kind in kinds), *taken])
        # Java cannot import from the unnamed package.
        self._imported = {
            kind for kind in kinds if uses[kind.__name__] == 1 and _package(kind.DESCRIPTOR.file)
        }
        self.imports = sorted(map(self.full, self._imported))

    def short(self, kind: type[Message]) -> str:
        """Returns a message's name in a file that has `imports`."""
        return kind.__name__ if kind in self._imported else self.full(kind)

    def full(self, kind: type[Message]) -> str:
        file = kind.DESCRIPTOR.file
        inner = kind.DESCRIPTOR.full_name.removeprefix(f"{file.package}.")
        return ".".join(filter(None, (_package(file), _outer_class(file), inner)))

    def handler(self, rpc: Rpc) -> str:
        name = _mixed_case(rpc.name)
        return f"{name}_" if _KEYWORDS.fullmatch(name) else name

    def grpc_class(self, service: Any) -> str:
        """Returns a service's class name in a file that has `service_imports`."""
        return f"{service.name}Grpc"

    def service_imports(self, services: Iterable[Any]) -> list[str]:
        packaged = (service for service in services if _package(service.file))
        return [f"{_package(service.file)}.{self.grpc_class(service)}" for service in packaged]

    def method(self, service: Any, rpc: Rpc) -> str:
        """An expression for the rpc's MethodDescriptor."""
        name = _mixed_case(rpc.name)
        getter = f"get{name[0].upper()}{name[1:]}Method()"
        return ".".join(filter(None, (_package(service.file), self.grpc_class(service), getter)))


def _package(file: Any) -> str:
    return str(file.GetOptions().java_package or file.package)


def _outer_class(file: Any) -> str:
    options = file.GetOptions()
    if options.java_multiple_files:
        return ""
    stem = file.name.rpartition("/")[2].removesuffix(".proto")
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z]+|\d+", stem))
    taken = {*file.services_by_name, *_types(file.message_types_by_name, file.enum_types_by_name)}
    return str(options.java_outer_classname or (f"{name}OuterClass" if name in taken else name))


def _types(messages: Any, enums: Any) -> Iterator[str]:
    yield from (*messages, *enums)
    for message in messages.values():
        yield from _types(message.nested_types_by_name, message.enum_types_by_name)


def _mixed_case(name: str) -> str:
    return name[0].lower() + re.sub(r"_+(.?)", lambda after: after[1].upper(), name[1:])
