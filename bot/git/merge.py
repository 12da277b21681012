"""Three-way merges with no work tree and no index, that agree with those made in one."""

import os
import re
import signal
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath

from bot.errors import BadInput
from bot.git.objects import RawCommit, read_objects, without_files, write_commits
from bot.git.repository import GitFailed, Repository

_NOBODY = b"Sheriff <sheriff@localhost> 0 +0000"
# Where a file collides with a folder or a link, git moves it aside under its side's label.
MOVED_ASIDE = re.compile(r"~(?:target|incoming)-0-g[0-9a-f]+$")


class Unmergeable(BadInput):
    """git failed one of its own assertions. That is this merge's doing, not the clone's."""


class ConflictKind(StrEnum):
    """What conflicts in a file, and so what the merged tree holds of it."""

    LINES = "lines"  # both sides, between markers
    BINARY = "binary"  # or a link, a submodule, or marked `-merge`: the target's version
    MISSING = "missing"  # the target lacks the file, and so does the merge
    DELETED = "deleted"  # by the incoming side, and changed by the target, whose version stays
    PLACE = "place"  # the sides moved it apart, or have different kinds of thing there


@dataclass(frozen=True)
class Merge:
    tree: str
    kinds: Mapping[str, ConflictKind] = field(default_factory=dict)

    @property
    def conflicts(self) -> tuple[str, ...]:
        return tuple(sorted(self.kinds))


def merge_trees(repository: Repository, base: str | None, ours: str, theirs: str) -> Merge:
    """Merge two trees as if both grew from the commit `base`, or else from nothing."""
    # git 2.39 can't be told the merge base, but finds it at once as the parent of two stand-ins.
    parents = (base,) if base else ()
    stand_ins = (RawCommit(tree, parents, _NOBODY, _NOBODY, b"\n") for tree in (ours, theirs))
    return merge_commits(repository, *write_commits(repository, *stand_ins))


def merge_commits(repository: Repository, ours: str, theirs: str) -> Merge:
    """Merge under the `.gitattributes` of `ours`, which a bare repository would ignore."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        merge, blended = _merge_in(folder, repository, ours, theirs)
        # Attributes bear only on files that both sides changed, so most merges need no second go.
        if _lay_out_attributes(folder, repository, ours, blended):
            merge, _ = _merge_in(folder, repository, ours, theirs)
    missing = [path for path, kind in merge.kinds.items() if kind is ConflictKind.MISSING]
    return replace(merge, tree=without_files(repository, merge.tree, missing)) if missing else merge


def _merge_in(
    folder: Path, repository: Repository, ours: str, theirs: str
) -> tuple[Merge, list[str]]:
    """The merge, and the paths that git had something to say about."""
    done = repository.run(
        *("-c", "merge.directoryRenames=true"),  # a new file follows its folder
        *("merge-tree", "--write-tree", "-z", "--messages"),
        "--allow-unrelated-histories",
        # Spelt as `git describe` would, so that each conflict marker names its side.
        *(f"target-0-g{ours}", f"incoming-0-g{theirs}"),
        env={"GIT_WORK_TREE": str(folder), "GIT_INDEX_FILE": str(folder / ".git" / "no-index")},
        cwd=folder,
        allow=(0, 1, -signal.SIGABRT),
    )
    if done.status == -signal.SIGABRT:
        raise Unmergeable(
            "git crashes on this merge, as it can on tangled renames. Make the change by hand."
        )
    fields = iter(os.fsdecode(done.data).split("\0"))
    # Before 2.45, git takes a tree that it can't read for an empty one, and carries on.
    if not (tree := next(fields)) or "error: Could not read" in done.errors:
        raise GitFailed(f"git merge-tree exited {done.status}: {done.errors}")
    stages = defaultdict(list)
    for entry in takewhile(bool, fields):
        about, _, path = entry.partition("\t")
        stages[path].append((about[-1], about[:3]))
    said = list(_messages(fields))
    binary = {path for kind, path in said if kind == "CONFLICT (binary)"}
    kinds = {
        MOVED_ASIDE.sub("", path): _kind(path, dict(each), path in binary)
        for path, each in stages.items()
        if dict(each).keys() != {"1"}  # its old name, if the sides renamed it apart
    }
    if done.status and not kinds:  # a folder split by renames conflicts in no one file
        kinds = dict.fromkeys((path for _, path in said), ConflictKind.PLACE)
    return Merge(tree, kinds), [path for _, path in said]


def _kind(path: str, modes: dict[str, str], is_binary: bool) -> ConflictKind:
    """`modes` are by stage: 1 is the base, 2 the target and 3 the incoming side."""
    if MOVED_ASIDE.search(path):
        return ConflictKind.PLACE
    if modes.keys() >= {"2", "3"}:
        are_text = modes["2"] == modes["3"] == "100" and not is_binary
        return ConflictKind.LINES if are_text else ConflictKind.BINARY
    lone = {"13": ConflictKind.MISSING, "12": ConflictKind.DELETED}
    return lone.get("".join(sorted(modes)), ConflictKind.PLACE)


def _messages(fields: Iterator[str]) -> Iterator[tuple[str, str]]:
    """Each is a count, that many paths, a kind and a sentence. Gives the kind with each path."""
    while (count := next(fields, "")).isdigit():
        *paths, kind, _ = islice(fields, int(count) + 2)
        yield from ((kind, path) for path in paths)


def _lay_out_attributes(
    folder: Path, repository: Repository, commit: str, paths: Sequence[str]
) -> bool:
    """Write the attribute files that govern `paths` into `folder`, and say if there were any."""
    above = {parent for path in paths for parent in PurePosixPath(path).parents}
    # A crafted tree can hold an entry named `..`.
    inside = (place for place in above if ".." not in place.parts and not place.is_absolute())
    files = [place / ".gitattributes" for place in inside]
    contents = read_objects(repository, [f"{commit}:{file}" for file in files])
    for file, content in zip(files, contents, strict=True):
        if content:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_bytes(content)
    return any(contents)
