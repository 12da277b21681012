"""The dashboard's queries, on each database. Few tests, as each makes a database."""

from bot.ci.verdicts import Outcome
from bot.store import failures as stored_failures
from bot.store.reports import confirmations, failures, search, trends
from bot.store.reports.failures import DAY, NO_CAUSE, Filter
from bot.store.reports.trends import FlakyTest, Totals
from bot.store.values import Cache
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

    totals = trends.totals(database, REPO, 2, MIDNIGHT + DAY)
    assert totals.jobs == {
        "timeout": {20_000: 2, 20_001: 1},
        "network": {20_001: 1},
        NO_CAUSE: {20_001: 1},
    }
    assert totals.flakiest(5) == [
        FlakyTest("t2", 2, MIDNIGHT + DAY),
        FlakyTest("t1", 1, MIDNIGHT + DAY + 5),
    ]
    later = 7, MIDNIGHT + 2 * DAY  # so that the cache holds one of those days, and not the other
    afresh, (key, past) = (
        each(database, REPO, *later) for each in (trends.totals, trends.past_days)
    )
    Cache(database, REPO).put(key, Totals, past)
    assert trends.totals(database, REPO, *later) == afresh != past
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


def test_a_search_takes_its_text_literally_and_follows_what_is_stored(database, monkeypatch):
    monkeypatch.setattr(search, "_FEW", 1)  # so that the branch is read, and the rest is indexed
    texts = ["100% of a_b", "100 of axb", 'say "hi" OR bye*', "C:\\temp", "Größe 鍵盤です"]
    records = [failure(slot=str(n), headline=text, test=None) for n, text in enumerate(texts)]
    on_release = failure(execution="2", branch="rel", test="t.py::test_noncontiguous_CUDA")
    for repo in (REPO, "acme/other"):
        stored_failures.record(database, repo, on_release.sha, [*records, on_release])

    def ids(text, branch=None, before=None):
        return [each.id for each in search.failures_with(database, REPO, text, branch, 9, before)]

    wanted = {"100": [2, 1], "0% o": [1], "a_b": [1], "%%%": [], '"hi" OR': [3], "hi OR bye": []}
    wanted |= {"ye*": [3], ":\\t": [4], "ößE 鍵": [5], "contiguous_cuda": [6], "5 != 6": [6]}
    assert {text: ids(text) for text in wanted} == wanted
    assert (ids("100", before=2), ids("100", "rel"), ids("cuda", "rel")) == ([1], [], [6])

    changed = failure(slot="0", headline="another error", test=None)
    stored_failures.record(database, REPO, changed.sha, [changed])
    assert (ids("100"), ids("another")) == ([], [1])
    stored_failures.prune(database, REPO, before=2e10)
    assert ids("another") == []
