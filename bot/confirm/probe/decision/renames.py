"""An older commit is asked for a test by the name that it had then."""

from __future__ import annotations

from dataclasses import replace

from ..model import Observation, Request, Run


def name_at(request: Request, commit: str, test: str) -> str:
    line = [request.base, *(request.commits or (request.head,))]
    for renamed_at, new, old in request.renames:  # newest first
        is_later = commit in line and line.index(renamed_at) > line.index(commit)
        if is_later and (test == new or test.startswith((f"{new}::", f"{new}[", f"{new}."))):
            test = old + test[len(new) :]
    return test


def as_named_then(request: Request, run: Run) -> Run:
    return replace(run, tests=tuple(name_at(request, run.commit, test) for test in run.tests))


def as_named_at_head(request: Request, seen: Observation, tests: tuple[str, ...]) -> Observation:
    """`tests` are all that may have been asked for."""
    names = {name_at(request, seen.run.commit, test): test for test in tests}
    run = replace(seen.run, tests=tuple(names.get(test, test) for test in seen.run.tests))
    results = (replace(each, test=names.get(each.test, each.test)) for each in seen.results)
    return replace(seen, run=run, results=tuple(results))
