"""Which runs and jobs speak for a commit. Each run is its event, its end, and its jobs' ends."""

from datetime import UTC, datetime, timedelta

import pytest

from bot.evidence.check_results import run_result
from bot.evidence.latest import latest_jobs, worth_reading
from bot.github.actions import CiJob, JobStep, WorkflowRun

START = datetime(2026, 1, 1, tzinfo=UTC)
PULL, REVIEW = "pull_request", "pull_request_review"


def listed(id, event, conclusion, jobs):
    same = {"head_sha": "", "html_url": ""}
    run = WorkflowRun(id=id, workflow_id=1, path="", event=event, conclusion=conclusion, **same)
    same |= {"id": id, "run_id": id, "started_at": START + timedelta(minutes=id)}
    return run, [CiJob(name=name, conclusion=end, **same) for name, end in jobs.items()]


CASES = {
    "a later run replaces an earlier": (
        [(PULL, "failure", {"test": "failure"}), (PULL, "success", {"test": "success"})],
        [(1, "PASSED", ["test"])],
    ),
    "but not a job that it skips": (
        [(PULL, "failure", {"title": "success", "test": "failure"}), (PULL, "success", {"title": "success", "test": "skipped"})],
        [(0, "FAILED", ["test"]), (1, "PASSED", ["title"])],
    ),
    "nor a matrix that it skips": (
        [(PULL, "failure", {"test (3.12)": "failure"}), (PULL, "success", {"title": "success", "test": "skipped"})],
        [(0, "FAILED", ["test (3.12)"]), (1, "PASSED", ["title"])],
    ),
    "what failed and has since passed no longer fails its run": (
        [(PULL, "failure", {"title": "failure", "test": "success"}), (PULL, "success", {"title": "success", "test": "skipped"})],
        [(0, "PASSED", ["test"]), (1, "PASSED", ["title"])],
    ),
    "a cancelled twin hides no pass": (
        [(PULL, "success", {"test": "success"}), (REVIEW, "cancelled", {"test": "cancelled"})],
        [(0, "PASSED", ["test"])],
    ),
    "and no failure": (
        [(PULL, "failure", {"test": "failure"}), (PULL, "cancelled", {"test": "cancelled"})],
        [(0, "FAILED", ["test"])],
    ),
    "a job that is only ever cancelled has no result": (
        [(PULL, "cancelled", {"test": "cancelled"})],
        [(0, "CANCELLED", ["test"])],
    ),
    "two events test two things": (
        [(PULL, "failure", {"test": "failure"}), ("push", "success", {"test": "success"})],
        [(0, "FAILED", ["test"]), (1, "PASSED", ["test"])],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("runs", "expected"), CASES.values(), ids=CASES)
def test_each_jobs_newest_result_counts(runs, expected):
    found = latest_jobs([listed(id, *each) for id, each in enumerate(runs)])
    assert [
        (each.run.id, run_result(each).state.name, [job.name for job in each.jobs])
        for each in found
    ] == expected


def test_of_the_runs_that_pile_up_on_a_commit_only_the_newest_is_read():
    events = [PULL, PULL, *["issue_comment"] * 50]
    runs = [listed(id, event, "success", {})[0] for id, event in enumerate(events)]
    assert [run.id for run in worth_reading(runs)] == [51, 1, 0]


def test_a_later_pass_that_skips_the_failed_step_hides_nothing():
    def run(id, conclusion, step):
        run, [job] = listed(id, PULL, conclusion, {"test": conclusion})
        return run, [job.model_copy(update={"steps": (JobStep(name="Test", conclusion=step),)})]

    found = latest_jobs([run(0, "failure", "failure"), run(1, "success", "skipped")])
    assert [(each.run.id, run_result(each).state.name) for each in found] == [(0, "FAILED")]


@pytest.mark.parametrize(
    ("left_early", "expected"), [(True, (0, "FAILED")), (False, (1, "PASSED"))]
)
def test_nor_does_one_whose_script_exits_before_its_tests(left_early, expected):
    runs = [listed(id, PULL, end, {"test": end}) for id, end in enumerate(["failure", "success"])]
    [found] = latest_jobs(runs, lambda _: left_early)
    assert (found.run.id, run_result(found).state.name) == expected
