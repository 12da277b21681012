"""`sheriff doctor`, on the local GitHub and on this machine."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from bot.config.environment import Environment
from bot.confirm.actions.parcel import workflow_text
from bot.github.permissions import EVENTS, Use, permissions_for
from bot.queue import Ticket
from bot.service import Service
from bot.store import workers
from bot.store.database import Database
from handlers.cli.doctor import doctor
from tests.fake_github import FakeGitHub
from tests.harness import variables_for

WORKFLOW = ".github/workflows/sheriff.yml"
LAB = "repositories: [acme/lab]\n"


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as github:
        github.app.permissions = {each.name: each.level for each in permissions_for(list(Use))}
        github.app.events = {each.name for each in EVENTS}
        yield github
    assert github.violations == []


@pytest.fixture
def lab(github):
    repo = github.create_repository("acme/lab")
    repo.commit("main", {WORKFLOW: workflow_text()})
    return repo


@pytest.fixture
def run(github, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cleared = {
        name: None
        for name in os.environ
        if name.startswith(("GITHUB_", "SHERIFF_", "DATABASE_URL"))
    }

    def run(config, *flags, **variables):
        (tmp_path / "config.yaml").write_text(config)
        github.settle()
        github.webhook_url = f"{github.web_url}/webhook"
        env = cleared | variables_for(github, tmp_path / "data") | variables
        result = CliRunner().invoke(
            doctor, flags, env=env, standalone_mode=False, catch_exceptions=False
        )
        secrets = [
            github.webhook_secret,
            github.private_key.split("\n")[1],
            "hunter2222",
            *github.tokens.issued(),
        ]
        assert [secret for secret in secrets if secret in result.output] == []
        return result

    return run


@pytest.fixture
def examine(run):
    """The findings in each state, as "subject: text"."""

    def examine(config, *flags, **variables):
        result = run(config, "--json", *flags, **variables)
        report, found = (
            json.loads(result.output),
            {"ok": [], "warning": [], "problem": [], "skipped": []},
        )
        for check in report["checks"]:
            found[check["state"]].append(f"{check['subject']}: {check['text']}")
            assert check["fix"] or check["state"] in ("ok", "skipped")
        assert result.return_value == (not report["healthy"]) == bool(found["problem"])
        return found

    return examine


def subjects(findings):
    return [each.partition(":")[0] for each in findings]


def test_a_sound_set_up_passes_before_its_first_start_and_nothing_is_changed(
    run, lab, github, tmp_path
):
    lab.create_branch("sheriff-runs")
    result = run(LAB + "runners: [{name: h100, backend: actions, labels: h100}]")
    assert result.return_value == 0
    assert (
        "ok    runner h100  sheriff.yml on sheriff-runs of acme/lab is current.\n" in result.output
    )
    assert result.output.endswith("\nNothing must be fixed; 2 warnings.\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.yaml", "github"]
    assert {each.path.rpartition("/")[2] for each in github.requests if each.method != "GET"} == {
        "access_tokens"
    }


def test_every_fault_on_github_is_found_in_one_run(examine, lab, github):
    github.create_repository("ada/toy", installed=False)
    github.app.events -= {"push", "status"}
    del github.app.permissions["checks"]
    lab.installation.permissions["actions"] = "read"
    lab.commit("main", {".github/sheriff.yaml": "gate: {enable: true}"})
    github.drop_webhooks()
    lab.open_issue("Hello").comment("ada", "!help")
    found = examine("""
repositories:
  acme/lab: {dry_run: true, upstreams: acme/gone, sync: {release/2.7: }}
  ada/toy:
runners: [{name: h100, backend: actions, labels: h100}]
""")
    assert found["problem"] == [
        "permissions: The App lacks write access to Checks, for check runs.",
        "permissions: acme has not yet approved: Actions (write).",
        "events: The App doesn't hear of Push (push), for reverts, and what lands.",
        "webhook: The latest delivery got no answer; 1 of the last 1 failed.",
        "acme/lab: .github/sheriff.yaml: gate: unknown key 'enable'; did you mean 'enabled'?",
        "acme/lab: `sync` names the branch release/2.7, which doesn't exist.",
        "acme/lab: Sheriff can't see the upstream acme/gone.",
        "ada/toy: The App is not installed there, or there is no such repository.",
        "runner h100: acme/lab has no branch sheriff-runs, on which the workflow runs.",
    ]
    assert found["warning"][0].startswith(
        "config: This is a dry run: Sheriff writes nothing in acme/lab,"
    )


def test_the_repositorys_own_file_counts_and_a_failed_call_hides_nothing(examine, lab, github):
    lab.commit(
        "main",
        {".github/sheriff.yaml": "gate: {enabled: true, required_in_queue: ci}\ndry_run: true"},
    )
    github.app.events.remove("merge_group")
    github.fail("GET", "/app/hook/deliveries", 502, times=9)
    github.fail("GET", "/info/refs", 403)
    found = examine(LAB)
    assert found["warning"][0].startswith("acme/lab: This is a dry run")
    assert found["problem"] == [
        "events: The App doesn't hear of Merge group (merge_group), for gating a merge queue.",
        "webhook: GitHub answered 502.",
        "acme/lab: GitHub won't let Sheriff fetch from that repository.",
    ]


def test_wrong_settings_hide_neither_each_other_nor_the_rest(examine):
    found = examine(
        "repositorys:",
        GITHUB_PRIVATE_KEY="",
        GITHUB_PRIVATE_KEY_FILE="gone.pem",
        DATABASE_URL="postgres://me:hunter2222/x",
        PATH="",
    )
    assert subjects(found["problem"]) == ["config", "credentials", "git", "database"]
    assert subjects(found["skipped"]) == [
        "permissions",
        "events",
        "webhook",
        "workers",
        "sandbox",
        "repositories",
        "runners",
    ]
    assert found["ok"] == []


def test_a_machine_account_is_checked_as_far_as_it_can_be(examine, lab, github):
    found = examine(
        LAB, GITHUB_APP_ID="", GITHUB_PRIVATE_KEY="", GITHUB_TOKEN=github.personal_token("stranger")
    )
    assert found["problem"] == ["acme/lab: GitHub answered 404: Not Found."]
    assert subjects(found["skipped"])[:3] == ["permissions", "events", "webhook"]


@pytest.mark.parametrize(
    "variables",
    [
        {"SHERIFF_DATA": "config.yaml/data"},
        {"SHERIFF_DATA": "~nobody-here/data"},
        {"DATABASE_URL": "sqlite:///gone/a.db"},
        {"DATABASE_URL": "sqlite:///config.yaml"},
    ],
)
def test_a_database_with_no_place_to_be(examine, variables):
    assert "database" in subjects(
        examine(
            "# Not a folder, and not a database.",
            GITHUB_APP_ID="",
            GITHUB_PRIVATE_KEY="",
            **variables,
        )["problem"]
    )


def test_the_database_and_its_workers(examine, tmp_path):
    def found():
        checks = examine("", GITHUB_APP_ID="", GITHUB_PRIVATE_KEY="")
        return [
            state
            for subject in ("database", "workers")
            for state in checks
            if subject in subjects(checks[state])
        ]

    service = Service.open(Environment.read({"SHERIFF_DATA": str(tmp_path / "data")}))
    assert found() == ["ok", "warning"]
    service.queue.put(Ticket("one", "any", {}, "jobs", "key"))
    assert found() == ["ok", "problem"]
    worker = workers.LiveWorker("one", "gpu7", ("jobs",))
    workers.check_in(Database(service.environment.database_url), worker, time.time() + 600)
    assert found() == ["ok", "ok"]
    for revision, state in (("0010", "warning"), ("future", "problem")):
        with closing(sqlite3.connect(tmp_path / "data/sheriff.db")) as database, database:
            database.execute("UPDATE alembic_version SET version_num = ?", [revision])
        assert found() == [state, "skipped"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
def test_local_runners_are_tried_in_the_sandbox(examine):
    found = examine(
        """
runners:
  - {name: xpu, device: xpu, command: make test}
  - {name: lost, python: /opt/nowhere/python, mounts: /opt/nowhere}
  - {name: built, python: .venv/bin/python}
""",
        GITHUB_APP_ID="",
        GITHUB_PRIVATE_KEY="",
    )
    xpu, *lost = found["problem"][2:]
    assert xpu.startswith("runner xpu: It needs xpu, but all there is in the sandbox is ")
    assert lost == [
        "runner lost: `mounts` names /opt/nowhere, which is not here.",
        "runner lost: There is no Python at /opt/nowhere/python.",
    ]
    assert subjects(found["skipped"])[-1] == "runner built"


def test_an_older_app_is_told_which_events_it_lacks(github, lab, examine):
    github.app.events -= {"pull_request_review", "pull_request_review_comment"}
    assert subjects(examine(LAB)["warning"]).count("events") == 2


def test_a_test_reporters_check_is_suggested_for_the_gate_to_ignore(lab, examine):
    lab.commit("topic", {"a": "a\n"})
    pull = lab.open_pull("Add a", "topic")
    lab.add_check_run(pull.head_sha, "Test Results", "failure", app="github-actions")
    for ignored, warnings in (("[]", 1), ("[Test Results]", 0)):
        found = examine(
            f"repositories: {{acme/lab: {{gate: {{enabled: true, ignore: {ignored}}}}}}}"
        )
        assert sum("Test Results" in each for each in found["warning"]) == warnings
