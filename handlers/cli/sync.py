import json
import uuid
from dataclasses import asdict, replace

import click
from rich.console import Console
from rich.markdown import Markdown

from bot.config import override
from bot.config.environment import Environment
from bot.config.policy import Policy
from bot.errors import BadInput, TryLater
from bot.flows.backports.sync.run import SyncReport, branches_named, dry_run, sync_branch
from bot.flows.overrides.reading import read_override
from bot.git.repository import GitFailed
from bot.github.client import GitHub
from bot.jobs.job import Context
from bot.picking.sync.rows import RowState
from bot.service import Service
from bot.store import withheld


@click.command()
@click.argument("branch", required=False)
@click.option("--repo", metavar="OWNER/NAME", help="Only this repository of config.yaml.")
@click.option("--dry-run", "only_plan", is_flag=True, help="Show the plan, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def sync(branch: str | None, repo: str | None, only_plan: bool, as_json: bool) -> int:
    """Sync the release branches of config.yaml now, with the server's settings and database.

    Exits 1 if anything failed or conflicts.
    """
    service = Service.open(Environment.read())
    if not service.environment.has_credentials:
        raise BadInput("Set GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE, or GITHUB_TOKEN.")
    reports: list[tuple[str, SyncReport]] = []
    try:
        for name, policy, each in _chosen(service, repo, branch):
            context = service.context(name, policy, f"cli-{uuid.uuid4()}")
            report = (dry_run if only_plan else sync_branch)(context, each)
            reports.append((name, replace(report, url=None) if policy.dry_run else report))
            if policy.dry_run:
                _print_withheld(context)
    except TryLater as outage:
        raise BadInput(f"{outage} Run it again later; nothing is done twice.") from outage
    except GitFailed as failure:
        context.mirror.discard_if_damaged()
        raise BadInput(f"{failure}. Run it again; a damaged clone is made anew.") from failure
    (_print_json if as_json else _print)(reports)
    states = {row.state for _, report in reports for row in report.rows}
    return int(bool(states & {RowState.FAILED, RowState.CONFLICTED}))


def _chosen(
    service: Service, repo: str | None, branch: str | None
) -> list[tuple[str, Policy, str]]:
    chosen, mistake = [], BadInput(f"config.yaml lists no repository {repo or 'at all'}. Add it.")
    for name in service.config.repositories:
        if repo is None or name.lower() == repo.lower():
            policy = _policy(service, name)
            try:
                chosen += [(name, policy, each) for each in branches_named(policy, branch)]
            except BadInput as absent:  # another repository may have it
                mistake = absent
    if not chosen:
        raise mistake
    return chosen


def _policy(service: Service, repo: str) -> Policy:
    """The repository's own file is read afresh, as no server may be running to do that."""
    listed, last_good = service.config.policy(repo), service.policy(repo)
    assert listed
    assert last_good
    try:
        found = listed.allow_override and read_override(GitHub(service.credentials, repo), listed)
        if found and found.mistake:
            if found.asks_for_dry_run:
                last_good = last_good.model_copy(update={"dry_run": True})
            raise BadInput(found.mistake)
    except BadInput as mistake:
        click.echo(f"{repo} keeps its last good settings. {mistake}", err=True)
        return last_good
    return override.apply(listed, found.content) if found else listed


def _print_withheld(context: Context) -> None:
    repo = context.github.name
    click.echo(f"{repo} is in a dry run, so nothing was written to GitHub.", err=True)
    for write in reversed(withheld.recent(context.database, repo, limit=1000)):
        if write.job == context.cause:
            click.echo(f"Withheld: {write.summary}", err=True)


def _print(reports: list[tuple[str, SyncReport]]) -> None:
    console = Console()
    for repo, report in reports:
        console.print(Markdown(f"# {repo}\n\n{report.text}\n\n{report.url or ''}"))


def _print_json(reports: list[tuple[str, SyncReport]]) -> None:
    results = [
        {"repo": repo, "branch": each.branch, "issue": each.url, "rows": [*map(asdict, each.rows)]}
        for repo, each in reports
    ]
    click.echo(json.dumps({"results": results}, indent=2))
