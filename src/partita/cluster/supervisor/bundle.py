"""Copies this interpreter, with just what the supervisor needs, into a folder that runs anywhere.

It runs as the supervisor's image is built. The folder has its own dynamic loader and C library, so
it works in an image with another C library, or with none.
"""

import compileall
import importlib
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

_MODULES = (
    *("partita.cluster.supervisor.layout", "partita.cluster.supervisor.server"),
    *("array", "encodings.ascii", "encodings.idna", "runpy"),  # These are imported late.
)
_PRELOAD_LIST = b"/etc/ld.so.preload"


def bundle(target: Path) -> None:
    stdlib = Path(sysconfig.get_path("stdlib"))
    modules = target / "lib" / stdlib.name
    (modules / "lib-dynload").mkdir(parents=True)
    (target / "bin").mkdir()
    binaries = [Path(shutil.copy(sys.executable, target / "bin/python3"))]
    for name in _MODULES:
        importlib.import_module(name)
    for name, module in list(sys.modules.items()):
        file = Path(getattr(module, "__file__", None) or "")
        if file.suffix == ".so":
            binaries.append(Path(shutil.copy(file, modules / "lib-dynload")))
        elif file.name == "__init__.py" and "." not in name:
            # All of it, since a package may import its parts late or under other names.
            shutil.copytree(file.parent, modules / name, ignore=shutil.ignore_patterns("*.pyc"))
        elif file.name == f"{name}.py":
            shutil.copy(file, modules)
    compileall.compile_dir(modules, quiet=1)
    _copy_libraries([Path(sys.executable).resolve(), *binaries[1:]], target / "lib")
    _check(target)


def _copy_libraries(binaries: list[Path], target: Path) -> None:
    maps = Path("/proc/self/maps").read_text(encoding="utf-8")
    loader = re.findall(r"/\S*/ld-[^/\s]*\.so\S*", maps)[0]
    for binary in binaries:
        listed = subprocess.check_output([loader, "--list", binary], encoding="utf-8")
        for name, path in re.findall(r"(\S+) => (/\S+)", listed):
            shutil.copy(path, target / Path(name).name)
    # No option stops the loader from reading that list, through which a program's image could put
    # its own code into the supervisor. Nobody can make a file in /proc.
    code = Path(loader).read_bytes()
    if _PRELOAD_LIST not in code:
        sys.exit(f"{loader} is not the loader of the GNU C library")
    (target / "ld.so").write_bytes(code.replace(_PRELOAD_LIST, b"/proc/ld.so.unused"))
    (target / "ld.so").chmod(0o755)


def _check(target: Path) -> None:
    imports = "; ".join(f"import {name}" for name in _MODULES)
    subprocess.run([*interpreter(str(target)), "-c", imports], check=True, env={})


def interpreter(folder: str) -> list[str]:
    """Returns the command that starts the Python of a bundle in this folder."""
    loader = [f"{folder}/lib/ld.so", "--inhibit-cache", "--library-path", f"{folder}/lib"]
    return [*loader, f"{folder}/bin/python3", "-I", "-S", "-B", "-X", "utf8"]


if __name__ == "__main__":
    bundle(Path(sys.argv[1]))
