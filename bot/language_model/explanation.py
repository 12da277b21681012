"""A model's account of a failure that no rule explains."""

import re

from pydantic import BaseModel, Field

from bot.history.snapshot import Snapshot
from bot.language_model.client import LanguageModel, NoAnswer
from bot.language_model.excerpts import DATA_ONLY, Excerpts, excerpts_of
from bot.logs.failure import Failure
from bot.masking import masked

_INSTRUCTIONS = f"""\
A CI job failed after a change. In `cause`, say in two or three plain sentences what most likely \
went wrong, and what to do. In `quote`, copy the one line of the material that shows it best. In \
`file` and `line`, name the source line to look at, or give null for both. {DATA_ONLY}"""
_CITED = re.compile(r"([\w./-]+\.[A-Za-z]\w*)[`\"']?(?::|,? (?:at |on )?line )(\d+)")
_SHORTEST_QUOTE = 8


class Explanation(BaseModel):
    cause: str = Field(min_length=1, max_length=600)
    quote: str = Field(max_length=300)
    file: str | None = Field(max_length=300)
    line: int | None


def explain(model: LanguageModel, snapshot: Snapshot, diff: str, failure: Failure) -> Explanation:
    """Raises NoAnswer, also for an answer that cites what the model was not shown."""
    log = failure.context or failure.evidence
    if failure.headline not in log[-5:]:
        log = (*log, failure.headline)
    room = model.room_beside(_INSTRUCTIONS)
    excerpts = excerpts_of(snapshot, diff, failure.test, failure.frames, log, room)
    answer = model.ask(_INSTRUCTIONS, excerpts.text, Explanation)
    if not _cites_truly(answer, excerpts):
        raise NoAnswer("Its answer cites a line that is not there.")
    return answer.model_copy(update={"cause": masked(answer.cause)})


def _cites_truly(answer: Explanation, excerpts: Excerpts) -> bool:
    quote, lines = _plain(answer.quote), list(map(_plain, excerpts.lines))
    is_part = len(quote) >= _SHORTEST_QUOTE and any(quote in line for line in lines)
    if not (is_part or (quote and quote in lines)):
        return False
    names_a_place = (answer.file, answer.line) != (None, None)
    if names_a_place and answer.line not in excerpts.files.get(answer.file or "", ()):
        return False
    shown = {(path, str(number)) for path, file in excerpts.files.items() for number in file}
    shown |= {pair for line in excerpts.log for pair in _CITED.findall(line)}
    return all(
        any(f"/{path}".endswith(f"/{name}") and number == line for path, number in shown)
        for name, line in _CITED.findall(answer.cause)
    )


def _plain(line: str) -> str:
    return " ".join(line.split())
