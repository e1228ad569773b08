"""Checks that an optional dependency is installed, and says how to get it if it is not."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from partita.model import shell
from partita.model.errors import InputError

_MODULES = {"dask": "distributed", "svg": "py_mini_racer"}
"""The module that each of the package's extras brings."""


def require_extra(extra: str, option: str) -> None:
    """Raises InputError, with a command that installs `extra`, if `option` cannot work."""
    if not find_spec(_MODULES[extra]):
        raise InputError(f"{option} needs the extra partita[{extra}]. {_how_to_install(extra)}")


def _how_to_install(extra: str) -> str:
    if Path(sys.prefix, "uv-receipt.toml").is_file():
        command = shell.join(_uv_tool_command(extra))
        return f"Run this, with any --with options that you gave before: {command}"
    # Partita depends on pip, so even an environment that uv or pipx made has it.
    return f"Run: {shell.join([sys.executable, '-m', 'pip', 'install', f'partita[{extra}]'])}"


def _uv_tool_command(extra: str) -> list[str]:
    """Returns the command that installs this tool again, with one more extra."""
    from importlib.metadata import distribution

    # uv removes whatever the new command does not name.
    extras = [name for name, module in _MODULES.items() if name == extra or find_spec(module)]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    command = ["uv", "tool", "install", "--python", python]
    if "dask" in extras:
        command += ["--with-executables-from", "dask"]

    requirement = f"partita[{','.join(extras)}]"
    origin = json.loads(distribution("partita").read_text("direct_url.json") or "{}")
    if not origin:  # It came from an index.
        return [*command, requirement]
    url = origin["url"]
    if repository := origin.get("vcs_info"):
        url = f"{repository['vcs']}+{url}"
        if revision := repository.get("requested_revision"):
            url += f"@{revision}"
    if origin.get("dir_info", {}).get("editable"):
        command.append("--editable")
    return [*command, f"{requirement} @ {url}"]
