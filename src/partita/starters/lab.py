"""What `partita new` writes: a starter, a handout and the contracts, all from the algorithm."""

from collections.abc import Mapping
from pathlib import Path

from partita.engine import lab_folder
from partita.engine.spec import Algorithm
from partita.model.errors import InputError
from partita.starters.program import program_files
from partita.starters.virtual_time import FILES, virtual_time_files


def write_lab(
    algorithm: Algorithm,
    folder: Path,
    language: str = "python",
    *,
    own_protocol: bool = False,
    virtual_time: bool = False,
) -> list[Path]:
    texts = lab_files(algorithm, language, own_protocol=own_protocol, virtual_time=virtual_time)
    return write_files(folder, texts)


def lab_files(
    algorithm: Algorithm,
    language: str,
    main: str | None = None,
    handout_name: str = "handout.md",
    *,
    own_protocol: bool = False,
    virtual_time: bool = False,
) -> dict[str, str]:
    """The texts of a starter by their paths, the student's own file first.

    `python` is a `Node`, whose file and handout may have other names. The other languages give an
    ordinary program, or a server on the Boot and SetTimer contract if `virtual_time` is set or the
    lab takes no program. A protocol of one's own needs a program, so there `python` is grpcio.
    """
    if own_protocol:
        if virtual_time:
            raise InputError(
                "a protocol of one's own needs an ordinary program. Leave --virtual-time out."
            )
        algorithm.require_support(program=True, own_protocol=True)
        files = program_files(algorithm, "python-grpc" if language == "python" else language, True)
    elif not (language == "python" or virtual_time or algorithm.why_no_programs):
        files = program_files(algorithm, language, False)
    elif language in FILES:
        files = virtual_time_files(algorithm, language, main, handout_name)
    else:
        reason = algorithm.why_no_programs or f"--virtual-time has no {language} starter."
        raise InputError(f"{reason} Choose from {', '.join(FILES)}, or see docs/languages.md.")
    return files | copy_of_lab(algorithm)


def copy_of_lab(algorithm: Algorithm) -> dict[str, str]:
    """Returns the students' copy of a lab that was loaded from a folder, and else nothing."""
    if not (lab := lab_folder.loaded.get(algorithm.name)):
        return {}
    home = f"{lab_folder.COPIES}/{algorithm.name}"
    return {f"{home}/{name}": text for name, text in lab.public_files().items()}


def write_files(folder: Path, texts: Mapping[str, str]) -> list[Path]:
    """Writes over nothing. A file that is already there and the same is fine."""
    files = {folder / name: text for name, text in texts.items()}
    try:
        for path, text in files.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} is already there. Choose another folder.")
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}.") from None
    return list(files)
