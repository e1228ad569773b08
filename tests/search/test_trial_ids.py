from dataclasses import replace

import pytest

from partita.kit import Search
from partita.model.choices import Stream
from partita.problems import find
from partita.search.generator import TrialGenerator


@pytest.mark.parametrize("alike_ids", [True, False])
def test_ids_that_run_together_come_only_where_the_algorithm_asks(alike_ids):
    generator = TrialGenerator(
        replace(find("lcr"), search=Search(alike_ids=alike_ids)), Stream("ids")
    )
    ids = [set(generator.calm().scenario.nodes) for _ in range(100)]
    assert any({1, 11, 111} <= each for each in ids) == alike_ids
