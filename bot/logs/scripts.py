"""A step's shell script, as the checks that it runs. It is only read, and never run."""

import re
from dataclasses import dataclass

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
    r"|nvidia-smi|rocm-smi|df|free|s?ccache|codecov|coveralls|lcov|genhtml|gcovr"
    r"|coverage (?:xml|html|json|lcov|combine|report(?!.*--fail-under)))(?:\s|$)"
)
_WRAPPER = re.compile(
    r"(?:g?make|ninja|cmake|meson|bash|sh|tox|nox|just|task|npm|yarn|pnpm|docker|podman|srun"
    r"|\S*gradlew?|cargo|xargs|parallel|find)(?:\s|$)|\S+\.(?:sh|bash|ps1|bat)\b|\./|\S+@"
)
_LOOP = re.compile(r"(?m)(?:^|[;&|(]|\bdo|\bthen)\s*(?:for|while|until)\b")
_HANDLES_ERRORS = re.compile(r"\|\|(?!\s*exit\b)|\$\?|\bset \+\w*e|(?:^|[;\n])\s*if\b|&\s*$")
_MAY_EXIT = re.compile(r"\bexit 0\b|(?:^|[;\n])\s*(?:if|case)\b")
_TOLERATES = re.compile(r"\|\|\s*(?:true|:|echo)(?:\s|;|$)|--exit-zero")
_ECHOED = re.compile(
    r"(?:\++ )?(?P<program>(?:\S*python[\d.]*|bash|sh) \S+\.(?:py|sh)|\./\S+)(?: |$)"
)


@dataclass(frozen=True)
class ShellCommand:
    text: str
    tool: Tool | None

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
    loops: bool
    handles_errors: bool  # so that a command's failure need not be the end
    tolerates_errors: bool  # or even fail the step
    may_exit_early: bool

    @property
    def stops_at_first_failure(self) -> bool:
        """Whether it is plain enough to tell that only one command can have failed."""
        hidden = any(not check.tool for check in self.checks)
        return bool(self.checks) and not (hidden or self.handles_errors)


def parse(script: str) -> Script:
    bare = _HERE_DOCUMENT.sub(r"\2", script.replace("\\\n", " "))
    bare = _COMMENT.sub("", _QUOTED.sub("…", bare))
    commands = (_command(text.partition("|")[0]) for text in _SEPARATOR.split(bare))
    return Script(
        checks=tuple(each for each in commands if not _CHORE.match(each.text)),
        loops=bool(_LOOP.search(bare)),
        handles_errors=bool(_HANDLES_ERRORS.search(bare)),
        may_exit_early=bool(_MAY_EXIT.search(bare)),
        tolerates_errors=bool(_TOLERATES.search(bare)),
    )


def echoed_check(line: str) -> str | None:
    """The script or the silent linter that a line of `make` or `set -x` says is about to run."""
    if script := _ECHOED.match(line):
        return script["program"].rpartition(" ")[2]
    command = _command(line.lstrip("+ "))
    is_linter = command.tool and command.tool.name == "linter" and "...." not in line
    return command.text.partition(" ")[0] if is_linter else None


def _command(text: str) -> ShellCommand:
    words = " ".join(text.split())
    lead = _LEAD.match(words)
    command = words[lead.end() :] if lead else words
    return ShellCommand(command, tool_of(command))
