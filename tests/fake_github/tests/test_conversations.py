import pytest
from github import GithubException


def refusal(act, *arguments, **options):
    with pytest.raises(GithubException) as caught:
        act(*arguments, **options)
    data = caught.value.data
    return caught.value.status, data.get("errors", [data])[0].get("message")


def test_the_app_comments_edits_and_reacts(pr, remote):
    command = pr.comment("ada", "!help")
    issue = remote.get_issue(pr.number)
    for _ in range(2):
        issue.get_comment(command.id).create_reaction("eyes")
    issue.create_comment("Working").edit("Done")

    reply = pr.comments[-1]
    assert (reply.author, reply.body, reply.history) == ("sheriff[bot]", "Done", ["Working"])
    assert command.reactions == ["eyes"]
    assert [each.user.type for each in issue.get_comments()] == ["User", "Bot"]
    assert issue.pull_request.html_url == pr.html_url


def test_a_body_holds_65536_characters(pr, remote):
    issue = remote.get_issue(pr.number)
    issue.create_comment("é" * 65_536)
    too_long = (422, "body is too long (maximum is 65536 characters)")
    assert refusal(issue.create_comment, "x" * 65_537) == too_long
    assert refusal(remote.get_pull(pr.number).edit, body="x" * 65_537) == too_long
    assert len(pr.comments) == 1


def test_lists_come_in_pages(github, repo, client, remote):
    issue = repo.open_issue("Tracker")
    for number in range(5):
        issue.comment("ada", str(number))
    client.per_page = 2
    comments = remote.get_issue(issue.number).get_comments()
    before = len(github.requests)
    assert [each.body for each in comments] == list("01234")
    assert [each.query.get("page") for each in github.requests[before:]] == [None, "2", "3"]
    assert [each.body for each in comments.reversed] == list("43210")


def test_issues_are_filtered_and_include_pull_requests(repo, pr, remote):
    pr.label("Backport")
    pr.set_milestone("2.7")
    ours = remote.create_issue("Tracker", "Plan", labels=["backport", "release/2.7"])
    repo.open_issue("Old").close()

    def numbers(**filters):
        return [each.number for each in remote.get_issues(**filters)]

    assert numbers() == [2, 1]
    assert numbers(state="all", direction="asc") == [1, 2, 3]
    assert numbers(labels=["backport", "release/2.7"]) == [2]
    assert numbers(creator="sheriff[bot]") == [2]
    assert numbers(milestone=remote.get_milestones()[0]) == [1]
    ours.remove_from_labels("release/2.7")
    ours.edit(state="closed", body="Done")
    assert (repo.issues[0].labels, repo.issues[0].state) == (["Backport"], "closed")


def test_events_and_timeline(pr, remote):
    remote.get_pull(pr.number).add_to_labels("ci")
    pr.comment("ada", "Ready")
    pr.review("grace")
    sha = pr.land()
    pr.reopen()
    issue = remote.get_issue(pr.number)
    events = [(each.event, each.commit_id) for each in issue.get_events()]
    assert events == [("labeled", None), ("closed", sha), ("reopened", None)]
    assert [each.event for each in issue.get_timeline()][:4] == [
        "committed",
        "labeled",
        "commented",
        "reviewed",
    ]


def test_pull_requests_that_github_refuses(repo, pr, remote):
    repo.create_branch("same", "main")
    repo.commit("other", {"c.txt": "three\n"})
    repo.allows_drafts = False

    def create(head, **options):
        return refusal(remote.create_pull, "main", head, title="Title", **options)

    assert create("topic") == (422, f"A pull request already exists for {repo.owner}:topic.")
    assert create("same") == (422, "No commits between main and same")
    assert create("other", draft=True) == (
        422,
        "Draft pull requests are not supported in this repository.",
    )
    assert create("missing") == (422, None)
    assert repo.pulls == [pr]


def test_a_head_filter_needs_its_owner(repo, pr, remote):
    repo.commit("other", {"c.txt": "three\n"})
    made = remote.create_pull("main", "other", title="Other", draft=True)
    assert (repo.pulls[1].draft, made.user.login) == (True, "sheriff[bot]")
    assert [each.number for each in remote.get_pulls(head=f"{repo.owner}:topic")] == [1]
    assert [each.number for each in remote.get_pulls(head="topic")] == [2, 1]


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("squash", ["Add b (#1)"]),
        ("merge", ["Merge pull request #1 from {owner}/topic"]),
        ("rebase", ["Add c", "Add b"]),
    ],
)
def test_merging(repo, pr, remote, method, subjects):
    pr.push({}, "Empty")
    pr.push({"c.txt": "three\n"}, "Add c")
    base = repo.commit("main", {"a.txt": "moved\n"})
    before = remote.get_pull(pr.number)
    assert (before.merged, before.commits, before.additions) == (False, 3, 2)
    assert before.merge_commit_sha == repo.git("rev-parse", "refs/pull/1/merge")

    sha = pr.merge(method, by="grace")

    after = remote.get_pull(pr.number)
    assert (after.merged, after.merge_commit_sha, after.merged_by.login) == (True, sha, "grace")
    landed = repo.git("log", "--first-parent", "--format=%s", f"{base}..main").split("\n")
    assert landed == [subject.format(owner=repo.owner) for subject in subjects]
    assert repo.git("ls-tree", "--name-only", "main").split() == ["a.txt", "b.txt", "c.txt"]


def test_a_merge_bot_only_closes(repo, pr, remote):
    sha = pr.land()
    seen = remote.get_pull(pr.number)
    assert (seen.state, seen.merged) == ("closed", False)
    assert seen.merge_commit_sha != sha
    assert (
        f"Pull Request resolved: {pr.html_url}" in remote.get_branch("main").commit.commit.message
    )


def test_closing_keywords_work_on_the_default_branch_only(repo):
    issue = repo.open_issue("Broken")
    repo.commit("topic", {"b.txt": ""}, "Fixes #1")
    assert issue.state == "open"
    repo.commit("main", {"b.txt": ""}, "Fixes #1")
    assert issue.state == "closed"


def test_files_and_reviewers(repo, pr, remote):
    pr.push({"a.txt": None, "moved.txt": "one\n", "image.bin": b"\0\1"})
    repo.grant("grace", "write")
    seen = remote.get_pull(pr.number)
    assert [(f.filename, f.status, f.patch) for f in seen.get_files()] == [
        ("b.txt", "added", "@@ -0,0 +1 @@\n+two"),
        ("image.bin", "added", None),
        ("moved.txt", "renamed", None),
    ]
    assert refusal(seen.create_review_request, ["ada"])[0] == 422
    assert refusal(seen.create_review_request, ["stranger"])[0] == 422
    seen.create_review_request(["grace"])
    assert [each.login for each in seen.get_review_requests()[0]] == ["grace"]
    pr.review("grace")
    assert [(each.user.login, each.state) for each in seen.get_reviews()] == [("grace", "APPROVED")]


def test_a_forks_branch_is_reached_through_its_pull_ref(repo, remote):
    repo.commit("topic", {"b.txt": "two\n"})
    pr = repo.open_pull("Add b", head="topic", author="ada", fork=True)
    sha = pr.push({"b.txt": "three\n"})
    assert list(repo.branches) == ["main"]
    assert repo.git("rev-parse", "refs/pull/1/head") == sha
    run = remote.get_workflow_run(pr.add_run().id)
    assert (run.pull_requests, run.head_repository.owner.login) == ([], "ada")
    assert remote.get_pulls(head="ada:topic")[0].head.sha == sha
