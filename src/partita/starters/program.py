"""Writes the starter of an ordinary gRPC program, in Python, Go or Java."""

import shlex
from typing import Any

from google.protobuf.message import Message

from partita.engine.scenario_file import parse_scenario
from partita.engine.spec import Algorithm
from partita.model.scenario import Scenario
from partita.node.contract import module_name
from partita.starters import go_names
from partita.starters.contracts import Contracts, contracts_of, flat_name, flattened
from partita.starters.handouts import handout_values
from partita.starters.java_names import JavaNames
from partita.starters.rendering import render
from partita.starters.variables import variables_of

_FILES = {
    "python-grpc": {"server.py": "server.py.j2"},
    "go": {"main.go": "main.go.j2", "go.mod": "go.mod", "build.sh": "build.sh.j2"},
    "java": {
        "src/main/java/Main.java": "Main.java.j2",
        "pom.xml": "pom.xml",
        "build.sh": "build.sh",
    },
}
"""Each language's files with their templates, the student's own first."""
_PROTO_FOLDERS = {"python-grpc": "", "go": "proto/", "java": "src/main/proto/"}
_JAVA_TAKEN = (
    *("Main", "Clients", "Peers", "Setup", "Context", "Contexts", "ManagedChannel", "Metadata"),
    *("Status", "StreamObserver", "Message", "Map", "List", "Path", "Override", "Exception"),
    *("String", "Long", "Integer", "Double", "Boolean", "System", "Thread", "Object"),
)
"""The names that Main.java defines or needs, which no message may hide."""


def program_files(algorithm: Algorithm, language: str, own_protocol: bool) -> dict[str, str]:
    contracts, folder = contracts_of(algorithm, own_protocol), language.replace("-", "_")
    protos = flattened(contracts.texts(required=True))
    protos = {_PROTO_FOLDERS[language] + name: text for name, text in protos.items()}
    model = algorithm.model
    data = {"algorithm": algorithm.name, "nodes": max(3, model.min_nodes)}
    scenario = parse_scenario(data | {"own_protocol": own_protocol}, lambda name: algorithm)
    handout = handout_values(algorithm, own_protocol)
    values = {
        **handout,
        "language": language,
        "folder": f"program/{folder}",
        "guide": "program/guide.md.j2",
        "main": next(iter(_FILES[language])),
        "check": f"partita check {handout['lab']} .{' --own-protocol' if own_protocol else ''}",
        "own_protos": list(protos),
        "proto_folder": _PROTO_FOLDERS[language].rstrip("/") or ".",
        "contracts": contracts,
        "variables": variables_of(algorithm, scenario),
        "unwritten": _unwritten_status(algorithm, scenario),
        "calls_fail": bool(model.tolerates & {"crash", "restart", "loss"}),
        "flat_name": flat_name,
        "quote": shlex.quote,
        "python_module": _python_module,
        "python_imports": _python_imports(contracts),
        "go": go_names,
        "go_imports": sorted(set(map(go_names.import_path, _named_files(contracts)))),
        "java": JavaNames([*contracts.messages, *_signatures(contracts)], _JAVA_TAKEN),
    }
    templates = {name: f"program/{folder}/{each}" for name, each in _FILES[language].items()}
    templates |= {
        "partita.yaml": f"program/{folder}/partita.yaml",
        "README.md": "program/README.md.j2",
        "handout.md": "handout.md.j2",
        ".gitignore": "program/ignore.j2",
        ".dockerignore": "program/ignore.j2",
    }
    return {name: render(template, values) for name, template in templates.items()} | protos


def _unwritten_status(algorithm: Algorithm, scenario: Scenario) -> str:
    """The status of a method that is not written. A check passes over an optional UNIMPLEMENTED."""
    all_optional = set(algorithm.contract.client_rpcs) <= set(
        algorithm.problem.programs.optional_calls(scenario)
    )
    return "INTERNAL" if all_optional else "UNIMPLEMENTED"


def _signatures(contracts: Contracts) -> list[type[Message]]:
    """The requests and replies of all rpcs."""
    rpcs = [rpc for service in contracts.services for rpc in service.rpcs]
    return [kind for rpc in rpcs for kind in (rpc.request, rpc.response)]


def _named_files(contracts: Contracts) -> list[Any]:
    """The files that define the services, their requests and their replies."""
    files = [service.descriptor.file for service in contracts.services]
    return files + [kind.DESCRIPTOR.file for kind in _signatures(contracts)]


def _python_module(file: Any) -> str:
    return module_name(flat_name(file.name)).replace("-", "_")


def _python_imports(contracts: Contracts) -> list[str]:
    """The lines that import the generated modules, after those that import protobuf's own."""
    known = {file for file in _named_files(contracts) if file not in contracts.files}
    modules = {*map(_python_module, contracts.files)}
    modules |= {f"{_python_module(each.descriptor.file)}_grpc" for each in contracts.services}
    from_protobuf = ", ".join(sorted(["json_format", *map(_python_module, known)]))
    return [
        f"from google.protobuf import {from_protobuf}",
        "",
        *(f"import {m}" for m in sorted(modules)),
    ]
