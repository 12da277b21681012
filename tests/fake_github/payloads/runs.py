"""Workflows, runs, jobs and artifacts."""

import hashlib

from tests.fake_github.payloads import commits, pulls
from tests.fake_github.payloads.accounts import identity, node_id, timestamp, user
from tests.fake_github.payloads.repositories import repository

_RETENTION = 90 * 86_400


def workflow(of):
    repo = of.repo
    return {
        **identity("Workflow", of.id),
        "name": of.name,
        "path": of.path,
        "state": "active",
        "url": f"{repo.url}/actions/workflows/{of.id}",
        "html_url": f"{repo.html_url}/blob/{repo.default_branch}/{of.path}",
        "badge_url": f"{repo.html_url}/workflows/{of.name}/badge.svg",
        **dict.fromkeys(["created_at", "updated_at"], timestamp(repo.created_at)),
    }


def run(attempt):
    of, repo = attempt.run, attempt.run.repo
    previous = f"{of.url}/attempts/{attempt.number - 1}" if attempt.number > 1 else None
    return {
        **identity("WorkflowRun", of.id),
        "name": of.name,
        "display_title": of.title,
        "path": of.workflow.path,
        "workflow_id": of.workflow.id,
        "event": of.event,
        "status": attempt.status,
        "conclusion": attempt.conclusion,
        "run_number": of.number,
        "run_attempt": attempt.number,
        "head_branch": of.branch,
        "head_sha": of.head_sha,
        "head_commit": commits.simple(of.head_commit),
        "check_suite_id": of.check_suite_id,
        "check_suite_node_id": node_id("CheckSuite", of.check_suite_id),
        "pull_requests": pulls.on_commit(repo, of.head_sha),
        "referenced_workflows": [],
        "actor": user(repo.github, of.actor),
        "triggering_actor": user(repo.github, attempt.actor),
        "repository": repository(repo),
        "head_repository": repository(of.head_repo),
        "created_at": timestamp(of.created_at),
        "run_started_at": timestamp(attempt.started_at),
        "updated_at": timestamp(attempt.updated_at),
        "url": of.url,
        "html_url": of.html_url,
        "check_suite_url": f"{repo.url}/check-suites/{of.check_suite_id}",
        "workflow_url": f"{repo.url}/actions/workflows/{of.workflow.id}",
        "previous_attempt_url": previous,
        **{f"{n}_url": f"{of.url}/{n}" for n in ("jobs", "logs", "artifacts", "cancel", "rerun")},
    }


def job(of):
    repo, runner = of.repo, of.runner_name
    return {
        **identity("CheckRun", of.id),
        "name": of.name,
        "workflow_name": of.run.name,
        "run_id": of.run.id,
        "run_attempt": of.attempt.number,
        "head_sha": of.run.head_sha,
        "head_branch": of.run.branch,
        "status": of.status,
        "conclusion": of.conclusion,
        "steps": list(of.steps),
        "labels": of.labels,
        "runner_name": runner,
        "runner_id": runner and repo.github.account_id(f"runner {runner}"),
        "runner_group_id": runner and 1,
        "runner_group_name": runner and "Default",
        "created_at": timestamp(of.created_at),
        "started_at": timestamp(of.started_at),
        "completed_at": timestamp(of.completed_at),
        "url": f"{repo.url}/actions/jobs/{of.id}",
        "html_url": of.html_url,
        "run_url": of.run.url,
        "check_run_url": f"{repo.url}/check-runs/{of.id}",
    }


def artifact(of):
    url = f"{of.run.repo.url}/actions/artifacts/{of.id}"
    return {
        **identity("Artifact", of.id),
        "name": of.name,
        "size_in_bytes": len(of.data),
        "digest": f"sha256:{hashlib.sha256(of.data).hexdigest()}",
        "expired": of.expired,
        "url": url,
        "archive_download_url": f"{url}/zip",
        **dict.fromkeys(["created_at", "updated_at"], timestamp(of.created_at)),
        "expires_at": timestamp(of.created_at + _RETENTION),
        "workflow_run": {
            "id": of.run.id,
            "repository_id": of.run.repo.id,
            "head_repository_id": of.run.head_repo.id,
            "head_branch": of.run.branch,
            "head_sha": of.run.head_sha,
        },
    }
