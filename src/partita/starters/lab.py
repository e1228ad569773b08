"""What `partita new` writes: a starter, a handout and the contracts, all from the algorithm."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from partita.engine.assumptions import views
from partita.engine.spec import Algorithm, Model
from partita.model import shell
from partita.model.errors import InputError
from partita.model.shipped import shipped
from partita.node.contract import module_name
from partita.starters.java_names import JavaNames

_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_CONTROL = "partita/v1/control/control.proto"
_HEALTH = "grpc/health/v1/health.proto"
_FILES = {
    "python": {"solution.py": "python/solution.py.j2"},
    "python-grpc": {
        "solution.py": "python_grpc/solution.py.j2",
        "plumbing.py": "python_grpc/plumbing.py",
        "Dockerfile": "python_grpc/Dockerfile.j2",
        ".dockerignore": "dockerignore",
    },
    "java": {
        "Solution.java": "java/Solution.java.j2",
        "Plumbing.java": "java/Plumbing.java.j2",
        "Dockerfile": "java/Dockerfile.j2",
        ".dockerignore": "dockerignore",
    },
}
"""Each language's files with their templates, the student's own first."""


def write_lab(algorithm: Algorithm, folder: Path, language: str = "python") -> list[Path]:
    return write_files(folder, lab_files(algorithm, language))


def lab_files(
    algorithm: Algorithm, language: str, main: str | None = None, handout_name: str = "handout.md"
) -> dict[str, str]:
    """`main` is another name for the student's own file."""
    names = [main or next(iter(_FILES[language])), *list(_FILES[language])[1:], handout_name]
    templates = [*_FILES[language].values(), "handout.md.j2"]
    texts = {
        name: _render(template, algorithm, language, main, handout_name)
        for name, template in zip(names, templates, strict=True)
    }
    return texts | {
        f"protos/{name}": text for name, text in _contracts(algorithm, language).items()
    }


def write_files(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    """Writes over nothing. A file that is already there and the same is fine."""
    files = {folder / name: text for name, text in texts.items()}
    try:
        for path, text in files.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} is already there. Choose another folder.")
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}.") from None
    return list(files)


def starter(algorithm: Algorithm, language: str = "python") -> str:
    return _render(next(iter(_FILES[language].values())), algorithm, language)


def handout(algorithm: Algorithm, language: str = "python") -> str:
    return _render("handout.md.j2", algorithm, language)


def _render(
    template: str,
    algorithm: Algorithm,
    language: str,
    main: str | None = None,
    handout_name: str = "handout.md",
) -> str:
    if not template.endswith(".j2"):
        return (_FOLDER / template).read_text(encoding="utf-8")
    return _TEMPLATES.get_template(template).render(
        algorithm=algorithm,
        contract=algorithm.contract,
        language=language,
        main=main or next(iter(_FILES[language])),
        target="." if main in (None, "solution.py") else shell.quote(str(main)),
        handout=handout_name,
        problem=algorithm.problem.handout.read_text(encoding="utf-8").strip(),
        rules=algorithm.handout.read_text(encoding="utf-8").strip(),
        own_protos=list(_contracts(algorithm, "python")),
        protos=list(_contracts(algorithm, language)),
        python_imports=partial(_python_imports, algorithm),
        java=JavaNames(_messages(algorithm)),
        wired=_has_links(algorithm.model),
    )


def _has_links(model: Model) -> bool:
    nodes = tuple(range(1, max(model.min_nodes, 3) + 1))
    return any(view.links for view in views(model, nodes, next(iter(model.shapes), None)).values())


def _messages(algorithm: Algorithm) -> list[type[Message]]:
    """Those that a solution names: the contract's, and their parts unless nested in them."""
    contract = algorithm.contract
    kinds = [rpc.request for rpc in contract.rpcs] + list(contract.reports.values())
    kinds += [rpc.response for rpc in contract.rpcs if not rpc.one_way]
    found: list[Any] = [kind.DESCRIPTOR for kind in kinds]
    for kind in found:
        parts = dict.fromkeys(field.message_type for field in kind.fields)
        found += [part for part in parts if part and part not in found]
    return [GetMessageClass(kind) for kind in found if not kind.containing_type]


def _python_imports(algorithm: Algorithm, stubs: bool = False) -> list[tuple[str, list[str]]]:
    imports = defaultdict(set)
    for kind in _messages(algorithm):
        if not (stubs and kind is Empty):
            imports[module_name(kind.DESCRIPTOR.file.name)].add(kind.__name__)
    clients, peers = algorithm.problem.service, algorithm.service
    for service, part in ((clients, "Servicer"), (peers, "Servicer"), (peers, "Stub")):
        if stubs:
            imports[f"{module_name(service.file.name)}_grpc"].add(service.name + part)
    return [(module, sorted(names)) for module, names in sorted(imports.items())]


def _contracts(algorithm: Algorithm, language: str) -> dict[str, str]:
    """A package from elsewhere keeps each .proto beside the module generated from it."""
    names = [FileDescriptorProto.FromString(file).name for file in algorithm.api.files]
    paths = {}
    for name in (name for name in names if not name.startswith("google/protobuf/")):
        beside = Path(sys.modules[module_name(name)].__file__ or "").parent / Path(name).name
        if path := next(filter(Path.is_file, (shipped("protos") / name, beside)), None):
            paths[name] = path
        elif language != "python":
            raise InputError(f"a {language} starter needs {name}: install it as {beside}.")
    if language != "python":
        paths[_CONTROL] = shipped("protos") / _CONTROL
    if language == "java":  # Debian's grpc-java comes without its health service.
        paths[_HEALTH] = _FOLDER / "java/health.proto"
    return {name: path.read_text(encoding="utf-8") for name, path in paths.items()}
