"""A resolver that does not answer must not keep a server from starting."""

import os
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from partita.report.page.live import LiveServer
from tests.support import partita, partita_json

NO_RESOLVER = """
import socket

def refuse(*arguments):
    raise SystemExit("looked up a name")

socket.getfqdn = socket.gethostbyaddr = socket.getnameinfo = refuse
"""


def test_the_hub_and_the_nodes_serve_metrics_without_looking_up_their_names(cluster_name):
    Path("sitecustomize.py").write_text(NO_RESOLVER)
    env = os.environ | {"PYTHONPATH": str(Path.cwd())}
    partita("up", "lcr", "--nodes", 2, "--backend", "process", env=env)
    status = partita_json("status")
    for server in (status, *status["nodes"]):
        with build_opener(ProxyHandler({})).open(server["metrics"]) as page:
            assert b"partita_messages_" in page.read()


def test_the_live_page_starts_without_looking_up_its_name(monkeypatch):
    monkeypatch.delattr("socket.getfqdn")
    with LiveServer(0, look=None) as server:
        assert server.url.startswith("http://127.0.0.1:")
