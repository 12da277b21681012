"""Pull requests and reviews."""

from tests.fake_github.payloads.accounts import association, identity, timestamp, user
from tests.fake_github.payloads.issues import conversation, rollup
from tests.fake_github.payloads.repositories import repository

_ID_OFFSET = 10**10  # a pull request and its issue have different ids


def identity_of(pull):
    return identity("PullRequest", pull.id + _ID_OFFSET)


def listed(of):
    """As in a list, which leaves out `merged` and the counts."""
    repo = of.repo
    links = {
        "issue": f"{repo.url}/issues/{of.number}",
        "comments": f"{repo.url}/issues/{of.number}/comments",
        "commits": f"{of.url}/commits",
        "review_comments": f"{of.url}/comments",
        "review_comment": f"{repo.url}/pulls/comments{{/number}}",
        "statuses": f"{repo.url}/statuses/{of.head_sha}",
        "html": of.html_url,
    }
    return {
        **identity_of(of),
        **conversation(of),
        **{f"{name}_url": url for name, url in links.items()},
        "_links": {name: {"href": url} for name, url in {**links, "self": of.url}.items()},
        "url": of.url,
        "diff_url": f"{of.html_url}.diff",
        "patch_url": f"{of.html_url}.patch",
        "head": _side(of.head_repo, of.head_ref, of.head_sha),
        "base": _side(repo, of.base_ref, of.base_sha),
        "draft": of.draft,
        "merge_commit_sha": of.merge_commit_sha,
        "merged_at": timestamp(of.closed_at) if of.merged else None,
        "requested_reviewers": [user(repo.github, login) for login in of.requested_reviewers],
        "requested_teams": [],
        "auto_merge": None,
    }


def pull(of):
    changes = of.comparison.changes
    mergeable = None if of.merged else of.comparison.test_merge is not None
    return {
        **listed(of),
        "merged": of.merged,
        "merged_by": user(of.repo.github, of.merged_by),
        "mergeable": mergeable,
        "mergeable_state": {None: "unknown", True: "clean", False: "dirty"}[mergeable],
        "maintainer_can_modify": False,
        "comments": len(of.comments),
        "review_comments": 0,
        "commits": len(of.comparison.commits),
        "changed_files": len(changes),
        "additions": sum(change.count("+") for change in changes),
        "deletions": sum(change.count("-") for change in changes),
    }


def on_commit(repo, sha):
    """The `pull_requests` of a run or check: open ones only, and never a fork's."""
    home = {"id": repo.id, "url": repo.url, "name": repo.name}
    return [
        {
            "id": each.id + _ID_OFFSET,
            "number": each.number,
            "url": each.url,
            "head": {"ref": each.head_ref, "sha": each.head_sha, "repo": home},
            "base": {"ref": each.base_ref, "sha": each.base_sha, "repo": home},
        }
        for each in repo.pulls
        if each.state == "open" and each.head_repo is repo and each.head_sha == sha
    ]


def review(of):
    repo, html_url = of.pull.repo, f"{of.pull.html_url}#pullrequestreview-{of.id}"
    return {
        **identity("PullRequestReview", of.id),
        "user": user(repo.github, of.author),
        "author_association": association(repo, of.author),
        "body": of.body,
        "state": of.state,
        "commit_id": of.commit,
        "submitted_at": timestamp(of.created_at),
        "html_url": html_url,
        "pull_request_url": of.pull.url,
        "_links": {"html": {"href": html_url}, "pull_request": {"href": of.pull.url}},
    }


def line_comment(of, path):
    url, whole = f"{of.pull.repo.url}/pulls/comments/{of.id}", review(of)
    kept = ("id", "node_id", "user", "author_association", "body", "commit_id", "html_url")
    return {
        **{key: whole[key] for key in (*kept, "pull_request_url")},
        **dict.fromkeys(["position", "original_position", "line", "original_line"], 1),
        **dict.fromkeys(["start_line", "original_start_line", "start_side"]),
        **dict.fromkeys(["created_at", "updated_at"], whole["submitted_at"]),
        "url": url,
        "pull_request_review_id": of.id,
        "original_commit_id": of.commit,
        "path": path,
        "diff_hunk": "@@ -1 +1 @@",
        "side": "RIGHT",
        "reactions": rollup(url, of.reacted),
        "_links": {**whole["_links"], "self": {"href": url}},
    }


def _side(repo, ref, sha):
    return {
        "label": f"{repo.owner}:{ref}",
        "ref": ref,
        "sha": sha,
        "user": user(repo.github, repo.owner),
        "repo": repository(repo),
    }
