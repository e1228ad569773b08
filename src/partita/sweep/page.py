"""Renders one web page with a sweep's plots and summary, which needs no other file."""

from collections.abc import Sequence
from pathlib import Path

from partita.report.templating import html_templates
from partita.sweep import summary
from partita.sweep.findings import Findings
from partita.sweep.plots import Plot

_TEMPLATES = html_templates(Path(__file__).parent / "templates")


def page(findings: Findings, plots: Sequence[Plot]) -> bytes:
    text = _TEMPLATES.get_template("sweep.html.j2").render(
        findings=findings,
        plots=plots,
        columns=summary.columns(findings),
        surprises=summary.surprises(findings),
    )
    return text.encode(errors="replace")
