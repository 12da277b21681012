"""The doctor's judgements, as tables; and the one list of permissions, against code and manual."""

from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from bot.config.file import Config
from bot.config.policy import Policy
from bot.config.runners import Runner
from bot.confirm.actions.parcel import workflow_text
from bot.doctor.judge import access, machine, repository, runners, webhook
from bot.github.app import App, Hook, Installation
from bot.github.deliveries import Attempt
from bot.github.permissions import (
    EVENTS,
    PERMISSIONS,
    certain_uses,
    events_for,
    likely_uses,
    permissions_for,
)
from bot.github.repo_settings import RepoSettings
from handlers.events.router import _ROUTES

SHIPPED = workflow_text()
LEAST = App(
    id=7,
    slug="sheriff",
    html_url="https://github.com/apps/sheriff",
    permissions={each.name: each.level for each in permissions_for([])},
    events={each.name for each in events_for([])},
)


def states(findings):
    return " ".join(each.state for each in findings)


def needs(policy="", runner_list="[]"):
    config = Config.model_validate(
        yaml.safe_load(f"repositories: {{a/b: {{{policy}}}}}\nrunners: {runner_list}")
    )
    policies = config.repositories.values()
    return access.Needs(certain_uses(config, policies), likely_uses(config, policies))


def test_the_app_subscribes_to_just_the_events_that_are_handled():
    unasked = {"check_suite"}  # GitHub sends it to every App that may write checks
    assert {each.name for each in EVENTS} | unasked == {route.kind.event for route in _ROUTES}


def test_the_manual_has_the_same_tables():
    manual = (Path(__file__).parents[2] / "docs/server.md").read_text()
    assert (
        "|\n"
        + "".join(f"| {p.title} | {p.level} | {p.use} | {p.purpose} |\n" for p in PERMISSIONS)
        + "\n"
        in manual
    )
    assert (
        "|\n" + "".join(f"| {e.title} | {e.use} | {e.purpose} |\n" for e in EVENTS) + "\n" in manual
    )


@pytest.mark.parametrize(
    ("wanted", "permissions", "events"),
    [
        (needs("cherry_pick: {targets: []}, rerun: {automatic: false}", "[{name: a}]"), "ok", "ok"),
        (needs("cherry_pick: {targets: []}"), "warning", "ok"),
        (needs("cherry_pick: {targets: []}, confirmation: {rerun_on_trunk: a}"), "problem", "ok"),
        (needs(), "warning warning warning", "ok"),
        (needs("sync: {next: }"), "problem warning problem", "ok"),
        (needs("trunk: {action: revert}"), "problem warning problem", "ok"),
        (needs("cherry_pick: {targets: next}"), "problem warning problem", "ok"),
        (needs("cherry_pick: {targets: []}, gate: {enabled: true}"), "warning warning", "warning"),
        (
            needs("cherry_pick: {targets: []}", "[{name: a, backend: actions, labels: a}]"),
            "problem",
            "ok",
        ),
    ],
)
def test_what_the_least_app_lacks_depends_on_the_settings(wanted, permissions, events):
    assert (states(access.permissions(LEAST, wanted)), states(access.events(LEAST, wanted))) == (
        permissions,
        events,
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "Nothing that Sheriff needs awaits the approval of acme."),
        ({"suspended_at": "2026-01-01T00:00:00Z"}, "The App is suspended on acme."),
        ({"events": LEAST.events - {"push"}}, "acme has not yet approved: the event Push."),
    ],
)
def test_an_installation(change, said):
    found = Installation(
        id=1,
        account="acme",
        html_url="",
        **{"permissions": LEAST.permissions, "events": LEAST.events, **change},
    )
    assert [each.text for each in access.installation(LEAST, found, needs())] == [said]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, "ok"),
        ({"url": ""}, "problem"),
        ({"url": "https://localhost/webhook"}, "problem"),
        ({"url": "https://me:hush@bot.example.com/?key=hush"}, "warning"),
        ({"url": "http://bot.example.com/webhook", "insecure_ssl": 1}, "ok warning warning"),
        ({"content_type": "form", "secret": None}, "ok problem problem"),
    ],
)
def test_a_webhooks_settings(change, expected):
    hook = Hook(**{"url": "https://bot.example.com/webhook", "secret": "********", **change})
    found = list(webhook.settings(LEAST, hook, "https://api.github.com"))
    assert states(found) == expected
    assert "hush" not in str(found)


@pytest.mark.parametrize(
    ("newest_first", "state"),
    [
        ([], "skipped"),
        ([("ping", 503)], "skipped"),
        ([("ping", 0)], "problem"),
        ([("a", 401), ("b", 202)], "problem"),
        ([("a", 202), ("b", 502)], "warning"),
        ([("a", 202), ("a", 502)], "ok"),
    ],
)
def test_deliveries(newest_first, state):
    attempts = [
        Attempt(id=1, guid=name, event=name, action=None, status_code=code, delivered_at=0)
        for name, code in newest_first
    ]
    assert webhook.deliveries(LEAST, attempts).state == state


@pytest.mark.parametrize(
    ("change", "policy", "expected"),
    [
        ({}, {}, ""),
        ({"has_issues": False}, {}, "problem"),
        ({"has_issues": False}, {"trunk": {"watch": False}}, ""),
        ({"has_issues": False}, {"trunk": {"watch": False}, "sync": {"next": {}}}, "problem"),
        (
            {"full_name": "acme/renamed", "archived": True, "may_push": False},
            {},
            "problem problem problem",
        ),
    ],
)
def test_a_repository(change, policy, expected):
    usual = {
        "full_name": "Acme/Lab",
        "html_url": "",
        "clone_url": "",
        "default_branch": "main",
        "archived": False,
        "has_issues": True,
    }
    assert (
        states(
            repository.standing(
                "acme/lab", RepoSettings(**usual | change), Policy(**policy), by_token=True
            )
        )
        == expected
    )


@pytest.mark.parametrize(
    ("ref", "copy", "change", "expected"),
    [
        ("runs", SHIPPED.replace("@v7", "@v3.2.2").replace("\n", "\r\n"), {}, "ok"),
        ("runs", SHIPPED.replace("days: 7", "days: 1"), {}, "warning"),
        ("runs", SHIPPED.replace("      parcel:", "      orders:"), {}, "problem"),
        ("runs", "not: [yaml", {}, "problem"),
        ("runs", None, {"on_default_branch": False}, "problem problem"),
        ("runs", SHIPPED, {"state": "disabled_manually"}, "problem ok"),
        ("main", SHIPPED, {}, "ok problem"),
        ("main", SHIPPED + "cache-mode: none\n", {}, "ok"),
    ],
    ids=range(8),
)
def test_a_workflow(ref, copy, change, expected):
    runner = Runner(name="h100", backend="actions", labels="h100", ref=ref)
    found = runners.Workflow("acme/lab", "main", True, "active", True, copy and copy.encode())
    assert states(runners.workflow(runner, replace(found, **change), SHIPPED)) == expected


def test_git():
    assert (
        states(map(machine.git, [(2, 39, 0), (3, 0), (2, 38, 5), None])) == "ok ok problem problem"
    )
