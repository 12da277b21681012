"""Recent commits against jobs. Where there are too many jobs, each workflow gets one column."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bot.ci.job_names import runner_in
from bot.history.summary import CommitSummary
from bot.store.ci_results import DECIDED, JobRecord, RunRecord
from bot.store.reports import ci, failures
from handlers.web.dashboard.branch_results import BranchResults
from handlers.web.dashboard.text import without_middle

MOST_COLUMNS = 32
_MOST_FAILED = 12  # columns, where the rest are workflows
_LONGEST_LABEL = 46
_WORST_FIRST = ("failed", "running", "passed", "cancelled", "skipped")


@dataclass(frozen=True)
class Column:
    workflow_id: int
    workflow: str
    job: str | None = None  # None: the workflow as a whole

    @property
    def title(self) -> str:
        return f"{self.workflow} / {self.job}" if self.job else self.workflow

    def label(self, with_workflow: bool = True) -> str:
        """Less the runner, which would crowd out the shard."""
        is_telling = self.job and (" / " in self.job or not with_workflow)
        name = (self.job or "") if is_telling else self.title
        runner = runner_in(self.job or "")
        return without_middle(name.replace(f", {runner}", "") if runner else name, _LONGEST_LABEL)


@dataclass(frozen=True, slots=True)
class Cell:
    state: str  # a stored result; or "retried" for a pass after a failure; or "absent"
    run_id: int | None = None
    job_id: int | None = None
    failure: int | None = None  # the id of its diagnosis


@dataclass(frozen=True)
class Grid:
    columns: list[Column]
    rows: list[tuple[CommitSummary, list[Cell]]]
    is_folded: bool = False  # only the jobs that failed have columns of their own
    left_out: int = 0  # columns
    workflows: dict[int, str] = field(default_factory=dict)


def grid(results: BranchResults, rows: int, workflow: int | None = None, skip: int = 0) -> Grid:
    """Of the newest `rows` commits. Given a `workflow`, of its jobs after the first `skip`."""
    oldest = max((results.ages[run.sha] for run in results.runs.values()), default=rows)
    commits = results.commits[: min(rows, oldest + 1)]  # before that, Sheriff was not watching
    shas = {each.sha for each in commits}
    runs = {id: run for id, run in results.runs.items() if run.sha in shas}
    names = {run.workflow_id: run.workflow for run in reversed(runs.values())}
    failed = [job for job in results.failed_jobs if job.run_id in runs]

    def columns_of(jobs: Iterable[JobRecord]) -> list[Column]:
        found = dict.fromkeys(
            (runs[e.run_id].workflow_id, e.name) for e in jobs if e.run_id in runs
        )
        return [Column(id, names[id], name) for id, name in found]

    database, repo, is_folded = results.database, results.repo, False
    jobs = None if workflow else ci.all_jobs(database, repo, shas, MOST_COLUMNS * len(shas))
    if workflow:
        own = [id for id, run in runs.items() if run.workflow_id == workflow]
        troubled = {job.name for job in failed if job.run_id in own}
        listed = sorted(
            ci.job_names(database, repo, shas, own), key=lambda e: (e not in troubled, e)
        )
        columns = [Column(workflow, names[workflow], name) for name in listed[skip:]]
        left_out = max(len(columns) - MOST_COLUMNS, 0)
    elif (
        jobs is not None
        and len(columns := _every_job(runs, columns_of(jobs), failed)) <= MOST_COLUMNS
    ):
        left_out = 0
    else:
        failing, wholes = columns_of(failed), _workflows(runs)
        columns = [*sorted(failing[:_MOST_FAILED], key=_by_title), *wholes]
        left_out = len(failing[_MOST_FAILED:]) + len(columns[MOST_COLUMNS:])
        is_folded = True
    columns = columns[:MOST_COLUMNS]
    shown = {each.job for each in columns if each.job}
    jobs = ci.jobs_named(database, repo, shas, shown) if jobs is None else jobs
    diagnosed = failures.first_of_jobs(database, repo, {job.sha for job in failed}, shown)
    cells = _Cells(runs.values(), jobs, failed, diagnosed)
    filled = [(commit, [cells.at(commit.sha, each) for each in columns]) for commit in commits]
    workflows = dict(sorted(names.items(), key=lambda each: each[1]))
    return Grid(columns, filled, is_folded, left_out, workflows)


def _every_job(
    runs: dict[int, RunRecord], jobs: list[Column], failed: Sequence[JobRecord]
) -> list[Column]:
    """A workflow has a column too if no job speaks for it, as when it could not start."""
    has_jobs, explained = {each.workflow_id for each in jobs}, {job.run_id for job in failed}
    wholes = {
        run.workflow_id: Column(run.workflow_id, run.workflow)
        for run in runs.values()
        if run.workflow_id not in has_jobs or (run.result == "failed" and run.id not in explained)
    }
    return sorted([*jobs, *wholes.values()], key=_by_title)


def _workflows(runs: dict[int, RunRecord]) -> list[Column]:
    """Those that have failed come first."""
    red = {run.workflow_id for run in runs.values() if run.result == "failed"}
    names = {run.workflow_id: run.workflow for run in reversed(runs.values())}
    columns = (Column(*each) for each in names.items())
    return sorted(columns, key=lambda each: (each.workflow_id not in red, each.workflow))


def _by_title(column: Column) -> str:
    return column.title


class _Cells:
    def __init__(
        self,
        runs: Iterable[RunRecord],
        jobs: Iterable[JobRecord],
        failed: Iterable[JobRecord],
        diagnosed: dict[tuple[int, str], int],
    ) -> None:
        """`runs` are newest first."""
        self._runs: dict[tuple[str, int], list[RunRecord]] = defaultdict(list)
        for run in runs:
            self._runs[run.sha, run.workflow_id].append(run)
        self._jobs = {(job.run_id, job.name): job for job in jobs}
        self._red = {job.run_id for job in failed if job.result == "failed"}
        self._diagnosed = diagnosed

    def at(self, sha: str, column: Column) -> Cell:
        runs = self._runs.get((sha, column.workflow_id))
        if not runs:
            return Cell("absent")
        return self._of_job(runs, column.job) if column.job else self._of_workflow(runs)

    def _of_workflow(self, runs: list[RunRecord]) -> Cell:
        """A run that is still going has failed once one of its jobs has."""
        cells = (
            Cell("failed" if e.result != "passed" and e.id in self._red else e.result, e.id)
            for e in runs
        )
        return min(cells, key=lambda cell: _WORST_FIRST.index(cell.state))

    def _of_job(self, runs: list[RunRecord], name: str) -> Cell:
        jobs = [job for run in runs if (job := self._jobs.get((run.id, name)))]
        for job in jobs:
            if job.result in DECIDED:
                state = "retried" if job.has_failed and job.result == "passed" else job.result
                failure = self._diagnosed.get((job.run_id, name)) if job.has_failed else None
                return Cell(state, job.run_id, job.id, failure)
        if jobs:
            return Cell(jobs[0].result, jobs[0].run_id, jobs[0].id)
        running = (Cell("running", run.id) for run in runs if run.result == "running")
        return next(running, Cell("absent"))
