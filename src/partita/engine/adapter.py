"""Loads an instructor's adapter, and tells a scenario what its clients can do through it."""

import builtins
import inspect
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import PurePosixPath
from types import CodeType, ModuleType
from typing import Any

import grpc
from google.protobuf.message import Message

from partita.adapter import Target
from partita.engine.descriptors import files_of
from partita.engine.stub_modules import stub_modules
from partita.model.errors import InputError
from partita.model.program import Adapter
from partita.model.scenario import Scenario
from partita.node.contract import Contract, Rpc

ONLY_CONFIRMED = ("Put",)
"""The rpcs for which an adapter may return None, though the response's type has fields."""
_MAX_ERROR_CHARS = 500

Library = Callable[[str, Sequence[str]], ModuleType]
"""Imports a module, given its name and the names that are wanted from it."""


class AdapterError(InputError):
    """A mistake in the adapter itself, which is no verdict on a program."""


@dataclass(frozen=True)
class LoadedAdapter:
    source: Adapter
    functions: dict[str, Callable[..., Any]]
    """By the name of the problem's rpc."""
    sessions: bool
    """The system carries a request out once, however often it is sent."""
    unknown: frozenset[grpc.StatusCode]
    """The statuses that leave a call's outcome unknown. Any other is a flaw of the program."""


def fit(scenario: Scenario, adapter: Adapter, contract: Contract) -> Scenario:
    """Returns the scenario with the calls that the adapter lacks, and whether it has sessions."""
    loaded = load(adapter, contract)
    missing = tuple(rpc for rpc in contract.client_rpcs if rpc not in loaded.functions)
    return replace(scenario, missing_calls=missing, sessions=loaded.sessions)


def load(adapter: Adapter, contract: Contract, library: Library | None = None) -> LoadedAdapter:
    """Runs the adapter's file anew, so that no two runs share its variables.

    `library` takes the place of Python's own import, for all but the adapter's files and protos.
    """
    try:
        names = vars(_Importer(adapter, library or _real_library).run(adapter.main))
    except (Exception, SystemExit) as error:
        raise adapter_error(adapter, error) from None
    functions = {}
    for rpc in contract.client_rpcs.values():
        if function := names.get(rpc.handler, names.get(rpc.name)):
            _check_function(adapter, rpc.handler, function)
            functions[rpc.name] = function
    if not functions:
        wanted = ", ".join(f"{rpc.handler}(node, request)" for rpc in contract.client_rpcs.values())
        raise AdapterError(f"{adapter.main} has none of this problem's functions: {wanted}.")
    if not isinstance(sessions := names.get("SESSIONS", False), bool):
        raise AdapterError(f"{adapter.main}: SESSIONS must be True or False.")
    unknown = names.get("UNKNOWN", list(grpc.StatusCode))
    if not isinstance(unknown, set | frozenset | list | tuple) or not all(
        isinstance(code, grpc.StatusCode) for code in unknown
    ):
        example = "{grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED}"
        raise AdapterError(f"{adapter.main}: UNKNOWN must be a set of statuses, like {example}.")
    return LoadedAdapter(adapter, functions, sessions, frozenset(unknown))


def unchanged(contract: Contract) -> LoadedAdapter:
    """Returns the adapter of a system that serves the problem's own client API."""

    def call(rpc: Rpc, target: Target, request: Message) -> Any:
        path = f"/{contract.api.client_service}/{rpc.name}"
        stub = target.channel.unary_unary(
            path, rpc.request.SerializeToString, rpc.response.FromString
        )
        return stub(request)

    functions: dict[str, Callable[..., Any]] = {
        name: partial(call, rpc) for name, rpc in contract.client_rpcs.items()
    }
    return LoadedAdapter(Adapter("", {}), functions, True, frozenset(grpc.StatusCode))


def adapter_error(adapter: Adapter, error: BaseException) -> AdapterError:
    """Describes an exception at the adapter's last line that it passed through."""
    place, text = adapter.main, str(error)
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename in adapter.files:
            place = f"{frame.f_code.co_filename}:{line}"
    if isinstance(error, SyntaxError) and error.filename in adapter.files:
        place, text = f"{error.filename}:{error.lineno}", error.msg
    elif isinstance(error, ModuleNotFoundError) and "_pb2" in text:
        text += ". Put its .proto file beside the adapter"
    said = " ".join(text[:_MAX_ERROR_CHARS].split()).rstrip(".")
    return AdapterError(f"the adapter is wrong: {place}: {type(error).__name__}: {said}.")


def _check_function(adapter: Adapter, name: str, function: Any) -> None:
    line = f":{function.__code__.co_firstlineno}" if inspect.isfunction(function) else ""
    wrong = AdapterError(f"{adapter.main}{line}: write it as `def {name}(node, request):`.")
    if inspect.iscoroutinefunction(function):
        raise wrong
    try:
        inspect.signature(function).bind(None, None)
    except (TypeError, ValueError):
        raise wrong from None


def _real_library(name: str, fromlist: Sequence[str]) -> ModuleType:
    return builtins.__import__(name, None, None, fromlist)


@lru_cache(maxsize=64)
def _compiled(source: bytes, path: str) -> CodeType:
    return compile(source, path, "exec", dont_inherit=True)


class _Importer:
    """Gives the adapter its own files and protos as modules, and leaves `sys.modules` alone."""

    def __init__(self, adapter: Adapter, library: Library) -> None:
        self._files, self._library = adapter.files, library
        self._modules = stub_modules(files_of(adapter.protos))
        self._builtins = vars(builtins) | {
            "__import__": self._import,
            "print": partial(print, file=sys.stderr),  # Standard output may be JSON.
        }

    def run(self, path: str) -> ModuleType:
        module = ModuleType(name := PurePosixPath(path).stem)
        self._modules[name] = module
        vars(module).update(__builtins__=self._builtins, __file__=path)
        exec(_compiled(self._files[path], path), vars(module))
        return module

    def _import(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        if name not in self._modules and f"{name}.py" in self._files:
            self.run(f"{name}.py")
        if name in self._modules:
            return self._module(name if fromlist else name.partition(".")[0])
        if any(f"{name}.{each}" in self._modules for each in fromlist or ()):
            return self._module(name)
        return self._library(name, fromlist or ())

    def _module(self, name: str) -> ModuleType:
        """Returns one of the adapter's modules, or a package that holds some of them."""
        if name in self._modules:
            return self._modules[name]
        package = ModuleType(name)
        if name in sys.modules:  # Such as google.protobuf, which has empty_pb2 and much else.
            vars(package).update(vars(sys.modules[name]))
        for dotted in self._modules:
            if dotted.startswith(f"{name}."):
                child = dotted.removeprefix(f"{name}.").partition(".")[0]
                setattr(package, child, self._module(f"{name}.{child}"))
        return package
