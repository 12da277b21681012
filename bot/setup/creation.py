"""The last step of the manifest flow: fetch the new App's secrets, and keep them."""

import secrets
from dataclasses import dataclass

from bot.config import stored
from bot.config.environment import Environment
from bot.errors import BadInput, TryLater
from bot.github import app
from bot.github.credentials import AppCredentials
from bot.setup.invitation import Invitation
from bot.setup.plan import SetupPlan


@dataclass(frozen=True)
class Created:
    app: app.App
    shares_secret: bool  # False: GitHub doesn't yet sign webhooks as Sheriff expects


def finish(environment: Environment, plan: SetupPlan, code: str) -> Created:
    new = app.convert(environment.api_url, code)
    secret = environment.webhook_secret or new.webhook_secret or secrets.token_hex(32)
    # Before any further call can fail, as GitHub will not show the key again.
    _keep(
        environment,
        new,
        GITHUB_APP_ID=str(new.id),
        GITHUB_PRIVATE_KEY=new.pem,
        GITHUB_WEBHOOK_SECRET=secret,
        GITHUB_API_URL=environment.api_url,
        SHERIFF_REPOSITORIES=",".join(plan.added),
    )
    Invitation.withdraw(environment.data)
    return Created(new, secret == new.webhook_secret or _share(environment.api_url, new, secret))


def _keep(environment: Environment, new: app.NewApp, **variables: str) -> None:
    try:
        if stored.write(environment.data, variables):
            return
        reason = "it holds another App already"
    except OSError as error:
        reason = str(error.strerror)
    raise BadInput(
        f"The App {new.slug} was created, but {stored.file_in(environment.data)} can't take its "
        f"key: {reason}. Delete that App at {new.settings_url}/advanced."
    )


def _share(api_url: str, new: app.NewApp, secret: str) -> bool:
    try:
        app.set_webhook_secret(AppCredentials(api_url, str(new.id), new.pem).as_app(), secret)
    except (BadInput, TryLater):
        return False
    return True
