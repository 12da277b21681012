"""Reads and writes git's objects, many to a call, and with no need of a configured identity."""

import io
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.git.repository import Repository


@dataclass(frozen=True)
class Identity:
    name: str
    email: str

    def now(self) -> bytes:
        return os.fsencode(f"{self.name} <{self.email}> {int(time.time())} +0000")


SHERIFF = Identity("Sheriff", "sheriff@localhost")


@dataclass(frozen=True)
class RawCommit:
    """A commit as stored: in its own encoding, and with the parents that a shallow clone hides."""

    tree: str
    parents: tuple[str, ...]
    author: bytes
    committer: bytes
    message: bytes
    encoding: bytes = b""

    @property
    def text(self) -> str:
        return self.message.decode(self.encoding.decode() or "utf-8", errors="replace")


def read_objects(repository: Repository, names: Sequence[str]) -> list[bytes | None]:
    """The content of each object, named by id or as `TREE:PATH`; None where there is none."""
    if not names:
        return []
    asked = [os.fsencode(name) for name in names]
    batch = repository.run("cat-file", "--batch", "-z", stdin=b"\0".join(asked) + b"\0")
    answers = io.BytesIO(batch.data)
    return [_next_object(answers, name) for name in asked]


def _next_object(answers: io.BytesIO, name: bytes) -> bytes | None:
    header = answers.readline()
    size = header.rpartition(b" ")[2].strip()
    if size.isdigit() and not name.startswith(header):
        return answers.read(int(size) + 1)[:-1]
    for _ in range(name.count(b"\n")):  # git echoes the name that it can't find
        answers.readline()
    return None


def read_commits(repository: Repository, shas: Sequence[str]) -> list[RawCommit | None]:
    return [_parse(stored) if stored else None for stored in read_objects(repository, shas)]


def _parse(stored: bytes) -> RawCommit:
    head, _, message = stored.partition(b"\n\n")
    pairs = [line.partition(b" ")[::2] for line in head.split(b"\n")]
    fields = dict(pairs)
    return RawCommit(
        tree=fields[b"tree"].decode(),
        parents=tuple(value.decode() for key, value in pairs if key == b"parent"),
        author=fields[b"author"],
        committer=fields[b"committer"],
        message=message,
        encoding=fields.get(b"encoding", b""),
    )


def write_commits(repository: Repository, *commits: RawCommit) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(commits))]
        for file, commit in zip(files, commits, strict=True):
            file.write_bytes(_serialise(commit))
        # --literally, as an old commit's author line may not pass a new git's checks.
        store = ("hash-object", "-w", "-t", "commit", "--literally", "--no-filters", "--")
        return repository.run(*store, *map(str, files)).text.split()


def write_commit(
    repository: Repository, tree: str, parents: tuple[str, ...], message: str, author: Identity
) -> str:
    signed = author.now()
    text = os.fsencode(message.strip().replace("\0", "") + "\n")
    return write_commits(repository, RawCommit(tree, parents, signed, signed, text))[0]


def write_tree(repository: Repository, name: str, content: bytes) -> str:
    """A tree of one file."""
    blob = repository.run("hash-object", "-w", "--stdin", stdin=content).text
    return repository.run("mktree", stdin=f"100644 blob {blob}\t{name}\n".encode()).text


def without_files(repository: Repository, tree: str, paths: Sequence[str]) -> str:
    """The tree less those files, and less any folder that they leave empty."""
    within = defaultdict(list)
    for path in paths:
        name, _, rest = path.partition("/")
        within[name].append(rest)
    entries = []
    for entry in filter(None, repository.run("ls-tree", "-z", tree).text.split("\0")):
        about, _, name = entry.partition("\t")
        mode, kind, id = about.split()
        if name in within and kind == "tree":
            id = without_files(repository, id, within[name])
        if name not in within or (kind == "tree" and id != repository.run("mktree").text):
            entries.append(f"{mode} {kind} {id}\t{name}\0")
    return repository.run("mktree", "-z", "--missing", stdin=os.fsencode("".join(entries))).text


def with_contents(repository: Repository, tree: str, contents: Mapping[str, bytes]) -> str:
    """The tree with other contents in some of its files."""
    entries = []
    for entry in filter(None, repository.run("ls-tree", "-z", tree).text.split("\0")):
        about, _, name = entry.partition("\t")
        mode, kind, id = about.split()
        below = f"{name}/"
        if within := {p.removeprefix(below): c for p, c in contents.items() if p.startswith(below)}:
            id = with_contents(repository, id, within)
        elif name in contents:
            store = (
                "hash-object",
                "-w",
                "--no-filters",
                "--stdin" if contents[name] else os.devnull,
            )
            id = repository.run(*store, stdin=contents[name]).text
        entries.append(f"{mode} {kind} {id}\t{name}\0")
    return repository.run("mktree", "-z", "--missing", stdin=os.fsencode("".join(entries))).text


def _serialise(commit: RawCommit) -> bytes:
    head = [f"tree {commit.tree}".encode(), *(f"parent {sha}".encode() for sha in commit.parents)]
    head += [b"author " + commit.author, b"committer " + commit.committer]
    if commit.encoding:
        head.append(b"encoding " + commit.encoding)
    return b"\n".join([*head, b"", commit.message])
