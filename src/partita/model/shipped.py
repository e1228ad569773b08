"""Finds the folders that ship beside the package, in a checkout or an installation."""

from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from partita.model.errors import MachineError


def shipped(folder: Literal["compose", "protos", "references", "scenarios"]) -> Path:
    spec = find_spec(f"partita_{folder}")
    if spec is None or spec.origin is None:
        raise MachineError(f"this installation has no {folder}. Install Partita again.")
    return Path(spec.origin).parent


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("scenarios").glob("*/*.yaml"))}
