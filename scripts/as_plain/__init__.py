"""Wraps a Python `Node` as a Dockerfile solution that the hub cannot tell from any other.

So every right and wrong solution of the tests can also try the contract for other languages.
"""

import json
from pathlib import Path

import partita
from partita.engine.spec import Algorithm
from partita.model.codec import encode
from partita.model.setup import DOCKERFILE, Solution

_DOCKERFILE = b"""FROM partita-python-grpc
COPY . /node
CMD ["python3", "/node/server.py"]
"""


def as_plain(algorithm: Algorithm, solution: Solution) -> Solution:
    package = Path(partita.__file__).parent
    sources = [package / "__init__.py"]
    sources += [file for part in ("model", "node", "v1") for file in (package / part).rglob("*.py")]
    files = {file.relative_to(package.parent).as_posix(): file.read_bytes() for file in sources}
    files["server.py"] = Path(__file__).with_name("server.py").read_bytes()
    files["wrapped.json"] = json.dumps(encode([algorithm.api, solution])).encode()
    return Solution(solution.folder, DOCKERFILE, {DOCKERFILE: _DOCKERFILE, **files})
