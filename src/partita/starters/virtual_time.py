"""Writes the starters whose timers Partita runs: a `Node`, or a server with Boot and Start."""

from collections import defaultdict
from functools import partial

from google.protobuf.empty_pb2 import Empty

from partita.engine.spec import Algorithm
from partita.model import shell
from partita.model.shipped import shipped
from partita.node.contract import module_name
from partita.starters.contracts import Contracts, contracts_of
from partita.starters.handouts import handout_values
from partita.starters.java_names import JavaNames
from partita.starters.rendering import render

_CONTROL = "partita/v1/control/control.proto"
_HEALTH = "grpc/health/v1/health.proto"
_FOLDERS = {
    "python": "python",
    "python-grpc": "virtual_time/python_grpc",
    "java": "virtual_time/java",
}
FILES = {
    "python": {"solution.py": "solution.py.j2"},
    "python-grpc": {
        "solution.py": "solution.py.j2",
        "plumbing.py": "plumbing.py",
        "Dockerfile": "Dockerfile.j2",
        ".dockerignore": "../dockerignore",
    },
    "java": {
        "Solution.java": "Solution.java.j2",
        "Plumbing.java": "Plumbing.java.j2",
        "Dockerfile": "Dockerfile.j2",
        ".dockerignore": "../dockerignore",
    },
}
"""Each language's files with their templates, the student's own first."""


def virtual_time_files(
    algorithm: Algorithm, language: str, main: str | None, handout_name: str
) -> dict[str, str]:
    contracts, folder = contracts_of(algorithm), _FOLDERS[language]
    own_protos = contracts.texts(required=language != "python")
    protos = dict(own_protos)
    if language != "python":
        protos[_CONTROL] = (shipped("protos") / _CONTROL).read_text(encoding="utf-8")
    if language == "java":  # Debian's grpc-java comes without its health service.
        protos[_HEALTH] = render(f"{folder}/health.proto", {})
    usual, *others = FILES[language]
    target = "." if main in (None, "solution.py") else shell.quote(str(main))
    handout = handout_values(algorithm)
    values = {
        **handout,
        "contract": algorithm.contract,
        "language": language,
        "guide": f"{folder}/guide.md.j2",
        "main": main or usual,
        "target": target,
        "check": f"partita check {handout['lab']} {target}",
        "handout": handout_name,
        "own_protos": [f"protos/{name}" for name in own_protos],
        "protos": list(protos),
        "python_imports": partial(_python_imports, contracts),
        "java": JavaNames(contracts.messages, ("Override", "Plumbing", "Solution", "Task")),
    }
    names = [main or usual, *others, handout_name]
    templates = [*(f"{folder}/{each}" for each in FILES[language].values()), "handout.md.j2"]
    texts = {name: render(each, values) for name, each in zip(names, templates, strict=True)}
    return texts | {f"protos/{name}": text for name, text in protos.items()}


def _python_imports(contracts: Contracts, stubs: bool = False) -> list[tuple[str, list[str]]]:
    imports = defaultdict(set)
    for kind in contracts.messages:
        if not (stubs and kind is Empty):
            imports[module_name(kind.DESCRIPTOR.file.name)].add(kind.__name__)
    clients, peers = (each.descriptor for each in contracts.services)
    for service, part in ((clients, "Servicer"), (peers, "Servicer"), (peers, "Stub")):
        if stubs:
            imports[f"{module_name(service.file.name)}_grpc"].add(service.name + part)
    return [(module, sorted(names)) for module, names in sorted(imports.items())]
