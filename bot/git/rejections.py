"""Why GitHub did not take a push, from what git printed."""

import re

from bot.errors import BadInput, TryLater, how_to_permit

_PASSING = re.compile(
    r"(?i)\[remote failure\]|\[remote rejected\] \((?:failure|failed|internal server error"
    r"|failed to update ref|unpacker error|service unavailable|bad gateway|.*timed? ?out.*"
    r"|cannot lock ref .*: (?:unable|is at).*)\)"
)
_BROKEN_RULE = re.compile(r"(?m)^(?:remote: +)?(?:- |error: (?!GH0|failed to push))(\S.*?)\s*$")
_TOUCHES_WORKFLOWS = re.compile(r"without .workflows?. (permission|scope)")
_MOST_RULES = 5


class PushRejected(BadInput):
    """GitHub would not take the push."""


class SignaturesRequired(PushRejected):
    """A rule on the branch takes only signed commits."""


def rejection(branch: str, said: str, by_workflow: bool = False) -> Exception | None:
    """None if GitHub did not get as far as an answer."""
    if "(stale info)" in said:
        return TryLater(f"The branch `{branch}` moved while Sheriff was working on it.")
    if _PASSING.search(said):
        return TryLater(f"GitHub had a fault of its own as it took the push to `{branch}`.")
    kind = SignaturesRequired if "verified signatures" in said else PushRejected
    reason = (by_workflow and _lack_of_workflow(said)) or _reason(said)
    return kind(f"GitHub refused the push to `{branch}`: {reason}") if reason else None


def _lack_of_workflow(said: str) -> str | None:
    if _TOUCHES_WORKFLOWS.search(said):
        return (
            "the change touches `.github/workflows`, which a workflow's own token may never push. "
            "Do it by hand, or give Sheriff the token of an App with the Workflows permission."
        )
    if "returned error: 403" in said:
        return f"Sheriff may not write here. {how_to_permit('contents: write')}"
    return None


def _reason(said: str) -> str | None:
    if _TOUCHES_WORKFLOWS.search(said):
        return (
            "the change touches `.github/workflows`, and Sheriff lacks the Workflows permission. "
            "Grant it in the App's settings, approve that for this installation, and ask again."
        )
    if re.search("GH006|GH013|protected branch", said):
        rules = " ".join(list(dict.fromkeys(_BROKEN_RULE.findall(said)))[:_MOST_RULES])
        cause = f'it breaks a rule: "{rules}"' if rules else "a protection rule covers that name."
        return f"{cause} Let Sheriff bypass the rule, and ask again."
    if "returned error: 403" in said:
        return "Sheriff may not write here. Grant the App write access to Contents, and ask again."
    rejected = re.search(r"\[remote rejected\] \((.*)\)", said)
    return rejected and f"{rejected[1]}. Put that right, and ask again."
