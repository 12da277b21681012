"""No job is lost, whatever becomes of its worker or of the database."""

import time
from unittest.mock import Mock

import pytest
import requests
import sqlalchemy as sa

from bot.engine import Worker
from bot.flows.commands import AnswerCommand
from bot.jobs.asked import Asked
from bot.queue import Schedule, Ticket
from bot.store import chores, workers
from tests.harness import MAINTAINER


def orphan(sheriff, worker, starts):
    """An issue whose `!help` was being answered by a worker that has been killed."""
    issue = sheriff.watch().open_issue("A question")
    ticket = AnswerCommand(
        repo=issue.repo.full_name,
        asked=Asked(number=issue.number, on_pull=False, by=MAINTAINER, purpose="reply"),
        line="!help",
        position=0,
        comment_id=issue.comment(MAINTAINER, "Hello").id,
        by_author=False,
    ).ticket(worker)
    sheriff.service.queue.put(ticket, delay=3600)
    taken = f"""UPDATE {sheriff.queue_schema}workflow_status
        SET status = 'PENDING', executor_id = :worker, recovery_attempts = :starts WHERE workflow_uuid = :id"""
    with sheriff.service.database.transaction() as connection:
        connection.execute(sa.text(taken), {"worker": worker, "starts": starts, "id": ticket.id})
    workers.beat(sheriff.service.database, worker, alive_until=0)
    return issue


def test_a_job_that_keeps_killing_its_worker_ends_in_a_reply(sheriff):
    unlucky, lethal = orphan(sheriff, "first", starts=9), orphan(sheriff, "second", starts=10)
    sheriff.settle()
    assert "Lists the commands" in sheriff.comments(unlucky)[0]
    assert sheriff.comments(lethal)[0].startswith("Sheriff was stopped 10 times while working")


def test_a_dead_worker_is_remembered_until_its_jobs_are_adopted(sheriff, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("dbos._recovery._recover_workflow", lambda *_: 1 / 0)
        issue = orphan(sheriff, "third", starts=1)
        sheriff.worker._adopt(now=1)
        assert "third" in workers.dead(sheriff.service.database, now=1)
    sheriff.worker._adopt(now=1)
    sheriff.settle()
    assert len(sheriff.comments(issue)) == 1


def test_after_an_outage_the_other_workers_get_time_to_show_that_they_live():
    times = [0, 1, 4, 100, 110, 120, 130]
    worker = Mock(**{"_stopping.is_set.side_effect": [False] * 6 + [True]})
    Worker._keep_watch(worker, iter(times).__next__)
    assert [call.args[0] for call in worker._adopt.call_args_list] == [1, 4, 130]


def test_a_job_whose_retry_cannot_be_stored_is_not_lost(sheriff, monkeypatch):
    put, outages = sheriff.service.queue.put, [OSError("The database is restarting")]

    def unreliable(ticket, delay=0):
        if "#" in ticket.id and outages:
            raise outages.pop()
        put(ticket, delay)

    monkeypatch.setattr(sheriff.service.queue, "put", unreliable)
    issue = sheriff.watch().open_issue("A question")
    assert sheriff.ask(issue, "!help me").startswith("`me` is not expected here.")
    assert outages == []


def test_a_hung_worker_raises_an_alarm_until_it_is_killed(sheriff):
    database = sheriff.service.database
    workers.check_in(database, workers.LiveWorker("frozen", "a-host", ("jobs",)), alive_until=1)
    sheriff.worker._adopt(now=2)
    health = requests.get(f"{sheriff.url}/healthz")
    metrics = requests.get(f"{sheriff.url}/metrics").text
    database.locks.release("worker frozen")
    assert (health.status_code, health.json()["hung_workers"]) == (503, 1)
    assert "\nsheriff_hung_workers 1.0" in metrics
    assert requests.get(f"{sheriff.url}/healthz").status_code == 200


def test_a_job_that_never_ends_raises_an_alarm(sheriff, monkeypatch):
    monkeypatch.setattr(sheriff.service.queue, "running_since", lambda _: [time.time() - 7300])
    health = requests.get(f"{sheriff.url}/healthz")
    assert (health.status_code, health.json()["stuck_jobs"]) == (503, 1)


@pytest.mark.parametrize(("days_down", "runs"), [(None, 0), (0, 0), (1, 1), (5, 1)])
def test_a_schedule_that_fell_due_while_no_worker_ran_runs_once(database, days_down, runs):
    schedule = Schedule("0 6 * * *", Ticket("daily", "sync", {}, "jobs", "key"))
    if days_down is not None:
        chores.note_done(database, "daily at 0 6 * * *", time.time() - days_down * 86_400)
    queue = Mock()
    for _ in range(2):  # workers
        Worker._catch_up(Mock(_database=database, _queue=queue, _last_due={}), schedule)
    assert queue.put.call_count == runs
