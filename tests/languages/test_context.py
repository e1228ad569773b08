"""Which files of a Dockerfile's folder are the solution."""

import os
from pathlib import Path

import pytest

from partita.engine.source import read_solution
from partita.model.errors import InputError

NODE = "from partita import Node\nclass A(Node): pass\n"


def folder(files):
    for name, text in {"Dockerfile": "FROM scratch", **files}.items():
        Path("lab", name).parent.mkdir(parents=True, exist_ok=True)
        Path("lab", name).write_text(text, encoding="utf-8")
    return Path("lab")


def test_ignored_files_and_runs_are_left_out():
    kept = ["src/runs/a.go", "target/keep.txt", "go.sh"]
    left_out = ["runs/a", ".git/HEAD", "a/__pycache__/b", "target/x", "a/b.log"]
    ignore = "# Dockerfile\n\nDockerfile\n.*\ntarget\n!target/keep.txt\n**/*.log\n!runs\n"
    lab = folder({**dict.fromkeys(kept + left_out, ""), ".dockerignore": ignore})
    (lab / "go.sh").chmod(0o755)
    solution = read_solution(lab)
    assert sorted(solution.files) == sorted([".dockerignore", "Dockerfile", *kept])
    assert solution.executables == ("go.sh",)


def test_the_dockerfile_may_be_named_in_any_case():
    path = (folder({}) / "Dockerfile").rename("lab/dockerfile")
    assert read_solution(path) == read_solution(path.parent)
    assert read_solution(path).files == {"Dockerfile": b"FROM scratch"}


@pytest.mark.parametrize(
    ("files", "path", "plain"),
    [
        ({"solution.py": NODE}, "lab", False),
        ({"solution.py": NODE + "x = ("}, "lab", False),
        ({"solution.py": "from base import A", "base.py": NODE}, "lab", False),
        ({"solution.py": NODE}, "lab/Dockerfile", True),
        ({"solution.py": "from partita.v1 import mutex\nclass Node: pass"}, "lab", True),
        ({"solution.py": "import grpc"}, "lab/solution.py", True),
    ],
)
def test_a_node_beside_a_dockerfile_is_still_a_node(files, path, plain):
    folder(files)
    assert read_solution(Path(path)).plain == plain


def test_too_much_is_refused_without_being_read():
    lab = folder({"big": ""})
    os.truncate(lab / "big", 50 << 30)
    with pytest.raises(InputError, match=r"more than 64 MiB.*big.*\.dockerignore"):
        read_solution(lab)


def test_a_link_inside_the_folder_is_followed():
    lab = folder({"a/b": "text"})
    (lab / "c").symlink_to("a")
    assert read_solution(lab).files["c/b"] == b"text"


@pytest.mark.parametrize(("target", "words"), [("../other", "leaves"), (".", "holds it")])
def test_a_link_out_or_round_is_refused_unless_ignored(target, words):
    Path("other").touch()
    (folder({}) / "link").symlink_to(target)
    with pytest.raises(InputError, match=words):
        read_solution(Path("lab"))
    assert "link" not in read_solution(folder({".dockerignore": "link"})).files
