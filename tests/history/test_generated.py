"""`SHERIFF_HISTORY_SEEDS=500` tries more histories than the suite does."""

import os

import pytest

from bot.history.branch import BranchHistory
from bot.history.landing import Landing
from bot.picking.sync.reverts import reverted_on_trunk
from tests.history.generated import History


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHERIFF_HISTORY_SEEDS", "8"))))
def test_each_branch_and_each_revert_is_as_it_was_made(tmp_path, seed):
    history = History(tmp_path / "project.git", seed)
    repository, tips = history.project.repository, history.project.tips
    landed = [each for each in history.changes if each.events["main"]]
    firsts = repository.commits(each.events["main"][0].sha for each in landed)

    for branch in ("main", "release"):
        known = BranchHistory(repository, tips[branch], firsts)
        found = [known.status(Landing((first,))).presence for first in firsts]
        assert (branch, found) == (branch, [each.presence_on(branch) for each in landed])

    proposed = [each.held for each in reverted_on_trunk(repository, "release", trunk="main")]
    due = [each.events["release"][-1].sha for each in landed if each.needs_revert]
    assert sorted(proposed) == sorted(due)
