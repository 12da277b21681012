"""Whether Sheriff came through, and whether there was enough to come through. No I/O."""

import re
from collections import Counter
from dataclasses import dataclass, field

ONE_CALL_IN = 10  # fails


@dataclass(frozen=True)
class Made:
    """Something of Sheriff's making, other than a reply. There must be one of each."""

    repo: str
    kind: str
    name: str
    number: int | None = field(default=None, compare=False)  # of a pull request, once it exists

    def __str__(self):
        return f"{self.repo}: {self.kind} {self.name}"


@dataclass(frozen=True)
class Command:
    """What was posted, and what must come of it."""

    repo: str
    thread: int
    line: str
    purpose: str  # the hidden id of its reply
    reply: str  # a pattern for how that starts
    makes: tuple[Made, ...] = ()  # commands may share these
    or_else: str | None = None  # the hidden id of a comment that may answer one command instead

    def __str__(self):
        return f"{self.repo}#{self.thread}: `{self.line}`"


@dataclass(frozen=True)
class Comment:
    repo: str
    thread: int
    purpose: str
    text: str


@dataclass(frozen=True)
class Aftermath:
    replies: tuple[Comment, ...] = ()
    made: tuple[Made, ...] = ()
    paused: frozenset[str] = frozenset()


def faults(commands, aftermath):
    """A line for each thing that is wrong. `commands` are in the order of their posting."""
    return [
        *_in_replies(commands, aftermath),
        *_in_what_was_made(commands, aftermath.made),
        *_in_pauses(commands, aftermath.paused),
    ]


def shortfalls(chaos, kills):
    """A line for each kind of trouble that there was too little of. `chaos` counts them."""
    least = {
        "kills": kills,
        "duplicate deliveries": 1,
        "reordered deliveries": 1,
        "5xx after the write": 1,
        "primary rate limits": 1,
        "secondary rate limits": 1,
        **{
            f"failed {calls}": max(chaos[calls] // ONE_CALL_IN, 1)
            for calls in ("reads", "writes", "git requests")
        },
    }
    return [
        f"Too few {trouble}: {chaos[trouble]}, and not {count}"
        for trouble, count in least.items()
        if chaos[trouble] < count
    ]


def _in_replies(commands, aftermath):
    unclaimed = {}
    for reply in aftermath.replies:
        unclaimed.setdefault((reply.repo, reply.thread, reply.purpose), []).append(reply.text)
    shared = {(each.repo, each.thread, each.or_else): each for each in commands if each.or_else}
    for command in commands:
        own, other = ((command.repo, command.thread, p) for p in (command.purpose, command.or_else))
        texts = unclaimed.pop(own, None) or unclaimed.pop(other, [])
        yield from _in_reply(command, texts, aftermath.made)
    for (repo, thread, purpose), texts in unclaimed.items():
        if command := shared.get((repo, thread, purpose)):
            yield from _in_reply(command, texts, aftermath.made)
        else:
            yield f"{repo}#{thread}: a comment that nobody asked for: {texts[0][:200]!r}"


def _in_reply(command, texts, made):
    if len(texts) != 1:
        yield f"{command} has {len(texts)} replies"
    elif not re.match(command.reply, texts[0], re.DOTALL):
        yield f"{command} has the wrong reply: {texts[0][:300]!r}"
    else:
        for pull in (each for each in made if each.number and each in command.makes):
            if not re.search(rf"(/pull/|#){pull.number}\b", texts[0]):
                yield f"{command} has a reply that does not lead to #{pull.number}"


def _in_what_was_made(commands, made):
    wanted, counts = {thing for each in commands for thing in each.makes}, Counter(made)
    for thing in sorted(wanted | set(counts), key=str):
        if counts[thing] != (thing in wanted):
            yield f"{thing}: there are {counts[thing]}, and should be {int(thing in wanted)}"


def _in_pauses(commands, paused):
    last = {each.repo: each.line for each in commands if each.line in ("!pause", "!resume")}
    for repo in sorted(paused ^ {repo for repo, line in last.items() if line == "!pause"}):
        yield f"{repo} should {'not ' * (repo in paused)}be paused"
