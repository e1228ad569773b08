"""Collects the .proto files of a starter, and the services and messages that its source names."""

import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.shipped import shipped
from partita.node.contract import Rpc, module_name, rpcs_of
from partita.starters.rendering import TEMPLATES

_PEER_PROTO = "peer.proto"
_IMPORT = re.compile(r"""^(\s*import\s+(?:public\s+)?["'])([^"']+)""", re.MULTILINE)


@dataclass(frozen=True)
class Service:
    descriptor: Any
    rpcs: tuple[Rpc, ...]


@dataclass(frozen=True)
class Contracts:
    """What a node serves and reports."""

    clients: Service
    peers: Service
    reports: tuple[type[Message], ...]

    @property
    def services(self) -> tuple[Service, Service]:
        return self.clients, self.peers

    @property
    def files(self) -> list[Any]:
        """The descriptors of the files, each after those that it imports, without protobuf's."""
        roots = [each.descriptor.file for each in self.services]
        return _with_imports([*roots, *(kind.DESCRIPTOR.file for kind in self.reports)])

    @property
    def messages(self) -> list[type[Message]]:
        """The messages that a solution names: the contract's, and their parts unless nested."""
        rpcs = [rpc for service in self.services for rpc in service.rpcs]
        kinds = [rpc.request for rpc in rpcs] + list(self.reports)
        kinds += [rpc.response for rpc in rpcs if not rpc.one_way]
        found: list[Any] = [kind.DESCRIPTOR for kind in kinds]
        for kind in found:
            parts = dict.fromkeys(field.message_type for field in kind.fields)
            found += [part for part in parts if part and part not in found]
        return [GetMessageClass(kind) for kind in found if not kind.containing_type]

    def texts(self, *, required: bool) -> dict[str, str]:
        """Returns the files by import path. One that is not installed is an error if `required`."""
        texts = {}
        for name in (file.name for file in self.files):
            places = _places(name)
            if path := next(filter(Path.is_file, places), None):
                texts[name] = path.read_text(encoding="utf-8-sig")
            elif required:
                raise InputError(f"this starter needs {name}: install it as {places[-1]}.")
        return texts


def contracts_of(algorithm: Algorithm, own_protocol: bool = False) -> Contracts:
    contract = algorithm.contract
    clients = Service(algorithm.problem.service, tuple(contract.client_rpcs.values()))
    if not own_protocol:
        peers = Service(algorithm.service, tuple(contract.peer_rpcs.values()))
        return Contracts(clients, peers, algorithm.problem.reports)
    public = _with_imports([clients.descriptor.file])
    reports = (kind for kind in algorithm.problem.reports if kind.DESCRIPTOR.file in public)
    return Contracts(clients, _own_peer_service(), tuple(reports))


def flat_name(path: str) -> str:
    return PurePosixPath(path).name


def flattened(texts: Mapping[str, str]) -> dict[str, str]:
    """Rewrites the files for one folder, where they import each other by their bare names."""
    if len(set(map(flat_name, texts))) < len(texts):
        raise InputError(f"a starter keeps these in one folder, so rename one: {', '.join(texts)}.")

    def bare(line: re.Match[str]) -> str:
        return line[1] + flat_name(line[2]) if line[2] in texts else line[0]

    return {flat_name(name): _IMPORT.sub(bare, text) for name, text in texts.items()}


def _with_imports(files: Iterable[Any]) -> list[Any]:
    found = (each for file in files for each in (*_with_imports(file.dependencies), file))
    return [each for each in dict.fromkeys(found) if not each.name.startswith("google/protobuf/")]


def _places(name: str) -> list[Path]:
    """Returns where a .proto may be. Another package keeps it beside its generated module."""
    if module := sys.modules.get(module_name(name)):
        return [shipped("protos") / name, Path(module.__file__ or "").parent / flat_name(name)]
    return [TEMPLATES / "program" / name]


def _own_peer_service() -> Service:
    """Describes templates/program/peer.proto."""
    file = FileDescriptorProto(name=_PEER_PROTO, package="peer", syntax="proto3")
    file.options.go_package = "lab/pb/peerpb"
    file.options.java_multiple_files = True
    file.message_type.add(name="PingRequest")
    file.message_type.add(name="PingReply")
    ping = file.service.add(name="Peer").method.add(name="Ping")
    ping.input_type, ping.output_type = ".peer.PingRequest", ".peer.PingReply"
    service = DescriptorPool().AddSerializedFile(file.SerializeToString()).services_by_name["Peer"]
    return Service(service, tuple(rpcs_of(service)))
