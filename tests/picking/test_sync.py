import pytest

from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.missing_reverts import Doubt, MissingRevert
from bot.picking.sync.backlog import backlog
from bot.picking.sync.carry import carry
from bot.picking.sync.reverts import reverted_on_trunk
from bot.picking.sync.upstream import merge_upstream
from tests.picking.histories import TANGLE, crashes_git, lines


def land(project, name, branch="main"):
    return project.commit(branch, f"Add {name}", {name: f"{name}\n"})


def test_a_backlog_is_sorted_into_trunks_order_with_each_standing(project):
    picked, missing, bad, withdrawn, imported, half, rest = (
        land(project, name) for name in "bcdefgh"
    )
    copy = project.backport(picked)
    project.backport(half)
    undo = project.revert("release", project.backport(withdrawn), {"e": None})
    tip = project.commit("release", "Snapshot", {"f": "f\n", "z": "z"})
    revert = project.revert("main", bad, {"d": None})
    landed = {
        1: [half, rest],
        2: [imported],
        3: [withdrawn],
        4: [bad],
        5: [missing],
        6: [picked],
        7: [],
    }

    entries = backlog(project.repository, landed, "release", trunk="main")

    assert [(entry.number, entry.standing, entry.evidence) for entry in entries] == [
        (6, "there", copy),
        (5, "missing", None),
        (4, "reverted-on-trunk", revert),
        (3, "reverted-on-branch", undo),
        (2, "there", tip),
        (1, "missing", None),
    ]


def test_a_backlog_reads_each_history_once(project, monkeypatch):
    landed = {n: [land(project, f"f{n}")] for n in range(6)}
    calls, run = [], Repository.run
    monkeypatch.setattr(
        Repository,
        "run",
        lambda self, *args, **options: calls.append(args) or run(self, *args, **options),
    )
    backlog(project.repository, landed, "release", trunk="main")
    assert (
        sum(
            call[0] == "rev-list" and "--stdin" not in call and "--max-count=1" not in call
            for call in calls
        )
        == 2
    )


def test_trunks_reverts_are_matched_with_what_the_branch_holds(project):
    inherited = project.commit("main", "Add b (#7)", {"b": "b\n"})
    project.branch("release", inherited)
    picked, unpicked, followed, restored = (land(project, name) for name in "cdef")
    copy = project.backport(picked)
    project.backport(followed)
    project.backport(restored)
    first = project.revert("main", picked, {"c": None})
    second = project.commit("main", 'Revert "Add b" (#9)\n\nReverts a/b#7', {"b": None})
    project.revert("main", unpicked, {"d": None})
    project.backport(project.revert("main", followed, {"e": None}))
    project.revert("main", project.revert("main", restored, {"f": None}), {"f": "f\n"})

    assert reverted_on_trunk(project.repository, "release", trunk="main") == (
        MissingRevert(picked, copy, first),
        MissingRevert(inherited, inherited, second),
    )


def test_a_corrected_landing_is_named_and_settles_it_once_picked(project):
    first = project.commit("main", "Fix (#7)", {"b": "b\n"})
    project.branch("release", first)
    revert = project.revert("main", first, {"b": None})
    again = project.commit("main", "Fix (#7)", {"b": "b\n", "c": "c\n"})
    assert reverted_on_trunk(project.repository, "release", trunk="main", doubtful=True) == (
        MissingRevert(first, first, revert, again, Doubt.CORRECTED),
    )
    project.backport(again)
    assert reverted_on_trunk(project.repository, "release", trunk="main", doubtful=True) == ()


def test_a_feature_that_trunk_restores_is_not_pressed_on_the_branch(project):
    revert = project.revert("main", land(project, "b"), {"b": None})
    project.branch("release", revert)
    project.revert("main", revert, {"b": "b\n"})
    assert reverted_on_trunk(project.repository, "release", trunk="main") == ()


def test_a_reverted_merge_is_reported_once(project):
    project.branch("topic", project.root)
    merge = project.commit(
        "main",
        "Merge pull request #3 from a/topic",
        {"b": "b\n"},
        merge=land(project, "b", "topic"),
    )
    project.branch("release", merge)
    revert = project.revert("main", merge, {"b": None})
    assert reverted_on_trunk(project.repository, "release", trunk="main") == (
        MissingRevert(merge, merge, revert),
    )


@pytest.mark.parametrize(("line", "conflicts"), [("l20", ()), ("l5", ("a",))])
def test_upstream_is_merged_once(project, line, conflicts):
    land(project, "b")
    theirs = project.commit("main", "Upstream's", {"a": lines(l5="upstream")})
    ours = project.commit("release", "The fork's", {"a": lines(**{line: "fork"})})

    merge = merge_upstream(project.repository, "release", "main", message="Merge upstream")

    assert (merge.incoming, merge.conflicts) == (2, conflicts)
    assert project.repository.commit(merge.commit).parents == (ours, theirs)
    assert all(side in project.read(merge.commit, "a") for side in ("upstream", "fork"))
    assert merge_upstream(project.repository, merge.commit, "main", message="Again") is None


def test_an_unrelated_upstream_is_refused(project):
    with pytest.raises(BadInput, match="share no history"):
        merge_upstream(
            project.repository, "release", land(project, "b", "stranger"), message="Merge"
        )


def test_a_forks_patches_are_carried_to_the_next_release(project):
    project.branch("old-upstream", project.root)
    project.commit(
        "release", "Merge upstream", {"v": "v\n"}, merge=land(project, "v", "old-upstream")
    )
    land(project, "kept", "release")
    land(project, "sent", "release")
    project.commit("release", "Clash", {"a": lines(l5="fork")})
    listed = land(project, "listed", "release")
    project.commit("release", "Pin (#8)", {"pin": "1"})
    project.revert("release", land(project, "withdrawn", "release"), {"withdrawn": None})
    regretted = land(project, "regretted")
    project.backport(regretted)
    land(project, "last", "release")
    project.revert("main", regretted, {"regretted": None})
    upstreamed = project.commit("main", "Reworded upstream", {"sent": "sent\n"})
    project.branch("next", project.commit("main", "Rival", {"a": lines(l5="upstream")}))
    options = {"upstream": ["main", "old-upstream"], "skip": [listed[:8], "#8", "#80"]}

    made = carry(project.repository, "release", "next", **options)

    assert [(row.subject, row.fate) for row in made.rows] == [
        ("Add kept", "carried"),
        ("Add sent", "upstreamed"),
        ("Clash", "conflicted"),
        ("Add listed", "skipped"),
        ("Pin (#8)", "skipped"),
        ("Add withdrawn", "skipped"),
        ('Revert "Add withdrawn"', "skipped"),
        ("Add regretted", "skipped"),
        ("Add last", "carried"),
    ]
    assert (made.rows[1].commit, made.rows[2].conflicts, made.unmatched_skips) == (
        upstreamed,
        ("a",),
        ("#80",),
    )
    assert project.git("diff", "--name-only", "next", made.commit).split() == ["kept", "last"]
    again = carry(project.repository, "release", made.commit, **options)
    assert (again.commit, again.rows) == (None, made.rows)


@pytest.mark.parametrize(("backported", "regrets"), [("wrong", 1), ("right", 0)])
def test_a_backport_that_resembles_both_landings_is_told_by_its_lines(project, backported, regrets):
    versions = {word: {"b": lines(l1=word)} for word in ("wrong", "right")}
    project.revert("main", project.commit("main", "Fix (#7)", versions["wrong"]), {"b": None})
    project.commit("main", "Fix (#7)", versions["right"])
    project.commit("release", "[1.x] Fix (#7)", versions[backported])
    assert (
        len(reverted_on_trunk(project.repository, "release", trunk="main", doubtful=True))
        == regrets
    )


@crashes_git
def test_a_patch_that_crashes_git_is_left_out_of_a_carry(project):
    start, theirs, patch = TANGLE
    project.branch("release", project.commit("main", "Start again", start))
    project.commit("main", "Upstream's", theirs)
    project.commit("release", "Tangled", patch)
    land(project, "after", "release")
    made = carry(project.repository, "release", "main", upstream=["main"])
    assert [(row.fate, row.conflicts) for row in made.rows] == [
        ("conflicted", ("tools/world", "world")),
        ("carried", ()),
    ]


@pytest.mark.parametrize(
    ("first", "skip", "fates"),
    [
        ({"a": lines(l5="fork", l20="skip()")}, [], ["conflicted", "conflicted"]),
        ({"a": lines(l20="skip()")}, ["#1"], ["skipped", "skipped"]),
        ({"a": lines(l20="skip()")}, [], ["carried", "carried"]),
    ],
)
def test_a_patch_that_only_undoes_another_is_not_upstreams(project, first, skip, fates):
    project.commit("release", "Skip a test (#1)", first)
    project.commit("release", "Run it again", {"a": first["a"].replace("skip()", "line 20")})
    project.commit("main", "Upstream's", {"a": lines(l5="upstream")})
    made = carry(project.repository, "release", "main", upstream=["main"], skip=skip)
    assert [row.fate for row in made.rows] == fates


def test_a_carry_between_unrelated_branches_is_refused(project):
    with pytest.raises(BadInput, match="share no history"):
        carry(project.repository, land(project, "b", "stranger"), "main", upstream=["main"])


def test_a_pick_that_was_undone_without_a_word_is_not_there(project):
    project.backport(fix := project.commit("main", "Fix", {"a": lines(l5="fix")}))
    undo = project.commit("release", "Too risky", {"a": lines()})
    [entry] = backlog(project.repository, {1: [fix]}, "release", trunk="main")
    assert (entry.standing, entry.evidence) == ("reverted-on-branch", undo)


def test_a_pull_request_that_reverts_its_own_commit_is_still_due(project):
    fix, debug = land(project, "fix"), land(project, "debug")
    commits = [fix, debug, project.revert("main", debug, {"debug": None})]
    [entry] = backlog(project.repository, {1: commits}, "release", trunk="main")
    assert entry.standing == "missing"


@pytest.mark.parametrize(("named", "expected"), [(12, "reverted-on-trunk"), (13, "missing")])
def test_a_squashed_revert_may_name_only_a_pull_request_that_landed_by_rebase(
    project, named, expected
):
    commits = [project.commit("main", f"Add {name}", {name: f"{name}\n"}) for name in "xy"]
    revert = f'Revert "Speed up loading" (#20)\n\nReverts a/b#{named}'
    project.commit("main", revert, {"x": None, "y": None})
    [entry] = backlog(project.repository, {12: commits}, "release", trunk="main")
    assert entry.standing == expected
