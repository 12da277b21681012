"""A small project, and logs of its tests."""

from tests.actions import EXIT
from tests.harness import AUTHOR

CUDA, CPU = "test (cuda)", "test (cpu)"
SOURCE = "def scale(x):\n    return x * 2\n"
BROKEN_SOURCE = "def scale(x):\n    return x * FACTORS['twice']\n"
OUT_OF_TIME = "The job has exceeded the maximum execution time of 1h0m0s"
PASS = "============ 3 passed in 0.10s ============\n"
DRIVER = f"$ nvidia-smi\nFailed to initialize NVML: Driver/library version mismatch\n{EXIT}"


def failing(test="test_scale", error="KeyError: 'twice'", file="ops.py"):
    return f"""\
=================================== FAILURES ===================================
__________________________________ {test} __________________________________
tests/test_all.py:5: in {test}
    run()
{file}:2: in scale
    return x * FACTORS['twice']
E   {error}
=========================== short test summary info ============================
FAILED tests/test_all.py::{test} - {error}
========================= 1 failed, 2 passed in 0.10s ==========================
{EXIT}"""


UNRELATED = failing("test_load", "ValueError: the table has no rows", "tables.py")


def project(sheriff, settings=""):
    repo = sheriff.watch(f"diagnosis: {{update_seconds: 0, {settings}}}")
    repo.commit("main", {"ops.py": SOURCE}, "Start")
    return repo


def propose(repo, branch="change", files=None, **options):
    message = f"Look the factor up\n\nOn {branch}."  # or two made in one second are one commit
    repo.commit(branch, files or {"ops.py": BROKEN_SOURCE}, message, AUTHOR)
    return repo.open_pull("Look the factor up", branch, author=AUTHOR, **options)


def finish(run, logs):
    """`logs` maps each job's name to its log. The job passes if the log doesn't end in EXIT."""
    jobs = [
        run.add_job(name, "failure" if log.endswith(EXIT) else "success", log)
        for name, log in logs.items()
    ]
    run.complete()
    return jobs[0]


def annotate(job, message):
    """As GitHub does, to say why it ended a job."""
    note = {"path": ".github", "start_line": 1, "end_line": 1, "annotation_level": "failure"}
    job.check_run.annotations.append({**note, "message": message})


def time_out(run, name):
    """Add a job that outlasted `timeout-minutes`."""
    annotate(job := run.add_job(name, None), OUT_OF_TIME)
    log = "test_ops.py::test_scale \n##[error]The operation was canceled.\n"
    job.finish("cancelled", log, [("Test", "cancelled")])


def on_base(repo, log=PASS, branch="main", job=CUDA):
    return finish(repo.add_run(branch, "ci", branch=branch), {job: log})


def on_pull(pull, log, job=CUDA):
    return finish(pull.add_run("ci"), {job: log})


def checks(sheriff, pull):
    """Sheriff's check runs on the head commit, oldest first."""
    sheriff.settle()
    ours = (each for each in pull.repo.check_runs if each.name == "Sheriff")
    return [each for each in ours if each.head_sha == pull.head_sha]


def check(sheriff, pull):
    return checks(sheriff, pull)[-1]


def comment(sheriff, pull):
    sheriff.settle()
    [text] = sheriff.comments(pull) or [None]
    return text


def calls(sheriff, repo, ending="", method="GET"):
    start = f"/repos/{repo.full_name}/"
    return [
        each.path
        for each in sheriff.github.requests
        if each.method == method and each.path.startswith(start) and each.path.endswith(ending)
    ]
