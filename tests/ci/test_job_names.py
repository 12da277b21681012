import pytest

from bot.ci.job_names import (
    base_name,
    device_kind,
    family,
    is_chore,
    is_surely_summary,
    is_unstable,
    may_stand_for,
    sounds_like_summary,
)


@pytest.mark.parametrize(
    ("name", "base", "device"),
    [
        ("jammy-cuda13.0-py3.10 / test (default, 1, 5, lf.linux.g6.nvidia.gpu)", "jammy-cuda13.0-py3.10 / test (default)", "CUDA"),
        ("unit / cpu-core (3.12) / test-osdc (core, 2, 2, big, unstable)", "unit / cpu-core (3.12) / test-osdc (core)", "CPU"),
        ("rocm-py3 / test (default, 1, 2, gpu, mem_leak_check)", "rocm-py3 / test (default, mem_leak_check)", "ROCm"),
        ("py3 / test (slow, 1, 2, linux.aws.h100)", "py3 / test (slow)", "CUDA"),
        ("test (xpu, shard 3)", "test (xpu)", "XPU"),
        ("test (2/4, mps)", "test (mps)", "MPS"),
        ("GPU tests 2 of 4", "GPU tests", "GPU"),
        ("test (3.11/3.12)", "test (3.11/3.12)", None),
        ("test (ubuntu, 17, 3, gcc)", "test (ubuntu, 17, 3, gcc)", None),
        ("ship timestamps on bare-metal", "ship timestamps on bare-metal", None),
    ],
)  # fmt: skip
def test_a_name_gives_the_job_and_its_device(name, base, device):
    assert (base_name(name), device_kind(name)) == (base, device)


def test_the_runners_labels_speak_where_the_name_does_not():
    assert device_kind("test", ["self-hosted", "mi300"]) == "ROCm"
    assert device_kind("test (cpu)", ["nvidia"]) == "CPU"


def test_twins_on_other_devices_are_one_family():
    assert (
        family("test (cuda12.4, 3.12)") == family("test (cpu, 3.12)") != family("test (cpu, 3.9)")
    )
    assert family("cuda13 / test (default, 1, 5, a)") == family("clang / test (default, 2, 3, b)")
    assert family("cuda13 / test (default, 1, 5, a)") != family("clang / build")


def test_only_a_flag_marks_a_job_unstable():
    assert is_unstable("test (default, 1, 5, gpu, unstable)")
    assert not is_unstable("test (debian:unstable)")
    assert not is_unstable("test-unstable-api")


def test_a_chore_only_handles_results():
    chores = [
        "Upload test results",
        "Post Build",
        "Send coverage",
        "Print test logs",
        "Clean up after tests",
        "Run codecov/codecov-action@v4",
        "deploy",
    ]
    assert all(map(is_chore, chores))
    assert not any(
        map(
            is_chore,
            [
                "Test",
                "Release build",
                "release-tests (linux)",
                "Cache tests (redis)",
                "Post-install check",
                "Post install tests",
                "printf",
            ],
        )
    )


def test_summary_jobs():
    assert all(map(sounds_like_summary, ["all-green", "CI status", "ci-ok", "ci_success", "check"]))
    assert not any(map(sounds_like_summary, ["test", "type check", "compass", "greenlet"]))


def test_a_summarys_name_that_may_as_well_be_that_of_tests():
    sure = [
        "all-green",
        "CI status",
        "Test results",
        "tests-passed",
        "required-checks",
        "ci / gate",
    ]
    assert all(map(is_surely_summary, sure))
    assert not any(map(is_surely_summary, ["check", "status-api tests", "test (required)"]))


@pytest.mark.parametrize(
    ("skipped", "job", "expected"),
    [
        ("test", "test", True),
        ("test", "test (3.12, cuda)", True),
        ("linux", "linux / test (default, 1, 5, gpu)", True),
        ("Test on ${{ matrix.gpu }}", "Test on h100", True),
        ("test", "tests", False),
        ("test (cpu)", "test (cuda)", False),
    ],
)
def test_a_job_that_never_began_stands_for_all_that_it_would_have_been(skipped, job, expected):
    assert may_stand_for([skipped], job) is expected
