"""A failed build is the solution's or the machine's, and says where."""

import pytest

from partita.cluster import docker_engine, images
from partita.cluster.machines import BuildFailed
from partita.cluster.solution_build import explain
from partita.model.errors import MachineError
from partita.model.setup import Solution

SOURCES = Solution("/lab", "Dockerfile", {"Dockerfile": b"", "main.go": b"", "src/main.rs": b""})
RUST = """\
warning: unused import
 --> src/main.rs:1:5
\x1b[91merror[E0308]: mismatched types
 --> src/main.rs:4:5
\x1b[0m"""


def image(dockerfile, executables=(), **files):
    encoded = {name: text.encode() for name, text in {"Dockerfile": dockerfile, **files}.items()}
    return images.solution_image(Solution("/gone", "Dockerfile", encoded, executables), print)


@pytest.mark.parametrize(
    ("output", "begins"),
    [
        ("# node\n./main.go:7:2: undefined: x\n./main.go:9:1: more", "main.go:7: undefined: x"),
        (RUST, "src/main.rs:4: error[E0308]: mismatched types"),
        ("/usr/lib/other.go:3: odd\n", "the image does not build: code 1\n/usr/lib/other.go:3"),
    ],
)
def test_the_compilers_first_error_is_shown(output, begins):
    failure = explain(SOURCES, "RUN make", output, "code 1")
    assert isinstance(failure, BuildFailed)
    assert str(failure).startswith(begins)


@pytest.mark.parametrize(
    ("step", "output", "error"),
    [
        ("FROM golang", "", "Get: connection refused"),
        ("RUN cargo fetch", "Couldn't resolve host name", "code 101"),
        ("COPY . .", "", "write: no space left on device"),
    ],
)
def test_the_machine_is_not_the_students_fault(step, output, error):
    assert isinstance(explain(SOURCES, step, output, error), MachineError)


@pytest.mark.docker
@pytest.mark.parametrize(
    ("dockerfile", "lines", "words"),
    [
        ("FROM scratch\nCOPPY a b", [2], "unknown instruction"),
        ("FROM scratch\nCOPY missing /", [], "missing"),
        ("", [], "empty"),
    ],
)
def test_a_wrong_dockerfile_is_a_load_error(dockerfile, lines, words):
    with pytest.raises(BuildFailed) as failure:
        image(dockerfile)
    blame = failure.value.blame
    assert (blame.kind, [frame.line for frame in blame.frames]) == ("load-error", lines)
    assert words in blame.message


@pytest.mark.docker
def test_an_image_is_named_after_its_files():
    dockerfile = "FROM partita-python-grpc\nCOPY go /\nRUN /go"
    tag = image(dockerfile, ("go",), go="#!/bin/sh")
    assert image(dockerfile, ("go",), go="#!/bin/sh") == tag
    assert docker_engine.client().images.get(tag).labels["partita.image"] == "1"
    with pytest.raises(BuildFailed, match="Permission denied"):
        image(dockerfile, go="#!/bin/sh")


@pytest.mark.docker
def test_the_images_in_use_are_current():
    assert {images.node_image(print), images.firewall_image(print)} <= images.current_tags()
