"""Repositories."""

from urllib.parse import urlsplit

from tests.fake_github.payloads.accounts import identity, timestamp, user

_LINKS = {
    "archive": "{archive_format}{/ref}",
    "assignees": "assignees{/user}",
    "blobs": "git/blobs{/sha}",
    "branches": "branches{/branch}",
    "collaborators": "collaborators{/collaborator}",
    "comments": "comments{/number}",
    "commits": "commits{/sha}",
    "compare": "compare/{base}...{head}",
    "contents": "contents/{+path}",
    "git_commits": "git/commits{/sha}",
    "git_refs": "git/refs{/sha}",
    "git_tags": "git/tags{/sha}",
    "issue_comment": "issues/comments{/number}",
    "issue_events": "issues/events{/number}",
    "issues": "issues{/number}",
    "keys": "keys{/key_id}",
    "labels": "labels{/name}",
    "milestones": "milestones{/number}",
    "notifications": "notifications{?since,all,participating}",
    "pulls": "pulls{/number}",
    "releases": "releases{/id}",
    "statuses": "statuses/{sha}",
    "trees": "git/trees{/sha}",
    **{name: name for name in ("contributors", "deployments", "downloads", "events", "forks")},
    **{name: name for name in ("hooks", "languages", "merges", "stargazers", "subscribers")},
    **{name: name for name in ("subscription", "tags", "teams")},
}
_COUNTS = ("forks", "forks_count", "size", "stargazers_count", "watchers", "watchers_count")


def repository(repo):
    host = urlsplit(repo.html_url).hostname
    open_issues = sum(issue.state == "open" for issue in repo.numbered)
    return {
        **identity("Repository", repo.id),
        "name": repo.name,
        "full_name": repo.full_name,
        "owner": user(repo.github, repo.owner),
        "private": repo.private,
        "visibility": "private" if repo.private else "public",
        "fork": repo.parent is not None,
        "default_branch": repo.default_branch,
        "url": repo.url,
        "html_url": repo.html_url,
        "clone_url": repo.clone_url,
        "svn_url": repo.html_url,
        "git_url": f"git://{host}/{repo.full_name}.git",
        "ssh_url": f"git@{host}:{repo.full_name}.git",
        "topics": [],
        **{f"{name}_url": f"{repo.url}/{path}" for name, path in _LINKS.items()},
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], timestamp(repo.created_at)),
        **dict.fromkeys(["open_issues", "open_issues_count"], open_issues),
        **dict.fromkeys(_COUNTS, 0),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["has_issues", "has_projects", "has_wiki", "has_downloads"], True),
        **dict.fromkeys(["has_pages", "has_discussions", "archived", "disabled"], False),
    }


def full(repo):
    family = dict.fromkeys(["parent", "source"], repository(repo.parent)) if repo.parent else {}
    return {**repository(repo), **family, "network_count": 0, "subscribers_count": 0}
