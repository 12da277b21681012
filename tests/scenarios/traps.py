"""Histories and failures that mislead a simple rerun."""

from textwrap import dedent

from tests.scenarios.parts import (
    AFTER,
    BEFORE,
    OPS,
    TESTS,
    Commit,
    Edit,
    Role,
    Scenario,
    clip_project,
    history,
    ids,
    project,
)


def flaky() -> Scenario:
    """An unseeded dropout test fails 30% of runs on every commit."""
    files = clip_project()
    files[TESTS] += dedent("""
        def test_dropout_keeps_signal():
            torch.seed()
            kept = torch.nn.functional.dropout(torch.ones(1), p=0.3)
            assert kept.item() > 0
    """)
    return Scenario(
        files,
        [BEFORE, AFTER],
        "assertion",
        (TESTS, "torch.seed()"),
        ids("test_dropout_keeps_signal"),
        "assert 0.0 > 0",
        "flaky",
        {"failure_rate": 0.3},
    )


def already_broken() -> Scenario:
    """A test fails the same way at both tags, although a commit touches the broken file."""
    files = clip_project()
    files[OPS] = files[OPS].replace("high=1.0", "high=2.0")
    suspect = Commit("Use the clamp method", [Edit(OPS, "torch.clamp(x, ", "x.clamp(")])
    return Scenario(
        files,
        [BEFORE, suspect, AFTER],
        "assertion",
        (OPS, "high=2.0"),
        ids("test_clip"),
        "assert [-1.0, 2.0] == [-1.0, 1.0]",
        "pre-existing",
    )


def segfault() -> Scenario:
    """The host writes through a pointer that is not host memory, and the run dies midway."""
    ops = """
        def allocate(size):
            return torch.empty(size, device="cpu")

        def clear(buffer):
            ctypes.memset(buffer.data_ptr(), 0, buffer.nbytes)
            return buffer
    """
    tests = """
        def test_size():
            assert ops.allocate(4).numel() == 4

        def test_clear():
            assert ops.clear(ops.allocate(4)).tolist() == [0.0] * 4

        def test_dtype():
            assert ops.allocate(4).dtype == torch.float32
    """
    return Scenario(
        project(ops, tests, ops_imports="import ctypes\n\n"),
        history("Allocate buffers lazily", Edit(OPS, '"cpu"', '"meta"')),
        "crash",
        (OPS, "torch.empty"),
        ids("test_clear"),
        "Fatal Python error: Segmentation fault",
        details={"never_run": ids("test_dtype")},
    )


def hang() -> Scenario:
    """A consumer waits forever, idle, for an end marker that is no longer sent."""
    ops = """
        def batches(x, size):
            pending = queue.Queue()
            for batch in [*torch.split(x, size), None]:
                pending.put(batch)
            while (batch := pending.get()) is not None:
                yield batch
    """
    tests = """
        def test_first_batch():
            assert len(next(ops.batches(torch.ones(6), 2))) == 2

        def test_all_batches():
            assert len(list(ops.batches(torch.ones(6), 2))) == 3

        def test_dtype():
            assert next(ops.batches(torch.ones(6), 2)).dtype == torch.float32
    """
    edit = Edit(OPS, "[*torch.split(x, size), None]", "torch.split(x, size)")
    return Scenario(
        project(ops, tests, ops_imports="import queue\n\n"),
        history("Tidy batching", edit),
        "timeout",
        (OPS, "torch.split"),
        ids("test_all_batches"),
        details={"never_run": ids("test_dtype")},
    )


def bisect() -> Scenario:
    """32 commits; the 16th cannot be imported and the 21st is the culprit."""
    commits = []
    for n in range(1, 33):
        edits = [Edit(OPS, "", f"\ndef times_{n}(x):\n    return x * {n}\n")]
        if n == 16:  # the midpoint, which a binary search tries first
            edits.append(Edit(OPS, "import torch\n", "import torch\nimport lab.tuning\n"))
        elif n == 17:
            edits.append(Edit(OPS, "import lab.tuning\n", ""))
        elif n == 21:
            edits.append(Edit(OPS, "clamp(x, low, high)", "clamp(x, low)"))
        role: Role = "culprit" if n == 21 else "unimportable" if n == 16 else "innocent"
        commits.append(Commit(f"Add times_{n}", edits, role))
    return Scenario(
        clip_project(),
        commits,
        "assertion",
        (OPS, "torch.clamp"),
        ids("test_clip"),
        "assert [-1.0, 5.0] == [-1.0, 1.0]",
    )
