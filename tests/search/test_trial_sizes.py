from collections import Counter
from dataclasses import replace

import pytest

from partita.kit import Search
from partita.model.choices import Stream
from partita.problems import find
from partita.search.generator import TrialGenerator


@pytest.mark.parametrize(("telling", "favoured"), [(None, 2), (5, 5)])
def test_small_trials_mostly_have_the_size_on_which_mistakes_show(telling, favoured):
    generator = TrialGenerator(
        replace(find("lcr"), search=Search(favoured_nodes=telling)), Stream("sizes")
    )
    sizes = Counter(len(generator.mostly_small().calm().scenario.nodes) for _ in range(100))
    assert sizes[favoured] > 50
