"""Check runs and commit statuses."""

from tests.fake_github.payloads import commits, pulls
from tests.fake_github.payloads.accounts import app, identity, timestamp, user


def check_run(of):
    repo, url = of.repo, f"{of.repo.url}/check-runs/{of.id}"
    return {
        **identity("CheckRun", of.id),
        "name": of.name,
        "head_sha": of.head_sha,
        "status": of.status,
        "conclusion": of.conclusion,
        "external_id": of.external_id,
        "started_at": of.started_at,
        "completed_at": of.completed_at,
        "url": url,
        "html_url": of.html_url,
        "details_url": of.details_url or repo.github.web_url,
        "app": app(repo.github, of.app),
        "check_suite": {"id": of.check_suite_id},
        "pull_requests": pulls.on_commit(repo, of.head_sha),
        "output": {
            "title": of.title,
            "summary": of.summary,
            "text": of.text,
            "annotations_count": len(of.annotations),
            "annotations_url": f"{url}/annotations",
        },
    }


def check_suite(check):
    repo, url = check.repo, f"{check.repo.url}/check-suites/{check.check_suite_id}"
    return {
        **identity("CheckSuite", check.check_suite_id),
        **dict.fromkeys(["head_branch", "before", "after"]),
        **dict.fromkeys(["created_at", "updated_at"], check.started_at),
        "head_sha": check.head_sha,
        "head_commit": commits.simple(repo.store.show(check.head_sha)),
        "status": check.status,
        "conclusion": check.conclusion,
        "url": url,
        "check_runs_url": f"{url}/check-runs",
        "latest_check_runs_count": 1,
        "pull_requests": pulls.on_commit(repo, check.head_sha),
        "app": app(repo.github, check.app) | {"events": []},  # its description lacks newer ones
    }


def annotation(check, given):
    return {
        **dict.fromkeys(["start_column", "end_column", "title", "raw_details"]),
        **given,
        "blob_href": f"{check.repo.html_url}/blob/{check.head_sha}/{given['path']}",
    }


def status(of):
    creator = user(of.repo.github, of.creator)
    return {
        **identity("StatusContext", of.id),
        "url": f"{of.repo.url}/statuses/{of.sha}",
        "context": of.context,
        "state": of.state,
        "description": of.description,
        "target_url": of.target_url,
        "creator": creator,
        "avatar_url": creator["avatar_url"],
        **dict.fromkeys(["created_at", "updated_at"], timestamp(of.created_at)),
    }


def status_event(of):
    repo = of.repo
    fields = {k: v for k, v in status(of).items() if k not in ("url", "node_id", "creator")}
    branches = [
        {
            "name": name,
            "commit": {"sha": sha, "url": f"{repo.url}/commits/{sha}"},
            "protected": repo.is_protected(name),
        }
        for name, sha in repo.branches.items()
        if sha == of.sha
    ]
    commit = commits.commit(repo, repo.store.show(of.sha))
    return {**fields, "sha": of.sha, "name": repo.full_name, "commit": commit, "branches": branches}
