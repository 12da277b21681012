from dataclasses import replace

import pytest

from bot.history.landed import PullFacts, landed, pull_request_of
from bot.history.messages import PullRef

URL = "https://github.com/up/stream/pull"


@pytest.fixture
def pull(project):
    """An open pull request of three commits, authored at times 1, 2 and 3."""
    project.branch("topic", project.root)
    for n in (1, 2, 3):
        head = project.commit("topic", "Work", {f"f{n}": "x"}, authored=n)
    project.commit("main", "Work", {"other": "x"})
    return PullFacts("up/stream", 12, False, None, head, 3)


def merged(project, pull, base="main"):
    facts = replace(pull, merged=True, merge_commit_sha=project.tips[base])
    project.commit(base, "Later", {"later": "x"})
    return landed(project.repository, facts, base)


@pytest.mark.parametrize("base", ["main", "release"])
def test_a_squash(project, pull, base):
    squash = project.commit(base, "Work (#12)", {"f1": "x"})
    assert merged(project, pull, base) == (squash,)


def test_a_merge_commit(project, pull):
    merge = project.commit("main", "Merge pull request #12 from a/topic", merge=pull.head_sha)
    assert merged(project, pull) == (merge,)


@pytest.mark.parametrize("kept", [(1, 2, 3), (1, 3), (1, 2), (2,)])
def test_a_rebase_that_may_drop_empty_commits(project, pull, kept):
    rebased = tuple(project.commit("main", "Work", {f"f{n}": "x"}, authored=n) for n in kept)
    assert merged(project, pull) == rebased


def test_a_rebase_of_more_commits_than_github_lists(project):
    def chain(branch, time):
        one = "commit refs/heads/{}\nauthor A <a@example.com> {} +0000\ncommitter C <c@example.com> {} +0000\ndata 1\nx\n{}"
        stream = "".join(
            one.format(branch, n, time + n, "" if n else f"from {project.root}\n")
            for n in range(300)
        )
        project.git("fast-import", "--quiet", stdin=stream.encode())
        return project.git("rev-list", "--reverse", f"release..{branch}").split()

    originals, rebased = chain("topic", 1_800_000_000), chain("main", 1_900_000_000)
    facts = PullFacts("up/stream", 12, True, rebased[-1], originals[-1], 300)
    assert landed(project.repository, facts, "main") == tuple(rebased)


def test_a_head_that_was_pushed_as_it_is(project, pull):
    assert merged(project, pull, "topic") == tuple(
        project.git("rev-list", "--reverse", f"release..{pull.head_sha}").split()
    )


def test_githubs_trial_merge_is_no_landing(project, pull):
    trial = project.commit("main", "Merge", merge=pull.head_sha)
    assert landed(project.repository, replace(pull, merge_commit_sha=trial), "main") == ()


def test_a_merge_bots_push_is_found_by_its_trailer_alone(project, pull):
    project.commit("main", f"Below it in the stack (#11)\n\nPull Request resolved: {URL}/11")
    ours = project.commit(
        "main", f"Work (#12)\n\nPull Request resolved: {URL}/12\nghstack dependencies: #11"
    )
    for decoy in (
        f"Longer (#123)\n\nPull Request resolved: {URL}/123",
        f"Quotes\n\nPull Request resolved: {URL}/12\n\nPull Request resolved: {URL}/13",
        "A fork's (#12)\n\nPull Request resolved: https://github.com/a/fork/pull/12",
        f"A backport (#12) (#14)\n\nPull Request resolved: {URL}/12",
    ):
        project.commit("main", decoy)
    assert landed(project.repository, pull, "main") == (ours,)
    # ghstack may "merge" a pull request into its made-up base.
    assert landed(
        project.repository, replace(pull, merged=True, merge_commit_sha=pull.head_sha), "main"
    ) == (ours,)


def test_only_the_latest_landing_counts_with_all_its_commits(project, pull):
    trailer = f"\n\nPull-Request: {URL}/12"
    first = project.commit("main", "Work" + trailer, {"f1": "x"})
    project.revert("main", first, {"f1": None})
    again = project.commit("main", "Work" + trailer), project.commit("main", "More" + trailer)
    assert landed(project.repository, replace(pull, closed_by=first), "main") == again


@pytest.mark.parametrize(
    ("message", "counts"), [("Work\n\nCloses #12", True), ("Instead (#13)\n\nCloses #12", False)]
)
def test_the_closing_commit_counts_unless_it_is_anothers(project, pull, message, counts):
    closer = project.commit("main", message)
    assert landed(project.repository, replace(pull, closed_by=closer), "main") == (
        (closer,) if counts else ()
    )


def test_from_a_commit_back_to_its_pull_request(project, pull):
    direct = project.tips["main"]
    project.commit("main", "Merge pull request #12 from a/topic", merge=pull.head_sha)
    theirs = project.commit("main", f"Fix (#5)\n\nPull Request resolved: {URL}/5")
    ours = project.commit("main", "Fix (#5)")
    found = [
        pull_request_of(project.repository, sha, "a/fork", "main")
        for sha in (direct, pull.head_sha + "~", theirs, ours)
    ]
    assert found == [None, PullRef("a/fork", 12), PullRef("up/stream", 5), PullRef("a/fork", 5)]
