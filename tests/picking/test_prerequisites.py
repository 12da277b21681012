import pytest

from tests.picking.histories import lines


@pytest.mark.parametrize(("length", "found"), [(1, True), (2, True), (3, True), (4, False)])
def test_a_chain_of_up_to_three_is_named_oldest_first(project, length, found):
    chain = [project.commit("main", f"Step {n}", {"a": lines(l5=f"v{n}")}) for n in range(length)]
    fix = project.commit("main", "Fix", {"a": lines(l5="fix")})
    assert project.pick(fix).prerequisites == (tuple(chain) if found else ())
    assert project.pick(*chain, fix).outcome == "picked"


def test_bystanders_and_what_the_target_has_are_not_named(project):
    project.backport(project.commit("main", "Had", {"a": lines(l5="had")}))
    needed = project.commit("main", "Next door", {"a": lines(l5="had", l6="needed")})
    for n in range(9):
        project.commit("main", f"Far away {n}", {"a": lines(l5="had", l6="needed", l25=str(n))})
    fix = project.commit("main", "Fix", {"a": lines(l5="fix", l6="needed", l25="8")})
    assert project.pick(fix).prerequisites == (needed,)


@pytest.mark.parametrize(
    ("earlier", "change"),
    [
        ({"new": "one\n"}, {"new": "two\n"}),
        ({"a": b"\0one"}, {"a": b"\0two"}),
        ({"a": lines().replace("line 6\n", "")}, {"a": lines(l5="fix").replace("line 6\n", "")}),
        ({"a": lines() + "one"}, {"a": lines() + "one\ntwo"}),
        ({"a": lines(l5="edit")}, {"a": None}),
        ({"a": None, "b: é": lines(l5="one")}, {"b: é": lines(l5="two")}),
        ({"a": lines(l5="one")}, {"a": None, "b": lines(l5="two")}),
    ],
    ids=[
        "added",
        "binary",
        "deleted line",
        "last line",
        "deleted file",
        "renamed before",
        "renames",
    ],
)
def test_every_kind_of_conflict_is_traced(project, earlier, change):
    needed = project.commit("main", "Earlier", earlier)
    project.commit("main", "Bystander", {"z": "z"})
    assert project.pick(project.commit("main", "Fix", change)).prerequisites == (needed,)


def test_a_file_that_was_once_a_submodule_is_traced(project):
    project.backport(project.commit("main", "Link", {"lib": ("160000", "1" * 40)}))
    needed = project.commit("main", "Vendor it", {"lib": "one\n"})
    assert project.pick(project.commit("main", "Fix", {"lib": "two\n"})).prerequisites == (needed,)


def test_a_whole_merged_pull_request_is_named_when_its_commits_are_too_many(project):
    project.branch("topic", project.root)
    for n in range(4):
        topic = project.commit("topic", f"Draft {n}", {"a": lines(l5=str(n))})
    merge = project.commit(
        "main", "Merge pull request #3 from a/topic", {"a": lines(l5="3")}, merge=topic
    )
    assert project.pick(project.commit("main", "Fix", {"a": lines(l5="fix")})).prerequisites == (
        merge,
    )


def test_each_of_several_commits_gets_its_own(project):
    needed = (
        project.commit("main", "Add b", {"b": "1"}),
        project.commit("main", "Add c", {"c": "1"}),
    )
    fixes = project.commit("main", "Fix c", {"c": "2"}), project.commit("main", "Fix b", {"b": "2"})
    assert project.pick(*fixes).prerequisites == needed
