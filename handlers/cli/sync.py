import json
import os
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace

import click
from rich.console import Console
from rich.markdown import Markdown

from bot.config import override
from bot.config.environment import Environment, watching
from bot.config.file import load_config
from bot.config.policy import Policy
from bot.errors import BadInput, TryLater
from bot.flows.backports.sync.run import SyncReport, branches_named, dry_run, sync_branch
from bot.flows.overrides.reading import read_override
from bot.git.repository import GitFailed
from bot.github.client import GitHub
from bot.github.credentials import credentials_from
from bot.jobs.job import Context
from bot.picking.sync.rows import RowState
from bot.serverless.invocation import invoked
from bot.serverless.settings import read_settings, serverless_config
from bot.store import withheld
from bot.store.schema import sqlite_file


@click.command()
@click.argument("branch", required=False)
@click.option("--repo", metavar="OWNER/NAME", help="Only this repository of config.yaml.")
@click.option("--dry-run", "only_plan", is_flag=True, help="Show the plan, and write nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def sync(branch: str | None, repo: str | None, only_plan: bool, as_json: bool) -> int:
    """Sync the release branches of config.yaml now.

    It shares the server's database if there is one here, and otherwise keeps its state in the
    repository, as `sheriff event` does. Exits 1 if anything failed or conflicts.
    """
    environment = Environment.read()
    if not environment.has_credentials:
        raise BadInput("Set GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE, or GITHUB_TOKEN.")
    reports: list[tuple[str, SyncReport]] = []
    try:
        host = _host(environment, repo, only_plan)
        for name, policy, each in _chosen(host, repo, branch):
            with host.context(name, policy, f"cli-{uuid.uuid4()}") as context:
                reports.append((name, _synced(context, each, only_plan)))
    except TryLater as outage:
        raise BadInput(f"{outage} Run it again later; nothing is done twice.") from outage
    (_print_json if as_json else _print)(reports)
    states = {row.state for _, report in reports for row in report.rows}
    return int(bool(states & {RowState.FAILED, RowState.CONFLICTED}))


class _Server:
    """Its database, and its workers for the follow-ups."""

    def __init__(self, environment: Environment) -> None:
        from bot.service import Service  # the action does not install what only a server needs

        self._service = Service.open(environment)
        self.config, self.credentials = self._service.config, self._service.credentials

    def last_good_policy(self, repo: str) -> Policy | None:
        return self._service.policy(repo)

    @contextmanager
    def context(self, repo: str, policy: Policy, cause: str) -> Iterator[Context]:
        yield self._service.context(repo, policy, cause)


class _NoServer:
    def __init__(self, environment: Environment, repo: str | None, only_reads: bool) -> None:
        self._environment, self._only_reads = environment, only_reads
        self.config = watching(load_config(environment.config), environment.repositories)
        self.credentials = credentials_from(environment)
        repo = repo or os.environ.get("GITHUB_REPOSITORY")
        if repo and not self.config.repositories:  # its own file is all the settings
            self.config, _ = read_settings(GitHub(self.credentials, repo))

    def last_good_policy(self, repo: str) -> Policy | None:
        return None

    @contextmanager
    def context(self, repo: str, policy: Policy, cause: str) -> Iterator[Context]:
        config = serverless_config(repo, policy, self.config.rules)
        with invoked(self._environment, self.credentials, config, self._only_reads) as invocation:
            yield invocation.context(cause)
            deque(invocation.work(may_wait=False), maxlen=0)


def _host(environment: Environment, repo: str | None, only_plan: bool) -> _Server | _NoServer:
    file = sqlite_file(environment.database_url)
    has_server = os.environ.get("DATABASE_URL") or (file and file.exists())
    return _Server(environment) if has_server else _NoServer(environment, repo, only_plan)


def _synced(context: Context, branch: str, only_plan: bool) -> SyncReport:
    try:
        report = (dry_run if only_plan else sync_branch)(context, branch)
    except GitFailed as failure:
        context.mirror.discard_if_damaged()
        raise BadInput(f"{failure}. Run it again; a damaged clone is made anew.") from failure
    if not context.policy.dry_run:
        return report
    _print_withheld(context)
    return replace(report, url=None)


def _chosen(
    host: _Server | _NoServer, repo: str | None, branch: str | None
) -> list[tuple[str, Policy, str]]:
    chosen, mistake = [], BadInput(f"config.yaml lists no repository {repo or 'at all'}. Add it.")
    for name in host.config.repositories:
        if repo is None or name.lower() == repo.lower():
            policy = _policy(host, name)
            try:
                chosen += [(name, policy, each) for each in branches_named(policy, branch)]
            except BadInput as absent:  # another repository may have it
                mistake = absent
    if not chosen:
        raise mistake
    return chosen


def _policy(host: _Server | _NoServer, repo: str) -> Policy:
    """The repository's own file is read afresh, as no server may be running to do that."""
    listed, last_good = host.config.policy(repo), host.last_good_policy(repo)
    assert listed
    try:
        found = listed.allow_override and read_override(GitHub(host.credentials, repo), listed)
        if found and found.mistake:
            if found.asks_for_dry_run and last_good:
                last_good = last_good.model_copy(update={"dry_run": True})
            raise BadInput(found.mistake)
    except BadInput as mistake:
        if last_good is None:
            raise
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
