"""How much faster a pick is with no work tree: `python benchmarks/picks.py CACHE_FOLDER`.

The repository is generated once, and kept in that folder. Every way of picking is timed in this
one process, in turns, and must give the same tree.
"""

import os
import random
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from bot.git.objects import SHERIFF
from bot.git.repository import Repository
from bot.picking.apply import read_changes
from bot.picking.pick import pick
from bot.picking.sync.backlog import backlog
from bot.picking.sync.reverts import reverted_on_trunk

FILES, COMMITS, DIFFERING = 20_000, 100_000, 4_000
SINCE_BRANCHING = 2_000  # trunk's commits, each to two files that no other of them changes
BACKPORTS = 200
STRIDE = SINCE_BRANCHING // BACKPORTS - 1  # one in so many later commits meets a backport's edit
PICKS, CLONES = 10, 3
PLAN_LENGTHS, MARK_EVERY, REVERT_EVERY = (500, 2_000), 4, 20
ITSELF, CHECKED, WARM, FRESH = "the pick itself", "with all checks", "warm work tree", "fresh clone"
TARGETS = ((ITSELF, WARM, 20), (CHECKED, WARM, 3), (CHECKED, FRESH, 20))
ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *args: str) -> str:
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    command = ["git", "-C", str(folder), *identity, *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def module(number: int, top: int = 0, bottom: int = 0) -> str:
    """A Python file of about 3 KB, as a fast-import command."""
    values = [top, *range(number, number + 58), bottom]
    text = "".join(
        f"def step_{n}(value):\n    return value + {v}\n\n\n" for n, v in enumerate(values)
    )
    path = f"src/p{number // 1000}/q{number // 40 % 25}/m{number}.py"
    return f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def commit(branch: str, number: int, changes: str, note: str = "") -> str:
    message = (
        f"Change number {number} (#{number})\n\n{'Why this is needed, at some length. ' * 10}\n\n"
        f"Pull Request resolved: https://github.com/acme/big/pull/{number}\n{note}"
    )
    who = f"Dev <dev@example.com> {1_500_000_000 + 600 * number} +0000"
    return f"commit refs/heads/{branch}\ncommitter {who}\ndata {len(message)}\n{message}\n{changes}"


def trunk_history() -> Iterator[str]:
    chance = random.Random(0)
    shared = COMMITS - SINCE_BRANCHING
    yield commit("main", 1, "".join(map(module, range(FILES))))
    for number in range(2, shared + 1):
        note = f"M 100644 inline notes/{number % 50}.txt\ndata {len(str(number))}\n{number}\n"
        yield commit("main", number, note)
    yield "reset refs/heads/release\nfrom refs/heads/main\n"
    files = iter(chance.sample(range(FILES), DIFFERING))
    for number, one, other in zip(range(shared + 1, COMMITS + 1), files, files, strict=True):
        yield commit("main", number, module(one, top=number) + module(other, top=number))


def release_history(picked: list[str]) -> Iterator[str]:
    """Backports, edited so that the branch differs from trunk in as many files as before."""
    files = random.Random(0).sample(range(FILES), DIFFERING)
    parent = "from refs/heads/release^0\n"
    for n, sha in enumerate(picked):
        # Each also edits a file that a later commit of trunk does, for a real three-way merge.
        changes = module(files[2 * n], top=-1) + module(files[-1 - 2 * STRIDE * n], bottom=n + 1)
        yield commit(
            "release", COMMITS + n + 1, parent + changes, f"(cherry picked from commit {sha})\n"
        )
        parent = ""


def fast_import(bare: Path, stream: Iterator[str]) -> None:
    command = ["git", "-C", str(bare), "fast-import", "--quiet"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as importer:
        assert importer.stdin
        importer.stdin.writelines(stream)
    if importer.returncode:
        raise click.ClickException("git fast-import failed.")


def generate(cache: Path) -> Path:
    bare, partial = cache / "big.git", cache / "partial.git"
    if not bare.exists():
        shutil.rmtree(partial, ignore_errors=True)
        git(cache, "init", "--bare", "--initial-branch=main", str(partial))
        fast_import(partial, trunk_history())
        picked = git(partial, "rev-list", "--reverse", "release..main").split()[:BACKPORTS]
        fast_import(partial, release_history(picked))
        git(partial, "gc", "--quiet")  # as git does by itself, with a commit-graph
        partial.rename(bare)
    return bare


def pick_itself(repository: Repository, sha: str) -> str:
    [change], tip = read_changes(repository, [sha], repository.resolve("release"))
    return change.commit(repository, change.apply(repository, tip.tree).tree, tip, SHERIFF).tree


def pick_with_checks(repository: Repository, sha: str) -> str:
    return pick(repository, [sha], "release", trunk="main").tree or ""


def switch_and_pick(work: Path, sha: str) -> str:
    git(work, "switch", "--quiet", "--detach", "origin/release")
    git(work, "cherry-pick", "-x", sha)
    return git(work, "rev-parse", "HEAD^{tree}")


def clone_and_pick(bare: Path, work: Path, sha: str) -> str:
    """The cheapest clone that can do it: one commit of the target, and two of the source."""
    git(work.parent, "clone", "--quiet", "--depth=1", "--branch=release", bare.as_uri(), str(work))
    git(work, "fetch", "--quiet", "--depth=2", "origin", sha)
    git(work, "cherry-pick", "-x", sha)
    return git(work, "rev-parse", "HEAD^{tree}")


def measure(cache: Path, bare: Path) -> dict[str, float]:
    repository, warm, fresh = Repository(bare), cache / "warm", cache / "fresh"
    if not warm.exists():
        git(cache, "clone", "--quiet", str(bare), str(warm))
    ways: dict[str, Callable[[str], str]] = {
        CHECKED: lambda sha: pick_with_checks(repository, sha),
        ITSELF: lambda sha: pick_itself(repository, sha),
        WARM: lambda sha: switch_and_pick(warm, sha),
        FRESH: lambda sha: clone_and_pick(bare, fresh, sha),
    }
    seconds = defaultdict(list)
    lacking = git(bare, "rev-list", "release..main").split()[:-BACKPORTS]
    for turn, sha in enumerate(lacking[:: STRIDE * (BACKPORTS // PICKS)][:PICKS]):  # new and old
        git(warm, "switch", "--quiet", "--detach", "origin/main")
        trees = set()
        for name, way in ways.items():
            if name != FRESH or turn < CLONES:
                started = time.perf_counter()
                trees.add(way(sha))
                seconds[name].append(time.perf_counter() - started)
        shutil.rmtree(fresh, ignore_errors=True)
        if len(trees) != 1:
            raise click.ClickException(f"The ways of picking {sha} disagree: {trees}")
    return {name: statistics.median(times) for name, times in seconds.items()}


def with_reverts(bare: Path, length: int) -> str:
    """Trunk's first commits since the branching, and then a revert of every twentieth."""
    branch = f"reverts-{length}"
    if not git(bare, "branch", "--list", branch):
        shas = git(bare, "rev-list", "--reverse", "release..main").split()[:length]
        files = random.Random(0).sample(range(FILES), DIFFERING)
        stream = [f"reset refs/heads/{branch}\nfrom {shas[-1]}\n"]
        for n in range(0, length, REVERT_EVERY):
            restored = module(files[2 * n]) + module(files[2 * n + 1])
            stream.append(
                commit(
                    branch, COMMITS + BACKPORTS + n, restored, f"This reverts commit {shas[n]}.\n"
                )
            )
        fast_import(bare, iter(stream))
    return branch


def time_plan(bare: Path, length: int) -> tuple[float, float]:
    """A sync's reverts and its backlog, with a quarter of trunk marked; and a plain `git log`."""
    trunk, repository = with_reverts(bare, length), Repository(bare)
    marked = git(bare, "rev-list", "--reverse", f"release..{trunk}").split()[:length:MARK_EVERY]
    started = time.perf_counter()
    reverted_on_trunk(repository, "release", trunk=trunk, doubtful=True)
    entries = backlog(
        repository, {n: [sha] for n, sha in enumerate(marked)}, "release", trunk=trunk
    )
    planned = time.perf_counter()
    git(bare, "log", f"release..{trunk}")
    if not {entry.standing for entry in entries} >= {"missing", "there", "reverted-on-trunk"}:
        raise click.ClickException("The plan does not have every kind of entry.")
    return planned - started, time.perf_counter() - planned


@click.command(help=__doc__)
@click.argument("cache", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def main(cache: Path) -> None:
    os.environ.update(ISOLATED)
    cache.mkdir(parents=True, exist_ok=True)
    bare = generate(cache)
    files = len(git(bare, "ls-tree", "-r", "main").splitlines())
    differing = len(git(bare, "diff-tree", "-r", "main", "release").splitlines())
    commits = int(git(bare, "rev-list", "--count", "main"))
    click.echo(
        f"{files:,} files and {commits:,} commits; the release differs in {differing:,} files"
    )
    medians = measure(cache, bare)
    for name, median in medians.items():
        click.echo(f"{name:<16} {median * 1000:8.0f} ms")
    plans = {length: time_plan(bare, length) for length in PLAN_LENGTHS}
    for length, (plan, log) in plans.items():
        click.echo(
            f"a sync's plan over {length:,} commits: {plan:.1f} s, {plan / log:.0f} times `git log`"
        )
    (short, (least, _)), (long, (most, _)) = plans.items()
    click.echo(f"{long // short} times the history takes {most / least:.1f} times as long")
    ratios = [
        (ours, theirs, medians[theirs] / medians[ours], goal) for ours, theirs, goal in TARGETS
    ]
    for ours, theirs, ratio, goal in ratios:
        click.echo(f"{ours}: {ratio:.1f} times faster than a {theirs} (the goal is {goal})")
    raise SystemExit(
        most / least > 1.1 * long / short or any(ratio < goal for *_, ratio, goal in ratios)
    )


if __name__ == "__main__":
    main()
