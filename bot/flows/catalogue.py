"""Every kind of job, by the name that it is stored under."""

from bot.experiments.actions import FollowRun, HearOfRun
from bot.experiments.experiments import CancelOutdated
from bot.experiments.local import KeepDeadline, TakeTurn
from bot.experiments.reruns import FollowReruns, HearOfAttempt
from bot.flows.audit.show import MarkOutdated, ShowAudit
from bot.flows.audit.start import AuditPush
from bot.flows.backports.deleted import NoteDeletedBranches
from bot.flows.backports.landed import CheckMerged, ReviewLanded
from bot.flows.backports.markers import CheckMarkers
from bot.flows.backports.picked_tests import ShowPickedTests, TryPickedTests
from bot.flows.backports.pull_states import NotePullState, RefreshPullStates
from bot.flows.backports.repick import BranchMoved, PickAgain
from bot.flows.backports.sync.run import FillPlace, SyncBranches
from bot.flows.backports.triggers import PickByLabel, PickWaiting
from bot.flows.commands import AnswerCommand
from bot.flows.confirm.fix import FollowFix
from bot.flows.confirm.reply import ShowExperiment
from bot.flows.overrides.jobs import CheckOverride, RefreshOverride
from bot.flows.pull_checks.explanation import ExplainFailure
from bot.flows.pull_checks.merges import NoticeClosing, NoticePush
from bot.flows.pull_checks.notices import NoticeClosed, NoticeIgnored, NoticeStart
from bot.flows.pull_checks.pruning import PruneHistory
from bot.flows.pull_checks.review import (
    NoticePull,
    NoticeResult,
    ReportOnPull,
    ReportOnQueue,
    ReviewCommit,
)
from bot.flows.pull_checks.summaries import NotePull
from bot.flows.pull_checks.totals import TotalFailures
from bot.flows.reverts.command import RevertPull
from bot.flows.reverts.commits import ReadRevertCommit
from bot.flows.reverts.diagnose import DiagnoseRevert
from bot.flows.reverts.results import NoteCommits, NoteResult
from bot.flows.reverts.show import ShowRevert
from bot.flows.reverts.watch import FollowBreakage, LookAtRun, NoticeTrunkRun
from bot.jobs.asked import Reply
from bot.jobs.job import Job
from bot.jobs.writes import RemoveTwins

_KINDS: tuple[type[Job], ...] = (
    AnswerCommand,
    RemoveTwins,
    AuditPush,
    BranchMoved,
    CancelOutdated,
    CheckMarkers,
    CheckMerged,
    CheckOverride,
    DiagnoseRevert,
    ExplainFailure,
    FillPlace,
    FollowBreakage,
    FollowFix,
    FollowReruns,
    FollowRun,
    HearOfAttempt,
    HearOfRun,
    KeepDeadline,
    LookAtRun,
    MarkOutdated,
    NoteCommits,
    NoteDeletedBranches,
    NotePull,
    NotePullState,
    NoteResult,
    NoticeClosed,
    NoticeClosing,
    NoticeIgnored,
    NoticePull,
    NoticePush,
    NoticeResult,
    NoticeStart,
    NoticeTrunkRun,
    PickAgain,
    PickByLabel,
    PickWaiting,
    PruneHistory,
    ReadRevertCommit,
    RefreshOverride,
    RefreshPullStates,
    Reply,
    ReportOnPull,
    ReportOnQueue,
    RevertPull,
    ReviewCommit,
    ReviewLanded,
    ShowAudit,
    ShowExperiment,
    ShowPickedTests,
    ShowRevert,
    SyncBranches,
    TakeTurn,
    TotalFailures,
    TryPickedTests,
)
JOBS = {kind.name: kind for kind in _KINDS}
