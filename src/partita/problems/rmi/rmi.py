"""The lab on remote method invocation: a registry, proxies and objects that move."""

from collections.abc import Iterator, Sequence
from math import inf
from statistics import fmean

from partita.kit import (
    Algorithm,
    Display,
    History,
    Model,
    Problem,
    Search,
    calls_return,
    message_cost,
)
from partita.kit.figures import Caption, Edge, Figure, Phase, Reading
from partita.kit.overlay import knowledge
from partita.kit.text import plural
from partita.kit.topology import Topology
from partita.problems import files
from partita.problems.rmi import checks
from partita.problems.rmi.object_calls import object_calls_of
from partita.problems.rmi.programs import roles
from partita.problems.rmi.workload import ObjectWorkload
from partita.v1.rmi import rmi_pb2

_SERVICES = rmi_pb2.DESCRIPTOR.services_by_name
_LIMIT = "2 per call, 4 per `Move` or `add_to_link`, and 2 for each move that a proxy must follow"
_MOST_SHOWN = 4


def _around_the_registry(ids: Sequence[int]) -> Topology:
    return Topology({ids[0]: (), **dict.fromkeys(ids[1:], (ids[0],))}, roles(ids))


def _has_a_limit(history: History) -> str | None:
    if all(call.returned_at and call.detours < inf for call in object_calls_of(history).all):
        return None
    return "a call met a Move or a set_link, or never returned"


def _allowance(history: History) -> tuple[int, str]:
    calls = object_calls_of(history).all
    detours = sum(call.detours for call in calls)
    most = sum(4 if call.verb in ("Move", "add_to_link") else 2 for call in calls) + 2 * detours
    return int(most), f"{plural(len(calls), 'call')} and {plural(int(detours), 'move')} to follow"


def _figures(history: History) -> Iterator[Figure]:
    held: dict[int, dict[str, None]] = {}
    homes: dict[str, int] = {}
    for call in sorted(object_calls_of(history).all, key=lambda call: call.returned_at or 0):
        if not (call.returned_at and call.remote) or call.outcome.error:
            continue
        if call.verb in ("Create", "Move"):
            name, stays = call.subject, call.remote.stays
            left = homes.get(name, call.node)
            homes[name] = next((each.server for each in stays if each.since == call.at), call.node)
            held.setdefault(left, {}).pop(name, None)
            held.setdefault(homes[name], {})[name] = None
            for server in sorted({left, homes[name]}):
                names = held[server]
                shown = ", ".join(names) if len(names) <= _MOST_SHOWN else f"{len(names)} objects"
                yield Phase(call.returned_at, server, f"has {shown}" if shown else "")
            if call.verb == "Move":
                yield Edge(call.at, call.returned_at, call.node, homes[name], "move", "dashed")
        elif call.adds and call.target and call.holders:
            yield Caption(call.returned_at, str(call.outcome.total))
            yield Edge(call.at, call.returned_at, call.node, call.holders[0], "call", "strong")
            time_s = history.events[call.returned_at].time
            added = call.outcome.total - call.target.first_total
            yield Reading("Added so far", call.target.name, time_s, added)


def _measures(history: History) -> dict[str, float]:
    adds = ("add", "add_to_link")
    times = [each.took_s for each in history.returns("Invoke") if each.call.request.method in adds]
    return {"call time (ms)": 1000 * fmean(times)} if times else {}


RMI = Problem(
    name="rmi",
    service=_SERVICES["Program"],
    workload=ObjectWorkload,
    handout=files.problem(__file__),
    waits_in=frozenset({"Create", "Move", "Find", "Invoke"}),
    display=Display(_figures, _measures),
)

_SERVICE = _SERVICES["Remote"]
_MODEL = Model(
    topology=_around_the_registry,
    topology_name="a registry, servers and clients",
    knows="contact",
    min_nodes=3,
)

ALGORITHM = Algorithm(
    name="rmi",
    title="Remote method invocation",
    problem=RMI,
    service=_SERVICE,
    model=_MODEL,
    cost="2 per call, and 2 more for each server that the object has left",
    properties=(
        *checks.SAFETY,
        knowledge(_MODEL, _SERVICE, "server", "to"),
        calls_return("liveness", "Every call returns."),
        message_cost(_LIMIT, _allowance).needing(_has_a_limit),
    ),
    settle_s=5.0,
    reference=files.reference(__file__),
    handout=files.handout(__file__),
    search=Search(
        nodes=(4, 7),
        runs={"calm": 200, "reordered": 600, "stalled": 700},
        favoured_nodes=5,
        alike_ids=True,
    ),
)
