"""All that Sheriff's App may ask for. The manifest, `sheriff doctor` and the manual follow this."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from bot.config.file import Config
from bot.config.picking import PickingPolicy
from bot.config.policy import Policy


class Use(StrEnum):
    """What a team may want of Sheriff."""

    BASICS = "basics"
    PUSHING = "pushing"
    DISPATCH = "dispatch"
    MERGE_QUEUE = "merge-queue"


@dataclass(frozen=True)
class Permission:
    name: str
    title: str  # as on GitHub's settings page
    level: Literal["read", "write"]
    purpose: str
    use: Use = Use.BASICS

    def is_met_by(self, level: str | None) -> bool:
        return level in (self.level, "write", "admin")


@dataclass(frozen=True)
class Subscription:
    name: str
    purpose: str
    use: Use = Use.BASICS
    vital: bool = True

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


PERMISSIONS = (  # a write comes after the read that it replaces
    Permission("metadata", "Metadata", "read", "learning who has write access"),
    Permission("contents", "Contents", "read", "fetching commits"),
    Permission("issues", "Issues", "write", "commands, replies and tracking issues"),
    Permission("pull_requests", "Pull requests", "write", "commenting on them, and opening them"),
    Permission("checks", "Checks", "write", "check runs"),
    Permission("actions", "Actions", "read", "CI's logs and artifacts"),
    Permission("statuses", "Commit statuses", "read", "other CI systems' results"),
    Permission("contents", "Contents", "write", "pushing picks and reverts", Use.PUSHING),
    Permission("workflows", "Workflows", "write", "picks that change a workflow", Use.PUSHING),
    Permission(
        "actions",
        "Actions",
        "write",
        "re-running jobs, and running tests on your runners",
        Use.DISPATCH,
    ),
    Permission("merge_queues", "Merge queues", "read", "gating a merge queue", Use.MERGE_QUEUE),
)
EVENTS = (
    Subscription("issue_comment", "commands"),
    Subscription("pull_request_review", "commands in a review", vital=False),
    Subscription("pull_request_review_comment", "commands on a line of the diff", vital=False),
    Subscription("pull_request", "labels, merges and new commits"),
    Subscription("push", "reverts, and what lands"),
    Subscription("workflow_job", "failed jobs"),
    Subscription("workflow_run", "finished runs"),
    Subscription("check_run", "other CI systems' checks", vital=False),
    Subscription("status", "other CI systems' statuses", vital=False),
    Subscription("merge_group", "gating a merge queue", Use.MERGE_QUEUE),
)


def permissions_for(uses: Collection[Use]) -> list[Permission]:
    """The least that will do: one level of each."""
    wanted = (each for each in PERMISSIONS if each.use in (Use.BASICS, *uses))
    return list({each.name: each for each in wanted}.values())


def events_for(uses: Collection[Use]) -> list[Subscription]:
    return [each for each in EVENTS if each.use in (Use.BASICS, *uses)]


def certain_uses(config: Config, policies: Collection[Policy]) -> set[Use]:
    """What these settings can't work without."""
    found = {
        Use.BASICS: True,
        Use.PUSHING: any(map(_is_set_to_push, policies)),
        Use.DISPATCH: any(runner.backend == "actions" for runner in config.runners)
        or any(policy.confirmation.rerun_on_trunk for policy in policies),
        Use.MERGE_QUEUE: any(p.gate.enabled and p.gate.required_in_queue for p in policies),
    }
    return {use for use in found if found[use]}


def likely_uses(config: Config, policies: Collection[Policy]) -> set[Use]:
    """Those, and what no setting tells of: a request for a pick or a re-run, and a queue."""
    uses = certain_uses(config, policies)
    if not config.runners or any(policy.rerun.automatic for policy in policies):
        uses.add(Use.DISPATCH)
    if not policies or any(policy.cherry_pick.targets for policy in policies):
        uses.add(Use.PUSHING)
    if any(policy.gate.enabled for policy in policies):
        uses.add(Use.MERGE_QUEUE)
    return uses


def _is_set_to_push(policy: Policy) -> bool:
    picks = policy.cherry_pick.targets and policy.cherry_pick != PickingPolicy()
    lands = policy.merge.enabled or policy.trunk.action == "revert"
    return bool(picks or policy.upstreams or policy.sync or lands)
