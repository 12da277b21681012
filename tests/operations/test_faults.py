"""Rate limits, tokens that expire, and a worker that wakes after it was given up for dead."""

import time
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from bot.errors import RateLimited, Wait
from bot.operations.attempts import after_failure, turn
from bot.queue import Ticket
from bot.store import job_runs, locks, rate_limits
from tests.flows.lab import RELEASE, merged, sheriffs_pulls
from tests.harness import MAINTAINER

LIMITS = {
    "hourly": lambda github: github.exhaust_rate_limit("acme", 900),
    "hourly, as 429": lambda github: github.exhaust_rate_limit("acme", 900, 429),
    "secondary": lambda github: github.secondary_rate_limit("acme", 900),
}


def runs(sheriff, thread):
    found = job_runs.recent(sheriff.service.database, [thread.repo.full_name])
    return [run for run in found if run.number == thread.number]


def states(sheriff, thread):
    return [run.state for run in runs(sheriff, thread)]


@pytest.fixture
def github(sheriff):
    yield sheriff.github
    sheriff.github.faults.clear()  # or a test that fails would leave its jobs waiting


@pytest.mark.parametrize("limit", LIMITS)
def test_a_rate_limit_stops_all_of_one_installation_and_no_other(sheriff, github, issue, limit):
    elsewhere = github.create_repository(f"other/{issue.repo.name}").open_issue("A question")
    sheriff.set_policy(elsewhere.repo, "")
    LIMITS[limit](github)
    issue.comment(MAINTAINER, "!help")
    sheriff.work_until(lambda: states(sheriff, issue) == ["waiting"])
    left = rate_limits.standing(sheriff.service.database, "acme")[0] - time.time()
    assert left == pytest.approx(900, abs=30)

    calls = len(github.requests)
    for _ in range(9):  # more than a worker has threads
        issue.comment(MAINTAINER, "!help")
    elsewhere.comment(MAINTAINER, "!help")
    sheriff.work_until(lambda: states(sheriff, issue) == ["waiting"] * 10)
    sheriff.work_until(lambda: sheriff.comments(elsewhere))
    assert [call.path for call in github.requests[calls:] if "/acme/" in call.path] == []

    github.faults.clear()
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 10


def test_no_number_of_rate_limits_makes_a_job_give_up(sheriff, issue):
    sheriff.github.fail("POST", "/reactions$", 429, times=16, headers={"Retry-After": "60"})
    assert "Lists the commands" in sheriff.ask(issue, "!help")
    assert [(run.state, run.attempt) for run in runs(sheriff, issue)] == [("done", 1)]


def test_a_limit_of_unknown_length_is_waited_out_for_longer_each_time(database):
    def note(at, limit=None):
        return rate_limits.note(database, "acme", limit or RateLimited(60, stated=False), at)

    assert [note(0), note(1), note(62), note(183), note(5000)] == [60, 60, 120, 240, 60]
    note(5001, RateLimited(5))  # a shorter one doesn't end it
    assert rate_limits.standing(database, "acme") == (5060, None)
    assert rate_limits.standing(database, "other") == (0, None)


@pytest.mark.parametrize(
    ("method", "path"), [("POST", "/pulls$"), ("GET", "info/refs"), ("POST", "git-receive-pack")]
)
def test_a_token_that_expires_in_the_middle_of_a_job_is_replaced(sheriff, repo, method, path):
    pr, github, moments = merged(repo, "Add a", {"a": "a\n"}), sheriff.github, [True]
    sheriff.settle()
    hook = github.fail(
        method, path, 500, when=lambda: moments and moments.pop() and github.expire_tokens()
    )
    assert sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}").startswith("Created branch ")
    hook.cancel()
    assert (moments, len(sheriffs_pulls(repo))) == ([], 1)


def test_a_write_in_doubt_gets_time_to_show_before_it_is_repeated(sheriff, issue):
    sheriff.github.fail("POST", f"{issue.repo.full_name}/issues/1/comments", 502)
    issue.comment(MAINTAINER, "!help")
    sheriff.work_until(lambda: states(sheriff, issue) == ["retrying"])
    assert runs(sheriff, issue)[0].reason == "GitHub answered 502. It is tried again in 15 s."
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 1


def test_one_bad_answer_to_a_read_costs_no_attempt(sheriff, issue):
    fault = sheriff.github.fail("GET", f"{issue.repo.full_name}/issues/1/comments", 502)
    sheriff.ask(issue, "!help")
    assert (fault.hits, [run.attempt for run in runs(sheriff, issue)]) == (1, [1])


def test_a_database_out_of_connections_is_an_outage_and_no_fault():
    put, full = [], sa.exc.OperationalError("SELECT 1", {}, Exception("too many clients"))
    queue = SimpleNamespace(put=lambda ticket, delay=0: put.append(ticket.id))
    outcome = after_failure(queue, Ticket("job", "name", {}, "jobs", "key", attempt=5), full)
    assert (outcome.state, put) == ("retrying", ["job#try-6"])


def test_a_job_waits_while_a_stalled_worker_still_holds_its_key(sheriff, issue, monkeypatch):
    monkeypatch.setattr("bot.operations.attempts._SECONDS_FOR_A_KEY", 0)
    with locks.held(sheriff.service.database, f"jobs {issue.repo.full_name} #1"):
        issue.comment(MAINTAINER, "!help")
        sheriff.work_until(lambda: states(sheriff, issue) == ["waiting"])
        assert sheriff.comments(issue) == []
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 1


def test_it_holds_a_thread_for_that_key_only_the_first_time(sheriff, issue, monkeypatch):
    monkeypatch.setattr(locks, "_POLL_SECONDS", -1)  # so that any sleep raises
    context, again = sheriff.context(issue.repo), Ticket("job#wait-1", "name", {}, "jobs", "hung")
    context.database.locks.take("jobs hung", "a worker")
    with pytest.raises(Wait), turn(context, again):
        pass


def test_a_failure_stays_on_record_after_it_has_been_told(sheriff, issue):
    reply = sheriff.ask(issue, "!help \0me")
    ((state, reason),) = [(run.state, run.reason) for run in runs(sheriff, issue)]
    assert (state, "is not expected here" in reason, "is not expected" in reply) == (
        "refused",
        True,
        True,
    )


def test_a_newer_releases_job_is_left_for_a_newer_worker(sheriff, issue):
    payload = {"repo": issue.repo.full_name, "number": issue.number}
    sheriff.service.queue.put(Ticket(f"{time.time()}/novelty/1", "novelty", payload, "jobs", "key"))
    sheriff.work_until(lambda: states(sheriff, issue) == ["retrying"])
    assert runs(sheriff, issue)[0].reason.startswith("This worker is too old to know the job")
    sheriff.drop_delayed()
