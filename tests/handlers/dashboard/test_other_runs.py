"""Test runs that have no page of their own, as a real conversation leaves them."""

import re

import pytest

from tests.flows.confirmation.lab import UNDIAGNOSED, Lab, local, report
from tests.handlers.dashboard.site import links, words


@pytest.mark.slow
def test_each_step_of_a_fix_is_found_from_its_pull_request(sheriff, look):
    lab = Lab(sheriff, f"dashboard: {{public: true}}\n{local()}", UNDIAGNOSED, broken=False)
    pull = lab.propose()
    report(pull.add_run("ci"))
    lab.ask(pull, "!fix")
    page = look(lab.repo, "/pull/1")
    assert re.search("Done Look for a fix #1 .*Posted a review", words(page))
    steps = [words(look(lab.repo, each)) for each in links(page) if "/confirmation?" in each]
    assert steps[-1].startswith(
        "Fix: reproduce of #1 test_scale.py::TestScale::test_double Finished"
    )
    assert re.search(r"1\. Compare \w+ head, patched Passed.* Compare \w+ head Failed", steps[0])
