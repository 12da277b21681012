import pytest

from bot.history.messages import PullRef
from tests.picking.histories import lines

URL = "https://github.com/up/stream/pull"
FIX = {"l5": "one", "l6": "two", "l7": "three"}
EDITED = {"a": lines(**FIX, l8="only on the release")}  # conflicts with the source
REWRITTEN = {"a": lines(l20="another way")}  # the source still applies cleanly
ELSEWHERE = {"b": "unrelated"}
PATCHBACK = "[PR #12/{short} backport][3.9] Other words (#40)\n\n**This is a backport of PR #12 as merged into master\n({sha}).**"
GERRIT = f"\n\nChange-Id: I{'c' * 40}"


@pytest.mark.parametrize(
    ("source", "backport", "files"),
    [
        ("Fix it", "Other words\n\n(cherry picked from commit {sha})", REWRITTEN),
        (
            "Fix it",
            "Other words\n\n(cherry picked from commit {short})\n\nCo-authored-by: B <b@example.com>",
            EDITED,
        ),
        ("Fix it", "Not needed here\n\n(cherry picked from commit {sha})", {}),
        ("Fix it (#12)", PATCHBACK, REWRITTEN),
        ("Fix it (#12)", "[stable-2.16] Fix it (#12) (#40)", REWRITTEN),
        ("Fix it (#12)", f"Fix it (#12) (#40)\n\n(cherry picked from commit {'f' * 40})", EDITED),
        ("Fix it (#12)", "Other words (#12) (#40)", EDITED),
        ("Fix it (#12)", "Backport PR #12 on branch 2.x (Other words) (#40)", REWRITTEN),
        (
            f"Fix it (#12)\n\nPull Request resolved: {URL}/12",
            f"Other words (#3)\n\nCherry-pick of {URL}/12",
            REWRITTEN,
        ),
        ("Merge pull request #12 from a/b\n\nFix it", "[7.4.x] Fix it", EDITED),
        ("Fix it" + GERRIT, "Other words" + GERRIT, REWRITTEN),
        ("Fix it", "Other words", {"a": lines(**FIX)}),
    ],
)
def test_a_backport_is_recognised_however_it_is_worded(project, source, backport, files):
    fix = project.commit("main", source, {"a": lines(**FIX)})
    copy = project.commit("release", backport.format(sha=fix, short=fix[:8]), files)
    project.commit("release", "Later", {"c": "c"})
    made = project.pick(fix)
    assert (made.outcome, made.evidence, made.commit) == ("already-there", copy, None)


@pytest.mark.parametrize(
    ("source", "other", "files"),
    [
        ("Fix it (#12)", "Fix it (#123)", REWRITTEN),
        ("Fix it (#12)", "The fork's own twelfth (#12)", REWRITTEN),
        (
            "Fix it (#12)",
            "Prepare for #12\n\nWe will want (#12), that is {sha}, but not a backport of #12 yet.",
            REWRITTEN,
        ),
        (
            f"Fix it (#12)\n\nPull Request resolved: {URL}/12",
            "Fix it (#12)\n\nPull Request resolved: https://github.com/a/fork/pull/12",
            REWRITTEN,
        ),
        (
            f"Second half\n\nPull Request resolved: {URL}/12",
            f"First half\n\nPull Request resolved: {URL}/12",
            REWRITTEN,
        ),
        ("Fix it (#12)", "Backport of #12 (#40)", ELSEWHERE),
        ("Update the pins", "[1.x] Update the pins", REWRITTEN),
        ("[load] Guard", "[save] Guard", {"a": lines(l20="one", l21="two", l22="three")}),
        ("Fix it", "Same lines, other place", {"a": lines(l20="one", l21="two", l22="three")}),
    ],
)
def test_a_mere_resemblance_stops_no_pick(project, source, other, files):
    fix = project.commit("main", source, {"a": lines(**FIX)})
    project.commit("release", other.format(sha=fix), files)
    assert project.pick(fix).outcome == "picked"


def test_an_edited_pick_without_x_is_known_by_its_author_and_date(project):
    fix = project.commit("main", "Fix it", {"a": lines(l5="new")}, authored=1234)
    project.commit("release", "Fix it", {"a": lines(l5="adapted")}, authored=1234)
    assert project.pick(fix).outcome == "already-there"


def test_a_backport_stands_for_rebased_commits_that_do_not_name_their_pull_request(project):
    parts = [
        project.commit("main", "Probe", {"a": lines(l5="one")}),
        project.commit("main", "Refuse", {"a": lines(**FIX)}),
    ]
    project.commit("release", "[1.x] Probe (#40)\n\nBackport of #12", {"a": lines(l5="adapted")})
    outcomes = [
        project.pick(*parts, pulls=dict.fromkeys(parts, PullRef(None, n))).outcome for n in (12, 13)
    ]
    assert outcomes == ["already-there", "conflict"]


def test_ancestry_and_bare_content_both_count(project):
    project.commit("main", "Change", {"b": "b"})
    fix = project.commit("main", "Fix", {"a": lines(**FIX)})
    project.commit("release", "Import a snapshot", {"a": lines(**FIX), "c": "c"})
    tip = project.commit("release", "Later", {"d": "d"})
    assert project.pick(fix).evidence == tip
    project.branch("release", project.commit("main", "Rework", {"a": lines(l5="reworked")}))
    assert project.pick(fix).evidence == fix


def test_trailers_are_followed_through_other_branches(project):
    fix = project.commit("main", "Fix", {"a": lines(**FIX)})
    project.branch("newer", project.root)
    between = project.commit("newer", f"One\n\n(cherry picked from commit {fix[:10]})", EDITED)
    project.branch("older", project.root)
    sibling = project.commit("older", f"Two\n\n(cherry picked from commit {fix})", EDITED)
    copy = project.commit("release", f"Three\n\n(cherry picked from commit {between})", REWRITTEN)
    assert [project.pick(sha).evidence for sha in (fix, between, sibling)] == [copy] * 3


def test_half_of_a_squashed_backport_is_not_the_whole(project):
    one, two = project.commit("main", "One", {"b": "b"}), project.commit("main", "Two", {"c": "c"})
    project.branch("newer", project.root)
    both = project.commit(
        "newer",
        f"Both\n\n* One\n(cherry picked from commit {one})\n\n* Two\n(cherry picked from commit {two})",
        {"b": "b", "c": "c"},
    )
    project.backport(two)
    assert project.pick(both).outcome == "picked"


def test_one_commit_of_a_pull_request_does_not_stand_for_its_namesake(project):
    one = project.commit("main", "Address review (#12)", {"b": "b"})
    two = project.commit("main", "Address review (#12)", {"c": "c"})
    project.backport(one)
    assert [step.outcome for step in project.pick(one, two).steps] == ["already-there", "picked"]


def test_commits_that_were_backported_as_one_squash_are_there(project):
    one = project.commit("main", "Draft", {"a": lines(l5="draft")})
    two = project.commit("main", "Polish", {"a": lines(l5="final")})
    project.commit("release", "Both at once", {"a": lines(l5="final")})
    assert project.pick(one, two).outcome == "already-there"


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Fix (#12)"\n\nThis reverts commit {copy}.',
        'Revert "Fix (#12)"\n\nThis reverts commit {copy}.\n\nIt said:\n(cherry picked from commit {fix})',
        'Revert "[1.x] Fix" (#41)\n\nReverts a/b#40',
        "Go back to how it was",
    ],
)
def test_a_pick_that_the_target_reverted_is_not_there_until_picked_again(project, message):
    fix = project.commit("main", "Fix (#12)", {"a": lines(**FIX)})
    copy = project.backport(fix)
    project.commit("release", message.format(copy=copy, fix=fix), {"a": lines()})
    project.backport(fix)
    assert project.pick(fix).outcome == "already-there"


def test_a_reverted_pick_is_not_there_even_where_it_now_conflicts(project):
    fix = project.commit("main", "Fix", {"a": lines(**FIX)})
    project.revert("release", project.backport(fix), {"a": lines()})
    project.commit("release", "Rival", {"a": lines(l5="rival")})
    assert project.pick(fix).outcome == "conflict"


def test_force_picks_again_but_never_makes_an_empty_commit(project):
    fix = project.commit("main", "Fix", {"a": lines(**FIX)})
    project.commit("release", f"Fix\n\n(cherry picked from commit {fix})", REWRITTEN)
    project.branch("release", project.pick(fix, force=True).commit)
    assert project.pick(fix, force=True).outcome == "already-there"


def test_a_backport_of_only_the_test_is_not_the_fix(project):
    fix = project.commit("main", "Fix it", {"a": lines(**FIX), "tests/test_a.py": "check()\n"})
    message = f"Add its test\n\n(cherry picked from commit {fix})"
    project.commit("release", message, {"tests/test_a.py": "check()\n"})
    assert project.pick(fix).outcome == "picked"


@pytest.mark.parametrize(
    ("change", "later"),
    [
        ({"changelog/1.rst": "Fixed\n"}, {"changelog/1.rst": None, "CHANGES.rst": "- Fixed.\n"}),
        ({"a": lines(l5="line 5\none()\ntwo()")}, {"a": lines(), "b": "one()\ntwo()\n"}),
    ],
)
def test_lines_that_moved_on_were_not_undone(project, change, later):
    project.backport(fix := project.commit("main", "Fix it", change))
    project.commit("release", "Tidy", later)
    assert project.pick(fix).outcome == "already-there"
