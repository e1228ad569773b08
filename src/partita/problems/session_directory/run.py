"""The timers of RFC 2974, in its seconds, and a run as the checkers see it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import inf

from partita.kit import History, Scenario, per_history, unfinished_calls
from partita.kit.topology import Routing
from partita.kit.trace import Inject, Lift
from partita.problems.routing.floods import links_of, threshold
from partita.problems.routing.lives import Act, Entry, Life, lives, slack_s, timed_rule
from partita.problems.routing.world import Outages, World

ROUTING = Routing(routes=False)
PERIOD = 300
SHORTEST, LONGEST = PERIOD - PERIOD // 3, PERIOD + PERIOD // 3
TIMEOUT = max(10 * PERIOD, 3_600)
Key = tuple[int, str]
"""A session's origin and name."""


def key_of(announcement: Act) -> Key:
    return announcement.body.origin, announcement.body.session.name


def words(key: Key) -> str:
    return f"session {key[1][:40]!r} of node {key[0]}"


def hop_s(scenario: Scenario) -> float:
    return float(max(scenario.params["round_trip"] / 2, scenario.longest_delay_s))


@dataclass(slots=True)
class Term:
    """From one call about a session until the next, or until its origin's crash."""

    life: Life
    call: Act
    description: str | None
    """None after a Withdraw."""
    scope: int
    until_s: float = inf

    @property
    def key(self) -> Key:
        return self.life.node, self.call.body.name


def _terms(life: Life) -> Iterator[Term]:
    latest: dict[str, Term] = {}
    for call in life.calls:
        before = latest.get(name := call.body.name)
        if call.name == "Announce":
            latest[name] = Term(life, call, call.body.description, call.body.scope, life.ended_s)
        elif before and before.description is not None:
            latest[name] = Term(life, call, None, before.scope, life.ended_s)
        else:
            continue
        if before:
            before.until_s = call.time
        yield latest[name]


def within_scope(world: World, origin: int, scope: int) -> set[int]:
    reached, waiting = {origin}, [origin]
    while waiting:
        for link in world.links[waiting.pop()].values():
            new = [n for n in link.members if n not in reached and scope > threshold(link)]
            reached.update(new)
            waiting += filter(world.is_router, new)
    return reached


def _of_own_sessions(whole: list[Life]) -> list[Life]:
    """Leaves out of a load the sessions that were announced before it."""
    names = {call.body.name for life in whole for call in life.calls if call.name == "Announce"}

    def is_own(act: Act) -> bool:
        return (act.body if act.name == "Listing" else act.body.session).name in names

    return [life.about(is_own) for life in whole]


class Run:
    def __init__(self, history: History) -> None:
        scenario = history.scenario
        self.second_s: float = scenario.params["second"]
        self.slack_s = slack_s(history)
        self.timer_slack_s = 2 * self.slack_s
        """A node may be late in starting a timer, and again in acting when it runs out."""
        self.crossing_s = len(scenario.nodes) * self.slack_s
        self.stuck = unfinished_calls(history)
        self.lives = lives(history) if history.has_all_calls else _of_own_sessions(lives(history))
        self.links = {link.name: link for link in links_of(scenario)}
        self.terms = defaultdict[Key, list[Term]](list)
        self.tables: dict[Life, defaultdict[Key, Entry]] = {}
        for life in self.lives:
            for term in _terms(life):
                self.terms[term.key].append(term)
            self.tables[life] = table = defaultdict[Key, Entry](Entry)
            for act in life.reports:
                table[act.body.origin, act.body.name].set(act, act.body.description)
        outages = Outages(scenario, ROUTING)
        self.worlds = [(-inf, outages.world)]
        """Each with the time from which the network was so."""
        for _, event in history.merged(Inject, Lift):
            if isinstance(event, Inject | Lift) and (
                outages.apply if isinstance(event, Inject) else outages.lift
            )(event.fault):
                self.worlds.append((event.time, outages.world))

    def lasts(self, seconds: float) -> float:
        return seconds * self.second_s

    def say(self, span_s: float) -> str:
        return f"{span_s / self.second_s:,.0f} protocol seconds"


run_of = per_history(Run)
rule = partial(timed_rule, run_of)
