import pytest

from tests.picking.histories import lines

URL = "https://github.com/up/stream/pull"
TITLE = f"Fix it (#12)\n\nPull Request resolved: {URL}/12"
FIXED, BEFORE = {"a": lines(l5="fix")}, {"a": lines()}


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Fix it (#12)"\n\nThis reverts commit {sha}.\n\nReverted '
        + URL
        + "/12 on behalf of https://github.com/x due to y",
        'Revert "Fix it" (#15)\n\nReverts up/stream#12',
        'Revert "Fix it (#12)" (#15)',
        'Revert "Fix it" (#15)',
        f'Revert "Fix it"\n\nThis reverts commit {"f" * 40}.',
        "Unbreak CUDA (#15)\n\n* Undo\n\nThis reverts commit {short}.",
        "Unbreak CUDA (#15)\n\nReverts #12",
    ],
)
def test_a_change_that_trunk_reverted_is_refused(project, message):
    fix = project.commit("main", TITLE, FIXED)
    revert = project.commit("main", message.format(sha=fix, short=fix[:7]), BEFORE)
    made = project.pick(fix)
    assert (made.outcome, made.evidence, made.commit) == ("reverted", revert, None)
    assert project.pick(fix, force=True).outcome == "picked"


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Other" (#150)\n\nReverts up/stream#123',
        'Revert "The fork\'s own" (#15)\n\nReverts a/fork#12',
        'Revert "Fix it" (#15)\n\nReverts up/stream#7',
        'Revert "Fix it (#12)"\n\nThis reverts commit {root}.',
        "Document reverts\n\nThis reverts commit {sha}.\nis how one would read.",
        'Partially revert "Fix it (#12)"\n\nThis reverts commit {sha}.',
    ],
)
def test_a_revert_of_something_else_refuses_nothing(project, message):
    fix = project.commit("main", TITLE, FIXED)
    project.commit("main", message.format(sha=fix, root=project.root), {"b": "b"})
    assert project.pick(fix).outcome == "picked"


def test_each_revert_of_a_revert_turns_the_answer_round(project):
    last = fix = project.commit("main", TITLE, FIXED)
    for files, outcome in [(BEFORE, "reverted"), (FIXED, "picked"), (BEFORE, "reverted")]:
        last = project.revert("main", last, files)
        assert project.pick(fix).outcome == outcome


@pytest.mark.parametrize(
    ("again", "first"), [(FIXED, "picked"), ({"a": lines(l5="corrected")}, "reverted")]
)
def test_a_second_landing_clears_the_first_only_if_it_is_the_same(project, again, first):
    fix = project.commit("main", TITLE, FIXED)
    project.commit("main", 'Revert "Fix it" (#15)\n\nReverts up/stream#12', BEFORE)
    reland = project.commit("main", TITLE, again)
    assert (project.pick(fix).outcome, project.pick(reland).outcome) == (first, "picked")


def test_a_pick_of_the_first_landing_is_not_the_corrected_one(project):
    fix = project.commit("main", TITLE, FIXED)
    project.backport(fix)
    project.revert("main", fix, BEFORE)
    reland = project.commit("main", TITLE, {"a": lines(l5="fix", l20="and the missing part")})
    assert (project.pick(fix).outcome, project.pick(reland).outcome) == ("already-there", "picked")


def test_reverting_a_merge_reverts_the_commits_inside(project):
    project.branch("topic", project.root)
    inner = project.commit("topic", "Work", FIXED)
    project.revert(
        "main",
        project.commit("main", "Merge pull request #3 from a/topic", FIXED, merge=inner),
        BEFORE,
    )
    assert project.pick(inner).outcome == "reverted"


def test_a_backport_is_refused_if_trunk_reverted_its_original(project):
    fix = project.commit("main", TITLE, FIXED)
    project.branch("newer", project.root)
    copy = project.backport(fix, "newer")
    revert = project.revert("main", fix, BEFORE)
    assert project.pick(copy).evidence == revert


def test_one_reverted_commit_stops_the_others(project):
    good, bad = project.commit("main", "Good", {"b": "b"}), project.commit("main", "Bad", FIXED)
    project.revert("main", bad, BEFORE)
    made = project.pick(good, bad)
    assert (made.outcome, [step.source for step in made.steps]) == ("reverted", [bad])
