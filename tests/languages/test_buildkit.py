"""A Dockerfile that was written for BuildKit builds with it, without it, and in the sandbox."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from partita.cluster import buildkit, images, lifecycle
from partita.cluster.classic_builder import for_classic_builder
from partita.cluster.docker_engine import client
from partita.cluster.dockerfile import parse, without_volumes
from partita.cluster.machines import BuildFailed
from partita.cluster.sandbox_build import build_in_sandbox, vetted
from partita.model.setup import Solution

MODERN = """\
FROM --platform=$BUILDPLATFORM partita-python-grpc AS build
ARG TARGETOS
RUN --mount=type=cache,target=/root/.cache --mount=type=bind,source=note,target=/note \\
    echo "$TARGETOS $(cat /note)" > /made
FROM partita-python-grpc AS tests
RUN false
FROM partita-python-grpc
COPY --from=build /made /made
COPY --chmod=755 show /show
CMD ["/show"]
"""
DOCUMENTS = """\
ARG WHO=nobody
COPY <<EOF /etc/expanded
# $WHO `id` $(id)
EOF
COPY <<'EOF' /etc/
$WHO
EOF
RUN <<EOF
cat /etc/expanded /etc/EOF >> /made

EOF
RUN <<EOF
#!/usr/bin/env python3
print(1 << 2, file=open("/made", "a"))
EOF
RUN cat <<-END >> /made
\tlast
\tEND
"""
PROGRESS = """\
#5 [build 2/3] RUN go vet
#6 [stage-1 2/2] RUN go build
#6 0.412 ./main.go:7:2: undefined: x
#5 0.500 all is well
#5 CANCELED
#6 ERROR: process "/bin/sh -c go build" did not complete successfully: exit code: 1
"""


def solution(dockerfile, **files):
    files = {"Dockerfile": dockerfile, "note": "noted", "show": "#!/bin/sh\ncat /made", **files}
    return Solution("/lab", "Dockerfile", {name: text.encode() for name, text in files.items()})


def graded(dockerfile):
    instructions, _ = for_classic_builder(solution(dockerfile), "arm64")
    return vetted(instructions, {"ours:3": "ours:3"}.get, "k=v").splitlines()


def test_the_platform_and_the_arguments_of_from_are_filled_in():
    lines = graded("ARG V=3\nFROM --platform=$BUILDPLATFORM ours:${V}\nARG TARGETARCH OTHER")
    assert lines[1:] == ["FROM ours:3 AS stage-0", "LABEL k=v", "ARG TARGETARCH=arm64", "ARG OTHER"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("RUN --mount=type=secret,id=key true", "needs BuildKit"),
        ("RUN --network=host true", "needs BuildKit"),
        ("RUN --security=insecure true", "needs BuildKit"),
        ("COPY --parents a/b /", "needs BuildKit"),
        ("RUN --mount=from=other,target=/x true", "does not allow the image other"),
    ],
)
def test_what_cannot_be_limited_is_refused_at_its_line(line, words):
    with pytest.raises(BuildFailed, match=f"Dockerfile:5: .*{words}"):
        graded(f"FROM ours:3\nRUN <<EOF\ntrue\nEOF\n{line}")


def test_a_here_document_holds_no_instruction():
    dockerfile = "FROM ours:3\r\nRUN <<EOF\r\nFROM other\r\nVOLUME /x\r\nEOF\r\n"
    assert graded(dockerfile)[2:] == [r'RUN ["/bin/sh", "-c", "FROM other\nVOLUME /x\n"]']
    assert without_volumes(dockerfile.encode()) == (dockerfile.encode(), [])


def test_a_shift_or_a_quoted_word_opens_no_here_document():
    dockerfile = b"RUN echo $((1<<2)) '<<EOF'\nEOF\n2"
    assert [each.word for each in parse(dockerfile)] == ["RUN", "EOF", "2"]


def test_the_output_of_the_step_that_failed_is_told_from_that_of_others():
    failure = buildkit.failure_in(PROGRESS)
    assert (failure.step, failure.output) == ("RUN go build", "./main.go:7:2: undefined: x")


@pytest.fixture(params=["buildkit", "classic", "sandbox"])
def built(request, monkeypatch):
    """Builds in one of the three ways, and removes the image afterwards."""
    if request.param == "classic":
        monkeypatch.setattr(shutil, "which", lambda name: None)
    elif request.param == "buildkit":
        failure = buildkit.build(b"FROM scratch\nCOPY missing /", "partita-never-built", {})
        if not failure.step:
            pytest.skip(f"`docker build` has no BuildKit here: {failure.error}")

    @contextmanager
    def build(solution):
        if request.param == "sandbox":
            with lifecycle.claimed("compose") as claim:
                yield build_in_sandbox(claim, solution, (), print)
            return
        tag = images.solution_image(solution, print)
        try:
            yield tag
        finally:
            client().images.remove(tag)

    return build


@pytest.mark.soak
@pytest.mark.docker
class TestEachBuilder:
    @pytest.mark.parametrize(
        ("dockerfile", "shown"),
        [
            (MODERN, "linux noted\n"),
            (MODERN + DOCUMENTS, "linux noted\n# nobody `id` $(id)\n$WHO\n4\nlast\n"),
        ],
        ids=["mounts", "documents"],
    )
    def test_it_builds(self, built, dockerfile, shown):
        with built(solution(dockerfile)) as tag:
            run = ["docker", "run", "--rm", "--network=none", tag]
            assert subprocess.check_output(run, text=True) == shown

    def test_the_compilers_first_error_is_shown(self, built):
        dockerfile = "FROM partita-python-grpc\nCOPY . .\nRUN python -m py_compile bad.py"
        wrong = solution(dockerfile, **{"bad.py": "\n("})
        with pytest.raises(BuildFailed, match=r"bad\.py:2: SyntaxError"), built(wrong):
            pass
