"""What GitHub could not deliver is asked for again."""

import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from bot.errors import RateLimited, TryLater
from bot.github.credentials import AppCredentials
from bot.github.deliveries import Attempt
from bot.operations.redelivery import after_failure, catch_up, catch_up_if_due
from bot.store import missed
from bot.store.missed import Missed
from tests.fake_github import FakeGitHub
from tests.flows.lab import RELEASE, propose, sheriffs_pulls
from tests.harness import MAINTAINER


def test_a_command_and_a_merge_that_came_during_downtime_are_acted_on_once(sheriff, repo):
    for earlier in sheriff.github.deliveries:  # other tests lose webhooks on purpose
        earlier.status = 202
    pr = propose(repo, "Add a", {"a": "a\n"})
    downtime = sheriff.github.drop_webhooks()
    pr.comment(MAINTAINER, f"!cherry-pick --onto {RELEASE}")
    pr.merge("squash")
    downtime.cancel()
    sheriff.settle()
    assert sheriff.comments(pr) == []

    for _ in range(2):
        catch_up(sheriff.service.database, sheriff.service.credentials.as_app(), time.time())
        sheriff.settle()
    (reply,) = sheriff.comments(pr)
    assert reply.startswith("Created branch ")
    assert len(sheriffs_pulls(repo)) == 1


class Outage:
    """An App whose webhooks all fail."""

    def __init__(self, github, database):
        self.github, self.database = github, database
        self.repo = github.create_repository("acme/lab")
        self.repo.commit("main", {"a": "a\n"}, "Start")
        self.issue = self.repo.open_issue("A question")
        self.drop = github.drop_webhooks()
        self._app = AppCredentials(github.api_url, str(github.app_id), github.private_key).as_app()

    def asked_for(self, seconds_later=0):
        before = len(self.github.deliveries)
        catch_up(self.database, self._app, time.time() + seconds_later)
        self.github.settle()
        return [again.guid for again in self.github.deliveries[before:]]

    def lose_a_comment(self):
        self.issue.comment(MAINTAINER, "!help")
        return self.github.deliveries[-1]


@pytest.fixture
def outage(tmp_path, database):
    with FakeGitHub(tmp_path / "github") as github:
        yield Outage(github, database)
        assert github.violations == []


def test_while_it_keeps_failing_the_pauses_grow(outage):
    guid = outage.lose_a_comment().guid
    assert outage.asked_for() == [guid]
    assert outage.asked_for(20) == []
    assert outage.asked_for(35) == [guid]
    assert outage.asked_for(50) == []
    outage.drop.cancel()
    assert outage.asked_for(65) == [guid]
    assert outage.asked_for(500) == []


def test_a_backlog_is_worked_off_with_what_people_wait_for_first(outage, monkeypatch):
    monkeypatch.setattr("bot.operations.redelivery._ASKED_AT_ONCE", 4)
    run = outage.repo.add_run(outage.repo.commit("main", {"a": "b\n"}, "Change"))
    for number in range(4):
        run.add_job(f"test {number}", "success")
    comment = outage.lose_a_comment()
    lost = {each.guid for each in outage.github.deliveries if each.status == 0}
    outage.drop.cancel()

    first = outage.asked_for()
    assert (len(first), first.index(comment.guid)) == (4, 1)  # after the push
    rest = [guid for _ in range(len(lost) // 4) for guid in outage.asked_for()]
    assert sorted(first + rest) == sorted(lost)


def test_a_new_database_replays_no_old_commands_but_a_long_downtime_is_covered(outage):
    outage.lose_a_comment().delivered_at -= 2 * 3600
    assert outage.asked_for() == []
    guid = outage.lose_a_comment().guid
    assert outage.asked_for(2 * 86_400) == [guid]


def test_a_rate_limit_in_the_middle_loses_nothing(outage):
    guid = outage.lose_a_comment().guid
    outage.github.fail("POST", "/attempts$", 429, headers={"Retry-After": "5"})
    with pytest.raises(RateLimited):
        outage.asked_for()
    assert [each.guid for each in missed.due(outage.database, time.time(), 10)] == [guid]
    assert outage.asked_for() == [guid]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_one_that_github_cannot_send_again_holds_up_no_other(outage):
    cursed, other = outage.lose_a_comment(), outage.lose_a_comment()
    outage.drop.cancel()
    outage.github.fail("POST", f"/{cursed.id}/attempts$", 500, times=2)
    with pytest.raises(TryLater):
        outage.asked_for()
    assert outage.asked_for(30) == [other.guid]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_attempt_with_no_answer_is_found_though_github_calls_it_no_failure(database):
    at, asked = datetime.now(UTC), []
    lost = {"id": 7, "guid": "g", "event": "push", "action": None, "status_code": 0}
    app = SimpleNamespace(
        pages=lambda path, status=None: [] if status else [lost | {"delivered_at": at}],
        post=asked.append,
    )
    catch_up(database, app, at.timestamp())
    assert asked == ["/app/hook/deliveries/7/attempts"]


@pytest.mark.parametrize(
    ("known", "status", "due"),
    [
        (None, 503, 0),
        (None, 401, 0),  # the secret may have been put right
        (None, 413, "no news"),
        (Missed("guid", 7, 0, 0, times_asked=1, due=None), 0, "no news"),
        (Missed("guid", 6, 0, 0, times_asked=1, due=None), 0, 1030),
        (Missed("guid", 6, 0, 0, times_asked=20, due=None), 0, 4600),
        (Missed("guid", 6, 0, 0, times_asked=80, due=None), 0, None),
    ],
)
def test_when_to_ask_again(known, status, due):
    at = datetime.fromtimestamp(1000, UTC)
    attempt = Attempt(
        id=7, guid="guid", event="push", action=None, status_code=status, delivered_at=at
    )
    news = after_failure(known, attempt)
    assert (news.due if news else "no news") == due


def test_workers_share_one_look_every_half_minute(database, monkeypatch):
    looks = []
    monkeypatch.setattr("bot.operations.redelivery.catch_up", lambda _, app, now: looks.append(now))
    for now in (1000, 1001, 1029, 1030, 1031):
        catch_up_if_due(database, lambda: None, now)
    assert looks == [1000, 1030]
