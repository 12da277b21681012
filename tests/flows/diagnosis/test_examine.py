"""Which runs, logs and reports a verdict is drawn from."""

import math
import time

import pytest

from bot.ci.verdicts import Ground
from bot.evidence import reading
from bot.evidence.change import Change
from bot.flows.pull_checks import report
from bot.flows.pull_checks.pruning import PruneHistory
from bot.flows.pull_checks.review import examine
from bot.github import pulls
from bot.store import failures
from tests.actions import Ended, as_job, printed
from tests.flows.diagnosis.ci import (
    BROKEN_SOURCE,
    CPU,
    CUDA,
    EXIT,
    OUT_OF_TIME,
    PASS,
    SOURCE,
    UNRELATED,
    annotate,
    calls,
    failing,
    finish,
    on_base,
    on_pull,
    propose,
    time_out,
)
from tests.harness import MAINTAINER, STRANGER

REPORT = """<testsuite tests="2" failures="1"><testcase classname="tests.test_all" name="test_ok"/>
<testcase classname="tests.test_all" name="{}"><failure message="ValueError: no rows"/></testcase></testsuite>"""


@pytest.fixture
def assessed(sheriff, repo, no_webhooks):
    def assess(pull):
        context = sheriff.context(repo)
        return examine(Change.of(context, pulls.get(context.github, pull.number)))

    return assess


def grounds(assessment):
    return [each.verdict.ground for each in assessment.findings]


def test_the_baseline_follows_a_release_branch(repo, assessed):
    on_base(repo, PASS)
    repo.commit("release/2.1", {"version": "2.1"})
    on_base(repo, UNRELATED, branch="release/2.1")
    repo.create_branch("change", "release/2.1")
    pull = propose(repo, base="release/2.1")
    on_pull(pull, UNRELATED)
    assert grounds(assessed(pull)) == [Ground.SAME_ON_BASE]


def test_what_trunk_broke_after_the_merge_base_is_trunks(repo, assessed):
    on_base(repo, PASS)
    repo.create_branch("change")
    repo.commit("main", {"tables.py": "broken"})
    on_base(repo, UNRELATED)
    pull = propose(repo)
    on_pull(pull, UNRELATED)
    assert grounds(assessed(pull)) == [Ground.SAME_ON_BASE]


def test_a_failure_that_trunk_has_since_fixed_is_no_excuse(repo, assessed):
    on_base(repo, failing())
    repo.create_branch("change")
    repo.commit("main", {"fix.py": "fixed"})
    on_base(repo, PASS)
    pull = propose(repo)
    on_pull(pull, failing())
    assert grounds(assessed(pull)) == [Ground.BASE_PASSES]


@pytest.mark.parametrize("logged", [True, False])
def test_the_base_is_the_tip_that_ci_merged_with_though_the_pull_request_is_older(
    repo, assessed, logged
):
    on_base(repo, PASS)
    pull = propose(repo, files={"README.md": "Words"})
    tip = repo.commit("main", {"tables.py": "broken"})
    on_base(repo, UNRELATED)
    checkout = f"HEAD is now at 1234567 Merge {pull.head_sha} into {tip}\n" if logged else ""
    on_pull(pull, checkout + UNRELATED)
    repo.commit("main", {"tables.py": "fixed"})
    on_base(repo, PASS)
    assert grounds(assessed(pull)) == [Ground.SAME_ON_BASE]


def test_a_docs_commit_that_skipped_the_tests_is_no_pass_of_trunks_failure(repo, assessed):
    def run_ci(run, *steps):
        run.add_job(CUDA, *as_job(steps))
        run.complete()

    run_ci(repo.add_run("main", "ci"), printed(UNRELATED))
    run_ci(
        repo.add_run(repo.commit("main", {"README.md": "Words"}), "ci"), Ended("Test", "skipped")
    )
    pull = propose(repo)
    run_ci(pull.add_run("ci"), printed(UNRELATED))
    assert grounds(assessed(pull)) == [Ground.SAME_ON_BASE]


def test_a_failure_on_other_hardware_is_no_excuse(repo, assessed):
    nvidia, amd = "test (default, 1, 1, linux.a100)", "test (default, 1, 1, linux.rocm.mi300)"
    finish(repo.add_run("main", "ci"), {nvidia: PASS, amd: failing()})
    pull = propose(repo)
    finish(pull.add_run("ci"), {nvidia: failing(), amd: failing()})
    assert [job.name for job in assessed(pull).unexcused] == [nvidia]


@pytest.mark.parametrize(
    ("pin", "ground"), [("2.14", Ground.BASE_PASSES), ("none", Ground.BASE_OUTDATED)]
)
def test_a_job_keeps_its_baseline_if_the_change_bumps_its_matrix(repo, assessed, pin, ground):
    on_base(repo, PASS, job="test (torch==2.13)")
    pull = propose(repo, files={"pins.txt": pin})
    on_pull(pull, UNRELATED, job="test (torch==2.14)")
    assert grounds(assessed(pull)) == [ground]


def test_a_run_is_named_for_its_workflow_whatever_its_run_name(repo, assessed):
    pull = propose(repo)
    run = pull.add_run("ci")
    run.name = run.title = "A change (#1) by @author"
    finish(run, {CUDA: PASS})
    assert [job.title for job in assessed(pull).facts.jobs] == [f"ci / {CUDA}"]


def test_a_fork_is_blamed_for_its_regression_but_not_for_a_missing_secret(repo, assessed):
    on_base(repo, PASS)
    pull = propose(repo, fork=True)
    secret = failing("test_hub", "KeyError: 'HUB_TOKEN'", "hub.py")
    finish(pull.add_run("ci"), {f"{CUDA} 1/2": failing(), f"{CUDA} 2/2": secret})
    assert grounds(assessed(pull)) == [Ground.BASE_PASSES, Ground.NO_SECRETS]


def test_a_lost_runner_is_known_by_its_annotation(repo, assessed):
    pull = propose(repo)
    run = pull.add_run("ci")
    job = run.add_job(CUDA, None)
    annotate(job, "The self-hosted runner lost communication with the server.")
    job.finish("failure", None, [{"name": "Test", "status": "in_progress", "conclusion": None}])
    run.complete()
    assessment = assessed(pull)
    assert (grounds(assessment), len(assessment.untested)) == ([Ground.MACHINE], 1)


def test_a_hang_is_not_hidden_by_trunks_failure_in_another_job(repo, assessed):
    finish(repo.add_run("main", "ci"), {CPU: UNRELATED, CUDA: PASS})
    pull = propose(repo)
    run = pull.add_run("ci")
    time_out(run, CUDA)
    finish(run, {CPU: UNRELATED})
    assert [job.name for job in assessed(pull).unexcused] == [CUDA]


def test_a_flake_of_the_changes_own_first_landing_does_not_excuse_its_reland(
    sheriff, repo, assessed
):
    race = {"pool.ini": "workers = 8\n"}
    landed = repo.commit("main", race, "Use eight workers")
    later = repo.commit("main", {"README": "Words"})
    run = on_base(repo, UNRELATED).run
    examine(Change(sheriff.context(repo), later, "main"))
    run.rerun()
    finish(run, {CUDA: PASS})
    examine(Change(sheriff.context(repo), later, "main"))
    repo.commit("main", {"pool.ini": None}, f'Revert "Use eight"\n\nThis reverts commit {landed}.')
    on_base(repo, PASS)
    reland, other = propose(repo, "reland", race), propose(repo, "other", {"docs.txt": "More"})
    for pull in (reland, other):
        on_pull(pull, UNRELATED)
    assert grounds(assessed(reland)) == [Ground.BASE_PASSES]
    assert grounds(assessed(other)) == [Ground.PASSED_ON_RERUN]


def test_an_older_pass_blames_only_what_runs_through_the_diff(repo, assessed):
    on_base(repo, PASS)
    repo.commit("main", {"tables.py": "untested"})
    pull = propose(repo)
    finish(pull.add_run("ci"), {f"{CUDA} 1/2": failing(), f"{CUDA} 2/2": UNRELATED})
    assessment = assessed(pull)
    assert grounds(assessment) == [Ground.TIED_TO_DIFF, Ground.BASE_OUTDATED]
    assert [bool(each.finding.blame) for each in assessment.findings] == [True, False]


def test_another_workflow_is_a_baseline_only_for_a_job_with_a_name_of_its_own(repo, assessed):
    finish(repo.add_run("main", "trunk"), {CUDA: PASS, "build": PASS})
    pull = propose(repo)
    finish(pull.add_run("pull"), {CUDA: failing(), "build": UNRELATED})
    assert grounds(assessed(pull)) == [Ground.BASE_PASSES, Ground.ABSENT_ON_BASE]


def test_a_base_that_never_reached_its_tests_proves_nothing(repo, assessed):
    on_base(repo, f"ops.cu:3:1: error: expected ';' before 'x'\n{EXIT}")
    finish(repo.add_run("main", "ci", event="workflow_run"), {CUDA: failing()})
    pull = propose(repo)
    on_pull(pull, failing())
    assert grounds(assessed(pull)) == [Ground.BASE_STOPPED]


def test_a_failed_lookup_excuses_nothing_and_is_tried_again(sheriff, repo, assessed):
    base = on_base(repo, UNRELATED)
    pull = propose(repo)
    on_pull(pull, UNRELATED)
    outage = sheriff.github.fail("GET", f"/runs/{base.run.id}/attempts", 500, times=math.inf)
    assessment = assessed(pull)
    assert grounds(assessment) == [Ground.LOOKUP_FAILED]
    assert [job.provisional for job in assessment.unexcused] == [True]

    outage.cancel()
    assert grounds(assessed(pull)) == [Ground.SAME_ON_BASE]


def test_a_pull_requests_own_time_on_trunk_does_not_excuse_it(repo, assessed):
    on_base(repo, PASS)
    pull = propose(repo)
    on_pull(pull, failing())
    landed = pull.land()
    on_base(repo, failing())
    repo.commit("main", {"README": "Later"})
    on_base(repo, failing())
    pull.reopen()
    pull.push({"notes": "1"})
    on_pull(pull, failing())
    assert grounds(assessed(pull)) == [Ground.BASE_PASSES]

    repo.commit("main", {"ops.py": SOURCE}, f'Revert "Look up"\n\nThis reverts commit {landed}.')
    again = propose(repo, "reland", {"ops.py": BROKEN_SOURCE})
    on_pull(again, failing())
    assert grounds(assessed(again)) == [Ground.ABSENT_ON_BASE]


def test_a_rerun_that_passed_excuses_the_same_failure_for_others_only(sheriff, repo, assessed):
    on_base(repo, PASS)
    first, second = propose(repo, "one"), propose(repo, "two", {"README": "Words"})
    run = on_pull(first, UNRELATED).run
    assessed(first)
    run.rerun()
    finish(run, {CUDA: PASS})
    assert assessed(first).green
    [stored] = failures.at_commit(sheriff.service.database, repo.full_name, first.head_sha)
    assert (stored.outcome, stored.test) == ("flaky", "tests/test_all.py::test_load")
    assert "the table has no rows" in stored.excerpt

    first.push({"notes": "1"})
    on_pull(first, UNRELATED)
    assert grounds(assessed(first)) == [Ground.BASE_PASSES]

    run = second.add_run("ci")
    other = finish(run, {"docs": PASS, CUDA: UNRELATED})
    assert grounds(assessed(second)) == [Ground.PASSED_ON_RERUN]
    run.rerun(jobs=[other])  # which only copies the failed job
    finish(run, {"docs": PASS})
    assert grounds(assessed(second)) == [Ground.PASSED_ON_RERUN]
    run.rerun(failed_only=True)
    finish(run, {CUDA: UNRELATED})
    assert grounds(assessed(second)) == [Ground.FLAKY_BUT_SUSPECT]


def test_what_the_last_passing_log_prints_too_is_not_blamed(repo, assessed):
    noise = failing("test_expected", "AssertionError: this one is meant to fail").removesuffix(EXIT)
    on_base(repo, noise)
    pull = propose(repo)
    on_pull(pull, noise + failing())
    assert [each.finding.tests for each in assessed(pull).findings] == [
        ("tests/test_all.py::test_scale",)
    ]


def test_a_reading_is_not_kept_if_the_passing_log_was_out_of_reach(sheriff, repo, assessed):
    noise = failing("test_expected", "AssertionError: this one is meant to fail").removesuffix(EXIT)
    on_base(repo, noise)
    passed, pull = repo.runs[-1], propose(repo)
    on_pull(pull, noise + failing())
    outage = sheriff.github.fail("GET", f"/jobs/{passed.jobs[0].id}/logs$", 502, times=math.inf)
    assert len(assessed(pull).findings) == 2
    outage.cancel()
    assert len(assessed(pull).findings) == 1


def test_the_failing_step_outranks_the_noise_of_setting_up(repo, assessed):
    pull = propose(repo)
    log = (
        "2026-01-01T10:00:01.0000000Z Failed to initialize NVML: Driver/library version mismatch\n"
        "2026-01-01T10:05:01.0000000Z error: the golden file has 3 rows too few\n"
    )
    steps = [
        {"name": "Install the driver", "started_at": "2026-01-01T10:00:00Z", "completed_at": "2026-01-01T10:01:00Z"},
        {"name": "Test", "conclusion": "failure", "started_at": "2026-01-01T10:05:00Z", "completed_at": "2026-01-01T10:06:00Z"},
    ]  # fmt: skip
    pull.add_run("ci").add_job(CUDA, "failure", log, steps)
    [judged] = assessed(pull).findings
    assert judged.finding.headline == "error: the golden file has 3 rows too few"


def test_unstable_jobs_blame_nobody(sheriff, repo, assessed):
    sheriff.set_policy(repo, "diagnosis: {unstable_jobs: 'nightly*'}")
    repo.open_issue("UNSTABLE ci / mac", author=MAINTAINER, labels=["unstable"])
    repo.open_issue("UNSTABLE ci / mine", author=STRANGER, labels=["unstable"])
    pull = propose(repo)
    names = ["test (default, 1, 2, gpu, unstable)", "nightly (3.14)", "mac / test", "macos", "mine"]
    finish(pull.add_run("ci"), dict.fromkeys(names, failing()))
    allowed = pull.add_run("experimental")
    allowed.add_job("try", "failure", failing())
    allowed.complete("success")
    assert [job.name for job in assessed(pull).unexcused] == ["macos", "mine"]


def test_each_unreadable_job_gets_its_reason_and_the_rest_a_diagnosis(sheriff, repo, assessed):
    pull = propose(repo)
    run = pull.add_run("ci")
    run.add_job("expired", "failure", "text").expire_log()
    run.add_job("binary", "failure", bytes(range(256)) * 20)
    run.add_job("corrupt", "failure", b"\x1f\x8b" + b"junk" * 10)
    run.add_job("lost", "failure", None)
    finish(run, {CUDA: failing()})

    looks = [assessed(pull) for _ in range(6)]
    assert [any(job.provisional for job in each.unread) for each in looks] == [True] * 5 + [False]
    assert [each.finding.headline.split()[-1] for each in looks[-1].findings] == ["'twice'"]
    reasons = {job.name: job.unread for job in looks[-1].unread}
    assert reasons["expired"] == "Its log has expired. Re-run the job to get a new one."
    assert reasons["lost"] == "GitHub has no log for it."
    assert "binary" in reasons["binary"]
    assert "corrupt" in reasons["corrupt"]
    assert len(calls(sheriff, repo, "/logs")) == 4 + 6


def test_an_error_of_our_own_is_unknown(repo, assessed, monkeypatch):
    monkeypatch.setattr(reading, "read_log", lambda *_: 1 / 0)
    monkeypatch.setattr(reading.log, "disabled", True)
    pull = propose(repo)
    on_pull(pull, failing())
    [job] = assessed(pull).unexcused
    assert job.unread == "Sheriff hit an error of its own while reading the log."


def test_a_timeout_is_a_failure_and_a_cancellation_is_no_result(sheriff, repo, assessed):
    pull = propose(repo)
    run = pull.add_run("ci")
    stopped = "##[error]The operation was canceled.\n"
    cancelled, slow = (
        run.add_job(CPU, "cancelled", stopped),
        run.add_job(CUDA, "cancelled", stopped),
    )
    annotate(slow, OUT_OF_TIME)
    run.complete()
    text = report.details(Change(sheriff.context(repo), pull.head_sha, "main"), assessed(pull))
    assert (
        f"- [ci / test (cuda)]({slow.html_url}): It ran out of time.\n"
        f"- [ci / test (cpu)]({cancelled.html_url}): Cancelled, so there is no result.\n\n"
        f"**Not tested**\n- [ci / test (cuda)]({slow.html_url}): It stopped early "
        "(`The job has exceeded the maximum execution time`), so the rest never ran."
    ) in text


def test_reports_name_the_tests_that_the_log_does_not(sheriff, repo, assessed):
    pull = propose(repo)
    run = pull.add_run("ci")
    jobs = [run.add_job(name, None) for name in (CUDA, CPU)]
    run.add_artifact("junit-cuda", {"a.xml": REPORT.format("test_gpu"), "b.xml": "<testsuite><"})
    run.add_artifact("junit-cpu", {"a.xml": REPORT.format("test_host")})
    run.add_artifact("junit-cpu-old", {"a.xml": REPORT}).expire()
    run.add_artifact("test-results-cuda", b"PK\x03\x04 cut short")
    run.add_artifact("wheels", {"a.xml": REPORT})
    for job in jobs:
        job.finish("failure", EXIT)

    assessed(pull)
    assessment = assessed(pull)
    [judged] = assessment.findings
    assert [(case.job.name, case.seen.failure.test[-8:]) for case in judged.cases] == [
        (CUDA, "test_gpu"),
        (CPU, "est_host"),
    ]
    corrupt_zip, corrupt_xml, expired = assessment.notes
    assert corrupt_zip.startswith("The artifact test-results-cuda was not read: the archive is")
    assert corrupt_xml.startswith("junit-cuda/b.xml: ")
    assert expired == "The artifact junit-cpu-old was not read: it has expired"
    assert len(calls(sheriff, repo, "/zip")) == 3


@pytest.mark.usefixtures("no_webhooks")
def test_trunks_failures_are_kept_with_their_pull_request_until_pruned(sheriff, repo, monkeypatch):
    on_base(repo, PASS)
    sha = repo.commit("main", {"ops.py": BROKEN_SOURCE}, "Look the factor up (#12)")
    on_base(repo, failing(error=f"KeyError: 'ghp_{'a' * 36}'"))
    context = sheriff.context(repo)
    examine(Change(context, sha, "main"))
    [(_, prune)] = [
        e for e in PruneHistory.schedules(context.config) if e[1].repo == repo.full_name
    ]

    prune.run(context)
    [stored] = failures.at_commit(context.database, repo.full_name, sha)
    assert (stored.pull, stored.outcome, stored.device) == (12, "new", "CUDA")
    assert "ghp_" not in stored.headline + stored.excerpt

    later = time.time() + 91 * 86_400
    with monkeypatch.context() as patch:
        patch.setattr(
            "bot.flows.pull_checks.pruning.time", type("Clock", (), {"time": lambda: later})
        )
        prune.run(context)
    assert failures.at_commit(context.database, repo.full_name, sha) == []
