"""Labels a system's own Prometheus pages with their node, and leaves out what has not changed.

A real system's page has thousands of samples, of which few move in a second. So this works on
lines, and only those that it keeps are ever parsed.
"""

import re

_SAMPLE = re.compile(r"([A-Za-z_:][\w:]*)\s*(?:\{(.*)\})?\s+(\S+)(?:\s+\d+)?\s*")
_LABEL = re.compile(r'(\w+)(\s*=\s*"(?:[^"\\]|\\.)*")')


class PageChanges:
    def __init__(self, node: int) -> None:
        self._node = node
        self._last_lines: set[str] = set()

    def of(self, page: str) -> str:
        """Returns the samples that the last page lacked, each family under its own comments."""
        lines, kept = page.split("\n"), []
        comments: list[str] = []
        in_comments = False
        for line in lines:
            if line.startswith("#"):
                comments = [*comments, line] if in_comments else [line]
            elif line not in self._last_lines and (sample := _SAMPLE.fullmatch(line)):
                kept += [*comments, self._labelled(*sample.groups(""))]
                comments = []
            in_comments = line.startswith("#")
        if page:  # A node that did not answer has not changed.
            self._last_lines = set(lines)
        return "".join(f"{line}\n" for line in kept)

    def _labelled(self, name: str, labels: str, value: str) -> str:
        """Renames a label `node` of the system's own as Prometheus does."""
        own = [
            ("exported_node" if label == "node" else label) + rest
            for label, rest in _LABEL.findall(labels)
        ]
        joined = ",".join([f'node="{self._node}"', *own])
        return f"{name}{{{joined}}} {value}"
