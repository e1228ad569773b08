"""Tells a lab's peer rpcs from a program's own, and names both for the trace."""

import re
from contextlib import suppress
from dataclasses import dataclass

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message import DecodeError

from partita.model.setup import Setup
from partita.node.contract import contract_of

_MAX_NAME_CHARS = 100
_MAX_PATH_CHARS = 300


@dataclass(frozen=True, slots=True)
class Rpc:
    request: str
    """The `type` of its requests in the trace."""
    reply: str
    """The same for its replies. Empty if the lab counts it as a one-way message."""
    own_path: str = ""
    """Its path, unless it is one of the lab's peer rpcs."""
    unary_request: bool = False
    unary_reply: bool = False
    """These two are False for an rpc that no known `.proto` file describes."""
    refusal: str = ""
    """Why a program may not make this call."""


class Rpcs:
    def __init__(self, setup: Setup) -> None:
        assert setup.solution.program
        self._setup, contract = setup, contract_of(setup.api)
        self._known: dict[str, Rpc] = {}
        with suppress(DecodeError):
            self._learn(FileDescriptorSet.FromString(setup.solution.program.protos))
        for rpc in () if setup.own_protocol else contract.peer_rpcs.values():
            reply = "" if rpc.one_way else rpc.response.DESCRIPTOR.name
            path = f"/{setup.api.peer_service}/{rpc.name}"
            self._known[path] = Rpc(rpc.request_name, reply, "", True, True)

    def find(self, path: str) -> Rpc:
        return self._known.get(path) or self._own(path[:_MAX_PATH_CHARS])

    def peer_types(self) -> list[str]:
        """Returns the types of message that peers are expected to send."""
        client_api = f"/{self._setup.api.client_service}/"
        rpcs = [rpc for path, rpc in self._known.items() if not path.startswith(client_api)]
        if not self._setup.own_protocol:
            rpcs = [rpc for rpc in rpcs if not rpc.own_path]
        return [name for rpc in rpcs for name in (rpc.request, rpc.reply) if name]

    def _learn(self, protos: FileDescriptorSet) -> None:
        for file in protos.file:
            for service in file.service:
                name = f"{file.package}.{service.name}".removeprefix(".")
                for method in service.method:
                    path = f"/{name}/{method.name}"
                    unary = not method.client_streaming, not method.server_streaming
                    self._known[path] = self._own(path, *unary)

    def _own(self, path: str, unary_request: bool = False, unary_reply: bool = False) -> Rpc:
        service, _, method = path.removeprefix("/").rpartition("/")
        name = re.sub(r"\W", "_", method, flags=re.ASCII)[:_MAX_NAME_CHARS]
        refusal = self._refusal(service, name)
        return Rpc(name, f"{name} reply", path, unary_request, unary_reply, refusal)

    def _refusal(self, service: str, method: str) -> str:
        setup, api = self._setup, self._setup.api
        if setup.own_protocol or service == api.client_service or service.startswith("grpc."):
            return ""
        rpcs = ", ".join(rpc.name for rpc in contract_of(api).peer_rpcs.values())
        return (
            f"the program calls {service}/{method} on a peer, but the peers of {setup.algorithm} "
            f"speak {api.peer_service} ({rpcs}). A protocol of one's own needs --own-protocol, "
            "or `own_protocol: true` in a scenario or an assignment"
        )
