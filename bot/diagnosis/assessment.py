"""A commit's CI as a whole: each failure judged, then grouped by outcome and cause."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bot.ci.attribution import BlamedFile, FailureHistory, attribute
from bot.ci.comparison import Baseline
from bot.ci.job_names import family
from bot.ci.results import (
    CheckResult,
    Coverage,
    Gap,
    GapKind,
    JobFailure,
    JobResult,
    RunResult,
    State,
)
from bot.ci.verdicts import Ground, Outcome, Verdict
from bot.diagnosis.causes import Cause
from bot.diagnosis.finding import Blame, Finding
from bot.diagnosis.grouping import group
from bot.logs.failure import Failure

Blamer = Callable[[Finding], Finding]


@dataclass(frozen=True)
class FailedJob:
    """A job with a failed shard, and what it is compared with."""

    result: JobResult
    baselines: Sequence[Baseline] | None = ()  # nearest first; None if the lookup failed
    history: FailureHistory = field(default_factory=FailureHistory)


@dataclass(frozen=True)
class CiFacts:
    """All that a commit's assessment is made from."""

    jobs: tuple[CheckResult, ...] = ()
    elsewhere: tuple[CheckResult, ...] = ()  # other systems' checks, whose logs are out of reach
    runs: tuple[RunResult, ...] = ()
    failed: tuple[FailedJob, ...] = ()  # their shards are among `jobs`

    @property
    def finished(self) -> bool:
        return all(run.state is not State.RUNNING for run in self.runs)


@dataclass(frozen=True)
class Case:
    """One failure in one shard, with its verdict."""

    job: CheckResult
    seen: JobFailure
    verdict: Verdict


@dataclass(frozen=True)
class Judged:
    """One cause with one outcome, across tests, shards and jobs."""

    finding: Finding  # only a new one has `blame`
    cases: tuple[Case, ...]  # in the order of the finding's failures
    passing_twins: tuple[CheckResult, ...] = ()  # if all are on one device: the job on the others

    @property
    def verdict(self) -> Verdict:
        return self.cases[0].verdict

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome

    @property
    def jobs(self) -> tuple[CheckResult, ...]:
        return tuple({case.job.url: case.job for case in self.cases}.values())


@dataclass(frozen=True)
class Untested:
    """A job that failed by no known fault of the change, and did not get to all its checks."""

    jobs: tuple[CheckResult, ...]  # its failed shards
    gaps: tuple[Gap, ...]
    by_base: bool  # it stopped at a failure that the base has, so that a re-run will too


@dataclass(frozen=True)
class Assessment:
    facts: CiFacts
    findings: tuple[Judged, ...]  # new, then unknown, then the excused
    unread: tuple[CheckResult, ...]  # failed, for a reason that no finding gives
    untested: tuple[Untested, ...] = ()

    def with_outcome(self, *outcomes: Outcome) -> list[Judged]:
        return [each for each in self.findings if each.outcome in outcomes]

    def in_state(self, state: State) -> list[CheckResult]:
        return [job for job in self.facts.jobs if job.state is state]

    @property
    def cases(self) -> list[Case]:
        return [case for each in self.findings for case in each.cases]

    @property
    def failed_elsewhere(self) -> list[CheckResult]:
        ended_badly = (State.FAILED, State.CANCELLED)
        return [check for check in self.facts.elsewhere if check.state in ended_badly]

    @property
    def unexcused(self) -> list[CheckResult]:
        """The jobs with a failure that is new or unknown."""
        read = (job for each in self.findings if not each.outcome.excuses for job in each.jobs)
        unread = (job for job in self.unread if not job.unstable)
        return list({job.url: job for job in (*read, *unread)}.values())

    @property
    def awaited_runs(self) -> set[int]:
        """The base's runs whose end may change a verdict."""
        open_to_doubt = self.unexcused or not all(case.verdict.final for case in self.cases)
        results = (each.result for job in self.facts.failed for each in job.baselines or ())
        return {each.run.id for each in results if open_to_doubt and each.state is State.RUNNING}

    @property
    def notes(self) -> list[str]:
        """What could not be read, and why."""
        return list(dict.fromkeys(note for job in self.facts.jobs for note in job.notes))

    @property
    def running(self) -> bool:
        everything = (*self.facts.jobs, *self.facts.elsewhere)
        return not self.facts.finished or any(each.state is State.RUNNING for each in everything)

    @property
    def green(self) -> bool:
        """Whether all of CI has passed. Other systems often answer before a workflow starts."""
        states = {each.state for each in (*self.facts.jobs, *self.facts.elsewhere)}
        return bool(self.facts.jobs) and self.facts.finished and states == {State.PASSED}


def assess(facts: CiFacts, blame: Blamer, rules: Sequence[Cause] = ()) -> Assessment:
    """`blame` ties a finding to the diff. It is asked only where the answer matters."""
    blamed_file = _blamed_file(blame, rules)
    cases = _new_everywhere([case for job in facts.failed for case in _cases(job, blamed_file)])
    findings = []
    for outcome in Outcome:
        for judged in _grouped([case for case in cases if case.verdict.outcome is outcome], rules):
            finding = blame(judged.finding) if outcome is Outcome.NEW else judged.finding
            twins = _passing_twins(judged.jobs, facts.jobs)
            findings.append(Judged(finding, judged.cases, twins))
    explained = {case.job.url for case in cases if _explains_job(case)}
    unread = (job for job in facts.jobs if job.state is State.FAILED and job.url not in explained)
    by_shard = defaultdict(list)
    for case in cases:
        by_shard[case.job.url].append(case)
    untested = (_untested(job.result, by_shard) for job in facts.failed)
    return Assessment(facts, tuple(findings), tuple(unread), tuple(filter(None, untested)))


def _blamed_file(blame: Blamer, rules: Sequence[Cause]) -> BlamedFile:
    """A cause can gather unrelated tests, so the diff must be tied to each test on its own."""
    known: dict[object, Blame | None] = {}

    def blamed_file(failure: Failure) -> str | None:
        key = ((failure.test or "").partition("[")[0], failure.frames or failure.headline)
        if key not in known:
            known[key] = blame(group([[failure]], rules)[0]).blame
        return line.file if (line := known[key]) else None

    return blamed_file


def _cases(job: FailedJob, blamed_file: BlamedFile) -> Iterator[Case]:
    """A minor complaint is told of only where it is all that keeps its shard from an excuse."""
    verdicts = attribute(job.result, job.baselines, job.history, blamed_file)
    for shard in job.result.shards:
        unstable = Verdict(Ground.MARKED_UNSTABLE) if shard.unstable else None
        failures = (each for each in shard.failures if each.is_telling or not shard.timed_out)
        cases = [Case(shard, each, unstable or verdicts[each]) for each in failures]
        main = [case for case in cases if not case.seen.minor]
        yield from main
        if all(case.verdict.outcome.excuses for case in main):
            yield from (e for e in cases if e.seen.minor and not e.verdict.outcome.excuses)


def _explains_job(case: Case) -> bool:
    """An excused failure must not hide a hang after it, or whatever a lost log would show."""
    if case.job.timed_out and not (case.seen.cause == "timeout" or case.seen.infrastructure):
        return False
    return not case.job.unread


def _new_everywhere(cases: Sequence[Case]) -> list[Case]:
    """What one job shows to be new is the same failure in a job that has no baseline."""
    new = {case.seen.key: case.verdict for case in cases if case.verdict.outcome is Outcome.NEW}
    new.pop(None, None)
    return [
        replace(case, verdict=new.get(case.seen.key, case.verdict))
        if case.verdict.ground.lacks_baseline
        else case
        for case in cases
    ]


def _untested(result: JobResult, by_shard: dict[str, list[Case]]) -> Untested | None:
    shards = [each for each in result.shards if each.state is State.FAILED and not each.unstable]
    cases = [case for shard in shards for case in by_shard[shard.url]]
    outcomes = {case.verdict.outcome for case in cases}
    gaps = list(result.gaps)
    if hit := [case.seen.failure.test for case in cases if case.verdict.ground is Ground.OUTAGE]:
        gaps.append(Gap(GapKind.MACHINE, tuple(filter(None, hit))))
    if Outcome.UNKNOWN in outcomes or not cases:  # it holds the gate as it is
        gaps = [gap for gap in gaps if Coverage.despite([gap]) is Coverage.INCOMPLETE]
    if not (shards and gaps) or Outcome.NEW in outcomes:
        return None
    return Untested(tuple(shards), tuple(gaps), by_base=Outcome.BROKEN_ON_TRUNK in outcomes)


def _grouped(cases: Sequence[Case], rules: Sequence[Cause]) -> Iterator[Judged]:
    by_failure = {id(case.seen.failure): case for case in cases}
    by_job = defaultdict(list)
    for case in cases:
        by_job[case.job.url].append(case.seen.failure)
    for finding in group(list(by_job.values()), rules):
        yield Judged(finding, tuple(by_failure[id(failure)] for failure in finding.failures))


def _passing_twins(
    failing: Sequence[CheckResult], jobs: Sequence[CheckResult]
) -> tuple[CheckResult, ...]:
    """One job for each other device, if all fail on one kind and their twins all pass."""
    device, *other_devices = {job.device for job in failing}
    if device is None or other_devices:
        return ()
    families = {family(job.name) for job in failing}
    twins = [job for job in jobs if job.device != device and family(job.name) in families]
    if any(job.state is State.FAILED for job in twins):
        return ()
    undecided = {job.device for job in twins if job.state is not State.PASSED}
    return tuple({job.device: job for job in twins if job.device not in undecided}.values())
