"""/setup, as a browser goes through it."""

import html
import json
import os
import re
import stat
import time
from urllib.parse import urlsplit

import pytest
import requests

from bot.config import stored
from bot.config.environment import Environment
from bot.config.file import Config
from bot.config.policy import Policy
from bot.errors import BadInput
from bot.github.credentials import credentials_from
from bot.service import Service
from bot.setup.invitation import Invitation
from handlers.startup import invite_to_setup
from handlers.web import create_app
from tests.fake_github import FakeGitHub

ANSWERS = {"address": "sheriff.example.com", "repositories": "acme/lab"}


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with FakeGitHub(tmp_path_factory.mktemp("github")) as github:
        yield github
    assert github.violations == []


class Process:
    """One web process. Set-up needs neither the database nor the queue."""

    def __init__(self, github, data, listed=(), **variables):
        given = {"GITHUB_API_URL": github.api_url, "SHERIFF_DATA": str(data), **variables}
        environment = Environment.read(given)
        config = Config(repositories=dict.fromkeys(listed, Policy()))
        self.service = Service(environment, config, credentials_from(environment), None, None)
        self.client = create_app(self.service).test_client()
        self.data = data

    @property
    def token(self):
        return Invitation.standing(self.data).token

    def answer(self, headers=None, **answers):
        return self.client.post(
            "/setup", data={"token": self.token, **ANSWERS, **answers}, headers=headers
        )

    def create(self, review=None):
        """Press the button here and on GitHub. Returns where GitHub then sends the browser."""
        review = review or self.answer()
        form = {"manifest": json.dumps(manifest_of(review))}
        action = re.search(r'action="(http[^"]+)', review.text)[1]
        back = urlsplit(requests.post(action, form, allow_redirects=False).headers["Location"])
        return f"{back.path}?{back.query}"


@pytest.fixture
def start(github, tmp_path):
    return lambda **options: Process(github, tmp_path, **options)


def manifest_of(page):
    return json.loads(html.unescape(re.search(r'name="manifest" value="([^"]+)', page.text)[1]))


def test_the_printed_link_leads_to_an_app_and_then_closes(start, github, tmp_path, capsys):
    first, second = start(), start()
    invite_to_setup(first.service, "localhost:8000")
    link = re.search(
        r"^ +http://localhost:8000(/setup\?token=[\w-]{43})$", capsys.readouterr().out, re.M
    )[1]
    page = second.client.get(link)
    assert (page.status_code, page.headers["Referrer-Policy"]) == (200, "strict-origin")
    assert stat.S_IMODE((tmp_path / "setup-token").stat().st_mode) == 0o600

    back = second.create()
    restarted = start()
    done = restarted.client.get(back)

    assert f'href="{github.web_url}/apps/sheriff/installations/new"' in done.text
    assert "PRIVATE KEY" not in done.text
    assert github.webhook_secret not in done.text
    assert [(file.name, stat.S_IMODE(file.stat().st_mode)) for file in tmp_path.iterdir()] == [
        ("github.env", 0o600)
    ]
    assert all(f"<code>{name}</code>" in done.text for name in stored.read(tmp_path))
    assert first.client.post("/webhook").status_code == 401  # and not 503, for want of a secret
    for process in (first, second, restarted):
        assert [process.client.get(path).status_code for path in (link, back)] == [404, 404]
        assert process.service.credentials.login == "sheriff[bot]"
        assert process.service.environment.webhook_secret == github.webhook_secret
        assert process.service.config.policy("acme/lab") == Policy()
    invite_to_setup(start().service, "localhost:8000")
    assert capsys.readouterr().out == ""


def test_answers_can_wait_and_the_last_page_says_what_is_left(start, tmp_path):
    process = start()
    first = process.answer(address="http://localhost", repositories="", later="")
    assert manifest_of(first)["default_permissions"]["contents"] == "read"  # as no box is ticked
    assert manifest_of(first)["hook_attributes"] == {
        "url": "http://localhost/webhook",
        "active": True,
    }
    done = process.client.get(process.create(first))
    assert ("List your repository" in done.text, "<i>Active</i>" in done.text) == (True, False)
    assert "the dashboard</a>, set <code>SHERIFF_DASHBOARD_PASSWORD</code>" in done.text
    assert stat.S_IMODE(stored.file_in(tmp_path).stat().st_mode) == 0o600
    assert process.client.get("/setup").status_code == 404


def test_an_address_that_github_would_refuse_leaves_the_webhook_off(start):
    process = start(GITHUB_API_URL="https://ghe.example.com/api/v3", listed=["acme/lab"])
    first = process.answer(address="", repositories="", later="")
    assert manifest_of(first)["hook_attributes"]["active"] is False
    assert 'action="https://ghe.example.com/organizations/acme/settings/apps/new?' in first.text


def test_no_page_has_both_the_boxes_and_a_button_that_creates_the_app(start):
    process = start()
    pages = [process.client.get(f"/setup?token={process.token}"), process.answer()]
    pages.append(process.answer(change="", use=["dispatch"]))
    shown = [('type="checkbox"' in page.text, 'name="manifest"' in page.text) for page in pages]
    assert shown == [(True, False), (False, True), (True, False)]
    assert re.findall(r'value="([\w-]+)" checked', pages[2].text) == ["dispatch"]


def test_the_link_lasts_an_hour_or_until_a_restart(start, tmp_path, capsys):
    process = start()
    old, back = process.token, process.create()
    os.utime(tmp_path / "setup-token", (0, time.time() - 3601))
    assert process.client.get(f"/setup?token={old}").status_code == 403

    invite_to_setup(process.service, "localhost:8000")
    assert process.token in capsys.readouterr().out
    assert [process.answer(token=each).status_code for each in (old, process.token)] == [403, 200]
    assert process.token not in process.client.get(back.replace("code=", "code=x")).text
    assert "installations/new" in process.client.get(back).text


def test_one_of_several_processes_prints_the_link(tmp_path):
    assert [Invitation.claim(tmp_path) for _ in range(3)] == [True, False, False]


def test_a_token_that_another_could_know_is_refused(tmp_path, monkeypatch):
    (tmp_path / "setup-token").write_text("\n")
    with pytest.raises(BadInput, match="another user's, or empty"):
        Invitation.standing(tmp_path)
    (tmp_path / "setup-token").write_text("planted")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(BadInput, match="another user's, or empty"):
        Invitation.standing(tmp_path)


def test_a_stored_app_that_is_damaged_closes_it_and_stops_nothing(start, tmp_path, caplog):
    process = start()
    stored.write(tmp_path, {"GITHUB_APP_ID": "7", "GITHUB_PRIVATE_KEY": "half a key"})
    assert process.client.get(f"/setup?token={process.token}").status_code == 404
    assert "The App's private key can't be used" in caplog.text


def test_a_worker_that_is_sent_no_request_takes_up_the_schedules(start, tmp_path):
    worker = Service.open(
        Environment.read({"SHERIFF_DATA": str(tmp_path), "SHERIFF_CONFIG": os.devnull})
    )
    assert worker.schedules() == []
    web = start()
    web.client.get(web.create())
    assert {each.ticket.payload["repo"] for each in worker.schedules()} == {"acme/lab"}


def test_nothing_opens_without_the_token_or_a_state_that_it_sealed(start, github, tmp_path):
    (tmp_path / "other").mkdir()
    ours, theirs = start(), Process(github, tmp_path / "other")
    foreign = theirs.create()
    without_state = foreign.partition("&state")[0]
    paths = [
        "/setup",
        "/setup?token=",
        "/setup?token=é",
        f"/setup?token={theirs.token}",
        foreign,
        without_state,
        f"{without_state}&state=é",
    ]
    for page in [*map(ours.client.get, paths), ours.answer(token=ours.token[:-1])]:
        assert page.status_code == 403
        assert ours.token not in page.text
    assert stored.read(tmp_path) == {}


def test_a_machine_accounts_token_closes_it_too(start):
    process = start(GITHUB_TOKEN="ghp_machine")
    assert process.client.get(f"/setup?token={process.token}").status_code == 404


def test_the_manifest_asks_for_what_was_ticked_and_returns_through_the_proxy(start):
    process = start()
    least = manifest_of(process.answer(headers={"Origin": "https://inside.example.com"}))
    assert least["redirect_url"] == "https://inside.example.com/setup/created"
    assert least["hook_attributes"] == {
        "url": "https://sheriff.example.com/webhook",
        "active": True,
    }
    assert least["public"] is False
    assert least["default_permissions"] == {
        "metadata": "read",
        "contents": "read",
        "issues": "write",
        "pull_requests": "write",
        "checks": "write",
        "actions": "read",
        "statuses": "read",
    }
    most = manifest_of(
        process.answer(use=["pushing", "dispatch", "merge-queue"], repositories="acme/lab, ada/lab")
    )
    assert dict(most["default_permissions"].items() - least["default_permissions"].items()) == {
        "contents": "write",
        "workflows": "write",
        "actions": "write",
        "merge_queues": "read",
    }
    assert most["default_events"] == [*least["default_events"], "merge_group"]
    assert most["public"] is True


def test_mistakes_are_shown_beside_what_was_typed(start):
    page = start(GITHUB_API_URL="https://ghe.example.com/api/v3").answer(
        address="localhost:8000", repositories='"><b>'
    )
    assert page.status_code == 400
    assert "GitHub can&#39;t reach localhost" in page.text
    assert 'value="&#34;&gt;&lt;b&gt;"' in page.text
    assert "<b>" not in page.text


def test_with_a_listed_repository_there_is_nothing_to_ask_and_the_file_stays_in_charge(
    start, tmp_path
):
    process = start(listed=["acme/lab"])
    review = process.client.get(f"/setup?token={process.token}")
    assert process.client.get(process.create(review)).status_code == 200
    assert "SHERIFF_REPOSITORIES" not in stored.read(tmp_path)


def test_an_expired_code_starts_over_and_an_outage_is_tried_again(start, github):
    process = start()
    back = process.create()
    github.manifests.clear()
    expired = process.client.get(back)
    assert (expired.status_code, "lasts an hour" in expired.text) == (400, True)

    back = process.create(expired)
    github.fail("POST", "/conversions", 502)
    assert [process.client.get(back).status_code for _ in range(2)] == [502, 200]


@pytest.mark.parametrize("variables", [{}, {"GITHUB_WEBHOOK_SECRET": "the operator's own"}])
def test_github_is_given_the_secret_that_sheriff_will_check(start, github, tmp_path, variables):
    process = start(**variables)
    back = process.create()
    if not variables:
        github.webhook_secret = None
    assert "could not be given" not in process.client.get(back).text
    assert github.webhook_secret == stored.read(tmp_path)["GITHUB_WEBHOOK_SECRET"]
    assert github.webhook_secret == process.service.environment.webhook_secret


def test_the_key_is_kept_even_if_the_secret_cannot_be_given(start, github, tmp_path):
    process = start(GITHUB_WEBHOOK_SECRET="another")
    github.fail("PATCH", "/app/hook/config", 502)
    assert "could not be given the webhook secret" in process.client.get(process.create()).text
    assert (
        Environment.read({"SHERIFF_DATA": str(tmp_path)}).private_key == github.private_key.strip()
    )
