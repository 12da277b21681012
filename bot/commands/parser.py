"""One line of a comment to a command, or to a message that says what to type instead."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from bot.commands.catalogue import COMMANDS
from bot.commands.command import Command, Parameter
from bot.commands.lines import COMMAND, nearest_word
from bot.errors import BadInput

_LONGEST_LINE = 4000
# A quote opens only where a word starts, so that "it's" and test ids need no escaping.
_TOKEN = re.compile(
    r"""(?P<dashes>[\N{EM DASH}\N{EN DASH}-]+)(?P<flag>[a-z][\w-]*)(?:=|(?=\s|$))
      | (?P<quote>["'`])(?P<quoted>.*?)(?P=quote)[.,]?(?=\s|$|["'`])
      | (?P<bare>\S+)""",
    re.IGNORECASE | re.VERBOSE,
)


class _Mistake(Exception):
    pass


@dataclass(frozen=True)
class _Token:
    text: str
    is_flag: bool = False


def parse(line: str) -> Command:
    """`line` is one that `command_lines` gave."""
    if len(line) > _LONGEST_LINE:
        raise BadInput(
            f"That command is over {_LONGEST_LINE:,} characters long. Please shorten it."
        )
    found = COMMAND.match(line)
    word = found["word"].lower() if found else ""
    kind = COMMANDS.get(word)
    if not found or kind is None:
        raise BadInput(f"There is no `!{word}`. Did you mean `!{nearest_word(word) or 'help'}`?")
    if kind.is_final and "?" in line:
        raise BadInput(f"That reads as a question. To go ahead, post `!{word}`.")
    try:
        given = _assign(kind.parameters(), list(_tokens(found["rest"])))
        return kind(
            **{parameter.field: _value(parameter, words) for parameter, words in given.items()}
        )
    except _Mistake as mistake:
        raise BadInput(f"{mistake} Usage: `{kind.usage()}`") from None


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        if flag := found["flag"]:  # the name says how many dashes were meant
            yield _Token(("-" if len(flag) == 1 else "--") + flag.lower(), is_flag=True)
        elif found["quote"]:
            yield _Token(found["quoted"])
        elif found["bare"][0] in "\"'`":
            raise _Mistake("A quotation mark is never closed.")
        else:
            yield _Token(found["bare"])


def _assign(
    parameters: Sequence[Parameter], tokens: Sequence[_Token]
) -> dict[Parameter, list[str]]:
    given: dict[Parameter, list[str]] = {}
    current = None
    for token in tokens:
        if token.is_flag:
            current = _flagged(parameters, token.text)
            if current in given and not (current.many or current.switch):
                raise _Mistake(f"`{token.text}` is given twice.")
            given.setdefault(current, [])
        elif current and _takes(current, token.text, given):
            given[current].append(token.text)
        else:
            given.setdefault(_positional(parameters, token.text, given), []).append(token.text)
    for parameter in parameters:
        if parameter.required and parameter not in given:
            raise _Mistake(f"`{parameter.usage}` is missing.")
    return given


def _takes(parameter: Parameter, word: str, given: dict[Parameter, list[str]]) -> bool:
    if parameter.switch:
        return False
    if given.get(parameter):
        return parameter.many and parameter.arg.accepts(word)
    return bool(parameter.arg.flags) or parameter.arg.accepts(word)


def _flagged(parameters: Sequence[Parameter], flag: str) -> Parameter:
    by_flag = {name: parameter for parameter in parameters for name in parameter.arg.flags}
    if flag in by_flag:
        return by_flag[flag]
    nearest = get_close_matches(flag, by_flag, n=1)
    guess = f" Did you mean `{nearest[0]}`?" if nearest else ""
    raise _Mistake(f"There is no option `{flag}`.{guess}")


def _positional(
    parameters: Sequence[Parameter], word: str, given: dict[Parameter, list[str]]
) -> Parameter:
    for parameter in parameters:
        if not parameter.arg.flags and _takes(parameter, word, given):
            return parameter
    raise _Mistake(f"`{word}` is not expected here.")


def _value(parameter: Parameter, words: list[str]) -> Any:
    if parameter.switch:
        return True
    arg = parameter.arg
    if arg.commas:  # a list typed as a sentence; no such name ends in a full stop
        words = [name for word in words for part in word.split(",") if (name := part.rstrip("."))]
        words = [word for word in words if word.lower() != "and" or word is words[-1]]
    if not words:
        raise _Mistake(f"`{arg.flags[0]}` needs a value.")
    if arg.choices:
        words = [word.lower() for word in words]
    for word in words:
        if arg.choices and word not in arg.choices:
            raise _Mistake(f"`{word}` is not one of {', '.join(f'`{c}`' for c in arg.choices)}.")
        if not arg.accepts(word):
            raise _Mistake(f"`{word}` does not fit `{parameter.usage.strip('[]')}`.")
    return tuple(words if arg.repeats else dict.fromkeys(words)) if parameter.many else words[0]
