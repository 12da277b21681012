"""Make a request ready for any back end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from bot.ci.errors import signature
from bot.config.runners import Runner
from bot.confirm.probe.model import MAX_TESTS, Recipe, Request
from bot.errors import BadInput
from bot.git.repository import Repository
from bot.history.renames import renames_between, thinned_test_files

_MOST_EDITED = 10
_MAX_NAME = 1000


def prepare(repository: Repository, request: Request, runner: Runner) -> Request:
    """Pin the commits, drop the variables that the runner doesn't allow, and apply its caps."""
    base, head = repository.resolve(request.base), repository.resolve(request.head)
    if base == head and not request.base_python:
        raise BadInput(f"The base and the head are both {head[:7]}. Name two different commits.")
    start, tests = request.merge_base or base, _names(request.tests)
    merge_base = request.merge_base
    if request.bisect and base != head:
        commits = _path(repository, start, head)
        if repository.commit(commits[0]).parents[0] != start:  # it came in by a merge
            own = repository.log("--first-parent", "--reverse", f"{start}..{head}")
            commits, merge_base = tuple(commit.sha for commit in own), start
    else:
        commits = (head,) if repository.commit(head).parents[:1] == (start,) else ()
    script = request.script
    has_own_tests = not (request.keep_tests or (script and script.is_the_test))
    renames = _renames(repository, (start, *(commits or (head,))), tests) if has_own_tests else ()
    return replace(
        request,
        script=script and replace(script, variables=runner.of_job(script.variables)),
        renames=tuple(renames),
        edited_tests=thinned_test_files(repository, start, head)[:_MOST_EDITED],
        merge_base=merge_base,
        base=base,
        head=head,
        tests=tests,
        # A line such as "exit code 1" fits any failure, and so can't tell one from another.
        headline=request.headline if signature(request.headline or "") else None,
        variables=runner.inherited(request.variables),
        device=request.device or runner.device,
        commits=commits,
        max_runs=min(request.max_runs, runner.max_runs),
        max_seconds=min(request.max_seconds, runner.deadline_minutes * 60),
    )


def recipe_for(request: Request, runner: Runner, python: str) -> Recipe:
    """The probe's instructions for a prepared request."""
    return Recipe(
        python=python,
        timeout=runner.timeout_seconds,
        framework=runner.framework,
        command=runner.command,
        passed=runner.passed.pattern if runner.passed else None,
        directory=runner.directory,
        python_path=runner.python_path,
        setup=runner.setup,
        setup_timeout=runner.setup_timeout_seconds,
        variables=request.variables | runner.env,
        device=request.device,
        args=request.args,
        script=request.script,
        memory_gb=runner.memory_gb,
        max_processes=runner.max_processes,
    )


def _names(tests: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(test.strip() for test in tests))
    if len(names) > MAX_TESTS:
        raise BadInput(f"{len(names)} tests are too many. Name at most {MAX_TESTS}, or their file.")
    for name in names:
        if not name or name.startswith("-") or not name.isprintable() or len(name) > _MAX_NAME:
            raise BadInput(f"{name[:80]!r} is not a test's name. Give it as the log does.")
    return names


def _renames(
    repository: Repository, line: Sequence[str], tests: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """Where along a line of commits the tests were renamed, newest first. With none named, any."""
    if not any(_renamed(repository, line[-1], line[0], tests)):
        return
    for commit, parent in pairwise(reversed(line)):
        found = dict(islice(_renamed(repository, commit, parent, tests), MAX_TESTS))
        yield from ((commit, new, old) for new, old in found.items())
        tests = [found.get(test, test) for test in tests]


def _renamed(
    repository: Repository, commit: str, earlier: str, tests: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Pairs of names. A file that is named stands for its tests, which may be renamed within it."""
    renames = renames_between(repository, commit, earlier, tests or None)
    within = ("::".join(filter(None, test)) for test in renames.tests)
    files = (path for path in renames.files if path.endswith(".py") and "test" in path)
    own = [name for name in (*within, *files) if not tests or name.partition("::")[0] in tests]
    pairs = ((name, renames.of_test(name)) for name in dict.fromkeys([*own, *tests]))
    return ((new, old) for new, old in pairs if new != old)


def _path(repository: Repository, base: str, head: str) -> tuple[str, ...]:
    """The commits that lead from base to head, by first parents wherever there is a choice."""
    between = {c.sha: c.parents for c in repository.log("--ancestry-path", f"{base}..{head}")}
    if not between:
        raise BadInput(
            f"Can't bisect: {base[:7]} is not an ancestor of {head[:7]}. Start at their merge base."
        )
    path = [head]
    while path[-1] != base:
        path.append(next(p for p in between[path[-1]] if p == base or p in between))
    return tuple(reversed(path[:-1]))
