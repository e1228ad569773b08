"""A user's own Docker settings do not stop a cluster."""

import json
import os
from base64 import b64encode
from io import BytesIO
from pathlib import Path

import pytest

from partita.cluster import docker_engine, images, python_image
from partita.cluster.interpreters import OWN_PYTHON
from partita.model.errors import MachineError
from tests.grading.classroom import write
from tests.support import partita

pytestmark = pytest.mark.docker

HELPERS = {
    "failing": "echo locked; exit 1",
    "babbling": "echo not json",
    "working": """[ "$1" = list ] && echo '{"a.example": "me"}' && exit
        echo '{"Username": "me", "Secret": "word"}'""",
}


@pytest.fixture
def configure(monkeypatch, tmp_path):
    write("bin", {f"docker-credential-{k}": f"#!/bin/sh\n{v}\n" for k, v in HELPERS.items()})
    for helper in Path("bin").iterdir():
        helper.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path / "docker"))

    def client(**settings):
        write("docker", {"config.json": json.dumps(settings)})
        return docker_engine.client.__wrapped__()

    return client


@pytest.mark.parametrize("helper", ["gone", "failing", "babbling"])
def test_a_broken_credential_helper_stops_no_build(configure, helper):
    api = configure(credsStore=helper, credHelpers={"a.example": helper}).api
    steps = api.build(fileobj=BytesIO(b"FROM scratch\nCOPY missing /"), decode=True)
    assert "missing" in list(steps)[-1]["error"]


def test_the_logins_that_work_are_still_used(configure):
    logins = configure(
        credsStore="gone",
        credHelpers={"a.example": "working", "b.example": "failing"},
        auths={"c.example": {"auth": b64encode(b"you:word").decode()}},
    ).api._auth_configs
    assert set(logins.get_all_credentials()) == {"a.example", "c.example"}
    assert logins.resolve_authconfig("c.example")["username"] == "you"
    assert logins.resolve_authconfig(None) is None
    stored = configure(credsStore="working").api._auth_configs
    assert stored.get_all_credentials()["a.example"]["Password"] == "word"


@pytest.mark.parametrize("login", [{"auth": ""}, "word"])
def test_a_damaged_login_is_named(configure, login):
    with pytest.raises(MachineError, match=r"config\.json, are damaged"):
        configure(auths={"a.example": login})


@pytest.mark.parametrize("driver", ["local", "none"])
def test_an_image_is_understood_under_any_log_driver(monkeypatch, driver):
    image, api = images.node_image(print), docker_engine.client().api
    create = api.create_container

    def as_that_daemon_would(**options):
        options["host_config"].setdefault("LogConfig", {"Type": driver})
        return create(**options)

    monkeypatch.setattr(api, "create_container", as_that_daemon_would)
    assert python_image._describe(image)[0] == OWN_PYTHON


def test_compose_is_not_given_the_users_platform(monkeypatch):
    monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", "linux/s390x")
    assert "DOCKER_DEFAULT_PLATFORM" not in docker_engine.compose_environment()


@pytest.mark.soak
def test_a_cluster_runs_under_all_of_them(configure, monkeypatch):
    configure(credsStore="gone", credHelpers={"a.example": "failing"})
    monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", "linux/s390x")
    write(".", {"ring.yaml": "algorithm: lcr\nnodes: 2\n"})
    assert "credential" not in partita("run", "ring.yaml", "--backend", "compose").text


def test_a_nodes_image_has_its_user_and_time_zones():
    ask = "import pwd, zoneinfo; print(pwd.getpwuid(65534)[0], zoneinfo.ZoneInfo('Asia/Tokyo'))"
    said = docker_engine.client().containers.run(
        images.node_image(print),
        ["python3", "-c", ask],
        remove=True,
        network_mode="none",
        log_config={"type": "json-file"},
    )
    assert said.split() == [b"nobody", b"Asia/Tokyo"]
