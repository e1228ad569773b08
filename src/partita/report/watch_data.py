"""Gathers what `watch` shows: a cluster's status, and its rates between two samples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar, get_args

from partita.cluster.wire import Overview
from partita.model.codec import decode_event
from partita.model.trace import DropReason, Failure, Log
from partita.report.status import status_data
from partita.report.text import log_line
from partita.standing.cluster import StandingCluster

K = TypeVar("K")


def watch_data(standing: StandingCluster, before: Overview, now: Overview) -> dict[str, Any]:
    seconds, old, new = now.status.time_s - before.status.time_s, before.traffic, now.traffic

    def rate(earlier: Mapping[K, int], later: Mapping[K, int], key: K) -> float:
        return round((later.get(key, 0) - earlier.get(key, 0)) / seconds, 2) if seconds else 0

    known = () if standing.scenario.own_protocol else standing.algorithm.contract.peer_messages
    data = status_data(replace(standing, status=now.status))
    for node in data["nodes"]:
        node["sent_per_second"] = rate(old.sent, new.sent, node["id"])
        node["received_per_second"] = rate(old.received, new.received, node["id"])
        node["open_calls"] = new.open_calls[node["id"]]
    return data | {
        "faults": [str(fault) for fault in now.faults],
        "types": {
            name: {"total": new.types.get(name, 0), "per_second": rate(old.types, new.types, name)}
            for name in dict.fromkeys([*known, *sorted(new.types)])
        },
        "dropped": {
            why: {
                "total": new.dropped.get(why, 0),
                "per_second": rate(old.dropped, new.dropped, why),
            }
            for why in get_args(DropReason)
        },
        "in_flight": new.in_flight,
        "held": new.held,
        "lines": [
            {
                "time": round(event.time, 3),
                "node": line.node,
                "kind": {Log: "log", Failure: "failure"}.get(type(event), "fault"),
                "text": line.text,
            }
            for event in map(decode_event, now.lines)
            if (line := log_line(event))
        ],
    }
