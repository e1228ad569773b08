"""What is printed keeps its meaning, whatever the encoding and the shell."""

import ast
import io
import os
import shlex
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from partita.cli.encoding import ASCII_SPELLINGS, make_lossless
from partita.model import shell
from tests.support import ROOT, no_tie_break, partita


def printed(text, encoding):
    stream = io.TextIOWrapper(raw := io.BytesIO(), encoding, write_through=True)
    make_lossless(stream)
    stream.write(text)
    return raw.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii", "latin-1", "cp932", "gbk"])
def test_symbols_are_spelt_in_ascii(encoding):
    text = "✓ cut 1→2 ✗ cut 1–2 ──▶ ◀── ✕── 2×(N−1) ≤ 5µs…"
    assert printed(text, encoding) == "OK cut 1->2 X cut 1-2 --> <-- x-- 2x(N-1) <= 5us..."


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "✓Zoë Łoś \\udc80"),
        ("cp1252", "OKZoë \\u0141o\\u015b \\udc80"),
        ("cp1250", "OKZoë Łoś \\udc80"),
        ("ascii", "OKZo\\xeb \\u0141o\\u015b \\udc80"),
    ],
)
def test_other_text_is_kept_or_escaped(encoding, expected):
    assert printed("✓Zoë Łoś \udc80", encoding) == expected


def test_a_failure_in_a_pipe_on_windows():
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    check = "check", "ricart-agrawala", no_tie_break(), "--jobs", 1, "--out", "my runs"
    text = partita(*check, status=1, env=env, encoding="ascii").text
    for expected in ("X mutual-exclusion", "-->", "<--"):
        assert expected in text
    for unexpected in ("?", "\\u"):
        assert unexpected not in text


def test_a_name_with_an_accent_in_the_c_locale():
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Wrote Zo\\xeb/solution.py" in partita("new", "lcr", "Zoë", env=env).stdout


@given(st.lists(st.text(st.sampled_from("aé '\"\\$`!&;*[]#~\n")), max_size=4))
def test_sh_reads_a_command_back(words):
    done = subprocess.run(
        ["sh", "-c", shell.join(["printf", "%s\\0", "first", *words])], capture_output=True
    )
    assert done.stdout.decode().split("\0")[1:-1] == words


def test_a_command_has_no_single_quotes_unless_sh_needs_them():
    words = ["partita", "my lab/it's.py", "nodes=[1,2]", "runs/Zoë-1/a.json"]
    assert shell.join(words) == 'partita "my lab/it\'s.py" "nodes=[1,2]" runs/Zoë-1/a.json'
    assert shlex.split(shell.join(words)) == words


@pytest.mark.parametrize("word", ["C:\\my lab\\a.py", "my lab\\", 'say \\"hi" $x', ""])
def test_on_windows_a_word_is_quoted_as_programs_there_read_it(word, monkeypatch):
    monkeypatch.setattr(shell, "os", SimpleNamespace(name="nt"))
    assert shell.quote(word) == subprocess.list2cmdline([word])


SOURCES = [path for path in (ROOT / "src/partita").rglob("*.py") if "v1" not in path.parts]


def follows_the_locale(call):
    name = ast.unparse(call.func)
    options = {keyword.arg for keyword in call.keywords}
    if "encoding" in options:
        return False
    if name.endswith("read_text"):
        return not call.args
    if name.endswith("write_text"):
        return len(call.args) == 1
    if name == "open" or name.endswith((".open", "TemporaryFile")):
        modes = [each.value for each in call.args if isinstance(each, ast.Constant)]
        return not name.startswith("tarfile") and bool({"r", "w", "a", "x"}.intersection(modes))
    return name.startswith("subprocess.") and "text" in options


def test_no_text_is_read_or_written_in_the_encoding_of_the_locale():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and follows_the_locale(node)
    ]
    assert found == []


def test_every_symbol_of_ours_has_a_spelling():
    used = {char for path in SOURCES for char in path.read_text(encoding="utf-8")}
    symbols = {char for char in used if not (char.isascii() or char.isalpha())}
    assert symbols - set(ASCII_SPELLINGS) <= {"🙂"}  # A workload sends it, as a user's text.
