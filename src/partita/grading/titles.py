"""Compares the titles of assignments."""

import re
from difflib import SequenceMatcher
from typing import Literal

from partita.grading.names import plain, words

Likeness = Literal["same", "typo", "reworded", "renumbered"]

_COUNTING = re.compile(
    r"\d+|\w|x{0,2}(ix|iv|v?i{0,3})|one|two|three|four|five|six|seven|eight|nine|ten"
    r"|first|second|third|fourth|fifth"
)


def _numbering(title: str) -> list[str]:
    """Returns the words that number an assignment, as in `Lab 2b` or `Project II`."""
    without_articles = re.sub(r"(?<=\s)a(?=\s\w)", "", title)
    return [word.lstrip("0") for word in words(without_articles) if _COUNTING.fullmatch(word)]


def compare_titles(first: str, second: str) -> Likeness:
    if plain(first) == plain(second) and re.findall(r"\d+", first) == re.findall(r"\d+", second):
        return "same"
    numbers, other_numbers = _numbering(first), _numbering(second)
    if any(one != other for one, other in zip(numbers, other_numbers, strict=False)):
        return "renumbered"
    first, second = plain(first), plain(second)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    differing = len(first) + len(second) - 2 * sum(block.size for block in blocks)
    return "typo" if differing <= 2 and numbers == other_numbers else "reworded"
