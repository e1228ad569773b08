"""`doctor` shares Docker with other tests and with its user, so each test names what it made."""

import secrets
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from partita.cluster import images, inventory, old_images
from partita.cluster.claim import Claim
from partita.cluster.docker_engine import client
from partita.cluster.machines import state_folder
from tests.support import REAL_BACKENDS, eventually, leftovers, partita, partita_json


def doctor(*names, clean=False):
    return partita_json("doctor", *["--clean"] * clean, *(f"--only={name}" for name in names))


def seen(name):
    return [(each.state, each.ours) for each in inventory.find_clusters() if each.name == name]


@pytest.mark.parametrize("backend", REAL_BACKENDS)
def test_a_run_is_a_stray_once_its_harness_and_reaper_are_gone(start, backend, monkeypatch):
    Path("s.yaml").write_text(
        "algorithm: bully\nnodes: 2\nduration: 5m\nfaults: [{at: 0s, pause: 1}]"
    )
    harness = start("run", "s.yaml", "--backend", backend)
    harness.await_part("paused")
    name = harness.name
    harness.await_reaper().kill()
    report = doctor(name, clean=True)
    assert ([each["name"] for each in report["in_progress"]], report["removed"]) == ([name], [])

    harness.kill()
    harness.wait()
    before = leftovers(name)
    said = partita("doctor", "--only", name).stdout
    assert f"Stray: {name}" in said
    assert f"`partita doctor --clean --only {name}`" in said
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("partita.cluster.machines.user_state_path", lambda _: Path.cwd())
        inventory.remove_stray(name)
        assert seen(name) == [("stray", False)]
    assert len(leftovers(name)) == len(before)

    assert doctor(name, clean=True)["removed"] == [name]
    harness.assert_leaves_nothing()


@pytest.mark.parametrize("loss", ["hub", "folder"])
def test_a_standing_cluster_is_a_stray_once_its_hub_is_out_of_reach(start, cluster_name, loss):
    harness = start("up", "lcr", "--nodes", 2, "--backend", "process")
    assert harness.wait() == 0
    inventory.remove_stray(cluster_name)
    assert seen(cluster_name) == [("standing", True)]
    if loss == "hub":
        harness.processes("cluster.hub")[0].kill()
    else:
        shutil.rmtree(state_folder(cluster_name))
    eventually(lambda: seen(cluster_name), [("stray", True)])
    inventory.remove_stray(cluster_name)
    assert leftovers(cluster_name) == []


@pytest.mark.docker
@pytest.mark.parametrize(
    ("owner", "state", "ours"),
    [
        ({}, "stray", True),
        ({"user": "someone-else"}, "stray", False),
        ({"host": "another-host"}, "unknown", False),
        (None, "unknown", False),
    ],
)
def test_a_lone_network_is_removed_only_if_it_is_ours(cluster_name, owner, state, ours):
    labels = {"partita.cluster": cluster_name}
    if owner is not None:
        claim = Claim.new(cluster_name, standing=False)
        # A later process has the harness's pid.
        claim = replace(claim, owner=replace(claim.owner, **owner), harness_start_s=-10)
        labels["partita.claim"] = str(claim)
    network = client().api.create_network(cluster_name, labels=labels)["Id"]
    assert seen(cluster_name) == [(state, ours)]
    inventory.remove_stray(cluster_name)
    assert bool(client().api.networks(ids=[network])) != ours


@pytest.mark.docker
def test_old_images_go_and_all_others_stay(build_image, cluster_name):
    old, cache, used, base = (
        build_image(f"partita-{name}:{secrets.token_hex(6)}")
        for name in ("node", "solution", "node", "node")
    )
    users = build_image(f"partita-lab:v{secrets.token_hex(3)}", base=base)
    client().api.create_container(used, "true", labels={"partita.cluster": cluster_name})
    kept = [used, base, users, images.node_image(print)]
    assert {each.tag for each in old_images.find()} & {old, cache, *kept} == {old, cache}

    assert [each["tag"] for each in doctor(old, cache)["old_images"]] == [old, cache]
    assert doctor(old, cache, clean=True)["removed"] == [old, cache]
    assert [tag for tag in (old, cache, *kept) if client().images.list(tag)] == kept
    assert "no cluster or old image" in partita("doctor", "--only", users, status=2).stderr
