"""The workflow and the settings that `sheriff init` writes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.commands.catalogue import COMMANDS
from bot.config import override
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.picking.naming import as_version
from bot.setup.init.checkout import WORKFLOWS, Checkout

WORKFLOW = WORKFLOWS / "sheriff.yml"
UNKNOWN_ACTION = "YOUR-ORG/sheriff@main"
_ON_GITHUB = re.compile(r"github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$")

_templates = Environment(
    loader=PackageLoader("bot.setup.init"),
    undefined=StrictUndefined,
    variable_start_string="<<",  # a workflow has its own use for braces
    variable_end_string=">>",
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_templates.filters["quoted"] = lambda value: json.dumps(value, ensure_ascii=False)


def files_for(checkout: Checkout, action: str, as_app: bool) -> dict[Path, str]:
    """By their paths in the checkout. Settings that are there already are the user's own."""
    facts = {
        "checkout": checkout,
        "action": action,
        "as_app": as_app,
        "permissions": permissions_for(checkout),
        "workflows": [_literal(name) for name in checkout.workflows],
        "trunk": _literal(checkout.trunk),
        "label": checkout.policy.cherry_pick.label.partition("$")[0].replace("'", "''"),
        "newest": max(checkout.releases, key=as_version, default="release/1.0"),
        "words": [word.partition("-")[0] for word in COMMANDS],
    }
    files = {WORKFLOW: _templates.get_template("workflow.yml.j2").render(facts)}
    if checkout.settings is None:
        files[Path(override.PATHS[0])] = _templates.get_template("settings.yaml.j2").render(facts)
    return files


def permissions_for(checkout: Checkout) -> list[tuple[str, str, str]]:
    """Each with its level and its purpose."""
    always = [
        ("contents", "write", "picks, reverts, and Sheriff's state in refs/sheriff/state"),
        ("pull-requests", "write", "commenting on them, and opening them"),
        ("issues", "write", "replies and tracking issues"),
        ("checks", "write", "Sheriff's check runs"),
    ]
    if not checkout.workflows:
        return [*always, ("actions", "read", "finding runs that were missed")]
    return [
        *always,
        ("actions", "write", "reading CI's logs, and re-running its jobs"),
        ("statuses", "read", "other CI systems' results"),
    ]


def own_action() -> str:
    """The repository and commit on GitHub that this Sheriff was installed from, if it was."""
    with suppress(BadInput, metadata.PackageNotFoundError):
        for url, commit in _origins():
            if commit and (found := _ON_GITHUB.search(url)):
                return f"{found[1]}@{commit}"
    return UNKNOWN_ACTION


def _origins() -> Iterator[tuple[str, str | None]]:
    source = json.loads(metadata.distribution("sheriff-bot").read_text("direct_url.json") or "{}")
    if "vcs_info" in source:
        yield source["url"], source["vcs_info"]["commit_id"]
    elif "dir_info" in source:
        clone = Repository.open(Path(source["url"].removeprefix("file://")))
        remote = clone.run("config", "remote.origin.url", allow=(0, 1)).text
        yield remote, clone.find("HEAD")


def _literal(name: str) -> str:
    """GitHub reads these lists as patterns, so that "C++ tests" would match nothing."""
    return re.sub(r"[*?+\[\]\\]|^!", r"\\\g<0>", name)
