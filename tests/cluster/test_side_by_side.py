"""Clusters keep to themselves, and to 127.0.0.1."""

from ipaddress import ip_address

import grpc
import psutil
import pytest

from partita.cluster import lifecycle
from partita.cluster.docker_engine import client
from partita.node import channel
from tests.support import REAL_BACKENDS, leftovers, partita, partita_json


def listening_hosts(harness, name):
    hosts = [
        ip_address(connection.laddr.ip)
        for process in harness.processes()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    if lifecycle.find(name).backend == "compose":
        containers = client().api.containers(filters={"label": f"partita.cluster={name}"})
        hosts += [ip_address(p["IP"]) for c in containers for p in c["Ports"] if "PublicPort" in p]
    return {str(getattr(host, "ipv4_mapped", None) or host) for host in hosts}


def states(name):
    return [node["state"] for node in partita_json("status", "--name", name)["nodes"]]


@pytest.mark.parametrize("backend", REAL_BACKENDS)
def test_two_clusters_side_by_side(start, backend, cluster_name):
    first, second = cluster_name, f"{cluster_name}x"
    ups = {
        n: start("up", "lcr", "--nodes=2", "--backend", backend, "--name", n)
        for n in (first, second)
    }
    for name, harness in ups.items():
        harness.name = name
    for name, harness in ups.items():
        assert harness.wait() == 0
        assert listening_hosts(harness, name) == {"127.0.0.1"}

    with grpc.insecure_channel(lifecycle.find(second).address, channel.OPTIONS) as hub:
        control = hub.stream_stream(f"/{channel.SERVICE}/Control")
        for metadata in ((), ((channel.SECRET_KEY, lifecycle.find(first).token),)):
            refusal = control(iter(()), metadata=metadata, timeout=30)
            assert refusal.code() == grpc.StatusCode.UNAUTHENTICATED

    partita("crash", 1, "--name", first)
    assert states(first) == ["crashed", "running"]
    partita("down", "--name", first)
    assert leftovers(first) == []
    assert states(second) == ["running", "running"]
