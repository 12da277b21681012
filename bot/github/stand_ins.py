"""What a dry run answers in GitHub's place: as much of each new object as Sheriff reads."""

import re
from dataclasses import dataclass

from bot.github.client import GitHub
from bot.github.wording import Json
from bot.store.stand_ins import DryRunStore

EDITABLE = re.compile(r"/(issues/comments|issues|pulls|check-runs)/\d+")


@dataclass(frozen=True)
class StandIn:
    path: str
    listed_in: str
    value: Json


def make(github: GitHub, dry_store: DryRunStore, path: str, body: Json) -> StandIn | None:
    """What a POST to this path would create, if it is something that Sheriff reads back."""
    if thread := re.fullmatch(r"/issues/(\d+)/comments", path):
        return _comment(github, dry_store.next_number("comment"), int(thread[1]), body)
    if path == "/check-runs":
        return _check(github, dry_store.next_number("check"), body)
    maker = {"/issues": _issue, "/pulls": _pull}.get(path)
    return maker(github, dry_store.next_number("thread"), body) if maker else None


def is_among(value: Json, query: Json) -> bool:
    """Whether a list with these filters would hold it. It passes no filter that isn't known."""
    facts = {
        "state": value.get("state"),
        "creator": value.get("user", {}).get("login"),
        "head": value.get("head", {}).get("label"),
        "base": value.get("base", {}).get("ref"),
        "check_name": value.get("name"),
    }
    wanted = {"state": "open" if "state" in value else "all"} | query
    filters = (pair for pair in wanted.items() if pair[0] != "per_page")
    return all(facts.get(name) == it or (name, it) == ("state", "all") for name, it in filters)


def _comment(github: GitHub, id: int, number: int, body: Json) -> StandIn:
    value = {
        "id": id,
        "user": {"login": github.login},
        "issue_url": f"/issues/{number}",
        "html_url": f"{github.repo.html_url}/issues/{number}#issuecomment-{id}",
    }
    return StandIn(f"/issues/comments/{id}", f"/issues/{number}/comments", body | value)


def _check(github: GitHub, id: int, body: Json) -> StandIn:
    value = {"id": id, "app": {"slug": github.login.removesuffix("[bot]")}}
    return StandIn(f"/check-runs/{id}", f"/commits/{body['head_sha']}/check-runs", body | value)


def _issue(github: GitHub, number: int, body: Json) -> StandIn:
    value = {
        "number": number,
        "state": "open",
        "user": {"login": github.login},
        "html_url": f"{github.repo.html_url}/issues/{number}",
    }
    return StandIn(f"/issues/{number}", "/issues", body | value)


def _pull(github: GitHub, number: int, body: Json) -> StandIn:
    owner, home = github.name.partition("/")[0], {"full_name": github.repo.full_name}
    ends = {
        end: {"ref": body[end], "label": f"{owner}:{body[end]}", "sha": "", "repo": home}
        for end in ("head", "base")
    }
    value = _issue(github, number, body).value | ends | {"html_url": github.repo.pull_url(number)}
    return StandIn(f"/pulls/{number}", "/pulls", value)
