"""What origins announce, what routers pass on, and what each directory holds."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf

from partita.kit import Finding
from partita.problems.routing.floods import threshold
from partita.problems.routing.lives import Act, Life
from partita.problems.session_directory.run import (
    LONGEST,
    SHORTEST,
    TIMEOUT,
    Key,
    Run,
    Term,
    key_of,
    within_scope,
    words,
)

_MOST_DELETIONS = 3


def _says(act: Act, term: Term) -> bool:
    session = act.body.session
    told = None if act.body.deletion else session.description
    return (told, session.scope) == (term.description, term.scope)


def _term_of(run: Run, life: Life, act: Act) -> Term | None:
    """The one for which an origin sent this."""
    for term in reversed(run.terms.get(key_of(act), ())):
        current = term.call.at < act.at and act.time <= term.until_s + run.timer_slack_s
        if term.life is life and current and _says(act, term):
            return term
    return None


def _rounds(life: Life) -> Iterator[Act]:
    """The first transmission of each of its own announcements."""
    seen: set[tuple[Key, int]] = set()
    for act in life.sent:
        if act.body.origin == life.node and (name := (key_of(act), act.body.number)) not in seen:
            seen.add(name)
            yield act


def inventions(run: Run) -> Iterator[Finding]:
    numbers: dict[Key, Act] = {}
    known = defaultdict[tuple[int, Key, str], float](lambda: inf)
    for life in run.lives:
        node, had = life.node, dict[bytes, int]()
        for act in life.heard:
            had.setdefault(act.body.SerializeToString(), act.at)
            told = node, key_of(act), act.body.session.description
            known[told] = min(known[told], act.at)
        for act in _rounds(life):
            what, last = words(key_of(act)), numbers.get(key_of(act))
            if last and act.body.number <= last.body.number:
                yield Finding(
                    f"{what} was announced with the number {act.body.number} after "
                    f"{last.body.number}. Numbers must rise, across a restart too",
                    (last.at, act.at),
                )
            elif not _term_of(run, life, act):
                session = act.body.session
                said = f"as {session.description[:40]!r} with scope {session.scope}"
                yield Finding(
                    f"{what} was announced {'as deleted' if act.body.deletion else said}, which is "
                    "not what its client last said of it",
                    (act.at,),
                )
            numbers[key_of(act)] = act
        for act in (act for act in life.sent if act.body.origin != node):
            if not run.worlds[0][1].is_router(node):
                why = "as only routers may"
            elif had.get(act.body.SerializeToString(), inf) > act.at:
                why = "but had heard none like it. Routers change nothing"
            else:
                continue
            what = f"an announcement of {words(key_of(act))}"
            yield Finding(f"node {node} passed on {what}, {why}", (act.at,))
        for call in (call for call in life.calls if call.name == "Announce"):
            told = node, (node, call.body.name), call.body.description
            known[told] = min(known[told], call.at)
        for act in life.reports:
            key, text = (act.body.origin, act.body.name), act.body.description
            if text and known[node, key, text] > act.at:
                yield Finding(
                    f"node {node} listed {words(key)} as {text[:40]!r}, which it had not been told",
                    (act.at,),
                )


def leaks(run: Run) -> Iterator[Finding]:
    for life in run.lives:
        for act in life.sent:
            link, scope = run.links.get(act.link), act.body.session.scope
            if link and scope <= threshold(link):
                yield Finding(
                    f"node {life.node} sent an announcement of {words(key_of(act))} on {link}. "
                    f"Its scope is {scope}, and only one above {threshold(link)} may cross there",
                    (act.at,),
                )


def repeats(run: Run) -> Iterator[Finding]:
    for life in run.lives:
        sent: dict[tuple[Key, int, str], Act] = {}
        came = defaultdict[tuple[Key, int], list[Act]](list)
        for act in life.heard:
            came[key_of(act), act.body.number].append(act)
        for act in life.sent:
            name, link = (key_of(act), act.body.number), run.links.get(act.link)
            earlier = [each for each in came[name] if each.at < act.at]
            if (first := sent.setdefault((*name, act.link), act)) is not act:
                how = f"twice on {link}"
            elif {each.link for each in earlier} == {act.link}:
                how, first = f"back on {link}, by which it had come", earlier[0]
            else:
                continue
            yield Finding(
                f"node {life.node} sent announcement {name[1]} of {words(name[0])} {how}",
                (first.at, act.at),
            )


def _paces(run: Run, term: Term, acts: list[Act]) -> Iterator[Finding]:
    what, end_s = words(term.key), min(term.until_s, term.life.punctual_s)
    if term.call.time + run.slack_s < min([end_s, *(act.time for act in acts[:1])]):
        thing = "announcement" if term.description else "deletion"
        yield Finding(f"no {thing} of {what} was sent at once on {term.call.name}", (term.call.at,))
    if term.description is None:
        for act in acts[_MOST_DELETIONS:]:
            yield Finding(f"{what} was deleted more than {_MOST_DELETIONS} times", (act.at,))
        return
    usual = f"The period is from {SHORTEST} to {LONGEST}"
    for last, next_s in zip(acts, [*(act.time for act in acts[1:]), inf], strict=False):
        if min(next_s, end_s) - last.time > run.lasts(LONGEST) + run.timer_slack_s:
            late = f"{what} was live, but was not announced again within {LONGEST} protocol seconds"
            yield Finding(late, (last.at,))
    for last, act in pairwise(acts):
        if (gap_s := act.time - last.time) < run.lasts(SHORTEST) - run.timer_slack_s:
            yield Finding(
                f"{what} was announced again after only {run.say(gap_s)}. {usual}",
                (last.at, act.at),
            )


def periods(run: Run) -> Iterator[Finding]:
    rounds = defaultdict[int, list[Act]](list)
    for life in run.lives:
        for act in _rounds(life):
            if term := _term_of(run, life, act):
                rounds[term.call.at].append(act)
    for terms in run.terms.values():
        for term in terms:
            links = run.worlds[0][1].links[term.life.node].values()
            if any(term.scope > threshold(link) for link in links):
                yield from _paces(run, term, rounds[term.call.at])


def _news(life: Life) -> dict[Key, list[tuple[Act, bool]]]:
    """The first copy of each announcement that it heard, and whether it was the newest yet."""
    news, highest = defaultdict[Key, list[tuple[Act, bool]]](list), dict[Key, int]()
    seen: set[tuple[Key, int]] = set()
    for act in life.heard:
        key, number = key_of(act), act.body.number
        if key[0] != life.node and (key, number) not in seen:
            seen.add((key, number))
            news[key].append((act, number > highest.get(key, -1)))
            highest[key] = max(number, highest.get(key, -1))
    return news


def timeouts(run: Run) -> Iterator[Finding]:
    """A late copy may start the timer again, so a session may stay for a crossing longer."""
    for life in run.lives:
        for key, news in _news(life).items():
            entry, who, what = run.tables[life][key], f"node {life.node}", words(key)
            ends = [*(act.time for act, _ in news[1:]), inf]
            for (act, newest), next_s in zip(news, ends, strict=True):
                end_s, due_s = min(next_s, life.punctual_s), act.time + run.lasts(TIMEOUT)
                told = None if act.body.deletion else act.body.session.description
                until_s = min(end_s, due_s - run.slack_s)
                if newest and (wrong := entry.unlike(told, act.time + run.slack_s, until_s)):
                    time_s, marks, held = wrong
                    if told is None:
                        how = f"still listed {what} after it had heard of its deletion"
                    elif held:
                        how = f"listed {what} as {held[:40]!r}, but had last heard {told[:40]!r}"
                    elif marks and marks[0] > act.at:
                        how = (
                            f"dropped {what} {run.say(time_s - act.time)} after its last "
                            f"announcement, which holds for {TIMEOUT:,}"
                        )
                    else:
                        how = f"heard an announcement of {what}, and did not list it"
                    yield Finding(f"{who} {how}", (act.at, *marks))
                if entry.unlike(None, due_s + run.crossing_s + run.timer_slack_s, end_s):
                    yield Finding(
                        f"{who} still listed {what} {TIMEOUT:,} protocol seconds after the last "
                        "announcement that it had heard",
                        (act.at,),
                    )


def _owed(run: Run, term: Term) -> Iterator[tuple[set[int], float, float]]:
    """Who must know of it, from when and until when. Each node on the way may act late."""
    began_s, spread_s = term.call.time, 2 * run.crossing_s
    yield {term.life.node}, began_s + run.slack_s, inf
    ends = [*(time_s for time_s, _ in run.worlds[1:]), inf]
    for (still_s, world), end_s in zip(run.worlds, ends, strict=True):
        if world.sound and began_s < end_s and (still_s < began_s or term.description):
            since_s = began_s if still_s < began_s else still_s + run.lasts(LONGEST) + run.slack_s
            yield within_scope(world, term.life.node, term.scope), since_s + spread_s, end_s


def _duties(run: Run) -> Iterator[tuple[Term, Life, float, float]]:
    """Each node that must know of a call, from when and until when."""
    for term in (term for terms in run.terms.values() for term in terms):
        for nodes, since_s, end_s in _owed(run, term):
            for life in run.lives:
                until_s = min(end_s, term.until_s, term.life.punctual_s, life.punctual_s)
                if life.node in nodes and life.born_s <= since_s < until_s:
                    yield term, life, since_s, until_s


def gaps(run: Run) -> Iterator[Finding]:
    if run.stuck:
        yield run.stuck
    for term, life, since_s, until_s in _duties(run):
        entry, what = run.tables[life][term.key], words(term.key)
        if wrong := entry.unlike(term.description, since_s, until_s):
            time_s, marks, held = wrong
            how = f"listed {what} as {held[:40]!r}" if held else f"did not list {what}"
            call = f"announced as {term.description!r}" if term.description else "withdrawn"
            yield Finding(
                f"node {life.node} {how}, {run.say(time_s - term.call.time)} after it was "
                f"{call}. The node is within its scope, and the network was still",
                (term.call.at, *marks),
            )


def any_duty(run: Run) -> bool:
    return any(_duties(run))


def any_sent(run: Run) -> bool:
    return any(life.sent for life in run.lives)


def any_sent_or_listed(run: Run) -> bool:
    return any(life.sent or life.reports for life in run.lives)


def any_heard(run: Run) -> bool:
    return any(life.heard for life in run.lives)


def any_border_met(run: Run) -> bool:
    """Returns True if a node had a session whose scope may not cross one of its links."""
    links = run.worlds[0][1].links
    had = [(term.life.node, term.scope) for terms in run.terms.values() for term in terms]
    had += [(life.node, act.body.session.scope) for life in run.lives for act in life.heard]
    return any(
        scope <= threshold(link) for node, scope in set(had) for link in links[node].values()
    )
