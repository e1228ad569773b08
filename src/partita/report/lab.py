"""What `partita new` writes: a starter, a handout and the contracts, all from the algorithm."""

import sys
from collections import defaultdict
from pathlib import Path

from google.protobuf.descriptor import FileDescriptor
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.model.shipped import shipped
from partita.node.contract import module_name

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write_lab(algorithm: Algorithm, folder: Path) -> list[Path]:
    """Writes over nothing. A file that is already there and the same is fine."""
    files = {
        folder / "solution.py": starter(algorithm),
        folder / "handout.md": handout(algorithm),
        **{folder / "protos" / name: text for name, text in _contracts(algorithm).items()},
    }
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


def starter(algorithm: Algorithm) -> str:
    contract, imports = algorithm.contract, defaultdict(set)
    replies = [rpc.response for rpc in contract.rpcs if not rpc.one_way]
    for kind in (*(rpc.request for rpc in contract.rpcs), *replies, *contract.reports.values()):
        imports[module_name(kind.DESCRIPTOR.file.name)].add(kind.__name__)
    return _TEMPLATES.get_template("solution.py.j2").render(
        algorithm=algorithm, contract=contract, imports=sorted(imports.items())
    )


def handout(algorithm: Algorithm) -> str:
    return _TEMPLATES.get_template("handout.md.j2").render(
        algorithm=algorithm,
        problem=algorithm.problem.handout.read_text(encoding="utf-8").strip(),
        rules=algorithm.handout.read_text(encoding="utf-8").strip(),
        protos=list(_contracts(algorithm)),
    )


def _contracts(algorithm: Algorithm) -> dict[str, str]:
    """A package from elsewhere keeps each .proto beside the module generated from it."""
    files: list[FileDescriptor] = [algorithm.problem.service.file, algorithm.service.file]
    texts = {}
    for file in files:
        beside = Path(sys.modules[module_name(file.name)].__file__ or "").parent
        for path in (shipped("protos") / file.name, beside / Path(file.name).name):
            if path.is_file():
                texts[file.name] = path.read_text(encoding="utf-8")
    return texts
