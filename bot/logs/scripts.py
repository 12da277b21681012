"""A step's shell script, as the checks that it runs. It is only read, and never run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from bot.logs.tools import TEST_RUNNERS, Tool, tool_of

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^()]*\)""")
_HERE_DOCUMENT = re.compile(r"""<<-?\s*['"]?(\w+)['"]?(.*)\n(?:.*\n)*?\s*\1$""", re.MULTILINE)
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_SEPARATOR = re.compile(r"\n|;|&&|\|\||(?<![>&])&(?![>&])")
# What only leads up to a command: keywords, variables and launchers.
_LEAD = re.compile(
    r"(?:(?:[({!]|(?:do|then|else|elif|if|time|sudo|env|exec|xvfb-run|npx)\b|\w+=\S*"
    r"|timeout(?: -\S+)* \S+|(?:uv|poetry|pdm|hatch|pipenv|pixi) run(?: -\S+)*"
    r"|(?:conda|micromamba) run(?: -[np] \S+| --\S+)*|coverage run(?: -\S+)*? -m"
    r"|\S*python[\d.]*(?: -[A-Za-z]+| -[WX] ?\S+)*? -m)\s*)*(?:\S*/bin/)?"
)
_CHORE = re.compile(
    r"$|[)}\[:.](?:\s|$)|\[\[|(?:done|fi|esac|for|while|until|case|cd|pushd|popd|export|unset|set"
    r"|source|echo|printf|cat|tail|head|ls|pwd|mkdir|cp|mv|rm|ln|touch|chmod|tar|zip|exit|return"
    r"|true|wait|sleep|trap|kill|pkill|which|git|pip3?|uv (?:pip|sync)|conda|apt(?:-get)?|curl|wget"
    r"|nvidia-smi|rocm-smi|df|free|s?ccache|codecov|coveralls|lcov|genhtml|gcovr|venv|ensurepip"
    r"|coverage (?:xml|html|json|lcov|combine|erase|report(?!.*--fail-under)))(?:\s|$)"
)
# A chore's program, used so that its exit status is a verdict.
_ASSERTION = re.compile(
    r"git (?:-C \S+ |--\S+ )*diff\S* (?:.* )?--(?:exit-code|quiet|check)\b"
    r"|\[.*\$\(git…|(?:pip3?|uv pip) check\b|(?:coverage|lcov|genhtml|gcovr) .*--fail-under"
)
_ASKS_GIT = re.compile(r'"?\$\(git (?:status|diff|ls-files)')
_STOPS_BEFORE_LINKING = re.compile(r" (?:-[cSE]|-MM?|-fsyntax-only|--?(?:ptx|cubin|dc))(?: |$)")
_WRAPPER = re.compile(
    r"(?:g?make|ninja|cmake|meson|bash|sh|tox|nox|just|task|npm|yarn|pnpm|docker|podman|srun"
    r"|\S*gradlew?|cargo|xargs|parallel|find)(?:\s|$)|\S+\.(?:sh|bash|ps1|bat)\b|\./|\S+@"
)
_LOOP = re.compile(r"(?m)(?:^|[;&|(]|\bdo|\bthen)\s*(?:for|while|until)\b")
_DONE = re.compile(r"\s*done\b")
_HANDLES_ERRORS = re.compile(r"\|\|(?!\s*exit\b)|\$\?|\bset \+\w*e|(?:^|[;\n])\s*if\b|&\s*$")
_FAILS = re.compile(r"\bexit (?!0)|\bfalse\b")
_MAY_EXIT = re.compile(r"\bexit 0\b|(?:^|[;\n])\s*(?:if|case)\b")
_TOLERATES = re.compile(r"\|\|\s*(?:true|:|echo)(?:\s|;|$)|--exit-zero")
_ECHOED = re.compile(
    r"(?:\++ )?(?P<program>(?:\S*python[\d.]*|bash|sh) \S+\.(?:py|sh)|\./\S+)(?: |$)"
)
_RUNS_A_MODULE = re.compile(r"\S*python[\d.]*(?: -\S+)*? -m \w")


@dataclass(frozen=True)
class ShellCommand:
    text: str
    tool: Tool | None
    in_loop: bool = False
    ends_script: bool = False  # if it fails: nothing up to its line handles errors

    @property
    def is_assertion(self) -> bool:
        """Whether it is a check that leaves no trace in the log, such as `git diff --exit-code`."""
        return bool(_ASSERTION.match(self.text))

    @property
    def is_known(self) -> bool:
        """Whether it is certain to be a check. Any other command may only send results."""
        return bool(self.tool) or self.is_assertion

    @property
    def links(self) -> bool:
        compiles = self.tool and self.tool.name == "compiler"
        return bool(compiles and not _STOPS_BEFORE_LINKING.search(self.text))

    @property
    def is_wrapper(self) -> bool:
        """Whether it may run any number of checks, as `make` does."""
        return not self.tool and bool(_WRAPPER.match(self.text))

    @property
    def is_make(self) -> bool:
        return self.text.partition(" ")[0] in ("make", "gmake")

    @property
    def runs_tests(self) -> bool:
        return bool(self.tool and self.tool.name in TEST_RUNNERS)

    @property
    def fails_fast(self) -> bool:
        options = self.tool and self.tool.fail_fast
        return any(options and re.fullmatch(options, word) for word in self.text.split())


@dataclass(frozen=True)
class Script:
    checks: tuple[ShellCommand, ...]  # all but the chores, such as `cd` and `pip install`
    commands: tuple[ShellCommand, ...]  # the checks, and the assertions among the chores
    loops: bool
    handles_errors: bool  # so that a command's failure need not be the end
    tolerates_errors: bool  # or even fail the step
    may_exit_early: bool

    @property
    def stops_at_first_failure(self) -> bool:
        """Whether it is plain enough to tell that only one command can have failed."""
        hidden = any(not check.tool for check in self.checks)
        return bool(self.checks) and not (hidden or self.handles_errors)


@lru_cache(maxsize=256)  # each of a job's failures asks
def parse(script: str) -> Script:
    bare = _HERE_DOCUMENT.sub(r"\2", script.replace("\\\n", " "))
    bare = _COMMENT.sub("", _QUOTED.sub(_elided, bare))
    commands = tuple(_commands(bare))
    return Script(
        checks=tuple(each for each in commands if not _is_chore(each)),
        commands=commands,
        loops=bool(_LOOP.search(bare)),
        handles_errors=bool(_HANDLES_ERRORS.search(bare)),
        may_exit_early=bool(_MAY_EXIT.search(bare)),
        tolerates_errors=bool(_TOLERATES.search(bare)),
    )


def echoed_check(line: str) -> str | None:
    """The script, module or silent check that a line of `make` or `set -x` says is about to run."""
    if script := _ECHOED.match(line):
        return script["program"].rpartition(" ")[2]
    command = _command(text := line.lstrip("+ "))
    if command.is_assertion:
        return " ".join(command.text.split()[:2])
    is_linter = command.tool and command.tool.name == "linter" and "...." not in line
    is_module = _RUNS_A_MODULE.match(text) and not (command.tool or _is_chore(command))
    return command.text.partition(" ")[0] if is_linter or is_module else None


def _elided(quoted: re.Match[str]) -> str:
    return "$(git…)" if _ASKS_GIT.match(quoted[0]) else "…"


def _is_chore(command: ShellCommand) -> bool:
    return bool(_CHORE.match(command.text))


def _commands(script: str) -> Iterator[ShellCommand]:
    depth, is_handled = 0, "$?" in script
    may_fail = bool(_FAILS.search(script))
    for line in script.splitlines():
        handles = bool(_HANDLES_ERRORS.search(line))
        is_handled |= handles
        for text in _SEPARATOR.split(line):
            depth += bool(_LOOP.match(text)) - bool(_DONE.match(text))
            command = _command(text.partition("|")[0])
            # As in `git diff --quiet || git commit`, an assertion may only be a question.
            if not _is_chore(command) or (command.is_assertion and (may_fail or not handles)):
                yield replace(command, in_loop=depth > 0, ends_script=not is_handled)


def _command(text: str) -> ShellCommand:
    words = " ".join(text.split())
    lead = _LEAD.match(words)
    command = words[lead.end() :] if lead else words
    return ShellCommand(command, tool_of(command))
