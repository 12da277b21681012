import pytest

from bot.ci.reruns import Scope, match_jobs, names_of, scope_for

JOBS = ["test (cuda, 1, 2)", "test (cuda, 2, 2)", "test (cpu)", "lint", "linux / build", "a [x]"]
NAMES = {n: names_of("CI", job, f"https://host/job/{n}") for n, job in enumerate(JOBS)}


@pytest.mark.parametrize(
    ("typed", "found", "unknown"),
    [
        ("lint", [[3]], []),
        ("CI / test (cuda, 2, 2)", [[1]], []),
        ("test (cuda, 1, 2), test (cuda, 2, 2) and Lint.", [[0], [1], [3]], []),
        ("test", [[0, 1, 2]], []),
        ("*cuda*", [[0, 1]], []),
        ("build a [x]", [[4], [5]], []),
        ("<https://host/job/2?pr=7>", [[2]], []),
        ("test (rocm)", [[0, 1, 2]], ["(rocm)"]),
    ],
)
def test_jobs_are_named_as_people_write_them(typed, found, unknown):
    assert match_jobs(typed.split(), NAMES) == (found, unknown)


@pytest.mark.parametrize(
    ("wanted", "failed", "scope"),
    [
        ("a", "ab", Scope.ONE_JOB),
        ("a", "", Scope.ONE_JOB),
        ("a", "a", Scope.FAILED_JOBS),
        ("ab", "abc", Scope.FAILED_JOBS),
        ("ab", "a", Scope.WHOLE_RUN),
    ],
)
def test_the_least_is_rerun_that_has_every_wanted_job(wanted, failed, scope):
    assert scope_for(list(wanted), list(failed)) is scope
