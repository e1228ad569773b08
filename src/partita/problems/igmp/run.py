"""The timers of RFC 2236, in its seconds, and a run as the checkers see it."""

from collections.abc import Iterable
from functools import cached_property, partial
from math import inf

from partita.kit import History, per_history, unfinished_calls
from partita.kit.topology import HOST, Link, Routing
from partita.problems.routing.floods import links_of
from partita.problems.routing.lives import Act, Life, lives, slack_s, timed_rule
from partita.problems.routing.world import Outages

ROUTING = Routing(routes=False)
ROBUSTNESS = 2
QUERY, RESPONSE, LAST_MEMBER, UNSOLICITED = 125, 10, 1, 10
STARTUP = QUERY / 4
MEMBERSHIP = ROBUSTNESS * QUERY + RESPONSE
OTHER_QUERIER = ROBUSTNESS * QUERY + RESPONSE // 2
CHECK = ROBUSTNESS * LAST_MEMBER
"""From the first group query until the group is dropped."""
GENERAL = 0
"""The group of a general query."""


def only(acts: Iterable[Act], name: str, group: int | None = None) -> list[Act]:
    return [act for act in acts if act.name == name and group in (None, act.body.group)]


def _of_own_groups(whole: list[Life]) -> list[Life]:
    """Leaves out of a load the groups that hosts had joined before it."""
    groups = {GENERAL, *(call.body.group for life in whole for call in only(life.calls, "Join"))}
    return [life.about(lambda act: act.body.group in groups) for life in whole]


class Run:
    def __init__(self, history: History) -> None:
        scenario = history.scenario
        self.stuck = unfinished_calls(history)
        self.version: int = scenario.params["version"]
        self.second_s: float = scenario.params["second"]
        self.slack_s = slack_s(history)
        self.timer_slack_s = 2 * self.slack_s
        """A node may be late in starting a timer, and again in acting when it runs out."""
        self.known_s = -inf if history.from_boot else history.events[0].time
        """Every message since then is in the trace."""
        self.links = {link.name: link for link in links_of(scenario)}
        self.roles = Outages(scenario, ROUTING).world.roles
        known = lives(history) if history.has_all_calls else _of_own_groups(lives(history))
        self.hosts = [life for life in known if self.roles[life.node] == HOST]
        self.routers = [life for life in known if self.roles[life.node] != HOST]

    @cached_property
    def ports(self) -> list["Port"]:
        attached: dict[int, list[Link]] = {}
        for link in self.links.values():
            for node in link.members:
                attached.setdefault(node, []).append(link)
        return [Port(life, link) for life in self.routers for link in attached.get(life.node, ())]

    def lasts(self, seconds: float) -> float:
        return seconds * self.second_s

    def say(self, span_s: float) -> str:
        return f"{span_s / self.second_s:.1f} protocol seconds"


class Port:
    """A router's life on one of its links."""

    def __init__(self, life: Life, link: Link) -> None:
        self.life, self.link = life, link
        self.sent = [act for act in life.sent if act.link == link.name]
        self.heard = [act for act in life.heard if act.link == link.name]
        self.lower: list[Act] = [
            act for act in only(self.heard, "Query") if act.others[0] < life.node
        ]
        """The queries of routers with lower ids."""

    def __str__(self) -> str:
        return f"router {self.life.node}"


run_of = per_history(Run)
rule = partial(timed_rule, run_of)
