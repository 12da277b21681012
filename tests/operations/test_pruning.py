"""What is old goes, and what is still needed stays."""

import os
import time
from dataclasses import replace

import pytest

from bot import engine
from bot.config.file import Config
from bot.confirm.probe.model import Observation, Run
from bot.engine import DurableQueue
from bot.operations.pruning import prune_clones, prune_history
from bot.queue import Ticket
from bot.store import experiments, job_runs
from bot.store.experiments import Experiment
from tests.flows.lab import RELEASE, merged
from tests.harness import MAINTAINER

DAY = 86_400


def test_finished_jobs_are_remembered_for_as_long_as_they_can_be_redelivered(sheriff, issue):
    service = sheriff.service
    sheriff.ask(issue, "!help")
    (asked,) = [
        d
        for d in sheriff.github.deliveries[-3:]
        if d.payload.get("comment", {}).get("body") == "!help"
    ]
    service.queue.put(Ticket("later", "novelty", {"repo": "acme/lab"}, "unserved", "key"), DAY)
    totals = job_runs.tallies(service.database)

    def runs_again_after(days):
        prune_history(service.database, service.queue, service.config, time.time() + days * DAY)
        on_record = job_runs.recent(service.database, [issue.repo.full_name])
        assert job_runs.tallies(service.database) == totals
        calls = len(sheriff.github.requests)
        sheriff.github.redeliver(asked)
        sheriff.settle()
        return bool(on_record), len(sheriff.github.requests) > calls

    assert runs_again_after(13) == (True, False)
    assert runs_again_after(15) == (False, True)
    assert len(sheriff.comments(issue)) == 1
    assert ("unserved", "delayed", 1) in [
        (b.lane, b.stage, b.jobs) for b in service.queue.backlog()
    ]


def test_a_confirmation_is_kept_as_long_as_failures_are(database, database_url):
    engine.migrate(database_url)
    config = Config.model_validate({"repositories": ["Acme/Lab"]})
    blank = Experiment("acme/lab", "", "confirm", {}, "cpu", "local", {}, None, None, 0, 0)
    ages = {"old": (91, "finished"), "recent": (89, "finished"), "unfinished": (91, "queued")}
    stored = [
        experiments.add(database, replace(blank, id=id, created_at=-days * DAY, state=state))
        for id, (days, state) in ages.items()
    ]
    for each in stored:
        experiments.keep_runs(database, each, [Observation(Run("compare", "a" * 40))])

    prune_history(database, DurableQueue(database), config, now=0)
    kept = [each.id for each in stored if experiments.get(database, "acme/lab", each.id)]
    assert kept == [each.id for each in stored if experiments.runs(database, each)]
    assert kept == ["recent", "unfinished"]


@pytest.fixture
def mirror(sheriff, repo, tmp_path):
    return replace(sheriff.context(repo).mirror, folder=tmp_path / "clones/acme/lab.git")


def test_a_clone_sheds_old_commits_a_day_after_their_refs(repo, mirror, tmp_path):
    repo.create_branch("topic", "main")
    abandoned = repo.commit("topic", {"b": "b\n"}, "Try b")
    mirror.fetch_branch("topic")
    time.sleep(1)  # git's dates are in seconds
    trunk = repo.commit("main", {"a": "a\n"}, "Add a")
    mirror.fetch_branch("main")

    def tidy_after(days):
        now = time.time() + days * DAY
        os.utime(mirror.folder.with_suffix(".lock"), (now, now))  # it is in use
        for each in (mirror.folder / "objects").rglob("*"):
            os.utime(each, (0, 0))
        prune_clones(tmp_path, Config(), now)
        return [sha for sha in (abandoned, trunk) if mirror.repository.find(sha)]

    assert tidy_after(2) == [abandoned, trunk]
    assert tidy_after(15) == [abandoned, trunk]
    assert tidy_after(16) == [trunk]
    assert mirror.fetch_branch("topic") == abandoned


def test_a_killed_workers_fetch_that_lives_on_is_not_taken_for_ours(sheriff, repo, mirror):
    repo.commit("main", {"a": "a\n"}, "Add a")

    def orphan_finishes():
        mirror.repository.run("fetch", "--append", str(repo.git_dir), "main")

    hook = sheriff.github.fail("POST", "git-upload-pack", 500, when=orphan_finishes)
    assert mirror.fetch_branch(RELEASE) == repo.branches[RELEASE]
    hook.cancel()


def test_an_unused_clone_is_removed_and_made_anew_when_needed(sheriff, repo):
    service, folder = sheriff.service, sheriff.context(repo).mirror.folder
    sheriff.context(repo).mirror.fetch_branch("main")
    os.utime(folder.with_suffix(".lock"), (0, 0))
    prune_clones(service.environment.data, service.config, time.time())
    assert not folder.exists()
    pr = merged(repo, "Add a", {"a": "a\n"})
    assert sheriff.ask(pr, f"!cherry-pick --onto {RELEASE}", MAINTAINER).startswith("Created ")
