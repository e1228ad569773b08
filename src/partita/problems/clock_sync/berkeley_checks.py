"""Checks Berkeley's promises, from what the nodes read before and after each round."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from operator import attrgetter

from partita.kit import CheckResult, Finding, History, Scenario, kept_if, safety
from partita.kit.text import name_nodes
from partita.problems.clock_sync.sync_log import ROUNDING_S, ClockRead, Sync, sync_log
from partita.problems.clock_sync.text import format_error, format_seconds

_MOST_READS_SHOWN = 8


def source_of_utc(scenario: Scenario) -> int | None:
    """Returns the master if it has true time, as it does in mode `utc`."""
    return scenario.nodes[0] if scenario.params["mode"] == "utc" else None


@dataclass(frozen=True)
class _Round:
    """One Sync of the master, with the readings that show its effect."""

    sync: Sync
    before: dict[int, ClockRead]
    """Each node's last reading before it."""
    after: list[ClockRead]
    """The readings made once it had taken effect, at nodes that had run all the while."""
    wander_s: float
    """The most that any machine's clock moved against true time, from the first to the last."""

    def round_trip_s(self, node: int) -> float:
        return max(0, self.sync.round_trips.get(node, 0))


def _undisturbed_rounds(history: History) -> Iterator[_Round]:
    """Yields the rounds that returned, and that began after all earlier ones had taken effect."""
    log, timeout_s = sync_log(history), history.params["timeout"]
    clocks = log.clocks
    syncs = [sync for sync in log.syncs if sync.node == history.nodes[0]]
    between = _reads_between(syncs, log.reads, timeout_s)
    busy_until_at, quiet_from_s = -1, -inf
    for index, sync in enumerate(syncs):
        undisturbed = sync.began_at > busy_until_at and sync.began_s >= quiet_from_s
        busy_until_at = max(busy_until_at, sync.ended_at)
        quiet_from_s = max(quiet_from_s, sync.ended_s + timeout_s)
        before = {
            read.node: read
            for read in between[index]
            if clocks.was_running(read.node, read.at, sync.began_at)
        }
        after = [
            read
            for read in between[index + 1]
            if clocks.was_running(read.node, sync.began_at, read.at)
            and read.node not in sync.excused
        ]
        if undisturbed and sync.result is not None and after:
            since_s = min((read.began_s for read in before.values()), default=sync.began_s)
            wander_s = max(clocks.wander_s(n, since_s, after[-1].ended_s) for n in history.nodes)
            yield _Round(sync, before, after, wander_s)


def _reads_between(
    syncs: list[Sync], reads: list[ClockRead], timeout_s: float
) -> list[list[ClockRead]]:
    """Groups the readings by how many Syncs began before them.

    It leaves out those made before the latest Sync was sure to have taken effect.
    """
    groups: list[list[ClockRead]] = [[] for _ in range(len(syncs) + 1)]
    begun = 0
    for read in reads:
        while begun < len(syncs) and syncs[begun].began_at < read.at:
            begun += 1
        last = syncs[begun - 1] if begun else None
        if not last or (read.began_at > last.ended_at and read.began_s >= last.ended_s + timeout_s):
            groups[begun].append(read)
    return groups


@safety("skew")
def skew(history: History) -> CheckResult:
    """After a round, two live nodes differ by at most half of each one's round trip, plus drift."""
    tested = False
    for round in _undisturbed_rounds(history):
        if finding := _too_far_apart(history, round):
            return finding
        tested = tested or len({read.node for read in round.after}) > 1
    return kept_if(tested, "no round was followed by readings of two nodes")


def _too_far_apart(history: History, round: _Round) -> Finding | None:
    sync, one_way = round.sync, history.params["mode"] == "utc"
    utc_flight_s = history.params["timeout"] + sync.ended_s - sync.began_s

    def allowed_s(read: ClockRead) -> float:
        flight_s = utc_flight_s if one_way and read.node != sync.node else 0
        measuring_s = flight_s + round.round_trip_s(read.node) / 2 + read.uncertainty_s
        return measuring_s + 2 * round.wander_s + ROUNDING_S / 2

    fast = max(round.after, key=lambda read: read.error_s - allowed_s(read))
    slow = min(round.after, key=lambda read: read.error_s + allowed_s(read))
    most_s = allowed_s(fast) + allowed_s(slow)
    if (skew_s := fast.error_s - slow.error_s) > most_s:
        why = "the time that a Utc can take" if one_way else _causes_of_skew(sync, fast, slow)
        where = format_error(skew_s, f"node {slow.node}", beside=most_s)
        return Finding(
            f"after a round, node {fast.node} was {where}, "
            f"but at most {format_seconds(most_s, beside=skew_s)} can come from {why}",
            (sync.ended_at, fast.at, slow.at),
        )
    return None


def _causes_of_skew(sync: Sync, *reads: ClockRead) -> str:
    members = sorted({read.node for read in reads} - {sync.node})
    halves = [
        f"half the round trip to node {node} ({format_seconds(sync.round_trips[node])})"
        for node in members
        if node in sync.round_trips
    ]
    causes = " and ".join(["drift", *halves])
    if left_out := [node for node in members if node not in sync.round_trips]:
        return f"{causes}. The master gave no round trip for live {name_nodes(left_out)}"
    return causes


@safety("average")
def average(history: History) -> CheckResult:
    """Nodes start from their machines' clocks. A round moves the master to the average of those
    that answered, without outliers. In mode `utc` the master stays as it is."""
    if finding := _moved_without_cause(history):
        return finding
    master = history.nodes[0]
    tested = False
    for round in _undisturbed_rounds(history):
        if not any(read.node == master for read in round.after):
            continue
        if history.params["mode"] == "utc":
            return None
        if {master, *round.sync.round_trips} <= round.before.keys():
            if finding := _master_off_average(round, history.params["tolerance"]):
                return finding
            tested = True
    return kept_if(tested, "no round had readings from before and after it")


def _moved_without_cause(history: History) -> Finding | None:
    """Finds a node that left its machine's clock before any round, or as the source of UTC."""
    log, source = sync_log(history), source_of_utc(history.scenario)
    clocks = log.clocks
    first_round_at = log.syncs[0].began_at if log.syncs else inf
    if not history.from_boot:  # A load does not know the corrections that it begins with.
        first_round_at = 0
    for read in log.reads:
        node = read.node
        if read.at >= first_round_at and node != source:
            continue
        # In a load, the source's first reading has its machine's error in it already.
        machine_error_s = clocks.error_s(node, read.began_s) if history.from_boot else 0
        moved_s = read.error_s - machine_error_s
        most_s = (
            read.uncertainty_s + clocks.boot_lag_s(node) + clocks.wander_s(node, 0, read.ended_s)
        )
        if abs(moved_s) > most_s + ROUNDING_S:
            when = "though it is the source of UTC" if node == source else "before any round"
            where = format_error(moved_s, "its machine's clock")
            return Finding(f"node {node} was {where} {when}", (read.at,))
    return None


def _master_off_average(round: _Round, tolerance_s: float) -> Finding | None:
    master = round.sync.node
    heard = {master, *round.sync.round_trips}
    reads = sorted((round.before[node] for node in heard), key=attrgetter("error_s"))
    errors = [read.error_s for read in reads]
    doubts = [
        read.uncertainty_s + round.round_trip_s(read.node) / 2 + 3 * round.wander_s
        for read in reads
    ]
    if inliers := _inliers(errors, tolerance_s, 2 * max(doubts) + ROUNDING_S):
        counted = sorted(read.node for read in reads[inliers])
        low_s = high_s = sum(errors[inliers]) / len(counted)
        doubt_s = sum(doubts[inliers]) / len(counted)
        goal = f"the average of {name_nodes(counted)}"
        if outliers := sorted(heard.difference(counted)):
            goal += f" (too far off to count: {name_nodes(outliers)})"
    else:
        low_s, high_s = errors[0], errors[-1]
        doubt_s = max(doubts)
        goal = "every clock that it had heard"
    for read in round.after:
        miss_s = read.error_s - min(max(read.error_s, low_s), high_s)
        most_s = doubt_s + read.uncertainty_s + round.wander_s + ROUNDING_S
        if read.node == master and not abs(miss_s) <= most_s:  # A NaN is too far off as well.
            where = format_error(miss_s, goal, beside=most_s)
            most = format_seconds(most_s, beside=miss_s)
            return Finding(
                f"after a round, the master, node {master}, was {where}, "
                f"but at most {most} can come from drift and the round trips",
                (*sorted(each.at for each in reads[:_MOST_READS_SHOWN]), read.at),
            )
    return None


def _inliers(errors: Sequence[float], tolerance_s: float, doubt_s: float) -> slice | None:
    """Returns which of these sorted errors count, if all sensible rules for outliers agree."""
    first = 0
    for end in range(1, len(errors) + 1):
        if end == len(errors) or errors[end] - errors[end - 1] > tolerance_s + doubt_s:
            close = errors[end - 1] - errors[first] <= tolerance_s - doubt_s
            if close and 2 * (end - first) > len(errors):
                return slice(first, end)
            first = end
    return None
