import pytest

from bot.ci.hardware import architecture, gpu_count
from bot.ci.job_keys import JobKey, counterpart


def key(name, *labels, workflow=1):
    return JobKey.of(workflow, name, labels)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (key("test (default, 1, 5, linux.a100)"), key("test (default, 4, 5, linux.a100)"), True),
        (key("test (default, 1, 5, linux.g6.4xlarge)"), key("test (default, 1, 5, lf.linux.g6.4xlarge)"), True),
        (key("test", "self-hosted", "run-8812"), key("test", "self-hosted", "run-9034"), True),
        (key("test", "ubuntu-22.04"), key("test", "ubuntu-24.04"), True),
        (key("test (default, 1, 1, linux.a100)"), key("test (default, 1, 1, linux.h100)"), False),
        (key("test (default, 1, 1, linux.a100)"), key("test (default, 1, 1, linux.rocm.mi300)"), False),
        (key("test (slow, 1, 1, linux.g5.4xlarge)"), key("test (slow, 1, 1, linux.g5.12xlarge)"), False),
        (key("test", "mi250"), key("test", "mi300"), False),
        (key("test", "ubuntu-24.04"), key("test", "ubuntu-24.04-arm"), False),
        (key("test"), key("test", workflow=2), False),
    ],
)  # fmt: skip
def test_shards_merge_and_kinds_of_hardware_do_not(one, other, same):
    assert (one == other) is same


OLD, NEW, OLDER = (key(f"test (torch=={version})") for version in ("2.13.0", "2.14.0", "2.12.0"))


@pytest.mark.parametrize(
    ("job", "there", "here", "expected"),
    [
        (OLD, [OLD, OLDER], [OLD], OLD),
        (NEW, [OLD], [NEW], OLD),
        (NEW, [OLDER, OLD], [OLDER, NEW], OLD),
        (NEW, [OLD], [OLD, NEW], None),  # a leg was added, and none replaced
        (key("test (a100)"), [key("test (h100)")], [], None),
        (OLD, [key(OLD.name, workflow=2)], [], key(OLD.name, workflow=2)),
        (key("build"), [key("build", workflow=2)], [], None),
    ],
)
def test_which_job_on_the_base_is_this_one(job, there, here, expected):
    assert counterpart(job, there, here) == expected


@pytest.mark.parametrize(
    ("job", "target", "count"),
    [
        ("cuda13.0-py3.10-gcc11 / test (default, 1, 5, linux.g6.4xlarge.experimental.nvidia.gpu)", "sm_89", 1),
        ("cuda12.8-sm86 / test (distributed, 1, 3, lf.linux.g4dn.12xlarge.nvidia.gpu)", "sm_75", 4),
        ("linux-jammy-rocm-py3.10 / test (default, 1, 6, linux.rocm.gpu.gfx942.2)", "gfx942", 2),
        ("unit tests (MI300X, 8-GPU)", "gfx942", 8),
        ("build_and_test_sm_90a", "sm_90", None),
        ("linux-jammy-py3.10-gcc11 / test (default, 1, 5, linux.2xlarge)", None, None),
    ],
)  # fmt: skip
def test_hardware_in_a_jobs_name(job, target, count):
    assert (architecture(job), gpu_count(job)) == (target, count)
