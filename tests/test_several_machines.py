"""Real processes that share nothing but PostgreSQL, which is restarted under them."""

import json
from contextlib import ExitStack

import pytest
import requests

from tests import postgres, releases
from tests.fake_github import FakeGitHub
from tests.flows.lab import RELEASE, merged, sheriffs_pulls, with_release
from tests.harness import MAINTAINER
from tests.processes import BIN, running, serving, settings, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not postgres.programs(), reason="PostgreSQL is not installed"),
]


class Site:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self.server = stack.enter_context(postgres.own_server())
        self.database_url = f"{self.server.url}/postgres"
        self.github = stack.enter_context(FakeGitHub(folder / "github"))
        self.repo = with_release(self.github.create_repository("acme/lab"))
        self.repo.grant(MAINTAINER, "write")

    def start_web(self):
        self._stack.enter_context(
            serving(self.github, [BIN / "gunicorn", "app:app"], *self._machine("web"))
        )

    def start_worker(self, name):
        self._stack.enter_context(running([BIN / "sheriff", "worker"], *self._machine(name)))

    def health(self):
        answer = requests.get(self.github.webhook_url.replace("webhook", "healthz"), timeout=60)
        return answer.status_code, answer.json()

    def log(self, name):
        return (self._folder / name / "sheriff.log").read_text()

    def _machine(self, name):
        (folder := self._folder / name).mkdir()
        env = settings(self.github, folder, "repositories: [acme/lab]")
        return env | {"DATABASE_URL": self.database_url}, folder


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


def queued_by_the_last_release(site, pr):
    url = site.database_url.replace("postgres:", "postgresql+psycopg:", 1)
    ticket = releases.SAMPLES["0010"]["tickets"]["answer-command"]
    asked = {"number": pr.number, "on_pull": True, "by": MAINTAINER, "purpose": "reply/1/0"}
    line = f"!cherry-pick --onto {RELEASE}"
    here = {
        "repo": "acme/lab",
        "asked": asked,
        "line": line,
        "comment_id": pr.comment(MAINTAINER, line).id,
    }
    releases.restore(url, "0010", {})
    releases.enqueue(url, ticket | {"payload": ticket["payload"] | here})


def test_nothing_is_lost_to_an_upgrade_or_to_an_outage_of_the_database(site):
    github, pr = site.github, merged(site.repo, "Add a", {"a": "a\n"})
    queued_by_the_last_release(site, pr)
    site.start_web()
    calm = {"database": "ok", "hung_workers": 0, "stuck_jobs": 0}
    assert site.health() == (503, calm | {"workers": 0, "unserved": ["jobs"]})
    site.start_worker("first")
    wait_for(lambda: len(pr.comments) == 2, "the old job's reply")
    assert pr.comments[1].body.startswith("Created branch ")

    site.server.stop()
    pr.comment(MAINTAINER, "!help")
    (missed,) = [
        d for d in github.deliveries if d.payload.get("comment", {}).get("body") == "!help"
    ]
    assert (missed.status, site.health()) == (503, (503, {"database": "unreachable"}))

    site.server.start()
    site.start_worker("second")
    wait_for(lambda: len(pr.comments) == 4, "the reply to what was missed")
    well = (200, calm | {"workers": 2, "unserved": []})
    wait_for(lambda: site.health() == well, "both workers")
    assert ("Lists the commands" in pr.comments[3].body, len(sheriffs_pulls(site.repo))) == (
        True,
        1,
    )

    def story():
        lines = "".join(map(site.log, ("web", "first", "second"))).splitlines()
        entries = [json.loads(line) for line in lines if line.startswith("{")]
        return {entry["message"] for entry in entries if entry.get("delivery") == missed.guid}

    told = {
        "The delivery could not be stored",
        "Asked GitHub to deliver this again",
        "Stored: answer-command",
        "done",
    }
    wait_for(lambda: story() >= told, "the delivery's story in the logs", 60)
    for secret in (github.webhook_secret, github.private_key[40:70], *github.tokens.issued()):
        assert not any(secret in site.log(name) for name in ("web", "first", "second"))
