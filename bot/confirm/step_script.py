"""The script that a failed step ran, told from what only looks like one, and made portable."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import re2

from bot.confirm.probe.model import JobScript
from bot.logs.account import EchoedScript, StepLog
from bot.logs.scripts import parse
from bot.masking import MASK

_LONGEST_SCRIPT = 10_000
_LONGEST_LINE = 990  # the reader of logs cuts those that are longer
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.DOTALL)
_WORKSPACE = re.compile(r"(?<![\w.])(?:/[\w.-]+)*?/(?:_?work|__w)/([\w.-]+)/\1(?![\w.-])")
_MACHINES_OWN = re.compile(r"PATH|HOME|(?:GITHUB|GH|ACTIONS|RUNNER|CONDA|INPUT)_\w+")
_MACHINES_PATH = re.compile(r"(?:^|[:=\s])/(?!/|tmp\b|dev/)")
_TOOL_CACHE = re.compile(r"/(?:hostedtoolcache|_tool|__t|_temp)/")  # where `setup-python` installs
_RUNS_ELSEWHERE = re.compile(r"(?:docker|podman|srun|sbatch|ssh|kubectl|tox|nox)\b")


@dataclass(frozen=True)
class WorkflowStep:
    """A `run` step, as a workflow or an action defines it."""

    name: str
    run: str
    directory: str


def job_script(
    step: StepLog, began_alone: bool, defined: Callable[[], Sequence[WorkflowStep]]
) -> tuple[JobScript | None, tuple[str, ...]]:
    """The script if it can be run, and how a runner's runs will differ from the step in any case.

    `began_alone`: GitHub's own record shows no other step that began in the same second.
    """
    if not step.echoed:  # not a log of Actions
        return None, ()
    if (echoed := _own(step, began_alone, defined)) is None:
        return None, ("the log does not show for certain what it ran",)
    shell, text = _shell(echoed.shell), _WORKSPACE.sub("$GITHUB_WORKSPACE", echoed.text)
    longest = max(map(len, echoed.text.splitlines()))
    if not shell or MASK in text or len(text) > _LONGEST_SCRIPT or longest > _LONGEST_LINE:
        return None, ("its script can't be repeated from the log",)
    given = {n: _WORKSPACE.sub("$GITHUB_WORKSPACE", value) for n, value in echoed.variables.items()}
    given = {name: value for name, value in given.items() if not _MACHINES_OWN.fullmatch(name)}
    secrets = [name for name, value in given.items() if MASK in value]
    paths = [name for name, value in given.items() if _MACHINES_PATH.search(value)]
    variables = {name: value for name, value in given.items() if name not in (*secrets, *paths)}
    lacks = {
        "secrets": secrets,
        "paths of its own machine": [e for e in paths if not _TOOL_CACHE.search(given[e])],
    }
    checks = parse(text).checks
    runs_pytest = any(re.search(r"\bpy\.?test\b", each.text) for each in checks)
    is_here = not any(_RUNS_ELSEWHERE.match(each.text) for each in checks)
    directories = {each.directory for each in _definitions(echoed, step.name, defined())}
    directory = directories.pop() if len(directories) == 1 else None
    return (
        JobScript(text, shell, _inside(directory), variables, runs_pytest and is_here),
        tuple(f"it had {what} ({', '.join(names[:3])})" for what, names in lacks.items() if names),
    )


def _own(
    step: StepLog, began_alone: bool, defined: Callable[[], Sequence[WorkflowStep]]
) -> EchoedScript | None:
    scripts = [each for each in step.echoed if each.shell and each.text.strip()]
    # A step prints nothing before its heading, and only an action has steps within it.
    if began_alone and step.echoed[0].shell and not step.runs:
        return next(iter(scripts), None)
    scripts = [each for each in scripts if parse(each.text).checks] or scripts
    if len(scripts) == 1 or (began_alone and step.echoed[0].shell):
        return next(iter(scripts), None)
    if named := [each for each in scripts if each.title == step.name]:
        return named[0]
    known = [each for each in scripts if _definitions(each, step.name, defined())]
    by_name = (e for e in known if _definitions(e, step.name, defined())[0].name == step.name)
    return next(by_name, known[-1] if known else None)


def _definitions(
    echoed: EchoedScript, name: str, defined: Sequence[WorkflowStep]
) -> list[WorkflowStep]:
    """The steps that may have given this script: those of that name, if there are any."""
    text = " ".join(echoed.text.split())

    def gives(step: WorkflowStep) -> bool:
        parts = [" ".join(part.split()) for part in _EXPRESSION.split(step.run)]
        if not (any(parts) and all(part in text for part in parts)):
            return False
        return bool(re2.fullmatch(".*".join(map(re2.escape, parts)), text))

    found = list(filter(gives, defined))
    return [each for each in found if each.name == name] or found


def _shell(given: str) -> str | None:
    """Without its folder, and not as a login shell, which would undo the set-up's PATH."""
    program, *options = given.split()
    if not re.fullmatch(r"bash|sh|python3?", program := PurePosixPath(program).name):
        return None
    plain = (each.replace("l", "") if re.fullmatch(r"-\w+", each) else each for each in options)
    return shlex.join([program, *(each for each in plain if each not in ("-", "--login"))])


def _inside(directory: str | None) -> str | None:
    path = PurePosixPath(re.sub(r"^\$\{\{ *github\.workspace *\}\}", ".", directory or "."))
    is_known = directory and not (path.is_absolute() or ".." in path.parts or "${{" in str(path))
    return str(path) if is_known else None
