"""Runs small nodes against the probe contract, on any backend."""

from contextlib import contextmanager
from functools import partial
from textwrap import dedent, indent

from partita.model.trace import Deliver, Report, Send
from partita.problems import find
from partita.runner.cluster import ClusterRunner
from partita.runner.experiment import run_trial
from tests.support import of_kind, solution, trial

HEAD = """\
import asyncio
from course.protos.probe_pb2 import Ask, Note, Ping, Poked, Pong, Told
from partita import Node

class Quiet(Node):
    def poke(self, request): return Poked()
    def on_ping(self, sender, message): pass
    def note(self, *words): self.report(Note(text=" ".join(map(str, words))))

class Probe(Quiet):
"""
FIRST_LINE = HEAD.count("\n") + 1


def node(methods, **helpers):
    return solution(HEAD + indent(dedent(methods).strip(), "    "), **helpers)


@contextmanager
def prober(backend):
    """Real backends keep one cluster for as long as runs pass, as `check` does."""
    real = "process" if backend == "lockstep" else backend
    with ClusterRunner(real, [1, 2, 3, 4], lambda text: None) as runner:
        play = {"sim": partial(run_trial, backend="sim"), "lockstep": runner.run_in_lockstep}

        def probe(methods, *steps, verdict="pass", helpers=None, **scenario):
            scenario = {"algorithm": "probe", "nodes": 3, "workload": {"steps": steps}, **scenario}
            run, source = trial(**scenario), node(methods, **helpers or {})
            outcome = play.get(backend, runner.run)(run, source)
            assert outcome.judgement.verdict == verdict, outcome.judgement
            return outcome

        yield probe


def notes(outcome, node):
    note = find("probe").contract.reports["Note"]
    return [note.FromString(report.data).text for report in of_kind(outcome, Report, node=node)]


def pings(outcome, source, target, kind=Deliver):
    """The number in each Ping from `source` that met that kind of event at `target`."""
    ping = find("probe").contract.peer_messages["Ping"]
    sent = {send.message: send for send in of_kind(outcome, Send, node=source, type="Ping")}
    met = [event.message for event in of_kind(outcome, kind, node=target)]
    return [ping.FromString(sent[message].data).n for message in met if message in sent]
