"""What each kind of job does, for a reader who has never seen its name."""

_WORK = {
    "answer-command": "Answer a command",
    "audit-push": "Start an audit",
    "diagnose-revert": "Look into a revert",
    "follow-breakage": "Follow a breakage",
    "look-at-trunk-run": "Examine a branch's CI",
    "pick-again": "Retry a conflicted pick",
    "pick-by-label": "Cherry-pick for a label",
    "reply": "Reply to a command",
    "report-on-pull": "Diagnose a pull request",
    "report-on-queue": "Diagnose a merge-queue commit",
    "revert-pull": "Revert a pull request",
    "show-audit": "Report on an audit",
    "show-experiment": "Report on a confirmation",
    "show-picked-tests": "Report on a backport's tests",
    "show-revert": "Report on a revert",
    "sync": "Sync release branches",
    "take-runner-turn": "Run tests on a runner",
    "try-picked-tests": "Start a backport's tests",
}
# These mostly look, or hand work on. They are listed only if they change something or go wrong.
ROUTINE = {
    "branch-moved": "Note a push",
    "cancel-outdated-experiments": "Cancel any outdated test runs",
    "check-markers": "Look for conflict markers",
    "check-merged": "Look for conflict markers that were merged",
    "check-override": "Check any change to the settings",
    "fill-place": "Open any pick that awaited a place",
    "follow-reruns": "Follow the re-runs of a CI job",
    "hear-of-attempt": "Note that a run has ended",
    "follow-dispatched-run": "Follow a test run in Actions",
    "hear-of-dispatched-run": "Note a test run in Actions",
    "keep-experiment-deadline": "Check a test run's deadline",
    "mark-audits-outdated": "Mark any outdated audits",
    "note-commits": "Note a branch's commits",
    "note-deleted-branches": "Look for deleted release branches",
    "note-pull": "Note a pull request's title and state",
    "note-result": "Note a result on a watched branch",
    "note-pull-state": "Update the release page",
    "notice-ci-result": "Note a CI result",
    "notice-ci-start": "Note the start of CI",
    "notice-closed-pull": "Note a closed pull request",
    "notice-ignored-checks": "Note the checks that a merge ignores",
    "notice-pull": "Note a changed pull request",
    "notice-push-for-merge": "Note a push to a pull request",
    "notice-trunk-run": "Note a branch's CI run",
    "pick-waiting": "Make any pick that awaited the merge",
    "prune-diagnoses": "Prune old diagnoses",
    "read-revert-commit": "Read a revert's commit",
    "refresh-override": "Read the repository's settings",
    "refresh-pull-states": "Check the release page",
    "remove-twin-comments": "Remove any comment that appeared twice",
    "review-commit": "Gather a commit's CI results",
    "review-landed": "Check that merged picks still stand",
    "total-failures": "Add up past days' failures",
}


def job_title(name: str) -> str:
    """One that has no words here is told by its name."""
    return _WORK.get(name) or ROUTINE.get(name) or name.replace("-", " ").capitalize()
