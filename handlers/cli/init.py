"""`sheriff init`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from bot.errors import BadInput
from bot.setup.init.checkout import Checkout
from bot.setup.init.files import UNKNOWN_ACTION, WORKFLOW, files_for, own_action, permissions_for
from handlers.cli._diagnosis_text import printable

_OWN_TOKEN = """\
The workflow's own token has limits, which `sheriff init --app` lifts:
  - It can't push a change to .github/workflows, so such a pick is refused.
  - Its pull requests start CI only once someone with write access approves the runs.
  - It opens pull requests only if you allow that, under Settings, Actions, General."""
_APPS_TOKEN = """\
Create a GitHub App with no webhook, those permissions and Workflows: write. Install it here.
Put its id in the variable SHERIFF_APP_ID, and its key in the secret SHERIFF_PRIVATE_KEY."""


@click.command()
@click.option("--repo", type=Path, default=".", metavar="DIR", help="The checkout.")
@click.option("--action", metavar="OWNER/NAME@REF", help="Sheriff's repository on GitHub.")
@click.option("--app", "as_app", is_flag=True, help="Act as a GitHub App of yours.")
@click.option("--force", is_flag=True, help="Overwrite without asking.")
def init(repo: Path, action: str | None, as_app: bool, force: bool) -> int:
    """Write the workflow and the settings that run Sheriff with no server.

    It reads the checkout's workflows and branches. Exits 1 if a file was left as it was.
    """
    if action and not re.fullmatch(r"[\w-]+/[\w./-]+@[\w./-]+", action):
        raise BadInput(f"--action is {action!r}. Write it as OWNER/NAME@REF.")
    checkout, action = Checkout.read(repo), action or own_action()
    files = files_for(checkout, action, as_app)
    written = [_write(checkout.root, path, text, force) for path, text in files.items()]
    if not all(written):
        return 1
    for line in _choices(checkout, action):
        click.echo(printable(line))
    click.echo(f"\n{_APPS_TOKEN if as_app else _OWN_TOKEN}\n")
    if action == UNKNOWN_ACTION:
        click.echo(f"In {WORKFLOW}, replace {action} with your copy of Sheriff on GitHub.")
    click.echo(
        f"Commit both files to {printable(checkout.trunk)}, then comment !help on any issue."
    )
    return 0


def _write(root: Path, path: Path, text: str, force: bool) -> bool:
    file = root / path
    try:
        if file.exists() and file.read_bytes().splitlines() == text.encode().splitlines():
            click.echo(f"{path} is up to date.")
        elif not file.exists() or force or _agrees(f"Overwrite {path}?"):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
            click.echo(f"Wrote {path}.")
        else:
            click.echo(f"Left {path} as it is. --force overwrites it.")
            return False
    except OSError as error:
        raise BadInput(f"Can't write {file}: {error.strerror}.") from error
    return True


def _agrees(question: str) -> bool:
    """With nobody there to answer, the answer is no."""
    click.echo(f"{question} [y/N] ", nl=False)
    answer = sys.stdin.readline()
    if not answer:
        click.echo()
    return answer.strip().lower() in ("y", "yes")


def _choices(checkout: Checkout, action: str) -> Iterator[str]:
    permissions = (f"{name}: {level}" for name, level, _ in permissions_for(checkout))
    yield ""
    yield f"Trunk        {checkout.trunk}"
    workflows, targets = ", ".join(checkout.workflows), ", ".join(checkout.targets)
    yield f"CI           {workflows or 'none: no workflow tests a push or a pull request'}"
    if checkout.settings:
        yield "Settings     yours, as they are"
    else:
        yield f"Picks onto   {targets or 'any branch, as none here is named like a release'}"
        if not checkout.has_all_branches:
            yield "             (this clone fetches one branch, so check `cherry_pick.targets`)"
        yield "Sync         off; the settings show how to turn it on"
    yield f"Permissions  {', '.join(permissions)}"
    yield f"Action       {action}"
    yield from (f"Skipped      {path}, which is not valid YAML" for path in checkout.unreadable)
