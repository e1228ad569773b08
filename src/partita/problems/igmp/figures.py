"""Who asks, who is a member and what routers list, for reports and sweeps."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from partita.kit import History
from partita.kit.figures import Caption, Figure, Phase, Reading, means
from partita.problems.igmp.hosts import memberships
from partita.problems.igmp.run import GENERAL, named, read_run


def figures(history: History) -> Iterator[Figure]:
    run = read_run(history)
    for log in run.hosts:
        groups: set[int] = set()
        for call in log.calls:
            if call.name == "Join":
                groups.add(call.body.group)
            else:
                groups.discard(call.body.group)
            listed = ", ".join(map(str, sorted(groups)))
            yield Phase(call.at, log.node, f"in group {listed}" if listed else "")
    for log in run.routers:
        entries: set[tuple[str, int]] = set()
        for event in log.reports:
            before = len(entries)
            if event.body.listed:
                entries.add((event.body.link, event.body.group))
            else:
                entries.discard((event.body.link, event.body.group))
            listed = ", ".join(f"{group} on {link}" for link, group in sorted(entries))
            yield Phase(
                event.at, log.node, f"lists {listed}" if listed else "", strong=bool(listed)
            )
            for count in (before, len(entries)):
                yield Reading("Groups listed", f"router {log.node}", event.time, count)
        for event in named(log.sent, "Query"):
            yield Caption(
                event.at, f"group {event.body.group}?" if event.body.group else "any group?"
            )
            if event.body.group == GENERAL:
                yield Reading("Querier (id)", event.link, event.time, log.node, style="dots")


def measures(history: History) -> dict[str, float]:
    run = read_run(history)
    left_s = defaultdict[tuple[int, int], list[float]](list)
    for log in run.hosts:
        for membership in memberships(log):
            left_s[log.node, membership.group].append(min(membership.left_s, log.crashed_s))
    latencies = []
    for log in run.routers:
        for event in log.reports:
            hosts = link.members if (link := run.links.get(event.body.link)) else ()
            left = [
                each
                for host in hosts
                for each in left_s[host, event.body.group]
                if each <= event.time
            ]
            if left and not event.body.listed:
                latencies.append((event.time - max(left)) / run.second_s)
    sent = Counter(event.name for log in run.logs for event in log.sent)
    found = means({"leave latency (protocol s)": latencies})
    return found | {"queries": sent["Query"], "reports": sent["Report"]}
