"""A withheld call to the API, put into words. Each thing has one entry, in its latest state."""

import json
import re
from dataclasses import dataclass
from typing import Any

from bot.github.model import Repo
from bot.store.stand_ins import FIRST_NUMBER, DryRunStore

Json = dict[str, Any]

_HIDDEN_ID = re.compile(r"\n\n<!-- sheriff:\S* -->\Z")


@dataclass(frozen=True)
class Wording:
    dry_store: DryRunStore
    repo: Repo

    def whole(self, path: str, value: Json) -> None:
        """A comment, check run, issue or pull request, with all that it would say."""
        if path.startswith("/check-runs/"):
            return self._check(value)
        text, hidden_id = _split(value.get("body") or "")
        if path.startswith("/issues/comments/"):
            number = int(value["issue_url"].rpartition("/")[2])
            subject, summary = f"comment {number} {hidden_id or text}", f"Comment on #{number}"
        elif path.startswith("/pulls/"):
            number, head, base = value["number"], value["head"]["ref"], value["base"]["ref"]
            kind = "draft pull request" if value.get("draft") else "pull request"
            subject, summary = (
                f"pull {head}",
                f"Open {kind} #{number} into {base}: {value['title']}",
            )
        else:
            number, title = value["number"], value["title"]
            subject, summary = f"issue {hidden_id or title}", f"Open issue #{number}: {title}"
        return self._on_thread(number, subject, summary, text)

    def edit(self, path: str, value: Json, changes: Json) -> None:
        number = value.get("number")
        if number and "state" in changes:
            verb = "Close" if changes["state"] == "closed" else "Reopen"
            self._on_thread(number, f"{verb} {number}", f"{verb} #{number}")
        elif number and number < FIRST_NUMBER:
            summary, text = f"Edit the description of #{number}", _split(value["body"] or "")[0]
            self._on_thread(number, f"edit {number}", summary, text)
        else:
            self.whole(path, value)

    def other(self, verb: str, path: str, body: Json) -> None:
        """Whatever is not named here is shown as the bare call."""
        subject = f"{verb} {path} {body}"
        match verb, *path.split("/")[1:]:
            case "POST", _, "comments", id, "reactions":
                self.dry_store.withhold(subject, f"React with {body['content']} to comment {id}")
            case "POST", "issues", number, "labels":
                summary = f"Label #{number}: {', '.join(body['labels'])}"
                self._on_thread(int(number), subject, summary)
            case "POST", "issues", number, "assignees":
                summary = f"Assign #{number} to {', '.join(body['assignees'])}"
                self._on_thread(int(number), subject, summary)
            case "POST", *_, "graphql":
                self.dry_store.withhold(subject, "Mark a draft as ready for review")
            case "POST", "pulls", number, "requested_reviewers":
                summary = f"Ask {', '.join(body['reviewers'])} to review #{number}"
                self._on_thread(int(number), subject, summary)
            case "POST", "pulls", number, "reviews":
                texts = [_split(body["body"])[0], *(each["body"] for each in body["comments"])]
                summary = f"Suggest changes on #{number}"
                self._on_thread(int(number), subject, summary, "\n\n".join(texts))
            case "POST", "actions", "workflows", name, "dispatches":
                inputs = (f"    {key}: {it!s:.200}" for key, it in body["inputs"].items() if it)
                summary = f"Dispatch {name} on {body['ref']}"
                self.dry_store.withhold(subject, summary, "\n".join(inputs))
            case "POST", "actions", "runs", id, "cancel":
                url = f"{self.repo.html_url}/actions/runs/{id}"
                self.dry_store.withhold(subject, f"Cancel the run {id}", url=url)
            case "PUT", "pulls", number, "merge":
                self._on_thread(int(number), subject, f"Merge #{number} at {body['sha'][:7]}")
            case _:
                text = f"    {json.dumps(body)}" if body else ""
                self.dry_store.withhold(subject, f"{verb} {path}", text)

    def _check(self, value: Json) -> None:
        name, sha, output = value["name"], value["head_sha"], value["output"]
        state = value.get("conclusion") or "in progress"
        summary = f"Check run {name} on {sha[:7]}, {state}: {output['title']}"
        url = None if self.dry_store.has_commit(sha) else self.repo.commit_url(sha)
        self.dry_store.withhold(f"check {sha} {name}", summary, output["summary"], url=url)

    def _on_thread(self, number: int, subject: str, summary: str, text: str = "") -> None:
        place = (number, f"{self.repo.html_url}/issues/{number}") if number < FIRST_NUMBER else ()
        self.dry_store.withhold(subject, summary, text, *place)


def _split(body: str) -> tuple[str, str]:
    text = _HIDDEN_ID.sub("", body)
    return text, body[len(text) :]
