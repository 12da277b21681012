"""The dashboard's queries, on each database. Few tests, as each makes a database."""

from bot.ci.verdicts import Outcome
from bot.store.reports import confirmations, failures
from bot.store.reports.failures import DAY, NO_CAUSE, DailyCount, Filter, FlakyTest
from tests.handlers.dashboard.sample import REPO, confirm, failure, insert, sha

MIDNIGHT = 20_000 * DAY


def test_failures_are_counted_by_job_and_day_ranked_by_flakes_and_filtered(database):
    rows = [
        ("a", -1, "timeout", "flaky", "t1"),  # before the period
        ("b", 0, "timeout", "new", "t1"),
        ("b", 0, "timeout", "new", "t2"),  # the same job
        ("c", DAY - 1, "timeout", "flaky", "t2"),
        ("d", DAY, "network", "flaky", None),
        ("d", DAY, None, "flaky", "t2"),  # passed on a retry
        ("e", DAY, None, "unknown", "t3"),
        ("f", DAY + 5, "timeout", "flaky", "t1"),
    ]
    records = [
        failure(execution=job, slot=str(test), failed_at=MIDNIGHT + at, cause=cause, outcome=outcome, test=test)
        for job, at, cause, outcome, test in rows
    ]  # fmt: skip
    insert(database, "failures", records, repo=REPO)
    insert(database, "failures", records, repo="acme/other")

    def ids(before=None, **only):
        return [each.id for each in failures.newest(database, REPO, Filter(**only), 4, before)]

    assert set(failures.jobs_by_day(database, REPO, MIDNIGHT)) == {
        DailyCount(20_000, "timeout", 2),
        DailyCount(20_001, "timeout", 1),
        DailyCount(20_001, "network", 1),
        DailyCount(20_001, NO_CAUSE, 1),
    }
    assert failures.flakiest(database, REPO, MIDNIGHT, limit=5) == [
        FlakyTest("t2", 2, MIDNIGHT + DAY),
        FlakyTest("t1", 1, MIDNIGHT + DAY + 5),
    ]
    assert ids() == [8, 7, 6, 5]
    assert ids(before=(MIDNIGHT + DAY, 6)) == [5, 4, 3, 2]
    assert ids(cause=NO_CAUSE) == [7]
    assert ids(test="t1") == [8, 2, 1]
    assert ids(cause="timeout", outcome=Outcome.NEW) == [3, 2]


def test_a_failure_finds_the_confirmations_that_ran_its_test_at_its_commit(database):
    stored, later = failure(), failure(sha=sha("later"))
    both = stored.sha, later.sha
    confirm(database, stored, id="same", headline="a NUL: \0")
    confirm(database, failure(test="TestNN::test_linear"), id="by a shorter name")
    confirm(database, stored, id="of the suite", tests=())
    confirm(database, later, id="bisection", commits=both, bisect=True)
    confirm(database, later, id="of a later push", commits=both)
    confirm(database, later, id="as its base", base=stored.sha)
    confirm(database, failure(test="TestNN::test_bilinear"), id="of another test")
    confirm(database, stored, id="elsewhere", repo="acme/other")
    found = {each.id for each in confirmations.of_failure(database, REPO, stored)}
    assert found == {"same", "by a shorter name", "of the suite", "bisection"}
