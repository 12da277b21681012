import io
import re
import zipfile

import pytest
import requests
from github import GithubException

ANNOTATION = {
    "path": "a.txt",
    "start_line": 1,
    "end_line": 1,
    "annotation_level": "failure",
    "message": "Here",
}


@pytest.fixture
def run(repo):
    return repo.add_run(repo.branches["main"])


def test_a_log_lies_on_another_host_that_takes_no_token(github, repo, run, remote, token):
    run.add_job("test", log="Boom\n")
    url = remote.get_workflow_run(run.id).jobs()[0].logs_url()
    assert url.startswith("http://localhost:")
    assert re.fullmatch(
        rb"\xef\xbb\xbf[-\d]{10}T[:\d]{8}\.\d{7}Z Boom\n", requests.get(url).content
    )
    assert requests.get(url, headers={"Range": "bytes=-5"}).content == b"Boom\n"
    assert requests.get(url, headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert requests.get(url + "x").status_code == 403


def test_logs_that_are_late_missing_or_expired(repo, run, call, token):
    def fetch(job):
        answer = call("GET", f"{repo.url}/actions/jobs/{job.id}/logs", token)
        return answer.status_code, answer.content[:5]

    job = run.add_job("test")
    assert fetch(job) == (404, b"<?xml")
    job.write_log(b"Boom")
    assert fetch(job) == (200, b"Boom")
    job.expire_log()
    assert fetch(job)[0] == 410
    assert fetch(run.add_job("later", "skipped"))[0] == 404


def test_artifacts(run, remote, call, token):
    artifact = run.add_artifact("reports", {"junit.xml": b"<testsuite/>"})
    (listed,) = remote.get_workflow_run(run.id).get_artifacts()
    archive = zipfile.ZipFile(io.BytesIO(call("GET", listed.archive_download_url, token).content))
    assert archive.read("junit.xml") == b"<testsuite/>"
    artifact.expire()
    assert call("GET", listed.archive_download_url, token).status_code == 410


def test_a_partial_rerun_copies_the_jobs_that_passed(github, run, remote, call, token):
    passed, failed = run.add_job("build", "success"), run.add_job("test")
    run.complete()
    github.deliveries.clear()
    assert remote.get_workflow_run(run.id).rerun_failed_jobs()
    run.add_job("test", "success")
    run.complete()

    seen = remote.get_workflow_run(run.id)
    copy, fresh = seen.jobs()
    assert (seen.run_attempt, seen.conclusion) == (2, "success")
    assert copy.id != passed.id
    assert copy.started_at < seen.run_started_at <= fresh.started_at
    assert call("GET", f"{run.url}/attempts/1", token).json()["conclusion"] == "failure"
    assert [
        job["id"] for job in call("GET", f"{run.url}/attempts/1/jobs", token).json()["jobs"]
    ] == [passed.id, failed.id]
    assert [d.action for d in github.deliveries if d.event == "workflow_run"] == [
        "in_progress",
        "completed",
    ]


def test_runs_are_filtered(repo, pr, run, remote):
    run.complete("startup_failure")
    on_pull = pr.add_run()

    def found(**filters):
        return [each.id for each in remote.get_workflow_runs(**filters)]

    assert found() == found(created=">=2020-01-01") == [on_pull.id, run.id]
    assert found(branch="main") == found(status="completed") == found(event="push") == [run.id]
    assert found(head_sha=pr.head_sha) == found(actor="ada") == [on_pull.id]
    assert found(created="2020-01-01..2020-01-02T00:00:00Z") == []
    assert [each.id for each in remote.get_workflow("pull.yml").get_runs()] == [on_pull.id]
    seen = remote.get_workflow_run(on_pull.id)
    assert [each.number for each in seen.pull_requests] == [pr.number]
    assert (seen.cancel(), seen.cancel(), on_pull.conclusion) == (True, False, "cancelled")


def test_annotations_are_appended_fifty_at_a_time(github, repo, pr, remote):
    output = {"title": "Failed", "summary": "Why", "annotations": [ANNOTATION] * 50}
    check = remote.create_check_run("Sheriff", pr.head_sha, status="in_progress", output=output)
    check.edit(conclusion="failure", output=output)
    assert (check.status, check.get_annotations().totalCount) == ("completed", 100)
    assert github.violations == []
    with pytest.raises(GithubException, match="No more than 50"):
        check.edit(output={**output, "annotations": [ANNOTATION] * 51})
    with pytest.raises(GithubException, match="conclusion"):
        remote.create_check_run("Sheriff", pr.head_sha, status="completed")
    github.violations.clear()


def test_a_commit_shows_jobs_other_apps_and_statuses(github, repo, pr, remote):
    github.app.events |= {"check_run", "status"}
    job = pr.add_run().add_job("test")
    other = repo.add_check_run(pr.head_sha, "Dr.CI", "neutral", app="pytorch-bot")
    commit = remote.get_commit(pr.head_sha)
    assert [(c.id, c.app.slug) for c in commit.get_check_runs()] == [
        (other.id, "pytorch-bot"),
        (job.id, "github-actions"),
    ]
    with pytest.raises(GithubException, match="App that created it"):
        remote.get_check_run(other.id).edit(conclusion="success")

    assert commit.get_combined_status().state == "pending"
    repo.add_status(pr.head_sha, "jenkins", "pending")
    repo.add_status(pr.head_sha, "jenkins", "error")
    assert (commit.get_combined_status().state, commit.get_combined_status().total_count) == (
        "failure",
        1,
    )
    assert [each.state for each in commit.get_statuses()] == ["error", "pending"]


def test_a_runs_logs_come_zipped_and_its_runners_are_listed(
    repo, run, remote, call, token, tmp_path
):
    (tmp_path / "log").write_bytes(b"Boom")
    job = run.add_job("cuda / test", log=tmp_path / "log")
    run.complete()
    assert call("GET", f"{repo.url}/actions/jobs/{job.id}/logs", token).content == b"Boom"
    archive = zipfile.ZipFile(io.BytesIO(call("GET", f"{run.url}/logs", token).content))
    assert archive.read("0_cuda _ test.txt") == b"Boom"
    repo.add_runner("gpu-1", ["self-hosted", "h100"], online=False)
    assert [(each.name, each.status) for each in remote.get_self_hosted_runners()] == [
        ("gpu-1", "offline")
    ]
