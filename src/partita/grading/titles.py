"""Compares the titles of assignments."""

import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Literal

from partita.grading.names import words

TitleRelation = Literal["same", "typo", "reworded", "renumbered"]

_COUNTING = re.compile(
    r"\d+|\w|x{0,2}(ix|iv|v?i{0,3})|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|first|second|third|fourth|fifth"
)


def _numbering(title: str) -> list[tuple[str, str]]:
    """Returns each word that numbers, as in `Lab 2b` or `Project II`, after the word before it."""
    found = _words(re.sub(r"(?<=\s)a(?=\s\w)", "", title))  # Without the article `a`.
    return [(label, word) for label, word in pairwise(["", *found]) if _COUNTING.fullmatch(word)]


def _words(title: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in words(title)]


def _is_renumbered(first: str, second: str) -> bool:
    """Whether a number differs. One that is only added, as in `CS 4 Lab 1`, does not."""
    ours, theirs = _numbering(first), _numbering(second)
    our_labels, their_labels = dict(ours), dict(theirs)
    if any(their_labels.get(label, number) != number for label, number in our_labels.items()):
        return True
    fewer, more = sorted(([number for _, number in each] for each in (ours, theirs)), key=len)
    return not any(more[at : at + len(fewer)] == fewer for at in range(len(more) + 1))


def compare_titles(first: str, second: str) -> TitleRelation:
    our_numbers = [word for word in _words(first) if word.isdecimal()]
    their_numbers = [word for word in _words(second) if word.isdecimal()]
    ours, theirs = "".join(_words(first)), "".join(_words(second))
    if ours == theirs and our_numbers == their_numbers:
        return "same"
    if _is_renumbered(first, second):
        return "renumbered"
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    differing = len(ours) + len(theirs) - 2 * sum(block.size for block in blocks)
    same_count = len(_numbering(first)) == len(_numbering(second))
    return "typo" if differing <= 2 and same_count else "reworded"
