"""Who asks, who is a member and what routers list, for reports and sweeps."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading
from partita.problems.igmp.hosts import stays
from partita.problems.igmp.run import GENERAL, only, run_of


def figures(history: History) -> Iterator[Figure]:
    run = run_of(history)
    for life in run.hosts:
        groups: set[int] = set()
        for call in life.calls:
            (groups.add if call.name == "Join" else groups.discard)(call.body.group)
            listed = ", ".join(map(str, sorted(groups)))
            yield Phase(call.at, life.node, listed and f"in group {listed}")
    for life in run.routers:
        entries: set[tuple[str, int]] = set()
        for act in life.reports:
            before = len(entries)
            (entries.add if act.body.listed else entries.discard)((act.body.link, act.body.group))
            listed = ", ".join(f"{group} on {link}" for link, group in sorted(entries))
            yield Phase(act.at, life.node, listed and f"lists {listed}", strong=bool(listed))
            for count in (before, len(entries)):
                yield Reading("Groups listed", f"router {life.node}", act.time, count)
        for act in only(life.sent, "Query"):
            yield Caption(act.at, f"group {act.body.group}?" if act.body.group else "any group?")
            if act.body.group == GENERAL:
                yield Reading("Querier (id)", act.link, act.time, life.node, style="dots")


def measures(history: History) -> dict[str, float]:
    run, gone = run_of(history), defaultdict[tuple[int, int], list[float]](list)
    for life in run.hosts:
        for stay in stays(life):
            gone[life.node, stay.group].append(min(stay.left_s, life.ended_s))
    latencies = []
    for life in run.routers:
        for act in life.reports:
            hosts = link.members if (link := run.links.get(act.body.link)) else ()
            left = [t for host in hosts for t in gone[host, act.body.group] if t <= act.time]
            if left and not act.body.listed:
                latencies.append((act.time - max(left)) / run.second_s)
    sent = Counter(act.name for life in (*run.hosts, *run.routers) for act in life.sent)
    found = {"leave latency (protocol s)": fmean(latencies)} if latencies else {}
    return found | {"queries": sent["Query"], "reports": sent["Report"]}
