import pytest

from bot.errors import BadInput
from bot.history.messages import is_revert
from bot.history.revisions import holds_change, merge_base_of
from tests.picking.histories import Project, lines

EIGHT = {"a": lines(l7="workers = 8")}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project.git")


@pytest.mark.parametrize(
    ("other", "holds"),
    [
        (EIGHT, True),
        ({"a": lines(l7="workers = 8", l20="more"), "b": "new\n"}, True),
        ({"a": lines(l20="another line of the file")}, False),
        ({"b": "workers = 8\n"}, False),
    ],
)
def test_a_commit_holds_a_change_by_its_content_and_not_its_id(project, other, holds):
    head = project.commit("release", "Reland", EIGHT)
    commit = project.commit("main", "Something", other)
    assert holds_change(project.repository, commit, project.root, head) is holds


def test_the_base_is_where_the_head_left_it(project):
    project.commit("release", "Change", EIGHT)
    project.commit("main", "Later", {"b": "b\n"})
    assert merge_base_of(project.repository, "main", "release") == project.root

    project.commit("orphan", "Start anew", {"c": "c\n"})
    with pytest.raises(BadInput, match="share no history"):
        merge_base_of(project.repository, "main", "orphan")


UNDONE = f'Revert "Add debug output"\n\nThis reverts commit {"a" * 40}.'


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (UNDONE, True),
        (f"Back the output out\n\nThis reverts commit {'a' * 40}.", True),
        (f"Scale by three (#7)\n\n* Scale by three\n\n* Add debug output\n\n* {UNDONE}", False),
        (f'Revert "Revert "Add debug output""\n\nThis reverts commit {"a" * 40}.', False),
        (f'Reapply "Add debug output"\n\nThis reverts commit {"a" * 40}.', False),
    ],
)
def test_a_revert_is_a_commit_that_is_meant_to_take_a_change_out(message, expected):
    assert is_revert(message) is expected
