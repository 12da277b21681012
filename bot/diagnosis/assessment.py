"""A commit's CI as a whole: each failure judged, then grouped by outcome and cause."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bot.ci.job_names import family
from bot.diagnosis.attribution import Ground, Outcome, Verdict, judge
from bot.diagnosis.causes import Cause
from bot.diagnosis.ci import CiFacts, JobFacts, State, Symptom, symptoms
from bot.diagnosis.finding import Blame, Finding
from bot.diagnosis.grouping import group

Blamer = Callable[[Finding], Blame | None]


@dataclass(frozen=True)
class Case:
    """One failure in one job."""

    job: JobFacts
    symptom: Symptom
    verdict: Verdict


@dataclass(frozen=True)
class Judged:
    """One cause with one outcome, across tests, shards and jobs."""

    finding: Finding  # only a new one has `blame`
    cases: tuple[Case, ...]  # in the order of the finding's failures
    passing_twins: tuple[JobFacts, ...] = ()  # if all are on one device: the job on the others

    @property
    def verdict(self) -> Verdict:
        return self.cases[0].verdict

    @property
    def outcome(self) -> Outcome:
        return self.verdict.outcome

    @property
    def jobs(self) -> tuple[JobFacts, ...]:
        return tuple({case.job.url: case.job for case in self.cases}.values())


@dataclass(frozen=True)
class Assessment:
    facts: CiFacts
    findings: tuple[Judged, ...]  # new, then unknown, then the excused
    unread: tuple[JobFacts, ...]  # failed, for a reason that no finding gives

    def with_outcome(self, *outcomes: Outcome) -> list[Judged]:
        return [each for each in self.findings if each.outcome in outcomes]

    def in_state(self, state: State) -> list[JobFacts]:
        return [job for job in self.facts.jobs if job.state is state]

    @property
    def failed_elsewhere(self) -> list[JobFacts]:
        ended_badly = (State.FAILED, State.CANCELLED)
        return [check for check in self.facts.elsewhere if check.state in ended_badly]

    @property
    def unexcused(self) -> list[JobFacts]:
        """The jobs with a failure that is new or unknown."""
        read = (job for each in self.findings if not each.outcome.excuses for job in each.jobs)
        unread = (job for job in self.unread if not job.unstable)
        return list({job.url: job for job in (*read, *unread)}.values())

    @property
    def notes(self) -> list[str]:
        """What could not be read, and why."""
        readings = (reading for job in self.facts.jobs for reading in job.readings)
        return list(dict.fromkeys(note for reading in readings for note in reading.notes))

    @property
    def running(self) -> bool:
        everything = (*self.facts.jobs, *self.facts.elsewhere)
        return not self.facts.finished or any(each.state is State.RUNNING for each in everything)

    @property
    def green(self) -> bool:
        """Never before a job has run: other systems often answer before a workflow starts."""
        states = {each.state for each in (*self.facts.jobs, *self.facts.elsewhere)}
        return bool(self.facts.jobs) and self.facts.finished and states == {State.PASSED}


def assess(facts: CiFacts, blame: Blamer, rules: Sequence[Cause] = ()) -> Assessment:
    """`blame` ties a finding to the diff. It is asked only where the answer matters."""
    failed = [job for job in facts.jobs if job.state is State.FAILED]
    cases = [case for job in failed for case in _cases(job, rules)]
    cases = _new_everywhere(list(_weighed_against_diff(cases, blame, rules)))
    findings = []
    for outcome in Outcome:
        for judged in _grouped([case for case in cases if case.verdict.outcome is outcome], rules):
            line = blame(judged.finding) if outcome is Outcome.NEW else None
            twins = _passing_twins(judged.jobs, facts.jobs)
            findings.append(Judged(replace(judged.finding, blame=line), judged.cases, twins))
    explained = {case.job.url for case in cases if _explains_job(case)}
    unread = tuple(job for job in failed if job.url not in explained)
    return Assessment(facts, tuple(findings), unread)


def _cases(job: JobFacts, rules: Sequence[Cause]) -> Iterator[Case]:
    for symptom in symptoms(job.readings, rules):
        if symptom.is_telling or not job.timed_out:
            yield Case(job, symptom, _verdict(job, symptom))


def _verdict(job: JobFacts, symptom: Symptom) -> Verdict:
    if job.unstable:
        return Verdict(Ground.MARKED_UNSTABLE)
    if symptom.infrastructure:
        return Verdict(Ground.MACHINE)
    if witness := job.precedents.outages.get(symptom.failure.headline):
        return Verdict(Ground.OUTAGE, witness)
    verdict = judge(symptom.key, symptom.failure.test, job.precedents)
    if symptom.may_be_machine and verdict.outcome is Outcome.NEW:  # the base ran at another time
        return Verdict(Ground.MAY_BE_MACHINE, verdict.witness)
    return verdict


def _explains_job(case: Case) -> bool:
    """An excused failure must not hide a hang after it, or whatever a lost log would show."""
    if case.job.timed_out and not (case.symptom.cause == "timeout" or case.symptom.infrastructure):
        return False
    return not case.job.unread


def _weighed_against_diff(
    cases: Sequence[Case], blame: Blamer, rules: Sequence[Cause]
) -> Iterator[Case]:
    """A cause can gather unrelated tests, so the diff must be tied to each test on its own."""
    tied: dict[object, bool] = {}
    for case in cases:
        if (verdict := case.verdict.given_blame()) != case.verdict:
            failure = case.symptom.failure
            key = ((failure.test or "").partition("[")[0], failure.frames or failure.headline)
            if key not in tied:
                tied[key] = blame(group([[failure]], rules)[0]) is not None
            case = replace(case, verdict=verdict) if tied[key] else case
        yield case


def _new_everywhere(cases: Sequence[Case]) -> list[Case]:
    """What one job shows to be new is the same failure in a job that has no baseline."""
    new = {case.symptom.key: case.verdict for case in cases if case.verdict.outcome is Outcome.NEW}
    new.pop(None, None)
    return [
        case
        if case.verdict.outcome is not Outcome.UNKNOWN
        else replace(case, verdict=new.get(case.symptom.key, case.verdict))
        for case in cases
    ]


def _grouped(cases: Sequence[Case], rules: Sequence[Cause]) -> Iterator[Judged]:
    by_failure = {id(case.symptom.failure): case for case in cases}
    by_job = defaultdict(list)
    for case in cases:
        by_job[case.job.url].append(case.symptom.failure)
    for finding in group(list(by_job.values()), rules):
        yield Judged(finding, tuple(by_failure[id(failure)] for failure in finding.failures))


def _passing_twins(failing: Sequence[JobFacts], jobs: Sequence[JobFacts]) -> tuple[JobFacts, ...]:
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
