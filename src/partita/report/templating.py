"""Sets up Jinja for the web pages of runs, sweeps and grades."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from partita.model.units import plural
from partita.report.text import MARKS, printable


def html_templates(folder: Path) -> Environment:
    """Returns the templates in a folder. They escape every value, and refuse an undefined one."""
    templates = Environment(
        loader=FileSystemLoader(folder),
        undefined=StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "plural": plural,
        "printable": printable,
        "sign": _sign,
    }
    return templates


def _sign(verdict: str) -> str:
    sign, _ = MARKS[verdict]
    return sign
