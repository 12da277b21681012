"""Which lines of a comment are addressed to Sheriff."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, pairwise

from markdown_it import MarkdownIt

from bot.commands.catalogue import COMMANDS

COMMAND = re.compile(r"!\s*(?P<word>[a-z][a-z_-]*)(?:[.,:!?]|(?=\s|$))(?P<rest>.*)", re.IGNORECASE)
_PYTORCHBOT = re.compile(r"^@pytorch(?:merge)?bot\s+(?=cherry-pick\b)", re.IGNORECASE)
_BLOCKS = MarkdownIt().disable("inline")
_HIDDEN = re.compile(r"`[^`]*`|<!--.*?(?:-->|\Z)", re.DOTALL)
# Unlike other HTML, these go on enclosing what follows a blank line.
_ENCLOSURE = re.compile(r"<(/?)(?:blockquote|details|code|pre)[\s>]", re.IGNORECASE)
# What phones and word processors put in the place of what was typed.
_AS_TYPED = str.maketrans(
    dict.fromkeys("\N{LEFT DOUBLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}", '"')
    | dict.fromkeys("\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}", "'")
    | dict.fromkeys("\N{HYPHEN}\N{NON-BREAKING HYPHEN}", "-")
    | dict.fromkeys("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}", "")
    | {"\N{NO-BREAK SPACE}": " ", "\N{FULLWIDTH EXCLAMATION MARK}": "!"}
)


def command_lines(comment: str, pytorchbot: bool = False) -> list[str]:
    """The commands, and the near misses. Any other `!word` may be meant for another bot."""
    said = (_PYTORCHBOT.sub("!", line) if pytorchbot else line for line in own_words(comment))
    lines = ((line, COMMAND.match(line)) for line in said)
    return list(
        dict.fromkeys(line for line, found in lines if found and nearest_word(found["word"]))
    )


def nearest_word(word: str) -> str | None:
    word, known = word.lower(), COMMANDS
    halved = (name for name in known if name.startswith(f"{word}-"))  # as in "!cherry pick"
    return next(chain(get_close_matches(word, known, n=1, cutoff=0.85), halved), None)


def own_words(comment: str) -> Iterator[str]:
    """The lines that the author says: not those in a quotation, code, a list or HTML."""
    depth = 0
    for opening, token in pairwise(_BLOCKS.parse(comment.translate(_AS_TYPED))):
        if opening.type == "html_block":
            closes = _ENCLOSURE.findall(_HIDDEN.sub("", opening.content))
            depth = max(depth + closes.count("") - closes.count("/"), 0)
        if depth:
            continue
        # A line above a signature's dashes is a heading to Markdown, but not to its author.
        if token.type == "inline" and token.level == 1 and not opening.markup.startswith("#"):
            visible = _HIDDEN.sub(_unless_hidden, token.content)
            yield from (line.strip() for line in visible.split("\n"))


def _unless_hidden(span: re.Match[str]) -> str:
    return span[0] if span[0].startswith("`") and "\n" not in span[0] else ""
