"""Keeps the meaning of text where the system's encoding is not Unicode, as in a Windows pipe."""

import codecs
import io
import os
import sys
from typing import TextIO

ASCII_SPELLINGS = {
    # In a diagram these take one column each, so that its lanes stay straight.
    "✗": "X",
    "✕": "x",
    "─": "-",
    "│": "|",
    "▶": ">",
    "◀": "<",
    "“": '"',
    "”": '"',
    "–": "-",
    "−": "-",
    "×": "x",
    "·": "*",
    "✓": "OK",
    "…": "...",
    "—": "--",
    "→": "->",
    "←": "<-",
    "↔": "<->",
    "≤": "<=",
    "≥": ">=",
    "±": "+/-",
    "²": "^2",
    "₂": "2",
    "½": "1/2",
    "√": "sqrt ",
    "µ": "u",
    "μ": "u",
}


def allow_any_file_name() -> None:
    """Starts this command again in UTF-8 mode if file names are limited to ASCII.

    That happens in the C locale with PYTHONUTF8=0. The streams keep their encoding.
    """
    if sys.getfilesystemencoding() == "ascii":
        env = {"PYTHONIOENCODING": "ascii", **os.environ, "PYTHONUTF8": "1"}
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], env)


def make_lossless(stream: TextIO) -> None:
    """Makes the stream spell Partita's symbols in ASCII unless it is Unicode, and never fail.

    Symbols are spelt out even if the encoding has them, because Windows writes a pipe in one code
    page and shows it in another. Other text, such as a name, keeps the stream's encoding, with
    escapes like `\\u0142` for what that lacks.
    """
    if not isinstance(stream, io.TextIOWrapper):
        return
    encoding = codecs.lookup(stream.encoding).name
    if encoding.startswith("utf"):
        stream.reconfigure(errors="backslashreplace")
        return

    def spell(error: UnicodeError) -> tuple[bytes, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = error.object[error.start : error.end].translate(str.maketrans(ASCII_SPELLINGS))
        return text.encode(encoding, "backslashreplace"), error.end

    handler = f"partita-{encoding}"
    codecs.register_error(handler, spell)
    stream.reconfigure(encoding="ascii", errors=handler)
