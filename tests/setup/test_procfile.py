"""The Procfile's real processes, from no credentials to an answer."""

import html
import re

import pytest
import requests

from handlers.web.wsgi import load
from tests.fake_github import FakeGitHub
from tests.processes import BIN, free_port, running, settings, wait_for

pytestmark = pytest.mark.slow

SECRETS = ("GITHUB_APP_ID", "GITHUB_PRIVATE_KEY", "GITHUB_WEBHOOK_SECRET")


def test_help_is_answered_with_no_edit_and_no_restart(tmp_path):
    log, port = tmp_path / "sheriff.log", free_port()
    gunicorn = [BIN / "gunicorn", "app:app", f"--bind=127.0.0.1:{port}", "--access-logfile=-"]
    with FakeGitHub(tmp_path / "github") as github:
        env = settings(github, tmp_path, "") | dict.fromkeys(SECRETS, "") | {"PORT": str(port)}
        with running(gunicorn, env, tmp_path), running([BIN / "sheriff", "worker"], env, tmp_path):
            wait_for(lambda: "Taking work" in log.read_text(), "the worker", 120)
            link = wait_for(
                lambda: re.search(r"(http://\S+)/setup\?token=(\S+)", log.read_text()),
                "the link",
                120,
            )
            assert requests.get(link[0]).ok
            answers = {
                "token": link[2],
                "address": f"http://127.0.0.1:{port}",
                "repositories": "acme/lab",
            }
            review = requests.post(f"{link[1]}/setup", answers).text
            action, manifest = re.search(
                r'action="(http[^"]+)">\s*<input [^>]*value="([^"]+)', review
            ).groups()
            assert (
                "Now install it"
                in requests.post(action, {"manifest": html.unescape(manifest)}).text
            )

            github.webhook_url = f"http://127.0.0.1:{port}/webhook"
            issue = github.create_repository("acme/lab").open_issue("Hello")
            issue.comment("ada", "!help")
            wait_for(lambda: len(issue.comments) == 2, "the answer", 120)
            assert "!cherry-pick" in issue.comments[1].body
            github.settle()
    assert '"GET /setup ' in log.read_text()
    assert log.read_text().count(link[2]) == 1
    assert github.webhook_secret not in log.read_text()


def test_a_wrong_setting_stops_gunicorn_with_one_line(monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_API_URL", "ghe.example.com")
    with pytest.raises(SystemExit) as ending:
        load()
    assert ending.value.code == 4
    assert (
        capsys.readouterr().err
        == "sheriff: GITHUB_API_URL is 'ghe.example.com'. Write it as https://HOST/api/v3.\n"
    )
