import pytest
from github import GithubException, UnknownObjectException


def test_commits_and_comparisons(repo, pr, remote):
    start = repo.branches["main"]
    moved = repo.commit("main", {"a.txt": "one\nmore\n"}, "Move on", author="grace")
    commit = remote.get_commit(moved)
    assert (commit.author.login, commit.parents[0].sha, commit.stats.additions) == (
        "grace",
        start,
        1,
    )
    assert [each.sha for each in remote.get_commits(sha="main")] == [moved, start]
    compared = remote.compare("main", "topic")
    assert (compared.status, compared.ahead_by, compared.behind_by) == ("diverged", 1, 1)
    assert compared.merge_base_commit.sha == start
    assert [each.filename for each in compared.files] == ["b.txt"]
    assert [each.sha for each in compared.commits] == [pr.head_sha]


def test_which_pull_request_brought_a_commit(repo, pr, remote):
    def pulls(sha):
        return [each.number for each in remote.get_commit(sha).get_pulls()]

    assert pulls(pr.head_sha) == [1]
    pr.push({"c.txt": ""})
    last = pr.merge("rebase")
    assert [pulls(f"{last}{back}") for back in ("", "~1", "~2")] == [[1], [1], []]
    repo.commit("next", {"d.txt": ""})
    assert pulls(repo.open_pull("Next", head="next").land()) == []


def test_a_pull_request_lists_250_commits(repo, client, remote):
    commit = "commit refs/heads/long\ncommitter A <a@example.com> 1 +0000\ndata 1\nx\n"
    repo.store("fast-import", stdin=f"{commit}from refs/heads/main\n{commit * 250}".encode())
    client.per_page = 1
    seen = remote.get_pull(repo.open_pull("Long", head="long").number)
    assert (seen.commits, seen.get_commits().totalCount) == (251, 250)


def test_contents(repo, remote):
    repo.commit("release/2.7", {".github/sheriff.yaml": "dry_run: true\n"})
    assert (
        remote.get_contents(".github/sheriff.yaml", "release/2.7").decoded_content
        == b"dry_run: true\n"
    )
    assert [each.path for each in remote.get_contents(".github", "release/2.7")] == [
        ".github/sheriff.yaml"
    ]
    assert [each.path for each in remote.get_contents("")] == ["a.txt"]
    with pytest.raises(UnknownObjectException):
        remote.get_contents(".github/sheriff.yaml")


def test_refs(repo, pr, remote):
    start = repo.branches["main"]
    remote.create_git_ref("refs/heads/release/2.7", start).edit(pr.head_sha)
    ref = remote.get_git_ref("heads/release/2.7")
    assert ref.object.sha == remote.get_branch("release/2.7").commit.sha == pr.head_sha
    with pytest.raises(GithubException, match="not a fast forward"):
        ref.edit(start)
    with pytest.raises(GithubException, match="already exists"):
        remote.create_git_ref("refs/heads/topic", start)
    assert [each.ref for each in remote.get_git_matching_refs("heads/rel")] == [ref.ref]
    ref.delete()
    assert [each.name for each in remote.get_branches()] == ["main", "topic"]


def test_the_merge_queue_lands_what_it_tested(github, repo, pr):
    repo.commit("next", {"c.txt": ""})
    second = repo.open_pull("Next", head="next")
    ahead, behind = pr.enqueue(), second.enqueue()
    assert behind.base_sha == ahead.head_sha
    assert (pr.merge_from_queue(), second.merge_from_queue()) == (ahead.head_sha, behind.head_sha)
    assert repo.branches["main"] == second.merge_commit_sha == behind.head_sha
    actions = [each.action for each in github.deliveries if each.event == "merge_group"]
    assert actions == ["checks_requested"] * 2 + ["destroyed"] * 2


def test_the_newer_api_version_has_no_merge_commit(pr, call, token):
    assert "merge_commit_sha" in call("GET", pr.url, token).json()
    assert (
        "merge_commit_sha"
        not in call("GET", pr.url, token, {"X-GitHub-Api-Version": "2026-03-10"}).json()
    )


def test_a_file_that_becomes_a_link_keeps_the_other_patches_in_step(repo, remote):
    script = "commit refs/heads/main\ncommitter A <a@example.com> 1 +0000\ndata 1\nx\nfrom refs/heads/main^0\n"
    script += "M 120000 inline a.txt\ndata 1\nb\nM 100644 inline b é\ndata 4\ntwo\n"
    repo.store("fast-import", stdin=script.encode())
    link, other = remote.get_commit("main").files
    assert (link.status, other.filename, other.patch) == ("changed", "b é", "@@ -0,0 +1 @@\n+two")


def test_a_pull_request_leaves_the_queue_and_is_merged_through_the_api(repo, pr, remote):
    pr.enqueue()
    pr.dequeue()
    assert (pr.state, list(repo.branches)) == ("open", ["main", "topic"])
    assert remote.get_pull(pr.number).merge(merge_method="squash").sha == repo.branches["main"]
    assert remote.get_pull(pr.number).is_merged()
