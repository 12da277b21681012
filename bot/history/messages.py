"""What a commit message says of its pull request, its origin, and what it reverts."""

import re
from dataclasses import dataclass

from bot.git.repository import Commit

_SHA = r"[0-9a-f]{7,64}\b"
_PULL_URL = r"https?://[^/\s]+/(?P<repository>[\w.-]+/[\w.-]+)/pull/"
_PULL = rf"(?:{_PULL_URL}|(?P<short>[\w.-]+/[\w.-]+)?#)(?P<number>\d{{1,9}})\b"
_AND_MORE = r"(?P<more>(?:(?:,? and|,| &) #\d{1,9}\b)*)"
_FLAGS = re.IGNORECASE | re.MULTILINE

_RESOLVED = re.compile(
    rf"^Pull[- ]Request(?:[- ]resolved)?: *{_PULL_URL}(?P<number>\d{{1,9}})/?[ \t\r]*$", _FLAGS
)
_MERGED = re.compile(r"Merge pull request #(\d{1,9}) ")
_SQUASHED = re.compile(r"\((?:#|GH-)(\d{1,9})\)\.?\s*$")
_LABELS = re.compile(r"(?:\[[^\]]*\]:? *|Backport (?:of )?(?:PR )?#\d+[^:]{0,40}: *)*", re.I)
_BRACKETED_TITLE = re.compile(r"Backport PR #\d+ on branch \S+ \((.*)\)$")
_NUMBER = re.compile(r"\((?:#|GH-)\d+\)")
_BACKPORT_OF = re.compile(
    rf"^(?:\[[^\]\n]*\] *+)*[ *]*(?:This is an? )?(?:manual |automatic )?"
    rf"(?:back-?port|cherry[- ]?pick)(?:ed)?(?: of| from)?:? (?:PRs? |pull requests? )?{_PULL}"
    + _AND_MORE,
    _FLAGS,
)
_ORIGIN = re.compile(
    rf"\(cherry[- ]?picked\s+from\s+(?:commit\s+)?({_SHA})"
    rf"|^(?:[ *]*(?:cherry[- ]?picked|back-?ported|back-?port) (?:from|of):? (?:commit )?({_SHA})"
    rf"|\(back-?ported from commit ({_SHA})"
    rf"|[ *]*This is a backport of PR #\d+ as merged into\s+\S+\s+\(({_SHA})"
    rf"|\A\[PR #\d+/({_SHA}) backport\]"
    rf"|\[? ?(?:upstream commit|commit(?= \w+ upstream)) ({_SHA}))",
    _FLAGS,
)
_TRAILER = re.compile(r"[\w-]+(?: [\w-]+){0,2}: \S|\(cherry picked from commit ")
_CHANGE_ID = re.compile(r"^Change-Id: (I[0-9a-f]{40})\b", re.MULTILINE)
_THIS = r"This (?:(?:PR|pull request|commit|patch|change|effectively|manually|also|simply) ){0,2}"
_REVERTS_COMMITS = re.compile(
    rf"(?:^[ *]*(?:{_THIS})?|[.,;] (?:so |and )?{_THIS})(?:reverts?|back(?:s|ed)? out) "
    r"(?:(?:commit|changeset)s?:?[\s*-]+)?(?:https?://\S{1,200}/commit/)?"
    rf"((?:{_SHA}(?:(?: \(.{{0,200}}\))?(?:[,\s*-]|and|commit){{1,20}}(?={_SHA}))?)+)"
    r"(?=(.{0,80}))",
    _FLAGS,
)
_REVERTS_PULL = re.compile(
    rf"^[ *]*(?:{_THIS})?revert(?:s|ed)? (?:PRs? )?{_PULL}{_AND_MORE}", _FLAGS
)
_REVERTS_TITLE = re.compile(
    r"""(?:Revert(?: D\d+)?|Back out):? (?:["'`“](.*)["'`”]|(.+))""", re.IGNORECASE
)
_REVERTED_NUMBER = re.compile(r'\(#(\d{1,9})\)"|(?i:\brevert(?: of)?(?: PR)?) (?:#|GH-)(\d{1,9})\b')
_AGAIN = re.compile(
    r"""(?i)^re-?(?:apply|land)\b[\s:"']*|["']|\s*[(\[](?:re-?land|(?:take|try|attempt|v) ?\d).*"""
)
_TURNS = re.compile(r"""(?i)(?:(revert|back out)|re-?(?:apply|land))\b[\s:"']*""")
_SQUASHED_COMMITS = re.compile(r"\n(?:\* (?!This reverts)|Squashed commit of the following)")
_STACKED_ON = re.compile(r"ghstack dependencies: #[#\d, ]+")
_STACK = re.compile(r"Stack from.*ghstack.*\n((?:\* #\d+\s*\n)*)\* __->__")
_IN_PART = re.compile(  # "partial revert", but not "partial reads"
    r"(?i)(?<![\w.])(?:partially|partly|in part|parts? of|partial(?! +(?!revert|back|roll)\w))\b"
)
_BACK_OUT = re.compile(r"back(?:s|ed)? out")
_RELAND = r"(?:re-?(?:land|appl[yi]|introduc|submit|do\b|try of)|un-?revert|roll ?forward)"
_RELANDS = re.compile(rf"\A.*\b{_RELAND}|^[ *]*(?:{_THIS})?(?:is an? )?{_RELAND}", _FLAGS)
_SQUASHED_NUMBER = re.compile(r"\* .*\(#(\d{1,9})\)\s*$")


@dataclass(frozen=True)
class PullRef:
    """A pull request. A bare `#12` doesn't say whose it is, so its repository is None."""

    repository: str | None
    number: int

    def may_be(self, other: "PullRef") -> bool:
        named = {name.lower() for name in (self.repository, other.repository) if name}
        return self.number == other.number and len(named) < 2


@dataclass(frozen=True)
class Reversal:
    """What a message claims to revert. It is `announced` if that is what its title is about."""

    commits: tuple[str, ...]
    pulls: tuple[PullRef, ...]
    title: str | None
    announced: bool

    def names(self, commit: Commit) -> bool:
        """By its id or its title. Only the diff can bear that out."""
        return commit.sha.startswith(self.commits) or self.title == title(commit.message)


def title(message: str) -> str:
    """The title less what backporting adds: `[1.2] Fix it (#3) (#4)` gives `Fix it`."""
    headline = _headline(message)
    if bracketed := headline.startswith("Backport") and _BRACKETED_TITLE.match(
        unnumbered(headline)
    ):
        headline = bracketed[1]
    if labels := _LABELS.match(headline):
        headline = headline[labels.end() :]
    return unnumbered(headline).rstrip(". ")


def first_title(message: str) -> str:
    """The title less what a second attempt adds: `Reland "Fix it" (take 2)` gives `Fix it`."""
    return _AGAIN.sub("", title(message)).strip()


def unnumbered(subject: str) -> str:
    return " ".join(_NUMBER.sub("", subject).split())


def _headline(message: str) -> str:
    subject, _, body = message.partition("\n")
    return body.strip().partition("\n")[0] if _MERGED.match(subject) else subject


def resolved_pull(message: str) -> PullRef | None:
    """The pull request in a merge bot's trailer: the last one, since a body may quote another."""
    found = [PullRef(line[1], int(line[2])) for line in _lines(_RESOLVED, message)]
    return found[-1] if found else None


def own_pull(message: str) -> PullRef | None:
    """The pull request that landed this commit. A backport keeps its original's trailer, so a
    different number at the end of the subject outranks it."""
    resolved, number = resolved_pull(message), number_in(message.partition("\n")[0])
    if number and not (resolved and resolved.number == number):
        return PullRef(None, number)
    return resolved


def number_in(subject: str) -> int | None:
    """The pull request's, as GitHub's merge button writes it."""
    found = _SQUASHED.search(subject) or _MERGED.match(subject)
    return int(found[1]) if found else None


def merged_title(message: str) -> str | None:
    """The pull request's title and number, from the message that GitHub gives its merge."""
    found = _MERGED.match(message)
    return f"{_headline(message)} (#{found[1]})" if found and _headline(message) else None


def stacked_on(message: str) -> list[int]:
    """The pull requests below this commit's in its ghstack, as a merge bot lists them."""
    listed = _lines(_STACKED_ON, message)
    return [int(number) for number in re.findall(r"\d{1,9}", listed[-1][0])] if listed else []


def stacked_above(body: str) -> list[int]:
    """The pull requests above this one, as ghstack lists them in its description."""
    stack = _STACK.search(body)
    return [int(number) for number in re.findall(r"\d{1,9}", stack[1])] if stack else []


def cited_pulls(message: str) -> list[PullRef]:
    """The pull requests that this commit may be a copy of. A mention in the body isn't one."""
    named = [*backported_pulls(message), *filter(None, [resolved_pull(message)])]
    numbers = map(int, re.findall(r"(?:#|GH-)(\d{1,9})\b", message.partition("\n")[0]))
    return named + [PullRef(None, n) for n in numbers if all(n != ref.number for ref in named)]


def squashed_numbers(message: str) -> set[int]:
    """The pull requests among the commits that a squash lists."""
    return {int(line[1]) for line in _lines(_SQUASHED_NUMBER, message)}


def backported_pulls(message: str) -> list[PullRef]:
    """The pull requests that the message says, in so many words, that it backports."""
    return [pull for found in _lines(_BACKPORT_OF, message) for pull in _pulls(found)]


def _lines(pattern: re.Pattern[str], message: str) -> list[re.Match[str]]:
    """Far quicker than searching for `^`, which is tried at every character."""
    return [found for line in message.split("\n") if (found := pattern.match(line))]


def _pulls(found: re.Match[str]) -> list[PullRef]:
    more = (PullRef(None, int(number)) for number in re.findall(r"\d+", found["more"]))
    return [PullRef(found["repository"] or found["short"], int(found["number"])), *more]


def origins(message: str) -> list[list[str]]:
    """The commits that this one was picked from, perhaps abbreviated.

    Trailers that stand together trace one change from branch to branch. Those with prose between
    them are different changes, squashed into one commit, and each gets a list of its own.
    """
    changes: list[list[str]] = []
    end = 0
    for found in _ORIGIN.finditer(message):
        between = message[end : found.start()].split("\n")[1:-1]
        apart = any(line.strip() and not _TRAILER.match(line) for line in between)
        sha = "".join(found.groups("")).lower()
        if not changes or (apart and sha[:7] != changes[-1][-1][:7]):
            changes.append([])
        changes[-1].append(sha)
        end = found.end()
    return changes


def change_id(message: str) -> str | None:
    """Gerrit's name for a change, which is the same on every branch."""
    found = _lines(_CHANGE_ID, message)
    return found[-1][1] if found else None


def reversal(message: str) -> Reversal | None:
    """What the message says that it reverts in full, if anything."""
    lowered = message.lower()
    if "revert" not in lowered and not _BACK_OUT.search(lowered):
        return None
    headline = title(message)
    quoted = _REVERTS_TITLE.match(headline)
    if _IN_PART.search(re.sub(r'".*"', "", headline)):
        return None
    commits = [
        sha
        for listed, rest in _REVERTS_COMMITS.findall(message)
        if not _IN_PART.search(rest)
        for sha in re.findall(_SHA, re.sub(r" \(.*?\)", "", listed.lower()))
    ]
    pulls = [pull for found in _REVERTS_PULL.finditer(message) for pull in _pulls(found)]
    if not pulls and (numbers := _REVERTED_NUMBER.findall(_headline(message))):
        pulls = [PullRef(None, int("".join(numbers[-1])))]
    if not (commits or pulls or quoted):
        return None
    announced = headline.lower().startswith(("revert", "reapply", "back out"))
    return Reversal(
        tuple(commits),
        tuple(pulls),
        title(quoted[1] or quoted[2] or "") if quoted else None,
        announced,
    )


def is_revert(message: str) -> bool:
    """Whether taking a change out is what the commit is for.

    A reland is not a revert, though git writes it as the revert of one. Nor is a squash that
    lists a revert among its commits.
    """
    headline, turns = title(message), []
    while turn := _TURNS.match(headline):
        headline = headline[turn.end() :]
        turns.append(bool(turn[1]))
    if turns:
        return sum(turns) % 2 == 1
    return reversal(_SQUASHED_COMMITS.split(message, maxsplit=1)[0]) is not None


def is_reland(message: str) -> bool:
    """Whether it says that it brings a change back. Not so the revert of a reland."""
    return bool(_RELANDS.search(message) or _TURNS.match(title(message))) and not is_revert(message)


def mentions(message: str) -> set[str | int]:
    """The titles, numbers and seven-digit ids by which a reland may name what it brings back."""
    quoted = re.findall(r'"(.*)"', _headline(message))
    titles = {first_title(message), *map(first_title, quoted), *map(title, quoted)} - {""}
    numbers = map(int, re.findall(r"(?:#|GH-|/pull/)(\d{1,9})\b", message))
    return {*titles, *numbers, *(sha[:7] for sha in re.findall(rf"\b{_SHA}", message))}


def with_origin(message: str, sha: str) -> str:
    """Add the line of `git cherry-pick -x`."""
    return with_trailer(message, f"(cherry picked from commit {sha})")


def with_trailer(message: str, trailer: str) -> str:
    """Add a last line. It joins the trailers, if the message ends in some, because git and GitHub
    look for co-authors only in the last paragraph."""
    text = message.rstrip(" \t\r\n")
    _, has_body, last = text.replace("\r", "").rpartition("\n\n")
    lines = last.split("\n")
    credits = any(re.match(r"[\w-]+-by: ", line, re.IGNORECASE) for line in lines)
    in_trailers = has_body and (credits or all(map(_TRAILER.match, lines)))
    gap = "\n" if in_trailers else "\n\n"
    return f"{text}{gap}{trailer}\n".lstrip("\n")
