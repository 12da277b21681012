"""Invented history, with names as long as PyTorch's. Nothing in it ever ran."""

import hashlib
import random
import time
from dataclasses import asdict, replace
from types import SimpleNamespace

from bot.budget import Budget
from bot.ci.job_keys import JobKey
from bot.ci.onset import SuspectRange
from bot.confirm.judge import Confirmation
from bot.confirm.probe.model import Device, Observation, Request, Result, Run, Tally
from bot.diagnosis.causes import cause_named
from bot.diagnosis.finding import Finding
from bot.history.summary import CommitSummary
from bot.logs.failure import Failure
from bot.picking.sync.rows import RowState, SyncRow
from bot.store import (
    branches,
    breakages,
    experiments,
    job_runs,
    proposals,
    pull_states,
    rate_limits,
    syncs,
    waiting_picks,
    withheld,
    workers,
)
from bot.store.ci_results import JobRecord, RunRecord
from bot.store.experiments import Experiment
from bot.store.failures import FailureRecord
from bot.store.job_runs import JobRun
from bot.store.pull_states import PullState
from bot.store.pull_summaries import PullSummary
from bot.store.tables import TABLES
from bot.trunk.breakage import AffectedJob, Breakage
from bot.trunk.results import FailedShard

REPO = "example/sample-data"
URL = f"https://github.example/{REPO}"
DAY = 86_400
CPU = Device("cpu", "x86_64")

_JOBS = (
    "pull / linux-jammy-cuda12.8-py3.10-gcc11 / test (default, {}, 5, linux.g6.4xlarge.experimental.nvidia.gpu)",
    "trunk / linux-jammy-rocm-py3.10 / test (default, {}, 6, linux.rocm.gpu.gfx942.1)",
    "inductor / cuda12.8-py3.10-gcc9-sm86 / test (inductor_distributed, {}, 5, linux.g5.12xlarge.nvidia.gpu)",
    "pull / linux-jammy-py3.13-clang12 / test (dynamo_wrapped, {}, 5, linux.2xlarge)",
)
_TESTS = (
    "test/inductor/test_torchinductor_opinfo.py::TestInductorOpInfoCUDA::test_comprehensive_nn_functional_{}_cuda_float16",
    "test/distributed/test_c10d_nccl.py::ProcessGroupNCCLOpTest::test_{}_allreduce_in_cudagraph",
    "test/test_ops.py::TestCommonCUDA::test_noncontiguous_samples_{}_cuda_complex64",
    "test/functorch/test_aotdispatch.py::TestEagerFusionOpInfoCPU::test_aot_autograd_symbolic_exhaustive_{}_cpu_float32",
    "test/test_nn.py::TestNNDeviceTypeCUDA::test_{}_large_batch_cuda",
)
_OPS = ("conv_transpose3d", "layer_norm", "interpolate_bicubic", "max_pool2d", "embedding_bag", "grid_sample")  # fmt: skip
_CAUSES = {  # each with how often it strikes, its headline, and whose it tends to be
    "assertion": (22, "AssertionError: expected 1 graph break, got 3", "new new broken-on-trunk unknown"),
    "numeric-tolerance": (17, "AssertionError: Tensor-likes are not close!", "new flaky flaky broken-on-trunk"),
    "device-out-of-memory": (11, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.", "flaky new unknown"),
    "timeout": (9, "Timeout (>1800.0s) from pytest-timeout.", "flaky unknown"),
    "driver-or-runner": (6, "Failed to initialize NVML: Driver/library version mismatch", "infrastructure"),
    "network": (6, "curl: (56) Recv failure: Connection reset by peer", "infrastructure"),
    "build-error": (5, "aten/src/ATen/native/Pool.cpp:212:9: error: no matching function for call", "new"),
    "collective-failure": (3, "torch.distributed.DistBackendError: NCCL error: unhandled system error", "flaky"),
    "import-error": (2, "ImportError: cannot import name 'scaled_mm' from 'torch._inductor.kernel'", "new"),
    None: (4, "RuntimeError: the plan has no steps", "unknown unstable"),
}  # fmt: skip
_LATEST = ("build-error", "numeric-tolerance", "driver-or-runner", "device-out-of-memory", "assertion")  # fmt: skip
_TESTLESS = ("driver-or-runner", "network", "build-error")
_TRACEBACK = """\
Traceback (most recent call last):
  File "/var/lib/jenkins/workspace/test/test_ops.py", line 731, in test_noncontiguous_samples
    self.assertEqual(actual, expected)
  File "/opt/conda/envs/py_3.10/lib/python3.10/site-packages/torch/testing/_internal/common_utils.py", line 4180, in assertEqual
    raise error_metas.pop()[0].to_error(
{}

To execute this test, run the following from the base repo dir:
    python test/test_ops.py -k test_noncontiguous_samples"""
_NAMES = ("report-on-pull", "look-at-trunk-run", "pick-by-label", "answer-command", "show-experiment", "sync")  # fmt: skip
_TROUBLE = (
    ("refused", "There is no `!cherypick`. Did you mean `!cherry-pick`?"),
    ("retrying", "GitHub answered 502 Bad Gateway. It is tried again in 8 s."),
    ("failed", "GitHub answered 503. Sheriff tried 15 times. Please ask again later."),
)
_TITLES = (
    "[ROCm] Fix the workspace size of hipBLASLt for grouped GEMM on gfx942",
    "[inductor] Don't fuse a reduction into a template whose epilogue reads its output",
    "Fix an illegal memory access in max_pool3d_with_indices backward for large inputs",
    "[c10d] Keep the watchdog alive while a communicator is being split",
    "Pin setuptools below 80 in the manylinux image",
)


def sha(seed):
    return hashlib.sha1(str(seed).encode()).hexdigest()


def failure(**changes):
    """One that differs from the usual only in `changes`."""
    usual = {
        "sha": sha("head"),
        "execution": "1",
        "slot": "",
        "pull": 12,
        "branch": "main",
        "run_id": 1,
        "job": "pull / test",
        "job_url": f"{URL}/actions/runs/1/job/2",
        "runner": None,
        "device": None,
        "failed_at": int(time.time()),
        "outcome": "new",
        "cause": "assertion",
        "test": "test/test_nn.py::TestNN::test_linear",
        "title": "Test failure",
        "headline": "AssertionError: 5 != 6",
        "excerpt": "    self.assertEqual(y, 6)\nAssertionError: 5 != 6\n1 failed",
    }
    return FailureRecord(**usual | changes)


def confirmation(of, id="reply/1/0", repo=REPO, output=None, **request):
    """An experiment that finds this failure to be a regression on a CPU, and its runs."""
    base, head, tests = sha("base"), of.sha, (of.test,)
    request = Request(**{"base": base, "head": head, "tests": tests, "commits": (head,)} | request)
    failed = Result(of.test, "failed", of.headline, output or of.excerpt)
    runs = [Observation(Run("device", head), 2.1, device=CPU)] + [
        Observation(Run("compare", commit, tests), 11.3 + turn, (result,))
        for turn in range(4)
        for commit, result in ((head, failed), (base, Result(of.test, "passed")))
    ]
    result = Confirmation(
        *("regression", ("4/4 runs fail at head, and 0/4 runs fail at the base.",), tests),
        *(Tally(passed=4), Tally(failed=4), CPU, failed, head),
        reproduction=f"python -m pytest {of.test}",
        request=request,
        finding=None,
        cause=of.cause,
        seconds=sum(run.seconds for run in runs),
    )
    began = of.failed_at + 1
    experiment = Experiment(
        *(repo, id, "confirm", {"request": asdict(request)}, "cpu", "local", {}, of.pull, head),
        *(began, began + 3600, "finished"),
        started_at=began,
        seconds=result.seconds,
        result=asdict(result),
    )
    return experiment, runs


def confirm(database, of, **options):
    experiment, runs = confirmation(of, **options)
    experiments.keep_runs(database, experiments.add(database, experiment), runs)


def insert(database, table, rows, **shared):
    with database.transaction() as connection:
        connection.execute(TABLES[table].insert(), [vars(row) | shared for row in rows])


def fill(database, count, days=90, jobs=20):
    """So many failures, as many job runs, and a confirmation for every fiftieth failure.

    Trunk is red, and has so many `jobs` at each of its commits.
    """
    chance, now = random.Random(7), time.time()
    records = list(_failures(chance, count, days, now))
    insert(database, "failures", records, repo=REPO)
    tested = [each for each in records[::-1] if each.cause == "assertion"][::10][: count // 50]
    made = [confirmation(each, f"reply/{each.execution}/0") for each in tested]
    insert(database, "experiments", [experiment for experiment, _ in made])
    links = [SimpleNamespace(sha=e.pull_head, experiment=e.id) for e, _ in made]
    insert(database, "experiment_commits", links, repo=REPO)
    experiments.keep_runs(database, *made[0])
    _pulls(database, records)
    _trunk(database, chance, min(count, branches.MOST_COMMITS), jobs, now)
    runs = [_job_run(chance, n, now - 20 - n * 14 * DAY / max(count, 20_000)) for n in range(count)]
    insert(database, "job_runs", runs)
    for run in runs[:200]:
        job_runs.end(database, run)
    for host, lane in (("web-1", "jobs"), ("web-2", "jobs"), ("lab-1", "runner-cpu")):
        workers.check_in(database, workers.LiveWorker(host, host, (lane,)), now + DAY)
    _releases(database, now)
    rate_limits.note_budget(database, "", Budget(3712, 5000, now + 1500))
    for number in range(min(count // 10, 1000)):
        text = f"### 1 new failure\n\n<details><summary>Log</summary>\n\n```\n{_TRACEBACK}\n```\n</details>"
        write = withheld.Withheld(
            REPO, now - number, "job", f"Comment on #{number}", None, None, text
        )
        withheld.record(database, str(number), write)


def _pulls(database, records):
    latest = {each.pull: each for each in records}
    pulls = [
        PullSummary(n, _TITLES[n % 5], "author", e.branch, "topic", e.sha, "open", None, None, e.failed_at)
        for n, e in latest.items()
    ]  # fmt: skip
    insert(database, "pull_summaries", pulls, repo=REPO)


def _trunk(database, chance, commits, jobs, now):
    """One job in a hundred fails, and one of them has failed at each of the last three commits."""
    line = [
        CommitSummary(sha(f"trunk {age}"), _TITLES[age % 5], "author", now - 900 * (age + 1), 180_000 - age)
        for age in range(commits)
    ]  # fmt: skip
    branches.save(database, REPO, branches.WatchedBranch("main", True, line))
    workflows = max(jobs // 17, 2)
    names = [_JOBS[n % 4].partition(" / ")[2].format(n % 5 + 1).replace("test (", f"test (c{n // 5}_") for n in range(jobs)]  # fmt: skip
    runs, results, failed = [], [], []
    for age, commit in enumerate(line):
        for workflow in range(1, workflows + 1):
            run_id, title, at = (
                10**6 - 100 * age + workflow,
                f"workflow-{workflow}",
                commit.at + 600,
            )
            own = range(workflow - 1, jobs, workflows)
            red = [n for n in own if chance.random() < 0.01 or (n == 0 and age < 3)]
            result = "failed" if red else "passed"
            runs.append(
                RunRecord(run_id, "main", commit.sha, workflow, title, "push", 1, result, at)
            )
            for n in own:
                ending = "failed" if n in red else "passed"
                results.append(
                    JobRecord(commit.sha, names[n], run_id, n + 1, 1, ending, at, n in red)
                )
            where = {"sha": commit.sha, "pull": commit.pull, "run_id": run_id, "failed_at": at}
            failed += [
                failure(**where, execution=f"{run_id} {n}", job=f"{title} / {names[n]}", job_name=names[n], on_branch=True)
                for n in red
            ]  # fmt: skip
    for table, rows in (("ci_runs", runs), ("ci_jobs", results), ("failures", failed)):
        insert(database, table, rows, repo=REPO)
    first, key = failed[0], JobKey.of(1, names[0])
    shard = FailedShard(1, key.name, line[2].sha, 1, first.job, first.job_url, at=line[2].at)
    finding = Finding("assertion", first.title, "", (Failure(first.headline, 1, (first.headline,), first.test),))  # fmt: skip
    onset, named = SuspectRange(line[2].sha, line[5].sha), tuple(line[4:1:-1])
    breakage = Breakage(
        "red", "test", finding, False, shard, onset, (AffectedJob(shard),), issue=180_001
    )
    breakages.save(
        database, REPO, replace(breakage, suspects=named, suspect_count=3, refusal="no-runner")
    )
    breakages.note_commits(database, REPO, "red", [each.sha for each in line[:5]])


def _failures(chance, count, days, now):
    # Weekends are quiet, and one day had an outage.
    weights = [
        (0.35 if time.gmtime(now - day * DAY).tm_wday > 4 else 1) * chance.uniform(0.7, 1.3)
        for day in range(days)
    ]
    weights[9] *= 1.7
    ages = (day + chance.random() for day in chance.choices(range(days), weights, k=count))
    for number, age in enumerate(sorted(ages, reverse=True)):
        (cause,) = chance.choices(list(_CAUSES), [each[0] for each in _CAUSES.values()])
        cause = "driver-or-runner" if int(age) == 9 and chance.random() < 0.45 else cause
        cause = _LATEST[number - count] if count - number <= len(_LATEST) else cause
        (_, headline, outcomes), known = _CAUSES[cause], cause_named(cause)
        rank = int(chance.paretovariate(0.3))  # a few tests fail often, and thousands now and then
        job = _JOBS[number % 3 if rank % 5 != 3 else 3].format(chance.randint(1, 5))
        headline += f" (seed {chance.randrange(10**6)})" if number % 2 else ""
        test = _TESTS[rank % 5].format(_OPS[rank % 6] + (f"_{rank}" if rank > 30 else ""))
        yield failure(
            sha=sha(number // 2),
            execution=str(50_000_000_000 + number),
            pull=160_000 + number // 10,
            branch="main" if number % 20 else "release/2.10",
            job=job,
            job_name=job.partition(" / ")[2],
            runner="sample-runner-12",
            failed_at=int(now - age * DAY),
            outcome=chance.choice(outcomes.split()),
            cause=cause,
            test=None if cause in _TESTLESS else test,
            title=known.title if known else "Unrecognised failure",
            headline=headline,
            excerpt=_TRACEBACK.format(headline),
            advice=known.advice if known else "",
        )


def _job_run(chance, turn, at):
    name = _NAMES[turn % len(_NAMES)]
    state, reason = _TROUBLE[turn // 13 % 3] if turn % 13 == 3 else ("done", "")
    number = None if name in ("sync", "look-at-trunk-run") else chance.randint(160_000, 164_000)
    attempt = {"retrying": 4, "failed": 15}.get(state, 1)
    id = f"{sha(at)[:32]}/{name}/{sha(name)[:16]}"
    return JobRun(id, REPO, name, number, attempt, at, state, reason, chance.lognormvariate(-1, 1))


def _releases(database, now):
    number = 163_000
    for branch, states in (
        ("release/2.8", ["landed"] * 31),
        ("release/2.9", ["landed"] * 18 + ["closed", "open"]),
        ("release/2.10", ["landed"] * 7 + ["open", "conflicted", "open"]),
    ):
        for state in states:
            number += 13
            files = ["aten/src/ATen/native/cuda/Blas.cpp"] if state == "conflicted" else []
            proposals.save(
                database, REPO, proposals.ProposalRecord(number, branch, files, "", None, "x")
            )
            title = f"[AUTOGENERATED] [{branch}] {_TITLES[number % 5]}"
            closed = now - (163_800 - number) * 3000 if state in ("landed", "closed") else None
            stands = (state if closed else "open"), closed, now
            pull_states.save(database, REPO, PullState(number, title, branch, "pick", "x", *stands))
    waiting_picks.remember(database, REPO, 163_900, "label", {})
    stands = "open", None, now, None, {"label": ["release/2.9", "release/2.10"]}
    pull_states.save(database, REPO, PullState(163_900, _TITLES[2], "main", "fix", "x", *stands))
    row = SyncRow("pick", _TITLES[4], f"{URL}/pull/163850", RowState.WAITING, "full")
    syncs.save(database, REPO, "release/2.10", syncs.LastSync(162_900, None, [asdict(row)]))
