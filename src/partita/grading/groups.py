"""Reads what a roster's group column says about who works with whom."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from unicodedata import normalize

from partita.grading.names import Index, plain, words

_GROUP = re.compile(
    r"(group|team|pair|grp|gruppe|groupe|grupo|gruppo|groep|grupa|equipe|equipo|binome)[sn]?"
)
_HEADING_WORDS = re.compile(
    r"name|names|number|no|nr|id|project|lab|assignment|work|student|of|de|du|nom|nombre|\d+"
)
_FILLER_WORD = re.compile(
    r"in|a|any|yet|member|of|than|one|assigned|applicable|available|set|listed|on|my|by|for|now"
    rf"|work(s|ing)?|project|submission|partners?|(team)?mates?|{_GROUP.pattern}"
)
_NO_GROUP_WORD = re.compile(
    rf"not?({_FILLER_WORD.pattern})?|without|sans|sin|sem|ohne|keine?|aucune?|ningun[oa]?|nenhum"
    r"|nessuno|geen|more|multiple|solo|alone|individual(ly)?|indiv|single|(my)?self|own|allein"
    r"|einzel(arbeit|abgabe)?|seule?|na|ka|nan|none|nil|null|false|empty|blank|tb[acd]|pending"
    r"|nobody|un(assigned|grouped|paired|known|decided)"
)
_PERHAPS_NO_GROUP = re.compile(
    r"0+|x+|n|other|drop(ped)?|withdrawn|audit(ing|or)?|exempt|excused|absent"
    r"|(default|standard)(group|team|gruppe)?|groupepardefaut"
)
_LARGEST_TEAM = 8


def looks_like_a_group(name: str) -> bool:
    """Says whether a name has a number in it, or begins or ends with a word for a group."""
    return bool(re.search(rf"\d|^(team|group|grup)|({_GROUP.pattern})$", plain(name)))


def is_group_heading(heading: str) -> bool:
    """Whether a column holds groups. `Group Project (55)` is a Canvas assignment instead."""
    spaced = re.sub(r"(?i)(?<=\w)(name|number|nummer|nr|id)$", r" \1", heading)
    others = [word for word in words(spaced) if not _HEADING_WORDS.fullmatch(word)]
    found = bool(others) and all(map(_GROUP.fullmatch, others))
    return found and not re.search(r"\(\d+\)", heading)


def _is_placeholder(name: str, others: Collection[str]) -> bool:
    """Whether a cell means no group. `0` and `x` may be groups among numbers or letters."""
    if re.fullmatch(r"0+(\.0)?", name):
        return "1" not in others and "01" not in others
    if name.lower() == "x":
        return "a" not in others and "y" not in others
    only_marks = re.fullmatch(r"[\s\-\u2010-\u2015\u2212_./\\?*()#~'\"]*(-1)?", name)
    return bool(only_marks) or (_says_no_group(name) and not _GROUP.match(plain(name)))


def _says_no_group(name: str) -> bool:
    """Whether a name says so in words, as `none yet` and `Team TBD` do, but not `No Sleep`."""
    found = words(re.sub(r"(?<=\b\w)[./ -]+(?=\w\b)", "", name))  # `N/A` is one word.
    telling = [word for word in found if not _FILLER_WORD.fullmatch(word)]
    return bool(telling) and all(map(_NO_GROUP_WORD.fullmatch, telling))


def _doubtful(lists: Sequence[Sequence[str]], sections: Sequence[str]) -> set[str]:
    """Returns the keys of the names that students may have in common without being a team."""
    names = {_key(name): name for listed in lists for name in listed}
    sizes: dict[str, Counter[str]] = {key: Counter() for key in names}  # By section.
    for listed, section in zip(lists, sections, strict=True):
        for name in listed:
            sizes[_key(name)][section] += 1
    doubtful = {
        key
        for key, name in names.items()
        if _PERHAPS_NO_GROUP.fullmatch(plain(name)) or _says_no_group(name)
    }
    # A tutorial is a group too.
    doubtful |= {key for key in names if sizes[key].total() > _LARGEST_TEAM}
    # Among `Team 1` and `Team 2`, `ask me` is a remark.
    numbered = [name for name in names.values() if name[-1].isdecimal()]
    if 2 * len(numbered) > len(names):
        doubtful |= {key for key, name in names.items() if not looks_like_a_group(name)}
    # Each section may have a `Team 1` of its own, unless some team is seen to cross sections.
    crossing = {key for key in names.keys() - doubtful if len(sizes[key]) > 1}
    if all(min(sizes[key].values()) > 1 for key in crossing):
        doubtful |= crossing
    return {key for key in doubtful if sizes[key].total() > 1}


def _key(name: str) -> str:
    """Returns what `Team 01`, `team1` and `TEAM-1` have in common, and `team 0.1` has not."""
    name = normalize("NFKC", name).casefold().removesuffix(".0")
    name = re.sub(r"\d+", lambda number: f"({number[0].lstrip('0')})", name)
    return re.sub(r"[\s\-_.#:]", "", name)


def _without_group_word(name: str) -> str:
    return re.sub(rf"^(?:{_GROUP.pattern})(?=.)", "", _key(name))


class Groups:
    """The groups of a class. Students are known by their position among the `cells`.

    A cell may list several groups, as Moodle's do. Students are teammates if they list the same
    ones, or one under whose name a submission came. A name that may be no team's makes them only
    possible teammates.
    """

    def __init__(
        self, cells: Sequence[str], submitted_as: Sequence[str] = (), sections: Sequence[str] = ()
    ) -> None:
        submitted = set(map(plain, submitted_as))
        listed = [[name.strip() for name in re.split("[,;]", cell)] for cell in cells]
        used = {plain(name) for names in listed for name in names} | submitted
        lists = [[name for name in names if not _is_placeholder(name, used)] for names in listed]
        doubtful = _doubtful(lists, sections or [""] * len(cells))
        spellings: dict[frozenset[str], str] = {}
        self.of: list[str] = []
        """Each student's group, in one spelling. It is empty for one who works alone."""
        sharing = defaultdict(set)
        self._short_names = [list(map(_without_group_word, names)) for names in lists]
        for position, names in enumerate(lists):
            teams = [name for name in names if plain(name) in submitted]
            if len(names) > 1 and plain(cells[position]) in submitted:  # A name with a comma.
                teams = names
            teams = teams or [name for name in names if _key(name) not in doubtful]
            spelling = cells[position] if len(teams) == len(names) > 1 else ", ".join(teams)
            self.of.append(spellings.setdefault(frozenset(map(_key, teams)), spelling))
            for name in self._short_names[position]:
                sharing[name].add(position)
        self._names = sorted(set(self.of) - {""})
        self._index = Index([name] for name in self._names)
        self._by_short_name = defaultdict(list)
        for name in self._names:
            self._by_short_name[_without_group_word(name)].append(name)
        self._sharing = {name: frozenset(each) for name, each in sharing.items()}

    def named(self, name: str) -> list[str]:
        """Returns the groups that a submission under this name could be from."""
        found = [self._names[position] for position in self._index.find(name)]
        return found or self._by_short_name.get(_without_group_word(name), [])

    def possible_teammates(self, position: int) -> list[frozenset[int]]:
        """Returns those whose cells have a name in common with this one, as `1` and `Team 1` do."""
        return [self._sharing[name] for name in self._short_names[position]]
