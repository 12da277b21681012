"""`sheriff diagnose URL` and `--markdown`."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.errors import BadInput
from handlers.cli.diagnose import diagnose
from handlers.cli.pick import pick
from tests.fake_github import FakeGitHub
from tests.flows.diagnosis.ci import (
    CPU,
    CUDA,
    DRIVER,
    PASS,
    SOURCE,
    failing,
    finish,
    on_base,
    on_pull,
    propose,
)


@pytest.fixture(scope="module")
def pull(tmp_path_factory):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
        repo = github.create_repository("acme/lab")
        repo.commit("main", {"ops.py": SOURCE})
        pull = propose(repo)
        finish(pull.add_run("ci"), {CUDA: failing(), CPU: PASS, "old": failing()})
        repo.runs[0].jobs[2].expire_log()
        finish(pull.add_run("nightly"), {CUDA: DRIVER})
        yield pull
        assert github.violations == []


@pytest.fixture
def variables(pull):
    github = pull.repo.github
    return {"GITHUB_API_URL": github.api_url, "GITHUB_TOKEN": github.personal_token("acme")}


def run(variables, *arguments, **options):
    return CliRunner(env=variables).invoke(diagnose, arguments, catch_exceptions=False, **options)


def test_a_job_a_run_and_a_pull_request(pull, variables):
    def sources(url):
        found = json.loads(run(variables, url, "--json").stdout)
        return [each["source"] for each in found["findings"]], len(found["notes"])

    ci = pull.repo.runs[0]
    assert sources(ci.jobs[0].html_url) == (["ci / test (cuda)"], 0)
    assert sources(ci.jobs[1].html_url) == ([], 0)
    assert sources(ci.html_url) == (["ci / test (cuda)"], 1)
    assert sources(f"{pull.html_url}/checks") == (["ci / test (cuda)", "nightly / test (cuda)"], 1)


def test_a_pull_request_is_compared_with_its_base(pull, variables):
    repo = pull.repo.github.create_repository("acme/Red-Trunk")
    repo.commit("main", {"ops.py": SOURCE})
    on_base(repo, failing())
    on_pull(docs := propose(repo, files={"README": "A typo is fixed.\n"}), failing())
    [finding] = json.loads(run(variables, docs.html_url, "--json").stdout)["findings"]
    assert finding["attribution"] == "broken-on-trunk"
    said = run(variables, docs.html_url).stdout
    assert said.startswith("No failure is this pull request's doing\n")
    assert said.endswith("  Verdict  Broken on trunk\n")
    assert (docs.comments, repo.check_runs[2:], repo.git("for-each-ref", "refs/sheriff")) == (
        [],
        [],
        "",
    )


def test_pick_fetches_what_a_pull_request_landed(pull, variables, tmp_path):
    repo = pull.repo.github.create_repository("acme/picks")
    repo.commit("main", {"ops.py": SOURCE})
    subprocess.run(["git", "clone", "--quiet", repo.git_dir, tmp_path], check=True)
    fix = propose(repo)
    fix.push({"README": "Factors\n"})
    arguments = [fix.html_url, "--onto", "main", "--repo", tmp_path, "--json"]
    with pytest.raises(BadInput, match="acme/picks#1: it has not landed"):
        CliRunner(env=variables).invoke(pick, arguments, catch_exceptions=False)
    fix.merge("rebase")
    done = CliRunner(env=variables).invoke(pick, arguments, catch_exceptions=False)
    [result] = json.loads(done.stdout)["results"]
    assert result["tree"] == repo.git("rev-parse", "main^{tree}")


def test_what_cannot_be_read_says_why(pull, variables):
    repo = pull.repo
    for url, changed, reason in [
        (repo.runs[0].jobs[2].html_url, {}, "ci / old: Its log has expired"),
        (f"{repo.html_url}/pull/99", {}, "no such thing, or GITHUB_TOKEN may not see it"),
        (repo.html_url, {}, "not a GitHub job, run or pull request"),
        (pull.html_url, {"GITHUB_TOKEN": ""}, "set GITHUB_TOKEN"),
        (pull.html_url, {"GITHUB_TOKEN": "stale"}, "did not accept"),
        (pull.html_url.replace("127.0.0.1", "localhost"), {}, "set GITHUB_API_URL to the API of"),
    ]:
        with pytest.raises(BadInput, match=reason):
            run(variables | changed, url)


def test_a_url_needs_no_server(pull, variables):
    command = [sys.executable, "-X", "importtime", "-m", "handlers.cli", "diagnose"]
    done = subprocess.run(
        [*command, pull.repo.runs[0].html_url, "--markdown"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("**Test failure**\n```\nKeyError: 'twice'\n")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"github", "dbos", "sqlalchemy", "flask", "git"} == {"github"}


def test_markdown_for_a_clean_log():
    assert run({}, "-", "--markdown", input=PASS).stdout == "No failure found.\n"
