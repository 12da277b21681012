"""A small part of what `benchmarks/gate.py` plays."""

import pytest

from tests.grid.cases import draw, play


@pytest.mark.usefixtures("no_webhooks")
@pytest.mark.parametrize("case", draw(10, seed=11), ids=str)
def test_the_gate_makes_no_mistake_and_decides_where_all_tests_ran(sheriff, case):
    played = play(sheriff, case)
    assert played.mistake is None
    assert played.is_decided or not (played.is_decidable and case.has_green_run)
