"""An event, under an id that is the same whether a workflow run or the sweep brings it."""

import json
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Delivery:
    event: str  # as a webhook names it
    payload: Json

    @property
    def id(self) -> str:
        match self.event, self.payload:
            case _, {"action": "created", "comment": {"id": int(id)}}:
                return f"comment-{id}"
            case _, {"action": "submitted", "review": {"id": int(id)}}:
                return f"comment-review-{id}"
            case _, {"action": "completed", "workflow_run": {"id": int(id), "run_attempt": int(n)}}:
                return f"run-{id}-{n}"
            case "pull_request", {
                "action": action,
                "pull_request": {"number": int(n), "head": head},
            }:
                label = self.payload.get("label") or {}
                return f"pull-{n}-{_digest(action, head.get('sha'), label.get('name'))}"
            case "push", {"ref": ref, "after": after}:
                return f"push-{_digest(ref, after)}"
        return f"event-{_digest(self.event, self.payload)}"

    @property
    def is_comment(self) -> bool:
        """One is answered once. Any other event only says where to look, and may come again."""
        return self.id.startswith("comment-")


def _digest(*parts: object) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:16]
