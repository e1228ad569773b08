"""The lab on binding: a client finds a server through a directory and a daemon."""

from collections.abc import Iterator
from statistics import fmean
from typing import Annotated, Literal

from partita.kit import (
    Algorithm,
    Display,
    Duration,
    Field,
    History,
    Model,
    Parameters,
    Problem,
    Search,
    Word,
    calls_return,
)
from partita.kit.figures import Caption, Edge, Figure, Phase, Reading
from partita.kit.overlay import knowledge
from partita.problems import files
from partita.problems.rpc_binding import client_checks, cost, hosts, server_checks
from partita.problems.rpc_binding.exchanges import code_name, remote_calls_of
from partita.problems.rpc_binding.exports import exports_of
from partita.problems.rpc_binding.workload import BindingWorkload
from partita.v1.rpc_binding import rpc_binding_pb2

_SERVICES = rpc_binding_pb2.DESCRIPTOR.services_by_name


class Params(Parameters):
    timeout: Annotated[Duration, Field(ge=0.025)] = 0.5
    """Longer than any round trip."""
    discovery: Annotated[Literal["known", "broadcast"], Word] = "known"
    """Whether a client knows the directory's address, or finds it by broadcast."""


def _figures(history: History) -> Iterator[Figure]:
    for export in exports_of(history):
        ports = ", ".join(str(offer.port) for offer in export.offers.values())
        yield Phase(export.at, export.server, f"at {ports}" if ports else "")
    # By client and interface: since which position it is bound to which server.
    bound: dict[tuple[int, str], tuple[int, int]] = {}
    for call in remote_calls_of(history):
        yield Phase(call.at, call.node, "calls" if call.question else "replays", strong=True)
        if not call.returned_at:
            continue
        yield Phase(call.returned_at, call.node)
        yield Caption(call.returned_at, code_name(call.answer.code))
        if call.question and (basis := call.basis):
            time_s, series = history.events[call.at].time, f"node {call.node}"
            yield Reading("Messages of a call", series, time_s, call.messages, style="dots")
            key, server = (call.node, call.question.interface), basis.asked.to
            since, before = bound.setdefault(key, (call.returned_at, server))
            if before != server:
                yield Edge(since, call.returned_at, call.node, before, "binding", "strong")
                bound[key] = call.returned_at, server
    for (node, _), (since, server) in bound.items():
        yield Edge(since, None, node, server, "binding", "strong")


def _measures(history: History) -> dict[str, float]:
    calls = [call for call in remote_calls_of(history) if call.question and call.returned_at]
    if not calls:
        return {}
    reached = [call.answer.code != rpc_binding_pb2.UNAVAILABLE for call in calls]
    return {
        "messages per call": fmean(call.messages for call in calls),
        "calls that reached a server (%)": 100 * fmean(reached),
    }


RPC_BINDING = Problem(
    name="rpc-binding",
    service=_SERVICES["Application"],
    workload=BindingWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Export", "Ask", "Replay"}),
    display=Display(_figures, _measures),
)

_SERVICE = _SERVICES["Binding"]
_MODEL = Model(
    topology=hosts.topology,
    topology_name="a directory, hosts and clients",
    knows="contact",
    fifo=True,
    round_trip="timeout",
    tolerates=frozenset({"crash", "restart"}),
    min_nodes=4,
)

ALGORITHM = Algorithm(
    name="rpc-binding",
    title="Binding a client to a server",
    problem=RPC_BINDING,
    service=_SERVICE,
    model=_MODEL,
    cost="6 for a first call (8 with a challenge), 2 afterwards",
    properties=(
        *server_checks.GUARDS,
        server_checks.secrecy,
        client_checks.integrity,
        client_checks.binding,
        client_checks.discovery.only_if(
            "`discovery` is `broadcast`", lambda params: params["discovery"] == "broadcast"
        ),
        knowledge(_MODEL, _SERVICE, "daemon", "daemons", "server"),
        client_checks.availability,
        calls_return("liveness", "Every call returns, whoever is down."),
        cost.message_cost,
    ),
    settle_s=lambda scenario: (len(scenario.nodes) + 8) * scenario.params["timeout"],
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    params=Params,
    search=Search(
        params=[{}, {"discovery": "broadcast"}, {"timeout": 4.0}],
        nodes=(4, 8),
        runs={"calm": 200, "reordered": 100, "crashes": 300, "restarts": 1_000},
        real_runs=12,
        favoured_nodes=5,
    ),
)
