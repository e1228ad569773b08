"""Berkeley's promises, from what the nodes read before and after each of the master's rounds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from partita.kit import CheckResult, Finding, History, NotJudged, Property
from partita.kit.text import name_nodes
from partita.problems.clock_sync.calls import ROUNDING_S, Look, Round, against, amount, calls_of


@dataclass(frozen=True)
class _Outcome:
    sync: Round
    before: dict[int, Look]
    """Each node's last reading before it."""
    after: list[Look]
    """Those made once it had taken effect, at nodes that had run all the while."""
    wander_s: float
    """The most that any machine's clock moved against true time, from the first to the last."""

    def round_trip_s(self, node: int) -> float:
        return max(0, self.sync.round_trips.get(node, 0))


def _outcomes(history: History) -> Iterator[_Outcome]:
    """Of the rounds that returned, and that no other round disturbed."""
    calls, scenario = calls_of(history), history.scenario
    machines, timeout_s = calls.machines, scenario.params["timeout"]
    rounds = [sync for sync in calls.rounds if sync.node == scenario.nodes[0]]
    eras: list[list[Look]] = [[] for _ in range(len(rounds) + 1)]
    alone, index, busy_at, quiet_s = [], 0, -1, -inf
    for sync in rounds:
        alone.append(sync.began_at > busy_at and sync.began_s >= quiet_s)
        busy_at, quiet_s = max(busy_at, sync.at), max(quiet_s, sync.ended_s + timeout_s)
    for look in calls.looks:
        while index < len(rounds) and rounds[index].began_at < look.at:
            index += 1
        last = rounds[index - 1] if index else None
        if not last or (look.began_at > last.at and look.began_s >= last.ended_s + timeout_s):
            eras[index].append(look)
    for index, sync in enumerate(rounds):
        before = {
            look.node: look
            for look in eras[index]
            if machines.ran(look.node, look.at, sync.began_at)
        }
        after = [
            look
            for look in eras[index + 1]
            if machines.ran(look.node, sync.began_at, look.at) and look.node not in sync.excused
        ]
        if alone[index] and sync.result is not None and after:
            since_s = min((look.began_s for look in before.values()), default=sync.began_s)
            wander_s = max(machines.wander(n, since_s, after[-1].ended_s) for n in scenario.nodes)
            yield _Outcome(sync, before, after, wander_s)


def _skew(history: History) -> CheckResult:
    one_way = history.scenario.params["mode"] == "utc"
    tested = False
    for outcome in _outcomes(history):
        sync = outcome.sync
        tested = tested or len({look.node for look in outcome.after}) > 1
        flight_s = history.scenario.params["timeout"] + sync.ended_s - sync.began_s
        reach_s = {
            look.at: (flight_s * (look.node != sync.node) if one_way else 0)
            + outcome.round_trip_s(look.node) / 2
            + look.blur_s
            + 2 * outcome.wander_s
            + ROUNDING_S / 2
            for look in outcome.after
        }
        fast = max(outcome.after, key=lambda look: look.error_s - reach_s[look.at])
        slow = min(outcome.after, key=lambda look: look.error_s + reach_s[look.at])
        most_s = reach_s[fast.at] + reach_s[slow.at]
        if (skew_s := fast.error_s - slow.error_s) > most_s:
            why = "the time that a Utc can take" if one_way else _causes(outcome, fast, slow)
            where = against(skew_s, f"node {slow.node}", beside=most_s)
            return Finding(
                f"after a round, node {fast.node} was {where}, "
                f"but at most {amount(most_s, beside=skew_s)} can come from {why}",
                (sync.at, fast.at, slow.at),
            )
    return None if tested else NotJudged("no round was followed by readings of two nodes")


def _causes(outcome: _Outcome, *looks: Look) -> str:
    trips = outcome.sync.round_trips
    members = sorted({look.node for look in looks} - {outcome.sync.node})
    halves = [
        f"half the round trip to node {n} ({amount(trips[n])})" for n in members if n in trips
    ]
    causes = " and ".join(["drift", *halves])
    if left_out := [node for node in members if node not in trips]:
        return f"{causes}. The master gave no round trip for live {name_nodes(left_out)}"
    return causes


def _sane(errors: Sequence[float], tolerance_s: float, doubt_s: float) -> slice | None:
    """Which of these sorted errors count, if every sensible rule for outliers agrees on that."""
    first = 0
    for end in range(1, len(errors) + 1):
        if end == len(errors) or errors[end] - errors[end - 1] > tolerance_s + doubt_s:
            close = errors[end - 1] - errors[first] <= tolerance_s - doubt_s
            if close and 2 * (end - first) > len(errors):
                return slice(first, end)
            first = end
    return None


def _off_average(outcome: _Outcome, tolerance_s: float) -> Finding | None:
    sync = outcome.sync
    heard = {sync.node, *sync.round_trips}
    looks = sorted((outcome.before[node] for node in heard), key=lambda look: look.error_s)
    errors = [look.error_s for look in looks]
    doubts = [
        look.blur_s + outcome.round_trip_s(look.node) / 2 + 3 * outcome.wander_s for look in looks
    ]
    if sane := _sane(errors, tolerance_s, 2 * max(doubts) + ROUNDING_S):
        counted = sorted(look.node for look in looks[sane])
        low_s = high_s = sum(errors[sane]) / len(counted)
        doubt_s = sum(doubts[sane]) / len(counted)
        goal = f"the average of {name_nodes(counted)}"
        if outliers := sorted(heard.difference(counted)):
            goal += f" (too far off to count: {name_nodes(outliers)})"
    else:
        low_s, high_s, doubt_s = errors[0], errors[-1], max(doubts)
        goal = "every clock that it had heard"
    for look in outcome.after:
        miss_s = look.error_s - min(max(look.error_s, low_s), high_s)
        most_s = doubt_s + look.blur_s + outcome.wander_s + ROUNDING_S
        if look.node == sync.node and not abs(miss_s) <= most_s:
            where, most = against(miss_s, goal, beside=most_s), amount(most_s, beside=miss_s)
            return Finding(
                f"after a round, the master, node {sync.node}, was {where}, "
                f"but at most {most} can come from drift and the round trips",
                (*sorted(each.at for each in looks[:8]), look.at),
            )
    return None


def _moved_by_itself(history: History) -> Finding | None:
    calls, scenario = calls_of(history), history.scenario
    first_at = calls.rounds[0].began_at if calls.rounds else inf
    if not history.from_boot:  # A load does not know the corrections that it begins with.
        first_at = 0
    source = scenario.nodes[0] if scenario.params["mode"] == "utc" else None
    for look in calls.looks:
        if look.at < first_at or look.node == source:
            node, machines = look.node, calls.machines
            # In a load, the source's first reading has its machine's error in it already.
            own_s = machines.error(node, look.began_s) if history.from_boot else 0
            moved_s = look.error_s - own_s
            blur_s = look.blur_s + machines.lag(node) + machines.wander(node, 0, look.ended_s)
            if abs(moved_s) > blur_s + ROUNDING_S:
                when = "though it is the source of UTC" if node == source else "before any round"
                where = against(moved_s, "its machine's clock")
                return Finding(f"node {node} was {where} {when}", (look.at,))
    return None


def _average(history: History) -> CheckResult:
    params = history.scenario.params
    if moved := _moved_by_itself(history):
        return moved
    tested, master = False, history.scenario.nodes[0]
    for outcome in _outcomes(history):
        if not any(look.node == master for look in outcome.after):
            continue
        if params["mode"] == "utc":
            return None
        if {master, *outcome.sync.round_trips} <= outcome.before.keys():
            if finding := _off_average(outcome, params["tolerance"]):
                return finding
            tested = True
    return None if tested else NotJudged("no round had readings from before and after it")


SKEW = Property(
    "skew",
    "After a round, two live nodes differ by at most half of each one's round trip, plus drift.",
    _skew,
)
AVERAGE = Property(
    "average",
    "Nodes start from their machines' clocks. A round moves the master to the average of those "
    "that answered, without outliers. In mode `utc` the master stays as it is.",
    _average,
)
