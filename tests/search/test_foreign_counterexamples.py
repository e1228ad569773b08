"""Whose code a replay runs with the user's rights, and whose it keeps in the sandbox."""

import json
import os
import shutil
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from partita.model.errors import InputError
from partita.problems import find
from partita.report.counterexample import read_counterexample, signed
from tests.grading.classroom import LCR, WRONG, write
from tests.support import no_tie_break, partita, partita_json

RA = "ricart-agrawala"
OLD = Path(__file__).with_name("format_1") / "counterexample.json"
NO_DOCKER = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


@pytest.fixture(autouse=True)
def _a_new_user(tmp_path, monkeypatch):
    monkeypatch.setattr("partita.report.signing._key_path", lambda: tmp_path / "key/signing.key")


def without_docker(*arguments, status):
    return partita(*arguments, status=status, env=os.environ | NO_DOCKER)


def leaves_a_mark():
    """Code that makes the file `mark` here, unless the sandbox keeps it away."""
    return (
        "import contextlib, posix\n"
        "with contextlib.suppress(OSError):\n"
        f"    posix.close(posix.open({str(Path('mark').resolve())!r}, posix.O_CREAT))\n"
    )


def with_code(data, prefix):
    solution = data["solution"]
    source = prefix.encode() + b64decode(solution["files"][solution["main"]])
    solution["files"][solution["main"]] = b64encode(source).decode()


def edited(text, change):
    data = json.loads(text)
    change(data)
    Path("edited.json").write_text(json.dumps(data, indent=4, sort_keys=True), encoding="utf-8")
    return Path("edited.json")


def unsigned(path):
    return edited(Path(path).read_text(encoding="utf-8"), lambda data: data.pop("signature"))


@pytest.fixture
def own():
    return signed(OLD.read_text(encoding="utf-8"))


def test_a_signed_file_stays_own_when_it_is_moved_or_laid_out_anew(own):
    assert read_counterexample(edited(own, lambda data: None)).own
    assert not read_counterexample(OLD).own


@pytest.mark.parametrize(
    "change",
    [
        lambda data: with_code(data, "# more\n"),
        lambda data: data["solution"]["files"].update({"helper.py": ""}),
        lambda data: data["solution"].update(folder="/elsewhere"),
        *(
            lambda data, forged=forged: data.update(signature=forged)
            for forged in (None, True, "", "é", "0" * 64)
        ),
    ],
)
def test_no_edit_of_the_code_keeps_the_signature(own, change):
    assert not read_counterexample(edited(own, change)).own


@pytest.mark.parametrize("key", [None, b"", b"k" * 32])
def test_a_file_is_own_only_under_the_key_that_signed_it(own, key):
    Path("key/signing.key").unlink()
    if key is not None:
        Path("key/signing.key").write_bytes(key)
    assert not read_counterexample(edited(own, lambda data: None)).own
    assert read_counterexample(edited(signed(own), lambda data: None)).own


@pytest.mark.usefixtures("own")
def test_only_its_user_may_read_the_key():
    assert Path("key/signing.key").stat().st_mode & 0o077 == 0


def test_a_failure_is_saved_unsigned_where_no_key_can_be_kept():
    Path("key").touch()
    assert signed(text := OLD.read_text(encoding="utf-8")) == text


@pytest.mark.parametrize("name", ["../up.py", "a/../../up.py", "/etc/up.py", "", "a\0.py"])
def test_a_file_name_may_not_leave_the_solution(own, name):
    path = edited(own, lambda data: data["solution"]["files"].update({name: ""}))
    with pytest.raises(InputError, match="outside its solution"):
        read_counterexample(path)


def test_without_docker_foreign_code_runs_only_on_trust_and_stays_foreign(own):
    path = edited(own, lambda data: with_code(data, leaves_a_mark()))
    for backend in ("sim", "process"):
        refusal = without_docker("replay", path, "--backend", backend, status=3).stderr
        assert "--trust" in refusal and "--impl" in refusal
    without_docker("replay", path, "--impl", find(RA).reference, status=0)
    assert not Path("mark").exists()
    without_docker("replay", path, "--trust", "--out", "again", status=1)
    Path("mark").unlink()
    without_docker("replay", "again", status=3)
    assert not Path("mark").exists()


def test_impl_does_not_trust_an_unpacked_submission():
    Path("grades/.partita-grades").mkdir(parents=True)
    folder = write("grades/submissions/ada", {"solution.py": leaves_a_mark()})
    without_docker("replay", OLD, "--impl", folder, status=3)
    assert not Path("mark").exists()


def test_a_reference_needs_no_signature(own):
    reference = find(RA).reference

    def put_in_the_reference(data):
        files = {reference.name: b64encode(reference.read_bytes()).decode()}
        data["solution"].update(main=reference.name, files=files)

    without_docker("replay", edited(own, put_in_the_reference), status=0)


def test_a_report_is_not_written_through_a_link():
    shutil.copy(OLD, "theirs.json")
    Path("overrides.csv").write_text("kept")
    Path("theirs.html").symlink_to("overrides.csv")
    assert "is a link" in partita("report", "theirs.json", status=2).stderr
    assert Path("overrides.csv").read_text() == "kept"


COUNTS_AND_STOPS = """\
        import prometheus_client
        if not hasattr(self, "asked"):
            self.asked = prometheus_client.Counter("asked", "Requests heard")
        self.asked.inc()
        breakpoint()
"""


@pytest.mark.docker
def test_a_sandboxed_replay_gives_the_same_run_and_stops_at_breakpoints():
    path = no_tie_break(COUNTS_AND_STOPS)
    path.write_text(leaves_a_mark() + path.read_text(encoding="utf-8"), encoding="utf-8")
    found = partita_json("check", RA, path, "--jobs", 1, "--out", "found", status=1)
    Path("mark").unlink()
    typed = "p self.id * 100 + sender\nlist\n!print(chr(27) + '[2J')\ncontinue\nquit\n"
    replay = ("replay", unsigned(found["counterexample"]["path"]), "--out", "again", "--json")
    done = partita(*replay, status=1, input=typed)
    result = json.loads(done.stdout)
    assert (result["sandboxed"], result["reproduced"], result["departure"]) == (True, True, None)
    assert all(
        part in done.stderr for part in ("(node 1 at ", "201", "self.asked.inc()", "\\x1b[2J")
    )
    for name in ("trace.jsonl", "metrics.jsonl"):
        assert Path("again", name).read_bytes() == Path("found", name).read_bytes()
    assert "asked_total" in Path("again/metrics.jsonl").read_text(encoding="utf-8")
    assert "signature" not in json.loads(Path("again/counterexample.json").read_bytes())
    assert not Path("mark").exists()


@pytest.mark.soak
@pytest.mark.docker
class TestInFull:
    @pytest.mark.parametrize("backend", ["process", "compose"])
    def test_real_nodes_are_sandboxed(self, own, backend):
        path = edited(own, lambda data: with_code(data, leaves_a_mark()))
        result = partita_json("replay", path, "--backend", backend, status=1)
        assert (result["reproduced"], result["departure"]) == (True, None)
        assert not Path("mark").exists()

    def test_a_failure_from_lockstep_is_sandboxed(self):
        path = no_tie_break()
        path.write_text(leaves_a_mark() + path.read_text(encoding="utf-8"), encoding="utf-8")
        found = partita_json("check", RA, path, "--backend", "process", status=1)
        Path("mark").unlink()
        result = partita_json("replay", unsigned(found["counterexample"]["path"]), status=1)
        assert (result["reproduced"], result["departure"]) == (True, None)
        assert not Path("mark").exists()

    def test_feedback_is_foreign_even_after_a_preview_of_the_same_code(self):
        write(".", {"lab.yaml": LCR, "class/ada/solution.py": leaves_a_mark() + WRONG})
        preview = partita_json("check", "lab.yaml", "class/ada", status=1)
        without_docker("replay", preview["parts"][0]["counterexample"]["path"], status=1)
        Path("mark").unlink()
        partita("grade", "lab.yaml", "class", "--out", "out", "--jobs", 1)
        (feedback,) = Path("out/feedback/ada").glob("*.counterexample.json")
        without_docker("replay", feedback, status=3)
        assert partita_json("replay", feedback, status=1)["reproduced"]
        assert not Path("mark").exists()

    def test_a_dockerfile_may_pull_no_image(self, own):
        def put_in_a_dockerfile(data):
            files = {"Dockerfile": b64encode(b"FROM example.invalid/base").decode()}
            data["solution"].update(main="Dockerfile", files=files)

        said = partita("replay", edited(own, put_in_a_dockerfile), status=3).stderr
        assert "example.invalid/base" in said and "--trust" in said

    def test_a_dockerfile_that_did_not_build_fails_again(self):
        write("lab", {"Dockerfile": "FROM partita-python-grpc\nRUN exit 7"})
        found = partita_json("check", RA, "lab", status=1)
        result = partita_json("replay", unsigned(found["counterexample"]["path"]), status=1)
        assert (result["sandboxed"], result["reproduced"]) == (True, True)

    def test_the_sandbox_has_the_python_of_the_failure(self, own):
        def ask_for_another_python(data):
            with_code(data, "import sys\nassert sys.version_info[:2] == (3, 12)\n")
            data["solution"]["python"] = "3.12"

        assert partita_json("replay", edited(own, ask_for_another_python), status=1)["reproduced"]

    def test_direct_mode_is_refused(self, own):
        def make_direct(data):
            with_code(data, "# more\n")
            data["scenario"]["network"], data["backend"] = {"mode": "direct"}, "compose"

        assert "--trust" in partita("replay", edited(own, make_direct), status=2).stderr
