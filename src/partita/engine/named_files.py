"""Finds the files that a solution's code names in its strings: data, and helpers that it loads.

It reads the code and never runs it, so every command takes the same files.
"""

import ast
import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath

_READERS = {
    *("open", "read", "read_text", "read_bytes", "open_text", "open_binary", "get_data"),
    *("exists", "is_file", "isfile", "fileConfig", "connect", "input", "getline", "parse"),
    *("copy", "copyfile", "copy2"),
}
_LISTERS = {"listdir", "scandir", "iterdir", "walk", "glob", "iglob", "rglob", "iter_modules"}
_IMPORTERS = {"import_module", "__import__", "spec_from_file_location", "find_spec", "run_path"}
_NEVER_TAKEN = re.compile(
    r"\..*|.*\.(env|pem|key|p12|pfx|kdbx|log|zip|tar|tgz|tar\.gz)|id_(rsa|dsa|ecdsa|ed25519).*"
    r"|(.*[-_.])?(secrets?|credentials?|passwords?)([-_.].*)?|token(\.txt)?"
    r"|Dockerfile|__pycache__|__MACOSX|venv|site-packages|node_modules|Thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_HOLE = "\0"
"""Stands for the part of a string that is computed."""
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%\d*[sdi]")
_SEPARATOR = re.compile(r"[/\\]")
_LONGEST_PATH = 300
_MOST_PATTERNS = 100
_MOST_ON_PATH = 20


class Names:
    """What some modules' strings and calls say about the files that they need."""

    def __init__(self, trees: Iterable[tuple[str, ast.Module]]) -> None:
        """`trees` has each module with its file's name."""
        self._identifiers: set[str] = set()
        self._changes_path = False
        strings: set[str] = set()
        appended: set[str] = set()
        self._stems: set[str] = set()
        for file, tree in trees:
            self._stems.add(PurePosixPath(file).stem)
            self._note_identifiers(tree)
            strings.update(_strings(tree, _only_written(tree)))
            appended.update(_appended_names(tree))
        self._imports = bool(self._identifiers & _IMPORTERS)
        self._lists = bool(self._identifiers & _LISTERS)
        self._reads = self._lists or bool(self._identifiers & _READERS)
        paths = (text for text in strings if len(text) <= _LONGEST_PATH)
        self._words = {word for path in paths for word in _SEPARATOR.split(path)}
        self._words -= appended
        if self._imports:
            self._words |= {part for word in self._words for part in word.split(".")}
        unspaced = sorted(word for word in self._words if " " not in word)
        templates = filter(None, (_template(word) for word in unspaced if _HOLE in word))
        self._templates = list(islice(templates, _MOST_PATTERNS))
        globs = (word for word in unspaced if "*" in word and re.search(r"\w", word))
        self._globs = list(islice(globs, _MOST_PATTERNS)) if self._lists else []

    @property
    def uses_files(self) -> bool:
        return self._reads or self._imports or self._changes_path

    def search(self, root: Path, starts: Iterable[str]) -> tuple[list[str], list[str]]:
        """Returns the named files, and the folders that may be on `sys.path`, relative to `root`.

        It looks in the folders `starts`, and in the folders below them that the code names.
        """
        if not self.uses_files:
            return [], []
        files, folders, in_globs = set(), set(), set()
        waiting = [(start, False) for start in starts]
        while waiting:
            folder, is_listed = waiting.pop()
            for entry in _entries(root / folder):
                path = posixpath.join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if path not in folders and self._names(entry.name):
                        folders.add(path)
                        waiting.append((path, self._lists and not self._globs))
                elif not entry.is_file(follow_symlinks=False):
                    continue
                elif is_listed or self._needs(entry.name):
                    files.add(path)
                elif any(fnmatchcase(entry.name, glob) for glob in self._globs):
                    in_globs.add(path)
        # A pattern is meant for the folders that the code names, if it fits anything there.
        files |= {path for path in in_globs if posixpath.dirname(path) in folders} or in_globs
        return sorted(files), sorted(folders)[:_MOST_ON_PATH] if self._changes_path else []

    def _needs(self, file: str) -> bool:
        is_module = self._imports and file.endswith(".py")
        if is_module and (file == "__init__.py" or self._names(file.removesuffix(".py"))):
            return True
        return (self._reads or is_module) and self._names(file)

    def _names(self, name: str) -> bool:
        """Whether the code has a string that could be this name.

        A computed part of it may be a number, a module's name, or another string of the code.
        """
        if name in self._words:
            return True
        matches = filter(None, (template.fullmatch(name) for template in self._templates))
        return any(
            all(
                part.isdigit() or part in self._words or part in self._stems
                for part in match.groups()
            )
            for match in matches
        )

    def _note_identifiers(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            match node:
                case ast.Attribute(value=ast.Name(id=owner), attr="path") if owner != "os":
                    self._changes_path = True
                case ast.ImportFrom(module="sys") | ast.alias(name="site" | "addsitedir"):
                    self._changes_path = True
                case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
                    self._identifiers.add(name)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not _NEVER_TAKEN.fullmatch(entry.name)]
    except OSError:
        return []


def _template(word: str) -> re.Pattern[str] | None:
    """Returns a pattern for a partly computed word, or None if too much of it is computed."""
    fixed = re.split(f"{_HOLE}+", word)
    if not any(fixed) or len(fixed) > 3:
        return None
    return re.compile("(.+)".join(map(re.escape, fixed)))


def _strings(tree: ast.AST, left_out: set[ast.AST]) -> Iterator[str]:
    """The strings of the code, but for docstrings, with `_HOLE` for each computed part."""
    waiting: list[ast.AST] = [tree]
    while waiting:
        if (node := waiting.pop()) in left_out:
            continue
        match node:
            case ast.Expr(value=ast.Constant()):
                continue
            case ast.Constant(value=str(text)):
                yield from (text, _FORMAT_FIELD.sub(_HOLE, text))
            case ast.JoinedStr(values=parts):
                yield "".join(map(_text, parts))
            case ast.BinOp(op=ast.Add()):
                yield "".join(map(_text, _terms(node)))
            case ast.Call(func=ast.Attribute(attr="with_suffix"), args=[suffix]):
                yield _HOLE + _text(suffix)
        waiting.extend(ast.iter_child_nodes(node))


def _terms(total: ast.expr) -> list[ast.expr]:
    """The last few terms of a sum."""
    terms: list[ast.expr] = []
    while isinstance(total, ast.BinOp) and isinstance(total.op, ast.Add) and len(terms) < 8:
        terms.insert(0, total.right)
        total = total.left
    return [total, *terms]


def _text(node: ast.expr) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else _HOLE


def _only_written(tree: ast.Module) -> set[ast.AST]:
    """The expressions that name a file to write, directly or through a variable."""
    nodes = list(ast.walk(tree))
    targets = [target for node in nodes if (target := _written_path(node))]
    inside = {node for target in targets for node in ast.walk(target)}
    loads = [(node, name) for node in nodes if (name := _variable(node, ast.Load))]
    variables = {name for node, name in loads if node in inside}
    variables -= {name for node, name in loads if node not in inside}
    return inside | {
        node.value
        for node in nodes
        if isinstance(node, ast.Assign) and _variable(node.targets[0], ast.Store) in variables
    }


def _appended_names(tree: ast.Module) -> set[str]:
    """The names of the files that the code appends to, directly or through a variable.

    Such a file holds what earlier runs wrote. If it travelled, it would change the next verdict.
    """
    nodes = list(ast.walk(tree))
    paths = [path for node in nodes if (path := _opened_path(node, "a"))]
    assignments = [node for node in nodes if isinstance(node, ast.Assign)]
    for variable in {_variable(path, ast.Load) for path in paths} - {None}:
        values = [a.value for a in assignments if _variable(a.targets[0], ast.Store) == variable]
        if len(values) == 1:  # One that is used again may name a data file too.
            paths += values
    names = (_SEPARATOR.split(text)[-1] for path in paths for text in _strings(path, set()))
    return {name for name in names if re.search(r"\w.*\.", name)}  # Not a bare suffix.


def _variable(node: ast.AST, context: type[ast.expr_context]) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) if isinstance(node.ctx, context):
            return name
    return None


def _written_path(node: ast.AST) -> ast.expr | None:
    if not isinstance(node, ast.Call):
        return None
    function = _variable(node.func, ast.Load) or ""
    keywords = {keyword.arg: keyword.value for keyword in node.keywords}
    owner = node.func.value if isinstance(node.func, ast.Attribute) else None
    if function in ("write_text", "write_bytes"):
        return owner
    if function == "basicConfig" or function.endswith("FileHandler"):
        return keywords.get("filename") or next(iter(node.args), None)
    return _opened_path(node, "wax")


def _opened_path(node: ast.AST, modes: str) -> ast.expr | None:
    """The path in a call of `open` whose mode begins with one of these letters."""
    if not isinstance(node, ast.Call) or _variable(node.func, ast.Load) != "open":
        return None
    owner = node.func.value if isinstance(node.func, ast.Attribute) else None
    for position, argument in enumerate([*node.args[:2], *(each.value for each in node.keywords)]):
        if re.fullmatch(f"[{modes}][bt+]*", _text(argument)):
            return node.args[0] if node.args and position else owner
    return None
