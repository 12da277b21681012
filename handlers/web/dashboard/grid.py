"""Recent commits against jobs. Where there are too many jobs, each workflow gets one column."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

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
    workflows: dict[int, str]
    is_folded: bool = False  # only the jobs that failed have columns of their own
    left_out: int = 0  # columns


def grid(results: BranchResults, rows: int, workflow: int | None = None, skip: int = 0) -> Grid:
    """Of the newest `rows` commits. Given a `workflow`, of its jobs after the first `skip`."""
    window = _Window(results, rows)
    if workflow:
        return window.fill(window.jobs_of(workflow)[skip:])
    if (columns := window.every_job()) is not None:
        return window.fill(columns)
    failing = window.columns_of(window.failed)
    shown = window.fill([*sorted(failing[:_MOST_FAILED], key=_by_title), *window.workflows()])
    return replace(shown, is_folded=True, left_out=shown.left_out + len(failing[_MOST_FAILED:]))


class _Window:
    """The commits on show, and the ways to choose their columns."""

    def __init__(self, results: BranchResults, rows: int) -> None:
        oldest = max((results.ages[run.sha] for run in results.runs.values()), default=rows)
        self._commits = results.commits[: min(rows, oldest + 1)]  # no result is on record before
        self._shas = {each.sha for each in self._commits}
        self._database, self._repo = results.database, results.repo
        self._runs = {id: run for id, run in results.runs.items() if run.sha in self._shas}
        self._names = {run.workflow_id: run.workflow for run in reversed(self._runs.values())}
        self._all_jobs: list[JobRecord] | None = None
        self.failed = [job for job in results.failed_jobs if job.run_id in self._runs]

    def columns_of(self, jobs: Iterable[JobRecord]) -> list[Column]:
        ours = (job for job in jobs if job.run_id in self._runs)
        found = dict.fromkeys((self._runs[job.run_id].workflow_id, job.name) for job in ours)
        return [Column(id, self._names[id], name) for id, name in found]

    def every_job(self) -> list[Column] | None:
        """None if they don't fit. A workflow has a column too where no job speaks for it."""
        most = MOST_COLUMNS * len(self._shas)
        self._all_jobs = ci.all_jobs(self._database, self._repo, self._shas, most)
        if self._all_jobs is None:
            return None
        jobs, explained = self.columns_of(self._all_jobs), {job.run_id for job in self.failed}
        bare = self._names.keys() - {each.workflow_id for each in jobs}
        bare |= {e.workflow_id for e in self._failed_runs if e.id not in explained}
        columns = [*jobs, *(Column(id, self._names[id]) for id in bare)]
        return sorted(columns, key=_by_title) if len(columns) <= MOST_COLUMNS else None

    def jobs_of(self, workflow: int) -> list[Column]:
        """Those that have failed come first."""
        own = {id for id, run in self._runs.items() if run.workflow_id == workflow}
        red = {job.name for job in self.failed if job.run_id in own}
        names = ci.job_names(self._database, self._repo, self._shas, own)
        ordered = sorted(names, key=lambda name: (name not in red, name))
        return [Column(workflow, self._names[workflow], name) for name in ordered]

    def workflows(self) -> list[Column]:
        """Those that have failed come first."""
        red = {run.workflow_id for run in self._failed_runs}
        columns = (Column(*each) for each in self._names.items())
        return sorted(columns, key=lambda each: (each.workflow_id not in red, each.workflow))

    def fill(self, wanted: list[Column]) -> Grid:
        database, repo, columns = self._database, self._repo, wanted[:MOST_COLUMNS]
        names = {each.job for each in columns if each.job}
        jobs = self._all_jobs or ci.jobs_named(database, repo, self._shas, names)
        diagnosed = failures.first_of_jobs(database, repo, {e.sha for e in self.failed}, names)
        cells = _Cells(self._runs.values(), jobs, self.failed, diagnosed)
        rows = [(e, [cells.at(e.sha, column) for column in columns]) for e in self._commits]
        workflows = dict(sorted(self._names.items(), key=lambda each: each[1]))
        return Grid(columns, rows, workflows, left_out=len(wanted) - len(columns))

    @property
    def _failed_runs(self) -> list[RunRecord]:
        return [run for run in self._runs.values() if run.result == "failed"]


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
