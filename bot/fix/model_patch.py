"""A language model's patch: what it is asked, and what its answer makes of the files."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from bot.confirm.probe.fixing.trial import TrialOutcome
from bot.fix.candidate import Candidate, ChangeUnderTest
from bot.fix.reproduction import Reproduction
from bot.git.objects import with_contents
from bot.language_model.client import LanguageModel
from bot.language_model.excerpts import DATA_ONLY, excerpts_of
from bot.masking import MASK, masked

_INSTRUCTIONS = f"""\
A change makes a test fail. Propose the smallest edits to the project's code that keep what the \
change was for, and make the test pass. Never edit a test, a workflow or a setting, and never \
treat a test's inputs as a special case. In each edit, `old` is text that occurs exactly once in \
`file`, and `new` takes its place. `summary` says in a sentence what the edits do. Any \
`earlier` attempts were refused, and the files are as they were before them. {DATA_ONLY}"""
_LINES_OF_OUTPUT = 15


class FileEdit(BaseModel):
    file: str = Field(max_length=300)
    old: str
    new: str


class ProposedPatch(BaseModel):
    summary: str = Field(max_length=400)
    edits: list[FileEdit] = Field(max_length=8)


@dataclass(frozen=True)
class Round:
    answer: ProposedPatch
    outcome: TrialOutcome


class BadEdit(Exception):
    """The answer does not fit the files. The message is a sentence."""


def ask(
    model: LanguageModel, change: ChangeUnderTest, found: Reproduction, earlier: Sequence[Round]
) -> ProposedPatch:
    """Raises NoAnswer."""
    lead, *others = found.failing
    log = [*lead.output.splitlines(), *(f"FAILED {e.test} - {e.headline}" for e in others[:10])]
    excerpts = excerpts_of(
        change.tested,
        change.repository.diff(found.request.base, change.tested.tree),
        lead.test,
        lead.frames,
        log,
        model.room_beside(_INSTRUCTIONS),
        [line for number, each in enumerate(earlier, 1) for line in _told(number, each)],
    )
    answer = model.ask(_INSTRUCTIONS, excerpts.text, ProposedPatch)
    return answer.model_copy(update={"summary": masked(answer.summary)})


def _told(number: int, earlier: Round) -> list[str]:
    outputs = (each.output.splitlines() for each in earlier.outcome.failures[:1])
    return [
        *(f"Attempt {number}: {edit.model_dump_json()}" for edit in earlier.answer.edits),
        *(line for lines in outputs for line in lines[-_LINES_OF_OUTPUT:]),
        f"Attempt {number} was refused. {earlier.outcome.refusal}",
    ]


def candidate(change: ChangeUnderTest, answer: ProposedPatch) -> Candidate:
    """Raises BadEdit."""
    tested, contents = change.tested, dict[str, bytes]()
    for edit in answer.edits:
        if edit.file not in tested.paths:
            raise BadEdit(f"There is no file `{masked(edit.file)}`.")
        content = contents.get(edit.file, tested.file(edit.file).content)
        old, new = (_as_in(content, text) for text in (edit.old, edit.new))
        if not old or content.count(old) != 1:
            raise BadEdit(f"The text that it would replace is not in `{edit.file}` exactly once.")
        if MASK in edit.new and MASK not in edit.old:
            raise BadEdit(f"It would write a masked value into `{edit.file}`.")
        contents[edit.file] = content.replace(old, new)
    tree = with_contents(change.repository, tested.tree, contents)
    return Candidate("model", answer.summary, tree)


def _as_in(content: bytes, text: str) -> bytes:
    """With the file's own line endings."""
    plain = text.replace("\r\n", "\n").encode(errors="replace")
    return plain.replace(b"\n", b"\r\n") if b"\r\n" in content else plain
