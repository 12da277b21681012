import subprocess
import time

import jwt as pyjwt
import pytest
from github import Auth, GithubIntegration

from tests.fake_github.git import environment


@pytest.fixture
def git(tmp_path):
    def git(*arguments):
        command = ["git", "-c", "credential.helper=", *arguments]
        env = {**environment("ada", "ada"), "GIT_TERMINAL_PROMPT": "0"}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return git


def url(repo, token):
    return repo.clone_url.replace("//", f"//x-access-token:{token}@")


def test_pygithub_signs_in_as_the_app_and_then_as_an_installation(github, repo):
    auth = Auth.AppAuth(github.app_id, github.private_key)
    app = GithubIntegration(auth=auth, base_url=github.api_url)
    installation = app.get_repo_installation(repo.owner, repo.name)
    assert installation.app_slug == "sheriff"
    assert installation.get_github_for_installation().get_repo(repo.full_name).private


@pytest.mark.parametrize(
    ("issued", "expires", "issuer", "status"),
    [
        (-60, 540, 4242, 200),
        (-60, 700, 4242, 401),
        (-60, -1, 4242, 401),
        (90, 300, 4242, 401),
        (-60, 540, 1, 404),
    ],
)
def test_jwt_claims(github, call, issued, expires, issuer, status):
    now = int(time.time())
    claims = {"iat": now + issued, "exp": now + expires, "iss": str(issuer)}
    assert (
        call("GET", "/app", pyjwt.encode(claims, github.private_key, "RS256")).status_code == status
    )


def test_each_credential_opens_only_its_own_doors(github, repo, call, jwt, token):
    person = github.personal_token("ada")
    repo.grant("ada", "read")
    forged = jwt[:-20] + "A" * 20
    paths = ("/app", "/user", f"/repos/{repo.full_name}", "/installation/repositories")
    table = [
        [call("GET", path, each).status_code for path in paths]
        for each in (jwt, forged, token, person, None)
    ]
    assert table == [
        [200, 401, 401, 401],
        [401, 401, 401, 401],
        [401, 403, 200, 200],
        [401, 200, 200, 403],
        [401, 401, 404, 403],
    ]


def test_tokens_are_narrowed_and_expire(github, repo, call, mint, jwt):
    sibling = github.create_repository(f"{repo.owner}/sibling")
    narrow = mint(repositories=[repo.name], permissions={"issues": "read"})
    assert call("GET", f"{repo.url}/issues", narrow).status_code == 200
    assert call("POST", f"{repo.url}/issues", narrow, title="No").status_code == 403
    assert call("GET", sibling.url, narrow).status_code == 404
    wider = {"permissions": {"statuses": "write"}}
    assert (
        call(
            "POST", f"/app/installations/{repo.installation.id}/access_tokens", jwt, **wider
        ).status_code
        == 422
    )
    github.expire_tokens()
    assert call("GET", repo.url, narrow).json()["message"] == "Bad credentials"
    assert call("GET", sibling.url, mint()).status_code == 200


def test_an_upstream_can_be_read_but_not_written(github, repo, call, token, jwt, git):
    repo.git("tag", "v1")
    upstream = github.create_repository(f"up/{repo.name}", source=repo.git_dir, installed=False)
    assert call("GET", f"{upstream.url}/installation", jwt).status_code == 404
    assert call("GET", f"{upstream.url}/pulls", token).json() == []
    assert call("POST", f"{upstream.url}/issues", token, title="No").status_code == 403
    assert git("clone", upstream.clone_url, ".").returncode == 0
    assert git("tag").stdout == "v1\n"
    assert "denied to sheriff[bot]" in git("push", url(upstream, token), "HEAD:topic").stderr


def test_roles_as_the_api_reports_them(repo, remote):
    roles = ("admin", "maintain", "write", "triage", "read")
    for role in roles:
        repo.grant(f"a-{role}", role)
    seen = [remote.get_collaborator_permission(f"a-{role}") for role in (*roles, "stranger")]
    assert seen == ["admin", "write", "write", "read", "read", "none"]


def test_git_needs_a_live_token(github, repo, token, git):
    assert "could not read Username" in git("ls-remote", repo.clone_url).stderr
    assert "not found" in git("ls-remote", url(repo, github.personal_token("stranger"))).stderr
    assert "refs/heads/main" in git("ls-remote", url(repo, token)).stdout
    github.expire_tokens()
    assert "Authentication failed" in git("ls-remote", url(repo, token)).stderr


def test_a_blobless_clone_fetches_by_id_and_lazily(repo, pr, token, git):
    repo.delete_branch("topic")
    git("clone", "--bare", "--filter=blob:none", url(repo, token), ".")
    assert git("rev-list", "--objects", "--missing=print", "main").stdout.count("?") == 1
    assert git("fetch", "origin", pr.head_sha).returncode == 0
    assert git("show", f"{pr.head_sha}:b.txt").stdout == "two\n"
    assert git("ls-remote", "origin", "refs/pull/1/head").stdout.startswith(pr.head_sha)
    assert pr.state == "closed"


def test_a_push_moves_the_pull_request(github, repo, pr, token, git):
    git("clone", "--branch=topic", url(repo, token), ".")
    git("commit", "--allow-empty", "--message=More")
    github.deliveries.clear()
    git("push")
    assert pr.head_sha == git("rev-parse", "HEAD").stdout.strip()
    assert [(d.event, d.action, d.payload["sender"]["login"]) for d in github.deliveries] == [
        ("push", None, "sheriff[bot]"),
        ("pull_request", "synchronize", "sheriff[bot]"),
    ]


def test_rejected_pushes(repo, mint, git, tmp_path):
    repo.protect("main")
    git("clone", url(repo, mint(permissions={"contents": "write"})), ".")
    git("commit", "--allow-empty", "--message=More")
    said = git(
        "push", "origin", "HEAD:main", "HEAD:refs/heads/free", "HEAD:refs/pull/1/head"
    ).stderr
    assert "GH006: Protected branch update failed for refs/heads/main." in said
    assert "main (protected branch hook declined)" in said
    assert "(deny updating a hidden ref)" in said

    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/ci.yml").write_text("name: ci\n")
    git("add", ".")
    git("commit", "--message=Add CI")
    assert (
        "(refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` without `workflows` permission)"
        in git("push", "origin", "HEAD:refs/heads/ci").stderr
    )
    assert list(repo.branches) == ["free", "main"]
    repo.commit("main", {".github/workflows/ci.yml": "name: ci\n"})
    assert git("push", "origin", "HEAD:refs/heads/ci").returncode == 0
