from bot.picking.revert import revert
from tests.picking.histories import lines


def test_commits_are_undone_newest_first_and_only_once(project):
    one = project.commit("main", "One", {"a": lines(l5="1")})
    two = project.commit("main", "Two (#2)", {"a": lines(l5="2")})
    project.commit("main", "Bystander", {"a": lines(l5="2", l20="kept")})

    made = revert(project.repository, [one, two], "main", reason="It broke CUDA.")

    assert (made.outcome, made.undone) == ("reverted", (two, one))
    assert project.read(made.commit, "a") == lines(l20="kept")
    assert (
        project.repository.commit(made.commit).message
        == f'Revert "One"\n\nThis reverts commit {one}.\n\nIt broke CUDA.\n'
    )
    again = revert(project.repository, [one, two], made.commit)
    assert (again.outcome, again.evidence, again.commit) == ("already-reverted", made.commit, None)


def test_on_a_release_it_is_the_edited_backport_that_is_undone(project):
    fix = project.commit("main", "Fix", {"a": lines(l5="fix")})
    assert revert(project.repository, [fix], "release").outcome == "not-there"
    copy = project.commit(
        "release", f"Fix\n\n(cherry picked from commit {fix})", {"a": lines(l5="adapted"), "b": "b"}
    )
    made = revert(project.repository, [fix], "release")
    assert (made.undone, made.tree) == ((copy,), project.git("rev-parse", project.root + "^{tree}"))
    assert revert(project.repository, [fix], made.commit).outcome == "already-reverted"


def test_a_change_that_was_built_upon_conflicts(project):
    fix = project.commit("main", "Fix", {"a": lines(l5="fix")})
    project.commit("main", "More", {"a": lines(l5="more")})
    made = revert(project.repository, [fix], "main")
    assert (made.outcome, made.conflicts) == ("conflict", ("a",))
