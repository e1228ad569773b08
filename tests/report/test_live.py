import signal
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest

from partita.engine.recent import RecentEvents
from partita.model.faults import Fault
from partita.model.limits import RECENT_BYTES, RECENT_EVENTS
from partita.model.trace import Inject, Lift, Log, Report, Send
from tests.report.page import Page
from tests.support import partita


@pytest.mark.browser
def test_the_page_grows_with_the_cluster(browser, cluster_name):
    partita("up", "ricart-agrawala", "--nodes", 3, "--backend", "process")
    partita("call", 1, "Acquire")
    command = [sys.executable, "-m", "partita", "report", "--live"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        try:
            url, page = server.stdout.readline().strip(), Page(browser)
            sockets = psutil.Process(server.pid).net_connections()
            assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
            with pytest.raises(HTTPError, match="404"):
                build_opener(ProxyHandler({})).open(url.rsplit("/", 2)[0] + "/")

            browser.get(url)
            assert page.count(".arrow") == 4, "it holds what came before it was started"
            assert page.texts("#map .node title")[0] == "node 1 holds the lock"
            partita("crash", 3)
            page.until(lambda: page.count(".band.crash") == 1)
            partita("down")
            assert server.wait(60) == 0
            page.until(lambda: page.text("#verdict") == "■ stopped")
        finally:
            server.kill()
            browser.get("about:blank")


def test_without_a_cluster_it_says_how_to_start_one(cluster_name):
    assert "no cluster is up" in partita("report", "--live", status=2).text


def test_recent_events_are_bounded_and_keep_what_still_holds():
    recent, cut = RecentEvents(), Fault("cut", link=(1, 2), lasts_s=1)
    holding = [Report(0, 1, "Leader", b"2"), Inject(0, Fault("crash", 3))]
    split = Inject(0, Fault("partition", groups=((1,),)))
    lasting = Inject(0, Fault("cut", link=(1, 2)))
    past = [Inject(0, Fault("loss", rate=0.5)), Inject(0, Fault("heal")), lasting, Inject(0, cut)]
    lines = [Log(1, 1, str(number)) for number in range(RECENT_EVENTS)]
    for event in [Report(0, 1, "Leader", b"1"), *holding, *past, split, Lift(0, cut), *lines]:
        recent.add(event)
    assert recent.events() == [*holding, lasting, split, *lines]
    assert recent.after(recent.count - 2) == lines[-2:]
    assert recent.after(0) is None

    for number in range(3):
        recent.add(Send(2, 1, 2, number, "Large", bytes(RECENT_BYTES // 2)))
    assert [event.message for event in recent.events()[4:]] == [1, 2]
