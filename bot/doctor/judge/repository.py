"""Whether a repository is as its policy takes it to be."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from bot.ci.job_names import is_named
from bot.config.policy import Policy
from bot.doctor.report import DoctorFinding, ok, problem, warning
from bot.github.actions import WorkflowRun
from bot.github.app import App
from bot.github.checks import ACTIONS_APP, Check
from bot.github.repo_settings import RepoSettings


def not_installed(app: App) -> DoctorFinding:
    return problem(
        "The App is not installed there, or there is no such repository.",
        f"Install it at {app.install_url}, or correct the name.",
    )


def standing(
    listed_as: str, found: RepoSettings, policy: Policy, by_token: bool
) -> Iterator[DoctorFinding]:
    settings = f"{found.html_url}/settings"
    if found.full_name.lower() != listed_as.lower():
        yield problem(f"It is now {found.full_name}, so its events are ignored.", "List that name.")
    if found.archived:
        yield problem("It is archived, so nothing can be written.", f"Unarchive it at {settings}.")
    if by_token and found.may_push is False:
        yield problem(
            "The account can't push there.", f"Give it write access at {settings}/access."
        )
    users = [name for name, on in (("`sync`", policy.sync), ("`trunk`", policy.trunk.watch)) if on]
    if users and not found.has_issues:
        instead = "" if policy.sync else ", or set `trunk: {watch: false}`"
        yield problem(
            f"Issues are switched off, and Sheriff opens them for {' and '.join(users)}.",
            f"Switch them on at {settings}{instead}.",
        )


def never_excused(
    policy: Policy, runs: Collection[WorkflowRun], others: Collection[Check]
) -> Iterator[DoctorFinding]:
    """A test reporter's checks and Copilot's review have no log or baseline to be excused by."""
    reporters = {each.name for each in others if each.app == ACTIONS_APP}
    reviews = {run.name for run in runs if run.event == "dynamic"}
    if names := sorted(e for e in reporters | reviews if not is_named([e], policy.gate.ignore)):
        yield warning(
            f"The gate blocks if one of these fails, even if trunk does too: {', '.join(names)}.",
            "If they only repeat CI's results or give advice, list them in `gate.ignore`.",
        )


def dry_run(where: str, file: object) -> DoctorFinding:
    return warning(
        f"This is a dry run: Sheriff writes nothing {where}, not even an answer to `!help`.",
        f"Remove `dry_run` from {file} once you like what it would have written.",
    )


def branches(policy: Policy, existing: Collection[str]) -> Iterator[DoctorFinding]:
    yield ok("git can fetch it.")
    for branch, settings in policy.sync.items():
        yield from branch_exists(branch, existing, "sync")
        if settings.carry:
            yield from branch_exists(settings.carry.previous, existing, f"sync.{branch}.carry.from")


def branch_exists(branch: str, existing: Collection[str], key: str) -> Iterator[DoctorFinding]:
    if branch not in existing:
        nearest = get_close_matches(branch, existing, n=1)
        guess = f" Did you mean {nearest[0]}?" if nearest else ""
        yield problem(
            f"`{key}` names the branch {branch}, which doesn't exist.",
            f"Create it, or correct the name.{guess}",
        )


def upstreams(policy: Policy) -> dict[str, dict[str, str]]:
    """The repositories that the policy reads, each with its branches by the key that names them."""
    read: dict[str, dict[str, str]] = {name: {} for name in policy.upstreams}
    for branch, each in policy.sync.items():
        named = {"upstream": each.upstream, "carry.upstream": each.carry and each.carry.upstream}
        for key, upstream in named.items():
            if upstream:
                read.setdefault(upstream.repo, {})[f"sync.{branch}.{key}"] = upstream.branch
    return read
