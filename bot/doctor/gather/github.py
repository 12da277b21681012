"""The credentials, the App and its webhook, and each listed repository."""

import re
from collections.abc import Iterator
from functools import partial

from bot.config.environment import Environment
from bot.config.file import Config
from bot.doctor.gather.repository import RepositoryChecks
from bot.doctor.judge import access, repository, webhook
from bot.doctor.report import DoctorFinding, DoctorReport, ok, problem, skipped, warning
from bot.github import app as apps
from bot.github.api import Api
from bot.github.client import GitHub
from bot.github.credentials import AppCredentials, Credentials, credentials_from
from bot.github.permissions import certain_uses, likely_uses

_OF_THE_APP = ("permissions", "events", "webhook")


def examine(
    report: DoctorReport, environment: Environment | None, config: Config | None
) -> list[RepositoryChecks]:
    """Returns the repositories that could be reached."""
    credentials = _sign_in(report, environment) if environment else None
    for subject in _OF_THE_APP:  # to keep their place before the repositories
        report.add(subject, [])
    if environment and not environment.webhook_secret and environment.has_credentials:
        fix = "Set it to the secret that GitHub signs them with."
        report.add("webhook", [problem("Without GITHUB_WEBHOOK_SECRET, all are refused.", fix)])
    elif environment and re.fullmatch(r"(['\"]).*\1", environment.webhook_secret or ""):
        text = "GITHUB_WEBHOOK_SECRET is in quotes, which count as part of it."
        report.add("webhook", [warning(text, "Remove them, unless GitHub's copy has them too.")])
    if isinstance(credentials, AppCredentials):
        if app := report.attempt("credentials", partial(apps.describe, credentials.as_app())):
            return _as_app(report, credentials, app, config)
    elif credentials:
        return _as_account(report, credentials, config or Config())
    why = (
        "Sheriff can't read the App's settings."
        if credentials
        else "Sheriff can't sign in to GitHub."
    )
    for subject in (*_OF_THE_APP, *(config or Config()).repositories):
        report.add(subject, [skipped(why)])
    return []


def _sign_in(report: DoctorReport, environment: Environment) -> Credentials | None:
    if not environment.has_credentials:
        fix = (
            "Run `sheriff serve` and open the link that it prints, "
            "or set GITHUB_APP_ID and GITHUB_PRIVATE_KEY_FILE."
        )
        report.add("credentials", [problem("There are none.", fix)])
        return None
    credentials = report.attempt("credentials", partial(credentials_from, environment))
    key = "the App's id and key" if environment.app_id else "GITHUB_TOKEN"
    fix = f"Check {key}, GITHUB_API_URL and the network."
    if credentials and (login := report.attempt("credentials", lambda: credentials.login, fix)):
        report.add("credentials", [ok(f"{environment.api_url} knows Sheriff as {login}.")])
        return credentials
    return None


def _as_app(
    report: DoctorReport, credentials: AppCredentials, app: apps.App, config: Config | None
) -> list[RepositoryChecks]:
    if config is None:
        report.add("permissions", [skipped("more than the basics, as the config can't be read.")])
    config, api = config or Config(), credentials.as_app()
    installations: dict[int, apps.Installation] = {}
    visits = []
    for name in config.repositories:
        for found in report.attempt(name, partial(_installed, report, api, app, name)) or ():
            installations[found.id] = found
            visits += _visit(report, credentials, config, name)
    policies = {
        **config.repositories,
        **{each.github.name: each.policy for each in visits},
    }.values()
    needs = access.Needs(certain_uses(config, policies), likely_uses(config, policies))
    report.add("permissions", access.permissions(app, needs))
    for each in installations.values():
        report.add("permissions", access.installation(app, each, needs))
    report.add("events", access.events(app, needs))
    report.add("webhook", _webhook(api, app, credentials.api_url))
    return visits


def _as_account(
    report: DoctorReport, credentials: Credentials, config: Config
) -> list[RepositoryChecks]:
    limited = warning("A token can't write check runs.", "Use a GitHub App for those.")
    report.add("credentials", [limited])
    for subject in _OF_THE_APP:
        report.add(subject, [skipped("only an App can be asked for this.")])
    return [
        each for name in config.repositories for each in _visit(report, credentials, config, name)
    ]


def _installed(report: DoctorReport, api: Api, app: apps.App, name: str) -> list[apps.Installation]:
    found = apps.installation_on(api, name)
    report.add(name, [ok("The App is installed.") if found else repository.not_installed(app)])
    return [found] if found else []


def _visit(
    report: DoctorReport, credentials: Credentials, config: Config, name: str
) -> list[RepositoryChecks]:
    visit = RepositoryChecks(
        GitHub(credentials, name), config.policy(name) or config.repositories[name]
    )
    if not report.attempt(name, visit.reach, "Check its name, and that Sheriff may read it."):
        return []
    report.add(name, visit.own_settings())
    report.add(name, visit.standing(by_token=not isinstance(credentials, AppCredentials)))
    report.add(name, visit.branches())
    report.add(name, visit.gate())
    return [visit]


def _webhook(api: Api, app: apps.App, api_url: str) -> Iterator[DoctorFinding]:
    hook = apps.hook(api)
    yield from webhook.settings(app, hook, api_url)
    if hook.url:
        yield webhook.deliveries(app, apps.latest_attempts(api))
